import pytest

from sessions.simulation import simulate
from tests.support.agents import document, exchanges, record
from tests.support.runs import billed, doing, found, logged


def test_a_large_result_is_a_hint_that_a_cap_removes(tmp_path):
    run = record(tmp_path, doing(("dump", "all", document("all", 30_000)), ("read", "a", document("a"))))
    (finding,) = found(run, "oversized_result")
    assert (finding.severity, finding.calls, finding.evidence.item.tool) == ("hint", (1,), "dump")
    assert (finding.cause, finding.remedy.name) == ("large_result", "CAP_RESULTS")
    assert found(simulate(run, {"tool_caps": {"dump": 4000}}), "oversized_result") == []


@pytest.mark.parametrize(("place", "cap"), [(0.2, 15_000), (0.6, 22_000), (0.9, None)])
def test_a_cap_is_advised_only_if_it_hides_nothing_that_the_run_used(tmp_path, place, cap):
    text = document("all", 30_000)
    at = int(place * len(text))
    dump = ("dump", "all", f"{text[:at]} ticket TCK-48213 {text[at:]}")
    reads = (("read", name, document(name, 200)) for name in "abcdef")
    run = record(tmp_path, doing(dump, *reads, answer="See TCK-48213."), model="gpt-4o")
    (finding,) = found(run, "oversized_result")
    assert finding.changes == ({"tool_caps": (("dump", cap),)} if cap else {})
    assert ("hides no fact" if cap else "hides facts") in finding.fix


def test_the_same_text_from_two_calls_is_a_duplicate_while_both_are_in_view(tmp_path):
    run = record(tmp_path, doing(("read", "a", document("a")), ("read", "link", document("a"))))
    (finding,) = found(run, "duplicate")
    assert finding.explanation == "From call 3, read(link) was in view beside the same text from read(a)."
    assert found(simulate(run, {"policy": "clear", "keep_results": 1}), "duplicate") == []


@pytest.mark.parametrize(("growth", "told"), [(20_000, True), (5_000, False)])
def test_a_context_that_grows_far_past_a_usual_window(tmp_path, growth, told):
    talk = exchanges(doing(*(f"And shelf {n}?" for n in range(29))))
    lines = [billed(n, sent, n * growth, (n + 1) * growth) for n, (sent, _) in enumerate(talk)]
    findings = found(logged(tmp_path, lines), "long_context")
    assert [(finding.minor, finding.calls[0]) for finding in findings] == ([(False, 9)] if told else [])
    assert all(finding.tokens == pytest.approx(20_000 * 210, rel=0.01) for finding in findings)
