import pytest

from sessions import api
from sessions.simulation import simulate
from tests.support.agents import document
from tests.support.claude_code import Transcript, text, use
from tests.support.runs import found, logged

CAP = "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS"


@pytest.mark.parametrize(("version", "warned"), [("2.1.17", True), ("2.1.99", True), ("2.1.178", False)])
def test_older_versions_are_warned_that_a_read_over_the_cap_fails(tmp_path, version, warned):
    session = Transcript(version=version)
    session.user("When do I sow leeks?")
    session.reply("m", use("t", file_path="seeds.md"))
    session.result("t", document("seeds", 60_000))
    for number in range(12):
        session.reply(f"m{number}", text("In February."), cache_read_input_tokens=20_000 + 50 * number)
        session.user(f"And in bed {number}?")
    run = logged(tmp_path, session.lines)
    (finding,) = found(run, "oversized_result")
    assert CAP in finding.fix
    notes = " ".join(api.report(simulate(run, finding.changes))["notes"])
    assert ["exceeds maximum allowed tokens" in words for words in (finding.fix, notes)] == [warned, warned]
