"""Each provider's rules for its prompt cache, as it documents them."""

import re
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from sessions.catalog.listings import DAY
from sessions.catalog.models import plain_name
from sessions.providers.markers import FIVE_MINUTES, HALF_HOUR, HOUR

IN_MEMORY_SECONDS = 600
"""How long OpenAI keeps an idle entry that is not under extended retention."""
_NO_LIMIT = 1_000_000


class CacheRule(Struct, frozen=True, kw_only=True):
    """The defaults are OpenAI's, which any unknown model is assumed to follow."""

    trigger: Literal["never", "automatic", "marked", "newest"] = "automatic"
    """What is cached: nothing; any prefix; those up to a request's breakpoints; those and the whole request."""
    tools_first: bool = False
    """The tools stand before the system prompt, and not between it and the messages."""
    minimum: int = 1024
    """The fewest tokens that are cached."""
    step: int = 128
    """Reads are rounded down to a multiple of this."""
    lifetime: int = IN_MEMORY_SECONDS
    """Seconds from an entry's last use until it is gone."""
    lookback: int = 20
    """How many blocks before a breakpoint an entry is still found."""


_BY_MODEL: dict[str, dict[str, Any]] = {
    r"^gpt-(3-?5|4$|4-(turbo|32k|vision|\d{4}))": {"trigger": "never"},
    r"^gpt-(4-1|[5-9])": {"lifetime": DAY},
    r"^gpt-(5-[6-9]|[6-9])": {"trigger": "newest", "step": 1, "lifetime": HALF_HOUR, "lookback": _NO_LIMIT},
    r"claude|nova": {"trigger": "marked", "tools_first": True, "step": 1, "lifetime": FIVE_MINUTES},
    r"claude-(opus|fable)-5": {"minimum": 512},
    r"claude-3(-5)?-haiku": {"minimum": 2048},
    r"claude-(haiku-4-5|4-5-haiku|opus-4-[5-7]|4-[5-7]-opus)": {"minimum": 4096},
    r"gemini": {"minimum": 2048, "step": 1},  # neither the step nor the lifetime is documented
    r"gemini-(3-1-pro|3-[5-9]|[4-9])": {"minimum": 4096},
    r"gemini-(1|2-0)": {"trigger": "never"},
    r"deepseek": {"trigger": "automatic", "minimum": 128, "lifetime": HOUR},  # the lifetime is not documented
}
"""By a pattern of the plain name. Each entry that matches applies, from the top down."""


@cache
def rule_for(model: str, api: str = "") -> CacheRule:
    fields: dict[str, Any] = {"trigger": "marked"} if api in ("anthropic", "bedrock-converse") else {}
    for pattern, own in _BY_MODEL.items():
        if re.search(pattern, plain_name(model)):
            fields |= own
    return CacheRule(**fields)
