"""Langfuse observations: a downloaded trace, a page of the API, or a table or storage export."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.messages import request_in, response_in, unwrapped
from sessions.formats.logged.tree import Operation, OperationKind, TreeReader
from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import first, mapping, moment, number, objects_in, word
from sessions.formats.spans import genai
from sessions.model import Usage
from sessions.providers.values import Json, listed

_KINDS: dict[str, OperationKind] = {"GENERATION": "model", "AGENT": "agent", "TOOL": "tool"}
_READ = re.compile("cache_?read|cached", re.IGNORECASE)
_WRITE = re.compile("cache_?(creation|write)", re.IGNORECASE)


class LangfuseReader(TreeReader):
    name = "langfuse"
    noun = "observation"
    limits = (*TreeReader.limits, "Many integrations do not log the tool definitions.")

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any(cls.nodes(sample))

    @classmethod
    def nodes(cls, record: Any) -> Iterator[Json]:
        """The object that holds an observation may name its session."""
        for node, holder in objects_in(record, ("trace", "traces", "data", "observations", "children")):
            timed = node.keys() & {"startTime", "start_time"} and node.keys() & {"traceId", "trace_id"}
            if timed and "id" in node and word(node, "type").isupper():
                yield node | {"sessionId": word((mapping(holder, "trace") or holder) | node, "sessionId", "session_id")}

    def take(self, observation: Json) -> None:
        kind = _KINDS.get(observation["type"].upper(), "")
        metadata = mapping(observation, "metadata")
        operation = Operation(
            id=word(observation, "id"),
            trace=word(observation, "traceId", "trace_id"),
            parent=word(observation, "parentObservationId", "parent_observation_id"),
            kind=kind,
            agent=word(observation, "name") if kind == "agent" else "",
            conversation=observation["sessionId"],
            started=moment(first(observation, "startTime", "start_time")),
            ended=moment(first(observation, "endTime", "end_time")),
        )
        if observation.get("level") == "ERROR":
            operation.error = word(observation, "statusMessage", "status_message") or "failed"
        if kind == "tool":
            self.result(operation, unwrapped(mapping(observation, "output")))
        elif kind == "model":
            attributes = mapping(metadata, "attributes")
            operation.model = word(observation, "model", "providedModelName", "provided_model_name")
            operation.usage = _usage(observation, genai.usage_in(attributes))
            request = request_in(observation.get("input"))
            response = response_in(observation.get("output"))
            kept_request, kept_response = genai.exchange(attributes, [])
            tools = request.tools or kept_request.tools or listed(metadata.get("tools"))
            request = replace(request if request.items else kept_request, tools=tools)
            self.exchange(operation, request, kept_response if kept_response.items else response)
        self.add(operation)


def _usage(observation: Json, traced: Usage | None) -> Usage | None:
    """The keys of `usageDetails` are meant to be disjoint. `traced` is what the span that it came from said."""
    details = mapping(first(observation, "usageDetails", "usage_details"))
    counts = {key: int(amount) for key, value in details.items() if (amount := number(value)) is not None}
    if "input" not in counts and "output" not in counts:
        return usage_of(details) or usage_of(observation.get("usage")) or usage_of(_columns(observation))

    def largest(pattern: str | re.Pattern[str]) -> int | None:
        return max((count for key, count in counts.items() if re.search(pattern, key)), default=None)

    read = largest(_READ)
    write = largest(_WRITE)
    hour = largest("1h")
    if lifetimes := (largest("5m") or 0) + (hour or 0):
        write = max(write or 0, lifetimes)
    cached = (read or 0) + (write or 0)
    sent, received = _sent_and_received(counts, cached, traced)
    cost = number(mapping(first(observation, "providedCostDetails", "provided_cost_details")).get("total"))
    usage = Usage(max(sent, cached) or None, read, write, received, hour, largest("reasoning"), cost or None)
    return usage if sent or received else None


def _sent_and_received(counts: dict[str, int], cached: int, traced: Usage | None) -> tuple[int, int]:
    """The sums of the keys, unless the total or the span shows that they overlap."""
    fresh = counts.get("input", 0)
    said = counts.get("output", 0)
    total = counts.get("total")
    sent = sum(count for key, count in counts.items() if key.startswith(("input", "cache")))
    received = sum(count for key, count in counts.items() if key.startswith("output"))
    if total == fresh + said and fresh >= cached:
        return fresh, said
    if total and sent + received > total >= received + cached:
        return total - received, received
    if traced and traced.input_tokens == fresh >= cached:
        return fresh, received
    return sent, received


def _columns(observation: Json) -> Json:
    sent = first(observation, "inputUsage", "promptTokens")
    received = first(observation, "outputUsage", "completionTokens")
    return {"input": sent, "output": received}
