"""What a run shows of its provider's limits, which may not be the listed ones: its window and its cache's lifetime."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sessions.catalog.listings import DAY
from sessions.catalog.models import plain_name
from sessions.catalog.windows import LONG_WINDOW
from sessions.metering.bills import reported_input
from sessions.metering.cache_rules import IN_MEMORY_SECONDS, CacheRule
from sessions.model import Call
from sessions.providers.markers import HOUR

_LIMIT_IN_REFUSAL = re.compile(
    r"(?:maximum context length is|configured limit of|number of tokens allowed \(?) ?(\d{3,9})|> (\d{3,9}) maximum"
)
_LIFETIMES = (HOUR, IN_MEMORY_SECONDS, DAY)
"""What a cache that the request does not control may turn out to have. The first that fits is taken."""


class InputLimits(NamedTuple):
    """What one model's calls show of its window."""

    largest_input: int
    named_in_refusal: int | None


class CachePause(NamedTuple):
    """A long wait before a call that repeated the whole of a request which the cache had served."""

    seconds: float
    survived: bool


NO_LIMITS = InputLimits(0, None)


def model_of(call: Call) -> str:
    return plain_name(call.model or call.envelope.model)


def input_limits(calls: Sequence[Call]) -> dict[str, InputLimits]:
    """The limits of each model's calls."""
    largest: dict[str, int] = defaultdict(int)
    named: dict[str, int] = {}
    for call in calls:
        model = model_of(call)
        largest[model] = max(largest[model], reported_input(call))
        if call.error and (found := _LIMIT_IN_REFUSAL.search(call.error)):
            named[model] = int(found[1] or found[2])
    return {model: InputLimits(size, named.get(model)) for model, size in largest.items()}


def run_window(call: Call, listed: int | None, limits: InputLimits) -> int | None:
    """The most input that this run could send: as the trace says, as a refusal says, or as listed."""
    if call.window and call.window >= reported_input(call):
        return call.window
    largest, named = limits
    fitting = [window for window in (listed, named) if window and window >= largest]
    if fitting:
        return min(fitting)
    if listed and "claude" in model_of(call) and largest <= LONG_WINDOW:
        return LONG_WINDOW  # the only larger window that Claude has
    return None


def cache_pauses(calls: Sequence[Call]) -> dict[str, list[CachePause]]:
    """The pauses before each model's calls."""
    pauses = defaultdict(list)
    latest: dict[str, Call] = {}
    for call in calls:
        if not (call.started and call.usage and call.usage.cache_read_tokens is not None):
            continue
        before = latest.get(call.thread)
        latest[call.thread] = call
        if not (before and before.started and before.usage and before.usage.cache_read_tokens):
            continue
        seconds = call.started - before.started
        if seconds > IN_MEMORY_SECONDS and _repeats(call, before):
            survived = call.usage.cache_read_tokens > reported_input(before) / 2
            pauses[model_of(call)].append(CachePause(seconds, survived))
    return dict(pauses)


def with_shown_lifetime(rule: CacheRule, pauses: Sequence[CachePause]) -> CacheRule:
    """The rule with the lifetime that explains most pauses. An account's settings and the load decide the real one."""
    if rule.trigger not in ("automatic", "newest"):
        return rule

    def explained(lifetime: int) -> int:
        return sum(pause.survived == (pause.seconds <= lifetime) for pause in pauses)

    return replace(rule, lifetime=max([rule.lifetime, *_LIFETIMES], key=explained))


def _repeats(call: Call, before: Call) -> bool:
    same_setting = call.model == before.model and call.envelope.tools == before.envelope.tools
    return same_setting and not call.view.diff(before.view).removed
