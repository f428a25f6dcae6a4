"""Which models tie a thinking block to the conversation that came before it."""

import re

from sessions.catalog.models import plain_name

_CLAUDE = re.compile(r"claude-(?P<family>[a-z]+)-(?P<major>\d+)(?:-(?P<minor>\d)\b)?")


def binds_thinking(model: str) -> bool:
    """Whether a request fails by default if it sends a thinking block back after what precedes it has changed.

    Anthropic's page on preserved thinking gives this for Claude Fable 5.1 and later models, but not for Mythos 5.1.
    """
    name = _CLAUDE.search(plain_name(model))
    if name is None:
        return False
    version = int(name["major"]), int(name["minor"] or 0)
    return version > (5, 1) or (version == (5, 1) and name["family"] != "mythos")
