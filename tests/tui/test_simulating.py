"""The side panel, the tuner and the comparison."""

import re
from pkgutil import resolve_name

import pytest

from inspector.tui.side.controls import controls
from sample_runs import TRACES
from sessions.policies.settings import Settings
from sessions.simulation import settings_of, simulate
from sessions.simulation.choosing import changed, policies
from sessions.words import dollars
from tests.support.agents import exchanges, reading, write
from tests.support.chats import saved
from tests.support.runs import found, one_large_result, session_log
from tests.support.screens import opened, requests_trace, settle, until


@pytest.mark.parametrize("policy", policies())
def test_every_setting_of_a_policy_has_a_control_that_steps(policy):
    settings = Settings(policies()[policy])
    main, rest = controls(settings, ("read", *(tool for knob in settings.knobs for tool in knob.tools)))
    shown = main + rest
    assert set(settings.description.knobs) <= {control.knob for control in shown}
    for control in (control for control in shown if control.knob.steps or control.toggles):
        assert any(changed(settings, control.stepped(direction)) != settings for direction in (1, -1))


async def test_a_change_simulates_flips_and_resets():
    async with opened("default") as user:
        await user.press("s", "j", "j", "enter")
        await user.type("lots")
        assert "keep chars is a whole number" in user.screen
        await user.type("30,000")
        expected = simulate(user.state.snapshot.recorded, {"keep_result_chars": 30_000})
        for text in ("SIMULATED", "↺ needless", "without 5 needless re-reads", "held as recorded", "best-case cache"):
            assert text in user.screen
        assert f"{expected.totals.input_tokens:,}" in user.screen
        assert f"{expected.totals_without_needless.input_tokens:,}" in user.screen
        await user.press("t")
        assert "RECORDED" in user.screen
        assert f"{expected.totals.input_tokens:,}" in user.screen
        await user.press("r")
        assert user.state.snapshot.simulation is None


async def test_quick_changes_end_on_the_last_one():
    async with opened("default") as user:
        await user.press("s", "j")
        for _ in range(4):
            user.app.simulate_key("right")
        await settle(user.pilot)
        assert settings_of(user.state.inspection).after_tool_results == 10
        await user.press(*["left"] * 4)
        assert not user.state.simulated
        await user.press("k", "left")
        assert settings_of(user.state.inspection).policy == "full"
        await user.press("right")
        assert not user.state.simulated


async def test_reuse_shows_fewer_runs_and_stale_results():
    async with opened("polling", changes={"policy": "ledger", "reuse_results": ["*"]}) as user:
        assert user.state.inspection.totals.tool_runs < user.state.snapshot.recorded.totals.tool_runs
        assert "! Stale: " in user.screen


async def test_a_budget_shows_its_layers():
    async with opened("chat", changes={"policy": "budget", "budget_tokens": 400}) as user:
        await user.press("G")
        await user.set(pane="ledger")
        assert "of a budget of 400 tokens" in user.words
        assert "trimmed" in user.words


async def test_tune_applies_a_candidate_and_compare_shows_where_it_parts():
    async with opened("default") as user:
        await user.press("T")
        assert "Turn compaction off" in user.screen
        await user.press("enter")
        assert settings_of(user.state.inspection).policy == "full"
        await user.press("c", "enter")
        assert "They part at call 7" in user.screen
        await user.press("escape", "r", "c", "j", "enter")
        assert "B: full.jsonl" in user.screen


async def test_a_rerun_records_the_script_with_the_new_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened("polling-reused", changes={"reuse_results": []}) as user:
        assert user.state.inspection.answer is None
        await user.press("R")
        assert "costs nothing" in user.screen
        await user.press("G", "enter")
        await until(user, lambda: "B: the rerun" in user.screen)
        await user.press("escape")
        assert user.state.inspection.answer
        await user.press("o")
        assert "exit status 0" in user.words


async def test_a_rerun_on_recorded_replies_stands_beside_its_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened("polling") as user:
        calls = user.state.inspection.totals.calls
        await user.press("R")
        assert "polling.py" in user.screen and "tools really run again" in user.screen
        await user.press("j", "enter")
        await until(user, lambda: "A: before" in user.screen)
        await user.press("escape")
        assert [call.replayed for call in user.state.inspection.session.calls] == [True] * calls
        assert "⟲ recorded reply" in user.screen


async def test_a_rerun_that_costs_money_asks_first(tmp_path):
    lines = TRACES["polling"].path.read_text().splitlines(keepends=True)
    (path := tmp_path / "paid.jsonl").write_text("".join(line for line in lines if '"stand_in"' not in line))
    async with opened(path) as user:
        await user.press("R")
        assert "costs money" in user.screen
        await user.press("enter")
        assert not user.app.reruns


@pytest.mark.parametrize(
    ("key", "work"), [("T", "inspector.tui.dialogs.tuning.tune"), ("right", "sessions.simulation.simulate")]
)
async def test_a_key_is_painted_before_the_work_that_it_starts(key, work, monkeypatch):
    events, do_work = [], resolve_name(work)
    monkeypatch.setattr("inspector.tui.workers.analyst.POLL_SECONDS", 600)
    monkeypatch.setattr(work, lambda *arguments: events.append("work") or do_work(*arguments))
    async with opened("default") as user:
        await user.press("s")
        monkeypatch.setattr(user.app, "_display", lambda _, frame: frame and events.append("frame"))
        await user.press(key)
        assert events[0] == "frame" and "work" in events


async def test_an_upper_bound_is_shown_as_one_and_a_cures_totals_are_explained(tmp_path):
    clearing = {"policy": "langchain.clear", "trigger": 2000, "keep": 2}
    path = write(tmp_path / "run.jsonl", exchanges(reading("abcabcabcabca"), **clearing)[:-1])
    async with opened(str(path), harness="langchain") as user:
        detection = user.state.snapshot.detected
        ((knob, values),) = detection.bounds.items()
        assert f"≤{values[-1]:,}" in user.screen
        assert (detection.settings[knob], detection.bounded(knob)) == (2000, f"at most {values[-1]:,}")
        await user.press("x")
        assert "4 of 13 calls" in user.screen
        assert "unfinished: a real run does more" in user.screen


async def test_a_way_of_its_own_is_told_how_to_give_its_function(tmp_path):
    sent = exchanges(reading("abcdabcdabcd"))
    path = write(tmp_path / "run.jsonl", [([*each[:4], *each[4:][-2:]], reply) for each, reply in sent])
    async with opened(str(path)) as user:
        assert "For your own knobs" in user.screen
        await user.press("x")
        assert "press s, enter and f" in user.screen
        await user.press("s", "enter", "f")
        assert "As FILE.py:FUNCTION" in user.screen


async def test_a_finding_that_has_become_minor_is_smaller_and_not_gone(tmp_path):
    async with opened(one_large_result(tmp_path)) as user:
        (before,) = found(user.state.inspection, "oversized_result")
        await user.set(pane="findings", changes={"tool_caps": {"dump": 16_000}})
        (after,) = found(user.state.inspection, "oversized_result")
        figures = f"{dollars(before.cost_usd)} → {dollars(after.cost_usd)}"
        assert after.minor and f"Smaller with these settings: oversized result, {figures}" in user.words
        assert "↓ smaller: " in user.screen and "↓ Smaller here: " in user.screen and "gone" not in user.screen.lower()
        assert "✓ Nothing to report" not in user.screen
        await user.set(changes={"tool_caps": {"dump": 2000}})
        assert "✓ Gone with these settings: oversized result" in user.words


async def test_a_fix_with_no_setting_speaks_of_a_script_only_where_there_is_one(tmp_path):
    async with opened(saved(tmp_path, list(session_log([0, 200], [0, 0])))) as user:
        await user.press("x")
        assert "c compares a new run" in user.screen and "script" not in user.screen
    async with opened("refunds-timestamp") as user:
        await user.press("x")
        assert "R runs the script again" in user.screen


async def test_one_of_a_thing_is_not_plural(tmp_path):
    async with opened(requests_trace(tmp_path / "t.jsonl", [], task="?")) as user:
        await user.set(pane="results")
        assert "1 result or message so far" in user.words
        assert not re.search(r"\b1 (results|chars|calls|messages)", user.screen)
