"""Strands Agents: `SlidingWindowConversationManager`."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from sessions.chain import common_length
from sessions.harnesses.harness import Harness
from sessions.model import ToolResult, View
from sessions.policies import kinds
from sessions.policies.clues import SEARCH, Clues
from sessions.policies.compactor import Setup, with_results
from sessions.policies.description import COUNTS, Knob, Policy, call_code
from sessions.policies.mechanisms.caps import head_and_tail
from sessions.policies.mechanisms.drop import Dropping
from sessions.policies.steps import Steps, by_speaker

_TRUNCATED = "... [truncated:"
_KEPT_CHARS = 400

SIZE = kinds.kept_messages(
    "window_size",
    40,
    "The most messages that stay. A reply's results are one message.",
    steps=(0, *COUNTS),
    beside="turn",
)
PER_TURN = Knob(
    "per_turn",
    False,
    "Also trim before every call, or every Nth, and not only when a turn ends.",
    "choice",
    (False, True, *range(2, 11)),
)
TRUNCATES = Knob(
    "should_truncate_results",
    True,
    "When the model's window overflows, cut the oldest results first.",
    "switch",
    label="truncate results",
    fine=True,
)
PINNED = Knob("pin_first", None, "How many of the first messages always stay.", steps=(0, *COUNTS))


class SlidingWindowManager(Dropping):
    grouping = staticmethod(by_speaker)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._calls = 0
        self._truncated = False

    def start_at_call(self) -> int:
        self._calls += 1
        every = int(self.settings[PER_TURN])
        return self.start_at_turn() if every and self._calls % every == 0 else self.start

    def start_at_turn(self) -> int:
        size = self.settings[SIZE]
        held = len(self.steps) - self.start + sum(map(self.spares, range(min(self.start, self._pinned() + 1))))
        if held <= size:
            return self.start
        return self._boundary(len(self.steps) - size) if size else len(self.steps)

    def spares(self, position: int) -> bool:
        pinned = self._pinned()
        return position < pinned or (position == pinned > 0 and self.steps[position][0].role == "tool")

    def changed(self) -> bool:
        return self._truncated or super().changed()

    def view(self) -> View | None:
        """A request that overflows is refused, and Strands shortens it and tries again until one fits."""
        super().view()
        window = self.surroundings.window
        while window and self.surroundings.input_tokens(self.sent()) > window and self._shorten():
            self.forget_view()
        return super().view()

    def _pinned(self) -> int:
        return int(self.settings[PINNED] or 0)

    def _boundary(self, first: int) -> int:
        """The first message of the user's from `first` on; failing that, the first tool call; failing that, no trim."""
        later = range(max(first, self.start), len(self.steps))
        questions = [n for n in later if self.steps[n][0].role == "user"]
        calls = [n for n in later[:-1] if self.steps[n + 1][0].role == "tool"]
        return next(iter(questions or calls), self.start)

    def _shorten(self) -> bool:
        oldest = next((step for step in self.steps[self.start :] if step[0].role == "tool"), None)
        if oldest and self.settings[TRUNCATES] and (cut := [with_results(m, _truncated) for m in oldest]) != oldest:
            oldest[:], self._truncated = cut, True
            return True
        before = self.start
        self.move(self._boundary(max(before + 2, len(self.steps) - self.settings[SIZE])))
        return self.start > before


def _truncated(result: ToolResult) -> ToolResult:
    if _TRUNCATED in result.text or len(result.text) <= _KEPT_CHARS:
        return result
    marker = f"...\n\n{_TRUNCATED} {len(result.text) - _KEPT_CHARS} chars removed] ...\n\n..."
    return replace(result, text=head_and_tail(result.text, _KEPT_CHARS, marker))


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    if not clues.dropped:
        return
    last = clues.compacted[-1]
    shared = common_length([message.parts for message in last.view], [message.parts for message in last.history])
    same = [message for message in last.view.first(shared) if message.role != "system"]
    history = Steps(by_speaker)
    pinned = sum(map(history.add, same)) or None
    for per_turn in (False, True, 2, 3):
        yield {"window_size": SEARCH, "per_turn": per_turn, "pin_first": pinned}


HARNESS = Harness(
    name="strands",
    title="Strands Agents",
    modules=("strands",),
    policies=(
        Policy(
            name="strands.window",
            help="SlidingWindowConversationManager keeps the newest messages",
            build=SlidingWindowManager,
            knobs=(SIZE, PER_TURN, TRUNCATES, PINNED),
            guess=_guess,
            tuned=(SIZE,),
            last_resort={PINNED: 1},
            code=lambda settings: f"conversation_manager={call_code('SlidingWindowConversationManager', settings)}",
            off="conversation_manager=NullConversationManager()",
        ),
    ),
)
