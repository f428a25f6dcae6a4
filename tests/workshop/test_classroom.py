import random

import pytest

from inspector.workshop.app import Detour
from inspector.workshop.classroom import Classroom
from inspector.workshop.menu import Lessons
from inspector.workshop.presenter import Presenter
from sessions.errors import InputError
from tests.support.lessons import taking, written
from tests.support.screens import settle


async def test_typing_an_answer_leaves_the_inspector_alone(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("a 1 m q s a L p")
        assert learner.room.card.input.value == "1mqsaLp"
        assert (learner.state.pane, learner.room.position) == ("messages", 1)
        await learner.keys("enter")
        assert "Type a number" in learner.screen
        await learner.keys("2 escape m")
        assert learner.state.pane == "map" and learner.room.attempt.open
        await learner.keys("1 5 9 k enter")
        assert "✓ Right: 158,865" in learner.screen


async def test_the_inspectors_own_dialogs_take_the_lessons_keys():
    async with taking("reread") as learner:
        await learner.keys("w a b 1 p enter")
        assert learner.state.watches == ("ab1p",) and learner.room.position == 0


async def test_one_key_always_goes_on_and_a_hint_is_never_empty(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("H")
        assert "Hint:" not in learner.screen and "asks nothing. Press a to go on" in learner.screen
        progress = learner.room.progress
        await learner.keys("down enter a s a a")
        assert isinstance(learner.room, Lessons) and not progress.count


async def test_a_goal_says_what_is_missing_and_then_the_learners_own_figures(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("a a")
        assert "Not yet" not in learner.text
        await learner.keys("s right")
        assert 'Not yet: the goal is policy now = "full"' in learner.text
        await learner.keys("left left")
        assert "✓ Done" in learner.text and "cost*" in learner.text
        await learner.keys("a")
        assert f"The peak is {learner.state.inspection.totals_without_needless.peak_input_tokens:,}." in learner.text


async def test_done_names_its_settings_and_lasts_only_while_they_do(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("a a s left")
        assert "✓ Done, with policy at full." in learner.text
        await learner.keys("r")
        assert "✓ Done" not in learner.text and "Not now:" in learner.text
        await learner.keys("l")
        assert "The peak is" not in learner.text and learner.room.progress.count == 1
        await learner.keys("H")
        assert learner.state.settings.policy == "full" and "The peak is" in learner.text


async def test_the_help_gives_the_digits_to_the_lesson():
    async with taking("mystery") as learner:
        await learner.keys("question_mark")
        assert "Answer or choose" in learner.screen and "The tab with that number" not in learner.screen


async def test_space_starts_the_slides_from_the_list():
    async with taking(presenting=True) as learner:
        assert "space present" in learner.screen
        await learner.keys("space")
        assert isinstance(learner.room, Presenter) and "LESSON 1: WHY" in learner.screen


async def test_the_task_stays_in_sight_over_the_learners_own_run():
    async with taking("own") as learner:
        await learner.keys("a a a")
        learner.room.inspector.controller.switch(learner.room.inspector.trace)
        await settle(learner.pilot)
        assert isinstance(learner.room, Detour) and "What went wrong, at which call" in learner.text
        assert "q quit" in learner.screen and "back to the lesson" in learner.screen


async def test_progress_tells_solved_from_shown_and_outlasts_the_app(tmp_path):
    path = written(tmp_path)
    async with taking(path) as learner:
        await learner.keys("a H")
        assert "Hint: Look at the top." in learner.screen and learner.room.attempt.open
        await learner.keys("H")
        assert "The answer: 158,865" in learner.screen and "◐ ○" in learner.screen
    async with taking(path) as learner:
        assert learner.room.position == 2
        await learner.keys("H H")
        assert learner.state.settings.policy == "full" and "One way: policy at full" in learner.screen
        await learner.keys("b 1 5 9 k enter L G")
        assert "● ◐" in learner.screen
        await learner.keys("r")
        assert "● ◐" not in learner.screen
    async with taking(path) as learner:
        assert learner.room.position == 0


async def test_progress_that_cannot_be_saved_is_told(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(written(tmp_path)))
    async with taking("reread") as learner:
        with pytest.raises(InputError, match="Progress cannot be saved"):
            await learner.keys("a 7 enter")
        assert learner.room.progress.count == 1


async def test_a_small_screen_folds_the_text_while_the_learner_works():
    async with taking("reread") as learner:
        await learner.keys("a down")
        assert "Which call is the first" in learner.text and "column shows" not in learner.text
        assert "q quit" in learner.screen
        await learner.keys("l")
        assert "column shows" in learner.text


async def test_the_mouse_works_on_a_wide_screen():
    async with taking("reread", (140, 45)) as learner:
        await learner.click("a next")
        await learner.click("H hint")
        assert "Hint:" in learner.screen and "read_log(search)" in learner.screen


async def test_the_presenter_reveals_on_a_key_and_goes_on_to_the_next_lessons_slides():
    async with taking("cost", presenting=True) as learner:
        await learner.keys("space")
        assert "HALF THE TOKENS" in learner.screen and "more money" not in learner.text
        await learner.keys("space")
        assert "more money" in learner.text and "█" in learner.screen
        await learner.keys("space space p")
        assert learner.state.settings.policy == "clear" and not learner.room.progress.count
        await learner.keys("p n n n")
        assert "TAKEAWAY" in learner.screen and "Press" not in learner.screen
        await learner.keys("space")
        assert isinstance(learner.room, Presenter) and "WHAT MUST SURVIVE" in learner.screen


async def test_the_last_slide_of_the_plan_stays_up():
    async with taking("own", presenting=True) as learner:
        await learner.keys("n n n n space space")
        assert isinstance(learner.room, Presenter) and "TAKEAWAY" in learner.screen


async def test_a_mystery_hides_its_findings_until_it_is_named_and_fixed():
    async with taking("mystery") as learner:
        await learner.keys("a T")
        assert "give the mystery away" in learner.screen and not learner.state.findings
        for key in "eRc":
            await learner.keys(key)
            assert isinstance(learner.room, Classroom)
        await learner.keys("H H a")
        assert learner.state.hides_findings
        await learner.keys("H H r")
        assert learner.state.findings
        await learner.keys("a")
        assert learner.state.hides_findings


async def test_no_function_runs_until_the_learner_saves_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_trim.py").write_text("open('ran', 'w')\ndef trim(messages):\n    return messages\n")
    async with taking("trim") as learner:
        await learner.keys("a W")
        assert "open('ran', 'w')" in learner.screen and "save my_trim.py and run it" in learner.screen
        await learner.keys("escape H H a")
        assert not (tmp_path / "ran").exists()
        await learner.write("return messages[")
        assert "my_trim.py, line 3" in learner.screen
        await learner.keys("escape")
        await learner.write("return message")
        assert "NameError" in learner.screen and (tmp_path / "ran").exists()
        await learner.write("return messages[:2] + messages[2:][-5:]")
        assert "Keep an even number" in learner.text


async def test_another_trace_opens_over_the_lesson(tmp_path):
    async with taking("reread") as learner:
        inspector = learner.room.inspector
        inspector.controller.switch(inspector.trace)
        await settle(learner.pilot)
        assert isinstance(learner.room, Detour) and "back to the lesson" in learner.screen
        await learner.keys("a")
        assert isinstance(learner.room, Classroom)


async def test_random_keys_and_sizes_break_nothing():
    chance = random.Random(4)
    keys = [*"aaabHHlpLJK120sztrd", "enter", "escape", "space", "tab", "down", "left", "right"]
    async with taking("reuse") as learner:
        for _ in range(6):
            await learner.pilot.resize_terminal(chance.randint(30, 170), chance.randint(8, 50))
            await learner.app._press_keys(chance.choices(keys, k=8))
        await settle(learner.pilot)
        assert learner.app.is_running
