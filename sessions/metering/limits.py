"""What a run shows of its provider's limits, which may not be the listed ones: its window and its cache's lifetime."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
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


class CachePause(NamedTuple):
    """A long wait before a call that repeated the whole of a request which the cache had served."""

    seconds: float
    survived: bool


class RunLimits:
    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._largest_inputs: dict[str, int] = defaultdict(int)
        self._named_in_refusals: dict[str, int] = {}
        for call in calls:
            model = model_of(call)
            self._largest_inputs[model] = max(self._largest_inputs[model], reported_input(call))
            if call.error and (found := _LIMIT_IN_REFUSAL.search(call.error)):
                self._named_in_refusals[model] = int(found[1] or found[2])

    def window(self, model: str, listed: int | None) -> int | None:
        """The most input that this run could send to a model: as a refusal says, or as listed."""
        largest = self._largest_inputs.get(model, 0)
        fitting = [window for window in (listed, self._named_in_refusals.get(model)) if window and window >= largest]
        if fitting:
            return min(fitting)
        if listed and "claude" in model and largest <= LONG_WINDOW:
            return LONG_WINDOW  # the only larger window that Claude has
        return None

    def cache_rule(self, model: str, rule: CacheRule) -> CacheRule:
        """With the lifetime that explains most pauses. An account's settings and the load decide the real one."""
        if rule.trigger not in ("automatic", "newest") or model not in self._pauses:
            return rule

        def explained(lifetime: int) -> int:
            return sum(pause.survived == (pause.seconds <= lifetime) for pause in self._pauses[model])

        return replace(rule, lifetime=max([rule.lifetime, *_LIFETIMES], key=explained))

    @cached_property
    def _pauses(self) -> dict[str, list[CachePause]]:
        """The pauses before each model's calls."""
        pauses = defaultdict(list)
        latest: dict[str, Call] = {}
        for call in self._calls:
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
        return pauses


def model_of(call: Call) -> str:
    return plain_name(call.model or call.envelope.model)


def _repeats(call: Call, before: Call) -> bool:
    same_setting = call.model == before.model and call.envelope.tools == before.envelope.tools
    return same_setting and not call.view.diff(before.view).removed
