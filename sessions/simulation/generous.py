"""The most that a policy can keep of a run like this one, within a limit on each call's input.

A run that failed shows only part of what it needed, so these values come from the limit and not from the run's needs.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import islice
from typing import Any, NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.model import Message
from sessions.policies.description import Knob
from sessions.policies.settings import Settings
from sessions.policies.sizes import approximate_size
from sessions.simulation.simulation import Simulation

WINDOW_SHARE = 0.9
"""Advice leaves a tenth of the model's window free."""
_GROWTH = 4
"""Where the window is unknown, a call may be so many times the largest recorded."""
_SAMPLED_MESSAGES = 400


class _Habits(NamedTuple):
    """How the main thread spends its input."""

    fixed: float
    """The tokens of the system prompt and the tools."""
    scale: float
    """Real tokens to each approximate one."""
    messages: list[Message]
    """The newest of its uncut history."""
    size: int
    """Their approximate tokens."""


def input_limit(run: Inspection) -> int:
    """The most input that advice may give one of the main thread's calls."""
    figures = [run.figures[index] for index in run.session.threads[run.main].indexes]
    if window := figures[-1].window:
        return int(window * WINDOW_SHARE)
    return _GROWTH * max(each.input_tokens for each in figures)


def generous(run: Inspection, settings: Settings, limit: int, share: float = 1) -> Settings:
    """The settings with every tuned number as high as this share of the limit allows."""
    knobs = settings.description.tuned_numbers
    return settings.having({knob: ceiling(run, settings, knob, limit, share) for knob in knobs})


def ceiling(run: Inspection, settings: Settings, knob: Knob, limit: int, share: float = 1) -> Any:
    habits = run.recorded.kept(_habits)
    room = knob.share * max(0, limit * share - habits.fixed) / habits.scale  # in approximate tokens
    if knob.billed:
        value = limit * share
    elif knob.counts:
        value = room * sum(map(knob.counts, habits.messages)) / max(1, habits.size)
    elif knob.characters:
        value = _longest_kept(run, room * 4) / knob.characters
    elif knob.kind == "number":
        value = room * _units_per_token(run.recorded, settings, knob)
    else:
        return knob.steps[round(share * (len(knob.steps) - 1))]
    return max(knob.steps[0], rounded_down(min(value, knob.steps[-1])))


def is_far_from_limit(run: Inspection) -> bool:
    """Whether the uncut history would take under a quarter of the model's window."""
    habits = run.recorded.kept(_habits)
    window = run.figures[run.session.threads[run.main].indexes[-1]].window
    is_whole = len(run.transcript(run.main).at_calls[-1].history) <= _SAMPLED_MESSAGES
    size = habits.fixed + habits.scale * habits.size
    return is_whole and window is not None and size < window / 4


def rounded_down(value: float) -> int:
    """To two significant digits."""
    unit: int = 10 ** max(0, len(str(int(value))) - 2)
    return int(value) // unit * unit


def _units_per_token(run: Inspection, settings: Settings, knob: Knob) -> float:
    """For a knob that does not say what it counts: from the least value at which it sends all that it ever does."""

    def peak(value: int) -> int:
        return Simulation(run, settings.having({knob: value}), straight=True).totals.peak_input_tokens

    habits, most = run.kept(_habits), peak(knob.steps[-1])
    enough: int = knob.steps[bisect_left(knob.steps, most, 1, len(knob.steps) - 1, key=peak)]
    return enough * habits.scale / max(1, most - habits.fixed)


def _longest_kept(run: Inspection, characters: float) -> int:
    """The longest that each result can be if all of them are to fit; at most twice the longest that the run had."""
    lengths = [len(item.text) for item in run.items(run.main).all if item.kind == "result"]
    caps = range(2 * max(lengths, default=0) + 1)
    return max(0, bisect_right(caps, characters, key=lambda cap: sum(min(cap, length) for length in lengths)) - 1)


def _habits(run: Inspection) -> _Habits:
    thread = run.session.threads[run.main]
    first = thread.indexes[0]
    peak = max(thread.indexes, key=lambda index: run.figures[index].input_tokens)
    first_size, peak_size = (approximate_size(run.session.calls[index].view) for index in (first, peak))
    grown = run.figures[peak].input_tokens - run.figures[first].input_tokens
    scale = min(2, max(0.5, grown / (peak_size - first_size))) if peak_size > first_size else 1
    history = reversed(run.transcript(run.main).at_calls[-1].history)
    messages = [message for message in islice(history, _SAMPLED_MESSAGES) if message.role != "system"]
    fixed = max(0, run.figures[first].input_tokens - scale * first_size)
    return _Habits(fixed, scale, messages, approximate_size(messages))
