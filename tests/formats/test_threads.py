import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sessions.formats.threads.sorting import Threads
from sessions.providers import Decoder
from tests.support.chats import SYSTEM, asks, exchange, result, run, says, system, user


def calls_of(exchanges, bare=False):
    decoder = Decoder()
    return [decoder.call(each["request"], None if bare else each["response"]) for each in exchanges]


def names(exchanges, bare=False):
    return [call.thread for call in Threads().named(calls_of(exchanges, bare))]


def after(size, compacted):
    return lambda history: compacted(history) if len(history) > size else list(history)


def ledger(history):
    return system("Facts already gathered:" + "".join(f"\n- [{n}] read_bed = dry" for n in range(len(history))))


def cleared(message):
    return message | {"content": "[cleared]"} if message["role"] == "tool" else message


COMPACTIONS = {
    "none": list,
    "ledger": after(6, lambda h: [*h[:2], *h[-2:], ledger(h)]),
    "ledger alone": after(2, lambda h: [*h[:2], ledger(h)]),
    "system prompt second": after(6, lambda h: [system("Earlier in this conversation: hi"), *h[:2], *h[-2:]]),
    "clock in the prompt": lambda h: [system(f"It is 9:{len(h)}. {SYSTEM} Step {len(h)}."), *h[1:]],
    "cleared results": lambda h: [*map(cleared, h[:-2]), *h[-2:]],
    "window": after(6, lambda h: [h[0], *h[-4:]]),
    "window with the question": after(4, lambda h: [*h[:2], *h[-2:]]),
    "summary and tail": after(8, lambda h: [h[0], user(f"We did much about {h[1]}"), *h[6:]]),
    "known summary alone": after(
        6, lambda h: [h[0], user(f"Here is a summary of the conversation to date: {h[1]}"), *h[8:]]
    ),
    "headed summary alone": after(6, lambda h: [h[0], user(f"## Conversation summary\n{h[1]}"), *h[8:]]),
    "state in the last message": lambda h: [*h, user(f"State at step {len(h)}")],
}


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("ids", ["call_{tag}_{n:016}", "call_0"])
@pytest.mark.parametrize("kind", COMPACTIONS)
def test_a_compaction_stays_in_its_thread(kind, ids, bare):
    assert names(run(steps=8, view=COMPACTIONS[kind], ids=ids), bare) == ["main"] * 8


@given(
    st.sampled_from([kind for kind in COMPACTIONS if "summary alone" not in kind]),
    st.permutations("aaaaaaabbbbbbbccccccc"),
    st.sampled_from(["call_{tag}_{n:016}", "call_{n}"]),
    st.booleans(),
)
def test_concurrent_agents_with_one_system_prompt_are_told_apart(kind, order, ids, bare):
    runs = {tag: run(f"Look at {tag}.", 7, tag, COMPACTIONS[kind], ids) for tag in "abc"}
    found = names([runs[tag].pop(0) for tag in order], bare)
    assert len(set(found)) == len(set(zip(order, found, strict=True))) == 3


@given(st.sampled_from(["none", "ledger", "window", "cleared results"]), st.permutations("aaaaaabbbbbb"))
def test_so_are_concurrent_agents_with_one_question(kind, order):
    runs = {tag: run(steps=6, tag=tag, view=COMPACTIONS[kind]) for tag in "ab"}
    found = names([runs[tag].pop(0) for tag in order])
    assert len(set(found)) == len(set(zip(order, found, strict=True))) == 2


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("tag", "ab")
@pytest.mark.parametrize("kind", ["none", "ledger", "window"])
def test_the_same_question_in_two_runs(kind, tag, finished, bare):
    first, second = (run(steps=7, tag=each, view=COMPACTIONS[kind]) for each in ("a", tag))
    first = first if finished else first[:-1]
    assert names(first + second, bare) == ["main"] * len(first) + ["conversation 2"] * 7


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("kind", ["ledger", "window", "ledger alone"])
@pytest.mark.parametrize("steps", [4, 7])
def test_the_next_turn_may_start_from_the_whole_history_again(steps, kind, bare):
    history = [*run(steps=steps)[-1]["request"]["messages"], says("Water bed a."), user("And tomorrow?")]
    exchanges = [*run(steps=steps, view=COMPACTIONS[kind]), exchange(history, says("Rain."))]
    assert set(names(exchanges, bare)) == {"main"}


@pytest.mark.parametrize("position", [0, 2, 4])
def test_retries_stay(position):
    exchanges = run(steps=6, view=COMPACTIONS["ledger"])
    exchanges[position:position] = [exchanges[position] | {"response": {"error": {"message": "Overloaded"}}}] * 2
    assert set(names(exchanges)) == set(names(exchanges, bare=True)) == {"main"}


def test_side_calls_and_subagents_get_telling_names():
    start = [system(), user("Tidy the shed.")]
    task = asks("t1", "Task", subagent_type="Explore", prompt="List the tools.")
    exchanges = [
        exchange([user("quota")], says("."), tools=(), max_tokens=1),
        exchange([system("Write a short title."), start[1]], says("Shed"), tools=()),
        exchange(start, task),
        *run("List the tools.", steps=4),
        exchange([system("Is this command safe?"), user("ls")], says("Yes"), tools=()),
        exchange([*start, task, result("t1", "hoe")], says("Done.")),
    ]
    assert names(exchanges) == ["probe", "title", "main", *["subagent: Explore"] * 4, "side call", "main"]


@pytest.mark.parametrize("quoted", [False, True])
def test_the_call_that_writes_a_summary_is_aside_and_the_summary_is_not(quoted):
    exchanges = run(steps=4)[:3]
    history = exchanges[-1]["request"]["messages"][1:]
    asked = [user(str(history))] if quoted else [*history, user("Go on.")]
    exchanges += [
        exchange([system("Summarise the work so far."), *asked], says("Two beds were found dry."), tools=()),
        exchange([system(), user("So far: Two beds were found dry.")], says("Water them.")),
    ]
    assert names(exchanges) == ["main"] * 3 + ["summary", "main"]


def test_a_question_put_to_the_history_on_the_side_is_no_part_of_it():
    one = [system(), user("Hello")]
    two = [*one, says("Hi"), user("Leeks?")]
    aside = exchange([*one, says("Hi"), user("Guess what is typed next.")], says("Kale?"))
    exchanges = [exchange(one, says("Hi")), aside, exchange(two, says("February."))]
    assert names(exchanges) == ["main", "conversation 2", "main"]


def test_a_handoff_carries_on_the_conversation():
    exchanges = run()
    exchanges[2] = exchange(
        [system("Bills are your job."), *exchanges[2]["request"]["messages"][1:]], says("Paid."), ["pay"]
    )
    assert set(names(exchanges)) == {"main"}


def test_questions_that_share_only_their_examples_are_separate():
    examples = [system(), user("leek"), says("vegetable"), user("plum"), says("fruit")]
    exchanges = [exchange([*examples, user(word)], says("fruit"), tools=()) for word in ("fig", "pear", "lime")]
    assert len(set(names(exchanges))) == 3


def test_a_providers_own_compaction_stays():
    decoder, summary = Decoder(), {"type": "compaction", "encrypted_content": "c2VjcmV0"}
    inputs = [[user("One?")], [user("One?"), says("Yes."), user("Two?")], [summary, user("Three?")]]
    calls = [decoder.call({"model": "gpt-5", "input": items}) for items in inputs]
    assert {call.thread for call in Threads().named(calls)} == {"main"}


def test_a_readers_names_are_kept_or_refined():
    calls = [replace(call, thread="planner") for call in calls_of(run() + run("Other?", tag="b"))]
    assert Threads().named(calls) == tuple(calls)
    assert [call.thread for call in Threads().named(calls, coarse=True)] == ["planner"] * 3 + ["planner 2"] * 3


def test_a_call_without_messages_goes_with_the_one_before():
    calls = calls_of(run(steps=4))
    calls[0], calls[2] = (replace(calls[n], view=calls[n].view.first(0), view_missing=True) for n in (0, 2))
    assert {call.thread for call in Threads().named(calls)} == {"main"}


def test_a_reply_that_comes_late_is_taken_in():
    threads, calls = Threads(), calls_of(run(steps=5, view=COMPACTIONS["window with the question"]))
    for count in range(len(calls)):
        earlier = threads.named([*calls[:count], replace(calls[count], reply=(), pending=True)])
        named = threads.named(calls[: count + 1])
        assert named[:count] == earlier[:count] and named[-1].reply == calls[count].reply
    assert {call.thread for call in named} == {"main"}


def test_two_hundred_threads():
    runs = [run(f"Look at {n}.", 5, str(n), COMPACTIONS["ledger"], "call_{n}") for n in range(200)]
    found = names([each for step in zip(*runs, strict=True) for each in step])
    assert found == ["main", *(f"conversation {n}" for n in range(2, 201))] * 5


@pytest.mark.parametrize("ids", ["c{}", "call_{:020}"])
def test_a_call_that_continues_a_missing_response_begins_a_thread(ids):
    def step(n):
        request = {"model": "gpt-5", "instructions": SYSTEM, "input": "What needs water?"}
        if n:
            output = {"type": "function_call_output", "call_id": ids.format(n - 1), "output": f"Bed {n} is dry."}
            request |= {"previous_response_id": f"resp_{n - 1}", "input": [output]}
        call = {"type": "function_call", "call_id": ids.format(n), "name": "read_bed", "arguments": "{}"}
        return {"request": request, "response": {"id": f"resp_{n}", "output": [call]}}

    failed = step(4) | {"response": {"error": {"message": "Overloaded."}}}
    found = names([step(0), step(1), step(2), failed, step(4), step(5), step(6)])
    assert found == ["main"] * 3 + ["conversation 2"] * 4
