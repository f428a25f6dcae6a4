"""A request gets the reply of its place in the conversation, whatever was done to the history."""

import json
import random
from itertools import product

import pytest

from sessions.errors import InputError
from sessions.recording.replay.player import Player
from sessions.recording.replay.summaries import PLACEHOLDER
from tests.support.recording import CHAT, exchange, writer_in
from tests.support.secrets import PASSWORD, leaks

SYSTEM = {"role": "system", "content": "You are on call."}
SUMMARY = "The logs that were read show nothing wrong."
NOTES = "Schreibe Notizen zu diesem Verlauf:"


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def reads(id):
    function = {"name": "read", "arguments": json.dumps({"log": id})}
    return {"role": "assistant", "tool_calls": [{"id": f"call_{id}", "type": "function", "function": function}]}


def result(reply, text="All is well."):
    return {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": text}


def step(messages, system=SYSTEM, tools=("read",)):
    defined = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in tools]
    return {"model": "gpt-5-mini", "messages": [system, *messages], **({"tools": defined} if tools else {})}


def summary_request(history):
    return {"model": "gpt-5-mini", "messages": [user(f"Summarise this conversation:\n{json.dumps(history)}")]}


def agent(ask, questions=("Why is checkout down?", "What now?"), trim=list, summarise_at=(), **options):
    """A tool loop as a generator that pauses after each step. It yields the replies."""
    history, steps = [], 0
    for question in questions:
        history.append(user(question))
        while True:
            if (steps := steps + 1) in summarise_at:
                kept = history[-2:] if history[-1]["role"] == "tool" else history[-1:]
                history = [user(f"Earlier: {ask(summary_request(history))['content']}"), *kept]
            yield (reply := ask(step(trim(history), **options)))
            history.append(reply)
            if "tool_calls" not in reply:
                break
            history.append(result(reply))


def turns(name=""):
    return [reads(f"{name}a"), reads(f"{name}b"), says(f"The disk{name}."), reads(f"{name}c"), says(f"Clear it{name}.")]


def model(writer, replies):
    replies = iter(replies)

    def ask(request):
        reply = says(SUMMARY) if request["messages"][0]["content"].startswith(("Summarise", NOTES)) else next(replies)
        exchange(writer, request, json.dumps({"choices": [{"message": reply}]}).encode())
        return reply

    return ask


class StoppedError(Exception):
    pass


def asking(player, live=None):
    def ask(request):
        answer = player.answer("POST", CHAT, json.dumps(request).encode(), {})
        if answer is None:
            return next(live)
        body = json.loads(answer.content)
        if answer.status != 200:
            raise StoppedError(body["error"]["message"])
        return body["choices"][0]["message"]

    return ask


@pytest.fixture
def writer(tmp_path):
    return writer_in(tmp_path)


@pytest.fixture
def trace(writer):
    list(agent(model(writer, turns())))
    return writer.path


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"questions": ["Why is search down?"]},
            'call 1 asks "Why is search down?", where call 1 of the recording asks',
        ),
        (
            {"questions": ["Why is checkout down?", "Who?"]},
            'call 4 asks "Who?", where call 4 of the recording asks "What',
        ),
        ({"questions": ["Why is checkout down?", "What now?", "Sure?"]}, 'call 6 asks "Sure?" after call 5'),
        ({"tools": ("open",)}, "call 1 does not offer the tool read"),
    ],
)
def test_a_difference_stops_the_rerun_for_good(trace, options, message):
    ask = asking(player := Player(trace))
    with pytest.raises(StoppedError):
        list(agent(ask, **options))
    assert message in player.failure
    with pytest.raises(StoppedError):
        next(agent(ask))


@pytest.mark.parametrize("named_in", ["recording", "rerun"])
def test_the_stop_message_masks_a_secret_that_is_named_elsewhere(writer, named_in):
    naming = {"role": "system", "content": f"DB_PASSWORD={PASSWORD}"}
    exchange(writer, step([user(f"Try {PASSWORD} first.")], naming if named_in == "recording" else SYSTEM), "Done.")
    ask = asking(player := Player(writer.path))
    with pytest.raises(StoppedError):
        ask(step([user(f"Who changed {PASSWORD} and when?")], naming if named_in == "rerun" else SYSTEM))
    assert 'asks "Who changed *masked' in player.failure
    assert not leaks(player.failure, PASSWORD, 5)


def test_dates_and_ids_in_a_question_may_differ(writer):
    exchange(writer, step([user("It is 2027-01-02T10:00:00. Job 4f9a1c22e7 failed. Why?")]), "The disk.")
    reply = asking(Player(writer.path))(step([user("It is 2027-03-04T11:30:00. Job 90bb7d013a failed. Why?")]))
    assert reply["content"] == "The disk."


@pytest.mark.parametrize("number", range(1, 7))
def test_live_from(trace, number):
    live = [reads("live"), says("Live one."), says("Live two.")]
    got = list(agent(asking(Player(trace, number), iter(live))))
    assert got[: number - 1] == turns()[: number - 1]
    assert got[number - 1 :] == live[: len(got) - number + 1]


def test_a_difference_before_the_live_calls_spends_nothing(trace):
    with pytest.raises(StoppedError, match="--live-from 1"):
        list(agent(asking(Player(trace, 4)), ["Why is search down?"]))


def test_a_trace_that_cannot_serve_is_refused_at_the_start(trace, tmp_path):
    with pytest.raises(InputError, match="from 1 to 6"):
        Player(trace, 7)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no replies"):
        Player(writer_in(tmp_path / "empty").path)


def test_usage_follows_what_the_recording_was_billed_for_each_message(writer):
    """This provider charges 100 for the opening and 900 for each step, which no formula would give."""
    history, requests = [user("Why is checkout down?")], []
    for number in range(4):
        requests.append(step(history))
        reply = reads(f"log{number}")
        usage = {"prompt_tokens": 100 + 900 * number, "completion_tokens": 5}
        exchange(writer, requests[-1], json.dumps({"choices": [{"message": reply}], "usage": usage}).encode())
        history = [*history, reply, result(reply, f"line{number} " * (200 + 50 * number))]
    player = Player(writer.path)
    trimmed = [each | {"messages": each["messages"][:2] + each["messages"][2:][-2:]} for each in requests]
    answers = [json.loads(player.answer("POST", CHAT, json.dumps(each).encode(), {}).content) for each in trimmed]
    assert [answer["usage"]["prompt_tokens"] for answer in answers] == [100, 1000, 1000, 1000]


def test_a_broken_stream_that_was_asked_for_again_is_left_out(writer):
    request = step([user("Why?")]) | {"stream": True}
    exchange(writer, request, b'data: {"choices": [{"index": 0, "delta": {"content": "Bec"}}]}\n\n')
    exchange(writer, request, "Because.")
    assert asking(Player(writer.path))(step([user("Why?")]))["content"] == "Because."


def test_counting_tokens_is_answered_and_uses_up_no_reply(trace):
    player, url = Player(trace), "https://api.anthropic.com/v1/messages/count_tokens"
    request = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [user("word " * 500)]}
    assert 450 < json.loads(player.answer("POST", url, json.dumps(request).encode(), {}).content)["input_tokens"] < 800
    assert list(agent(asking(player))) == turns()


def test_ollamas_single_prompts_are_rerun(writer):
    url, request = "http://localhost:11434/api/generate", {"model": "llama3", "prompt": "Why?"}
    exchange(writer, request, b'{"response": "Be", "done": false}\n{"response": "cause.", "done": true}\n', url)
    answer = Player(writer.path).answer("POST", url, json.dumps(request | {"stream": False}).encode(), {})
    assert json.loads(answer.content)["response"] == "Because."


@pytest.mark.parametrize(
    ("path", "content", "headers"),
    [("push", b"\x00packed", {"content-encoding": "snappy"}), ("v1/messages", b"to=100&text=Hi", {})],
)
def test_a_tools_own_request_is_left_to_be_sent(trace, path, content, headers):
    player = Player(trace)
    assert (player.answer("POST", f"https://tool.example/{path}", content, headers), player.failure) == (None, "")


def test_a_streamed_upload_to_a_new_address_is_not_sent(trace):
    player = Player(trace)
    assert player.answer("POST", "https://gateway.example/v1/messages", b"", {}).status == 400
    assert "cannot be replayed" in player.failure


def test_the_way_on_after_the_last_reply_replays_them_all(writer):
    request = step([user("Why?")])
    exchange(writer, request, b'{"error": {"message": "Slow down."}}', status=429)
    exchange(writer, request, "Because.")
    ask = asking(Player(writer.path))
    with pytest.raises(StoppedError, match="--live-from 3"):
        ask(step([user("Why?"), ask(request), user("And then?")]))
