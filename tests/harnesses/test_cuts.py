import pytest

from sessions.analysis.inspection import Inspection
from sessions.formats import load
from sessions.harnesses.cuts import noticed_cut, tool_cut
from sessions.model import Message, Text, ToolCall
from tests.support.agents import document
from tests.support.claude_code import Transcript, text, use

HALF = document("log", 6000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{HALF}\n\n... [412 lines truncated] ...", "left out 412 lines"),
        (f"{HALF}\n\n... [1,200 characters truncated] ...\n\n{HALF}", "left out 1,200 characters"),
        ("<persisted-output>\nOutput too large (32.5KB). Full output saved to: x", "cut it from 32 kilobytes"),
        ("File content (31000 tokens) exceeds maximum allowed tokens (25000).", "cut it from 31,000 tokens"),
        ("a.py\n(Results are truncated. Consider using a more specific path or pattern.)", "cut it"),
        (f"Total output lines: 900\n{HALF}…77 tokens truncated…{HALF}", "left out 77 tokens"),
        (f"{HALF}\n[... omitted 44 of 300 lines ...]\n{HALF}", "left out 44 lines"),
        (f"{HALF}\n<elided_chars>\n950 characters elided\n</elided_chars>\n{HALF}", "left out 950 characters"),
        (
            f"{HALF}<response clipped>\n<NOTE>Too long. 31 characters were elided. Ask less.</NOTE>",
            "left out 31 characters",
        ),
        (f"{HALF}<response clipped><NOTE>Only part is shown.</NOTE>{HALF}", "cut it"),
        (f"{HALF}\n\n[Result cut: showing 6,000 of 9,000 characters.]", "cut it from 9,000 characters"),
        (f"Output too large. Showing first 8,000 and last 32,000 characters. See: x\n{HALF}", "cut it"),
        (f"...output truncated...\n\nFull output saved to: x\n\n{HALF}", "cut it"),
        (f"<system-reminder>[Truncated: PARTIAL view — showing lines 1-9]</system-reminder>\n{HALF}", "cut it"),
    ],
    ids=range(14),
)
def test_a_marker_in_its_place_says_what_was_cut(text, words):
    cut = tool_cut(text)
    assert cut.words == f"the tool {words}"
    assert 0 <= cut.start < cut.end <= len(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        HALF,
        'assert out == "... [3 lines truncated] ..."',
        f"... [3 lines truncated] ...\n{HALF}",
        f"{HALF}\n<persisted-output>\nOutput too large (32.5KB)",
        'MARKER = "…5 tokens truncated…"',
        "Original token count: 52\nOutput:\nfine",
        f"{HALF}... [truncated, 9000 total chars]",
    ],
    ids=range(8),
)
def test_a_quoted_or_misplaced_marker_is_no_cut(text):
    assert tool_cut(text) is None


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_notice_after_the_results_says_which_file_was_cut(role):
    notice = Message(role, (Text("[Truncated: PARTIAL view — /plot/log.md: showing lines 1-90 of 1501 total."),))
    log, seeds = (ToolCall("t", "Read", f'{{"file_path": "/plot/{name}.md"}}') for name in ("log", "seeds"))
    assert noticed_cut(log, [notice]).words == "the tool cut it from 1,501 lines"
    assert noticed_cut(seeds, [notice]) is None


def test_a_result_knows_the_notice_that_came_with_it(tmp_path):
    session = Transcript()
    session.user("Read the log.")
    session.reply("m1", use("t1", file_path="/plot/log.md"))
    session.result("t1", "1\tSown.")
    notice = "<system-reminder>\n[Truncated: PARTIAL view — /plot/log.md: showing lines 1-1 of 9 total."
    session.add("attachment", attachment={"type": "read_truncation_notice"}, rendered=[{"content": notice}])
    session.reply("m2", text("It is long."))
    question, result = Inspection(load(session.save(tmp_path / "s1.jsonl"))).items("main").all
    assert (question.cut, result.cut.words) == (None, "the tool cut it from 9 lines")
