"""What HTTP proxies and browsers save: claude-trace, claude-tap and HAR. Headers are never read."""

import base64
import re
from collections.abc import Sequence
from typing import Any

from sessions import jsontext
from sessions.formats.records import apart, member_value, seconds, seconds_between
from sessions.formats.wire import ExchangeReader
from sessions.model import Call
from sessions.providers import api_for

_TAP_BUNDLE, _TAP_PACKED, _TAP_BLOB = (f"__claude_tap_{x}__" for x in ("compact_trace", "compact_record", "blob_ref"))
_INVOKE = re.compile(r"/model/[^/]*anthropic[^/]*/invoke")


class _ProxyReader(ExchangeReader):
    def calls(self) -> Sequence[Call]:
        """A proxy logs an exchange when it ends; calls go by when they began."""
        if all(call.started is not None for call in self._calls):
            return sorted(self._calls, key=lambda call: call.started or 0)
        return self._calls

    def add_socket(self, requests: list[Any], events: list[Any], **details: Any) -> None:
        """The Responses API over a WebSocket: each request is answered by events up to the end of a response."""
        replies: list[list[Any]] = [[]]
        for event in events:
            replies[-1].append(event)
            if event.get("type") in ("response.completed", "response.failed", "response.incomplete", "error"):
                replies.append([])
        asked = [request for request in requests if request.get("type", "response.create") == "response.create"]
        answered = [reply for reply in replies if any(event.get("response") or event.get("error") for event in reply)]
        if missing := max(0, len(answered) - len(asked)):  # older logs keep only the last request
            for reply in answered[:missing]:
                self.add({"model": asked[0].get("model"), "input": []}, reply, view_missing=True, **details)
        for number, request in enumerate(asked, missing):
            body = {key: value for key, value in request.items() if key != "type"}
            self.add(body, answered[number] if number < len(answered) else None, **details)


class ClaudeTraceReader(_ProxyReader):
    name = "claude-trace"

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return any("logged_at" in record and "url" in record.get("request", ()) for record in sample)

    def feed(self, record: bytes, line: int) -> None:
        fields = apart(record, "request", "response")
        request = apart(fields["request"], "body", "headers")
        response = apart(fields.get("response"), "body", "headers")
        if not _is_model_call(request.get("method"), url := request["url"]):
            return
        started = float(request.get("timestamp") or 0)
        self.add(
            request["body"],
            response.get("body_raw") or response.get("body"),
            url=url,
            status=response.get("status_code"),
            started=started or None,
            seconds=seconds_between(started, seconds(fields.get("logged_at"))),
            error=None if response else "No response came.",
        )


class ClaudeTapReader(_ProxyReader):
    name = "claude-tap"

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        exchanges = (record.get("request", ()) for record in sample if "turn" in record)
        return _TAP_BUNDLE in sample[0] or any("path" in request for request in exchanges)

    def feed(self, record: bytes, line: int) -> None:
        fields = apart(record, "request", "response")
        if _TAP_BUNDLE not in fields:
            self._exchange(fields)
            return
        blobs = fields["blobs"]
        for number, packed in enumerate(fields["records"], 1):
            with self.part(f"record {number}"):
                self._exchange(_unpacked(packed["record"], blobs) if _TAP_PACKED in packed else packed)

    def _exchange(self, fields: dict[str, Any]) -> None:
        request = apart(fields["request"], "body", "headers")
        response = apart(fields.get("response"), "body", "headers")
        url = (fields.get("upstream_base_url") or "").rstrip("/") + request["path"]
        took = float(fields.get("duration_ms") or 0) / 1000
        ended = seconds(fields.get("timestamp"))
        method = request.get("method")
        if method == "WEBSOCKET":
            requests = request.get("ws_events") or [body for body in [member_value(request.get("body"))] if body]
            events = response.get("ws_events")
            if not events and (body := member_value(response.get("body"))):
                events = [{"type": "response.completed", "response": body}]
            if api_for(url):
                self.add_socket(requests, events or [], url=url)
        elif _is_model_call(method, url):
            self.add(
                request["body"],
                member_value(response.get("body")) or response.get("sse_events"),
                url=url,
                status=response.get("status"),
                started=ended and ended - took,
                seconds=took or None,
            )


class HarReader(_ProxyReader):
    name = "har"
    linewise = False

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        return isinstance(sample[0]["log"]["entries"], list)

    def feed(self, record: bytes, line: int) -> None:
        for number, entry in enumerate(jsontext.loads(record)["log"]["entries"], 1):
            with self.part(f"entry {number}"):
                self._entry(entry)

    def _entry(self, entry: dict[str, Any]) -> None:
        request = entry["request"]
        response = entry.get("response") or {}
        url = request["url"]
        if (frames := entry.get("_webSocketMessages")) and api_for(url):
            sent, received = (
                [jsontext.loads(frame["data"]) for frame in frames if frame["type"] == way]
                for way in ("send", "receive")
            )
            self.add_socket(sent, received, url=url)
        elif _is_model_call(request.get("method"), url):
            took = float(entry.get("time") or 0)
            self.add(
                _content(request["postData"]),
                _content(response.get("content") or {}),
                url=url,
                status=response.get("status"),
                started=seconds(entry.get("startedDateTime")),
                seconds=took / 1000 if took > 0 else None,
                error=None if response.get("status") else str(response.get("_error") or "No response came."),
            )


def _is_model_call(method: str | None, url: str) -> bool:
    return (method or "POST").upper() == "POST" and bool(api_for(url) or _INVOKE.search(url))


def _content(body: dict[str, Any]) -> bytes:
    text: str = body.get("text") or ""
    return base64.b64decode(text) if body.get("encoding") == "base64" else text.encode(errors="backslashreplace")


def _unpacked(value: Any, blobs: dict[str, Any]) -> Any:
    """An exported claude-tap record with its large values, which the bundle stores once, back in place."""
    if isinstance(value, list):
        return [_unpacked(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAP_BLOB in value:
        return blobs[value[_TAP_BLOB]["hash"]]["payload"]
    return {key: _unpacked(item, blobs) for key, item in value.items()}
