"""Promptise Foundry's event log: NDJSON, or a session dump with the same events under "entries"."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.formats.logged.transcript import MessagePool
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import literal, mapping, moment, number, objects_in, word
from sessions.formats.reader import Reader
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Message, Part, ScriptInfo, Session, Text, ToolCall, ToolRun, Usage, total_usage
from sessions.providers.values import Json, string

_LOGGERS_CUT = re.compile(r"\.\.\. \[truncated, (\d+) total chars\]\Z")


class PromptiseReader(Reader):
    name = "promptise"
    limits = (
        "The log has no messages, only previews of up to 2,000 characters. The model saw more than they show.",
        "To find cut results or to simulate, record the script with `ctxinspect run`.",
        "Cached tokens are not recorded, so costs are those of a run without a cache.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._store = MessagePool()
        self._calls: list[Call] = []
        self._started: dict[str, int] = {}
        """The calls in progress, by run id."""
        self._asked: dict[str, list[tuple[int, ToolCall]]] = {}
        """By thread, the tool calls that have yet to start."""
        self._results: dict[str, list[tuple[str, str]]] = {}
        """By thread, previews of the results since its last call."""
        self._running: dict[str, str] = {}
        self._tool_runs: dict[str, ToolRun] = {}
        self._threads: dict[str, str] = {}
        """By entry id."""
        self._latest: dict[tuple[str, str], str] = {}
        """The thread that each agent of each session is in, for events that name no parent."""
        self._names = Numbering()
        self._totals: dict[str, list[Usage]] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(event.keys() >= {"entry_id", "event_type", "metadata"} for event in _events(sample))

    def feed(self, record: bytes, line: int) -> None:
        for event in _events(jsontext.loads(record)):
            with self.part(f"line {line}: the event {word(event, 'event_type')!r}"):
                if event["entry_id"] not in self._threads:
                    self._take(event, mapping(event, "metadata"))

    def calls(self) -> Sequence[Call]:
        return self._calls

    def session(self) -> Session:
        totals = total_usage(usage for runs in self._totals.values() for usage in runs)
        session = replace(super().session(), script=ScriptInfo(tool_runs=dict(self._tool_runs)))
        if not self._calls:
            note = "the log has no model calls: Promptise leaves them out at the BASIC level"
            return replace(session, usage=totals, warnings=(*session.warnings, note))
        return session

    def _take(self, event: Json, data: Json) -> None:
        agent = word(event, "agent_id")
        run = word(data, "run_id")
        speaker = (agent, word(event, "session_id"))
        thread = self._threads.get(word(event, "parent_id")) or self._latest.get(speaker, "")
        if event["event_type"] == "agent.input" or (not thread and event["event_type"].startswith("llm.")):
            thread = self._latest[speaker] = self._names.name(agent or MAIN)
        self._threads[event["entry_id"]] = thread
        match event["event_type"]:
            case "llm.start":
                self._start(run, thread, event, data)
            case "llm.end" | "llm.error":
                if run not in self._started:
                    self._start(run, thread, event, data)
                self._end(self._started.pop(run), event, data)
            case "tool.call":
                self._tool_started(thread, run, data)
            case "tool.result" | "tool.error":
                self._tool_ended(thread, run, event, data)
            case "agent.output" | "agent.error":
                self._add_totals(agent, data)

    def _start(self, run: str, thread: str, event: Json, data: Json) -> None:
        prompt = [_preview("the prompt", text)] if (text := word(data, "prompt_preview")) else []
        view = self._store.preview(*prompt, *self._results.pop(thread, ()))
        model = word(data, "model")
        self._started[run] = len(self._calls)
        call = Call(envelope=self._store.envelope(model), view=view, view_missing=True, model=model, thread=thread)
        self._calls.append(replace(call, pending=True, started=moment(event.get("timestamp"))))

    def _end(self, index: int, event: Json, data: Json) -> None:
        call = self._calls[index]
        asked = [
            ToolCall(f"call_{index + 1}_{n}", str(name), "") for n, name in enumerate(data.get("tool_calls") or (), 1)
        ]
        self._asked[call.thread] = [(index, tool_call) for tool_call in asked]
        text = _LOGGERS_CUT.sub(r"… (the log stops here; the reply had \1 characters)", word(data, "response_preview"))
        parts: list[Part] = [Text(text), *asked] if text else [*asked]
        failed = event["event_type"] == "llm.error"
        self._calls[index] = replace(
            call,
            pending=False,
            reply=(Message("assistant", tuple(parts)),) if parts else (),
            model=word(data, "model") or call.model,
            usage=usage_of(data),
            error=(word(data, "error", "error_type") or "failed") if failed else None,
            seconds=number(event.get("duration")),
        )

    def _tool_started(self, thread: str, run: str, data: Json) -> None:
        """The reply's event names its tools; their arguments come only now."""
        waiting = self._asked.get(thread, [])
        if not (match := next((pair for pair in waiting if pair[1].name == data.get("tool_name")), None)):
            return
        waiting.remove(match)
        index, asked = match
        self._running[run] = asked.id
        arguments = data.get("arguments")
        if isinstance(arguments, str) and isinstance(value := literal(arguments), dict):
            arguments = value
        call = self._calls[index]
        known = replace(asked, arguments=string(arguments))
        parts = tuple(known if part is asked else part for part in call.reply[0].parts)
        self._calls[index] = replace(call, reply=(Message("assistant", parts),))

    def _tool_ended(self, thread: str, run: str, event: Json, data: Json) -> None:
        failed = event["event_type"] == "tool.error" or data.get("status") == "error"
        if id := self._running.pop(run, None):
            self._tool_runs[id] = ToolRun(number(event.get("duration")), failed, bool(data.get("reused")))
        if text := word(data, "result_preview", "error"):
            self._results.setdefault(thread, []).append(_preview(f"the result of {word(data, 'tool_name')}", text))

    def _add_totals(self, agent: str, data: Json) -> None:
        """Figures named "total_" run on from one invocation to the next, until the process starts again."""
        usage = usage_of({key.removeprefix("total_"): value for key, value in data.items()})
        runs = self._totals.setdefault(agent, [])
        if usage:
            if "total_prompt_tokens" in data and runs and (runs[-1].input_tokens or 0) < (usage.input_tokens or 0):
                runs.pop()
            runs.append(usage)


def _preview(what: str, text: str) -> tuple[str, str]:
    if cut := _LOGGERS_CUT.search(text):
        return f"{what}: the log keeps {cut.start():,} of {int(cut[1]):,} characters", text[: cut.start()]
    return f"{what}, as the log has it", text


def _events(record: Any) -> Iterator[Json]:
    return (node for node, _ in objects_in(record, ["entries"]) if "entries" not in node)
