"""The trace writer."""

from __future__ import annotations

import base64
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from . import privacy
from .bodies import Body, Piece, is_model_call, split
from .edits import pack_events
from .store import Item, Store
from .tracefile import append, encode, line

_INLINE = 120
"""A field of a request that is longer than this is stored once, like a message."""


class Writer:
    """Appends to a trace that exists. It is safe across threads and forks, and a failure to write never raises."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.failure: OSError | None = None
        """The last reason that something could not be written."""
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._store = Store()
        self._fields: dict[str, Item] = {}
        self._lost = 0

    def record(self, kind: str, **fields: Any) -> None:
        """A record that refers to no other."""
        self._append(line(kind, fields))

    @contextmanager
    def storing(self) -> Iterator[Store]:
        """What is put in the store meanwhile is appended in one piece."""
        if self._process != os.getpid():
            self._start()
        with self._lock:
            store, written = self._store, False
            try:
                yield store
                lines, store.lines = "".join(store.lines), []
                written = not lines or self._append(lines)
            finally:
                if not written:  # nothing later may refer to what did not reach the file
                    self._store, self._fields = Store(), {}

    def request(self, url: str, content: bytes, headers: Mapping[str, str] | None = None) -> Exchange | None:
        """Record a request if it is a model call. The headers only tell which secrets to keep out of the reply."""
        started, bare = time.time(), privacy.bare_url(url)
        with self.storing() as store:
            try:
                body = split(content.decode("utf-8-sig"), store.known)
            except (ValueError, RecursionError):
                return None
            if not is_model_call(bare, body):
                return None
            fields = self._fields_of(store, body)
            number, references = _store_messages(store, body.messages)
            listed = {"list": body.list_key, "messages": references} if body.list_key else {}
            store.write("request", {"id": number, "time": started, "pid": os.getpid(), "url": bare, **fields, **listed})
        return Exchange(self, {"writer": store.name, "id": number}, url, headers or {})

    def _fields_of(self, store: Store, body: Body) -> dict[str, Any]:
        inline, stored = {}, {}
        for name, (text, value) in body.fields.items():
            if text not in store.known and privacy.may_hold_credentials(name + text):
                cleaned = privacy.clean_field(name, value)
                text, value = (text, value) if cleaned == value else (encode(cleaned), cleaned)
            inline[name] = None if len(text) > _INLINE else value
            if len(text) > _INLINE:
                earlier = [self._fields[name]] if name in self._fields else []
                self._fields[name] = store.item("field", text, value, earlier)
                stored[name] = self._fields[name].id
        return {"body": inline, "fields": stored} if stored else {"body": inline}

    def _append(self, lines: str) -> bool:
        lost, self._lost = self._lost, 0
        try:
            append(self.path, line("lost", {"count": lost, "cause": str(self.failure)}) + lines if lost else lines)
        except OSError as error:
            self.failure, self._lost = OSError(error.errno, error.strerror), self._lost + lost + 1
            return False
        return True


def _store_messages(store: Store, messages: Sequence[Item | Piece]) -> tuple[int, list[Any]]:
    known = [message for message in messages if isinstance(message, Item)]
    forerunner = store.forerunner(known)
    dropped = store.dropped(forerunner, known)
    items = [each if isinstance(each, Item) else store.item("message", *each, dropped) for each in messages]
    for item, following in zip(items, items[1:]):
        item.next = following
    return store.request(items, forerunner)


class Exchange:
    """A recorded request whose reply has yet to end."""

    def __init__(self, writer: Writer, identity: dict[str, Any], url: str, headers: Mapping[str, str]) -> None:
        self.status: int | None = None
        self.chunks: list[bytes] = []
        self.decompress: Callable[[bytes], bytes] = bytes
        self._writer = writer
        self._identity = identity
        self._secrets = privacy.secrets_of_request(url, headers)
        self._began = time.perf_counter()
        self._open = [os.getpid()]

    def finish(self, error: BaseException | None = None, **facts: Any) -> None:
        """Record what has arrived. Only the first call does anything, and none raises."""
        with suppress(Exception):
            if self._open.pop() != os.getpid():  # a forked child does not own its parent's exchanges
                return
            fields = {"seconds": round(time.perf_counter() - self._began, 4), "status": self.status, **facts}
            content, self.chunks = b"".join(self.chunks), []
            try:
                content = self.decompress(content)
            except Exception as failure:
                error = error or failure
            if error is not None:
                fields["error"] = privacy.clean_error(error, self._secrets)
            if content:
                fields.update(reply_fields(content, self._secrets, failed=(self.status or 0) >= 400))
            self._writer.record("response", **self._identity, **fields)


def reply_fields(content: bytes, secrets: Sequence[str] = (), failed: bool = False) -> dict[str, Any]:
    """A reply's body as "body" (JSON), "events" (any other text) or "base64"."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}
    if failed or '"error"' in text[:200]:  # a refusal may quote the key
        text = privacy.clean_text(text, secrets)
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return {"events": pack_events(text)}
    return {"body": body}
