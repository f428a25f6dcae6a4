"""Trace files in, sessions out."""

from sessions.formats.loader import Loader, load

__all__ = ["Loader", "load"]
