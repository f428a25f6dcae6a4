"""The taps, on the real HTTP clients."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from sessions.formats import load
from sessions.providers import request_body
from sessions.recording.launcher import Recording
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, output, recorded, script, until

CLIENTS = ["httpx", "httpx2", "httpx-async", "httpx2-async", "requests", "aiohttp"]
SCRIPT = Path(__file__).with_name("scripts") / "clients.py"
ANSWER = "An answer in several pieces ✓"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The same script, with and without the hook."""
    never = threading.Event()

    def step(request):
        if "messages" not in request:
            return {"body": b"{}"}
        way = request["messages"][0]["content"].split()[1]
        return {"content": ANSWER} | {
            "refused": {"status": 401, "error": "key-in-the-header is wrong"},
            "dropped": {"drop": True},
            "abandoned": {"hold": never},
            "plain": {},
            "stream": {},
        }.get(way, {"encoding": way})

    with ModelServer(step) as bare, ModelServer(step) as hooked:
        printed = subprocess.run([sys.executable, SCRIPT, bare.url], capture_output=True, text=True, check=True)
        session = recorded(tmp_path_factory.mktemp("run"), SCRIPT, hooked.url)
        never.set()
    return printed, bare, session, hooked


@pytest.fixture
def calls(runs):
    return {call.view.last.text.removesuffix(" é"): call for call in runs[2].calls}


def test_the_script_sends_and_receives_the_same(runs):
    printed, bare, session, hooked = runs
    assert output(session, "stderr") == printed.stderr
    assert json.loads(output(session)) == json.loads(printed.stdout)

    def sent(server):
        return [(path, headers | {"Host": ""}, content) for path, headers, content in server.received]

    assert sent(hooked) == sent(bare)


def test_each_model_call_is_recorded_once_and_exactly(runs):
    _, _, session, server = runs
    assert [request_body(call) for call in session.calls] == server.requests[:-2]
    assert session.warnings == ()


@pytest.mark.parametrize("client", CLIENTS)
def test_replies(calls, client):
    for way in ("plain", "stream", "gzip", "br", "zstd"):
        call = calls[f"{client} {way}"]
        assert (call.error, call.status, call.reply[0].text) == (None, 200, ANSWER), way
        assert call.seconds > 0
    assert calls[f"{client} refused"].status == 401
    assert "Error" in calls[f"{client} dropped"].error
    assert calls[f"{client} abandoned"].response.startswith(b"data: ")
    assert calls[f"{client} abandoned"].error


def test_no_header_key_or_other_traffic_is_stored(runs):
    lines = [line for line in Path(runs[2].path).read_text().splitlines() if '"type":"output"' not in line]
    for text in ("key-in-the", "other-header", "header-of-reply", "other traffic", "key="):
        assert text not in "".join(lines)


def test_a_request_is_on_disk_and_its_first_chunk_delivered_while_the_reply_goes_on(tmp_path):
    hold = threading.Event()
    source = """
        body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
        with httpx.stream("POST", sys.argv[1] + "/chat/completions", json=body, verify=False) as reply:
            for line in reply.iter_lines():
                print(line)
    """
    with ModelServer([{"content": ANSWER, "hold": hold}]) as server:
        recording = Recording([script(tmp_path, ASK, source), server.url], tmp_path / "t", python=sys.executable)
        until(lambda: "data:" in output(load(recording.path)))
        assert [call.pending for call in load(recording.path).calls] == [True]
        hold.set()
        assert recording.wait() == 0
    assert load(recording.path).calls[0].reply[0].text == ANSWER


def test_many_processes_threads_and_streams_share_one_trace(tmp_path):
    source = """
        import asyncio, subprocess
        from concurrent.futures import ThreadPoolExecutor

        async def streams():
            async with httpx.AsyncClient(verify=False, timeout=60) as client:
                bodies = [
                    {"model": "m", "messages": [{"role": "user", "content": f"stream {n}"}], "stream": True}
                    for n in range(100)
                ]
                await asyncio.gather(*(client.post(sys.argv[1] + "/chat/completions", json=body) for body in bodies))

        def threads(name):
            with ThreadPoolExecutor(5) as pool:
                list(pool.map(ask, [f"{name} {n} " + "x" * 20_000 for n in range(10)]))

        if sys.argv[2:]:
            threads("spawned")
            sys.exit()
        ask("before the fork")
        spawned = subprocess.Popen([sys.executable, *sys.argv, "again"])
        for name in ("first fork", "second fork"):
            if not os.fork():
                threads(name)
                os._exit(0)
        asyncio.run(streams())
        spawned.wait(), os.wait(), os.wait()
    """
    with ModelServer(lambda request: "To: " + request["messages"][0]["content"][:20]) as server:
        session = recorded(tmp_path, script(tmp_path, ASK, source), server.url)
    assert len({call.view.last.text for call in session.calls}) == len(session.calls) == len(server.requests) == 131
    assert all(call.reply[0].text == "To: " + call.view.last.text[:20] for call in session.calls)
    assert session.warnings == ()


def test_one_module_under_two_names_mock_transports_and_refused_connections(tmp_path):
    source = """
        import httpx2, socket
        httpx2.alias_httpx()
        import httpx
        body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
        answer = {"choices": [{"message": {"role": "assistant", "content": "Mocked."}}]}
        client = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200, json=answer)))
        assert client.post("http://localhost/v1/chat/completions", json=body).json() == answer
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            httpx.post(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1/chat/completions", json=body, verify=False)
    """
    session = recorded(tmp_path, script(tmp_path, source))
    mocked, failed = session.calls
    assert mocked.reply[0].text == "Mocked."
    assert failed.error.startswith("ConnectError")
    assert session.script.exit_status == 1
