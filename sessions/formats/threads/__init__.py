"""Sorts a trace's calls into conversations."""
