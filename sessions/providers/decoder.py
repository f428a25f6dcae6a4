"""From the bodies in one file to calls that share their messages, envelopes and views."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from sessions.chain import EMPTY, LEAST_SPLICED, Chain, Spliced
from sessions.errors import MALFORMED
from sessions.harnesses.origins import marked
from sessions.jsontext import loads
from sessions.model import Call, Envelope, Message, Text, Tool, View
from sessions.previews import preview
from sessions.providers.api import Api, DecodedReply
from sessions.providers.held import Held, ServerMemory, spared_tools, stored_prompt
from sessions.providers.naming import ResultNames
from sessions.providers.registry import APIS, identify, message_sign, public_url, requested_model
from sessions.providers.replies import ResponseBody, body_bytes, parse, read_reply, unreadable
from sessions.providers.responses import Responses
from sessions.providers.sharing import Trie
from sessions.providers.splitting import Splitter, spell_fields
from sessions.providers.values import Json, known, spelled


class Decoder:
    """Use one for a whole file, and give it the calls in order."""

    def __init__(self) -> None:
        self._splitter = Splitter()
        self._server = ServerMemory()
        self._names = ResultNames()
        self._views: Trie[Message] = Trie()
        self._decoded: dict[tuple[Api, View], dict[Chain[bytes], View]] = {}
        self._first_prompts: dict[tuple[Api, Chain[bytes]], View] = {}
        self._spliced: dict[tuple[View, View], View] = {}
        self._signs: dict[Chain[bytes], str | None] = {}
        self._value = cache(loads)
        self._messages: dict[tuple[Api, bytes], Message] = {}
        self._callers_own: dict[Message, Message] = {}
        self._prompts: dict[tuple[Api, bytes], Message] = {}
        self._tools: dict[tuple[Any, ...], tuple[Tool, ...]] = {}
        self._defining: dict[View, tuple[Message, ...]] = {}
        self._envelopes: dict[tuple[Any, ...], Envelope] = {}
        self._generated: dict[Any, Any] = {}

    def call(
        self,
        request: bytes | msgspec.Raw | Mapping[str, Any],
        response: ResponseBody = None,
        *,
        url: str = "",
        skipped: Chain[bytes] = EMPTY,
        **call_fields: Any,
    ) -> Call:
        """`call_fields` are fields of `Call`. Unless they are `None` or "", they win over what the bodies say."""
        if not isinstance(request, (bytes, msgspec.Raw, Mapping)):
            raise TypeError("the request is not a JSON object")
        if skipped.size:
            fields, items = self._splitter.split_abridged(request, skipped)
        else:
            fields, items = self._splitter.split(request)
        return self._call(fields, items, response, url, call_fields)

    def abridge(self, record: bytes) -> tuple[bytes, Chain[bytes]]:
        """A record without the messages that earlier requests held, and those, which `call` takes as `skipped`.

        `call` raises `ValueError` if they were not its request's own. Then give it the request from the whole record.
        """
        return self._splitter.abridge(record)

    def call_from_items(
        self,
        fields: Mapping[str, Any],
        items: Sequence[bytes] | Chain[bytes],
        response: ResponseBody = None,
        *,
        url: str = "",
        **call_fields: Any,
    ) -> Call:
        """For a body that is already split: `fields` has `None` at the list's key. A chain costs only its new items."""
        chain = items if isinstance(items, Chain) else self._splitter.chain(items)
        return self._call(spell_fields(fields), chain, response, url, call_fields)

    def message(self, api: str, item: bytes | Json) -> Message:
        """One item, with its results named after the latest calls that had their ids."""
        return self._names.named(self._item(APIS[api], spelled(item) if isinstance(item, dict) else bytes(item)))

    def envelope(self, api: str, model: str = "", tools: Sequence[Json] = ()) -> Envelope:
        """For a format that has no request bodies."""
        key = api, model, spelled(list(tools))
        if key not in self._envelopes:
            self._envelopes[key] = Envelope(api, model, APIS[api].decode_tools(tools))
        return self._envelopes[key]

    def _call(
        self, raw_fields: dict[str, bytes], items: Chain[bytes], response: ResponseBody, url: str, call_fields: Json
    ) -> Call:
        fields = {key: self._value(raw) for key, raw in raw_fields.items()}
        body = body_bytes(response)
        content = parse(body)
        first = content[0] if isinstance(content, list) and content else content
        name = identify(url, fields, lambda: items.halves[1].fold(self._signs, None, _first_sign), first)
        if name is None:
            raise ValueError("this is not a request to a model")
        api = APIS[name]

        prompt = self._take_prompt(api, fields, raw_fields)
        if fields.get(api.list_key) is not None:
            items = self._take_only_item(api, fields, raw_fields)
        stateful = isinstance(api, Responses) or "thread" in fields
        held = self._server.recall(fields) if stateful else Held()
        start = self._start(prompt, held)
        view = self._view(api, start, items)
        envelope = self._envelope(api, public_url(url), fields, raw_fields, self._tool_messages(api, view))

        reply, messages = self._reply(api, content, call_fields.get("status"), bool(call_fields.get("pending")))
        if isinstance(api, Responses) and not reply.error:
            reply.compaction = self._server.compaction(view)
        if stateful and reply.identity and not reply.error:
            continued = Held(self._views.extend(view, messages), prompt, held.unrecorded)
            self._server.remember(fields, reply.identity, continued)

        reply.model = reply.model or envelope.model
        reply.passes = tuple(replace(each, model=each.model or envelope.model) for each in reply.passes)
        found = asdict(reply)
        del found["items"]
        found["spared_tools"] = spared_tools(fields) if reply.cleared_results else ()
        found["reply"] = messages
        found["held"] = start.size if prompt is None else start.size - 1
        found["unrecorded"] = held.unrecorded or stored_prompt(fields)
        return Call(envelope=envelope, view=view, response=body, **found | known(**call_fields))

    def _reply(
        self, api: Api, content: Any, status: int | None, pending: bool
    ) -> tuple[DecodedReply, tuple[Message, ...]]:
        """What a response says, and its messages. One that is still arriving has not failed."""
        reply = read_reply(api, content, status)
        messages: tuple[Message, ...] = ()
        try:
            messages = tuple(self.message(api.name, item) for item in reply.items)
        except MALFORMED as error:
            reply.error = reply.error or unreadable(error)
        if pending:
            reply.error = None
        return reply, messages

    def _take_only_item(self, api: Api, fields: Json, raw_fields: dict[str, bytes]) -> Chain[bytes]:
        """The text or the one message that stands in place of a list."""
        key = api.list_key
        if not isinstance(fields[key], (str, dict)):
            raise TypeError(f'"{key}" is not a list')
        items = self._splitter.link(EMPTY, raw_fields[key])
        if isinstance(fields[key], str):
            fields[key] = None
            raw_fields[key] = b"null"
        return items

    def _take_prompt(self, api: Api, fields: Json, raw_fields: dict[str, bytes]) -> Message | None:
        """Move a system prompt from its field into a message."""
        for key in api.system_keys:
            if value := fields.get(key):
                raw = raw_fields[key]
                if (api, raw) not in self._prompts:
                    self._prompts[api, raw] = marked(replace(api.decode_system(value), raw=raw), self._generated)
                fields[key] = None
                raw_fields[key] = b"null"
                return self._prompts[api, raw]
        return None

    def _tool_messages(self, api: Api, view: View) -> tuple[Message, ...]:
        """The messages that define tools."""
        if not isinstance(api, Responses):
            return ()

        def defining(chain: View) -> tuple[Message, ...]:
            return chain.fold(self._defining, (), lambda found, m: (*found, m) if api.inline_tools(m) else found)

        front, base = view.halves
        found = defining(base)
        replaced = defining(base.first(front.size)) if front and found else ()
        return defining(front) + found[len(replaced) :]

    def _envelope(
        self, api: Api, url: str, fields: Json, raw_fields: dict[str, bytes], defining: tuple[Message, ...]
    ) -> Envelope:
        key = api, url, defining, *raw_fields.items()
        if key not in self._envelopes:
            offered = api, defining, *map(raw_fields.get, ("tools", "functions", "toolConfig"))
            if offered not in self._tools:
                inline = {tool.raw: tool for message in defining for tool in api.inline_tools(message)}
                self._tools[offered] = (*api.decode_tools(api.tool_definitions(fields)), *inline.values())
            self._envelopes[key] = Envelope(api.name, requested_model(url, fields), self._tools[offered], fields, url)
        return self._envelopes[key]

    def _start(self, prompt: Message | None, held: Held) -> View:
        """What comes before a request's own items."""
        if held.view.size and held.instructions is prompt:
            return held.view
        inherited = held.view.since(held.instructions is not None)
        return self._views.extend(EMPTY, [prompt, *inherited] if prompt else inherited)

    def _view(self, api: Api, start: View, items: Chain[bytes]) -> View:
        """A long history is decoded once, however often the system prompt before it changes."""
        front, base = items.halves
        first_start = self._first_prompt(api, start, base) if start.size == 1 else start
        if not front and first_start is start:
            return self._linked(api, start, items)
        halves = self._linked(api, start, front), self._linked(api, first_start, base)
        return self._spliced.setdefault(halves, Spliced(*halves))

    def _first_prompt(self, api: Api, prompt: View, items: Chain[bytes]) -> View:
        """The system prompt with which a long beginning of these items was first sent."""
        seen = items
        while seen.size >= LEAST_SPLICED and (api, seen) not in self._first_prompts:
            seen = seen.parent
        first = self._first_prompts.get((api, seen), prompt)
        while items is not seen:
            self._first_prompts[api, items] = first
            items = items.parent
        return first

    def _linked(self, api: Api, start: View, items: Chain[bytes]) -> View:
        decoded = self._decoded.setdefault((api, start), {EMPTY: start})
        new = []
        while items not in decoded:
            new.append(items)
            items = items.parent
        view = decoded[items]
        if new:
            self._names.resume(view)
        for link in reversed(new):
            message = self._in_place(self._item(api, link.last), view)
            view = self._views.link(view, self._names.named(message))
            decoded[link] = view
        return view

    def _in_place(self, message: Message, before: View) -> Message:
        """A ledger follows the conversation. What opens like one and stands before it is the caller's own."""
        if message.origin != "ledger" or message.role != "system" or any(m.role != "system" for m in reversed(before)):
            return message
        return self._callers_own.setdefault(message, replace(message, origin="", parts=(Text(message.text),)))

    def _item(self, api: Api, raw: bytes) -> Message:
        message = self._messages.get((api, raw))
        if message is None:
            item = loads(raw)
            try:
                bare = isinstance(item, str) and api.list_key != "messages"
                message = Message("user", (Text(item),)) if bare else api.decode_message(item)
            except (AttributeError, KeyError, TypeError) as error:
                excerpt = preview(raw.decode(errors="replace"), 80)
                raise ValueError(f"a message is not in the shape of {api.name}: {excerpt}") from error
            message = marked(replace(message, raw=raw), self._generated)
            self._messages[api, raw] = message
        return message


def _first_sign(sign: str | None, raw: bytes) -> str | None:
    return sign or message_sign(loads(raw))
