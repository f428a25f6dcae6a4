"""Gives every call its purpose, the name of its thread, and that of the thread it works for."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sessions.formats.threads.conversations import Conversations
from sessions.formats.threads.naming import MAIN, Delegations, Numbering
from sessions.formats.threads.purposes import asks_for_summary, side_label
from sessions.formats.threads.story import PlacedCall
from sessions.model import Call, Purpose, Text


class _Kind(NamedTuple):
    """What the conversation that starts at some step is for."""

    label: str = ""
    purpose: Purpose = "step"
    parent: PlacedCall | None = None


class Threads:
    """Names the calls of one growing trace, doing the work for each call once."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._groups: defaultdict[str, defaultdict[str, Conversations]] = defaultdict(
            lambda: defaultdict(Conversations)
        )
        """By the name that the reader gave, and then by the id of a subagent whose requests state one."""
        self._by_id: dict[str, PlacedCall] = {}
        self._given: list[Call] = []
        self._steps: list[PlacedCall | None] = []
        self._named: list[Call] = []
        self._delegations: Delegations[PlacedCall | None] = Delegations()
        self._indexed = 0
        self._subagents: dict[PlacedCall, _Kind] = {}

    def named(self, calls: Sequence[Call], coarse: bool = False) -> tuple[Call, ...]:
        """A reader's names are kept. If they are `coarse`, each may cover several threads and names the chief one."""
        self._update(calls, coarse)
        names, kinds = self._names({call.thread for call in calls})
        for index, step in enumerate(self._steps):
            if step:
                given = calls[index]
                first = _first(step)
                kind = kinds[first]
                parent = names[_first(kind.parent)] if kind.parent else given.parent
                view, unsent = (given.view, ()) if given.view_missing else (step.call.view, given.unsent or step.unsent)
                found = names[first], kind.purpose, parent, view, unsent
                old = self._named[index]
                if (old.thread, old.purpose, old.parent, old.view, old.unsent) != found:
                    self._named[index] = replace(
                        given, thread=names[first], purpose=kind.purpose, parent=parent, view=view, unsent=unsent
                    )
        return tuple(self._named)

    def _update(self, calls: Sequence[Call], coarse: bool) -> None:
        changed = [i for i, (old, new) in enumerate(zip(self._given, calls, strict=False)) if old is not new]
        if len(calls) < len(self._given) or not all(_same_request(self._given[i], calls[i]) for i in changed):
            self._start()
            changed = []
        for index in changed:
            call = self._given[index] = self._named[index] = calls[index]
            if (step := self._steps[index]) and not call.view_missing:
                self._group(call).answer(step, call)
                self._indexed = min(self._indexed, index)
        for call in calls[len(self._given) :]:
            self._steps.append(self._step(call) if coarse or not call.thread else None)
            self._given.append(call)
            self._named.append(call)

    def _step(self, call: Call) -> PlacedCall:
        step = self._group(call).add(call)
        if step.purpose == "step":
            self._by_id[_stated_ids(call)[0]] = step
        return step

    def _group(self, call: Call) -> Conversations:
        """A subagent may start with a copy of its parent's history, so it is kept apart where that can be done."""
        own, parent = _stated_ids(call)
        return self._groups[call.thread][own if parent else ""]

    def _names(self, taken: set[str]) -> tuple[dict[PlacedCall, str], dict[PlacedCall, _Kind]]:
        """The name and the kind of each conversation, by its first step."""
        names: dict[PlacedCall, str] = {}
        kinds: dict[PlacedCall, _Kind] = {}
        numbering = Numbering(taken)
        openers: defaultdict[str, dict[PlacedCall, None]] = defaultdict(dict)
        for call, step in zip(self._given, self._steps, strict=True):
            if step and _first(step) is step:
                openers[call.thread][step] = None
        for given, firsts in openers.items():
            kinds |= {first: self._kind(first) if len(firsts) > 1 else _Kind("", first.purpose) for first in firsts}
            chief = max(firsts, key=lambda first: _rank(first, kinds[first]))
            names[chief] = given or numbering.name(MAIN)
            if chief.purpose == "step":
                kinds[chief] = _Kind()
            for first in firsts:
                if first is not chief:
                    kind = kinds[first] = kinds[first] if kinds[first].label else _beside(first, chief)
                    label = f"{given}: {kind.label}" if kind.label and given not in ("", MAIN) else kind.label
                    names[first] = numbering.name(label or given or MAIN)
        return names, kinds

    def _kind(self, first: PlacedCall) -> _Kind:
        if first.purpose == "summary":
            return _Kind("summary", "summary", first.serves)
        if first.purpose == "side":
            return _Kind(side_label(first) or "side call", "side")
        if parent := _stated_ids(first.call)[1]:
            return _Kind("subagent", "step", self._by_id.get(parent))
        if first not in self._subagents:
            for call, step in zip(self._given[self._indexed :], self._steps[self._indexed :], strict=True):
                self._delegations.note(call.tool_calls, step)
            self._indexed = len(self._given)
            parts = [part for message in first.call.view if message.role == "user" for part in message.parts]
            texts = [part.text for part in parts if isinstance(part, Text)]
            label, giver = self._delegations.find(texts)
            self._subagents[first] = _Kind(label, "step", giver)
        return self._subagents[first]


def _same_request(old: Call, new: Call) -> bool:
    return old.view is new.view and old.thread == new.thread


def _stated_ids(call: Call) -> tuple[str, str]:
    """The ids of its thread and of that thread's parent, where a request's metadata gives them."""
    fields = call.envelope.fields
    metadata = fields.get("client_metadata") or fields.get("metadata")
    if not isinstance(metadata, dict) or not metadata.get("thread_id"):
        return "", ""
    parents = (value for key, value in metadata.items() if key.replace("-", "_").endswith("parent_thread_id"))
    return str(metadata["thread_id"]), str(next(parents, None) or "")


def _first(step: PlacedCall) -> PlacedCall:
    """The step that stands for its thread."""
    return step.conversation[0] if step.purpose == "step" else step


def _rank(first: PlacedCall, kind: _Kind) -> tuple[bool, ...]:
    """The principal conversation is the earliest of those that rank highest."""
    several = len(first.conversation) > 1
    errand = not several and (bool(side_label(first)) or asks_for_summary(first))
    return first.purpose == "step", not kind.label, several, bool(first.tools), not errand


def _beside(first: PlacedCall, chief: PlacedCall) -> _Kind:
    """The kind of a conversation that nobody delegated, judged beside the principal one."""
    if len(first.conversation) > 1:
        return _Kind()
    toolless = bool(chief.tools) and not first.tools
    if (label := side_label(first)) and (toolless or not first.resembles(chief)):
        return _Kind(label, "side")
    if toolless or (len(chief.conversation) > 1 and not first.tools and not first.resembles(chief)):
        return _Kind("side call", "side")
    return _Kind()
