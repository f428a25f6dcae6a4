"""A stand-in for a model: an OpenAI-compatible server on loopback that replies by a sample's rules.

The rules see one request and nothing else, so whatever compaction leaves out is as lost to them as to a real model.
The usage in each reply is counted, not billed.
"""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, NamedTuple
from unittest.mock import patch

from sessions.metering.meter import Meter
from sessions.model import Call
from sessions.providers import Decoder
from sessions.recording import notes

MODEL = "openai:gpt-5-mini"
"""The name that it answers to, which sets the tokenizer and the prices."""

CACHE_SECONDS = 3600
"""How long its prompt cache outlasts the latest request."""

_ENTRY = re.compile(r"\n- \[\d+\] (\w+)\((\{.*?\})\) = ")
_LEFT_OUT = ("[shortened: ", "[result not shown: ", "[cleared]", "[offloaded: ")


class Result(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    text: str

    @property
    def whole(self) -> bool:
        return not any(marker in self.text for marker in _LEFT_OUT)


class Request:
    """What there is to read in one request."""

    def __init__(self, body: dict[str, Any]) -> None:
        self.messages: list[tuple[str, str]] = [(m["role"], m["content"] or "") for m in body["messages"]]
        self.text = "\n".join(text for _, text in self.messages)
        self.question = next((text for role, text in reversed(self.messages) if role == "user"), "")
        self.tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        self.results: list[Result] = []
        """In a ledger or in tool messages, oldest first. A fetched one counts as a result of the call it came from."""
        for role, text in self.messages:
            if role == "system" and text.startswith("Facts already gathered"):
                parts = _ENTRY.split(text)
                self.results += map(Result, parts[1::3], map(json.loads, parts[2::3]), parts[3::3])
        calls = {call["id"]: call["function"] for m in body["messages"] for call in m.get("tool_calls", ())}
        for message in body["messages"]:
            if call := calls.get(message.get("tool_call_id")):
                tool, arguments = call["name"], json.loads(call["arguments"])
                if tool == "fetch_result":
                    tool, arguments, _ = next((r for r in self.results if arguments["id"] in r.text), (tool, {}, ""))
                self.results.append(Result(tool, arguments, message["content"]))

    def whole(self, tool: str, **arguments: str) -> str | None:
        """The latest result of such a call that is in full view."""
        found = (r for r in reversed(self.results) if r.tool == tool and arguments.items() <= r.arguments.items())
        return next((result.text for result in found if result.whole), None)


class Reply(NamedTuple):
    text: str | None = None
    calls: tuple[tuple[str, dict[str, str]], ...] = ()


def call(tool: str, saying: str | None = None, **arguments: str) -> Reply:
    return Reply(saying, ((tool, arguments),))


def gist(request: Request) -> Reply:
    """Its summary keeps what was done and loses the particulars, as a hurried one does."""
    tools = dict.fromkeys(re.findall(r"^Called (\w+)\(", request.text, re.MULTILINE))
    return Reply(f"Work on the user's request is under way. Tools used most recently: {', '.join(tools) or 'none'}.")


def completion(body: dict[str, Any], rules: Callable[[Request], Reply]) -> dict[str, Any]:
    request = Request(body)
    reply = gist(request) if request.text.startswith("Summarise") else rules(request)
    digest = sha256(json.dumps(body["messages"]).encode()).hexdigest()[:10]
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{digest}{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
            for n, (tool, args) in enumerate(reply.calls)
        ]
    return {
        "id": f"chatcmpl-{digest}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}],
    }


class Bill:
    """Counts each exchange. It remembers earlier requests as a prompt cache does, which no reply depends on."""

    def __init__(self) -> None:
        self._decoder, self._meter = Decoder(), Meter()
        self._calls: list[Call] = []
        self._last_used = time.time()

    def usage(self, request: bytes, response: dict[str, Any]) -> dict[str, Any]:
        if time.time() - self._last_used > CACHE_SECONDS:
            self._calls, self._meter = [], Meter()
        self._last_used = time.time()
        self._calls.append(self._decoder.call(request, response, url="/v1/chat/completions"))
        figures = self._meter.measure(self._calls)[-1]
        return {
            "prompt_tokens": figures.input_tokens,
            "completion_tokens": figures.output_tokens,
            "total_tokens": figures.input_tokens + (figures.output_tokens or 0),
            "prompt_tokens_details": {"cached_tokens": figures.modelled_cache_read_tokens},
        }


def skip_hours(hours: int) -> None:
    """Put this process's clock forward, so that a sample can hold a long pause without waiting for it."""
    clock = time.time
    time.time = lambda: clock() + hours * 3600


@contextmanager
def serving(rules: Callable[[Request], Reply], pace: float = 0) -> Iterator[None]:
    """While this lasts, every "openai:NAME" model is the stand-in. Each reply takes `pace` seconds."""
    bill = Bill()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            due = time.monotonic() + pace
            request = self.rfile.read(int(self.headers["Content-Length"]))
            response = completion(json.loads(request), rules)
            data = json.dumps(response | {"usage": bill.usage(request, response)}).encode()
            time.sleep(max(0, due - time.monotonic()))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_: Any) -> None:
            pass

    notes.note("stand_in")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/v1"
        here = {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "stand-in", "OPENAI_PROXY": ""}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            with patch.dict(os.environ, here, no_proxy="*", NO_PROXY="*"):
                yield
        finally:
            server.shutdown()
