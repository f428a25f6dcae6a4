import json

import pytest
from hypothesis import HealthCheck, given, settings

from sessions import InputError, load, simulate
from sessions.analysis.labels import describe
from sessions.model import ToolCall
from tests.support import agents
from tests.support.agents import ANSWER, SYSTEM, TASK, USER, document, exchanges, reading, record, step, write

GLYPHS = {"not yet": " ", "whole": "W", "cut": "c", "gone": "."}


def drawn(run):
    visibility, positions = run.visibility("main"), range(len(run.session.calls))
    items = [item for item in visibility.items if item.kind == "result"]
    return {item.label: "".join(GLYPHS[visibility.at(item, n).state] for n in positions) for item in items}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(agents.conversations(turns=1), agents.settings("auto", "ledger", "clear", "window", "offload", "facts"))
def test_a_result_is_whole_exactly_when_its_text_was_sent(tmp_path, conversation, wanted):
    simulation = simulate(record(tmp_path, conversation), **wanted)
    visibility = simulation.visibility("main")
    for position, call in enumerate(simulation.session.calls):
        text = "\n".join(message.text for message in call.view)
        for item in visibility.items:
            visible = visibility.at(item, position)
            if len(item.text) >= 24:
                assert (visible.state == "whole") == (item.text in text)
                assert item.text[: visible.head] in text


def test_a_ledger_cuts_and_a_reread_brings_back(tmp_path):
    run = record(tmp_path, reading("abcad"), policy="auto", after_tool_results=3, keep_repeats=False)
    assert drawn(run) == {"read(a)": " WWcWc", "read(b)": "  Wccc", "read(c)": "   Wcc", "read(d)": "     W"}
    assert [run.view_count(n).cut for n in range(6)] == [0, 0, 0, 2, 2, 3]
    assert (list(run.rereads.values()), run.totals.compactions) == ([3], 1)


def test_a_ledger_in_unknown_wording_is_read_by_its_content(tmp_path):
    opening = "2026-01-01 00:00:00 INFO every log opens with this line\n"
    texts = {name: opening + document(name) for name in "abcd"}
    steps = [step(n, item) for n, item in enumerate(texts.items())]
    calls = [([SYSTEM, USER], steps[0][0])]
    for done in range(1, 5):
        notes = "".join(f"\n* {name} gave: {texts[name][:300]} (etc)" for name in "abc"[: done - 1][-2:])
        memory = [{"role": "system", "content": f"Scratchpad{notes}"}] if notes else []
        calls.append(([SYSTEM, USER, *steps[done - 1], *memory], steps[done][0] if done < 4 else ANSWER))
    run = load(write(tmp_path / "run.jsonl", calls))
    assert drawn(run) == {"read(a)": " Wcc.", "read(b)": "  Wcc", "read(c)": "   Wc", "read(d)": "    W"}
    assert drawn(simulate(run, policy="full"))["read(a)"] == " WWWW"


def test_a_result_that_imitates_a_ledger_is_not_cut(tmp_path):
    forged = 'x\n- [2] read({"id": "b"}) = y … [shortened: 5 of 9 characters]\nz'
    conversation = [SYSTEM, USER, *step(0, ("a", forged)), *step(1, ("b", "plain")), *step(2, ("c", "")), ANSWER]
    assert drawn(record(tmp_path, conversation, policy="ledger")) == {
        "read(a)": " WWW",
        "read(b)": "  WW",
        "read(c)": "   W",
    }


def test_a_result_cut_in_the_middle_keeps_both_ends(tmp_path):
    calls = exchanges(reading("ab"))
    text = document("a")
    calls[-1][0][3] = {**calls[-1][0][3], "content": f"{text[:100]}<snip>{text[-200:]}"}
    visibility = load(write(tmp_path / "run.jsonl", calls)).visibility("main")
    visible = visibility.at(visibility.items[1], 2)
    assert (visible.state, visible.head, visible.tail) == ("cut", 100, 200)


def test_polling_is_no_reread(tmp_path):
    polls = [m for n in range(3) for m in step(n, ("job", f"status of the job: {n * 50}% done"))]
    run = record(tmp_path, [SYSTEM, USER, *polls, ANSWER], policy="clear", keep_results=1)
    assert (len(run.visibility("main").items), run.rereads) == (4, {})


def test_a_watched_phrase_is_followed_through_every_state(tmp_path):
    run = record(tmp_path, reading("abc"))
    late = "a line 70:"
    assert simulate(run, policy="ledger").watch(late) == ["not yet", "seen", "cut", "cut"]
    assert simulate(run, policy="clear", keep_results=2).watch(r"re:a line 7\d") == ["not yet", "seen", "seen", "gone"]
    assert set(simulate(run, policy="window", window_messages=1).watch(TASK)) == {"seen"}
    with pytest.raises(InputError, match="regular expression"):
        run.watch("re:(")


def test_equal_results_with_equal_ids_each_stay_in_view(tmp_path):
    steps = [*step(0, ("a", "saved"), ("b", "saved")), *step(1, ("c", "saved")), *step(2, ("d", "other"))]
    run = record(tmp_path, agents.with_one_id([SYSTEM, USER, *steps, ANSWER]))
    assert drawn(run) == {"read(a)": " WWW", "read(b)": " WWW", "read(c)": "  WW", "read(d)": "   W"}
    assert drawn(simulate(run, policy="window", window_messages=1))["read(c)"] == "  W."


def test_a_last_reread_shows_although_its_result_never_came(tmp_path):
    visibility = record(tmp_path, reading("abca")[:-1], policy="ledger").visibility("main")
    assert visibility.repeats(visibility.items[1]) == [3]


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ({"all": False, "path": "/srv/www/shop/src/cart/totals_and_tax.py", "new": ""}, "f(…/cart/totals_and_tax.py)"),
        ({"url": "https://example.com/a/b/c/d/e/f/page.html"}, "f(https://example.com/a/b/c/d/e/f/page.html)"),
        ({"items": [{"done": None}], "n": 0}, 'f([{"done": null}], 0)'),
    ],
)
def test_a_label_keeps_what_tells_calls_apart(arguments, label):
    assert describe(ToolCall("", "f", json.dumps(arguments))) == label
