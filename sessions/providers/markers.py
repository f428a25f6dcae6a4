"""The markers by which a request asks for a cache breakpoint."""

from typing import Any

from sessions.providers.values import Json, dig, known

FIVE_MINUTES = 300
HALF_HOUR = 1800
HOUR = 3600
MAX_BREAKPOINTS = 4


def lifetime(marker: Any) -> int:
    return HOUR if dig(marker, "ttl") == "1h" else FIVE_MINUTES


def cache_seconds(block: Any) -> int:
    """The longest lifetime that a breakpoint asks for in a message or block, or in its content."""
    if not isinstance(block, dict):
        return 0
    own = HALF_HOUR if block.get("prompt_cache_breakpoint") else 0
    if block.get("cache_control"):
        own = lifetime(block["cache_control"])
    inner = block.get("content") or block.get("output")
    return max([own, *map(cache_seconds, inner)]) if isinstance(inner, list) else own


def cache_marker(seconds: int) -> Json:
    """The fields that make a block a breakpoint."""
    if seconds == HALF_HOUR:
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}
    return {"cache_control": known(type="ephemeral", ttl="1h" if seconds >= HOUR else None)}
