"""Rebuilds the calls of one Codex thread from the records of its file."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessions.formats.agent_logs import rebuilt_envelope, stopping_error
from sessions.formats.codex.history import API, NEVER_SENT, RolloutHistory
from sessions.formats.codex.signs import held_in, held_in_event
from sessions.formats.records import seconds, seconds_between, unknown_type
from sessions.model import Call, Message, Service, Usage, View
from sessions.providers.responses import with_fees
from sessions.words import counted

_FIGURES = ("input", "cached_input", "cache_write_input", "output", "reasoning_output")
_SPAWNED = re.compile(r'\{\s*"agent_id":\s*"([\w-]+)"')


class _OpenReply(Struct):
    """A reply whose usage has not come yet."""

    sent: View
    """The history when the model began it."""
    started: str | None
    ended: str | None
    messages: list[Message] = []
    items: list[dict[str, Any]] = []
    answered: bool = False
    """Something came after it, so further output is another call's."""


class Rollout:
    """Its calls have no thread yet; the reader names them."""

    def __init__(self) -> None:
        self.meta: dict[str, Any] = {}
        """The file's first `session_meta`."""
        self.inherited = False
        """The records are those of the session that this one was forked from: context, but not its spend."""
        self.unrecorded = ""
        self.spawned: set[str] = set()
        """The ids of the subagents that it started."""
        self.compactions = 0
        self.stopped_by = ""
        self.history = RolloutHistory()
        self._calls: list[Call] = []
        self._model = self._effort = ""
        self._service = Service()
        self._window: int | None = None
        self._reply: _OpenReply | None = None
        self._reply_follows = False
        """Some versions write a call's usage first and its reply afterwards."""
        self._unsent: list[Message] = []
        self._total: Any = None
        self._recorded: Usage | None = None
        """That of the last `token_usage_record`, which a `token_count` event repeats."""
        self._asked_at: str | None = None
        self._compaction = ""

    @property
    def thread_id(self) -> str:
        return str(self.meta.get("id") or "")

    def take(self, record: dict[str, Any]) -> None:
        payload = record.get("payload") or {}
        time = record.get("timestamp")
        match record["type"]:
            case "response_item" if payload["type"] not in NEVER_SENT:
                self._add(payload, record.get("metadata"), time)
            case "event_msg":
                self._event(payload, time)
            case "token_usage_record":
                self._recorded = _usage(payload["usage"])
                if payload.get("thread_id", self.thread_id) == self.thread_id:
                    self._finish_call(self._recorded, time, str(payload.get("response_id") or ""))
                    self._reply_follows = False
            case "turn_context":
                self._model = str(payload.get("model") or self._model)
                self._effort = str(payload.get("effort") or "")
            case "compacted":
                self._compact(payload)
            case "session_meta":
                self._open(payload)
            case kind if kind != "response_item" and (held := held_in(payload)):
                raise unknown_type(held, kind)

    def calls(self) -> list[Call]:
        """Results that the last call's successor has yet to receive are still unsent."""
        if self._unsent:
            self._amend_last_call(unsent=tuple(self._unsent))
        return self._calls

    def _amend_last_call(self, **fields: Any) -> None:
        """It stays the same object unless something changes."""
        if self._calls and any(getattr(self._calls[-1], name) != value for name, value in fields.items()):
            self._calls[-1] = replace(self._calls[-1], **fields)

    def _open(self, meta: dict[str, Any]) -> None:
        if self.meta:
            self.inherited = self.inherited or _made_at(meta["id"]) < _made_at(self.thread_id)
            return
        self.meta = {**meta}
        if text := (meta.get("base_instructions") or {}).get("text"):
            self.history.instruct(str(text))

    def _event(self, event: dict[str, Any], time: str | None) -> None:
        match event["type"]:
            case "token_count" if info := event.get("info"):
                self._count(info, time)
            case "task_started" | "turn_started":
                self._reply = None
                self._window = _window_in(event) or self._window
                if self.inherited:
                    self.inherited = _made_at(event.get("turn_id") or "") < _made_at(self.thread_id)
            case "thread_settings_applied":
                self._service = Service(tier=str(event["thread_settings"].get("service_tier") or ""))
            case "thread_rolled_back":
                self._settle()
                self.history.roll_back(int(event["num_turns"]))
            case "turn_aborted" if self.inherited:
                self.history.abort_open_calls()
            case "item_completed" if not self.inherited and event["item"].get("kind") == "started":
                self.spawned.update(filter(None, [event["item"].get("agent_thread_id")]))
            case "task_complete" if not self.inherited and (error := event.get("error")):
                self.stopped_by = stopping_error(error.get("message"))
            case kind if held := held_in_event(event):
                raise unknown_type(held, kind)

    def _count(self, info: dict[str, Any], time: str | None) -> None:
        if info["total_token_usage"] == self._total:
            return
        self._total = info["total_token_usage"]
        usage = _usage(info["last_token_usage"])
        self._window = _window_in(info)
        if usage == self._recorded:
            self._amend_last_call(window=self._window)
        elif usage.input_tokens or usage.output_tokens:
            self._finish_call(usage, time)

    def _add(self, item: dict[str, Any], metadata: dict[str, Any] | None, time: str | None) -> None:
        before = self.history.view
        message = self.history.add(item, metadata)
        if message.role != "assistant":
            self._add_input(message, time)
        elif self._reply_follows:
            self._amend_last_call(reply=(*self._calls[-1].reply, message))
        else:
            if self._reply is None or self._reply.answered:
                self._reply = _OpenReply(before, self._asked_at or time, time)
                self._send_results()
            self._reply.messages.append(message)
            self._reply.items.append(item)
            self._reply.ended = time

    def _add_input(self, message: Message, time: str | None) -> None:
        self._asked_at = time
        self._reply_follows = self._reply_follows and message.role == "tool" and bool(self._calls[-1].reply)
        for result in message.results:
            if result.name == "spawn_agent" and not self.inherited:
                self.spawned.update(_SPAWNED.findall(result.text))
        if self._reply:
            self._reply.answered = True
        elif message.role == "tool":
            self._unsent.append(message)

    def _send_results(self) -> None:
        if self._unsent:
            self._amend_last_call(unsent=())
        self._unsent = []

    def _finish_call(self, usage: Usage, time: str | None, identity: str = "") -> None:
        reply = self._reply or _OpenReply(self.history.view, self._asked_at, time)
        self._reply = None
        if self.inherited:
            return
        self._send_results()
        self._reply_follows = not reply.messages and bool(usage.output_tokens)
        self._unsent = self._results_since(reply.sent)
        started = seconds(reply.started)
        call = Call(
            envelope=rebuilt_envelope(API, self._model, self.history.tools, self._effort),
            view=reply.sent,
            reply=tuple(reply.messages),
            model=self._model,
            usage=with_fees(usage, reply.items),
            service=self._service,
            started=started,
            seconds=seconds_between(started, seconds(reply.ended)),
            identity=identity or f"{self.thread_id} {len(self._calls)}",
            window=self._window,
            compaction=self._compaction,
            unrecorded=self.unrecorded,
        )
        self._calls.append(call)
        self._compaction = self.stopped_by = ""

    def _results_since(self, view: View) -> list[Message]:
        return [message for message in self.history.view.since(view.size) if message.role == "tool"]

    def _compact(self, payload: dict[str, Any]) -> None:
        summary_call = None
        if self._calls and not self.inherited and _wrote(self._calls[-1], payload):
            summary_call = self._calls.pop()
            follows_step = self._calls and not summary_call.compaction
            self._unsent = self._results_since(self._calls[-1].view) if follows_step else []
            self._compaction = summary_call.compaction
        self._settle()
        if summary_call:
            self._calls.append(replace(summary_call, purpose="summary", compaction="", unsent=()))
        before = counted(self.history.item_count, "message")
        if (items := payload.get("replacement_history")) is not None:
            self.history.replace_with(items, payload.get("replacement_history_metadata") or [])
        else:
            self.history.summarise(payload["message"])
        self.unrecorded = ""
        if not self.inherited:
            self.compactions += 1
            self._compaction = f"{self._compaction} Codex replaced {before} with {self.history.item_count:,}.".lstrip()

    def _settle(self) -> None:
        """The history is about to be replaced, so results that are unsent stay so."""
        self.calls()
        self._reply = None
        self._unsent = []
        self._reply_follows = False


def _wrote(call: Call, compaction: dict[str, Any]) -> bool:
    """Whether this call, the last before a compaction, is the one that wrote its summary."""
    if call.purpose != "step" or call.tool_calls:
        return False
    if response_id := compaction.get("compaction_response_id"):
        return bool(call.identity == response_id)
    text = call.reply[-1].text.strip() if call.reply else ""
    return not call.reply or (bool(text) and (compaction.get("message") or "").rstrip().endswith(text))


def _window_in(event: dict[str, Any]) -> int | None:
    window = event.get("model_context_window")
    return window if type(window) is int and window > 0 else None


def _made_at(uuid: str) -> str:
    """The time in a version 7 UUID, in a form that sorts; empty for any other id."""
    return uuid[:13] if uuid[14:15] == "7" else ""


def _usage(used: dict[str, Any]) -> Usage:
    figures = (used.get(f"{kind}_tokens") for kind in _FIGURES)
    total, read, written, output, reasoning = (None if figure is None else int(figure) for figure in figures)
    return Usage(total, read, written, output, reasoning_tokens=reasoning)
