"""The trace writer."""

from __future__ import annotations

import atexit
import base64
import json
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from . import code_assist, privacy, tracefile
from .bodies import Piece, split
from .compression import decompressed
from .edits import pack_events
from .endpoints import is_model_call, surely_a_model, unread_api
from .link import Answer
from .store import Item, TraceStore
from .surroundings import key_variables, version_of
from .tracefile import encode, line

_INLINE = 120
"""A field of a request that is longer than this is stored once, like a message."""


class Writer:
    """Appends to a trace that exists. It is safe across threads and forks, and a failure to write never raises."""

    def __init__(self, path: str, modules: Sequence[str] = (), append: Callable[[str], None] | None = None) -> None:
        """The trace will say which of `modules` this process has imported. `append` puts lines in the file."""
        self.path = path
        self._unseen_modules = list(modules)
        self._seen_keys: set[str] = set()
        self._warned: set[str] = set()
        self._append_to_file = append or partial(tracefile.append, path)
        self.failure: OSError | None = None
        """The last reason that something could not be written."""
        self._start()
        _writers.add(self)

    def _start(self) -> None:
        self._lock = threading.RLock()
        self._store = TraceStore()
        self._lost = 0

    def record(self, kind: str, /, **fields: Any) -> None:
        """A record that refers to no other."""
        self._append(line(kind, fields))

    def warn(self, text: str, **fields: Any) -> None:
        """Record a warning, once for each text."""
        if text not in self._warned:
            self._warned.add(text)
            self.record("warning", text=text, **fields)

    def miss(self, text: str) -> None:
        """Warn that a call is not in the trace."""
        self.warn(text, missing=True)

    @contextmanager
    def _storing(self) -> Iterator[TraceStore]:
        """What is put in the store meanwhile is appended in one piece."""
        with self._lock:
            store, written = self._store, True
            try:
                yield store
                lines, store.lines = "".join(store.lines), []
                written = not lines or self._append(lines)
            finally:
                if store.lines or not written:  # nothing later may refer to what did not reach the file
                    self._store = TraceStore()

    def request(self, url: str, content: bytes, headers: Mapping[str, str]) -> Exchange | None:
        """Record a request if it is a model call. Never raises.

        The headers must answer to lower-case names. They are not stored, but tell how the body is compressed, and
        which keys to keep out of the reply.
        """
        bare = privacy.bare_url(url)
        try:
            return self._request(bare, decompressed(headers, content), privacy.secrets_of_request(url, headers))
        except Exception as error:
            if surely_a_model(bare) or not isinstance(error, ValueError):
                self.miss(f"a request to {bare} could not be recorded: {privacy.clean_error(error)}")
            return None

    def _request(self, sent_to: str, content: bytes, keys: list[str]) -> Exchange | None:
        started = time.time()
        url, content = code_assist.plain_request(sent_to, content)
        with self._storing() as store:
            body = split(content.decode("utf-8-sig"), store.known)
            if api := unread_api(url, body.fields):
                self.miss(f"calls to {url} could not be recorded: ctxinspect does not read {api}")
            if api or not is_model_call(url, body.fields, body.list_key):
                return None
            self._note_surroundings(keys)
            if _runs_in_background(body.fields):
                self.miss(f"the reply to a background request to {url} could not be recorded; stream it to record it")
            fields, passed_on = store_fields(store, body.fields)
            number, references = _store_messages(store, body.messages)
            listed = {"list": body.list_key, "messages": references} if body.list_key else {}
            store.write("request", {"id": number, "time": started, "pid": os.getpid(), "url": url, **fields, **listed})
        return Exchange(self, sent_to, {"writer": store.name, "id": number}, keys, passed_on)

    def _note_surroundings(self, keys: list[str]) -> None:
        """Record the frameworks that have been imported since the last call, and where new keys came from."""
        if imported := {name: version_of(name) for name in self._unseen_modules if name in sys.modules}:
            self._unseen_modules = [name for name in self._unseen_modules if name not in imported]
            self.record("imports", modules=imported)
        if new_keys := set(keys) - self._seen_keys:
            self._seen_keys |= new_keys
            if names := key_variables(new_keys):
                self.record("key_variables", names=names)

    def _append(self, lines: str) -> bool:
        lost, self._lost = self._lost, 0
        if lost:
            lines = line("lost", {"count": lost, "cause": self.failure and self.failure.strerror}) + lines
        try:
            self._append_to_file(lines)
        except Exception as error:
            self.failure = OSError(getattr(error, "errno", None), getattr(error, "strerror", None) or repr(error))
            self._lost += lost + 1
            return False
        return True


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def _start_afresh() -> None:
    """A forked child must not write under its parent's name, nor wait for a lock that another thread held."""
    for writer in _writers:
        writer._start()


@atexit.register
def _tell_losses() -> None:
    for writer in _writers:
        if writer._lost:
            writer._append("")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def _runs_in_background(fields: Mapping[str, Piece]) -> bool:
    """Whether the reply will be a receipt, with the real one fetched later."""
    switched_on = [name for name, piece in fields.items() if piece.value is True]
    return "background" in switched_on and "stream" not in switched_on


def store_fields(store: TraceStore, fields: Mapping[str, Piece]) -> tuple[dict[str, Any], list[str]]:
    """The "body" and "fields" of a record, and the credentials that were taken out of them."""
    inline: dict[str, Any] = {}
    stored: dict[str, int] = {}
    secrets: list[str] = []
    for name, (text, value) in fields.items():
        if text not in store.known and privacy.may_hold_credentials(name + text):
            cleaned = privacy.clean_field(name, value, secrets)
            if cleaned != value:
                text, value = encode(cleaned), cleaned
        if len(text) > _INLINE:
            inline[name] = None
            stored[name] = store.field(name, text, value)
        else:
            inline[name] = value
    return {"body": inline, "fields": stored} if stored else {"body": inline}, secrets


def _store_messages(store: TraceStore, messages: Sequence[Item | Piece]) -> tuple[int, list[Any]]:
    known = [message for message in messages if isinstance(message, Item)]
    forerunner = store.forerunner(known)
    dropped = store.dropped(forerunner, known)
    items = [each if isinstance(each, Item) else store.item("message", *each, dropped) for each in messages]
    for item, following in zip(items, items[1:]):
        item.next = following
    return store.request(items, forerunner)


class Exchange:
    """A recorded request whose reply has yet to end."""

    def __init__(
        self, writer: Writer, url: str, identity: dict[str, Any], keys: list[str], passed_on: list[str]
    ) -> None:
        self.status: int | None = None
        self.chunks: list[bytes] = []
        self.decompress: Callable[[bytes], bytes] = bytes
        self._writer = writer
        self._url = url
        self._identity = identity
        self._keys = keys
        self._passed_on = passed_on
        self._began = time.perf_counter()
        self._open = [os.getpid()]

    def answered(self, answer: Answer) -> None:
        """Record the answer of a rerun, which no model gave."""
        self._identity["replayed"] = True
        self.finish_with(answer.status, answer.content)

    def finish_with(self, status: int | None, content: bytes) -> None:
        """Record a reply that has arrived in one piece."""
        self.status = status
        self.chunks.append(content)
        self.finish()

    def finish(self, error: BaseException | None = None) -> None:
        """Record what has arrived. Only the first call does anything, and none raises."""
        with suppress(Exception):
            if self._open.pop() != os.getpid():  # a forked child does not own its parent's exchanges
                return
            fields: dict[str, Any] = {"seconds": round(time.perf_counter() - self._began, 4), "status": self.status}
            content, self.chunks = b"".join(self.chunks), []
            try:
                content = code_assist.plain_reply(self._url, self.decompress(content))
            except Exception as failure:
                error = error or failure
            if error is not None:
                fields["error"] = privacy.clean_error(error, self._keys)
            if content:
                fields.update(reply_fields(content, self._clean))
            self._writer.record("response", **self._identity, **fields)

    def _clean(self, reply: str) -> str:
        return privacy.clean_reply(reply, self._keys, self._passed_on, refused=(self.status or 0) >= 400)


def reply_fields(content: bytes, clean: Callable[[str], str] = str) -> dict[str, Any]:
    """A reply's body as "body" (a JSON object or array), "events" (any other text) or "base64"."""
    try:
        text = clean(content.decode())
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return {"body": json.loads(text)}
    return {"events": pack_events(text)}
