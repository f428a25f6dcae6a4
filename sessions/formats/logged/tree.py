"""Traces that are trees of operations (spans, runs, observations), of which some are model calls."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from sessions import jsontext
from sessions.chain import EMPTY
from sessions.formats.logged.messages import LoggedRequest, LoggedResponse, messages_of
from sessions.formats.logged.transcript import GrowingView, MessagePool
from sessions.formats.logged.values import word
from sessions.formats.reader import Reader
from sessions.formats.records import seconds_between
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Envelope, Message, Session, Usage, View, total_usage
from sessions.previews import shortened
from sessions.providers.values import Json
from sessions.words import counted

OperationKind = Literal["", "model", "agent", "tool", "embedding"]

_CUT_JSON = ('[{"', '[[{"', '{"')
"""How a limit on length leaves a prompt: as JSON that no longer parses."""


class Operation(Struct, kw_only=True, eq=False):
    id: str
    trace: str = ""
    """Within which ids are unique."""
    root: str = ""
    """The trace, in a format whose ids are unique without it."""
    parent: str = ""
    kind: OperationKind = ""
    agent: str = ""
    conversation: str = ""
    started: float | None = None
    ended: float | None = None
    error: str = ""
    usage: Usage | None = None
    model: str = ""
    response_id: str = ""
    follows: str = ""
    envelope: Envelope | None = None
    view: View | None = None
    preview: View | None = None
    reply: tuple[Message, ...] = ()
    """For a tool, its result."""

    def filled(self, other: "Operation") -> "Operation":
        """This, with whatever it lacks taken from `other`."""
        return replace(other, **{name: value for name, value in asdict(self).items() if value})


class TreeReader(Reader):
    """A subclass turns its records into operations, in any order, and this finds the calls among them."""

    coarse_threads = True
    mixed = True
    limits: ClassVar[tuple[str, ...]] = (
        "Messages are as the tracing library logged them, which may differ from what it sent.",
        "Compaction is not marked: it shows only as a difference between one prompt and the next.",
        "Embeddings and other operations that are not chat or completion calls are left out.",
    )
    noun: ClassVar[str]
    """The format's word for an operation."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._store = MessagePool()
        self._operations: dict[tuple[str, str], Operation] = {}
        self._calls: dict[tuple[str, str], Call] = {}
        self._totals: list[Usage] = []
        self._prompts: dict[View, Message | None] = {}

    @classmethod
    @abstractmethod
    def nodes(cls, record: Any) -> Iterator[Json]:
        """The objects in a record that stand for operations."""

    @abstractmethod
    def take(self, node: Json) -> None:
        """`add` the operation that it stands for."""

    def feed(self, record: bytes, line: int) -> None:
        for node in self.nodes(jsontext.loads(record)):
            with self.part(f"line {line}: the {self.noun} {shortened(word(node, 'name', 'id'), 60)!r}"):
                self.take(node)

    def add(self, operation: Operation) -> None:
        """An operation that comes again is brought up to date."""
        key = (operation.trace, operation.id)
        self._operations[key] = operation.filled(known) if (known := self._operations.get(key)) else operation

    def exchange(self, operation: Operation, request: LoggedRequest, response: LoggedResponse) -> None:
        """Give a model call its content. What the operation already says is kept."""
        operation.usage = operation.usage or response.usage
        operation.model = operation.model or response.model or request.model
        operation.response_id = operation.response_id or response.id
        operation.follows = request.follows
        if request.model or request.tools:
            operation.envelope = self._store.envelope(request.model or operation.model, request.tools)
        if len(request.items) == 1 and isinstance(text := request.items[0], str) and text.startswith(_CUT_JSON):
            operation.preview = self._store.preview(("the start of the prompt, which the tracer cut short", text))
        elif _has_content(view := self._store.prompt(request.items)):
            operation.view = view
        operation.reply = tuple(message for message in self._store.view(response.items) if message.parts)

    def result(self, operation: Operation, message: Json) -> None:
        """Give a tool its result, which matters if no call went on to receive it."""
        if message.get("tool_call_id"):
            operation.reply = tuple(messages_of(message | {"role": "tool"}))

    def calls(self) -> Sequence[Call]:
        found = sorted(self._model_calls(), key=lambda operation: operation.started or 0)
        found = list(self._continued(_without_twins(found)))
        threads = self._threads(found)
        unsent = self._unsent(found)
        calls = {}
        for operation, thread in zip(found, threads, strict=True):
            view = operation.view or operation.preview or EMPTY
            key = (operation.trace, operation.id)
            reply = self._store.as_sent(view, operation.reply) if operation.view else operation.reply
            call = Call(
                envelope=operation.envelope or self._store.envelope(operation.model),
                view=view,
                view_missing=not operation.view,
                reply=reply,
                model=operation.model,
                usage=operation.usage,
                error=operation.error or None,
                pending=bool(operation.started)
                and not (operation.ended or reply or operation.usage or operation.error),
                started=operation.started,
                seconds=seconds_between(operation.started, operation.ended),
                thread=thread,
                unsent=unsent.get(operation, ()),
            )
            known = self._calls.get(key)
            calls[key] = known if known and asdict(known) == asdict(call) else call
        self._calls = calls
        return list(calls.values())

    def session(self) -> Session:
        session = super().session()
        calls = session.calls
        limits = session.limits
        warnings = session.warnings
        if missing := sum(call.view_missing for call in calls):
            limits += (f"The file lacks some or all of the messages of {counted(missing, 'call')}.",)
        totals = total_usage(self._totals)
        if totals and any(call.usage for call in calls):
            warnings += (f"{totals.input_tokens or 0:,} input tokens are reported for no one call, and were left out",)
            totals = None
        return replace(session, limits=limits, warnings=warnings, usage=totals)

    def _ancestors(self, operation: Operation) -> Iterator[Operation]:
        seen = {operation.id}
        while operation.parent not in seen and (parent := self._operations.get((operation.trace, operation.parent))):
            seen.add(parent.id)
            yield (operation := parent)

    def _around(self, operation: Operation) -> Iterator[Operation]:
        """Its ancestors, but for a model call that only asked for the tool or agent in which it ran."""
        delegated = False
        for ancestor in self._ancestors(operation):
            delegated |= ancestor.kind in ("tool", "agent")
            if not (delegated and ancestor.kind == "model" and ancestor.usage):
                yield ancestor

    def _candidates(self) -> list[Operation]:
        """The model calls, and what reports usage in their place."""
        operations = self._operations.values()
        metered = {operation.trace for operation in operations if operation.kind == "model" and operation.usage}

        def stands_in(operation: Operation) -> bool:
            repeats = bool(operation.kind) and operation.trace in metered
            return bool(operation.usage) and operation.kind != "embedding" and not repeats

        return [operation for operation in operations if operation.kind == "model" or stands_in(operation)]

    def _model_calls(self) -> Iterator[Operation]:
        """The innermost operations that are model calls or report usage. Those around them only repeat it."""
        candidates = self._candidates()
        above = {operation: list(self._around(operation)) for operation in candidates}
        wrappers = {ancestor for ancestors in above.values() for ancestor in ancestors}
        reported = {ancestor for operation in candidates if operation.usage for ancestor in above[operation]}
        innermost = [operation for operation in candidates if operation not in wrappers]
        answered = _answered(innermost, above)
        unclaimed = {wrapper: wrapper.usage for wrapper in wrappers - reported if wrapper in above}
        for operation in innermost:
            whole = operation
            for wrapper in above[operation]:
                if wrapper in above and answered[wrapper] in ([operation], []):
                    whole = _completed(whole, wrapper, succeeded=not operation.error)
                    if whole.usage is wrapper.usage:
                        unclaimed.pop(wrapper, None)
            yield whole
        self._totals = [usage for usage in unclaimed.values() if usage]

    def _continued(self, operations: list[Operation]) -> Iterator[Operation]:
        """Put back what a request left out because the server held it.

        A tracer may not say which response that was. Results with no call before them answer the agent's last reply.
        """
        by_response: dict[str, Operation] = {}
        latest: dict[tuple[str, Message | None], Operation] = {}
        for operation in operations:
            sent = operation.view or EMPTY
            new = _beyond_prompt(sent, whole=bool(operation.follows))
            speaker = (operation.trace or operation.root, self._prompt(sent))
            if new:
                earlier = by_response.get(operation.follows) if operation.follows else latest.get(speaker)
                operation = replace(operation, view=None, preview=sent)
                if earlier and earlier.view and (operation.follows or any(m.tool_calls for m in earlier.reply)):
                    transcript = GrowingView(self._store, earlier.view)
                    for message in (*earlier.reply, *new):
                        transcript.add(message)
                    operation.view = transcript.view
            by_response[operation.response_id] = latest[speaker] = operation
            yield operation

    def _prompt(self, view: View) -> Message | None:
        return view.fold(self._prompts, None, lambda found, m: found or (m if m.role == "system" else None))

    def _threads(self, operations: list[Operation]) -> list[str]:
        """A thread for each agent of each conversation, and for each task that one agent gives another."""
        names: dict[tuple[Any, ...], str] = {}
        numbering = Numbering()
        threads = []
        for operation in operations:
            line = [operation, *self._ancestors(operation)]
            agent = next((member.agent for member in line if member.agent), "")
            conversation = next((member.conversation for member in line if member.conversation), "")
            task = next((member for member in line if member.kind == "tool"), None) if agent else None
            if (key := (conversation, agent, task)) not in names:
                names[key] = numbering.name(agent or MAIN)
            threads.append(names[key])
        return threads if len(names) > 1 else [""] * len(threads)

    def _unsent(self, operations: list[Operation]) -> dict[Operation, tuple[Message, ...]]:
        """The results of the tools that the last call of each trace asked for."""
        last = {operation.trace or operation.root: operation for operation in operations}
        unsent: dict[Operation, dict[str, Message]] = defaultdict(dict)
        for tool in self._operations.values():
            if tool.kind == "tool" and tool.reply and (asker := last.get(tool.trace or tool.root)):
                asked = {call.id: call.name for message in asker.reply for call in message.tool_calls}
                for result in tool.reply[0].results:
                    if result.id in asked and (tool.started or 0) >= (asker.started or 0):
                        part = replace(result, name=asked[result.id], failed=result.failed or bool(tool.error))
                        unsent[asker][result.id] = self._store.message(Message("tool", (part,)))
        return {operation: tuple(results.values()) for operation, results in unsent.items()}


def _answered(calls: list[Operation], above: dict[Operation, list[Operation]]) -> dict[Operation, list[Operation]]:
    """For each operation, the calls within it that succeeded."""
    answered: dict[Operation, list[Operation]] = defaultdict(list)
    for call in calls:
        if not call.error:
            for ancestor in above[call]:
                answered[ancestor].append(call)
    return answered


def _has_content(view: View) -> bool:
    """Tracers can be told to leave content out, or to put a word in its place."""
    said = [message for message in view if message.role == "user"] or view
    return any(message.parts for message in said) and all(message.text != "__REDACTED__" for message in view)


def _beyond_prompt(view: View, *, whole: bool) -> list[Message]:
    """What a request adds to a conversation that the server holds: all of it if `whole`, else unasked results."""
    added = []
    for message in reversed(view):
        if message.role == "assistant" and not whole:
            return []
        if message.role != "system":
            added.append(message)
    return added[::-1] if whole or (added and added[-1].role == "tool") else []


def _completed(inner: Operation, outer: Operation, *, succeeded: bool = True) -> Operation:
    """One call from two records of it."""
    spare = Operation(id="", model=outer.model, envelope=outer.envelope, view=outer.view, follows=outer.follows)
    if succeeded:
        spare.usage = outer.usage
        spare.reply = outer.reply
    whole = inner.filled(spare)
    if inner.usage and outer.usage and inner.usage.input_tokens == outer.usage.input_tokens:
        whole.usage = replace(outer.usage, **{k: v for k, v in asdict(inner.usage).items() if v is not None})
    if whole.envelope and not whole.envelope.tools and outer.envelope and outer.envelope.tools:
        whole.envelope = outer.envelope
    return whole


def _without_twins(operations: list[Operation]) -> list[Operation]:
    """Two instrumentations can record one call side by side: at one time, with one response."""
    kept: list[Operation] = []
    places: dict[tuple[Any, ...], int] = {}
    for operation in operations:
        key = (operation.response_id, operation.usage and operation.usage.input_tokens)
        place = places.get(key) if operation.response_id else None
        if place is not None and (operation.started or 0) < (kept[place].ended or 0):
            kept[place] = _completed(kept[place], operation)
        else:
            places[key] = len(kept)
            kept.append(operation)
    return kept
