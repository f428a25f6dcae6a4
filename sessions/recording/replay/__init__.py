"""Answering a script's model calls from a recording of an earlier run."""
