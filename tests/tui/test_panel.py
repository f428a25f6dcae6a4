"""The side panel on runs of other harnesses, and with the user's own function."""

import asyncio
import json
import re

import pytest

import sessions
from inspector.reports.export import export
from inspector.tui.side.controls import controls
from inspector.tui.workers.analyst import Trace
from sessions.policies.settings import Settings
from sessions.simulation import simulate
from sessions.simulation.choosing import policies
from tests.support.claude_code import Transcript, use
from tests.support.screens import StrictApp, User, opened, requests_trace, until


@pytest.fixture
def uncut(tmp_path):
    return requests_trace(tmp_path / "uncut.jsonl", [f"shelf {n} holds jars. " * 80 for n in range(8)])


@pytest.fixture
def cleared(uncut, tmp_path):
    settings = {"policy": "langchain.clear", "trigger": 2000, "keep": 2}
    export(simulate(sessions.load(uncut), settings), "wire", tmp_path / "cleared.jsonl", None)
    return tmp_path / "cleared.jsonl"


@pytest.mark.parametrize("size", [(140, 45), (80, 24)])
async def test_it_opens_on_the_runs_own_policy_and_gives_its_code(cleared, size):
    async with opened(cleared, size, harness="langchain") as user:
        await user.press("s")
        assert "langchain.clear" in user.screen and "reproduces 9/9 calls" in user.screen
        assert re.search(r"trigger +◂ +≈[\d,]+", user.screen) and "only shows that trigger" in user.screen
        assert "reuse" not in user.screen and "threshold" not in user.screen
        await user.press("j", "j", "right", "y")
        assert user.state.inspection.settings.keep == 3
        assert "ClearToolUsesEdit(" in user.app.clipboard and "keep=3" in user.app.clipboard


async def test_the_harnesss_policies_come_first_and_any_other_is_one_step_away(uncut):
    async with opened(uncut, harness="langchain") as user:
        await user.press("s", "right")
        assert user.state.settings.policy == "langchain.clear"
        await user.press("j", "left")
        assert user.state.inspection.totals.compactions, "the first step down is to a trigger that fires"
        await user.press("k", "enter")
        assert "claude-code" not in user.screen
        await user.press("G", "enter")
        assert user.state.settings.policy == "anthropic.clear"


async def test_the_threshold_of_a_ledger_run_says_that_it_changes_the_policy():
    async with opened("managed") as user:
        await user.press("s", "j", "right")
        assert "The policy is now auto" in user.screen


def test_a_knob_for_a_tool_that_the_run_never_called_is_left_out():
    def names(*tools):
        return {
            control.knob.name for group in controls(Settings(policies()["claude-code"]), tools) for control in group
        }

    assert {"BASH_MAX_OUTPUT_LENGTH", "CLAUDE_CODE_PROMPT_CACHE_TTL"} <= names("Bash")
    assert "BASH_MAX_OUTPUT_LENGTH" not in names("Read")
    assert "max_result_chars" not in names()


async def test_a_function_gets_knobs_is_simulated_when_saved_and_can_be_mended(uncut, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "trim.py"
    file.write_text("def newest(messages, last=2):\n    return messages[-last:]\n")

    def sent():
        return len(user.state.inspection.session.calls[-1].view)

    async with opened(uncut) as user:
        await user.press("s", "enter", "f")
        await user.type("trim.py:oldest")
        assert "has no function 'oldest'" in user.screen
        await user.type("trim.py:newest")
        await user.press("j", "right", "right")
        assert sent() == 4

        file.write_text("def newest(messages, last=2:\n")
        await until(user, lambda: "trim.py, line 1" in user.screen)
        await user.press("left", "k", "y")
        file.write_text("def newest(messages, last=2):\n    return messages[last / 0]\n")
        await until(user, lambda: "ZeroDivisionError" in user.screen)
        assert "line 2" in user.screen and not user.state.simulated

        file.write_text("def newest(messages, pairs=3):\n    return messages[:1] + messages[1:][-2 * pairs :]\n")
        await until(user, lambda: user.state.simulated)
        assert sent() == 7 and "pairs" in user.screen
        await user.press("T")
        assert "trim.py:newest pairs=" in user.screen


async def test_the_recording_can_be_read_while_a_function_given_at_the_start_hangs(uncut, tmp_path):
    file, released = tmp_path / "slow.py", tmp_path / "released"
    file.write_text(
        "import os, time\n"
        "def newest(messages):\n"
        f"    while not os.path.exists({str(released)!r}):\n"
        "        time.sleep(0.01)\n"
        "    return messages[-2:]\n"
    )
    async with StrictApp(Trace(str(uncut)), {"policy": f"{file}:newest"}).run_test(size=(140, 45)) as pilot:
        user = User(pilot)
        async with asyncio.timeout(60):
            while not ("simulating…" in user.screen and "Find the fault." in user.screen):
                await pilot.pause(0.01)
        assert not user.state.simulated and not user.state.refusal
        released.touch()
        await until(user, lambda: user.state.simulated)


async def test_the_tuner_takes_a_limit_on_input_and_searches_all_policies(uncut):
    async with opened(uncut, (80, 24)) as user:
        await user.press("T")
        assert "Keep what you have" in user.screen and "the key a" in user.screen
        await user.press("a", "l")
        await user.type("2,500")
        await until(user, lambda: getattr(user.app.screen, "result", None))
        assert user.app.screen.result.best.peak <= 2500
        assert "as recorded (! a call takes" in user.screen
        await user.press("enter")
        assert user.state.inspection.totals.peak_input_tokens <= 2500


async def test_a_small_totals_box_ends_on_a_whole_phrase():
    async with opened("default", (80, 24)) as user:
        for size in [(80, 20), (80, 21), (80, 22), (80, 24)]:
            await user.pilot.resize_terminal(*size)
            await user.press("s")
            assert ("simulate it. No" in user.screen) == ("model is called." in user.screen)
            await user.press("escape")
    async with opened("default", (80, 24), {"policy": "clear", "keep_results": 1}) as user:
        await user.press("s")
        assert "y copies these settings as code." in user.screen and "build_agent(" not in user.screen


async def test_the_title_names_the_cost_that_its_change_is_against(tmp_path):
    path, messages = tmp_path / "uncached.jsonl", []
    with path.open("w") as file:
        for number in range(1, 7):
            messages.append({"role": "user", "content": f"Shelf {number} holds jars. " * 400})
            reply = {"role": "assistant", "content": "Noted."}
            usage = {
                "prompt_tokens": 2400 * number,
                "completion_tokens": 2,
                "prompt_tokens_details": {"cached_tokens": 0},
            }
            response = {"object": "chat.completion", "choices": [{"message": reply}], "usage": usage}
            print(json.dumps({"request": {"model": "gpt-5", "messages": messages}, "response": response}), file=file)
            messages.append(reply)
    async with opened(path, (80, 24), {"policy": "slice", "last": 3}) as user:
        before, after, change = re.search(r"\$([\d.]+) → \$([\d.]+) ([-+][\d.]+)%", user.screen).groups()
        assert float(after) / float(before) * 100 - 100 == pytest.approx(float(change), abs=1)


async def test_the_cost_chart_tells_small_calls_apart():
    async with opened("full", (80, 24)) as user:
        await user.set(pane="cost")
        lowest = user.screen.partition("0 └")[0].splitlines()[-2]
        assert len(set(re.findall("[▁-█]", lowest))) >= 3


@pytest.fixture
def big_read(tmp_path):
    """A Claude Code session that carries one large file through all its calls."""
    session = Transcript(version="2.1.37")
    session.user("Which shelf has the jars?")
    for n in range(12):
        read = use(f"t{n}", file_path=f"shelf{n}.md")
        session.reply(f"m{n}", read, stop="tool_use", cache_read_input_tokens=25_000 + 50 * n if n else 900)
        session.result(f"t{n}", f"Shelf {n} is bare." if n else "".join(f"jar {k} is empty\n" for k in range(4000)))
    return session.save(tmp_path / "a-session-with-a-long-name.jsonl")


async def test_a_long_knobs_name_is_whole_or_breaks_between_its_words(big_read):
    name = "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS"
    async with opened(big_read) as user:
        assert name in user.state.finding.fix
        assert user.screen.count(name) == 2, "in the settings, and in the fix"
        for size in [(115, 45), (80, 24)]:
            await user.pilot.resize_terminal(*size)
            await user.press("escape", "s", "g", "j", "j", "j")
            assert "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_ " in user.screen and " TOKENS" in user.screen


async def test_the_totals_and_a_narrow_title_say_how_the_tokens_are_known(big_read):
    async with opened(big_read, (80, 24)) as user:
        assert re.search(r"\d+k in \(reported\)", user.screen.splitlines()[0])
        await user.press("s")
        assert "Totals (reported)" in user.screen
        await user.set(changes={"policy": "clear", "keep_results": 1})
        assert "Totals (reported → estimated)" in user.screen


async def test_a_log_that_just_ends_is_no_failure_and_the_tuner_marks_its_lower_bounds(big_read):
    big_read.write_text(big_read.read_text().replace("claude-sonnet-4-5", "house-7", 1))
    async with opened(big_read) as user:
        assert "the log ends in mid-turn" in user.screen and "✗ no answer" not in user.screen
        await user.press("T")
        assert re.search(r"best +≥\$", user.screen)


@pytest.mark.parametrize(("policy", "opening"), [("langchain.trim", "trim_messages sends"), ("auto", "The whole")])
async def test_a_policys_help_is_a_sentence_that_spells_code_as_it_is(uncut, policy, opening):
    async with opened(uncut, changes={"policy": policy}) as user:
        await user.press("s")
        assert opening in user.screen


async def test_the_tuners_advice_is_read_from_its_start_on_a_small_terminal():
    async with opened("default", (80, 24)) as user:
        await user.press("T")
        await user.pilot.resize_terminal(80, 8)
        await user.pilot.resize_terminal(80, 24)
        await until(user, lambda: "= counted" in user.screen)
        assert "Turn compaction off." in user.screen and re.search(r"best .* =[\d,]+  full", user.screen)


async def test_the_tuner_copies_flags_that_a_shell_reads_back():
    async with opened("polling-reused") as user:
        await user.press("T")
        tuning = user.app.screen.result
        await user.press(*"j" * tuning.listed.index(tuning.recorded), "y")
        assert user.app.clipboard.endswith("--reuse '*'")
