"""What the writer stores comes back exactly, takes room only for what is new, and holds no credential."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.formats import load
from sessions.providers import request_body
from sessions.recording.portable import privacy, store
from sessions.recording.portable.endpoints import is_endpoint
from tests.support.recording import CHAT, chat, exchange, writer_in

texts = st.text(st.sampled_from('ab \n"\\é\u2028\ud800😀'), max_size=8)
entries = st.builds(
    "\n- [{}] read({!r}) = {}".format, st.integers(1, 12), texts, st.sampled_from(["x" * 300, "y\n" * 99])
)
values = st.recursive(st.none() | st.integers() | texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))


def round_trip(folder, requests, url=CHAT, **spelling):
    writer = writer_in(folder)
    for request in requests:
        exchange(writer, request, url=url, **spelling)
    session = load(writer.path)
    assert session.warnings == ()
    assert [request_body(call) for call in session.calls] == requests
    return Path(writer.path).stat().st_size


@given(st.lists(st.tuples(st.lists(texts, max_size=25), values), min_size=1, max_size=5), st.sampled_from([None, 1]))
def test_any_requests_come_back(tmp_path_factory, drawn, indent):
    requests = [chat(*messages, unknown=value) for messages, value in drawn]
    round_trip(tmp_path_factory.mktemp("trace"), requests, indent=indent)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2), st.lists(entries, max_size=3)), min_size=2, max_size=12),
    st.sampled_from(["Facts already gathered:", "Notes:"]),
)
def test_any_changes_to_a_long_text_come_back(tmp_path_factory, changes, opening):
    ledger, requests = ["\n- [0] start = " + "z" * 600], []
    for place, removed, added in changes:
        ledger[place : place + removed] = added
        message = {"role": "system", "content": opening + "".join(ledger) + "\nEnd."}
        requests.append(chat("Why?") | {"messages": [{"role": "user", "content": "Why?"}, message]})
    round_trip(tmp_path_factory.mktemp("trace"), requests)


def growing(calls):
    return [chat(*(f"step {n} " * 20 for n in range(count + 1))) for count in range(calls)]


def timestamped(calls):
    steps = [[f"step {n}" for n in range(count)] for count in range(calls)]
    return [chat(f"It is {count} o'clock. " + "Rules. " * 500, "Why?", *steps[count]) for count in range(calls)]


def interleaved(calls):
    return [chat(*(f"{who} {n}" for n in range(count + 1))) for count in range(calls // 2) for who in "AB"]


def ledgers(calls):
    lines = [f"- [{n}] read({n}) = " + f"line {n} " * 40 for n in range(calls)]
    return [chat("Why?", f"step {n}", "\n".join(["Facts already gathered:", *lines[: n + 1]])) for n in range(calls)]


def sliding(calls):
    lines = [f"{n}: " + f"line {n} " * 10 for n in range(2 * calls)]
    return [chat("Why?", "\n".join(["Recent:", *lines[n : 2 * n + 1]])) for n in range(calls)]


@pytest.mark.parametrize("shape", [growing, timestamped, interleaved, ledgers, sliding])
def test_a_trace_grows_with_what_is_new(tmp_path, shape):
    assert round_trip(tmp_path / "long", shape(160)) < 4.4 * round_trip(tmp_path / "short", shape(40))


def test_ledgers_load_as_shared_pieces(tmp_path):
    round_trip(tmp_path, ledgers(30))
    before, last = (call.view.last for call in load(tmp_path / "t.jsonl").calls[-2:])
    assert last.origin == "ledger"
    assert last.parts[0].pieces.first(50) is before.parts[0].pieces.first(50)


def test_a_changing_system_field_and_a_moving_cache_marker(tmp_path):
    def request(count):
        messages = [{"role": "user", "content": [{"type": "text", "text": f"{n} " * 2000}]} for n in range(count)]
        messages[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
        return {"model": "claude", "max_tokens": 9, "system": f"Time {count}. " + "Rules. " * 900, "messages": messages}

    assert round_trip(tmp_path, [request(n) for n in range(1, 10)], "https://models.example/v1/messages") < 9 * 6000


def test_forgetting_to_save_memory_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_MEMORY", 3000)
    round_trip(tmp_path, [*interleaved(30), *ledgers(20), *growing(30)])


@given(st.lists(texts.filter(lambda text: "\ud800" not in text), max_size=12), st.sampled_from(["\n\n", "\r\n\r\n"]))
def test_a_stream_comes_back_byte_for_byte(tmp_path_factory, pieces, gap):
    events = [json.dumps({"choices": [{"delta": {"content": piece}}]}, ensure_ascii=False) for piece in pieces]
    stream = "".join(f"data: {event}{gap}" for event in [*events, "[DONE]"]).encode()[: -len(pieces) or None]
    writer = writer_in(tmp_path_factory.mktemp("trace"))
    exchange(writer, chat("Hi"), stream)
    assert load(writer.path).calls[0].response == stream


def test_a_stream_is_stored_without_what_its_events_repeat(tmp_path):
    event = {"id": "chatcmpl-" + "x" * 30, "model": "gpt-5-mini", "choices": [{"delta": {"content": "@"}}]}
    stream = "".join(f"data: {json.dumps(event).replace('@', str(n))}\n\n" for n in range(1000)).encode()
    writer = writer_in(tmp_path)
    exchange(writer, chat("Hi"), stream)
    assert Path(writer.path).stat().st_size < len(stream) / 10


def test_a_torn_line_does_not_spoil_the_next(tmp_path):
    writer = writer_in(tmp_path)
    with open(writer.path, "a") as file:
        file.write('{"type":"message","wri')
    exchange(writer, chat("Hi"))
    session = load(writer.path)
    assert (len(session.calls), len(session.warnings)) == (1, 1)


def test_a_call_that_cannot_be_recorded_is_not_dropped_silently(tmp_path):
    writer = writer_in(tmp_path)
    assert writer.request(CHAT, b'{"messages": [', {}) is None
    assert writer.request("https://chat.example/rooms/messages", b"text=hi", {}) is None
    exchange(writer, chat("A call that is recorded"))
    [warning] = load(writer.path).warnings
    assert CHAT in warning


def test_credentials_in_a_body_are_not_stored(tmp_path):
    server = {
        "type": "mcp",
        "server_label": "crm",
        "authorization": "SECRET-one",
        "headers": {"X-Api-Key": "SECRET-two"},
    }
    server["server_url"] = "https://me:SECRET-three@crm.example/mcp?access=SECRET-four"
    login = {"type": "function", "name": "login", "parameters": {"properties": {"password": {"type": "string"}}}}
    request = {"model": "m", "input": "Hi", "tools": [server, login], "api_key": "SECRET-five"}
    request["mcp_servers"] = [{"name": "crm", "authorization_token": "SECRET-six"}]
    writer, url = writer_in(tmp_path), "https://me:SECRET-seven@models.example/v1/responses?key=SECRET-eight"
    exchange(writer, request, json.dumps({"output": [], "tools": request["tools"]}).encode(), url)
    refusal = b'{"error": {"message": "SECRET-eight and SECRET-nine are wrong"}}'
    exchange(writer, request, refusal, url, 401, {"X-Api-Key": "SECRET-nine"})
    writer.request(url, json.dumps(request).encode(), {}).finish(OSError(f"no route to {url}"))

    assert "SECRET" not in Path(writer.path).read_text()
    tools = request_body(load(writer.path).calls[0])["tools"]
    assert (tools[0]["server_url"], tools[1]) == ("https://crm.example/mcp", login)


@pytest.mark.parametrize(
    "words",
    [
        ["--api-key", "SECRET"],
        ["--openai_api_key=SECRET"],
        ["--token", "SECRET"],
        ["env", "OPENAI_API_KEY=SECRET"],
        ["-H", "Authorization: Bearer SECRET"],
        ["-c", "python agent.py --password SECRET"],
        ["postgres://app:SECRET@db.example/shop"],
        ["https://models.example/v1?key=SECRET"],
        ["sk-proj-SECRET0123456789abcdef"],
    ],
)
def test_keys_on_a_command_line(words):
    assert "SECRET" not in " ".join(privacy.clean_command(words)[0])


def test_an_ordinary_command_line_is_kept():
    words = [
        "monkey.py",
        "--max-tokens",
        "500",
        "--tokenizer=o200k",
        "--task-key-file",
        "k.txt",
        "risk-assessment-of-2026",
    ]
    assert privacy.clean_command(words)[0] == words


@pytest.mark.parametrize("path", ["/v1/completions", "/v1beta/interactions"])
def test_a_call_through_an_api_without_a_reader_leaves_a_warning(tmp_path, path):
    writer, url = writer_in(tmp_path), f"https://models.example{path}"
    assert is_endpoint("POST", url)
    assert writer.request(url, b'{"clicked": "a button"}', {}) is None
    assert writer.request(url, b'{"model": "m", "input": "Hi"}', {}) is None
    exchange(writer, chat("A call that is recorded"))
    [warning] = load(writer.path).warnings
    assert url in warning and "does not read" in warning


def test_a_compressed_call_through_code_assist_is_stored_as_geminis(tmp_path):
    request = {"model": "gemini-2.5-pro", "request": {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}}
    reply = {"response": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hello"}]}}]}}
    writer, url = writer_in(tmp_path), "https://models.example/v1internal:generateContent"
    sent = writer.request(url, gzip.compress(json.dumps(request).encode()), {"content-encoding": "gzip"})
    sent.finish_with(200, json.dumps(reply).encode())
    [call] = load(writer.path).calls
    assert (call.envelope.model, call.view.last.text, call.reply[0].text) == ("gemini-2.5-pro", "Hi", "Hello")
