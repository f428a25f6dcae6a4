"""How much a model can read at once."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from sessions.catalog.listings import listing_of
from sessions.catalog.models import plain_name

LONG_WINDOW = 1_000_000
_GEMINI_WINDOW = 1_048_576
"""For the Gemini models that the list gives none."""
_LLAMA_3_WINDOW = 8192
"""It is run locally, so no price list has it."""
_OUTPUT_SHARE = 128_000
"""From GPT-5 on, this much of the window is set aside for the reply, however short that is."""


class ContextWindow(NamedTuple):
    total: int
    """Input and output together."""
    input: int
    """The most input that a request may have."""


@lru_cache(maxsize=1024)
def window_of(model: str, url: str = "") -> ContextWindow | None:
    """`None` for a model that is not listed. The URL says which host serves it."""
    if model.endswith("[1m]"):
        return ContextWindow(LONG_WINDOW, LONG_WINDOW)
    listing = listing_of(model, url)
    total = listing.window if listing else None
    if listing and not total and re.match(r"gemini-[\d-]+(pro|flash)(-lite)?$", plain_name(model)):
        total = _GEMINI_WINDOW
    if not total and re.match(r"llama-?3(?![.\d])", plain_name(model)):
        total = _LLAMA_3_WINDOW
    if not total:
        return None
    if re.match("gpt-[5-9]", plain_name(model)) and total > 2 * _OUTPUT_SHARE:
        return ContextWindow(total, total - _OUTPUT_SHARE)
    return ContextWindow(total, total)
