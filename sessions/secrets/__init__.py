"""Spots secrets in a text: `patterns` by their shape or place, and `named` by a telling name before them."""
