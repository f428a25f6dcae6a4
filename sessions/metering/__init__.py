"""Tokens, the prompt cache and prices."""
