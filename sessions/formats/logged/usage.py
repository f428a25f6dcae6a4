"""Token counts, under any provider's or library's names."""

import re
from collections.abc import Mapping
from typing import Any

from sessions.formats.logged.values import mapping, number
from sessions.model import Usage

_NOISE = re.compile(r"\b(flex|priority)_|[._]")
"""Names are compared in lower case, without dots, underscores and the service tier that LangChain puts before them."""
_INPUT = ("inputtokens", "prompttokens", "prompttokencount", "prompt", "input")
_OUTPUT = ("outputtokens", "completiontokens", "candidatestokencount", "completion", "output")
_TOTAL = ("totaltokens", "totaltokencount", "total")
_READ = (
    *("cachereadinputtokens", "prompttokensdetailscachedtokens", "inputtokensdetailscachedtokens", "cachedtokens"),
    *("inputtokendetailscacheread", "promptdetailscacheread", "prompttokendetailscacheread", "cachedcontenttokencount"),
    *("cachedinputtokens", "inputtokenscached", "cachereadtokens", "detailscachereadtokens"),
    *("detailscachereadinputtokens", "inputtokendetailscachereadtokens", "promptcachehittokens"),
)
_WRITE = (
    *("cachecreationinputtokens", "cachewriteinputtokens", "inputtokendetailscachecreation", "promptdetailscachewrite"),
    *("prompttokendetailscachecreation", "prompttokensdetailscachewritetokens", "inputtokenscachewrite"),
    *("cachewritetokens", "detailscachewritetokens", "detailscachecreationinputtokens"),
    *("inputtokendetailscachewritetokens", "inputtokensdetailscachewritetokens"),
)
_WRITE_5M = ("cachecreationephemeral5minputtokens", "inputtokendetailsephemeral5minputtokens")
_WRITE_1H = ("cachecreationephemeral1hinputtokens", "inputtokendetailsephemeral1hinputtokens")
_REASONING = (
    *("completiontokensdetailsreasoningtokens", "outputtokensdetailsreasoningtokens", "outputtokendetailsreasoning"),
    *("completiondetailsreasoning", "reasoningtokens", "reasoningoutputtokens", "thoughtstokencount"),
)


def usage_of(counts: Any, *, cache_included: bool = False) -> Usage | None:
    """`cache_included` says that the format counts cached tokens as input, even under Anthropic's names.

    The figures themselves overrule that where they cannot be read so. Zero in and zero out is a logger's placeholder.
    """
    if not (figures := _flat(mapping(counts))):
        return None

    def count(names: tuple[str, ...]) -> int | None:
        return next((int(figures[name]) for name in names if name in figures), None)

    fresh, output, total, read, write, reasoning = map(count, (_INPUT, _OUTPUT, _TOTAL, _READ, _WRITE, _REASONING))
    hour = count(_WRITE_1H)
    write = write or _added(count(_WRITE_5M), hour) or write
    cached = _added(read, write)
    stated = _added(fresh, output)
    if not stated + cached:
        return None
    apart = total == stated + cached or (total is None and not cache_included and _has_anthropic_names(figures))
    if fresh is not None and (apart or cached > fresh):
        fresh += cached
    if reasoning and (reasoning > (output or 0) or total == stated + reasoning):
        output = _added(output, reasoning)
    return Usage(fresh or None, read, write, output, hour, reasoning, figures.get("cost") or None)


def _added(*counts: int | None) -> int:
    return sum(filter(None, counts))


def _has_anthropic_names(figures: Mapping[str, float]) -> bool:
    return "inputtokens" in figures and (_READ[0] in figures or _WRITE[0] in figures)


def _flat(counts: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    figures: dict[str, float] = {}
    for key, value in counts.items():
        name = prefix + _NOISE.sub("", key.lower())
        if isinstance(value, dict):
            figures |= _flat(value, name)
        elif (amount := number(value)) is not None:
            figures[name] = amount
    return figures
