"""LangSmith runs, as the API exports them or as the SDK uploads them: a post, then a patch."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.messages import request_in, response_in, unwrapped
from sessions.formats.logged.tree import Operation, OperationKind, TreeReader
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import mapping, moment, objects_in, word
from sessions.providers.values import Json, listed, string

_KINDS: dict[str, OperationKind] = {"llm": "model", "chat_model": "model", "tool": "tool"}


class LangSmithReader(TreeReader):
    name = "langsmith"
    noun = "run"

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._types: dict[str, str] = {}
        self._early: dict[str, Json] = {}
        """Patches whose post, which says what kind of run it is, has yet to come."""

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any("run_type" in run and run.keys() & {"id", "inputs"} for run in cls.nodes(sample))

    @classmethod
    def nodes(cls, record: Any) -> Iterator[Json]:
        for node, holder in objects_in(record, ("post", "patch", "runs", "child_runs")):
            if node.keys() & {"run_type", "dotted_order", "outputs", "end_time"}:
                yield node | {"parent_run_id": node.get("parent_run_id") or holder.get("id")}

    def take(self, node: Json) -> None:
        id = word(node, "id", "run_id") or f"unnamed {len(self._types)}"
        run = self._early.pop(id, {}) | {key: value for key, value in node.items() if value}
        if kind := word(run, "run_type").lower() or self._types.get(id):
            self._types[id] = kind
            self._take_run(id, _KINDS.get(kind, ""), run)
        else:
            self._early[id] = run

    def _take_run(self, id: str, kind: OperationKind, run: Json) -> None:
        metadata = mapping(run, "extra", "metadata") or mapping(run, "metadata")
        operation = Operation(
            id=id,
            parent=word(run, "parent_run_id"),
            kind=kind,
            root=word(run, "trace_id"),
            agent=word(metadata, "lc_agent_name"),
            conversation=word(metadata, "thread_id", "session_id", "conversation_id"),
            started=moment(run.get("start_time")),
            ended=moment(run.get("end_time")),
            error=string(run.get("error")),
        )
        if kind == "tool":
            self.result(operation, unwrapped(mapping(run, "outputs", "output")))
        elif kind == "model":
            settings = mapping(run, "extra", "invocation_params")
            request = request_in(run.get("inputs"))
            response = response_in(run.get("outputs"))
            model = request.model or word(metadata | settings, "ls_model_name", "model", "model_name")
            tools = request.tools or listed(settings.get("tools") or settings.get("functions"))
            totals = usage_of(metadata.get("usage_metadata"), cache_included=True) or usage_of(_counts(run))
            operation.usage = response.usage or totals
            operation.model = response.model
            self.exchange(operation, replace(request, model=model, tools=tools), response)
        self.add(operation)


def _counts(run: Json) -> Json:
    return {key: value for key, value in run.items() if key.endswith(("_tokens", "_token_details"))}
