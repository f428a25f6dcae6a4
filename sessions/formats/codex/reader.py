"""Reads a Codex session: its own rollout, the one that it was forked from, and those of its subagents."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.errors import MALFORMED, TraceError
from sessions.formats.codex.neighbours import rollout_of, subagent_rollouts
from sessions.formats.codex.rollout import Rollout
from sessions.formats.loading.source import TraceFile
from sessions.formats.reader import Reader
from sessions.formats.subagents import NamedCalls, in_order_of_time
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Session

_NO_TOOLS = "This log lacks the tool definitions, so their tokens show as unrecorded."
_NO_LIMITS = "Codex may have cut a long tool output again before sending it; this log has it as first stored."
_NO_SUMMARY_USAGE = "The call that wrote a compaction's summary left no usage in this log, and is in no total."
_NO_BASE = "The history that it was forked from is in a rollout that could not be read."
_DEEPEST_FORK = 100


class CodexReader(Reader):
    name = "codex"
    linewise = True
    limits = ("Reasoning is saved encrypted or not at all, and a request that was interrupted leaves no usage.",)

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._main = Rollout()
        self._rollouts = {path: self._main}
        self._named = NamedCalls()
        self._has_output_limits = False

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        kinds = ("session_meta", "response_item", "event_msg", "turn_context")
        return any(record.get("type") in kinds and "payload" in record for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        fields = jsontext.loads(record)
        if (rollout := self._rollouts.get(self.current_file)) is None:
            rollout = self._rollouts[self.current_file] = Rollout()
        is_first = not rollout.meta
        rollout.take(fields)
        self._has_output_limits = self._has_output_limits or "metadata" in fields
        if is_first and (base := rollout.meta.get("history_base")):
            rollout.inherited = True
            try:
                self._inherit(rollout, base, _DEEPEST_FORK)
            except (OSError, TraceError, *MALFORMED):
                rollout.unrecorded = _NO_BASE
                self.warnings.append(f"it goes on from the rollout of {base.get('thread_id')}, which could not be read")
            rollout.inherited = False

    def neighbours(self) -> Sequence[Path]:
        return subagent_rollouts(self.path) if self.path else ()

    def absent_files(self) -> Sequence[str]:
        rollouts = self._rollouts.values()
        absent = {each for rollout in rollouts for each in rollout.spawned} - {each.thread_id for each in rollouts}
        return [f"rollout-…-{thread_id}.jsonl" for thread_id in sorted(absent)]

    def calls(self) -> Sequence[Call]:
        numbering = Numbering()
        names: dict[str, str] = {}
        calls: list[Call] = []
        for rollout in self._rollouts.values():
            name = numbering.name(MAIN if rollout is self._main else _label(rollout.meta))
            parent = "" if rollout is self._main else names.get(_parent_id(rollout.meta), MAIN)
            names[rollout.thread_id] = name
            for call in rollout.calls():
                own = (numbering.name("summary"), name) if call.purpose == "summary" else (name, parent)
                calls.append(self._named.in_thread(call, *own))
        return in_order_of_time(calls) if len(self._rollouts) > 1 else calls

    def session(self) -> Session:
        session = super().session()
        compactions = sum(rollout.compactions for rollout in self._rollouts.values())
        lacks = {
            _NO_TOOLS: not self._main.history.tools,
            _NO_LIMITS: not self._has_output_limits,
            _NO_SUMMARY_USAGE: compactions > sum(call.purpose == "summary" for call in session.calls),
        }
        return replace(
            session,
            harness_version=str(self._main.meta.get("cli_version") or ""),
            limits=(*(sentence for sentence, applies in lacks.items() if applies), *self.limits),
            stopped_by=self._main.stopped_by,
            compactions=compactions,
        )

    def _inherit(self, rollout: Rollout, base: dict[str, Any], depth: int) -> None:
        """Take the records of the rollout that a fork refers to, up to where it was forked."""
        path = self.current_file and depth and rollout_of(base["thread_id"], self.current_file)
        if not path:
            raise FileNotFoundError
        for position, record in enumerate(TraceFile(path)):
            if not isinstance(record, tuple):
                raise ValueError(record.problem)
            fields = jsontext.loads(record[0])
            if fields.get("ordinal", position) >= base["end_ordinal_exclusive"]:
                break
            if position == 0 and (earlier := fields["payload"].get("history_base")):
                self._inherit(rollout, earlier, depth - 1)
            rollout.take(fields)
            rollout.inherited = True


def _subagent(meta: dict[str, Any]) -> Any:
    """How a subagent was started: a word such as "review", or an object with one member."""
    source = meta.get("source")
    return source.get("subagent") if isinstance(source, dict) else None


def _parent_id(meta: dict[str, Any]) -> str:
    kind = _subagent(meta)
    spawn = kind.get("thread_spawn") if isinstance(kind, dict) else None
    return str((spawn if isinstance(spawn, dict) else meta).get("parent_thread_id"))


def _label(meta: dict[str, Any]) -> str:
    kind = _subagent(meta)
    task = str(meta.get("agent_path") or "").rpartition("/")[2]
    name = task or meta.get("agent_role") or (kind.get("other") if isinstance(kind, dict) else kind)
    return f"subagent: {name}" if name else "subagent"
