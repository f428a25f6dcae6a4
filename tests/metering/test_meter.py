import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

from sessions.chain import EMPTY
from sessions.metering.meter import Meter
from sessions.metering.prices import Price, Pricing
from sessions.model import Call, Envelope, Message, Pass, Rope, Text, Usage
from tests.support.chats import system, user
from tests.support.metered import Run, prose, simulated, step, tool

TASK = [system("Investigate."), user("What broke?")]
STEPS = [*TASK, *step("read", prose(2000)), *step("list", prose(300, 1), "c2")]


def counted(call):
    return Meter().measure([replace(call, usage=None, recorded=None)])[0].input_tokens


def test_the_best_case_keeps_what_an_earlier_run_left_in_the_cache():
    call = Run().send([system(prose(2000)), *STEPS[1:]], usage=Usage(4700, 4608, None, 100))
    meter = Meter()
    same, shorter, other = (
        meter.measure([simulated(call, messages)])[0] for messages in (None, call.view.first(2), call.view.since(1))
    )
    assert same.cost_usd == meter.measure([call])[0].cost_usd
    assert 2000 < shorter.cache_read_tokens < shorter.input_tokens
    assert other.cache_read_tokens == 0


def test_reported_usage_wins():
    [figures] = Meter().measure([Run().send(TASK, usage=Usage(2000, 1024, None, 100))])
    assert (figures.input_tokens, figures.source, figures.output_tokens) == (2000, "reported", 100)
    assert (figures.cache_read_tokens, figures.modelled_cache_read_tokens) == (1024, 0)
    assert figures.cost_usd == pytest.approx((976 * 0.25 + 1024 * 0.025 + 100 * 2) / 1e6)
    assert figures.modelled_cost_usd == figures.cost_usd
    assert figures.window == 272_000


def test_a_call_without_usage_anchors_on_its_own_thread():
    run = Run()
    first = run.send(TASK, usage=Usage(500), thread="main")
    side = run.send(TASK[1:], thread="side")
    later = run.send(STEPS, thread="main")
    meter = Meter()
    sizes = [figures.input_tokens for figures in meter.measure(run.calls)]
    assert sizes == [500, counted(side), 500 + counted(later) - counted(first)]
    assert meter.measure([simulated(later)])[0].input_tokens == sizes[2]


def test_a_simulation_adds_the_difference_to_the_recorded_input():
    call = Run().send(STEPS)
    call = replace(call, usage=Usage(counted(call) + 77, output_tokens=9))
    shorter = simulated(call, list(call.view)[:2])
    same, less = Meter().measure([simulated(call), shorter])
    assert (same.input_tokens, less.input_tokens) == (counted(call) + 77, counted(shorter) + 77)
    assert (less.output_tokens, less.source) == (9, "counted")


def test_a_simulation_stays_plausible_when_the_usage_is_far_below_the_count():
    call = Run().send(STEPS, usage=Usage(1200))
    shorter = simulated(call, [*list(call.view)[:2], *list(call.view)[4:]])
    assert 0.4 * counted(shorter) < Meter().measure([shorter])[0].input_tokens < counted(shorter)


@pytest.mark.parametrize("model", ["gpt-5-mini", "claude-sonnet-4-5"])
def test_a_ledger_counts_the_same_in_pieces_as_whole(model):
    pieces = ["Facts already gathered:\n", *(f"- [{n}] read = {prose(300, n)}\n" for n in range(4))]
    call = Run(model).send([*TASK, system("".join(pieces))], usage=Usage(1500))
    ledger = Message("system", (Rope(EMPTY.plus(pieces)),), origin="ledger")
    recorded, again = (Meter().measure([c])[0] for c in (call, simulated(call, [*list(call.view)[:2], ledger])))
    assert again.input_tokens == 1500
    assert again.composition == recorded.composition
    assert again.composition.ledger > 1400


@given(st.integers(1, 10_000), st.integers(0, len(STEPS)), st.booleans())
def test_the_parts_add_up(reported, length, as_log):
    call = Run().send(STEPS, {"tools": [tool("read")]}, usage=Usage(reported))
    call = replace(call, envelope=Envelope("openai-chat")) if as_log else call
    meter = Meter()
    for each in (call, simulated(call, list(call.view)[:length])):
        [figures] = meter.measure([each])
        assert sum(astuple(figures.composition)) == figures.input_tokens
        assert min(astuple(figures.composition)) >= 0
        assert sum(meter.by_tool(each).values()) == figures.composition.tool_results


def test_only_what_the_file_lacks_is_unrecorded():
    call = Run().send(STEPS)
    exact = replace(call, usage=Usage(counted(call) + 6))
    logged = replace(call, envelope=Envelope("openai-chat"), usage=Usage(counted(call) + 600))
    assert [figures.composition.unrecorded for figures in Meter().measure([exact, logged])] == [0, 600]


def test_the_pieces_of_a_request_can_be_asked_for():
    call, meter = Run().send(STEPS, {"tools": [tool("read")]}), Meter()
    [figures] = meter.measure([call])
    assert list(meter.by_tool(call)) == ["read", "list"]
    assert meter.tool_tokens(call) + sum(meter.message_tokens(call, m) for m in call.view) + 2 == figures.input_tokens
    assert meter.text_tokens(call, "hello world") == 2
    assert (meter.rates(call).fresh, meter.rates(call).cached) == pytest.approx((0.25e-6, 0.025e-6))


def test_output_is_counted_from_the_reply_or_else_unknown():
    run = Run()
    run.send(TASK, reply=(Message("assistant", (Text(prose(12)),)),))
    run.send(TASK, pending=True)
    run.send(TASK, usage=Usage(30, output_tokens=1, output_is_floor=True))
    answered, waiting, placeholder = Meter().measure(run.calls)
    assert 12 <= answered.output_tokens <= 16
    assert waiting.output_tokens is None
    assert [figures.cost_is_floor for figures in (answered, waiting, placeholder)] == [False, True, True]


def test_unknown_is_not_zero_but_a_refusal_is():
    run = Run("house-model")
    run.send(TASK, usage=Usage(30, output_tokens=5))
    refused = run.send(TASK, error="rate limit", status=429)
    run.send(TASK, usage=Usage(30, output_tokens=5, cost_usd=0.5))
    meter = Meter()
    assert [figures.cost_usd for figures in meter.measure(run.calls)] == [None, 0, 0.5]
    assert meter.measure([simulated(refused)])[0].cost_usd == 0
    assert meter.rates(refused) is None


def test_a_call_with_neither_messages_nor_usage_is_unknown():
    blank = Call(envelope=Envelope("openai-chat", "gpt-5"), view=EMPTY, view_missing=True)
    unknown, known = Meter().measure([blank, replace(blank, usage=Usage(90, output_tokens=1))])
    assert (unknown.input_unknown, unknown.cost_usd) == (True, None)
    assert (known.input_unknown, known.composition.unrecorded) == (False, 90)


def test_passes_are_billed_on_top():
    meter = Meter(Pricing({"big": Price(10, 0), "small": Price(1, 0)}))
    million = Usage(1_000_000, output_tokens=0)

    def cost(*models):
        call = Run("big").send(TASK, usage=million, passes=tuple(Pass("summary", name, million) for name in models))
        [figures] = meter.measure([call])
        return figures.cost_usd, figures.unpriced

    assert cost() == (pytest.approx(10), ())
    assert cost("", "small") == (pytest.approx(21), ())
    assert cost("nameless") == (pytest.approx(10), ("the model nameless",))


def test_repricing_brings_prices_window_and_cache_rules():
    run = Run()
    run.send(STEPS[:4], usage=Usage(2200, 0, None, 10, cost_usd=9.0))
    run.send(STEPS, usage=Usage(2600, 2048, None, 10))
    first, second = Meter(Pricing(as_model="claude-sonnet-4-5")).measure(run.calls)
    assert (first.cache_write_tokens, second.cache_read_tokens, first.window) == (2198, 2198, 200_000)
    assert first.cost_usd == pytest.approx((2198 * 3.75 + 2 * 3 + 10 * 15) / 1e6)
    assert Meter(Pricing(as_model="gpt-5")).measure(run.calls)[1].cache_read_tokens == 2048


@pytest.mark.parametrize(("model", "window"), [("claude-sonnet-4-5", 1_000_000), ("gpt-4o", None)])
def test_a_run_that_went_beyond_the_listed_window_had_another(model, window):
    run = Run(model, "anthropic" if "claude" in model else "chat")
    run.send(TASK, usage=Usage(1000))
    run.send(TASK, usage=Usage(450_000))
    assert [figures.window for figures in Meter().measure(run.calls)] == [window, window]


def long_run(length):
    envelope, view, calls = Envelope("openai-chat", "gpt-5", fields={"model": "gpt-5"}), EMPTY, []
    for number in range(length):
        view = view.plus([Message("user", (Text(f"turn {number % 50}"),))])
        calls.append(Call(envelope=envelope, view=view))
    return calls


def test_what_a_simulation_counts_goes_when_it_does():
    calls, meter = long_run(3000), Meter()
    assert meter.measure(calls)[-1].input_tokens == 2 + 3000 * 7
    summary = Message("user", (Text("What was said so far."),))
    references = sys.getrefcount(summary)
    own = meter.for_simulation()
    own.measure([simulated(calls[499], [summary])])
    assert sys.getrefcount(summary) > references
    del own
    gc.collect()
    assert sys.getrefcount(summary) == references


def test_threads_can_share_a_meter():
    calls, meter = long_run(150), Meter()
    runs = [calls, *([simulated(call, list(call.view)[-keep:]) for call in calls] for keep in range(1, 8))]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(meter.measure, runs)) == [Meter().measure(run) for run in runs]
