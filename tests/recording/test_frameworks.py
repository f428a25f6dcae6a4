"""Real SDKs and frameworks against a loopback model: each exported request is the one that the server received."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from inspector.cli import main
from tests.support.model_server import ModelServer
from tests.support.recording import output, recorded

SCRIPTS = Path(__file__).with_name("scripts")
PROMPTISE = [python for python in os.environ.get("CTXINSPECT_TEST_PROMPTISE", "").split(os.pathsep) if python]
READING = [*({"tool_calls": [{"name": "read_page", "arguments": {"number": n}}]} for n in range(9)), "It says words."]


def exported_requests(session):
    wire = Path(session.path).with_name("wire.jsonl")
    result = CliRunner().invoke(main, ["export", session.path, "--to", "wire", "-o", str(wire)])
    assert result.exit_code == 0, result.output
    return [json.loads(line)["request"] for line in wire.read_bytes().splitlines()]


def test_provider_sdks(tmp_path):
    with ModelServer([{"status": 500}, *["Hello there."] * 14]) as server:
        session = recorded(tmp_path, SCRIPTS / "sdks.py", server.origin)
    assert session.script.exit_status == 0, output(session, "stderr")
    assert exported_requests(session) == server.requests
    retried, *answered = session.calls
    assert retried.status == 500
    assert [(call.error, call.reply[0].text, call.usage.output_tokens) for call in answered] == [
        (None, "Hello there.", 7)
    ] * 14
    assert {call.envelope.api for call in answered} == {"openai-chat", "anthropic", "gemini"}
    assert session.warnings == ()
    assert "the-key-of-this-test" not in Path(session.path).read_text()


def test_langchain_create_agent(tmp_path):
    with ModelServer(READING) as server:
        session = recorded(tmp_path, SCRIPTS / "langchain_agent.py", server.url)
    assert output(session) == "It says words.\n", output(session, "stderr")
    assert exported_requests(session) == server.requests


@pytest.mark.skipif(not PROMPTISE, reason="set CTXINSPECT_TEST_PROMPTISE to what .ci/environments prints")
@pytest.mark.parametrize("python", PROMPTISE)
def test_promptise(tmp_path, python):
    with ModelServer(READING) as server:
        session = recorded(tmp_path, SCRIPTS / "promptise_agent.py", server.url, python=python)
    assert "It says words." in output(session), output(session, "stderr")
    assert exported_requests(session) == server.requests
    assert any(message.origin == "ledger" for message in session.calls[-1].view)
