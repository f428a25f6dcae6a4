"""Reads a Codex session: its own rollout, the one that it was forked from, and those of its subagents."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions import jsontext
from sessions.errors import MALFORMED, TraceError
from sessions.formats.agent_logs import JoinedFiles, ThreadFile
from sessions.formats.codex.neighbours import rollout_of, subagent_rollouts
from sessions.formats.codex.rollout import Rollout
from sessions.formats.loading.source import TraceFile
from sessions.formats.reader import Reader
from sessions.model import Call, Session
from sessions.providers.values import dig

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
        self._rollouts: defaultdict[Path | None, Rollout] = defaultdict(Rollout)
        self._main = self._rollouts[path]
        self._joined = JoinedFiles()
        self._has_output_limits = False

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        kinds = ("session_meta", "response_item", "event_msg", "turn_context")
        return any(record.get("type") in kinds and "payload" in record for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        fields = jsontext.loads(record)
        rollout = self._rollouts[self.current_file]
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
        return self._joined.calls([_thread_file(rollout) for rollout in self._rollouts.values()])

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


def _thread_file(rollout: Rollout) -> ThreadFile:
    """A subagent's source says how it was started: a word such as "review", or an object with one member."""
    meta = rollout.meta
    source = dig(meta, "source.subagent")
    kind = source.get("other") if isinstance(source, dict) else source
    name = str(meta.get("agent_path") or "").rpartition("/")[2] or meta.get("agent_role") or kind
    parent_id = dig(source, "thread_spawn.parent_thread_id") or meta.get("parent_thread_id")
    return ThreadFile(rollout.calls(), f"subagent: {name}" if name else "subagent", rollout.thread_id, str(parent_id))
