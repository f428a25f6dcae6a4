"""Spans and log events out of OTLP, Tempo, Jaeger, Zipkin, Phoenix and the SDKs' own dumps."""

import base64
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sessions.formats.logged.tree import Operation
from sessions.formats.logged.values import first, mapping, moment, number, objects_in, word
from sessions.providers.values import Json, listed

_LISTS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("result", "trace", "traces", "data", "spans", "child_spans", "children"),
)
_FAILED = ("2", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR")


class Event(Struct):
    """A span event, or a log record that belongs to a span."""

    name: str
    fields: Json


class TracerSpan(Struct):
    operation: Operation
    """With what every container says: its ids, times and error."""
    name: str
    attributes: Json
    """By dotted name."""
    events: list[Event]
    lost_attributes: bool


def entries(record: Any) -> Iterator[Json]:
    """The objects that stand for spans and log records, however deep the container keeps them."""
    return (node for node, _ in objects_in(record, _LISTS) if is_span(node) or _is_log(node))


def is_span(node: Json) -> bool:
    named = "name" in node or "operationName" in node
    known = ids_of(node)[1] or ("attributes" in node and first(node, "start_time", "startTime"))
    return bool(named and known)


def _is_log(node: Json) -> bool:
    return bool(node.keys() & {"body", "eventName", "event_name"} and ids_of(node)[1])


def span_of(node: Json) -> TracerSpan:
    trace, own = ids_of(node)
    attributes = _attributes(node)
    if kind := word(node, "span_kind"):
        attributes.setdefault("openinference.span.kind", kind)
    events = [event_of(event) for event in listed(first(node, "events", "span_events", "logs"))]
    started = moment(first(node, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp"))
    ended = moment(first(node, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if started and not ended:
        ended = started + (number(node.get("duration")) or 0) / 1e6
    lost = bool(number(first(node, "droppedAttributesCount", "dropped_attributes_count", "dropped_attributes")))
    error = _error(node, attributes, events)
    operation = Operation(id=own, trace=trace, parent=_parent(node), started=started, ended=ended, error=error)
    return TracerSpan(operation, word(node, "name", "operationName"), attributes, events, lost)


def event_of(node: Json) -> Event:
    body = node.get("body")
    fields = _attributes(node) | mapping(_value(body) if isinstance(body, dict) and len(body) == 1 else body)
    name = word(node, "eventName", "event_name", "name") or word(fields, "event.name", "event")
    return Event(name, fields)


def prefixed(attributes: Json, prefix: str) -> Json:
    """The attributes whose names begin so, without that beginning."""
    return {key.removeprefix(prefix): value for key, value in attributes.items() if key.startswith(prefix)}


def under(attributes: Json, prefix: str) -> Any:
    """The value of this name, else the attributes below it as nested objects and lists."""
    return attributes[prefix] if prefix in attributes else nested(prefixed(attributes, f"{prefix}."))


def nested(value: Any) -> Any:
    """Dotted keys as nesting, and numbered keys as a list, with `None` for a run of numbers that is missing."""
    if isinstance(value, list):
        return [nested(member) for member in value]
    if not isinstance(value, dict):
        return value
    groups: dict[str, Json] = {}
    for key, member in value.items():
        head, _, rest = key.partition(".")
        groups.setdefault(head, {})[rest] = member
    tree = {head: nested(group.get("", group)) for head, group in groups.items()}
    if not tree or not all(map(str.isdecimal, tree)):
        return tree
    members = [tree[key] for key in sorted(tree, key=int)]
    return members if max(map(int, tree)) < len(tree) else [None, *members]


def ids_of(node: Json) -> tuple[str, str]:
    """Those of its trace and its span."""
    context = node | mapping(first(node, "context", "spanContext", "_spanContext"))
    trace = first(context, "traceId", "traceID", "trace_id", "context.trace_id")
    own = first(context, "spanId", "spanID", "span_id", "context.span_id")
    if own is None and "traceId" in node and node.keys() & {"tags", "attributes"} and "type" not in node:
        own = node.get("id")
    return _id(trace), _id(own)


def _parent(node: Json) -> str:
    holder = first(node, "parent", "parentSpanContext", "references")
    own = first(node, "parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId")
    return _id(own or next((first(link, "spanId", "spanID", "span_id") for link in map(mapping, listed(holder))), None))


def _id(value: Any) -> str:
    """One spelling for an id in hex, base64 or decimal."""
    if isinstance(value, int):
        value = f"{value:x}"
    elif isinstance(value, str) and value.endswith("=") and len(value) in (12, 24):
        value = base64.b64decode(value).hex()
    return str(value or "").removeprefix("0x").lstrip("0")


def _attributes(node: Json) -> Json:
    held = first(node, "attributes", "tags", "fields")
    if isinstance(held, list):
        held = {pair["key"]: _value(pair.get("value")) for pair in held if isinstance(pair, dict)}
    return dict(_dotted(mapping(held) | prefixed(node, "attributes.")))


def _dotted(attributes: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in attributes.items():
        if isinstance(value, dict) and value:
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None and value == value:  # a table's empty cell is NaN
            yield prefix + key, value


def _value(value: Any) -> Any:
    """OTLP's typed value as a plain one."""
    if not isinstance(value, dict):
        return value
    for key, held in value.items():
        if held is None:  # some writers give every type of value, and null for all but one
            continue
        match key.replace("_v", "V"):
            case "arrayValue":
                return [_value(member) for member in held.get("values") or ()]
            case "kvlistValue":
                return {pair["key"]: _value(pair.get("value")) for pair in held.get("values") or ()}
            case "stringValue" | "intValue" | "doubleValue" | "boolValue" | "bytesValue":
                return held
    return value if any(held is not None for held in value.values()) else None


def _error(node: Json, attributes: Json, events: list[Event]) -> str:
    status = node | mapping(node, "status") | attributes
    code = word(status, "otel.status_code", "status_code", "code", "status").upper()
    if code not in _FAILED and not first(attributes, "error.type") and attributes.get("error") not in (True, "true"):
        return ""
    thrown = (word(event.fields, "exception.message", "exception.type") for event in events)
    message = word(status, "otel.status_description", "status_message", "message", "description")
    return message or next(filter(None, thrown), "") or word(attributes, "error.message", "error.type") or "failed"
