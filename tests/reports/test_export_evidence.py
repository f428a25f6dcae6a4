"""An export lacks what its original lacked, and says so."""

import pytest
from msgspec.structs import replace

from inspector.reports.export import export
from sessions import load
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.check import check
from sessions.masking import Masker
from sessions.model import Pass, Service, Usage
from tests.support.chats import jsonl, run, saved
from tests.support.claude_code import Transcript, short_session, text, use
from tests.support.secrets import KEY

RULES = {"require": ["e"], "fail_on": ["problem"], "max_input": 10**6, "max_cost": 5.0}


def lost_line(folder):
    first, torn, last = (jsonl([record]) for record in run())
    return load(saved(folder, first + torn[:40] + b"\n" + last))


def absent_subagent(folder):
    session = Transcript()
    session.user("Tidy the shed.")
    session.reply("m1", use("t1", "Task", prompt="List the tools."))
    session.result("t1", "A hoe.", toolUseResult={"agentId": "a77"})
    session.reply("m2", text("Done."))
    return load(session.save(folder / "s1.jsonl"))


def with_last_call(folder, **changes):
    session = load(short_session().save(folder / "s1.jsonl")).session
    return Inspection(replace(session, calls=(*session.calls[:-1], replace(session.calls[-1], **changes))))


def absent_messages(folder):
    return with_last_call(folder, view_missing=True, usage=None)


def absent_context(folder):
    return with_last_call(folder, unrecorded="The earlier history is elsewhere.", usage=None)


def dear_pass(folder):
    return with_last_call(folder, passes=(Pass("summary", "claude-sonnet-4-5", Usage(9_000_000, output_tokens=9)),))


def exported(original, to, folder):
    export(original, to, folder / "out", Masker())
    return load(folder / "out")


@pytest.mark.parametrize("to", ["wire", "trace"])
@pytest.mark.parametrize("make", [lost_line, absent_subagent, absent_messages, absent_context, dear_pass])
def test_a_check_that_fails_on_the_original_fails_on_its_export(tmp_path, make, to):
    original = make(tmp_path)
    passed = [verdict.passed for verdict in check(original, **RULES)]
    assert not all(passed)
    assert [verdict.passed for verdict in check(exported(original, to, tmp_path), **RULES)] == passed


@pytest.mark.parametrize("to", ["wire", "trace"])
def test_an_export_keeps_what_the_bodies_do_not_say(tmp_path, to):
    notes = {"thread": "summary", "purpose": "summary", "parent": "main", "service": Service(speed="fast")}
    session = replace(with_last_call(tmp_path, **notes).session, stopped_by="an error", missing=(f"{KEY} is lost",))
    copy = exported(Inspection(session), to, tmp_path).session
    assert {name: getattr(copy.calls[-1], name) for name in notes} == notes
    assert copy.stopped_by == "an error"
    assert [reason.endswith(" is lost") and KEY not in reason for reason in copy.missing] == [True]
