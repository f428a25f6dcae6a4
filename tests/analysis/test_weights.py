import pytest

from sessions import load
from sessions.analysis.weights import by_result, by_tool
from sessions.simulation import simulate
from tests.support.agents import document, exchanges, reading, record, write
from tests.support.runs import doing


def test_an_early_result_outweighs_a_larger_late_one(tmp_path):
    sizes = {"a": 3000, "b": 100, "c": 200, "d": 6000}
    weights = by_result(record(tmp_path, doing(*(("read", n, document(n, size)) for n, size in sizes.items()))))
    assert [(w.label, w.calls, w.index) for w in weights[:2]] == [("read(a)", 4, 1), ("read(d)", 1, 4)]
    assert all(weight.tokens == weight.size * weight.calls for weight in weights)


def test_tools_add_up_to_the_results_in_the_composition(tmp_path):
    run = record(
        tmp_path, doing(*((tool, n, document(n)) for tool, n in zip(["read", "grep"] * 2, "abcd", strict=True)))
    )
    tools = by_tool(run)
    assert [(tool.label, tool.results, tool.calls) for tool in tools] == [("read", 2, 4), ("grep", 2, 3)]
    carried = sum(figures.composition.tool_results for figures in run.figures)
    assert sum(tool.tokens for tool in tools) == pytest.approx(carried, rel=0.02)
    assert 0 < sum(tool.cost_usd for tool in tools) < run.totals.cost_usd


def test_a_simulation_weighs_only_what_it_sends(tmp_path):
    run = record(tmp_path, reading("abcd"))
    cleared = by_result(simulate(run, {"policy": "clear", "keep_results": 1}))
    assert {weight.calls for weight in cleared} == {1}
    first = by_result(simulate(run, {"policy": "ledger", "keep_result_chars": 300}))[0]
    assert first.tokens == pytest.approx(first.size * 1.3, rel=0.02)


def test_an_unknown_price_is_not_zero(tmp_path):
    run = load(write(tmp_path / "run.jsonl", exchanges(reading("ab")), model="home-made"))
    assert [weight.cost_usd for weight in by_result(run) + by_tool(run)] == [None] * 3
