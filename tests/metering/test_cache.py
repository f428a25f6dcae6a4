import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions.catalog.tokens import count
from sessions.chain import EMPTY
from sessions.metering.cache import fit
from sessions.metering.cache_rules import rule_for
from sessions.metering.meter import Meter
from sessions.model import Envelope, Message, Rope, Usage
from tests.support.chats import says, system, user
from tests.support.metered import JUNE_2026, Run, marked, prose, simulated, tool

LONG = prose(2000)
OPENING = [system(LONG), user("Begin.")]
MORE = [says(prose(600, 1)), user("Go on.")]


def measure(run):
    return Meter().measure(run.calls)


def reads(run):
    return [figures.modelled_cache_read_tokens for figures in measure(run)]


def claude():
    return Run("claude-sonnet-4-5", "anthropic")


def test_openai_reads_the_previous_request_in_steps():
    run = Run()
    run.send(OPENING)
    run.send(OPENING + MORE)
    first, second = measure(run)
    assert (first.shared_tokens, second.shared_tokens) == (0, first.input_tokens - 2)
    assert second.cache_read_tokens == second.shared_tokens // 128 * 128
    assert second.cache_write_tokens == 0


@pytest.mark.parametrize(("model", "words"), [("gpt-5-mini", 800), ("gpt-4-turbo", 2000)])
def test_nothing_is_read_below_the_minimum_or_without_a_cache(model, words):
    run = Run(model)
    run.send([user(prose(words))])
    run.send([user(prose(words)), *MORE])
    assert reads(run) == [0, 0]
    assert measure(run)[1].shared_tokens > words


def test_an_edit_loses_what_follows_it():
    run = Run()
    for prompt in (f"{LONG}\nIt is noon.", f"{LONG}\nNow one.", f"Now two.\n{LONG}"):
        run.send([system(prompt), *MORE])
    assert [figures.shared_tokens for figures in measure(run)] == [0, count(LONG + "\n"), 0]


def test_a_growing_ledger_shares_its_beginning():
    call = Run().send([user("Begin.")])
    old = EMPTY.plus([LONG + "\n"])
    ledgers = [old.plus(["- one two three"]), old.plus(["- one two four\n", "- five"])]
    calls = [simulated(call, [Message("system", (Rope(pieces),), origin="ledger")]) for pieces in ledgers]
    assert Meter().measure(calls)[1].shared_tokens == pytest.approx(count(LONG + "\n- one two "), abs=1)


def test_changed_tools_lose_what_the_provider_puts_after_them():
    openai, anthropic = Run(), claude()
    for names in ("ab", "ba"):
        openai.send(OPENING + MORE, {"tools": [tool(name) for name in names]})
        tools = [{"name": name, "input_schema": {}} for name in names]
        anthropic.send([user([marked(LONG)])], {"tools": tools})
    assert measure(openai)[1].shared_tokens == 4 + count(LONG)
    assert measure(anthropic)[1].shared_tokens == reads(anthropic)[1] == 0


def test_a_new_thread_shares_the_system_prompt_but_another_model_does_not():
    run = Run()
    run.send(OPENING, thread="main")
    run.send([OPENING[0], user("Elsewhere.")], thread="side")
    run.send(OPENING, thread="main", model="gpt-5")
    assert reads(run) == [0, count(LONG) // 128 * 128, 0]
    assert measure(run)[1].shared_tokens == 0


def test_a_refused_request_stores_nothing():
    run = Run()
    run.send(OPENING, error="overloaded", status=529)
    run.send(OPENING)
    assert reads(run) == [0, 0]


@pytest.mark.parametrize(("body", "kept"), [({}, True), ({"prompt_cache_retention": "in_memory"}, False)])
def test_openai_keeps_entries_for_a_day_unless_told_otherwise(body, kept):
    run = Run()
    run.send(OPENING, body)
    run.send(OPENING + MORE, body, started=JUNE_2026 + 7200)
    assert bool(reads(run)[1]) == kept


def test_claude_caches_only_up_to_a_breakpoint_even_one_that_moves():
    plain, moving = claude(), claude()
    plain.send([user(LONG)])
    plain.send([user(LONG), *MORE])
    moving.send([user([marked(LONG)])])
    moving.send([user(LONG), MORE[0], user([marked("Go on.")])])
    first, second = measure(moving)
    assert reads(plain) == [0, 0]
    assert second.cache_read_tokens == first.cache_write_tokens == first.input_tokens - 4
    assert second.cache_write_tokens == second.input_tokens - first.input_tokens


def test_a_breakpoint_inside_a_message_survives_a_change_after_it():
    run = claude()
    for hour in ("noon", "one"):
        run.send([user("Begin.")], {"system": [marked(LONG), {"type": "text", "text": f"It is {hour}."}]})
    assert reads(run) == [0, 3 + round(1.09 * count(LONG))]


def test_a_breakpoint_on_the_tools_or_on_the_whole_request_counts():
    tools, whole = claude(), claude()
    definition = {"name": "a", "description": LONG, "input_schema": {}, "cache_control": {"type": "ephemeral"}}
    for question in ("Begin.", "Stop."):
        tools.send([user(question)], {"tools": [definition], "system": question})
        whole.send([user(LONG)], {"cache_control": {"type": "ephemeral"}})
    assert reads(tools)[1] == measure(tools)[1].composition.tools
    assert reads(whole)[1] == measure(whole)[1].input_tokens - 4


@pytest.mark.parametrize(("blocks", "found"), [(15, True), (25, False)])
def test_claude_looks_back_twenty_blocks(blocks, found):
    run = claude()
    run.send([user([marked(LONG)])])
    run.send([user(LONG), says([{"type": "text", "text": "so"}] * blocks), user([marked("Go on.")])])
    assert bool(reads(run)[1]) == found


@pytest.mark.parametrize(("marker", "lifetime", "rate"), [({}, 300, 3.75), ({"ttl": "1h"}, 3600, 6)])
def test_entries_are_renewed_by_use_and_then_expire(marker, lifetime, rate):
    run = claude()
    for elapsed in (0, 0.9, 1.8, 2.9):
        run.send([user([marked(LONG, **marker)])], started=JUNE_2026 + elapsed * lifetime)
    first = measure(run)[0]
    assert [bool(read) for read in reads(run)] == [False, True, True, False]
    assert first.cost_usd == pytest.approx((first.cache_write_tokens * rate + 4 * 3) / 1e6)
    assert Meter().cache_rule(run.calls[3]).lifetime == lifetime


def test_a_log_that_reports_cache_use_is_given_breakpoints():
    run, envelope = claude(), Envelope("anthropic")
    run.send([user("Begin.")], envelope=envelope, usage=Usage(15_000, 0, 14_996))
    run.send([user("Begin."), *MORE], envelope=envelope, usage=Usage(15_800, 14_996, 800))
    run.send([user("A summary.")], envelope=envelope, usage=Usage(15_001, 14_990, 7))
    assert reads(run) == pytest.approx([0, 14_996, 14_990], abs=3)
    fitted = fit(run.calls, measure(run))
    assert (fitted.calls, fitted.close, fitted.reported_tokens) == (3, 3, 29_986)


def test_fit_is_unknown_without_reported_reads():
    run = Run()
    run.send(OPENING, usage=Usage(2200))
    assert fit(run.calls, measure(run)) is None


@pytest.mark.parametrize("caches_conversation", [True, False])
def test_a_simulation_caches_as_its_agent_did(caches_conversation):
    run = claude()
    last = marked("Go on.") if caches_conversation else {"type": "text", "text": "Go on."}
    for _ in range(2):
        run.send([user("Begin."), MORE[0], user([last])], {"system": [marked(LONG)]})
    second = Meter().measure([simulated(call, list(call.view)[:3]) for call in run.calls])[1]
    assert second.cache_read_tokens == (second.input_tokens - 4 if caches_conversation else second.composition.system)


@given(
    st.sampled_from(["gpt-5-mini", "gpt-5.6-sol", "claude-sonnet-4-5", "gemini-2.5-pro"]),
    st.lists(
        st.tuples(st.lists(st.integers(0, 2), max_size=5), st.integers(0, 9000), st.sampled_from("ab")), max_size=6
    ),
)
def test_an_unchanged_simulation_is_modelled_as_the_recording_is(model, requests):
    run = Run(model, "anthropic")
    for seeds, reported, thread in requests:
        messages = [user([marked(prose(900, seed))] if seed else prose(900)) for seed in seeds]
        run.send(messages, usage=Usage(reported, output_tokens=5), thread=thread)
    meter = Meter()
    for recorded, again in zip(meter.measure(run.calls), meter.measure(list(map(simulated, run.calls))), strict=True):
        assert again.input_tokens == recorded.input_tokens
        assert again.cost_usd == recorded.modelled_cost_usd
        assert 0 <= again.shared_tokens <= again.input_tokens
        assert 0 <= again.cache_read_tokens <= again.cache_read_tokens + again.cache_write_tokens <= again.input_tokens


@pytest.mark.parametrize(
    ("model", "trigger", "minimum"),
    [
        ("openai/gpt-4o-2024-08-06", "automatic", 1024),
        ("gpt-5.6-sol", "newest", 1024),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "marked", 4096),
        ("claude-opus-5", "marked", 512),
        ("models/gemini-2.5-flash", "automatic", 2048),
    ],
)
def test_rules_go_by_the_model_whatever_its_host(model, trigger, minimum):
    assert (rule_for(model).trigger, rule_for(model).minimum) == (trigger, minimum)


def test_what_the_count_lacks_is_part_of_the_stable_prefix():
    run = Run()
    for question in ("Begin.", "Stop."):
        run.send([user(question)], usage=Usage(5000))
    logged = [replace(call, envelope=Envelope("openai-chat")) for call in run.calls]
    assert Meter().measure(logged)[1].modelled_cache_read_tokens == 4992


def test_a_ledger_whose_entries_swap_places_is_another_ledger():
    call = Run().send([user("Begin.")])
    for number in range(60):
        entries = [f"- first {number}\n", f"- second {number}\n"]
        ledgers = [Message("system", (Rope(EMPTY.plus(each)),), origin="ledger") for each in (entries, entries[::-1])]
        assert Meter().measure([simulated(call, [ledger]) for ledger in ledgers])[1].shared_tokens < 4


def test_an_entry_is_found_where_an_earlier_look_back_found_none():
    run = Run("gpt-5.6-sol")
    middle = [*OPENING, *MORE, says("So.")]
    for messages in ([*middle, user("a")], [*middle, user("b")], OPENING, [*middle, user("c")]):
        run.send(messages)
    assert reads(run) == [0, 0, 0, measure(run)[2].input_tokens - 2]
