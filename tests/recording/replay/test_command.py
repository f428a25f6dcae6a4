"""`run --replies` as a whole process. The model's address is a server of our own, which counts its connections."""

import os
import subprocess
import sys

import pytest

from sessions.formats import load
from tests.support.model_server import ModelServer
from tests.support.recording import recorded, script

CHAT_LOOP = """
    import sys, openai
    client, messages = openai.OpenAI(base_url=sys.argv[1]), []
    for question in sys.argv[2:]:
        messages.append({"role": "user", "content": question})
        reply = client.chat.completions.create(model="gpt-5-mini", messages=messages).choices[0].message.content
        messages.append({"role": "assistant", "content": reply})
        print(reply)
"""
QUESTIONS = ["Why is checkout down?", "What now?", "Who is told?"]
RECORDED = ["The disk.", "Clear it.", "Everyone."]


class CountingServer(ModelServer):
    connections = 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The trace, and the server that it was recorded from, which goes on listening."""
    folder = tmp_path_factory.mktemp("first")
    answers = dict(zip(QUESTIONS, RECORDED, strict=True))
    with CountingServer(lambda request: answers.pop(request["messages"][-1]["content"], "Live.")) as server:
        keys = {"OPENAI_API_KEY": "made-up-key", "GROQ_API_KEY": "of-a-fallback", "SEARCH_API_KEY": "of-a-tool"}
        yield recorded(folder, script(folder, CHAT_LOOP), server.url, *QUESTIONS, environment=keys).path, server


@pytest.fixture
def server(recording):
    recording[1].connections = 0
    return recording[1]


@pytest.fixture
def rerun(recording, server, tmp_path):
    def rerun(questions, *options, source=CHAT_LOOP, **variables):
        words = ["run", "--python", sys.executable, "-o", "new.jsonl", "--replies", recording[0], *options]
        command = [sys.executable, "-P", "-m", "ctxinspect", *words, script(tmp_path, source), server.url, *questions]
        environment = {"PATH": os.defpath, "HOME": str(tmp_path), **variables}
        done = subprocess.run(command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
        return done, load(tmp_path / "new.jsonl")

    return rerun


def test_a_rerun_needs_no_key_and_opens_no_connection(rerun, server):
    done, session = rerun(QUESTIONS)
    assert (done.returncode, done.stdout.splitlines(), server.connections) == (0, RECORDED, 0)
    assert "tools really run again" in done.stderr
    assert "3 calls answered from the recording" in done.stderr
    assert [call.replayed for call in session.calls] == [True] * 3


def test_placeholders_stand_for_the_models_keys_that_the_recording_had(rerun):
    done, _ = rerun([], source="import os; print(*sorted(name for name in os.environ if name.endswith('_API_KEY')))")
    assert {"GROQ_API_KEY", "OPENAI_API_KEY"} <= set(done.stdout.split())
    assert "SEARCH_API_KEY" not in done.stdout


def test_another_question_stops_it_and_opens_no_connection(rerun, server):
    done, _ = rerun([QUESTIONS[0], "Is it raining?"], OPENAI_API_KEY="made-up")
    assert (done.returncode, done.stdout.splitlines(), server.connections) == (1, RECORDED[:1], 0)
    assert 'call 2 asks "Is it raining?", where call 2 of the recording asks "What now?"' in done.stderr
    assert "fix: The recording has no reply for this call." in done.stderr


def test_no_other_client_or_endpoint_reaches_the_model(rerun, server):
    source = """
        import http.client, socket, sys, urllib.parse, urllib.request, httpx
        url = urllib.parse.urlsplit(sys.argv[1])
        print(httpx.post(sys.argv[1] + "/embeddings", json={"model": "m", "input": "Hi"}).status_code)
        for attempt in (
            lambda: urllib.request.urlopen(sys.argv[1] + "/models"),
            lambda: http.client.HTTPConnection(url.netloc).request("GET", "/"),
            lambda: socket.socket().connect((url.hostname, url.port)),
        ):
            try:
                attempt()
            except OSError:
                print("refused")
    """
    done, session = rerun([], source=source)
    assert (done.stdout.split(), server.connections) == (["400", "refused", "refused", "refused"], 0)
    assert any("/embeddings was refused" in warning for warning in session.warnings)


def test_a_tool_still_reaches_its_own_service(rerun):
    with ModelServer(lambda request: {"body": b"A page."}) as service:
        done, _ = rerun([], source=f"import httpx; print(httpx.get({service.origin!r}).text)")
    assert done.stdout == "A page.\n"


def test_live_from_sends_that_call_and_the_rest(rerun, server):
    sent_before = len(server.requests)
    done, session = rerun(QUESTIONS, "--live-from", "2", OPENAI_API_KEY="made-up")
    assert (done.returncode, done.stdout.splitlines()) == (0, [RECORDED[0], "Live.", "Live."])
    assert len(server.requests) == sent_before + 2
    assert [call.replayed for call in session.calls] == [True, False, False]
    assert "A rerun may cost" in done.stderr
