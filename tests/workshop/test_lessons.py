"""Every lesson is played through at both sizes, with the keys that its text names, and held to what the tuner says."""

import re
from functools import cache
from itertools import pairwise

import pytest

from inspector.workshop.catalog import FOLDER, built_in
from inspector.workshop.checking import Traces, prepare
from inspector.workshop.drawing import without_keys
from inspector.workshop.figures import FIGURES, Asked, Sighting, Value
from inspector.workshop.handout import handout
from inspector.workshop.lesson import read
from inspector.workshop.menu import Lessons
from sessions.analysis.facts import in_view, needed
from sessions.diagnosis.findings import find
from sessions.diagnosis.tuning import tune
from sessions.simulation import simulate
from tests.support.lessons import taking

# For each step that asks something: what the learner does, and a pattern for the evidence that must then be on screen.
# Text in quotes is typed, and a line that begins with "return" goes into the trimming function.
WAYS = {
    "The last call": ("G", r"▌12 +24 "),
    "Half the calls": ("", ""),
    "And the bill?": ("", "▒▒"),
    "What fills it": ("tab*4", r"results [\d,]+"),
    "Spot the loop": ("down*6", r" 7 .*read_log\(auth\) ↺"),
    "Read what it was sent": ("enter down*2", r"read_log\(auth\).*2,000 of"),
    "Keep more": ("s @keep_chars right*6", r"↺ needless"),
    "A cheaper cure": ("s @threshold enter '16'", r"cost\* .*[-−]\d"),
    "Let it tell you": ("f", r"7 of 16"),
    "Its own knob": ("s @trigger enter '150000'", r"trigger ✎.*150,000"),
    "Prove it": ("G", r"12 calls"),
    "The quick way": ("s @more enter @max_result enter '2000'", r"◐ +.?│"),
    "The other way": ("", ""),
    "Does compaction hurt it?": ("G tab*2", r"every tool result is whole"),
    "The largest call": ("", ""),
    "The total": ("s", r"input +56,497"),
    "Compact it?": ("", r"○ +.?│"),
    "One small change": ("", "▒▒"),
    "Find the cause": ("down*2 tab", r"[−+] .*system +It is"),
    "The first miss": ("f", r"calls 3 to"),
    "Half the tokens": ("", ""),
    "See it happen": ("s enter @clear enter", r"cost\* .*\+\d"),
    "Make it pay": ("s down left*2", r"cost\* .*[-−]\d"),
    "With no cache to lose": ("", ""),
    "A happy ending?": ("", r"move_booking\(BK-7204, T-410\)"),
    "When was it lost?": ("w 'wheelchair' down*7", r"▌ 8 .*○"),
    "Read the summary": ("enter", r"Tools used most"),
    "Keep the facts": ("s @more enter @keep_facts enter", r"▌?10 .*● ●"),
    "The obvious way": ("return messages[-6:]", r"▌13 .*○"),
    "Keep the task": ("return messages[:2] + messages[2:][-6:]", r"▌13 .*●"),
    "The landlord: why?": ("down*2", r"3 h later"),
    "The landlord: fix it": ("s right*2", r"cost\* .*[-−]\d"),
    "The buyer: why?": ("down enter down*4", r"read_quote\(north\) ↺"),
    "The buyer: fix it": ("s down right*2", r"without 8 needless"),
    "The caterer: why?": ("w 'nuts' G", r"▌ 6 .*○"),
    "The caterer: fix it": ("s @more enter @history_msgs enter '12'", r"✓ gone: instruction"),
    "The stocktake: why?": ("G", r"▌13 .*█ "),
    "The stocktake: fix it": ("s @window enter '30'", r"cost\* .*[-−]\d"),
    "The first finding": ("f", r"stale result reused"),
    "What will it save?": ("", ""),
    "Turn it on": ("s @reuse_read_log enter", r"tool runs +15 +10"),
    "A tool that changes": ("s @reuse_deploy_status enter", r"○ +.?│"),
    "For real": ("f", r"testing"),
    "What goes first?": ("", r"● ● ○"),
    "The ranking": ("z", r"conversation +priority +1 +trimmed"),
    "Does it know?": ("enter G enter", r"garlic,[^a-z]+radishes,[^a-z]+peppers\."),
    "Buy it back": ("s @budget right*2", r"10 .*●"),
}


async def work(learner, keys):
    if keys.startswith("return"):
        return await learner.write(keys)
    for number, part in enumerate(keys.split("'")):
        await (learner.type if number % 2 else learner.keys)(part)


async def give_answer(learner):
    exercise = learner.room.attempt.exercise
    await learner.keys(str(int(exercise.answer.number))[0])
    if not exercise.choices:
        await learner.type(str(exercise.answer))


def assert_all_is_shown(learner):
    assert not learner.room.card.scroller.max_scroll_y, learner.screen


def assert_the_lessons_totals_are_the_screens(learner):
    run = learner.state.inspection
    asked = Asked(run, range(len(run.session.calls)), "", Sighting(run))
    for name in ("input", "peak", "cost*"):
        value = Value(FIGURES[name].measure(asked), FIGURES[name].unit)
        assert re.search(rf"{re.escape(name)} +\S+ +{re.escape(str(value))} ", learner.screen), learner.screen


@pytest.mark.parametrize("size", [(80, 24), (140, 45)], ids=["small", "large"])
@pytest.mark.parametrize("name", built_in())
async def test_a_lesson_can_be_solved_with_its_evidence_on_screen(name, size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with taking(name, size) as learner:
        room = learner.room
        for attempt in room.attempts:
            assert room.attempt is attempt
            assert_all_is_shown(learner)
            step = attempt.exercise.step
            if step.kind != "read":
                keys, evidence = WAYS[step.title]
                await (give_answer(learner) if step.kind == "guess" else work(learner, keys))
                assert re.search(evidence, learner.screen), learner.screen
                if learner.state.changes and "cost*" in learner.screen:
                    assert_the_lessons_totals_are_the_screens(learner)
                if step.kind == "find":
                    await give_answer(learner)
                elif "what it means" in learner.screen:
                    await learner.keys("a")
                assert "✓" in attempt.verdict, learner.screen
                assert_all_is_shown(learner)
            await learner.keys("a")
        assert isinstance(learner.room, Lessons) and all(map(room.progress.has_solved, room.progress.lesson.tasks))


@cache
def exercises(name):
    return prepare(read(built_in()[name]))


@pytest.mark.parametrize("name", built_in())
def test_a_slide_can_do_without_keys(name):
    for exercise in exercises(name):
        assert without_keys(exercise.task if exercise.step.kind != "read" else exercise.text), exercise.step.title


@pytest.mark.parametrize("name", built_in())
def test_no_sentence_of_a_slide_leans_on_one_that_is_left_out(name):
    for exercise in exercises(name):
        for text in (exercise.text, exercise.hint, exercise.outcome.explanation):
            for sentence, following in pairwise(re.split(r"(?<=[.?!]) ", text)):
                if not without_keys(sentence) and without_keys(following):
                    assert not re.match(r"(It|That|Then|Or)\b|.*\bthat log\b", following), following
        assert not exercise.answer or "?" in without_keys(exercise.task), exercise.step.title


@pytest.mark.parametrize(
    "term", ["tokens", "window", "ledger", "rerun", "best-case cache", "needed facts", "subagent", "finding"]
)
def test_a_term_is_explained_on_the_card_that_first_uses_it(term):
    cards = (
        card
        for name in built_in()
        for exercise in exercises(name)
        for card in (" ".join([exercise.text, exercise.hint, *exercise.choices]), exercise.outcome.explanation)
    )
    assert f"**{term}**" in next(card for card in cards if term in card)


def test_the_code_that_a_step_shows_has_the_figures_that_it_tells(tmp_path):
    steps = [exercise for exercise in exercises("trim") if exercise.step.code]
    assert len(steps) == 2
    for number, exercise in enumerate(steps):
        (path := tmp_path / f"trim{number}.py").write_text(f"def trim(messages):\n    {exercise.step.code}\n")
        screen = Sighting(simulate(TRACES.run(exercise.step.trace.it), {"policy": f"{path}:trim"}))
        assert not exercise.missing(screen) and exercise.outcome_at(screen) == exercise.outcome
        assert exercise.step.code in exercise.one_way


def test_a_handout_has_its_lessons_number_and_a_blank_for_each_question():
    text = handout(read(built_in()["reread"]), exercises("reread"), with_answers=False)
    assert text.startswith("# Lesson 2: ") and text.count("Your answer") == text.count("☐ Done") == 2


@pytest.mark.parametrize("changes", [{"window_messages": 2}, {"window_messages": 8}, {"policy": "clear"}])
def test_the_stocktake_refuses_only_what_the_totals_show_as_a_loss(changes):
    fix = next(each for each in exercises("mystery") if each.step.title == "The stocktake: fix it")
    run = simulate(TRACES.run("stocktake"), changes)
    assert fix.missing(Sighting(run)) and not all(in_view(run, needed(run)))


KEEP = "Keep what you have"
# For each lesson: a trace of it, the tuner's advice on that, and the lesson's words that must agree with the advice.
ADVICE = [
    ("growth", "full", KEEP, "The cache makes those repeats cheap"),
    ("reread", "default", "Turn compaction off", "says to turn it off"),
    ("langchain", "middleware", "Set trigger to 140,000", "trigger=150000"),
    ("langchain", "middleware-fixed", KEEP, "No re-read, the right answer"),
    ("lean", "lean", KEEP, "No compaction setting saves this much"),
    ("parallel", "parallel", KEEP, "compaction either cannot touch it or cuts it unread"),
    ("cache", "refunds", KEEP, "only ever adds to its transcript"),
    ("cost", "refunds", KEEP, "the cheapest safe setting is often none"),
    ("survive", "support-summarized", "Set trigger_tokens to", "the tuner would just raise the trigger"),
    ("trim", "refunds", KEEP, "trim only when the window is filling"),
    ("mystery", "landlord", "Untested: ledger", "carry less across it"),
    ("own", "polling-reused", "no matter of compaction", "A reused result"),
    ("reuse", "polling-reused", "reuse_results", "Turn it on tool by tool"),
    ("budget", "chat", KEEP, "any budget only moves the day"),
]
TRACES = Traces(FOLDER)


@cache
def tuning(trace):
    return tune([TRACES.run(trace)])


@pytest.mark.parametrize(("name", "trace", "advice", "words"), ADVICE)
def test_a_lesson_agrees_with_the_tuner(name, trace, advice, words):
    assert {row[0] for row in ADVICE} == set(built_in())
    assert advice in tuning(trace).advice
    assert words in built_in()[name].read_text(encoding="utf-8")


def test_mending_the_timestamp_beats_the_tuners_best():
    assert TRACES.run("refunds").totals.modelled_cost_usd < tuning("refunds-timestamp").best.cost_usd


@pytest.mark.parametrize("name", ["reread", "langchain", "survive", "mystery"])
def test_the_tuners_advice_solves_each_step_that_asks_for_a_cure(name):
    cures = [each for each in exercises(name) if each.step.goals and each.solution.changes]
    assert cures
    for exercise in cures:
        tuned = tuning(exercise.step.trace.it)
        best = next(each for each in tuned.candidates if each.untested) if "Untested" in tuned.advice else tuned.best
        run = simulate(TRACES.run(exercise.step.trace.it), {"policy": best.policy, **best.values})
        assert exercise.missing(Sighting(run)) == "", exercise.step.title


def test_the_mysteries_have_different_causes():
    traces = {exercise.step.trace.it for exercise in exercises("mystery") if exercise.step.goals}
    causes = {find(TRACES.run(trace))[0].cause for trace in traces}
    assert len(causes) == len(traces) == 4 and "pause" in causes
    assert len(TRACES.run("buyer").session.threads) == 2
