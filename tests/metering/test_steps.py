"""Sizes from the bill, against a made-up provider whose tokenizer is unlike ours."""

import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions.metering.meter import Meter
from sessions.model import Envelope, Session, Usage
from tests.support.chats import user
from tests.support.metered import Run, prose, simulated

START = 3000
"""What the provider bills for a request with the task alone."""


def step(number, result, thought=""):
    thinking = [{"type": "thinking", "thinking": thought, "signature": f"s{number}"}] if thought else []
    call = {"type": "tool_use", "id": f"c{number}", "name": "read", "input": {"page": number}}
    answer = {"type": "tool_result", "tool_use_id": f"c{number}", "content": result}
    return [{"role": "assistant", "content": [*thinking, call]}, {"role": "user", "content": [answer]}]


def billed_run(words, rates):
    """A run whose step N holds `words[N]` words, each billed as `rates[N]` tokens; and the size of each step."""
    run = Run("claude-sonnet-4-5", "anthropic")
    messages = [user("What broke?")]
    sizes = [50 + round(count * rate) for count, rate in zip(words, rates, strict=True)]
    run.send(messages, usage=Usage(START, output_tokens=40))
    for number, count in enumerate(words):
        messages = [*messages, *step(number, prose(count, number))]
        run.send(messages, usage=Usage(START + sum(sizes[: number + 1]), output_tokens=40))
    return run, sizes


def meter_of(calls, exact=True):
    return Meter().for_recording(Session(format="wire", calls=tuple(calls), exact=exact))


@given(st.integers(0, 999), st.sets(st.integers(0, 7)))
def test_dropping_steps_saves_exactly_what_they_added(seed, dropped):
    chance = random.Random(seed)
    run, sizes = billed_run([chance.randint(20, 900) for _ in range(8)], [chance.uniform(1, 2.2) for _ in range(8)])
    last = run.calls[-1]
    kept = [message for at, message in enumerate(last.view) if (at - 1) // 2 not in dropped]
    saved = last.usage.input_tokens - meter_of(run.calls).input_tokens(simulated(last, kept))
    assert saved == sum(sizes[number] for number in dropped)


def test_a_shortened_result_keeps_the_rate_that_its_bill_showed():
    run, _ = billed_run([2000, 2000, 2000], [1.2, 2.4, 1.2])
    last = run.calls[-1]
    messages = list(last.view)
    [result] = messages[4].parts
    messages[4] = replace(messages[4], parts=(replace(result, text=result.text[: len(result.text) // 4]),))
    saved = last.usage.input_tokens - meter_of(run.calls).input_tokens(simulated(last, messages))
    assert saved == pytest.approx(1500 * 2.4, rel=0.03)


def test_a_call_without_usage_is_estimated_with_the_runs_factor():
    run, sizes = billed_run([1000] * 5, [1.8] * 5)
    run.calls[-1] = replace(run.calls[-1], usage=None)
    *_, before, last = meter_of(run.calls).measure(run.calls)
    assert last.source == "estimated"
    assert last.input_tokens - before.input_tokens == pytest.approx(sizes[-1], rel=0.03)


def test_what_a_log_lacks_of_a_step_is_unrecorded_and_not_laid_on_its_result():
    run, _ = billed_run([1000, 1000, 20, 1000], [1.3, 1.3, 400, 1.3])
    log = Envelope("anthropic", "claude-sonnet-4-5", fields={"effort": "high"})
    calls = [replace(call, envelope=log) for call in run.calls]
    *_, before, after, _ = (each.composition for each in meter_of(calls, exact=False).measure(calls))
    assert after.tool_results - before.tool_results < 200
    assert after.unrecorded - before.unrecorded > 7700


def test_results_that_the_server_cleared_count_again_when_a_simulation_keeps_them():
    run, sizes = billed_run([2000, 2000, 2000], [1.5] * 3)
    whole = run.calls[-1].usage.input_tokens
    run.calls[-1] = cleared = replace(run.calls[-1], cleared_results=2, usage=Usage(whole - 6000))
    meter = meter_of(run.calls)
    assert meter.measure(run.calls)[-1].composition.tool_results == pytest.approx(sizes[-1], rel=0.05)
    assert meter.input_tokens(replace(cleared, usage=None, recorded=cleared)) == whole - 6000
    uncleared = replace(cleared, usage=None, recorded=cleared, cleared_results=0)
    assert meter.input_tokens(uncleared) == pytest.approx(whole, rel=0.01)


CLEARS_THINKING = {"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": {"value": 1}}]}}


@pytest.mark.parametrize(
    ("model", "body", "kept"),
    [("claude-sonnet-4-5", {}, False), ("claude-opus-4-5", {}, True), ("claude-opus-4-5", CLEARS_THINKING, False)],
)
def test_claudes_thinking_outlasts_the_turn_by_the_models_rule(model, body, kept):
    run = Run(model, "anthropic")
    turn = [user("What broke?"), *step(0, "ok", prose(2000))]
    run.send(turn, body)
    run.send([*turn, {"role": "assistant", "content": "The disk."}, user("Why?")], body)
    during, after = Meter().measure(run.calls)
    assert during.input_tokens > 2000
    assert (after.input_tokens > 2000) == kept


@pytest.mark.parametrize(
    ("model", "body", "kept"),
    [("gpt-5.4", {}, False), ("gpt-5.6-sol", {}, True), ("gpt-5.4", {"reasoning": {"context": "all_turns"}}, True)],
)
def test_openais_reasoning_outlasts_the_turn_by_the_models_rule(model, body, kept):
    reasoning = {"type": "reasoning", "encrypted_content": "A" * 14_000, "summary": []}
    call = Run(model, "responses").send([user("What broke?"), reasoning, user("Why?")], body)
    assert (Meter().input_tokens(call) > 2000) == kept


def test_the_bill_overrules_the_models_rule_for_reasoning():
    run = Run("claude-opus-4-5", "anthropic")
    turn = [user("What broke?"), *step(0, "ok", prose(2000))]
    run.send(turn[:1], usage=Usage(START))
    run.send(turn, usage=Usage(START + 2500))
    last = run.send([*turn, {"role": "assistant", "content": "The disk."}, user("Why?")], usage=Usage(START + 90))
    without_step = [message for at, message in enumerate(last.view) if at not in (1, 2)]
    assert START - 100 < meter_of(run.calls).input_tokens(simulated(last, without_step)) < START + 90


def test_a_billed_run_needs_neither_the_vocabulary_nor_a_second_import_of_the_prices():
    script = """
import sys
from tests.metering.test_steps import billed_run, meter_of
calls = billed_run([500, 500], [1.3, 1.3])[0].calls
print(meter_of(calls).measure(calls)[-1].cost_usd, *sorted({"tiktoken", "genai_prices"} & set(sys.modules)))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script], text=True).split() for _ in range(2))
    assert first == [second[0], "genai_prices"]
    assert len(second) == 1


def test_the_first_bill_sizes_the_system_prompt_and_the_steps_do_not():
    run = Run("claude-sonnet-4-5", "anthropic")
    body = {"system": prose(3000), "context_management": {"edits": []}}
    run.send([user("What broke?")], body, usage=Usage(4000))
    run.send([user("What broke?"), *step(0, prose(1000), "Read it.")], body, usage=Usage(7000))
    first, second = (figures.composition for figures in meter_of(run.calls).measure(run.calls))
    assert first.system == pytest.approx(3990, abs=20)
    assert second.system == pytest.approx(first.system, abs=5)
