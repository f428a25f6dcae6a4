"""A request gets the reply of its place in the conversation, whatever was done to the history."""

import json
import random
from itertools import product

import pytest

from sessions.recording.replay.player import Player
from sessions.recording.replay.summaries import PLACEHOLDER
from tests.support.recording import exchange
from tests.support.reruns import (
    NOTES,
    SUMMARY,
    StoppedError,
    agent,
    asking,
    model,
    result,
    says,
    step,
    turns,
    user,
)

TRIMS = {
    "nothing": list,
    "last two": lambda history: history[-2:],
    "last one": lambda history: history[-1:],
    "everything": lambda history: [],
    "tool calls": lambda history: (
        [each for each in history[:-2] if "content" in each and each["role"] != "tool"] + history[-2:]
    ),
    "results": lambda history: [
        each | {"content": "[cleared]"} if each["role"] == "tool" else each for each in history
    ],
    "a reminder": lambda history: [*history, user("Remember to be brief.")],
    "a ledger": lambda history: (
        [history[0], {"role": "system", "content": f"Steps: {len(history)}"}]
        if history[-1]["role"] == "tool"
        else history[-1:]
    ),
}


CHANGES = [*product(["nothing", "last two", "results", "a reminder", "a ledger"], TRIMS)]
CHANGES.remove(("a ledger", "everything"))  # neither run then shows that the second question follows the first


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_any_change_of_history_stays_in_step(writer, before, after):
    list(agent(model(writer, turns()), trim=TRIMS[before]))
    trim = TRIMS[after]
    assert (
        list(agent(asking(Player(writer.path)), trim=lambda history: trim(history) if history[1:] else history))
        == turns()
    )


def test_an_edited_prompt_and_a_new_tool_stay_in_step(trace):
    edited = {"role": "system", "content": "Summarise what you find, with context."}
    questions = ["Why is checkout down? Be brief.", "What now?"]
    assert list(agent(asking(Player(trace)), questions, system=edited, tools=("read", "page", "ask"))) == turns()


@pytest.mark.parametrize("before", [(), (2,), (3, 4)])
@pytest.mark.parametrize("after", [(), (2,), (3, 4), (2, 3, 4, 5)])
def test_summaries_may_be_added_removed_or_moved(writer, before, after):
    list(agent(model(writer, turns()), summarise_at=before))
    ask, summaries = asking(Player(writer.path)), []

    def noting(request):
        reply = ask(request)
        if "tools" not in request:
            summaries.append(reply["content"])
        return reply

    assert list(agent(noting, summarise_at=after)) == turns()
    for number, summary in zip(after, summaries, strict=True):
        assert (SUMMARY if number in before else PLACEHOLDER) in summary


def in_own_words(ask):
    """Asks for each summary without any word that gives it away."""

    def reworded(request):
        return ask(json.loads(json.dumps(request).replace("Summarise this conversation:", NOTES)))

    return reworded


def test_a_summariser_in_words_of_its_own_may_be_added(trace):
    player = Player(trace)
    assert list(agent(in_own_words(asking(player)), summarise_at=(3, 5))) == turns()
    assert "no summary for calls 3, 6" in player.outcome().replace(" and ", ", ")


def test_a_summariser_in_words_of_its_own_may_be_removed(writer):
    list(agent(in_own_words(model(writer, turns())), summarise_at=(2, 3, 4, 5)))
    player = Player(writer.path)
    assert list(agent(asking(player))) == turns()
    assert "never asked" not in player.outcome()


def test_a_new_call_that_proves_to_be_no_summariser_stops_the_rerun(trace):
    ask = asking(Player(trace))
    steps = agent(ask)
    next(steps), next(steps)
    ask({"model": "gpt-5-mini", "messages": [user("Is this safe? All is well.")]})
    with pytest.raises(StoppedError, match=r'no summariser.*asks "Is this safe'):
        next(steps)


def test_a_side_call_that_quotes_the_history_follows_its_changes(writer):
    def judged(ask, judge, quoted):
        replies = []
        for reply in agent(ask):
            replies.append(reply)
            if len(replies) in (2, 5):
                replies.append(judge(step([user(quoted)], {"role": "system", "content": "You judge."}, ())))
        return replies

    verdicts = model(writer, [says("Safe."), says("Unsafe.")])
    expected = judged(model(writer, turns()), verdicts, "First: All is well. Then: nothing more")
    ask = asking(Player(writer.path))
    assert judged(ask, ask, "Only the last result: All is well.") == expected


def test_a_loop_that_flattens_its_history_into_one_prompt_may_trim_it(writer):
    def flattening(ask, keep):
        lines, replies = [], []
        for number in range(5):
            replies.append(ask({"model": "m", "messages": [user("\n".join(["Find the cause.", *lines[-keep:]]))]}))
            lines += [replies[-1]["content"], f"result{number} " * 30]
        return replies

    expected = flattening(model(writer, [says(f"I will read log {number}.") for number in range(5)]), keep=10)
    assert flattening(asking(Player(writer.path)), keep=2) == expected


def test_a_later_prompt_of_a_chain_may_be_rewritten(writer):
    def chain(ask, prompt):
        draft = ask({"model": "m", "messages": [user("Write a status page.")]})["content"]
        return ask({"model": "m", "messages": [user(f"{prompt} {draft}")]})

    expected = chain(model(writer, [says("Checkout is down today."), says("Too vague.")]), "Criticise this:")
    assert chain(asking(Player(writer.path)), "What would an editor say of") == expected


def test_a_summary_may_be_asked_of_the_agent_itself(trace):
    ask = asking(Player(trace))
    first = ask(step([user("Why is checkout down?")]))
    history = [user("Why is checkout down?"), first, result(first)]
    summary = ask(step([*history, user("Summarise our conversation.")]))["content"]
    assert PLACEHOLDER in summary
    assert ask(step([user(summary)])) == turns()[1]


@pytest.mark.parametrize("seed", range(12))
def test_concurrent_runs_stay_in_step_in_any_order(writer, seed):
    dice, names = random.Random(seed), ["x", "y", "z"]

    def interleaved(ask_for):
        question = "Why is checkout down?" if seed % 2 else "Why is {} down?"
        runs = {name: agent(ask_for(name), [question.format(name), "What now?"]) for name in names}
        replies = {name: [] for name in names}
        for name in dice.sample(names * 5, 15):
            replies[name].append(next(runs[name]))
        return list(replies.values())

    expected = interleaved(lambda name: model(writer, turns(name)))
    player = Player(writer.path)
    got = interleaved(lambda name: asking(player))
    assert sorted(got, key=str) == expected if seed % 2 else got == expected


def test_a_subagent_and_a_dropped_title_call(writer):
    helper = {"system": {"role": "system", "content": "You search."}, "tools": ("read", "grep", "find")}

    def run(ask_for, titled):
        if titled:
            ask_for("title")(step([user("Why is checkout down?")], {"role": "system", "content": "Write a title."}, ()))
        main = agent(ask_for(""), trim=list if titled else TRIMS["last two"])
        return [next(main), *agent(ask_for("sub"), ["Search the logs.", "Go on."], **helper), *main]

    expected = run(lambda name: model(writer, [says("Outage")] if name == "title" else turns(name)), True)
    player = Player(writer.path)
    assert run(lambda name: asking(player), False) == expected
    assert "never asked" not in player.outcome()


def test_failures_by_bad_luck_are_left_out(writer):
    ask = model(writer, turns())

    def retrying(request):
        exchange(writer, request, b'{"error": {"message": "Slow down."}}', status=429)
        return ask(request)

    list(agent(retrying))
    assert list(agent(asking(Player(writer.path)))) == turns()


def test_a_new_retry_gets_the_same_reply(trace):
    ask = asking(Player(trace))
    assert list(agent(lambda request: [ask(request), ask(request)][1])) == turns()


def test_only_the_very_request_that_was_refused_is_refused_again(writer):
    long, short = step([user("Why? " + "Tell me. " * 50)]), step([user("Why?")])
    exchange(writer, long, b'{"error": {"message": "The context is too long."}}', status=400)
    exchange(writer, short, "Because.")
    ask = asking(player := Player(writer.path))
    with pytest.raises(StoppedError, match="too long"):
        ask(long)
    assert (ask(short)["content"], player.failure) == ("Because.", "")


def test_dates_and_ids_in_a_question_may_differ(writer):
    exchange(writer, step([user("It is 2027-01-02T10:00:00. Job 4f9a1c22e7 failed. Why?")]), "The disk.")
    reply = asking(Player(writer.path))(step([user("It is 2027-03-04T11:30:00. Job 90bb7d013a failed. Why?")]))
    assert reply["content"] == "The disk."


def test_a_broken_stream_that_was_asked_for_again_is_left_out(writer):
    request = step([user("Why?")]) | {"stream": True}
    exchange(writer, request, b'data: {"choices": [{"index": 0, "delta": {"content": "Bec"}}]}\n\n')
    exchange(writer, request, "Because.")
    assert asking(Player(writer.path))(step([user("Why?")]))["content"] == "Because."
