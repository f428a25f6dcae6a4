"""The most that a policy can keep of a run like this one, within a limit on each call's input.

A run that failed shows only part of what it needed, so these values come from the limit and not from the run's needs.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, islice
from typing import Any, NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.model import Message
from sessions.policies.description import Knob
from sessions.policies.settings import Settings
from sessions.simulation.detection import tuned_thread
from sessions.simulation.simulation import Simulation

WINDOW_SHARE = 0.9
"""Advice leaves a tenth of the model's window free."""
_GROWTH = 4
"""Where the window is unknown, a call may be so many times the largest recorded."""
_SAMPLED_MESSAGES = 400
_SURE_SHARE = 0.95
"""The next run's text may take a few more tokens for its size."""
_STUB_TOKENS = 70
"""The most that stands in for a cleared result: a notice, and perhaps a preview."""


class _Habits(NamedTuple):
    """How the tuned thread spends its input."""

    fixed: int
    """The tokens of the system prompt and the tools."""
    messages: list[Message]
    """The newest of its uncut history."""
    tokens: list[int]
    """Those of each."""

    def largest(self, begins: Callable[[Message], bool]) -> int:
        """The tokens of the largest step or turn, given which messages begin one."""
        totals = [0]
        for message, tokens in zip(self.messages, self.tokens, strict=True):
            if begins(message):
                totals.append(0)
            totals[-1] += tokens
        return max(totals)

    def cleared_share(self) -> float:
        """How much of the history is left once its results are cleared."""
        pairs = zip(self.messages, self.tokens, strict=True)
        freed = sum(max(0, tokens - _STUB_TOKENS * len(each.results)) for each, tokens in pairs if each.results)
        return 1 - freed / max(1, sum(self.tokens))

    def count_within(self, room: float, counts: Callable[[Message], int]) -> float:
        """The least that any stretch of so many tokens counts for, if the history went on repeating itself."""
        own = list(map(counts, self.messages))
        rounds, rest = divmod(room, max(1, sum(self.tokens)))
        tokens, counted = [0, *accumulate(self.tokens * 2)], [0, *accumulate(own * 2)]

        def counted_from(start: int) -> float:
            last = bisect_right(tokens, tokens[start] + rest) - 1  # this message fits only in part
            part = (tokens[start] + rest - tokens[last]) / (tokens[last + 1] - tokens[last])
            return counted[last] - counted[start] + part * own[last % len(own)]

        return rounds * sum(own) + min(map(counted_from, range(len(own))), default=0)


def input_limit(run: Inspection) -> int:
    """The most input that advice may give one of the tuned thread's calls."""
    figures = [run.figures[index] for index in run.session.threads[tuned_thread(run)].indexes]
    if window := figures[-1].window:
        return int(window * WINDOW_SHARE)
    return _GROWTH * max(each.input_tokens for each in figures)


def generous(run: Inspection, settings: Settings, limit: int, share: float = 1) -> Settings:
    """The settings with every tuned number as high as this share of the limit allows."""
    knobs = settings.description.tuned_numbers
    return settings.having({knob: ceiling(run, settings, knob, limit, share) for knob in knobs})


def ceiling(run: Inspection, settings: Settings, knob: Knob, limit: int, share: float = 1) -> Any:
    habits, limit = run.recorded.kept(_habits), int(limit * share)
    if knob.counts:
        value = habits.count_within(_room(habits, knob, limit), knob.counts)
    elif knob.characters:
        value = _longest_kept(run, _room(habits, knob, limit)) / knob.characters
    elif knob.kind == "number" and not knob.billed:
        value = _in_proportion(run.recorded, settings, knob, limit)
    else:  # it goes by what the last call was billed, and a step arrives on top of that
        value = limit - habits.largest(_begins_step)
    if knob.kind == "fraction":
        window = input_limit(run) / WINDOW_SHARE
        return max((step for step in knob.steps if step * window <= value), default=knob.steps[0])
    return max(knob.steps[0], rounded_down(min(value, knob.steps[-1])))


def _room(habits: _Habits, knob: Knob, limit: int) -> float:
    """The tokens that are left for what a knob keeps."""
    room: float = limit - habits.fixed
    if knob.beside == "turn":
        room -= habits.largest(lambda message: message.from_user)
    elif knob.beside == "stubs":  # they pile up without end, so allow for as many steps again as are kept
        room /= 1 + habits.cleared_share()
    return knob.share * _SURE_SHARE * max(0, room)


def is_far_from_limit(run: Inspection) -> bool:
    """Whether the uncut history would take under a quarter of the model's window."""
    habits = run.recorded.kept(_habits)
    window = run.figures[run.session.threads[tuned_thread(run)].indexes[-1]].window
    is_whole = len(run.transcript(tuned_thread(run)).at_calls[-1].history) <= _SAMPLED_MESSAGES
    size = habits.fixed + sum(habits.tokens)
    return is_whole and window is not None and size < window / 4


def rounded_down(value: float) -> int:
    """To two significant digits."""
    unit: int = 10 ** max(0, len(str(int(value))) - 2)
    return int(value) // unit * unit


def _in_proportion(run: Inspection, settings: Settings, knob: Knob, limit: int) -> float:
    """For a knob that does not say what it counts: from the least value at which it sends all that it ever does."""

    def peak(value: int) -> int:
        return Simulation(run, settings.having({knob: value}), straight=True).totals.peak_input_tokens

    most = peak(knob.steps[-1])
    too_little: int = knob.steps[bisect_left(knob.steps, most, 1, len(knob.steps) - 1, key=peak) - 1]
    tools = run.meter.tool_tokens(run.session.threads[tuned_thread(run)].calls[0])
    return (too_little + 1) * max(0, limit - tools) / max(1, most - tools)


def _longest_kept(run: Inspection, room: float) -> int:
    """The longest that each result can be if twice as many are to fit; at most twice the longest that the run had."""
    habits = run.recorded.kept(_habits)
    lengths = [len(item.text) for item in run.items(tuned_thread(run)).all if item.kind == "result"]
    caps = range(2 * max(lengths, default=0) + 1)
    tokens = (room - habits.largest(_begins_step)) / 2 / (1 + habits.cleared_share())  # the newest step is sent whole
    characters = tokens * sum(len(message.text) for message in habits.messages) / max(1, sum(habits.tokens))
    return max(0, bisect_right(caps, characters, key=lambda cap: sum(min(cap, length) for length in lengths)) - 1)


def _begins_step(message: Message) -> bool:
    return message.role == "assistant"


def _habits(run: Inspection) -> _Habits:
    thread, meter = run.session.threads[tuned_thread(run)], run.meter
    first, last = thread.calls[0], thread.calls[-1]
    said = sum(meter.message_tokens(first, message) for message in first.view if message.role != "system")
    history = reversed(run.transcript(tuned_thread(run)).at_calls[-1].history)
    messages = [message for message in islice(history, _SAMPLED_MESSAGES) if message.role != "system"][::-1]
    tokens = [max(1, meter.message_tokens(last, message)) for message in messages]
    return _Habits(max(0, run.figures[thread.indexes[0]].input_tokens - said), messages, tokens)
