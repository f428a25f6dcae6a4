"""Guided lessons beside the inspector."""
