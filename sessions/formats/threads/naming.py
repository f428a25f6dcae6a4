"""Gives every call the name of its thread."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.threads.conversations import Conversations, Step
from sessions.model import Call, Text, ToolCall

MAIN = "main"

_PURPOSES = {"title": re.compile(r"\btitle\b", re.I), "summary": re.compile(r"\bsummar[iy]|<messages>", re.I)}


class Threads:
    """Names the calls of one growing trace, doing the work for each call once."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._groups: dict[str, Conversations] = {}
        """By the name that the reader gave."""
        self._given: list[Call] = []
        self._steps: list[Step | None] = []
        self._named: list[Call] = []
        self._delegations = Delegations()
        self._indexed = 0
        self._labels: dict[Step, str] = {}

    def named(self, calls: Sequence[Call], coarse: bool = False) -> tuple[Call, ...]:
        """A reader's names are kept. If they are `coarse`, each may cover several threads and names the chief one."""
        if not coarse and all(call.thread for call in calls):
            return tuple(calls)
        self._update(calls, coarse)
        names = self._names({call.thread for call in calls})
        for index, step in enumerate(self._steps):
            if step and self._named[index].thread != (name := names[id(step.conversation)]):
                self._named[index] = replace(calls[index], thread=name)
        return tuple(self._named)

    def _update(self, calls: Sequence[Call], coarse: bool) -> None:
        changed = [i for i, (old, new) in enumerate(zip(self._given, calls, strict=False)) if old is not new]
        if len(calls) < len(self._given) or not all(_same_request(self._given[i], calls[i]) for i in changed):
            self._start()
            changed = []
        for index in changed:
            call = self._given[index] = self._named[index] = calls[index]
            if (step := self._steps[index]) and step.call.view is call.view and not call.view_missing:
                self._groups[call.thread].answer(step, call)
                self._indexed = min(self._indexed, index)
        for call in calls[len(self._given) :]:
            self._steps.append(self._step(call) if coarse or not call.thread else None)
            self._given.append(call)
            self._named.append(call)

    def _step(self, call: Call) -> Step:
        """A call whose messages the file lacks goes wherever the call before it goes."""
        if call.thread not in self._groups:
            self._groups[call.thread] = Conversations()
        group = self._groups[call.thread]
        return group.steps[-1] if call.view_missing and group.steps else group.add(call)

    def _names(self, taken: set[str]) -> dict[int, str]:
        """By the identity of each conversation."""
        names, numbering = {}, Numbering(taken)
        for given, group in self._groups.items():
            firsts = [step for step in group.steps if step.conversation[0] is step]
            labels = {first: self._label(first) if len(firsts) > 1 else "" for first in firsts}
            chief = max(firsts, key=lambda first: _rank(first, labels[first]))
            names[id(chief.conversation)] = given or numbering.name(MAIN)
            for first in firsts:
                if first is not chief:
                    lone = len(first.conversation) == 1 and not first.tools and chief.tools
                    label = labels[first] or ("side call" if lone else "")
                    if label in _PURPOSES and first.resembles(chief) and not lone:
                        label = ""  # the same agent at the same job
                    label = f"{given}: {label}" if label and given not in ("", MAIN) else label or given or MAIN
                    names[id(first.conversation)] = numbering.name(label)
        return names

    def _label(self, first: Step) -> str:
        """What the conversation that starts here is for, if that shows."""
        if first not in self._labels:
            for call in self._given[self._indexed :]:
                self._delegations.note(call.tool_calls)
            self._indexed = len(self._given)
            parts = [part for message in first.call.view if message.role == "user" for part in message.parts]
            subagent = self._delegations.subagent(part.text for part in parts if isinstance(part, Text))
            self._labels[first] = subagent or _purpose(first)
        label = self._labels[first]
        return label if len(first.conversation) == 1 or label not in _PURPOSES else ""


class Delegations:
    """Recognises a subagent by its task, which another agent wrote as an argument of a tool call."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}

    def note(self, calls: Iterable[ToolCall]) -> None:
        for call in calls:
            try:
                arguments = jsontext.loads(call.arguments)
            except (ValueError, RecursionError):
                continue
            if isinstance(arguments, dict):
                kind = arguments.get("subagent_type") or arguments.get("agent_type") or call.name
                tasks = [value.strip() for value in arguments.values() if isinstance(value, str)]
                self._kinds.update((task, str(kind)) for task in tasks if " " in task)

    def subagent(self, texts: Iterable[str]) -> str:
        """The name for a thread that opens with these texts; empty if nobody delegated them."""
        return next((f"subagent: {kind}" for text in texts if (kind := self._kinds.get(text.strip()))), "")


class Numbering:
    """Makes names unique: "title", "title 2". After "main" comes "conversation 2"."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: Counter[str] = Counter()

    def name(self, label: str) -> str:
        name = label
        while name in self._taken:
            self._counts[label] += 1
            name = f"{'conversation' if label == MAIN else label} {self._counts[label] + 1}"
        self._taken.add(name)
        return name


def _same_request(old: Call, new: Call) -> bool:
    return old.view is new.view and old.thread == new.thread


def _rank(first: Step, label: str) -> tuple[bool, ...]:
    """The principal conversation is the earliest of those that rank highest."""
    return not label.startswith("subagent"), len(first.conversation) > 1, bool(first.tools), not label


def _purpose(first: Step) -> str:
    if first.call.envelope.fields.get("max_tokens") == 1:
        return "probe"
    if first.call.envelope.fields.get("generate") is False:
        return "warm-up"
    if len(first.tools) > 1 or not first.call.view:
        return ""
    request = f"{first.story.system[:600]}\n{first.call.view.last.text[:300]}"
    return next((name for name, words in _PURPOSES.items() if words.search(request)), "")
