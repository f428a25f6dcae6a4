"""When a rerun stops or goes live, and what it answers beside the recorded replies."""

import json

import pytest

from sessions.errors import InputError
from sessions.recording.replay.player import Player
from tests.support.recording import CHAT, exchange, writer_in
from tests.support.reruns import (
    SYSTEM,
    StoppedError,
    agent,
    asking,
    reads,
    result,
    says,
    step,
    turns,
    user,
)
from tests.support.secrets import PASSWORD, leaks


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
