"""LangChain and LangGraph: the clearing and summarising middleware, and `trim_messages`."""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from sessions.harnesses.harness import Harness
from sessions.model import Message, View
from sessions.policies import sizes
from sessions.policies.clues import SEARCH, Clues
from sessions.policies.compactor import Setup
from sessions.policies.description import COUNTS, HISTORY_REMEDIES, TOKENS, Knob, Policy, call_code
from sessions.policies.mechanisms.clear import ClearingAboveSize, guess_clearing, spared_tools
from sessions.policies.mechanisms.drop import Dropping
from sessions.policies.mechanisms.summarize import Summarizing
from sessions.policies.settings import Settings
from sessions.policies.steps import Steps, by_message
from sessions.remedy import Remedy

_SUMMARY_OPENING = "Here is a summary of the conversation to date"
_ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}

CLEAR_TRIGGER = Knob(
    "trigger",
    100_000,
    "The approximate size of the history above which older results are cleared.",
    steps=(0, *TOKENS),
    remedies=(Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER),
    counts=sizes.approximate,
)
CLEAR_KEEP = Knob(
    "keep",
    3,
    "How many of the newest results are never cleared.",
    steps=(0, *COUNTS),
    remedies=(Remedy.KEEP_MORE_HISTORY, Remedy.COMPACT_EARLIER),
    counts=sizes.results,
    least_advised=3,
)
AT_LEAST = Knob("clear_at_least", 0, "Above 0, clearing stops once it has freed so many tokens.", steps=(0, *TOKENS))
EXCLUDED = Knob("exclude_tools", (), "Tools whose results are never cleared.", "names", label="exclude", fine=True)


class Clear(ClearingAboveSize):
    """`ClearToolUsesEdit`"""

    def __init__(self, setup: Setup) -> None:
        settings = setup.settings
        super().__init__(setup, settings[CLEAR_TRIGGER], settings[CLEAR_KEEP], settings[EXCLUDED])
        self._counted = self._freed = 0

    def how_many(self) -> int:
        most, at_least = super().how_many(), self.settings[AT_LEAST]
        while self._counted < most and self._freed < at_least:
            result = self.results[self._counted]
            before, after = (sizes.approximate(Message("tool", (each,))) for each in (result, self.replacement(result)))
            self._counted, self._freed = self._counted + 1, self._freed + before - after
        return self._counted if at_least else most


def _guess_clear(clues: Clues) -> Iterator[dict[str, Any]]:
    if "cleared" in clues.wordings.sentences and clues.compacted:
        keep, trigger = guess_clearing(clues)
        values = {"trigger": trigger, "keep": keep, "exclude_tools": spared_tools(clues)}
        yield values
        yield values | {"keep": min(keep, 3), "clear_at_least": SEARCH}


SUMMARY_TRIGGER = Knob(
    "trigger",
    None,
    "The size in tokens at which older messages become a summary.",
    steps=(1, *TOKENS),
    optional=True,
    remedies=HISTORY_REMEDIES,
    counts=sizes.approximate,
)
SUMMARY_KEEP = Knob(
    "keep", 20, "How many of the newest messages stay beside the summary.", steps=COUNTS, counts=sizes.one, share=0.7
)


class SummarizationMiddleware(Summarizing):
    """LangChain's. It also fires on the last reply's reported total, and does not keep the question."""

    grouping = staticmethod(by_message)
    splits_results = True
    opening = f"{_SUMMARY_OPENING}:\n\n"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._chars_per_token = 3.3 if self.surroundings.envelope.api.startswith("anthropic") else 4
        self._reported = 0

    def size(self, message: Message) -> int:
        return sizes.approximate(message, self._chars_per_token)

    def view(self) -> View | None:
        view = super().view()
        self._reported = self.surroundings.input_tokens(self.sent()) + self.surroundings.output_tokens()
        return view

    def start_at_call(self) -> int:
        trigger, start = self.settings[SUMMARY_TRIGGER], len(self.steps) - self.settings[SUMMARY_KEEP]
        if trigger is None or start <= self.start or self._counted() < trigger:
            return self.start
        while start > self.start and self.steps[start][0].role == "tool":
            start -= 1
        return int(start)

    def _counted(self) -> float:
        """The approximate size, scaled up by at most a quarter towards what the last reply reported."""
        size = self.size_from(self.start) + sum(map(self.size, self.stand_in()))
        replies = (n for n in range(len(self.steps) - 1, self.start - 1, -1) if self.steps[n][0].role == "assistant")
        if (reply := next(replies, None)) is None:
            return size
        scale = min(1.25, max(1, self._reported / (size - self.size_from(reply + 1))))
        return max(math.ceil(size * scale), self._reported)


def _guess_summarize(clues: Clues) -> Iterator[dict[str, Any]]:
    if not (view := clues.first_summarised):
        return
    kept = list(takewhile(lambda message: message.origin != "summary", reversed(view)))[::-1]
    history = Steps(by_message)
    count = sum(history.add(message) * max(1, len(message.results)) for message in kept)
    parallel = sum(len(message.tool_calls) for message in history.between(0, 1))
    for keep in range(count, max(1, count - parallel) - 1, -1):
        yield {"keep": keep, "trigger": SEARCH}


def _summarize_code(settings: Settings) -> str:
    trigger, keep = settings[SUMMARY_TRIGGER], settings[SUMMARY_KEEP]
    return f'SummarizationMiddleware(model, trigger=("tokens", {trigger}), keep=("messages", {keep}))'


MAX_TOKENS = Knob(
    "max_tokens",
    4000,
    "The approximate size that the system prompt and the newest messages may have.",
    steps=(1, *TOKENS),
    remedies=HISTORY_REMEDIES,
    counts=sizes.approximate,
)
START_ON = Knob(
    "start_on",
    None,
    "The kind of message that must come first after the system prompt.",
    "choice",
    (None, "human", "ai"),
    remedies=(Remedy.KEEP_PAIRS,),
)


class Trim(Dropping):
    """`trim_messages(strategy="last", include_system=True)`. It can drop the question and orphan a result."""

    grouping = staticmethod(by_message)
    splits_results = True

    def start_at_call(self) -> int:
        room = self.settings[MAX_TOKENS] - sizes.approximate_size(self.history.pinned, system=True)
        start, role = self.start_within(max(0, room)), _ROLES.get(self.settings[START_ON])
        while role and start < len(self.steps) and self.steps[start][0].role != role:
            start += 1
        return start


def _guess_trim(clues: Clues) -> Iterator[dict[str, Any]]:
    if clues.dropped:
        firsts = {next((m.role for m in sent.view if m.role != "system"), "user") for sent in clues.sample()}
        if firsts == {"user"}:
            yield {"max_tokens": SEARCH, "start_on": "human"}
        yield {"max_tokens": SEARCH}
        if firsts == {"assistant"}:
            yield {"max_tokens": SEARCH, "start_on": "ai"}


def _trim_code(settings: Settings) -> str:
    fixed = 'strategy="last"', "include_system=True", "token_counter=count_tokens_approximately"
    return call_code("trim_messages", settings, "messages", *fixed)


HARNESS = Harness(
    name="langchain",
    title="LangChain",
    modules=("langchain", "langgraph", "langchain_core"),
    generality=2,
    openings={_SUMMARY_OPENING: "summary"},
    summary_requests=("<role>\nContext Extraction Assistant",),
    policies=(
        Policy(
            name="langchain.clear",
            help="ClearToolUsesEdit clears older results",
            build=Clear,
            knobs=(CLEAR_TRIGGER, CLEAR_KEEP, AT_LEAST, EXCLUDED),
            guess=_guess_clear,
            tuned=(CLEAR_KEEP, CLEAR_TRIGGER),
            code=lambda settings: f"ContextEditingMiddleware(edits=[{call_code('ClearToolUsesEdit', settings)}])",
            off="Take ContextEditingMiddleware out of create_agent's middleware.",
        ),
        Policy(
            name="langchain.summarize",
            help="SummarizationMiddleware summarises older messages",
            build=SummarizationMiddleware,
            knobs=(SUMMARY_TRIGGER, SUMMARY_KEEP),
            guess=_guess_summarize,
            tuned=(SUMMARY_TRIGGER, SUMMARY_KEEP),
            code=_summarize_code,
            off="Take SummarizationMiddleware out of create_agent's middleware.",
        ),
        Policy(
            name="langchain.trim",
            help="trim_messages sends the newest messages that fit",
            build=Trim,
            knobs=(MAX_TOKENS, START_ON),
            guess=_guess_trim,
            tuned=(MAX_TOKENS,),
            code=_trim_code,
            off="Send the messages without trim_messages.",
            safeguards={START_ON: "human"},
            risky=True,
        ),
    ),
)
