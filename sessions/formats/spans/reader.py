"""Spans as operations."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.tree import Operation, TreeReader
from sessions.formats.logged.values import first, word
from sessions.formats.spans import genai, openinference
from sessions.formats.spans.containers import Event, TracerSpan, entries, event_of, ids_of, is_span, span_of
from sessions.model import Call
from sessions.providers.values import Json


class SpanReader(TreeReader):
    name = "otel-genai"
    noun = "span"
    nodes = staticmethod(entries)
    limits = (
        *TreeReader.limits,
        "A limit on the length of attributes, if one was set, cuts logged text without a mark.",
    )

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self._spans = 0
        self._logs: dict[tuple[str, str], list[Event]] = defaultdict(list)
        self._unread_logs: set[tuple[str, str]] = set()

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        for node in islice(entries(sample), 2000):
            if not is_span(node):
                if genai.holds_content(event_of(node)):
                    return True
            elif "run_type" not in node and ("attributes" in node or "span_kind" in node or span_of(node).attributes):
                return True
        return False

    def take(self, node: Json) -> None:
        if is_span(node):
            self._take_span(span_of(node))
        elif genai.holds_content(event := event_of(node)):
            self._logs[ids_of(node)].append(event)
            self._unread_logs.add(ids_of(node))

    def calls(self) -> Sequence[Call]:
        while self._unread_logs:
            trace, span = key = self._unread_logs.pop()
            operation = Operation(id=span, trace=trace, kind="model")
            with self.part(f"a log event of span {span}"):
                self.exchange(operation, *genai.exchange({}, self._logs[key]))
            operation.usage = genai.usage_in(self._logs[key][-1].fields)
            self.add(operation)
        return super().calls()

    def _take_span(self, span: TracerSpan) -> None:
        attributes = span.attributes
        self._spans += 1
        label = word(attributes, openinference.KIND).upper()
        usage = openinference.usage_in(attributes)
        inferred = bool(usage) or any(key.startswith("llm.input_messages") for key in attributes)
        operation = replace(
            span.operation,
            id=span.operation.id or f"unnamed {self._spans}",
            kind=openinference.KINDS.get(label) or genai.kind_of(span),
            agent=word(attributes, "gen_ai.agent.name", "agent.name") or (span.name if label == "AGENT" else ""),
            conversation=word(attributes, "gen_ai.conversation.id", "session.id"),
            usage=usage or genai.usage_in(attributes),
            model=word(attributes, "gen_ai.response.model", "llm.model_name", "langfuse.observation.model.name"),
            response_id=word(attributes, "gen_ai.response.id"),
        )
        if operation.kind == "tool":
            output = first(attributes, "gen_ai.tool.call.result", "ai.toolCall.result", "output.value")
            call = first(attributes, "gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id")
            self.result(operation, {"tool_call_id": output and call, "content": output})
        elif operation.kind == "model" or operation.usage:
            request, response = genai.exchange(attributes, span.events)
            if inferred or (label == "LLM" and not request.items):
                self.name = "openinference"
                request, response = openinference.exchange(attributes, whole=not span.lost_attributes)
            if operation.kind == "agent":  # its input is the task, not a prompt
                request = replace(request, items=[])
            self.exchange(operation, request, response)
        self.add(operation)
