"""One conversation stays one thread, with its whole history, whatever its harness does to the requests."""

import json

import pytest

from sessions.analysis.inspection import Inspection
from sessions.formats.loading.loader import load
from tests.support.chats import asks, exchange, result, run, saved, says, system, user

NOTES = "Beds a0 and a1 were found dry.\nNothing has been watered so far."
REQUESTS = {
    "flattened": lambda history: ([user(f"Boil this down for later:\n{history}")], ()),
    "appended": lambda history: ([*history, user("Summarise our work.")], ("read_bed", "weather")),
    "appended without tools": lambda history: ([*history, user("Summarise our work.")], ()),
    "another prompt": lambda history: ([system("You keep notes."), *history[1:], user("Write them now.")], ()),
}
CARRIERS = {
    "user": lambda: [system(), user(f"<notes>{NOTES}</notes>")],
    "system": lambda: [system(), system(f"So far: {NOTES}"), user("What needs water?")],
    "acknowledged": lambda: [system(), user(NOTES), says("Understood.")],
    "as an answer": lambda: [system(), user("What have we done?"), says(NOTES)],
    "in place of the prompt": lambda: [user(f"Notes: {NOTES}")],
}


def inspected(tmp_path, exchanges):
    return Inspection(load(saved(tmp_path, exchanges)))


def history(inspection):
    return [message.parts for message in inspection.transcript("main").at_calls[-1].history]


def kinds(inspection):
    return [(call.thread, call.purpose, call.parent) for call in inspection.session.calls]


STEP, SUMMARY = ("main", "step", ""), ("summary", "summary", "main")


@pytest.mark.parametrize("tail", [0, 2])
@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("asking", REQUESTS)
def test_a_summary_in_any_form(tmp_path, asking, carrier, tail):
    whole = run(steps=6)
    summarised = whole[3]["request"]["messages"]
    messages, tools = REQUESTS[asking](summarised)
    start = len(summarised) - tail
    rest = run(steps=6, view=lambda history: [*CARRIERS[carrier](), *history[start:]])[3:]
    inspection = inspected(tmp_path, [*whole[:3], exchange(messages, says(NOTES), tools), *rest])

    assert kinds(inspection) == [STEP] * 3 + [SUMMARY] + [STEP] * 3
    assert [message.origin for message in inspection.session.calls[-1].view].count("summary") == 1
    assert inspection.totals.compactions == 1
    uncut = history(inspected(tmp_path, whole))
    if asking == "flattened" and not tail:  # no request holds the third result as a message
        assert inspection.transcript("main").gaps == [2]
        del uncut[6:8]
    assert history(inspection) == uncut


WRITTEN = {
    "as JSON": (says(json.dumps({"state": {"notes": [NOTES]}})), ()),
    "as a tool's arguments": (asks("s1", "save_notes", notes=NOTES), ["save_notes"]),
    "after much thought": (says("<plan>" + "I shall go through it all.\n" * 30 + f"</plan><n>{NOTES}</n>"), ()),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_a_summary_that_is_taken_out_of_its_reply(tmp_path, form):
    rest = run(steps=6, view=lambda history: [system(), user(f"Context: {NOTES}"), *history[8:]])[3:]
    writer = exchange([user("Summarise: the beds were read.")], *WRITTEN[form])
    inspection = inspected(tmp_path, [*run(steps=6)[:3], writer, *rest])
    assert (kinds(inspection), inspection.totals.compactions) == ([STEP] * 3 + [SUMMARY] + [STEP] * 3, 1)


@pytest.mark.parametrize("start", [6, 8])
@pytest.mark.parametrize("heading", ["Summary: ", "## Progress so far\n", "Notes from the earlier conversation: "])
def test_a_summary_that_no_recorded_call_wrote(tmp_path, heading, start):
    rest = run(steps=6, view=lambda history: [system(), user(heading + NOTES), *history[start:]])[3:]
    inspection = inspected(tmp_path, [*run(steps=6)[:3], *rest])
    assert (kinds(inspection), inspection.totals.compactions) == ([STEP] * 6, 1)
    assert [message.origin for message in inspection.session.calls[-1].view][:2] == ["", "summary"]


def test_tasks_that_are_headed_as_summaries_are_none(tmp_path):
    first, second = run("Summary: the hose leaks", steps=4), run("Summary: the gate sticks", tag="b")
    calls = inspected(tmp_path, [*first[:2], *second, *first[2:]]).session.calls
    assert [call.thread for call in calls] == ["main"] * 2 + ["conversation 2"] * 3 + ["main"] * 2
    assert not any(message.generated for call in calls for message in call.view)


def test_a_summary_that_is_never_used_is_known_by_the_earlier_one(tmp_path):
    whole = run(steps=5)
    asked = exchange([system("You keep notes."), user("Write notes on all that follows. " * 3)], says(NOTES), ())
    rest = run(steps=5, view=lambda history: [system(), user(NOTES), *history[6:]])[3:]
    inspection = inspected(tmp_path, [*whole[:3], asked, *rest, asked])
    assert kinds(inspection)[-1] == ("summary 2", "summary", "main")
    assert inspection.answer == "Water bed a."


def test_a_planners_next_task_is_no_summary(tmp_path):
    task = "Now look at the beds by the north fence."
    plan = exchange([system("You plan the work."), user("What next?")], says(task), ())
    inspection = inspected(tmp_path, [*run(), plan, *run(task, tag="b")])
    assert [call.thread for call in inspection.session.calls] == ["main"] * 3 + ["side call"] + ["conversation 2"] * 3
    assert inspection.answer == "Water bed b."


def test_a_user_may_ask_for_a_summary(tmp_path):
    chat = [system(), user("Hello"), says("Good morning to you."), user("Summarise the beds."), says(NOTES)]
    exchanges = [exchange(chat[:2], chat[2]), exchange(chat[:4], chat[4])]
    exchanges.append(exchange([chat[0], *chat[3:], user("Thanks")], says("Welcome.")))
    assert kinds(inspected(tmp_path, exchanges)) == [STEP] * 3


TRIMS = {
    "the system prompt is dropped": lambda history: history[1:],
    "a result is orphaned": lambda history: [history[0], history[-1]],
    "the question is dropped": lambda history: [history[0], *history[-2:]],
}


@pytest.mark.parametrize("trim", TRIMS)
def test_a_trim_is_compaction(tmp_path, trim):
    inspection = inspected(tmp_path, run(steps=6, view=lambda h: TRIMS[trim](h) if len(h) > 5 else h))
    assert kinds(inspection) == [STEP] * 6
    assert not any(at_call.branched for at_call in inspection.transcript("main").at_calls)
    assert history(inspection) == history(inspected(tmp_path, run(steps=6)))


def test_a_trim_that_leaves_the_system_prompt_alone(tmp_path):
    inspection = inspected(tmp_path, run(steps=4, view=lambda history: history[:1] if len(history) > 6 else history))
    assert kinds(inspection) == [STEP] * 4
    assert inspection.view_count(3).gone == 2


def test_a_trim_that_always_leaves_the_question_alone(tmp_path):
    assert kinds(inspected(tmp_path, run(steps=4, view=lambda history: history[:2]))) == [STEP] * 4


def test_a_handoff_that_filters_the_history(tmp_path):
    exchanges = run(steps=3)
    exchanges[2] = exchange(exchanges[2]["request"]["messages"], asks("h1", "transfer_to_billing"))
    exchanges.append(exchange([system("Bills are your job."), user("What needs water?")], says("Paid."), ["pay"]))
    inspection = inspected(tmp_path, exchanges)
    assert kinds(inspection) == [STEP] * 4
    assert (inspection.view_count(3).gone, inspection.answer) == (2, "Paid.")


def test_a_subagent_names_its_parent_and_does_not_give_the_answer(tmp_path):
    task = asks("t1", "Task", prompt="List the tools.")
    start = exchange([system("You delegate."), user("Tidy the shed.")], task, ["Task"])
    inspection = inspected(tmp_path, [start, *run("List the tools.")])
    assert kinds(inspection) == [STEP] + [("subagent: Task", "step", "main")] * 3
    assert inspection.answer is None


@pytest.mark.parametrize("stated", [False, True])
def test_a_subagent_that_starts_with_its_parents_history(tmp_path, stated):
    parent = run(steps=4, client_metadata={"thread_id": "p"})
    about = {"client_metadata": {"thread_id": "c", "parent_thread_id": "p"}} if stated else {}
    forked = [*parent[2]["request"]["messages"], user("Count the hoes.")]
    child = [
        exchange(forked, asks("c1"), **about),
        exchange([*forked, asks("c1"), result("c1", "2")], says("2"), **about),
    ]
    calls = inspected(tmp_path, [*parent[:3], *child, parent[3]]).session.calls
    other = ("subagent", "main") if stated else ("conversation 2", "")
    assert [(call.thread, call.parent) for call in calls] == [("main", "")] * 3 + [other] * 2 + [("main", "")]


def test_the_compact_endpoint(tmp_path):
    url, summary = "https://api.openai.com/v1/responses", {"type": "compaction", "encrypted_content": "c2VjcmV0"}
    steps = [
        (url, [user("One?")], [says("Yes.")]),
        (f"{url}/compact", [user("One?"), says("Yes.")], [user("One?"), summary]),
        (url, [user("One?"), summary, user("Two?")], [says("No.")]),
    ]
    records = [
        {"url": to, "request": {"model": "gpt-5", "input": sent}, "response": {"id": f"r{n}", "output": output}}
        for n, (to, sent, output) in enumerate(steps)
    ]
    inspection = inspected(tmp_path, records)
    assert kinds(inspection) == [STEP, SUMMARY, STEP]
    assert [parts[0].text for parts in history(inspection)] == ["One?", "Yes.", "Two?"]
