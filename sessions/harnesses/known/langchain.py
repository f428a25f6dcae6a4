"""LangChain and LangGraph: the clearing and summarising middleware, and `trim_messages`."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from sessions.harnesses.harness import Harness
from sessions.model import Envelope, Message, View
from sessions.policies import kinds, sizes
from sessions.policies.clues import SEARCH, Clues, Sent
from sessions.policies.compactor import RequestBuilder, Setup
from sessions.policies.description import TOKENS, Knob, Policy, call_code
from sessions.policies.mechanisms.clear import ClearingAboveSize, guess_clearing
from sessions.policies.mechanisms.drop import Dropping, StepSize
from sessions.policies.mechanisms.summarize import Summarizing, ends_in
from sessions.policies.settings import Settings
from sessions.policies.steps import by_message, split_results
from sessions.remedy import Remedy

_SUMMARY_OPENING = "Here is a summary of the conversation to date"
_ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}

CLEAR_TRIGGER = kinds.trigger_tokens(
    "trigger", 100_000, "The approximate size of the history above which older results are cleared."
)
CLEAR_KEEP = kinds.kept_results("keep", 3, "How many of the newest results are never cleared.")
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
            self._counted += 1
            self._freed += before - after
        return self._counted if at_least else most


def _guess_clear(clues: Clues) -> Iterator[dict[str, Any]]:
    if "cleared" in clues.wordings.sentences and clues.compacted:
        keep, trigger = guess_clearing(clues)
        last = clues.compacted[-1]
        excluded = {result.name for result in last.spared()} - {result.name for result, _ in last.replaced()}
        values = {"trigger": trigger, "keep": keep, "exclude_tools": sorted(excluded)}
        yield values
        # With `clear_at_least`, it may have stopped before it came to the results that `keep` spares.
        values |= {"trigger": clues.trigger(0), "clear_at_least": SEARCH}
        yield values | {"keep": range(keep + 1)}
        for fewer in reversed(range(min(keep, 3) + 1)):
            yield values | {"trigger": clues.trigger(fewer), "keep": fewer}


CLEAR = Policy(
    name="langchain.clear",
    help="ClearToolUsesEdit clears older results",
    build=Clear,
    knobs=(CLEAR_TRIGGER, CLEAR_KEEP, AT_LEAST, EXCLUDED),
    guess=_guess_clear,
    tuned=(CLEAR_KEEP, CLEAR_TRIGGER),
    code=lambda settings: f"ContextEditingMiddleware(edits=[{call_code('ClearToolUsesEdit', settings)}])",
    off="Take ContextEditingMiddleware out of create_agent's middleware.",
)


def _in_unit(name: str, default: int | None, help: str, unit: str) -> Knob:
    """The summariser takes its trigger and what it keeps in either unit."""
    kind = kinds.kept_messages if unit == "messages" else kinds.kept_tokens
    return kind(name, default, help, unit=unit, label=f"{name}, {unit}", least_advised=0)


ALSO_TRIGGER = replace(CLEAR_TRIGGER, name="clear_trigger")
ALSO_KEEP = replace(CLEAR_KEEP, name="clear_keep")


class SummarizationMiddleware(Summarizing):
    """LangChain's, and any clearing after it. It also fires on the last reply's total, and may drop the question."""

    grouping = staticmethod(by_message)
    splits_results = True
    opening = f"{_SUMMARY_OPENING}:\n\n"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._trigger, self._keep, *also = self.settings.description.knobs
        self._size = _size_rule(self.surroundings.envelope)
        self._reported = 0
        clearing = Settings(CLEAR, {CLEAR_TRIGGER: self.settings[ALSO_TRIGGER], CLEAR_KEEP: self.settings[ALSO_KEEP]})
        self._clearing = RequestBuilder(replace(setup, settings=clearing)) if also else None

    def view(self) -> View | None:
        summarised = super().view()
        sent = self._clearing.view(self.sent()) if self._clearing else self.sent()
        self._reported = self.surroundings.input_tokens(sent) + self.surroundings.output_tokens()
        return summarised if sent is self.sent() else sent

    def start_at_call(self) -> int:
        trigger, keep = self.settings[self._trigger], self.settings[self._keep]
        if trigger is None or self._held(self._trigger) < trigger:
            return self.start
        if self._keep.unit == "messages":
            start, is_over = len(self.steps) - keep, self._held(self._keep) > keep
        else:
            start = min(self.start_within(keep, self._size), len(self.steps) - 1)
            is_over = self._scaled_size() > keep
        while start > self.start and self.steps[start][0].role == "tool":
            start -= 1
        if is_over and start <= self.start and self.summary:
            self.summarise_again()
        return max(self.start, start) if is_over else self.start

    def _held(self, knob: Knob) -> float:
        if knob.unit == "messages":
            return len(self.steps) - self.start + bool(self.start)
        return max(self._scaled_size(), self._reported)

    def _scaled_size(self) -> float:
        """The approximate size, scaled up by at most a quarter towards what the last reply reported."""
        size = self.size_from(self.start, self._size) + self._size(self.stand_in())
        replies = (n for n in range(len(self.steps) - 1, self.start - 1, -1) if self.steps[n][0].role == "assistant")
        if (reply := next(replies, None)) is None:
            return size
        return math.ceil(size * min(1.25, max(1, self._reported / (size - self.size_from(reply + 1, self._size)))))


def _size_rule(envelope: Envelope) -> Callable[[Iterable[Message]], int]:
    return partial(sizes.approximate_total, chars_per_token=3.3 if envelope.api.startswith("anthropic") else 4)


def _guess_summarize(keep: Knob, clears: bool, clues: Clues) -> Iterator[dict[str, Any]]:
    placeholder = clues.wordings.sentences.get("cleared")
    if not clues.summarised or clears != bool(placeholder):
        return
    size = len if keep.unit == "messages" else _size_rule(clues.summarised[0].call.envelope)
    bounds = [_keep_bounds(sent, size) for sent in clues.summarised]
    values = {"keep": range(max(each.start for each in bounds), min(each.stop for each in bounds)) or bounds[0]}
    yield {**values, **(_also_clearing(clues, placeholder) if placeholder else {}), "trigger": SEARCH}


def _keep_bounds(sent: Sent, size: StepSize) -> range:
    """The cut fell on the first message that was kept, or on one of the results that follow it."""
    kept = sum(1 for _ in takewhile(lambda message: not message.is_summary, reversed(sent.view)))
    if kept < len(sent.history):
        kept += ends_in(sent.view.first(len(sent.view) - kept).last, sent.history.first(len(sent.history) - kept).last)
    if not 0 < kept < len(sent.history):
        return range(1, 2)
    newest = sent.history.since(len(sent.history) - kept - 1)
    before, first, *rest = [*newest[:1], *(piece for each in newest[1:] for piece in split_results(each))]
    cut_on = [first, *takewhile(lambda message: message.role == "tool", rest)]
    after = rest[len(cut_on) - 1 :]
    least = size([cut_on[-1], *after]) if after else 1
    return range(least, max(least + 1, size([split_results(before)[-1], first, *rest])))


def _also_clearing(clues: Clues, placeholder: str) -> dict[str, Any]:
    """The clearing goes by the size of what the summariser has left."""
    cleared: list[tuple[int, int]] = []  # the size, and how many of the newest results stayed
    whole: list[tuple[int, int]] = []
    for sent in clues.sample():
        texts = {result.id: result.text for message in sent.history for result in message.results}
        results = [result for message in sent.view for result in message.results]
        freed = sum(len(texts.get(result.id, "")) - len(result.text) for result in results) // 4
        stayed = sum(1 for _ in takewhile(lambda result: result.text != placeholder, reversed(results)))
        (cleared if stayed < len(results) else whole).append((sizes.approximate_size(sent.view) + freed, stayed))
    keep = min((stayed for _, stayed in cleared), default=ALSO_KEEP.default)
    passed = max((size for size, results in whole if results > keep), default=0)
    reached = min((size for size, _ in cleared), default=0)
    return {ALSO_KEEP.name: keep, ALSO_TRIGGER.name: range(passed, max(passed + 1, reached - len(cleared)))}


def _summarize_code(settings: Settings) -> str:
    trigger, keep, *also = settings.description.knobs
    given = ", ".join(f'{knob.name}=("{knob.unit}", {settings[knob]})' for knob in (trigger, keep))
    clearing = f"ClearToolUsesEdit(trigger={settings[ALSO_TRIGGER]}, keep={settings[ALSO_KEEP]})"
    code = f"SummarizationMiddleware(model, {given})"
    return f"{code},\nContextEditingMiddleware(edits=[{clearing}])" if also else code


def _summarize(name: str, trigger_unit: str = "tokens", keep_unit: str = "messages", clears: bool = False) -> Policy:
    trigger = _in_unit("trigger", None, f"The number of {trigger_unit} at which a summary is written.", trigger_unit)
    keep = _in_unit("keep", 20, f"How many of the newest {keep_unit} stay beside the summary.", keep_unit)
    keep = replace(keep, share=0.7, remedies=())
    knobs = (trigger, keep, ALSO_TRIGGER, ALSO_KEEP) if clears else (trigger, keep)
    middleware = "SummarizationMiddleware and ContextEditingMiddleware" if clears else "SummarizationMiddleware"
    return Policy(
        name=f"langchain.{name}",
        help=f"{middleware}, with a trigger in {trigger_unit} and keeping {keep_unit}",
        build=SummarizationMiddleware,
        knobs=knobs,
        guess=partial(_guess_summarize, keep, clears),
        tuned=knobs,
        code=_summarize_code,
        off=f"Take {middleware} out of create_agent's middleware.",
        variant=name != "summarize",
    )


MAX_TOKENS = kinds.kept_tokens(
    "max_tokens", 4000, "The approximate size that the system prompt and the newest messages may have."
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
        start = self.start_within(max(0, room))
        role = _ROLES.get(self.settings[START_ON])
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
    empty_summaries={
        "Previous conversation was too long to summarize.": "SummarizationMiddleware reads only the last 4,000 tokens, "
        "from a user's message on, and found none there; trim_tokens_to_summarize=None lifts that."
    },
    policies=(
        CLEAR,
        _summarize("summarize"),
        _summarize("summarize-messages", "messages"),
        _summarize("summarize-tokens", keep_unit="tokens"),
        _summarize("both", clears=True),
        _summarize("both-messages", "messages", clears=True),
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
