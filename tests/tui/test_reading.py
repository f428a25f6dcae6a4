"""Reading a recording."""

import json
import re
import subprocess
import sys
from functools import partial

import pytest

from inspector.tui import inspector
from inspector.tui.app import InspectorApp
from inspector.tui.workers.analyst import Trace
from sample_runs import TRACES
from tests.support.chats import run, saved
from tests.support.screens import opened, requests_trace, settle


async def test_the_main_screen_tells_the_story_of_a_failed_run():
    async with opened("default", watch=["db pool exhausted"]) as user:
        totals = user.state.inspection.totals
        for text in (
            f"{totals.input_tokens:,} in (counted)",
            "no answer: step limit",
            "stand-in model",
            "15/15 calls",
        ):
            assert text in user.screen
        assert "compaction · 4 results cut" in user.screen
        assert re.search(r"read_log\(auth\) ↺ +◐", user.screen)
        assert user.state.call == user.state.findings[0].evidence.call
        await user.press("g", "greater_than_sign")
        assert (user.state.call, user.state.pane) == (6, "changes")
        assert "Lost from view 4 × read_log" in user.words


async def test_the_unseen_part_of_a_result_is_one_key_away():
    async with opened("default") as user:
        await user.set(call=6, pane="ledger")
        assert "cut, 2,000 of" in user.words
        await user.press("enter", "j", "j", "enter")
        row = user.subject
        assert row.label == "read_log(auth)"
        assert "that the model did not see at call 7:" in user.words
        assert row.text[2000:].split("\n")[1].split()[0] in user.words


async def test_a_map_cell_and_a_finding_lead_to_their_text():
    async with opened("default") as user:
        await user.set(call=8)
        await user.press("m", "g", "j", "j", "j", "right", "enter")
        assert (user.state.pane, user.state.call, user.subject.label) == ("results", 9, "read_log(billing)")
        await user.press("f", "enter")
        assert user.state.call == user.state.details.findings[0].evidence.call
        assert "the model did not see" in user.words


async def test_the_map_zooms_out_to_a_whole_long_run(tmp_path):
    async with opened(requests_trace(tmp_path / "long.jsonl", [f"result {n}" for n in range(150)]), (80, 24)) as user:
        await user.press("G", "m")
        assert "read(f149)" in user.words
        await user.press("minus", "minus")
        assert "4 calls a cell" in user.words
        await user.press("escape", "g", "m", "plus")
        assert "read(f0)" in user.words


async def test_search_goes_on_through_the_calls_and_watch_marks_them():
    async with opened("default") as user:
        await user.press("g", "slash")
        await user.type("DB POOL")
        assert "No match in this thread." in user.app.told
        await user.press("slash")
        await user.type("db pool")
        assert user.state.call == 5
        assert "db pool" in user.words
        await user.press("w")
        await user.type("re:(")
        assert "not a valid regular expression" in user.screen
        await user.type("re:pool exh")
        await user.set(pane="facts")
        assert "seen at call 6; cut at calls 7 to 13" in user.words
        await user.press("w", "j", "enter")
        assert user.state.watches == ()


async def test_playing_steps_to_the_end(monkeypatch):
    monkeypatch.setattr(inspector, "PLAY_SECONDS", 0.01)
    async with opened("parallel") as user:
        await user.press("space")
        while user.state.playing:
            await settle(user.pilot)
        assert user.state.call == 2


async def test_the_mouse_chooses_calls_panes_and_values():
    async with opened("default") as user:
        await user.click("read_log(gateway)")
        await user.click("Raw")
        assert (user.state.call, user.state.pane) == (3, "raw")
        await user.click("2,000   ▸", shift=8)
        assert user.state.settings.keep_result_chars == 3000


async def test_recorded_text_stays_text(tmp_path):
    nasty = "[/bold] [red]x \x1b[2J\x1b]0;title\x07 漢字 \u202eשלום \ud800"
    async with opened(
        requests_trace(tmp_path / "t.jsonl", [nasty], task=nasty, model="[/b]\x1b"), watch=["[/bold]"]
    ) as user:
        await user.press("j")
        for pane in ("messages", "results", "changes", "raw", "map", "facts"):
            await user.set(pane=pane)
            assert "[/bold] [red]x" in user.words
            assert not {"\x1b", "\x07", "\u202e", "\ud800"} & set(user.screen)
        assert "cost unknown" in user.screen
        await user.set(pane="results")
        await user.press("y")
        assert user.app.clipboard.startswith("[/bold] [red]x \x1b[2J")


async def test_threads_warnings_and_estimates(tmp_path):
    one = requests_trace(
        tmp_path / "a.jsonl", ["a", "b"], task="Count the sheep.", model="claude-sonnet-4-5"
    ).read_text()
    side = {
        "model": "gpt-5-mini",
        "messages": [{"role": "system", "content": "Write titles."}, {"role": "user", "content": "Name it."}],
    }
    lines = one.split("\n")
    (path := tmp_path / "t.jsonl").write_text("\n".join([lines[0], json.dumps(side), "{torn", *lines[1:]]))
    async with opened(path) as user:
        assert "1 warning" in user.screen
        assert "2 threads" in user.screen
        await user.press("h", "j", "enter")
        assert user.state.call == 1
        await user.press("i")
        assert "line 3" in user.words
        assert "estimated" in user.words


async def test_nothing_is_lost_on_a_small_terminal():
    async with opened("default", (80, 24)) as user:
        assert "threshold" not in user.screen
        assert user.screen.rstrip().endswith("? help  q quit")
        await user.press("s")
        assert "threshold" in user.screen
        assert "15/15 calls" in user.screen
        await user.press("escape", "question_mark")
        assert "threshold" not in user.screen
        assert "Command palette" in user.screen


async def test_no_color_leaves_only_greys(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened("parallel") as user:
        styles = {segment.style for strip in user.app.screen._compositor.render_strips() for segment in strip}
        colours = {
            colour.get_truecolor() for style in styles if style for colour in (style.color, style.bgcolor) if colour
        }
        assert all(red == green == blue for red, green, blue in colours)


def test_the_first_frame_needs_no_analysis():
    heavy = {"tiktoken", "genai_prices", "langchain_core", "openai", "mcp", "sessions.analysis", "sessions.formats"}
    code = "import sys, inspector.tui.app; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


async def test_usage_without_cache_reads_is_not_shown_as_the_best_case(tmp_path):
    async with opened(saved(tmp_path, run())) as user:
        assert "cache not reported" in user.words
        assert "best case" not in user.words


async def test_the_map_never_shows_half_a_call_number(tmp_path):
    path = requests_trace(tmp_path / "long.jsonl", [f"result {n}" for n in range(160)])
    for width in range(80, 85):
        async with opened(path, (width, 24)) as user:
            await user.set(call=120, pane="map")
            axis = user.app.inspector.detail.render_line(0).text.removeprefix(" Call 121")
            numbers = [int(word) for word in axis.split()]
            assert len(numbers) > 5
            assert numbers == list(range(numbers[0], numbers[-1] + 1, 5))


async def test_a_pattern_that_backtracks_is_refused_and_the_app_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("sessions.user_patterns.SECONDS", 0.05)
    async with opened(requests_trace(tmp_path / "t.jsonl", ["a" * 60 + "!"])) as user:
        for key in ("w", "slash"):
            user.app.told.clear()
            await user.press(key)
            await user.type("re:(a|aa)+$")
            assert "takes too long" in user.app.told[0]
        assert user.state.watches == () and user.state.sought is None
        await user.press("j")
        assert user.state.call == 1


async def test_the_palette_takes_keys_at_once_and_runs_a_command():
    async with opened("parallel") as user:
        await user.pilot.press("ctrl+p", "pagedown", *"show maq", "backspace", "p", "enter")
        await settle(user.pilot)
        assert user.state.pane == "map"


def test_an_error_that_ends_the_app_is_raised_and_not_printed(monkeypatch, capfd):
    def broken(*_):
        recorded_text = "the gate code is 4711"
        raise KeyError(len(recorded_text))

    monkeypatch.setattr("inspector.tui.chrome.notices", broken)
    app = InspectorApp(Trace(str(TRACES["parallel"].path)))
    monkeypatch.setattr(app, "run", partial(app.run, headless=True))
    with pytest.raises(KeyError):
        app.run_to_end()
    assert "4711" not in "".join(capfd.readouterr())
