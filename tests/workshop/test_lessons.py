"""Every lesson is played through on a small screen, with the keys that its text names, and with wrong answers first."""

import pytest

from inspector.workshop.catalog import built_in
from inspector.workshop.menu import Lessons
from tests.support.lessons import taking

# For each step that asks something: the keys that its text names, and then the answer if there is one to give.
WAYS = {
    "growth": [("G", "24"), ("", "50"), ("m", "10"), ("shift+tab*3", "")],
    "ledger": [(">", ""), ("", "1"), ("enter down*2", "2000"), ("s down right*4", "")],
    "reread": [("down", "7"), ("", "4"), ("", "3"), ("s down*2 right*6", "")],
    "reuse": [("", "1"), ("s down*3 enter", ""), ("s down*3 enter", ""), ("f", "3")],
    "lean": [("s down*5 enter down enter 2 0 0 0 enter", ""), ("", "3"), ("G tab*2", "0")],
    "parallel": [("", "1"), ("", "56k"), ("s down*2 left*5", ""), ("", "1")],
    "cache": [("down", "1"), ("", "1"), ("down*2 tab*3", ""), ("f", "3")],
    "cost": [("", "50"), ("s right*4", ""), ("s down left*2", ""), ("", "3")],
    "survive": [("", "1"), ("w 'I use a wheelchair' down*6", ""), ("", "2"), ("s down*7 enter down*3 enter", "")],
    "budget": [("", "1"), ("tab z", "1"), ("enter G", "3"), ("s down*3 right*2", "")],
}


async def give(learner, answer):
    if learner.room.attempt.exercise.choices:
        await learner.keys(answer)
    else:
        await learner.keys("a")
        await learner.type(answer)


async def work(learner, keys):
    before, *typed = keys.split("'")
    await learner.keys(before)
    if typed:
        await learner.type(typed[0])
        await learner.keys(typed[1])


def assert_all_is_shown(learner):
    assert not learner.room.card.scroller.max_scroll_y, learner.screen


@pytest.mark.parametrize("name", built_in())
async def test_a_lesson_can_be_played_through(name):
    async with taking(name) as learner:
        room, ways = learner.room, iter(WAYS[name])
        for attempt in room.attempts:
            assert room.attempt is attempt
            assert_all_is_shown(learner)
            if kind := attempt.open and attempt.exercise.step.kind:
                keys, answer = next(ways)
                if kind == "find":
                    await give(learner, "2" if answer == "1" else "1")
                    assert attempt.open and "✗ Not" in learner.screen and "Hint:" in learner.screen
                elif kind == "until":
                    await learner.keys("a")
                    assert attempt.open and "Not there yet" in learner.screen
                assert_all_is_shown(learner)
                await work(learner, keys)
                if answer:
                    await give(learner, answer)
                assert {"guess": "The run says", "find": "✓ Right", "until": "✓ Done"}[kind] in learner.screen, (
                    learner.screen
                )
                assert_all_is_shown(learner)
            await learner.keys("a")
        assert isinstance(learner.room, Lessons) and "1 of 10 done" in learner.screen
