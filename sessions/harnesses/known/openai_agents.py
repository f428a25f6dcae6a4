"""The OpenAI Agents SDK: a session's limit, and `ToolOutputTrimmer`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sessions.harnesses.harness import Harness
from sessions.model import Message, ToolResult
from sessions.policies import kinds
from sessions.policies.clues import SEARCH, Clues
from sessions.policies.compactor import Setup
from sessions.policies.description import CHARS, Knob, Policy, call_code
from sessions.policies.mechanisms.clear import Clearing
from sessions.policies.mechanisms.drop import Dropping, guess_by_search
from sessions.policies.steps import by_item
from sessions.remedy import Remedy

_TRIMMED = re.compile(r"\[Trimmed: .+ output — \d+ chars → (\d{1,9}) char preview\]\n")


def _items(message: Message) -> int:
    """A session holds each tool call, result and text as an item."""
    spoke = message.role == "assistant" and bool(message.text)
    return max(1, len(message.tool_calls) + len(message.results) + spoke)


def _step_items(step: Sequence[Message]) -> int:
    return sum(map(_items, step))


LIMIT = kinds.kept_messages(
    "limit", None, "How many of the session's newest items a turn starts with.", counts=_items, beside="turn"
)


class SessionLimit(Dropping):
    """`SessionSettings(limit)` applies once a turn. The SDK then drops any result whose call has gone."""

    grouping = staticmethod(by_item)
    splits_results = True

    def start_at_call(self) -> int:
        return self.start

    def start_at_turn(self) -> int:
        return self.start if self.settings[LIMIT] is None else self.start_within(self.settings[LIMIT], _step_items)

    def mended(self, messages: list[Message]) -> list[Message]:
        asked = {call.id for message in messages for call in message.tool_calls}
        return [message for message in messages if all(result.id in asked for result in message.results)]


RECENT_TURNS = kinds.kept_turns(
    "recent_turns",
    2,
    "How many of the newest turns keep their results whole.",
    beside="stubs",
    share=0.7,  # short results stay too
    remedies=(Remedy.KEEP_MORE_HISTORY, Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER),
)
MAX_CHARS = Knob(
    "max_output_chars",
    500,
    "The longest older result that stays whole.",
    steps=(1, *CHARS),
    remedies=(Remedy.KEEP_MORE_OF_EACH_RESULT,),
    characters=1,
)
PREVIEW = Knob("preview_chars", 200, "How much of a longer one stays.", steps=(0, *CHARS))


class Trimmer(Clearing):
    """`ToolOutputTrimmer`"""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._before_turns: list[int] = []  # how many results there were at each of the user's messages

    def add(self, message: Message) -> None:
        if message.role == "user":
            self._before_turns.append(len(self.results))
        super().add(message)

    def how_many(self) -> int:
        turns: int = self.settings[RECENT_TURNS]
        return self._before_turns[-turns] if len(self._before_turns) >= turns else 0

    def replacement(self, result: ToolResult) -> ToolResult:
        size, preview = len(result.text), self.settings[PREVIEW]
        header = f"[Trimmed: {result.name or 'unknown_tool'} output — {size} chars → {preview} char preview]"
        text = f"{header}\n{result.text[:preview]}..."
        if size <= max(self.settings[MAX_CHARS], len(text)):
            return result
        return ToolResult(result.id, result.name, text, result.failed)


def _guess_trimmer(clues: Clues) -> Iterator[dict[str, Any]]:
    headers = [(len(whole.text), _TRIMMED.match(shown.text)) for whole, shown in clues.replaced()]
    if previews := [int(header[1]) for _, header in headers if header]:
        shortest = min(size for size, _ in headers)
        spared = [len(result.text) for result in clues.compacted[-1].spared()]
        longest = max((size for size in spared if previews[0] + 100 < size < shortest), default=1)
        yield {"preview_chars": previews[0], "max_output_chars": range(longest, shortest), "recent_turns": SEARCH}


HARNESS = Harness(
    name="openai-agents",
    title="OpenAI Agents SDK",
    modules=("agents.run",),
    policies=(
        Policy(
            name="openai-agents.trimmer",
            help="ToolOutputTrimmer cuts the long results of older turns",
            build=Trimmer,
            knobs=(MAX_CHARS, RECENT_TURNS, PREVIEW),
            guess=_guess_trimmer,
            tuned=(RECENT_TURNS,),
            code=lambda settings: f"RunConfig(call_model_input_filter={call_code('ToolOutputTrimmer', settings)})",
            off="Take ToolOutputTrimmer out of the RunConfig.",
        ),
        Policy(
            name="openai-agents.session",
            help="each turn starts with the session's newest items",
            build=SessionLimit,
            knobs=(LIMIT,),
            guess=guess_by_search(LIMIT),
            tuned=(LIMIT,),
            code=lambda settings: f"RunConfig(session_settings={call_code('SessionSettings', settings)})",
            off="SessionSettings(limit=None)",
        ),
    ),
)
