"""What coding agents do: cap each result as it arrives, and summarise nearly all when the context reaches a limit."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from sessions.chain import EMPTY
from sessions.model import Call, Message, Text, ToolResult, View
from sessions.policies.clues import Clues
from sessions.policies.compactor import Compactor, Setup, with_results
from sessions.policies.sizes import quarter
from sessions.policies.steps import Steps
from sessions.remedy import Remedy

_NEAR = 0.9
"""A recorded compaction counts as due from this share of the limit, since a client counts what no log shows."""

_BELOW, _ABOVE = 0.98, 1.05
"""A client's own reckoning of the context lies within these shares of ours."""
_MARKER_CHARS = 400


class AutoCompacting(Compactor):
    """A client also edits its requests in ways that no setting governs.

    So in a run of its own it sends what was recorded, until the settings first decide otherwise, and again from any
    call at which both compact.
    """

    opening = ""
    """The text before a summary."""
    on_request = ""
    """The words with which its log tells of a compaction that the user asked for. Such a one always stays."""
    counts_new = True
    """It adds an estimate of the newest messages to the last reported usage."""
    spares_questions = False
    whole_turns = False
    """It summarises only whole turns, and so nothing while there is just one."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._capped_messages: dict[Message, Message] = {}
        self._capped_views: dict[View, View] = {}
        self._turn_counts: dict[View, int] = {}
        self._following = self.surroundings.own_policy
        limits = [knob for knob in self.settings.description.knobs if knob.characters]
        self._caps = not self._following or any(self.settings[knob] != knob.default for knob in limits)
        self._view: View = EMPTY
        self._new: list[Message] = []
        self._recorded: View = EMPTY
        self._used = 0  # the last call's input and output

    @abstractmethod
    def limit(self, window: int | None) -> int | None:
        """The size at which it compacts, on a model with this window."""

    def arriving(self, result: ToolResult) -> ToolResult:
        """The result as the client caps it."""
        return result

    def tail_tokens(self, tokens: int) -> int:
        """How much of the newest steps stays beside a summary of so many tokens. Above 0, the newest always does."""
        return 0

    def add(self, message: Message) -> None:
        self._new.append(message)

    def rewind(self, removed: Sequence[Message]) -> bool:
        start = max(0, len(self._view) - len(removed))
        if self._view.since(start) == list(map(self._capped, removed)):
            self._view = self._view.first(start)
        elif self.surroundings.own_policy:
            self._following = True
        else:
            return False
        self._used = 0
        return True

    def view(self) -> View:
        around = self.surroundings
        call = around.call if around.own_policy else None  # only its own runs can be followed
        new, self._new = list(map(self._capped, self._new)), []
        limit = self.limit(around.window)
        size = measured(self._used, new if self.counts_new else ())
        summarised = False
        if call:
            summarised, self._recorded = summarised_at(call, self._recorded), call.view
        if call and summarised and (self.requested(call) or (limit and size >= limit * _NEAR)):
            self._following = True
            around.keep_recorded_summary()
            self._follow(call)
        elif limit and self._is_over(limit, size * _BELOW if self._following and not summarised else size, new):
            self._following = False
            self._view = self._summarised(self._view.plus(new), size)
        elif call and self._following and not summarised:
            self._follow(call)
        else:
            self._following = False
            self._view = self._view.plus(new)
        self._used = around.input_tokens(self._view) + around.output_tokens()
        return self._view

    def _is_over(self, limit: int, size: float, new: Sequence[Message]) -> bool:
        if not self._used or size < limit:
            return False
        if not self.whole_turns:
            return True
        earlier = self._view.fold(self._turn_counts, 0, lambda count, message: count + message.from_user)
        return earlier + sum(message.from_user for message in new) > 1

    @staticmethod
    def explains(limits: range, limit: int) -> bool:
        """Whether this limit, such as the default, brings about the compactions that gave these `limits`."""
        return limits[-1] / _ABOVE >= limit * _NEAR

    @classmethod
    def requested(cls, call: Call) -> bool:
        return bool(cls.on_request) and cls.on_request in call.compaction

    @classmethod
    def limits(cls, clues: Clues) -> range | None:
        """The limits at which this would have compacted where the recording did; `None` if that never did unasked."""
        passed, reached = 0, []
        for size, call, summarised in cls._sizes(clues):
            if not summarised:
                passed = max(passed, size)
            elif not cls.requested(call):
                reached.append(size)
        least = int(passed * _BELOW) + 1
        return range(least, max(least, int(min(reached) * _ABOVE)) + 1) if reached else None

    @classmethod
    def _sizes(cls, clues: Clues) -> Iterator[tuple[int, Call, bool]]:
        """The calls that tell something of the limit, each with its size and whether it was compacted."""
        used, before, turns = 0, EMPTY, 0
        for sent in clues.calls:
            usage, summarised = sent.call.usage, summarised_at(sent.call, before)
            asked = any(message.from_user for message in sent.new)
            turns = 1 if summarised else turns + asked
            if used and (summarised or not cls.whole_turns or (turns > 1 and not asked)):
                yield measured(used, sent.new if cls.counts_new else ()), sent.call, summarised
            used = (usage.input_tokens or 0) + (usage.output_tokens or 0) if usage else 0
            before = sent.view

    def _follow(self, call: Call) -> None:
        recorded = self.surroundings.recorded_view()
        self._view = recorded.fold(self._capped_views, EMPTY, self._plus_capped) if self._caps else recorded
        self.surroundings.note_compaction(call.compaction)

    def _plus_capped(self, view: View, message: Message) -> View:
        return view.plus([self._capped(message)])

    def _capped(self, message: Message) -> Message:
        if message.role != "tool" or not self._caps:
            return message
        if message not in self._capped_messages:
            self._capped_messages[message] = with_results(message, self.arriving)
        return self._capped_messages[message]

    def _summarised(self, view: View, size: int) -> View:
        messages = list(view)
        first_reply = next((n for n, message in enumerate(messages) if _is_work(message)), len(messages))
        head = [message for message in messages[:first_reply] if not message.from_user and not message.generated]
        history = Steps()
        for message in messages:
            if message.role != "system" and message not in head:
                history.add(message)
        start = self._tail_start(history.steps, size)
        older = history.between(0, start)
        questions = [message for message in older if message.from_user] if self.spares_questions else []
        text = self.surroundings.summary("", older, cached=size)
        self.surroundings.note_compaction(f"A summary would replace the conversation, at {size:,} tokens.")
        summary = Message("user", (Text(self.opening + text),), origin="summary")
        return EMPTY.plus([*head, *questions, summary, *history.between(start)])

    def _tail_start(self, steps: Sequence[Sequence[Message]], size: int) -> int:
        room, start = self.tail_tokens(size), len(steps)
        while start and (room > 0 or (start == len(steps) and steps[-1][0].from_user)):
            room -= sum(map(quarter, steps[start - 1]))
            if room < 0 and start < len(steps):
                break
            start -= 1
        turns = [n for n, step in enumerate(steps) if n and step[0].from_user] if self.whole_turns else []
        return next((n for n in turns if n >= start), turns[-1] if turns else start)


def summary_remedies(file: str, commands: str) -> dict[Remedy, str]:
    """What a coding agent's user can do about summaries, given its file of instructions and its commands."""
    return {
        Remedy.KEEP_INSTRUCTIONS: f"Put standing instructions in {file}, which every summary leaves in place.",
        Remedy.KEEP_TASK: f"Run {commands} between pieces of work, so that no summary interrupts one.",
        Remedy.KEEP_MORE_HISTORY: f"Run {commands} between pieces of work, and have notes kept in a file.",
    }


def is_over(result: ToolResult, characters: int) -> bool:
    """Whether a result is longer than a limit, and not just by the marker of an earlier cut to that limit."""
    return len(result.text) > characters + _MARKER_CHARS


def measured(used: int, new: Sequence[Message]) -> int:
    """The context as a client reckons it before a call. The reply is already in what the last call used."""
    return used + sum(quarter(message) for message in new if message.role != "assistant")


def summarised_at(call: Call, before: View) -> bool:
    """Whether the recording replaced the conversation with a summary at this call."""
    if not call.compaction and len(call.view) > len(before) and call.view.first(len(before)) is before:
        return False
    _, removed, added = call.view.diff(before)
    new = set(added).difference(removed)
    if any(message.origin == "summary" or message.has_compaction for message in new):
        return bool(removed or call.compaction)
    return bool(call.compaction) and len(added) < len(removed)


def _is_work(message: Message) -> bool:
    return message.role == "tool" or (message.role == "assistant" and bool(message.text or message.tool_calls))
