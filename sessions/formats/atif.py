"""The Agent Trajectory Interchange Format, with its continuations and subagents."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.formats.logged.conversation import LoggedConversation, with_command
from sessions.formats.logged.documents import DocumentReader
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import mapping, moment, number, word
from sessions.formats.text_actions import COMMANDS_AS_TOOLS
from sessions.model import Origin, Usage
from sessions.providers.values import Json, listed, string


class AtifReader(DocumentReader):
    name = "atif"
    limits = (
        "The system prompt and tool definitions are known only if the agent wrote them down.",
        "A system step is shown as sent, though some agents also use one for notes of their own.",
        COMMANDS_AS_TOOLS,
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._files: list[Path] = []
        self._unfinished: dict[tuple[str, str], LoggedConversation] = {}
        """Those that go on in another file, by session and agent."""
        self._compacted: dict[LoggedConversation, str] = {}

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return word(mapping(sample[0]), "schema_version").startswith("ATIF-")

    def neighbours(self) -> Sequence[Path]:
        return self._files

    def read(self, document: Json) -> None:
        agent = mapping(document, "agent")
        envelope = self.store.envelope(word(agent, "model_name"), listed(agent.get("tool_definitions")))
        key = (word(document, "session_id").partition("-cont-")[0], word(agent, "name"))
        continued = self._unfinished.pop(key, None)
        conversation = continued or self.begin(envelope, word(agent, "name"))
        conversation.transcript.view = EMPTY
        if following := word(document, "continued_trajectory_ref"):
            self._unfinished[key] = conversation
            self._refer(following)
        after_summary = bool(continued or mapping(agent, "extra").get("continuation_index"))
        for position, step in enumerate(document["steps"], 1):
            with self.part(f"step {position}"):
                self._step(conversation, step, after_summary=after_summary)
        final = {key.removeprefix("total_"): value for key, value in mapping(document, "final_metrics").items()}
        if not continued and (usage := _usage(final)):
            self.totals.append(usage)
        for subagent in listed(document.get("subagent_trajectories")):
            self.read(subagent)

    def _step(self, conversation: LoggedConversation, step: Json, *, after_summary: bool) -> None:
        source = step["source"]
        if source not in ("system", "user", "agent"):
            self.skipped(f"step {step.get('step_id')} is not from the system, the user or the agent, and was skipped")
            return
        copied = step.get("is_copied_context")
        results = listed(mapping(step, "observation").get("results"))
        for result in results:
            for reference in listed(result.get("subagent_trajectory_ref")):
                self._refer(word(reference, "trajectory_path"))
        results = [result for result in results if result.get("content") is not None]
        management = mapping(step, "extra", "context_management")
        if management.get("boundary") == "replace":
            self._replace(conversation, step, results, counts=not copied)
            return
        item = {key: step.get(key) for key in ("tool_calls", "reasoning_content")}
        item |= {"role": "assistant" if source == "agent" else source, "content": step.get("message")}
        origin = _origin(step, conversation, after_summary=after_summary)
        if source == "agent":
            item = with_command(item, "action") if results and not item["tool_calls"] else item
            self._reply(conversation, step, item, origin)
        elif item["content"]:
            conversation.add(item, origin)
        for position, result in enumerate(results):
            if result.get("source_call_id") or position < len(item["tool_calls"] or ()):
                conversation.add(result | {"role": "tool"})
            else:
                conversation.add(result | {"role": "user"}, "injected")

    def _reply(self, conversation: LoggedConversation, step: Json, item: Json, origin: Origin) -> None:
        fields = {"usage": _usage(mapping(step, "metrics")), "started": moment(step.get("timestamp"))}
        compaction = "" if origin else self._compacted.pop(conversation, "")
        conversation.add(item, origin, model=word(step, "model_name"), compaction=compaction, **fields)
        if (count := step.get("llm_call_count") or 0) > 1:
            self.warnings.append(f"step {step.get('step_id')} adds up {count} model calls, which are shown as one")

    def _replace(self, conversation: LoggedConversation, step: Json, results: list[Json], *, counts: bool) -> None:
        """The step's observation takes the place of all but the system prompt."""
        view = conversation.transcript.view
        prompt = next((place for place, message in enumerate(view) if message.role != "system"), len(view))
        conversation.transcript.view = view.first(prompt)
        for result in results:
            conversation.add(result | {"role": "user"}, "summary")
        if counts:
            self.compactions = (self.compactions or 0) + 1
            self._compacted[conversation] = string(step.get("message")) or "compaction"

    def _refer(self, name: str) -> None:
        """Only files in the trace's own folder, or below it, are followed."""
        if not name:
            return
        if self.path:
            folder = self.path.resolve().parent
            path = (folder / name).resolve()
            if path.is_relative_to(folder) and path.is_file():
                if path != self.path.resolve() and path not in self._files:
                    self._files.append(path)
                return
        self.skipped(f"{name}, which holds more of this run, is not beside this file")


def _origin(step: Json, conversation: LoggedConversation, *, after_summary: bool) -> Origin:
    copied = step.get("is_copied_context")
    if copied and after_summary and any(message.from_user for message in conversation.transcript.view):
        return "summary"
    return "injected" if step["source"] == "agent" and (copied or step.get("llm_call_count") == 0) else ""


def _usage(metrics: Json) -> Usage | None:
    usage = usage_of(mapping(metrics, "extra") | metrics, cache_included=True)
    return usage and replace(usage, cost_usd=number(metrics.get("cost_usd")) or None)
