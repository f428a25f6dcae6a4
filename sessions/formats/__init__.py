"""Trace files in, sessions out."""

from sessions.formats.loading.loader import Loader, load

__all__ = ["Loader", "load"]
