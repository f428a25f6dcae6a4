"""Each provider's own client is recorded on loopback, and then rerun on those replies with no key and no model."""

import json
import os
import socket
from pathlib import Path

import pytest

from sessions.recording.replay.framing import framed
from sessions.recording.replay.player import Player
from tests.support.model_server import ModelServer
from tests.support.recording import output, recorded
from tests.support.replies import ANSWER, ARGUMENTS, SPEAKERS, steps

SCRIPT = Path(__file__).parent.parent / "scripts" / "tool_loops.py"
CLIENTS = list(SPEAKERS)
KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs the script with a home of its own, and with made-up keys only if it is not a rerun."""

    def run(origin, way, words, clients=CLIENTS, replies=None):
        folder = tmp_path_factory.mktemp("run")
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("AWS_") or name.endswith("_API_KEY")]:
                patch.delenv(name)
            patch.setenv("HOME", str(folder))
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            if not replies:
                patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
                for name in KEYS:
                    patch.setenv(name, "made-up")
            jobs = [f"{subject}={client}" for subject, client in zip(CLIENTS, clients, strict=False)]
            session = recorded(folder, SCRIPT, origin, way, words, *jobs, player=replies and Player(replies.path))
        assert session.script.exit_status == 0, output(session, "stderr")
        return session, [json.loads(line) for line in output(session).splitlines()]

    return run


@pytest.fixture(scope="module")
def first(run):
    with ModelServer(steps(CLIENTS)) as server:
        return run(server.origin, "whole", 10)[0]


@pytest.fixture(scope="module")
def model():
    """The model's address during the reruns. It would queue any connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="module")
def streamed(run, first, model):
    return run(model[1], "stream", 1010, replies=first)


def said(session):
    return [
        (call.error, [(each.name, json.loads(each.arguments)) for each in call.tool_calls]) for call in session.calls
    ]


def test_every_client_is_recorded(first):
    assert said(first) == [(None, [("read", ARGUMENTS)]), (None, [])] * len(CLIENTS)
    assert {call.usage.input_tokens for call in first.calls} == {500}
    assert [call.envelope.api for call in first.calls[-4::2]] == ["bedrock-converse", "ollama"]
    assert not any(call.replayed for call in first.calls)
    assert first.warnings == ()


def test_whole_replies_are_streamed_with_their_usage_recounted(first, streamed):
    session, printed = streamed
    assert [each[:2] for each in printed] == [[ARGUMENTS, ANSWER]] * len(CLIENTS)
    assert all(1400 < tokens < 2000 for _, _, tokens in printed), printed
    assert said(session) == said(first)
    assert all(call.replayed and not call.identity for call in session.calls)
    assert (session.script.replies, session.warnings) == (first.path, ())


def test_streams_are_served_whole_and_a_rerun_can_be_rerun(run, streamed, model):
    _, printed = run(model[1], "whole", 1010, replies=streamed[0])
    assert printed == streamed[1]


def test_a_reply_is_served_in_another_api(run, first, model):
    others = [*CLIENTS[3:], *CLIENTS[:3]]
    _, printed = run(model[1], "stream", 10, others, replies=first)
    assert [each[:2] for each in printed] == [[ARGUMENTS, ANSWER]] * len(CLIENTS)


def test_bedrocks_and_ollamas_streams_are_recorded_from_a_connection(run, first, streamed):
    """The frames are ours, and the clients' own parsers vouch for them."""
    clients = ["invoke", "converse", "ollama"]
    replies = []
    for client in clients:
        for position in (0, 1):
            asked = streamed[0].calls[2 * CLIENTS.index(client) + position]
            answer = framed(asked, asked.envelope.url, SPEAKERS[client](position == 0))
            replies.append({"body": answer.content, "content_type": answer.content_type})
    with ModelServer(replies) as server:
        session, printed = run(server.origin, "stream", 10, clients)
    assert printed == [[ARGUMENTS, ANSWER, 500]] * len(clients)
    assert said(session) == said(first)[: len(replies)]
    assert {call.usage.input_tokens for call in session.calls} == {500}


def test_a_rerun_opens_no_connection_to_the_models_address(streamed, model):
    with pytest.raises(BlockingIOError):
        model[0].accept()
