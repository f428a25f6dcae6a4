"""Each provider's rules for its prompt cache, read from cache_rules.toml."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from sessions.catalog.models import plain_name

IN_MEMORY_SECONDS = 600
"""How long OpenAI keeps an idle entry that is not under extended retention."""


class CacheRule(msgspec.Struct, frozen=True, kw_only=True):
    trigger: Literal["never", "automatic", "marked", "newest"]
    """What is cached: nothing; any prefix; those up to a request's breakpoints; those and the whole request."""
    order: tuple[Literal["tools", "system", "messages"], ...]
    minimum: int
    """The fewest tokens that are cached."""
    step: int
    """Reads are rounded down to a multiple of this."""
    lifetime: int
    """Seconds from an entry's last use until it is gone."""
    breakpoints: int = 4
    lookback: int = 20
    """How many blocks before a breakpoint an entry is still found."""


@cache
def rule_for(model: str, api: str = "") -> CacheRule:
    name = plain_name(model)
    merged: dict[str, Any] = {}
    for rule in _table():
        if re.search(rule.get("models", ""), name) and api in rule.get("apis", [api]):
            merged |= rule
    return msgspec.convert(merged, CacheRule)


@cache
def _table() -> list[dict[str, Any]]:
    return list(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["rule"])
