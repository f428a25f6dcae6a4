import pytest

from sessions.analysis.copies import call_keys, copied_calls
from sessions.chain import EMPTY
from sessions.model import Call, Envelope, Session, Usage


def keys(format, *calls, harness=""):
    made = [
        Call(envelope=Envelope("gemini"), view=EMPTY, identity=identity, usage=Usage(size), started=1e9 + second)
        for identity, size, second in calls
    ]
    return call_keys(Session(format=format, harness=harness, calls=tuple(made)))


@pytest.mark.parametrize(
    ("harness", "size", "second", "copied"),
    [("gemini-cli", 900, 8, True), ("gemini-cli", 901, 8, False), ("gemini-cli", 900, 600, False), ("", 900, 8, False)],
)
def test_a_log_shares_a_call_with_the_recording_of_its_agent_by_size_and_time(harness, size, second, copied):
    files = {
        "log": keys("gemini-cli", ("entry-1", 500, -3000), ("entry-2", 900, 0)),
        "recording": keys("ctxinspect", ("reply-1", size, second), harness=harness),
    }
    assert copied_calls(files) == ({"log": {1}} if copied else {})


def test_two_recordings_of_a_server_that_numbers_its_replies_share_nothing():
    files = {name: keys("ctxinspect", ("reply-1", 900, 0), harness="codex") for name in "ab"}
    assert copied_calls(files) == {}
