"""Work out how a recording was compacted: guess settings from its views, and simulate each guess."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from sessions.analysis.transcript import Transcript
from sessions.analysis.visibility import Visibility
from sessions.model import Rope, ToolResult
from sessions.policies import Settings
from sessions.policies.sizes import SizeRule, approximate
from sessions.simulation.agreement import content
from sessions.simulation.recorded_wording import RecordedWording

_DEFAULT = Settings()


class Detection(NamedTuple):
    settings: Settings
    """Simulating these gives the recording. If no policy does, the policy is "recorded" and the numbers are near."""
    closest: str
    """The policy that reproduces the most calls; empty if none resembles the run."""
    reproduced: int
    calls: int

    @property
    def summary(self) -> str:
        if not self.closest:
            return "compacted in a way of its own"
        return f"{self.closest} reproduces {self.reproduced:,}/{self.calls:,} calls"


def detect(guesses: Iterator[Settings], matching: Callable[[Settings], int], calls: int) -> Detection:
    best = Detection(replace(_DEFAULT, policy="recorded"), "", 0, calls)
    for settings in guesses:
        reproduced = matching(settings)
        if reproduced == calls:
            return Detection(settings, settings.policy, calls, calls)
        if reproduced > best.reproduced:
            best = Detection(replace(settings, policy="recorded"), settings.policy, reproduced, calls)
    return best


def guesses(transcript: Transcript, visibility: Visibility, learned: RecordedWording) -> Iterator[Settings]:
    """Settings that could have produced this thread, the likeliest first."""
    base = replace(_DEFAULT, max_result_chars=learned.cap)
    calls, at_calls = transcript.thread.calls, transcript.at_calls
    visible_parts = [visible for track in visibility.tracks.values() for _, visible in track]
    if not transcript.compacted:
        if any(message.origin == "note" for message in at_calls[0].history):
            yield replace(base, policy="scoped")
        yield replace(base, policy="full")
    elif "ledger_header" in learned.sentences or learned.note_lines or learned.note_messages is not None:
        yield from _ledgers(transcript, visibility, learned, base)
    elif learned.offloads or "cleared" in learned.sentences:
        yield from _clearings(transcript, visibility, learned, base)
    elif any(call.compaction for call in calls):
        return
    elif any(visible.quoted for visible in visible_parts):
        yield from _ledgers(transcript, visibility, learned, base)
    else:
        short = [
            call.view for call, at_call in zip(calls, at_calls, strict=True) if len(call.view) < len(at_call.history)
        ]
        if short:
            most = sum(message.role != "system" for message in max(short, key=len))
            for size in (most - 1, most, most - 2):
                yield replace(base, policy="window", window_messages=max(1, size))
            yield from _ledgers(transcript, visibility, learned, base)


def _ledgers(
    transcript: Transcript, visibility: Visibility, learned: RecordedWording, base: Settings
) -> Iterator[Settings]:
    results, counts = 0, []  # of results, at the calls that were not sent the history
    for call, at_call in zip(transcript.thread.calls, transcript.at_calls, strict=True):
        for message in at_call.new:
            results = 0 if message.from_user else results + len(message.results)
        if call.view and (
            len(call.view) != len(at_call.history) or content(call.view.last) != content(at_call.history.last)
        ):
            counts.append(results)
    least = max(1, min(counts, default=6))

    quoted = [(item, visible) for item, track in visibility.tracks.items() for _, visible in track if visible.quoted]
    cut = [visible.head for item, visible in quoted if visible.state == "cut" and item.kind == "result"]
    whole = [visible.head for item, visible in quoted if visible.state == "whole" and len(item.tool_uses) == 1]
    keep = learned.keep_chars if learned.keep_chars is not None else max(cut) if cut else _roomy(whole, 2000)
    clipped = [len(line) - 2 for line in learned.note_lines if line.endswith(" …")]
    base = replace(
        base,
        keep_result_chars=keep,
        history_messages=_roomy([len(learned.note_lines)], 6)
        if learned.note_messages is None
        else learned.note_messages,
        history_chars=max(clipped) if clipped else _roomy([len(line) for line in learned.note_lines], 400),
    )
    budgets: Sequence[int | None] = [None]
    thresholds = dict.fromkeys([min(6, least), least])
    if "reference" in learned.sentences:
        size = _largest_fitting(transcript, visibility)
        budgets = list(dict.fromkeys(-(-size // step) * step for step in (1000, 50, 10, 1)))
        thresholds = dict.fromkeys([6, least, max(counts, default=0) + 1])
    policies = [("auto", threshold) for threshold in thresholds]
    policies.insert(len(policies) if least > 2 or budgets[0] else 0, ("ledger", 6))
    for (policy, threshold), budget, repeats in product(policies, budgets, (True, False)):
        yield replace(base, policy=policy, after_tool_results=threshold, max_tokens=budget, keep_repeats=repeats)
    yield replace(base, policy="scoped")


def _roomy(needs: Sequence[int], default: int) -> int:
    """The default if it is enough, else a round number that is."""
    need = max(needs, default=0)
    return default if need <= default else -(-need // (step := 10 ** (len(str(need)) - 1))) * step


def _largest_fitting(transcript: Transcript, visibility: Visibility) -> int:
    """A budget is at least the size of every view that it left alone or did not shrink all the way."""
    scale, sizes = SizeRule(), [1]
    for call, counts in zip(transcript.thread.calls, visibility.view_counts, strict=True):
        messages = list(call.view)
        if counts.ledger:
            lines = [piece for part in messages[-1].parts if isinstance(part, Rope) for piece in part.pieces][2::2]
            if all(") = [result not shown: " in line for line in lines):
                continue
        elif sum(message.role == "assistant" for message in messages) < 2:
            continue
        leading = [message for message in messages[:2] if message.role == "system"]
        sizes.append(sum(scale.of(message) for message in messages if message not in leading[-1:]))
    return max(sizes)


def _clearings(
    transcript: Transcript, visibility: Visibility, learned: RecordedWording, base: Settings
) -> Iterator[Settings]:
    replaced = {
        atom.id: position
        for position, change in enumerate(visibility.changes)
        for atom in change.added
        if isinstance(atom, ToolResult) and not visibility.held_by(atom)
    }
    if not replaced:
        return
    first = min(replaced.values())
    history = transcript.at_calls[first].history
    results = [result for message in transcript.thread.calls[first].view for result in message.results]
    keep = next((n for n, result in enumerate(reversed(results)) if not visibility.held_by(result)), 0)
    if learned.offloads:
        sizes = (len(f.result.text) for f in transcript.tool_uses if f.result and f.result.id in replaced)
        smallest = min(sizes, default=2001)
        base = replace(base, policy="offload", keep_result_chars=min(2000, max(0, smallest - 1)))
    else:
        base = replace(base, policy="clear")
    yield replace(base, keep_results=keep)
    low, high = (
        sum(approximate(message) for message in view if message.role != "system")
        for view in (transcript.at_calls[max(0, first - 1)].history, history)
    )
    trigger = next((n for step in (100_000, 10_000, 1000, 100, 10) if (n := -(-low // step) * step) < high), low)
    yield replace(base, keep_results=keep, trigger_tokens=trigger)
