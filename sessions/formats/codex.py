"""Codex CLI rollouts: the items of the model's history as they were added, with usage in events between them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import EMPTY
from sessions.formats.reader import Reader
from sessions.formats.records import seconds
from sessions.formats.threads.naming import MAIN
from sessions.harnesses.origins import marked
from sessions.model import Call, Envelope, Message, Part, Role, Session, Text, Usage, View
from sessions.providers import APIS
from sessions.words import counted

API = "openai-responses"
_FIGURES = ("input", "cached_input", "cache_write_input", "output", "reasoning_output")
_NEVER_SENT = ("ghost_snapshot", "other")
_HARNESS_TEXT = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|user_shell_command|user_action|skill"
    r"|turn_aborted|subagent_notification|hook_prompt|recommended_plugins|\w+_context|\w+_instructions)\b)"
)


class CodexReader(Reader):
    name = "codex"
    linewise = True
    limits = (
        "Codex does not save its tool definitions, so their tokens show as unrecorded.",
        "Reasoning is saved encrypted or not at all.",
        "A compaction's own request, and one that was interrupted, may have left no usage.",
        "Codex may cut a long tool output again before sending it; the file has it as first stored.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._calls: list[Call] = []
        self._envelope = Envelope(API)
        self._session_id: str | None = None
        self._inherited = False
        """The records are a copy of the session that this one was forked from: context, but not its spend."""
        self._instructions: View = EMPTY
        self._history: View = EMPTY
        self._sent: View | None = None
        """The history when the model began a reply whose usage has not come yet."""
        self._reply: list[Message] = []
        self._answered = False
        """Something came after that reply, so further output is another call's."""
        self._reply_follows = False
        """Some versions write a call's usage first and its reply afterwards."""
        self._unsent: list[Message] = []
        self._total: Any = None
        self._window: int | None = None
        self._asked_at: str | None = None
        self._started: str | None = None
        self._ended: str | None = None
        self._compaction = ""
        self._compactions = 0
        self._tools: dict[str, str] = {}
        self._said: dict[tuple[Role, tuple[Part, ...]], Message] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        kinds = ("session_meta", "response_item", "event_msg", "turn_context")
        return any(record.get("type") in kinds and "payload" in record for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        fields = jsontext.loads(record)
        payload, time = fields.get("payload"), fields.get("timestamp")
        match fields["type"]:
            case "response_item" if payload["type"] not in _NEVER_SENT:
                self._add(self._message(payload), time)
            case "event_msg":
                self._event(payload, time)
            case "turn_context" if (model := str(payload.get("model") or "")) not in ("", self._envelope.model):
                self._envelope = Envelope(API, model)
            case "compacted":
                self._compact(payload)
            case "session_meta" if self._session_id is None:
                self._session_id = str(payload.get("id") or "")
                if text := (payload.get("base_instructions") or {}).get("text"):
                    prompt = Message("system", (Text(str(text)),), jsontext.dumps(text))
                    self._history = self._instructions = EMPTY.plus([prompt])
            case "session_meta":
                self._inherited = _made_at(payload["id"]) < _made_at(self._session_id or "")

    def calls(self) -> Sequence[Call]:
        """Results that the last call's successor has yet to receive are still unsent."""
        if not (self._calls and self._unsent):
            return self._calls
        return [*self._calls[:-1], replace(self._calls[-1], unsent=tuple(self._unsent))]

    def session(self) -> Session:
        return replace(super().session(), compactions=self._compactions)

    def _event(self, event: dict[str, Any], time: str | None) -> None:
        match event["type"]:
            case "token_count" if (info := event.get("info")) and info["total_token_usage"] != self._total:
                self._total, usage = info["total_token_usage"], _usage(info["last_token_usage"])
                self._window = (
                    window if type(window := info.get("model_context_window")) is int and window > 0 else None
                )
                if usage.input_tokens or usage.output_tokens:
                    self._finish_call(usage, time)
            case "task_started" | "turn_started":
                self._sent = None
                if self._inherited:
                    self._inherited = _made_at(event.get("turn_id") or "") < _made_at(self._session_id or "")
            case "thread_rolled_back":
                self._roll_back(event["num_turns"])

    def _message(self, item: dict[str, Any]) -> Message:
        message = marked(APIS[API].decode_message(item), {})
        self._tools.update((call.id, call.name) for call in message.tool_calls)
        if message.role == "tool":
            parts = (replace(result, name=self._tools.get(result.id, "")) for result in message.results)
            return replace(message, parts=tuple(parts))
        if item["type"] in ("compaction", "compaction_summary"):
            return replace(message, origin="summary")
        if message.from_user and _HARNESS_TEXT.match(message.text):
            message = replace(message, origin="injected")
        self._said[message.role, message.parts] = message
        return message

    def _add(self, message: Message, time: str | None) -> None:
        if message.role == "assistant" and self._reply_follows:
            self._calls[-1] = replace(self._calls[-1], reply=(*self._calls[-1].reply, message))
        elif message.role == "assistant":
            if self._sent is None or self._answered:
                self._sent, self._reply, self._answered, self._unsent = self._history, [], False, []
                self._started = self._asked_at or time
            self._reply.append(message)
            self._ended = time
        else:
            self._answered, self._asked_at = True, time
            self._reply_follows = self._reply_follows and message.role == "tool" and bool(self._calls[-1].reply)
            if message.role == "tool" and self._sent is None:
                self._unsent.append(message)
        self._history = self._history.plus([message])

    def _finish_call(self, usage: Usage, time: str | None) -> None:
        view, reply = (self._history, []) if self._sent is None else (self._sent, self._reply)
        started, ended = map(seconds, (self._started, self._ended) if reply else (self._asked_at, time))
        self._sent = None
        if self._inherited:
            return
        self._reply_follows = not reply and bool(usage.output_tokens)
        self._unsent = [message for message in self._history.since(view.size) if message.role == "tool"]
        self._calls.append(
            Call(
                envelope=self._envelope,
                view=view,
                reply=tuple(reply),
                model=self._envelope.model,
                usage=usage,
                started=started,
                seconds=max(0, ended - started) if started and ended else None,
                thread=MAIN,
                window=self._window,
                compaction=self._compaction,
            )
        )
        self._compaction = ""

    def _compact(self, payload: dict[str, Any]) -> None:
        if (items := payload.get("replacement_history")) is not None:
            said = dict(self._said)
            messages = [self._message(item) for item in items if item["type"] not in _NEVER_SENT]
            messages = [said.get((message.role, message.parts), message) for message in messages]
            self._said = {(message.role, message.parts): message for message in messages}
        else:  # older versions keep what the user and the harness said, and add a summary
            kept = self._history.since(self._instructions.size)
            messages = [message for message in kept if message.role in ("user", "system") and not message.generated]
            messages.append(Message("user", (Text(payload["message"]),), origin="summary"))
        if not self._inherited:
            before = counted(self._history.size - self._instructions.size, "message")
            self._compactions += 1
            self._compaction = f"Codex replaced {before} with {len(messages):,}."
        self._replace_history(self._instructions.plus(messages))

    def _roll_back(self, turns: int) -> None:
        history = kept = self._history
        while turns > 0 and history.size:
            if history.last.from_user:
                turns, kept = turns - 1, history.parent
            history = history.parent
        self._replace_history(kept)

    def _replace_history(self, history: View) -> None:
        self._calls[-1:] = self.calls()[-1:]
        self._history, self._sent, self._unsent, self._reply_follows = history, None, [], False


def _made_at(uuid: str) -> str:
    """The time in a version 7 UUID, in a form that sorts; empty for any other id."""
    return uuid[:13] if uuid[14:15] == "7" else ""


def _usage(used: dict[str, Any]) -> Usage:
    figures = (used.get(f"{kind}_tokens") for kind in _FIGURES)
    total, read, written, output, reasoning = (None if figure is None else int(figure) for figure in figures)
    return Usage(total, read, written, output, reasoning_tokens=reasoning)
