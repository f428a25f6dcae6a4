"""What every reader produces and every analysis consumes. All of it is immutable; `None` means unknown, never zero."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeGuard

from msgspec import Struct
from msgspec.structs import astuple

from sessions.chain import Chain

Role = Literal["system", "user", "assistant", "tool"]

OpaqueKind = Literal["image", "audio", "file", "reasoning", "server_tool", "compaction", "other"]
Origin = Literal["", "injected", "ledger", "note", "summary", "facts"]
"""Who wrote a message: a party to the conversation (""), the harness in passing ("injected"), or compaction."""


Purpose = Literal["step", "summary", "side"]
"""Why a call was made: as a step of an agent or subagent, to write a summary, or aside (a title, a probe)."""

Stop = Literal["", "length", "refusal"]
"""Why a reply ended early: the output limit cut it, or the model or a filter refused."""

TEXT_ACTION_ID = "act_"
"""How the id of a tool call begins if the model wrote it in its text, and got the result as a user's message."""


class Text(Struct, frozen=True, gc=False):
    text: str


class Rope(Struct, frozen=True):
    """A long generated text, such as a ledger, as pieces that it shares with its earlier versions.

    Pieces are cut only where token counts add up: after a newline that neither whitespace nor "/" follows, or
    before a space that follows non-whitespace.
    """

    pieces: Chain[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class Opaque(Struct, frozen=True, gc=False):
    """Content that is not counted or searched as text: an image, a file, reasoning, a server-side tool's block."""

    kind: OpaqueKind
    label: str
    """A few words to show in its place, such as "image/png, 412 KB"."""
    readable: str = ""
    """Whatever a person can read in it, such as unencrypted reasoning."""
    raw: bytes = b""
    """The block's JSON in its provider's shape, so that a rewritten message can carry it."""


class ToolCall(Struct, frozen=True, gc=False):
    id: str
    """Empty where the API has none. Some hosts use one id again and again."""
    name: str
    arguments: str
    """JSON text, unless the model wrote something else."""


class ToolResult(Struct, frozen=True, gc=False):
    id: str
    name: str
    """The tool's name; empty only if the trace does not show the call."""
    text: str
    failed: bool = False
    """Only where the wire or the file says so."""
    media: tuple[Opaque, ...] = ()


Part = Text | Rope | Opaque | ToolCall | ToolResult


class Message(Struct, frozen=True, eq=False, gc=False):
    """One item of a request's message list, or a system prompt that the API keeps in a field of its own.

    A message sent again is the same object, and messages compare by identity. Compare `parts` for content: that
    ignores spelling on the wire, such as a cache marker that moves from call to call.
    """

    role: Role
    """Whatever the wire says, a message with tool results is "tool" and a developer's is "system"."""
    parts: tuple[Part, ...]
    raw: bytes | None = None
    """Its JSON as sent. Without it, the message is encoded from its parts."""
    origin: Origin = ""
    name: str = ""
    cache_seconds: int = 0
    """The lifetime asked for by a cache breakpoint in this message."""

    @property
    def text(self) -> str:
        return "\n".join([part.text for part in self.parts if isinstance(part, (Text, Rope, ToolResult))])

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    @property
    def generated(self) -> bool:
        """Whether compaction wrote it."""
        return self.origin not in ("", "injected")

    @property
    def has_compaction(self) -> bool:
        """Whether it holds the summary that a provider's own compaction wrote."""
        return any(map(is_compaction, self.parts))

    @property
    def is_summary(self) -> bool:
        """Whether it stands for earlier steps, readably or not."""
        return self.origin == "summary" or self.has_compaction

    @property
    def from_user(self) -> bool:
        return self.role == "user" and not self.origin


View = Chain[Message]
"""The messages that one call received, in order."""


class Tool(Struct, frozen=True, gc=False):
    name: str
    description: str
    raw: bytes
    """The whole definition as sent."""
    deferred: bool = False
    """It is left out of the prompt until a tool search finds it."""
    inline: bool = False
    """A message of the request defines it, and not its list of tools."""


class Envelope(Struct, frozen=True, eq=False):
    """A request apart from its messages. Calls with equal envelopes share one object."""

    api: str
    """A key of `sessions.providers.APIS`: the shape in which the request was sent, or is best written."""
    model: str = ""
    tools: tuple[Tool, ...] = ()
    fields: Mapping[str, Any] = {}
    """The body's top-level fields in their order, with `None` in place of those that the view holds."""
    url: str = ""
    """Without credentials or query."""


class Usage(Struct, frozen=True, gc=False):
    """What a provider reported of one pass of a model. Usages can be added up, figure by figure."""

    input_tokens: int | None = None
    """Cache reads and writes included."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    """Reasoning included."""
    cache_write_1h_tokens: int | None = None
    """The part of the writes that was for an hour or longer."""
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    """What the host said it charged."""
    output_is_floor: bool = False
    """The output count is a placeholder from the start of a stream."""
    input_audio_tokens: int | None = None
    """A part of the input, as the next two are of the cache reads and of the output."""
    cache_audio_read_tokens: int | None = None
    output_audio_tokens: int | None = None
    output_image_tokens: int | None = None
    web_searches: int | None = None
    """How often the provider ran this tool of its own for a fee, as with the next three."""
    file_searches: int | None = None
    code_executions: int | None = None
    image_generations: int | None = None

    @property
    def has_extras(self) -> bool:
        """Whether any of it is billed otherwise than as text."""
        media = self.input_audio_tokens or self.output_audio_tokens or self.output_image_tokens
        return bool(media or self.web_searches or self.file_searches or self.code_executions or self.image_generations)


class Service(Struct, frozen=True, gc=False):
    """The class of service that a reply or a log names, in the provider's words. It chooses the price."""

    tier: str = ""
    """Such as "default", "flex" or "priority"."""
    speed: str = ""
    region: str = ""


class Pass(Struct, frozen=True):
    """Model work billed with a call but outside its context: a summary, an advisor, an earlier iteration."""

    label: str
    """What it was for; "summary" for every kind of compaction."""
    model: str
    usage: Usage


class Call(Struct, frozen=True, eq=False, kw_only=True, gc=False):
    """One request to a model and what came of it."""

    envelope: Envelope
    view: View
    view_missing: bool = False
    """The file lacks this call's messages: `view` is empty or a labelled preview, and says nothing of what was cut."""
    reply: tuple[Message, ...] = ()
    model: str = ""
    """As the reply names it, else as requested."""
    usage: Usage | None = None
    """Where the server ran the model several times, that of the last time; the others are in `passes`."""
    passes: tuple[Pass, ...] = ()
    service: Service = Service()
    """What it leaves empty is taken from the request."""
    error: str | None = None
    pending: bool = False
    """Sent, and no reply has ended."""
    started: float | None = None
    """Seconds since the epoch."""
    seconds: float | None = None
    thread: str = ""
    """Set by a reader whose format says; the loader names the rest."""
    purpose: Purpose = "step"
    parent: str = ""
    """For a subagent's call, the thread that started the subagent."""
    stop: Stop = ""
    replayed: bool = False
    """It was answered from a recording, so its usage is counted and was not billed."""
    identity: str = ""
    """The provider's id of the reply, by which a call that stands in several files counts once."""
    compaction: str = ""
    """How the file or the provider describes a compaction that took effect at this call."""
    unsent: tuple[Message, ...] = ()
    """Tool results that the file holds for this reply but no call received, because a compaction or the end came."""
    held: int = 0
    """How many of the view's messages the server supplied from an earlier call, so that the request left them out."""
    cleared_results: int = 0
    """How many of the view's oldest tool results the server cleared before the model read them."""
    spared_tools: tuple[str, ...] = ()
    """The tools whose results the server was told never to clear."""
    unrecorded: str = ""
    """A sentence about context that the server added and the trace lacks, such as an earlier response."""
    window: int | None = None
    """The most input that the harness allowed, where the file says."""
    status: int | None = None
    response: bytes | None = None
    """The reply's body as received: JSON, or a stream's events."""
    recorded: Call | None = None
    """In a simulation, the call that this one stands for."""
    not_made: bool = False
    """In a simulation, a summariser's call that these settings would not make. It counts for nothing."""
    cache_seconds: int = 0
    """In a simulation, the seconds that every cache breakpoint asks for in place of the recorded lifetime."""

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for message in self.reply for part in message.parts if isinstance(part, ToolCall)]


class Thread(Struct, frozen=True, eq=False):
    """The calls of one conversation: the main agent, a subagent or a side call."""

    name: str
    indexes: tuple[int, ...]
    """Positions in `Session.calls`."""
    calls: tuple[Call, ...]


class ToolRun(Struct, frozen=True):
    """What an agent noted about answering one tool call."""

    seconds: float | None = None
    failed: bool = False
    reused: bool = False


class ScriptInfo(Struct, frozen=True, kw_only=True):
    """What a recording holds beside the calls."""

    command: tuple[str, ...] = ()
    directory: str = ""
    python: str = ""
    proxied: tuple[str, ...] = ()
    """The variables that were pointed at the proxy, if the calls were recorded through it."""
    output: tuple[tuple[str, str], ...] = ()
    """("stdout" or "stderr", text), in order."""
    exit_status: int | None = None
    settings: Mapping[str, Any] | None = None
    """The fields of the `Settings` that our own agent ran with."""
    outcome: str = ""
    """How our own agent ended: "answer", "step limit" or "error"."""
    tool_runs: Mapping[str, ToolRun] = {}
    """By tool call id."""
    layers: tuple[Mapping[str, Any], ...] = ()
    """A context engine's report of its layers."""
    stand_in: bool = False
    """The model was the bundled stand-in, whose usage is counted and not billed."""
    replies: str = ""
    """In a rerun, the trace whose replies answered the calls."""
    key_variables: tuple[str, ...] = ()
    """The names of the environment variables that held the keys which were sent."""

    @property
    def stopped(self) -> bool:
        """Whether it ended on Ctrl-C or SIGTERM, as it does when the user quits."""
        return self.exit_status in (130, 143)


class Session(Struct, frozen=True, eq=False, kw_only=True, dict=True):
    """Everything read from one trace so far."""

    format: str
    path: str = ""
    harness: str = ""
    """The name of the program around the model, where the trace or the user gives it."""
    harness_version: str = ""
    calls: tuple[Call, ...] = ()
    exact: bool = True
    """The views are the requests as sent, not rebuilt from a log."""
    limits: tuple[str, ...] = ()
    """What this format does not record, in sentences."""
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Why calls may be absent, in sentences: a record that was lost or unreadable, or a subagent's file."""
    stopped_by: str = ""
    """The limit or failure that a log says ended the run, in a few words."""
    usage: Usage | None = None
    """Run totals, from a file that has none per call."""
    compactions: int | None = None
    """How many the file marks, in a format that marks them all."""
    script: ScriptInfo = ScriptInfo()

    @cached_property
    def threads(self) -> dict[str, Thread]:
        """By name, in the order of their first calls."""
        indexes: dict[str, list[int]] = {}
        for index, call in enumerate(self.calls):
            indexes.setdefault(call.thread, []).append(index)
        return {name: Thread(name, tuple(own), tuple(self.calls[i] for i in own)) for name, own in indexes.items()}


def is_compaction(part: Part) -> bool:
    """Whether it is the summary that a provider's own compaction wrote."""
    return isinstance(part, Opaque) and part.kind == "compaction"


def is_reasoning(part: object) -> TypeGuard[Opaque]:
    return isinstance(part, Opaque) and part.kind == "reasoning"


def total_usage(usages: Iterable[Usage]) -> Usage | None:
    """The sum of each figure over those that report it."""
    columns = zip(*map(astuple, usages), strict=True)
    sums: dict[str, Any] = {}
    for name, column in zip(Usage.__struct_fields__, columns, strict=False):
        if column.count(None) < len(column):
            sums[name] = sum(filter(None, column))
    if not sums:
        return None
    sums["output_is_floor"] = bool(sums["output_is_floor"])
    return Usage(**sums)
