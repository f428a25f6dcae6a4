"""Masks secrets. `vault` finds them again wherever they recur, and `walk` reaches all text."""

from sessions.masking.masker import Masker

__all__ = ["Masker"]
