import random

import pytest

from inspector.workshop.app import Detour
from inspector.workshop.classroom import Classroom
from inspector.workshop.presenter import Presenter
from sessions.errors import InputError
from tests.support.lessons import taking, written
from tests.support.screens import settle


async def test_typing_an_answer_leaves_the_inspector_alone(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("enter 1 m q s a L p")
        assert learner.room.card.input.value == "1mqsaLp"
        assert (learner.state.pane, learner.room.position) == ("messages", 1)
        await learner.keys("enter")
        assert "Type a number" in learner.screen
        await learner.keys("2 escape m")
        assert learner.state.pane == "map" and learner.room.attempt.open
        await learner.keys("1 5 9 k enter")
        assert "✓ Right: 158,865" in learner.screen


async def test_the_inspectors_own_dialogs_take_the_lessons_keys():
    async with taking(3) as learner:
        await learner.keys("w a b 1 p enter")
        assert learner.state.watches == ("ab1p",) and learner.room.position == 0


async def test_enter_goes_on_only_until_the_learner_turns_to_the_inspector(tmp_path):
    async with taking(written(tmp_path)) as learner:
        assert "enter next" in learner.screen
        await learner.keys("down enter")
        assert learner.room.position == 0 and learner.room.inspector.detail.has_focus
        assert "a next" in learner.screen


async def test_a_goal_is_told_with_the_learners_own_figures(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("a H H a s left")
        assert f"The peak is {learner.state.inspection.totals.peak_input_tokens:,}." in learner.text


async def test_a_second_hint_shows_the_way(tmp_path):
    async with taking(written(tmp_path)) as learner:
        await learner.keys("a H")
        assert "Hint: Look at the top." in learner.screen and learner.room.attempt.open
        await learner.keys("H enter H H")
        assert learner.state.settings.policy == "full" and learner.room.progress.finished
        await learner.keys("b")
        assert "The answer: 158,865" in learner.screen and not learner.state.changes


async def test_progress_outlasts_the_app_and_can_be_cleared():
    async with taking(3) as learner:
        await learner.keys("a 7 enter")
    async with taking() as learner:
        await learner.keys("down*2")
        assert "● ○ ○ ○" in learner.screen and "go on" in learner.screen
        await learner.keys("enter")
        assert "Why go back?" in learner.screen and learner.state.call == 6
        await learner.keys("L r")
        assert "●" not in learner.screen
    async with taking(3) as learner:
        assert learner.room.position == 0


async def test_progress_that_cannot_be_saved_is_told(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(written(tmp_path)))
    async with taking(3) as learner:
        with pytest.raises(InputError, match="Progress cannot be saved"):
            await learner.keys("a 7 enter")
        assert learner.room.progress.count == 1


async def test_a_small_screen_folds_the_text_while_the_learner_works():
    async with taking(3) as learner:
        await learner.keys("a down")
        assert "Which call is the first" in learner.text and "column shows" not in learner.text
        assert "q quit" in learner.screen
        await learner.keys("l")
        assert "column shows" in learner.text
        await learner.keys("7 enter enter tab")
        assert "1 The user's question" in learner.text


async def test_the_mouse_works_on_a_wide_screen():
    async with taking(3, (140, 45)) as learner:
        await learner.click("enter next")
        await learner.click("H hint")
        assert "Hint:" in learner.screen and "read_log(search)" in learner.screen


async def test_the_presenter_reveals_on_a_key_and_hands_over_to_the_inspector():
    async with taking(8, presenting=True) as learner:
        await learner.keys("space")
        assert "HALF THE TOKENS" in learner.screen and "more money" not in learner.text
        await learner.keys("space")
        assert "more money" in learner.text and "█" in learner.screen
        await learner.keys("space space p")
        assert learner.state.settings.policy == "clear" and not learner.room.progress.count
        await learner.keys("p")
        assert isinstance(learner.room, Presenter) and "SEE IT HAPPEN" in learner.screen


async def test_another_trace_opens_over_the_lesson(tmp_path):
    async with taking(3) as learner:
        inspector = learner.room.inspector
        inspector.controller.switch(inspector.trace)
        await settle(learner.pilot)
        assert isinstance(learner.room, Detour) and "back to the lesson" in learner.screen
        await learner.keys("l")
        assert isinstance(learner.room, Classroom)


async def test_random_keys_and_sizes_break_nothing():
    chance = random.Random(4)
    keys = [*"aaabHHlpLJK120sztrd", "enter", "escape", "space", "tab", "down", "left", "right"]
    async with taking(4) as learner:
        for _ in range(6):
            await learner.pilot.resize_terminal(chance.randint(30, 170), chance.randint(8, 50))
            await learner.app._press_keys(chance.choices(keys, k=8))
        await settle(learner.pilot)
        assert learner.app.is_running
