import gzip
import json
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from sessions.errors import InputError
from sessions.formats import load
from sessions.providers import request_body
from sessions.recording.proxy import Proxy
from tests.support.model_server import ModelServer
from tests.support.recording import chat, until

PATH = "/v1/chat/completions"


@contextmanager
def proxying(upstream, folder):
    proxy = Proxy(upstream, 0, folder / "t.jsonl")
    try:
        with httpx.Client(base_url=proxy.origin, verify=False, trust_env=False, timeout=30) as client:
            yield proxy, client
    finally:
        proxy.stop()
        proxy.wait()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_is_recorded_without_its_key(tmp_path):
    request = json.dumps(chat("Hi"), indent=2)
    with ModelServer() as server, proxying(server.origin, tmp_path) as (proxy, _):
        url = f"{proxy.origin}{PATH}?key=query%2Fsecret"
        command = ["curl", "-s", "--noproxy", "*", "-H", "Authorization: Bearer header-secret", "-d", request, url]
        reply = json.loads(subprocess.check_output(command))
    [(path, headers, content)] = server.received
    assert (path, content.decode()) == (f"{PATH}?key=query%2Fsecret", request)
    assert headers["Authorization"] == "Bearer header-secret"
    assert set(headers) == {"Host", "User-Agent", "Accept", "Authorization", "Content-Type", "Content-Length"}
    [call] = load(proxy.path).calls
    assert call.reply[0].text == reply["choices"][0]["message"]["content"]
    assert request_body(call) == chat("Hi")
    assert "secret" not in proxy.path.read_text()
    assert not proxy.running


def test_a_stream_is_not_buffered(tmp_path):
    hold = threading.Event()
    with (
        ModelServer([{"content": "Slowly.", "hold": hold}]) as server,
        proxying(server.url, tmp_path) as (proxy, client),
        client.stream("POST", PATH, json=chat("Hi", stream=True)) as reply,
    ):
        lines = reply.iter_lines()
        assert next(lines).startswith("data: ")
        assert load(proxy.path).calls[0].pending
        hold.set()
        assert "data: [DONE]" in lines
    assert load(proxy.path).calls[0].reply[0].text == "Slowly."


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd"])
def test_compressed_bodies_pass_as_they_are(tmp_path, encoding):
    content = gzip.compress(json.dumps(chat("Hi")).encode())
    steps = [{"content": "Packed.", "encoding": encoding}]
    with ModelServer(steps) as server, proxying(server.url, tmp_path) as (proxy, client):
        reply = client.post("/chat/completions", content=content, headers={"Content-Encoding": "gzip"})
    assert (server.received[0][0], server.received[0][2]) == (PATH, content)
    assert (reply.headers["Content-Encoding"], reply.headers["X-Request-Id"]) == (encoding, "header-of-reply-1")
    [call] = load(proxy.path).calls
    assert (call.view.last.text, call.reply[0].text) == ("Hi", "Packed.")


def test_errors_and_other_traffic_pass_through(tmp_path):
    steps = [{"status": 429, "error": "Slow down."}, {"content": "Cut off.", "drop": True}, {"body": b"[1]"}]
    with ModelServer(steps) as server, proxying(server.origin, tmp_path) as (proxy, client):
        refused = client.post(PATH, json=chat("Hi"))
        with pytest.raises(httpx.RemoteProtocolError):
            client.post(PATH, json=chat("Hi", stream=True))
        assert client.get("/v1/models").json() == [1]
    assert (refused.status_code, refused.json()) == (429, {"error": {"message": "Slow down."}})
    first, second = load(proxy.path).calls
    assert (first.status, first.error) == (429, "Slow down.")
    assert second.error


def test_a_client_that_hangs_up_ends_its_call(tmp_path):
    hold = threading.Event()
    with ModelServer([{"content": "Unread.", "hold": hold}]) as server, proxying(server.url, tmp_path) as (proxy, http):
        with http.stream("POST", PATH, json=chat("Hi", stream=True)) as reply:
            next(reply.iter_lines())
        until(lambda: not load(proxy.path).calls[0].pending)
        hold.set()


def test_an_upstream_that_is_down_is_a_502(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with proxying(f"http://127.0.0.1:{deaf.getsockname()[1]}", tmp_path) as (proxy, client):
            assert client.post(PATH, json=chat("Hi")).status_code == 502
    assert "Cannot connect" in load(proxy.path).calls[0].error


def test_it_forwards_only_to_its_upstream(tmp_path):
    with ModelServer() as server, ModelServer() as other, proxying(server.origin, tmp_path) as (proxy, client):
        with httpx.Client(proxy=proxy.origin, verify=False) as misconfigured:
            misconfigured.post(other.origin + PATH, json=chat("Hi"))
        assert client.post(PATH, json=chat("Hi"), headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert other.requests == []


def test_a_hundred_streams_at_once(tmp_path):
    everyone = threading.Barrier(100, timeout=30)

    def step(request):
        everyone.wait()
        return request["messages"][0]["content"]

    with ModelServer(step) as server, proxying(server.url, tmp_path) as (proxy, http), ThreadPoolExecutor(100) as pool:
        list(pool.map(lambda n: http.post(PATH, json=chat(f"Number {n}", stream=True)), range(100)))
    calls = load(proxy.path).calls
    assert len({call.reply[0].text for call in calls}) == 100
    assert all(call.reply[0].text == call.view.last.text for call in calls)


def test_a_busy_port_is_refused(tmp_path):
    with ModelServer() as server, pytest.raises(InputError, match="cannot listen on port"):
        Proxy(server.url, server.server_port, tmp_path / "t.jsonl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["generateContent", "streamGenerateContent?alt=sse"])
def test_a_call_wrapped_by_code_assist_passes_as_it_is_and_is_recorded_as_geminis(tmp_path, method):
    request = {"model": "gemini-2.5-pro", "request": {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}}
    candidate = {"content": {"role": "model", "parts": [{"text": "Hello"}]}, "finishReason": "STOP"}
    body = json.dumps({"response": {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 7}}})
    body = f"data: {body}\r\n\r\n" if "sse" in method else body
    step = {"body": body.encode(), "content_type": "text/event-stream" if "sse" in method else "application/json"}
    with ModelServer([step]) as server, proxying(server.origin, tmp_path) as (proxy, client):
        assert client.post(f"/v1internal:{method}", json=request).text == body
    assert server.requests == [request]
    [call] = load(proxy.path).calls
    assert (call.envelope.model, call.view.last.text, call.reply[0].text) == ("gemini-2.5-pro", "Hi", "Hello")


@pytest.mark.parametrize(
    ("origin", "status"), [("https://shop.example", 403), ("null", 403), ("http://localhost:3000", 200)]
)
def test_a_page_of_another_site_is_refused(tmp_path, origin, status):
    with ModelServer() as server, proxying(server.origin, tmp_path) as (_, client):
        assert client.post(PATH, json=chat("Hi"), headers={"Origin": origin}).status_code == status
    assert len(server.requests) == (1 if status == 200 else 0)


def test_a_client_that_waits_to_send_its_body_is_told_to_continue(tmp_path):
    body = json.dumps(chat("Hi")).encode()
    head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with (
        ModelServer() as server,
        proxying(server.origin, tmp_path) as (_, client),
        socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection,
        connection.makefile("rb") as replies,
    ):
        connection.sendall(head.encode())
        assert (replies.readline(), replies.readline()) == (b"HTTP/1.1 100 Continue\r\n", b"\r\n")
        connection.sendall(body)
        assert b" 200 " in replies.readline()


def test_a_large_header_is_forwarded(tmp_path):
    with ModelServer() as server, proxying(server.origin, tmp_path) as (_, client):
        assert client.post(PATH, json=chat("Hi"), headers={"Cookie": "c" * 40_000}).status_code == 200
    assert len(server.received[0][1]["Cookie"]) == 40_000
