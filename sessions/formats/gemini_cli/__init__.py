"""Gemini CLI's chat files: the messages of a conversation, and later lines that rewrite, remove or reorder them."""
