"""The hook loses no call in silence, and no failure of its own reaches the script."""

import os

import pytest

from sessions.recording.replay.player import Player
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, output, recorded, script

GUARDED = """
    import asyncio, sys, aiohttp, httpx
    from blockbuster import BlockBuster

    async def main(client):
        url = sys.argv[1] + "/chat/completions"
        bodies = [{"model": "m", "messages": [{"role": "user", "content": text}]} for text in ("One?", "Two?")]
        await client.get(sys.argv[1])  # httpx imports more at its first request, which blocks
        BlockBuster().activate()
        print((await client.post(url, json=bodies[0])).json()["choices"][0]["message"]["content"])
        async with aiohttp.ClientSession() as session, session.post(url, json=bodies[1]) as reply:
            print((await reply.json())["choices"][0]["message"]["content"])

    asyncio.run(main(httpx.AsyncClient()))
"""


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def questions(session):
    return [call.view.last.text for call in session.calls if call.reply]


def test_recording_and_rerunning_under_blockbuster(tmp_path, server):
    first = recorded(tmp_path, script(tmp_path, GUARDED), server.url)
    (again := tmp_path / "again").mkdir()
    second = recorded(again, script(again, GUARDED), server.url, player=Player(first.path))
    for session in (first, second):
        assert (output(session), output(session, "stderr")) == ("Hello.\nHello.\n", "")
        assert questions(session) == ["One?", "Two?"]


def test_calls_are_kept_when_the_traces_folder_is_deleted(tmp_path, server):
    (folder := tmp_path / "work").mkdir()
    source = "import shutil; ask('Before'); shutil.rmtree(os.getcwd()); ask('After'); ask('Later')"
    session = recorded(folder, script(tmp_path, ASK, source), server.url)
    assert (questions(session), session.warnings) == (["Before", "After", "Later"], ())


@pytest.mark.skipif(os.getuid() != 0, reason="only root can drop root")
def test_calls_are_kept_when_a_worker_drops_root(tmp_path, server):
    source = """
        ask("As root")
        if not os.fork():
            os.setuid(65534)
            ask("As nobody")
            os._exit(0)
        os.wait()
    """
    session = recorded(tmp_path, script(tmp_path, ASK, source), server.url)
    assert (questions(session), session.warnings) == (["As root", "As nobody"], ())


def test_each_model_call_that_cannot_be_recorded_leaves_a_warning(tmp_path, server):
    source = """
        import contextlib, sys, urllib.request, httpx, openai
        from websockets.sync.client import connect

        origin, asked = sys.argv[1], [{"role": "user", "content": "Hi"}]
        httpx.post(origin + "/v2/chat", json={"model": "command-a", "messages": asked})
        openai.OpenAI(base_url=origin + "/v1", api_key="none").responses.create(model="m", input="Hi", background=True)
        urllib.request.urlopen(origin + "/v1/chat/completions", b"{}")
        with contextlib.suppress(Exception):  # the server speaks no websocket
            connect(origin.replace("http", "ws") + "/v1/realtime", proxy=None)
    """
    session = recorded(tmp_path, script(tmp_path, source), server.origin)
    assert session.script.exit_status == 0, output(session, "stderr")
    for cause, warning in zip(["Cohere", "background", "urllib", "websocket"], session.missing, strict=True):
        assert cause in warning


@pytest.mark.parametrize(
    ("path", "body", "lost"),
    [
        ("messages", {"model": "m", "messages": []}, True),
        ("responses", {"model": "m", "input": "Hi"}, True),
        ("messages", {"to": "+100", "text": "Hi"}, False),
    ],
)
def test_a_call_through_urllib_is_told_by_its_body(tmp_path, server, path, body, lost):
    source = f"""
        import contextlib, json, sys, urllib.request
        with contextlib.suppress(OSError):
            urllib.request.urlopen(sys.argv[1] + "/{path}", json.dumps({body}).encode())
    """
    assert bool(recorded(tmp_path, script(tmp_path, ASK, "ask('Hi')", source), server.url).missing) == lost


@pytest.mark.parametrize("breakage", ["", "sys.modules['_ctxinspect.taps'] = None"])
def test_a_client_that_cannot_be_tapped_counts_as_lost_calls(tmp_path, server, breakage):
    (tmp_path / "aiohttp.py").write_text("")
    session = recorded(tmp_path, script(tmp_path, ASK, "ask('Hi')", breakage, "import aiohttp"), server.url)
    assert session.script.exit_status == 0
    assert ["aiohttp" in reason for reason in session.missing] == [True]
