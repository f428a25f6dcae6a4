"""The `auto`, `ledger` and `scoped` policies: the question and its newest steps, with the rest in brief."""

from functools import cache

from sessions.chain import EMPTY
from sessions.model import Message, Text, ToolCall, View
from sessions.policies import knobs
from sessions.policies.compactor import Compactor, Setup
from sessions.policies.ledger.entries import Entries
from sessions.policies.steps import Steps
from sessions.tool_calls import claim, signature


class Scoped(Compactor):
    """System messages, a note in place of earlier turns, the question, and every step since."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._steps = Steps()
        self._said: list[str] = []  # the note's lines, for steps before `_quoted`
        self._quoted = 0
        self._head: View | None = None
        self._whole: View | None = None

    def add(self, message: Message) -> None:
        pinned = self._steps.pinned
        opens = self._steps.add(message)
        if self._steps.pinned is not pinned:
            self._head = self._whole = None
        elif opens and message.from_user:
            self._head = self._whole = None
            self._asked()
        else:
            self._whole = self._whole and self._whole.plus([message])
            self._worked(message, opens)

    def view(self) -> View | None:
        if self._whole is None:
            self._whole = self.head().plus(self._steps.between(self._steps.question + 1))
        return self._whole

    def _asked(self) -> None:
        """A new question has started a new run."""

    def _worked(self, message: Message, opens: bool) -> None:
        """The run has grown."""

    def head(self) -> View:
        """Everything up to and including the question."""
        if self._head is None:
            messages = self._steps.pinned_without_prompt()
            if note := self._note():
                messages.insert(sum(message.role == "system" for message in messages), note)
            if prompt := self._steps.prompt:
                messages.insert(1 if messages and messages[0].role == "system" else 0, prompt)
            if self._steps.question >= 0:
                messages += self._steps.steps[self._steps.question]
            self._head = EMPTY.plus(messages)
        return self._head

    def _note(self) -> Message | None:
        wording, most = self.setup.wording, self.settings[knobs.HISTORY_CHARS]
        question = max(0, self._steps.question)
        for message in self._steps.between(self._quoted, question):
            if (message.from_user or message.role == "assistant") and (text := " ".join(message.text.split())):
                shown = text if len(text) <= most else f"{text[:most].rstrip()} …"
                self._said.append(f"{message.role.title()}: {shown}")
        self._quoted = question
        if not self._said:
            return None
        omitted = max(0, len(self._said) - self.settings[knobs.HISTORY_MESSAGES])
        lines = [wording.note_header, *([wording.omitted.format(count=omitted)] if omitted else [])]
        return Message("system", (Text("\n".join(lines + self._said[omitted:])),), origin="note")


class Ledger(Scoped):
    """As `Scoped`, but only the newest step is sent; the results of the others are listed in a ledger."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._size_of = cache(setup.size_rule.of)
        self._asked()

    def _asked(self) -> None:
        self._entries = Entries(self.setup)
        self._waiting: list[ToolCall] = []
        self._newest: list[Message] = []
        self._answered: list[tuple[str, str, str]] = []
        self.results = 0

    def _worked(self, message: Message, opens: bool) -> None:
        if opens:
            for entry in self._answered:
                self._entries.add(*entry)
            self._waiting, self._newest, self._answered = [], [], []
        self._newest.append(message)
        self._waiting += message.tool_calls
        for result in message.results:
            call = claim(result, self._waiting) or ToolCall(result.id, result.name, "")
            self._answered.append((signature(call), call.name, result.text))
            self._entries.fetched(signature(call))
            self.results += 1

    def view(self) -> View | None:
        view = self.head().plus(self._newest)
        if not self._entries:
            return view
        room = self.settings[knobs.MAX_TOKENS]
        if room is not None:
            room -= sum(self._size_of(message) for message in view if message is not self._steps.prompt)
        return view.plus([self._entries.message(room)])


class Auto(Ledger):
    """The whole history until it holds enough results or grows past `max_tokens`, then the ledger."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._size = 0

    def add(self, message: Message) -> None:
        super().add(message)
        if self.settings[knobs.MAX_TOKENS] is not None:
            self._size += self._size_of(message)
            if message.origin == "note":  # a recording that opens with one had a history that did not fit
                self._size += self.settings[knobs.MAX_TOKENS]

    def view(self) -> View | None:
        if min(self.results, self.surroundings.most_results) >= self.settings[knobs.THRESHOLD]:
            return super().view()
        if (most := self.settings[knobs.MAX_TOKENS]) is not None:
            prompt = self._steps.prompt
            if self._size - (self._size_of(prompt) if prompt else 0) > most:
                return super().view()
        return None
