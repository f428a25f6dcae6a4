"""Trace files in, sessions out."""
