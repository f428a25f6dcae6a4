"""A scripted model on loopback that speaks OpenAI Chat Completions, Anthropic Messages and Gemini, plain or streamed.

A step is the answer's text, or a dict with any of:

    content, tool_calls ([{"name", "arguments"}]), usage     what the model replies
    status, error                                            a refusal
    body, content_type                                       these very bytes
    encoding                                                 "gzip", "br" or "zstd"
    hold                                                     a `threading.Event` to wait for after the first chunk
    drop                                                     close the connection after the first chunk
"""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    """`steps` is a list, one for each request, or a function from a request's body to its step."""

    request_queue_size = 256

    def __init__(self, steps=lambda request: "Hello."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.requests = []
        """The bodies received, parsed."""
        self.received = []
        """(path, headers, bytes) of each."""
        self._steps = steps
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients in tests hang up on purpose."""

    def step(self, path, headers, content):
        request = None
        with suppress(ValueError):
            request = json.loads(content)
        with self._lock:
            self.requests.append(request)
            self.received.append((path, headers, content))
            number = len(self.requests)
        if callable(self._steps):
            step = self._steps(request)
        else:
            step = self._steps[number - 1] if number <= len(self._steps) else {"status": 400, "error": "no more steps"}
        return number, request or {}, {"content": step} if isinstance(step, str) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        number, request, step = self.server.step(self.path, dict(self.headers), content)
        content_type, chunks = _reply(self.path, number, request, step)
        self.send_response(step.get("status", 200))
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("X-Request-Id", f"header-of-reply-{number}")
        if encoding := step.get("encoding"):
            self.send_header("Content-Encoding", encoding)
            packed = _compressed(b"".join(chunks), encoding)
            chunks = [packed[:20], packed[20:]]
        self.end_headers()
        for index, chunk in enumerate(filter(None, chunks)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if index == 0 and "hold" in step:
                step["hold"].wait(30)
            if step.get("drop"):
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST


def _compressed(data, encoding):
    if encoding == "br":
        import brotli

        return brotli.compress(data)
    if encoding == "zstd":
        try:
            from compression import zstd
        except ImportError:
            from backports import zstd
        return zstd.compress(data)
    return gzip.compress(data)


def _reply(path, number, request, step):
    if "body" in step:
        return step.get("content_type", "application/json"), [step["body"]]
    if step.get("status", 200) != 200:
        return "application/json", [json.dumps({"error": {"message": step.get("error", "scripted failure")}}).encode()]
    speak = _anthropic if "/messages" in path else _gemini if "enerateContent" in path else _chat
    body, events = speak(number, request, step)
    if request.get("stream") or "stream" in path:
        return "text/event-stream", [event.encode() for event in events]
    return "application/json", [json.dumps(body).encode()]


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text or ""), 4)]


def _input_tokens(request):
    return len(json.dumps(request)) // 4


def _chat(number, request, step):
    message = {"role": "assistant", "content": step.get("content")}
    for index, call in enumerate(step.get("tool_calls", ())):
        arguments = call.get("arguments", {})
        function = {
            "name": call["name"],
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        entry = {"id": call.get("id", f"call_{number}_{index}"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
    reason = "tool_calls" if "tool_calls" in message else "stop"
    tokens = _input_tokens(request)
    usage = step.get("usage") or {"prompt_tokens": tokens, "completion_tokens": 7, "total_tokens": tokens + 7}
    head = {"id": f"chatcmpl-{number}", "created": 1_790_000_000, "model": request.get("model", "scripted")}

    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(message["content"]))]
    deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(message.get("tool_calls", ()))]
    choices = [{"delta": delta, "finish_reason": None} for delta in deltas] + [{"delta": {}, "finish_reason": reason}]
    chunks = [{"choices": [{"index": 0, **choice}]} for choice in choices]
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **chunk})}\n\n" for chunk in chunks]
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, [*events, "data: [DONE]\n\n"]


def _anthropic(number, request, step):
    usage = {"input_tokens": _input_tokens(request), "output_tokens": 7}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
    deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(step["content"])]
    events = [
        {"type": "message_start", "message": {**head, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]
    body = {**head, "content": [{"type": "text", "text": step["content"]}], "stop_reason": "end_turn"}
    return body, [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


def _gemini(number, request, step):
    def candidate(text, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, **more}]}

    usage = {"usageMetadata": {"promptTokenCount": _input_tokens(request), "candidatesTokenCount": 7}}
    events = [*map(candidate, _pieces(step["content"])), candidate("", finishReason="STOP") | usage]
    body = candidate(step["content"], finishReason="STOP") | usage
    return body, [f"data: {json.dumps(event)}\r\n\r\n" for event in events]
