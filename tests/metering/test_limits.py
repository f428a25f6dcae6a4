import pytest
from msgspec.structs import replace

from sessions.catalog.windows import window_of
from sessions.metering.meter import Meter
from sessions.model import Usage
from tests.support.chats import system, user
from tests.support.metered import JUNE_2026, Run, marked, prose, simulated

TASK = [system(prose(5000)), user("What broke?")]


def windows(run):
    return [figures.window for figures in Meter().measure(run.calls)]


def test_gpt_5_sets_part_of_its_window_aside_for_the_reply():
    assert window_of("gpt-5-2025-08-07") == (400_000, 272_000)
    assert window_of("gpt-4o") == (128_000, 128_000)
    assert window_of("gemini-3-pro-preview").input == 1_048_576
    assert window_of("house-model") is None


def test_the_window_that_the_trace_gives_wins():
    run = Run("claude-opus-4-6", "anthropic")
    run.send(TASK, usage=Usage(166_000), window=200_000)
    assert windows(run) == [200_000]


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        ("house-model", "This model's maximum context length is 32768 tokens. However, you requested 40000 tokens."),
        ("gpt-4o", "Input tokens exceed the configured limit of 32768 tokens."),
        ("claude-opus-4-6", "prompt is too long: 40000 tokens > 32768 maximum"),
    ],
)
def test_a_refusal_names_the_window_of_the_whole_run(model, refusal):
    run = Run(model)
    run.send(TASK, usage=Usage(30_000))
    run.send(TASK, error=refusal, status=400)
    assert windows(run) == [32_768, 32_768]


@pytest.mark.parametrize(("read", "lifetime"), [(0, 600), (4992, 86_400)])
def test_a_runs_pauses_show_how_long_its_cache_lasts(read, lifetime):
    run = Run("gpt-5.4")
    run.send(TASK, usage=Usage(5100, 4992))
    run.send([*TASK, user("And now?")], usage=Usage(5110, read), started=JUNE_2026 + 1500)
    meter = Meter()
    assert meter.measure(run.calls)[1].modelled_cache_read_tokens == read
    assert meter.cache_rule(run.calls[0]).lifetime == lifetime


def test_a_miss_after_a_change_says_nothing_of_the_lifetime():
    run = Run("gpt-5.4")
    run.send(TASK, usage=Usage(5100, 4992))
    run.send([system(prose(5000, 1)), TASK[1]], usage=Usage(5100, 0), started=JUNE_2026 + 1500)
    meter = Meter()
    meter.measure(run.calls)
    assert meter.cache_rule(run.calls[0]).lifetime == 86_400


def test_a_simulated_hour_of_cache_outlasts_a_pause_and_costs_more_to_write():
    run = Run("claude-sonnet-4-6", "anthropic")
    messages = [{"role": "user", "content": [marked(prose(9000))]}]
    for pause in (0, 1500):
        run.send(messages, usage=Usage(10_000, 0, 9996, 0), started=JUNE_2026 + pause)
    short, long = (
        Meter().measure([replace(simulated(call), cache_seconds=seconds) for call in run.calls])
        for seconds in (300, 3600)
    )
    assert [figures.cost_usd for figures in short] == pytest.approx([0.0375, 0.0375], rel=0.01)
    assert [figures.cost_usd for figures in long] == pytest.approx([0.06, 0.003], rel=0.01)
