from sessions.simulation import simulate
from tests.support.agents import document, exchanges, reading, record
from tests.support.runs import doing, found, logged


def test_a_large_result_is_a_hint_that_a_cap_removes(tmp_path):
    run = record(tmp_path, doing(("dump", "all", document("all", 30_000)), ("read", "a", document("a"))))
    (finding,) = found(run, "oversized_result")
    assert (finding.severity, finding.calls, finding.evidence.item.tool) == ("hint", (1,), "dump")
    assert (finding.cause, finding.remedy.name) == ("large_result", "CAP_RESULTS")
    assert found(simulate(run, {"tool_caps": {"dump": 4000}}), "oversized_result") == []


def test_the_same_text_from_two_calls_is_a_duplicate_while_both_are_in_view(tmp_path):
    run = record(tmp_path, doing(("read", "a", document("a")), ("read", "link", document("a"))))
    (finding,) = found(run, "duplicate")
    assert finding.explanation == "From call 3, read(link) was in view beside the same text from read(a)."
    assert found(simulate(run, {"policy": "clear", "keep_results": 1}), "duplicate") == []


def test_heavy_tools_that_are_never_called_are_named(tmp_path):
    tools = [{"type": "function", "function": {"name": n, "description": document(n, 900)}} for n in ("read", "page")]
    lines = [{"model": "gpt-5-mini", "tools": tools, "messages": sent} for sent, _ in exchanges(reading("abcde", 200))]
    (finding,) = found(logged(tmp_path, lines), "unused_tools")
    assert finding.explanation.startswith("The model never called page, ")
