"""A log that stops in mid-turn, and one of whose models has no price."""

import json
import re

import pytest

from tests.cli.test_commands import ctxinspect
from tests.support.claude_code import Transcript, use


@pytest.fixture
def log(tmp_path):
    session = Transcript()
    session.user("When do I sow leeks?")
    for step, model in enumerate(["house-7", "claude-sonnet-4-5", "claude-sonnet-4-5"]):
        session.reply(f"m{step}", use(f"t{step}", file_path=f"seeds-{step}.md"), model=model, stop="tool_use")
        session.result(f"t{step}", f"Packet {step}: sow in February.")
    return session.save(tmp_path / "s1.jsonl")


def test_a_log_that_just_ends_is_no_failure(log):
    report = json.loads(ctxinspect("report", log, "--json").stdout)
    assert report["answer"] is None
    assert not [finding for finding in report["findings"] if finding["severity"] == "problem"]
    assert "no answer" not in ctxinspect("report", log).stdout
    assert ctxinspect("check", log).exit_code == 0


def test_tune_marks_a_cost_that_is_a_lower_bound(log):
    assert json.loads(ctxinspect("tune", log, "--json").stdout)["best"]["cost_is_floor"]
    assert re.search(r"^best +≥\$", ctxinspect("tune", log).stdout, re.MULTILINE)
    assert "≥" not in ctxinspect("tune", log, "--price", "house-7=1,2").stdout
