"""From a call back to the bodies of its request and response."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from sessions.jsontext import loads
from sessions.model import Call, Message, Part, ToolCall, ToolResult
from sessions.providers.api import Api
from sessions.providers.held import POINTERS
from sessions.providers.registry import APIS
from sessions.providers.values import Json, spelled


def request_body(call: Call) -> Json:
    """What was sent; for a simulated or rebuilt call, a request that its provider would accept."""
    api = APIS[call.envelope.api]
    body = _fields_and_tools(api, call)
    original = call.recorded or call
    if not call.held and (original.held or not original.unrecorded):  # the view is all there is, so send it whole
        body = _without_pointers(body)
    messages = list(call.view)
    unchanged = call.held == original.held and messages == list(original.view)
    if call.envelope.fields and unchanged and all(message.raw for message in messages):
        _fill_as_sent(api, body, messages, call.held)
    else:
        _fill_anew(api, body, messages, call.held)
    return body


def response_body(call: Call) -> Json | list[Any] | str | None:
    """What was received, else a body built from the reply. A simulated call was never billed, so has no usage."""
    if call.response is not None and not call.recorded:
        try:
            body: Json | list[Any] = loads(call.response)
        except (ValueError, RecursionError):
            return call.response.decode(errors="replace")
        return body
    api = APIS[call.envelope.api]
    usage = api.encode_usage(call.usage) if call.usage and not call.recorded else None
    built = api.encode_reply(call, _items(api, call.reply), usage) if call.reply or usage else {}
    if call.error:
        built["error"] = {"message": call.error}
    return built or None


def _fields_and_tools(api: Api, call: Call) -> Json:
    """A request's body but for its messages."""
    envelope = call.envelope
    body: Json = loads(spelled(dict(envelope.fields))) or api.required_fields(envelope.model or call.model)
    tools = [tool.raw for tool in envelope.tools if not tool.inline]
    if [tool.raw for tool in api.decode_tools(api.tool_definitions(body))] != tools:
        api.place_tools(body, [api.encode_tool(loads(raw)) for raw in tools])
    return body


def _without_pointers(body: Json) -> Json:
    """The body as one that continues nothing on the server."""
    body = {key: value for key, value in body.items() if not (key in POINTERS and value)}
    if "thread" in body:
        body["thread"] = {"type": "create"}
    return body


def _fill_as_sent(api: Api, body: Json, messages: list[Message], held: int) -> None:
    values = [loads(message.raw or b"") for message in messages]
    if (key := _system_key(api, body)) and messages and api.fits_system_field(messages[0]):
        body[key] = values.pop(0)
    values = values[held:]
    if api.list_key in body and body[api.list_key] is None:
        body[api.list_key] = values[0] if len(values) == 1 and isinstance(values[0], str) else values


def _fill_anew(api: Api, body: Json, messages: list[Message], held: int) -> None:
    leading = api.system_count(messages, body)
    key = _system_key(api, body)
    if key and leading == 1 and messages[0].raw and api.fits_system_field(messages[0]):
        body[key] = loads(messages[0].raw)
    elif leading:
        body[key or api.system_keys[0]] = api.encode_system(messages[:leading])
    elif key:
        del body[key]
    messages = messages[leading + held :]
    body[api.list_key] = _items(api, _with_ids(messages) if api.needs_ids else messages)
    api.repair(body)


def _system_key(api: Api, body: Json) -> str | None:
    """The field that the recorded request's system prompt was taken from."""
    return next((key for key in api.system_keys if key in body and body[key] is None), None)


def _items(api: Api, messages: Iterable[Message]) -> list[Json]:
    items = []
    for message in messages:
        if message.raw and message.raw.lstrip().startswith(b"{") and not api.fits_system_field(message):
            items.append(loads(message.raw))
        else:
            items += api.encode_message(message)
    return items


def _with_ids(messages: list[Message]) -> Iterator[Message]:
    """Give ids to the calls that a log kept without any, and to the results that answer them in turn."""
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    for position, message in enumerate(messages):
        if message.raw:
            yield message
            continue
        parts: list[Part] = list(message.parts)
        for index, part in enumerate(parts):
            if isinstance(part, ToolCall) and not part.id:
                waiting[part.name].append(id := f"call_{position}_{index}")
                parts[index] = replace(part, id=id)
            elif isinstance(part, ToolResult) and not part.id:
                ids = waiting[part.name] if part.name else next(filter(None, waiting.values()), None)
                parts[index] = replace(part, id=ids.popleft()) if ids else part
        yield replace(message, parts=tuple(parts))
