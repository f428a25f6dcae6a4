"""The files in native/ are a promise: every later release reads them. Add to them, and never change one."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.errors import TraceError
from sessions.formats import Loader, load
from sessions.formats.native.reader import NEWEST_VERSION
from sessions.formats.native.store import LOST
from sessions.model import ScriptInfo, ToolRun
from sessions.providers import request_body
from sessions.recording.portable.tracefile import RERUN_VERSION

RECORDED = Path(__file__).with_name("native") / "version-1.jsonl"
SAVED = RECORDED.with_stem("version-1-saved")


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def loaded(folder, entries):
    (folder / "t.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return load(folder / "t.jsonl")


def test_a_recording_in_version_1():
    session = load(RECORDED)
    asking, refused, timed_out, answering = session.calls
    assert (session.format, session.exact, session.warnings) == ("ctxinspect", True, ())
    question, tools = {"role": "user", "content": "Why is the café closed?"}, records(RECORDED)[4]["value"]
    assert request_body(asking) == {"model": "gpt-5-mini", "messages": [question], "tools": tools, "x_unknown": [1]}
    assert (asking.started, asking.seconds, asking.usage.input_tokens) == (1790000001.0, 0.5, 50)
    assert (refused.envelope.api, refused.status, refused.response) == ("anthropic", 503, b"Busy \xff")
    assert [message.text for message in refused.view] == ["Be brief.", "Name this chat."]
    assert timed_out.error == "ReadTimeout"
    ledger = (
        "Facts already gathered:\n- [1] read({}) = The oven broke on Monday.\n- [2] read({}) = No part until Friday."
    )
    assert request_body(answering)["messages"] == [question, {"role": "system", "content": ledger}]
    assert answering.reply[0].text == "The oven broke."
    assert session.script == ScriptInfo(
        command=("agent.py", "--fast"),
        directory="/srv/app",
        python="/srv/app/.venv/bin/python",
        output=(("stdout", "reading\n"),),
        exit_status=0,
        settings={"policy": "ledger", "keep_result_chars": 40},
        outcome="answer",
        tool_runs={"c1": ToolRun(0.25, reused=True)},
        layers=({"name": "task", "priority": 5, "tokens": 7},),
        stand_in=True,
    )


def test_a_saved_session_in_version_1():
    session = load(SAVED)
    first, simulated = session.calls
    assert (session.exact, session.compactions, session.warnings) == (False, 1, ())
    assert (first.usage.input_tokens, first.tool_calls[0].name, first.unsent[0].results[0].name) == (90, "read", "read")
    assert [message.text for message in simulated.view] == [
        "Why?",
        "Facts already gathered:\n- [1] read({}) = The oven",
    ]
    assert (len(simulated.recorded.view), simulated.recorded.usage.input_tokens) == (3, 120)


def test_a_newer_version_says_to_upgrade(tmp_path):
    assert RERUN_VERSION == NEWEST_VERSION
    with pytest.raises(TraceError, match=r"t\.jsonl.*upgrade ctxinspect"):
        loaded(tmp_path, [{"type": "trace", "format": "ctxinspect", "version": NEWEST_VERSION + 1}, {"type": "novel"}])


def test_unknown_records_and_fields_are_passed_over(tmp_path):
    entries = [entry | {"novel": 1} for entry in records(RECORDED)]
    session = loaded(tmp_path, [*entries, {"type": "novel"}, {"type": "novel", "writer": "a1", "value": 1}])
    assert (len(session.calls), session.warnings) == (4, ())


def test_a_trace_cut_at_any_byte_has_all_its_finished_calls(tmp_path):
    data, path = RECORDED.read_bytes(), tmp_path / "t.jsonl"
    ends = [position for position, byte in enumerate(data) if byte == ord("\n")]
    inside_a_character = data.index("é".encode()) + 1
    for size in {*range(ends[0], len(data), 13), *ends, *(end - 1 for end in ends[1:]), inside_a_character}:
        path.write_bytes(data[:size])
        whole = data[: data.rfind(b"\n", 0, size + 1)]
        try:
            calls = load(path).calls
        except TraceError as error:  # only while the cut line is all that could have been a call
            assert "cut short" in str(error)
            calls = ()
        assert len(calls) == whole.count(b'"type":"request"'), size
        assert sum(not call.pending for call in calls) == whole.count(b'"type":"response"'), size


def test_a_broken_line_costs_at_most_its_own_call(tmp_path):
    lines, path = RECORDED.read_bytes().splitlines(keepends=True), tmp_path / "t.jsonl"
    for number, line in enumerate(lines):
        path.write_bytes(b"".join([*lines[:number], line[:20] + b"\n", *lines[number + 1 :]]))
        session = load(path)
        assert len(session.calls) == (3 if b'"type":"request"' in line else 4)
        assert f"line {number + 1} " in session.warnings[0]


def test_a_missing_message_is_shown_as_missing(tmp_path):
    session = loaded(tmp_path, [entry for entry in records(RECORDED) if "café" not in str(entry)])
    assert session.calls[0].view.last.text == LOST
    assert "a message of call 1 is missing" in session.warnings[0]


def test_following_keeps_finished_calls_and_completes_the_rest(tmp_path):
    lines, path = RECORDED.read_bytes().splitlines(keepends=True), tmp_path / "t.jsonl"
    path.write_bytes(b"".join(lines[:10]))
    loader = Loader(path)
    loader.poll()
    waiting, refused = loader.session().calls
    with path.open("ab") as file:
        file.writelines(lines[10:])
    loader.poll()
    assert (waiting.pending, loader.session().calls[0].pending) == (True, False)
    assert loader.session().calls[1].view is refused.view


def test_references_cannot_unpack_without_bound(tmp_path):
    header, request = records(RECORDED)[0], records(RECORDED)[6]
    with pytest.raises(TraceError, match="no messages 1 to"):
        loaded(tmp_path, [header, request | {"messages": [[1, 10**12]]}])


@given(st.sampled_from([RECORDED, SAVED]), st.data())
def test_any_mutation_gives_a_session_or_our_own_error(tmp_path_factory, path, data):
    entries = records(path)
    for _ in range(4):
        place = entries
        while place:
            key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
            if isinstance(place[key], (dict, list)) and place[key] and data.draw(st.integers(0, 4)):
                place = place[key]
                continue
            place[key] = data.draw(st.sampled_from([None, -1, 3, 10**30, "", "\ud800", [], [[]], {}, True]))
            break
    with suppress(TraceError):
        assert all(
            message.role for call in loaded(tmp_path_factory.mktemp("t"), entries).calls for message in call.view
        )


@pytest.mark.parametrize("path", [RECORDED, SAVED])
@pytest.mark.parametrize("damage", [lambda entry: entry.pop("writer"), lambda entry: entry.update(type="quest")])
def test_a_record_that_lost_its_writer_or_type_counts_as_missing(tmp_path, path, damage):
    for position, entry in enumerate(records(path)):
        if "writer" in entry:
            entries = records(path)
            damage(entries[position])
            with suppress(TraceError):  # no call may be left
                assert loaded(tmp_path, entries).missing, entry
