import pytest
from hypothesis import given

from sample_runs import TRACES
from sessions import load
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import KINDS, all_findings, find, problems
from sessions.model import Session
from sessions.simulation import simulate
from tests.support.agents import conversations, record, settings


@pytest.mark.parametrize(
    ("sample", "kinds"),
    [
        ("default", ["reread", "no_answer"]),
        ("polling-reused", ["stale_reuse", "no_answer"]),
        ("support-summarized", ["lost_instruction"]),
        ("refunds-timestamp", ["cache_break"]),
        *((healthy, []) for healthy in ("full", "lean", "parallel", "polling", "refunds", "support", "chat")),
    ],
)
def test_the_samples_have_the_problems_that_they_were_made_to_show(sample, kinds):
    run = load(TRACES[sample].path)
    assert [finding.kind for finding in find(run) if finding.severity == "problem"] == kinds
    assert [finding.kind for finding in problems(run)] == kinds


def test_a_trace_with_no_calls_has_no_findings():
    assert find(Inspection(Session(format="wire"))) == []


POLICIES = settings("full", "auto", "ledger", "scoped", "clear", "window", "offload", "summarize", "facts")


@given(conversations(), POLICIES, POLICIES)
def test_findings_are_ranked_and_well_formed(tmp_path_factory, conversation, recorded, simulated):
    run = record(tmp_path_factory.mktemp("run"), conversation, **recorded)
    for inspection in (run, simulate(run, simulated)):
        findings, calls = all_findings(inspection), set(range(len(run.figures)))
        assert [finding.severity for finding in findings] == sorted((f.severity for f in findings), reverse=True)
        reported = [finding.explanation for finding in find(inspection) if finding.severity == "problem"]
        assert [finding.explanation for finding in problems(inspection)] == reported
        for finding in findings:
            assert finding.kind in KINDS.keys() - {"lost_task", "orphan_tool_message", "altered_history", "no_answer"}
            assert list(finding.calls) == sorted(calls.intersection(finding.calls)) != []
            assert finding.evidence.call in calls
            assert (finding.tokens or 0) <= inspection.totals.input_tokens
            assert all(sentence.endswith(".") for sentence in (finding.explanation, finding.cost, finding.fix))
