"""Finding one's way in a run with turns, pauses and subagents."""

import re

import pytest

from sessions.words import dollars
from tests.support.claude_code import Transcript, text, use
from tests.support.screens import opened


@pytest.fixture
def session(tmp_path):
    """Three turns. The first has a subagent (calls 2 and 3); the second follows a pause and misses the cache."""
    main, warm = Transcript(), {"cache_read_input_tokens": 40_000}
    main.user("Tidy the shed.")
    main.reply("m1", use("t1", "Task", subagent_type="Explore", prompt="List the tools."), **warm)
    helper = Transcript("h", start=2, isSidechain=True, agentId="a77")
    helper.user("List the tools.")
    helper.reply("h1", use("t2", file_path="shed.md"))
    helper.result("t2", "hoe, rake")
    helper.reply("h2", text("A hoe and a rake."))
    main.clock = helper.clock
    main.result("t1", "A hoe and a rake.")
    main.reply("m2", text("The shed is tidy."), **warm)
    main.clock += 1800
    main.user("Now plan the beds.")
    main.reply("m3", use("t3", file_path="beds.md"), cache_read_input_tokens=0, cache_creation_input_tokens=41_000)
    main.result("t3", "four beds")
    main.reply("m4", text("Leeks go in the first."), cache_read_input_tokens=41_000)
    main.user("Thank you.")
    main.reply("m5", text("You are welcome."), cache_read_input_tokens=41_100)
    helper.save(tmp_path / "s1" / "subagents" / "agent-a77.jsonl")
    return main.save(tmp_path / "s1.jsonl")


async def test_the_list_shows_turns_pauses_and_the_openings_of_replies(session):
    async with opened(session) as user:
        assert "Claude Code" in user.screen.splitlines()[0]
        assert "turn 1 › Tidy the shed." in user.screen
        assert re.search(r"turn 2 30 min later › Now plan the beds\. +costliest 2 calls", user.screen)
        assert "“Leeks go in the first.”" in user.screen
        assert "Ledger" not in user.screen and "Output" not in user.screen


async def test_keys_go_to_turns_the_costliest_call_and_a_number(session):
    async with opened(session, (80, 24)) as user:
        await user.press("right_curly_bracket")
        assert user.state.call == 4
        await user.press("right_curly_bracket", "right_curly_bracket")
        assert user.state.call == 6 and "No later turn" in user.screen
        await user.press("dollar_sign")
        assert "Call 5 is the costliest" in user.screen and "cache miss after a pause of 30 min" in user.words
        await user.press("dollar_sign")
        assert user.state.call != 4
        await user.press("colon")
        await user.type("8")
        assert "from 1 to 7" in user.screen
        await user.type("3")
        assert user.state.thread.name.startswith("subagent")


async def test_the_cost_pane_names_the_costliest_turn_and_its_cause(session):
    async with opened(session) as user:
        await user.press("5")
        assert re.search(r"of 3 turn 2 › Now plan.*?call 5 \(cache miss after a pause of 30", user.words)
        assert "2 calls of subagent" in user.words
        await user.press("enter", "enter")
        assert user.state.call == 4


async def test_a_subagent_is_a_line_to_go_into_and_back_out_of(session):
    async with opened(session) as user:
        await user.press("j")
        assert re.search(r"▌ └ ▸ 2 calls +≥?\$0\.\d+ .*subagent.*List the tools", user.screen)
        await user.press("enter")
        assert user.state.call == 1 and "esc: back" in user.screen
        await user.press("j", "escape")
        assert "▌ └ ▸ 2 calls" in user.screen
        await user.press("j")
        assert user.state.call == 3


async def test_the_strip_marks_the_run_follows_a_click_and_redraws_with_a_simulation(session):
    async with opened(session) as user:
        await user.pilot.click(offset=(user.screen.splitlines()[4].index("$"), 3))
        assert user.state.call == 4
    async with opened("default") as user:
        await user.press("g")
        recorded = user.screen.splitlines()[2:5]
        assert recorded[2].index("▲") < recorded[2].index("✗")
        await user.set(changes={"policy": "full"})
        assert user.screen.splitlines()[2:4] != recorded[:2]


async def test_findings_are_visited_in_order_and_one_key_tries_a_fix():
    async with opened("default") as user:
        top = user.state.finding
        assert "Top finding" in user.screen and "Fix: " in user.screen
        await user.press("g")
        visited = []
        for _ in user.state.findings:
            await user.press("full_stop")
            visited.append(user.state.call)
            assert user.state.finding.title in user.words
        assert visited == sorted(finding.evidence.call for finding in user.state.findings)
        await user.set(finding_number=0)
        await user.press("x")
        assert user.state.simulated
        assert f"Gone with these settings: {top.title}" in user.words and "no answer" not in user.screen
        cost = dollars(user.state.inspection.totals_without_needless.cost_usd)
        assert f"{cost} without re-reads" in user.screen.splitlines()[0]


async def test_findings_can_be_hidden_until_told():
    async with opened("default") as user:
        title = user.state.finding.title
        await user.set(hides_findings=True)
        await user.press("f", "full_stop", "x")
        assert title not in user.screen and "problem" not in user.screen and not user.state.simulated
        await user.set(hides_findings=False)
        assert title in user.words


async def test_the_settings_leave_what_is_being_watched_on_a_small_terminal():
    async with opened("default", (80, 24)) as user:
        await user.press("s")
        assert "Compaction" in user.screen and "read_log(auth) ↺" in user.screen
        await user.press("escape", "6", "enter", "s")
        assert "Compaction" in user.screen and "written by compaction" in user.screen


async def test_the_map_zooms_in_again_in_a_short_thread(session):
    async with opened(session) as user:
        await user.set(call=1, zoom=8)
        await user.press("plus", "plus", "plus", "plus", "minus")
        assert user.state.zoom == 1


async def test_a_turns_shares_are_marked_where_they_are_lower_bounds(session):
    session.write_text(session.read_text().replace("claude-sonnet-4-5", "house-7", 1))
    async with opened(session) as user:
        await user.press("5")
        assert re.search(r"≥\$[\d.]+ 2 calls that read", user.words)
