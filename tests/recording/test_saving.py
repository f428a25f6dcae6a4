"""A saved session loads back with the same views and figures."""

import pytest
from msgspec.structs import asdict, replace

import sample_runs
import sessions
from sessions.analysis.inspection import Inspection
from sessions.chain import EMPTY
from sessions.errors import InputError
from sessions.formats import load
from sessions.model import (
    Call,
    Envelope,
    Message,
    Opaque,
    Pass,
    Rope,
    ScriptInfo,
    Session,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    ToolRun,
    Usage,
)
from sessions.providers import request_body, response_body
from sessions.recording.saving import save
from sessions.simulation import simulate


def plain(value):
    """Messages and calls compare by identity, so compare what they hold."""
    if isinstance(value, Call):
        bodies = {"request": request_body(value), "response": response_body(value)}
        return {name: plain(field) for name, field in asdict(value).items()} | bodies
    if isinstance(value, (Message, Envelope)):
        return {name: plain(field) for name, field in asdict(value).items() if name != "raw"}
    if isinstance(value, Rope):
        return list(value.pieces)
    return list(map(plain, value)) if isinstance(value, (tuple, type(EMPTY))) else value


def assert_round_trip(session, path):
    save(session, path)
    loaded = load(path)
    assert plain(loaded.calls) == plain(session.calls)
    for name in ("exact", "limits", "usage", "compactions", "warnings"):
        assert getattr(loaded, name) == getattr(session, name)
    assert loaded.script == session.script
    assert Inspection(loaded).figures == Inspection(session).figures


def test_everything_that_a_foreign_session_can_hold(tmp_path):
    picture = Opaque("image", "image/png, 1 KB", raw=b'{"type":"image"}')
    question = Message("user", (Text("Why? \ud800\u2028"), picture), name="ana", cache_seconds=300)
    asking = Message("assistant", (Opaque("reasoning", "thinking", "Hmm."), ToolCall("c1", "read", "{}")))
    result = Message("tool", (ToolResult("c1", "read", "No such file.", True, (picture,)),))
    envelope = Envelope("anthropic", "claude-sonnet-4-5", (Tool("read", "Read.", b'{"name":"read"}'),))
    usage = Usage(900, 0, 800, 12, cost_usd=0.5, output_is_floor=True)
    first = Call(envelope=envelope, view=EMPTY.plus([question]), reply=(asking,), usage=usage, unsent=(result,))
    summary = Message("user", (Text("So far."),), origin="summary")
    calls = (
        replace(first, thread="main", model="claude-sonnet-4-5", started=1.5, seconds=2.0),
        Call(envelope=envelope, view=EMPTY, view_missing=True, thread="helper", error="Overloaded", status=529),
        replace(first, thread="main", view=EMPTY.plus([summary]), compaction="auto", passes=(Pass("sum", "m", usage),)),
    )
    run = ScriptInfo(
        command=("a.py",),
        proxied=("MY_URL",),
        output=(("stdout", "Hi\n"),),
        exit_status=0,
        settings={"policy": "full"},
        outcome="answer",
        tool_runs={"c1": ToolRun(0.1, failed=True)},
        layers=({"name": "task", "priority": 5, "tokens": 7},),
        stand_in=True,
    )
    session = Session(
        format="x", calls=calls, exact=False, limits=("No prompt.",), usage=usage, compactions=1, script=run
    )
    assert_round_trip(session, tmp_path / "saved.jsonl")


@pytest.mark.parametrize("changes", [{}, {"keep_result_chars": 300}, {"policy": "summarize"}, {"policy": "clear"}])
def test_a_recording_and_its_simulations(tmp_path, changes):
    run = sessions.load(sample_runs.TRACES["default"].path)
    assert_round_trip((simulate(run, changes) if changes else run).session, tmp_path / "saved.jsonl")
    assert (tmp_path / "saved.jsonl").stat().st_size < 2 * sample_runs.TRACES["default"].path.stat().st_size


def test_a_place_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        save(Session(format="x"), tmp_path / "no such folder" / "saved.jsonl")
