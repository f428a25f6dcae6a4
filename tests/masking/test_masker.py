import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.masking import Masker
from sessions.model import ScriptInfo, Session
from sessions.providers import Decoder, request_body, response_body
from sessions.simulation import detected, simulate
from tests.support.agents import ANSWER, SYSTEM, USER, document, reading, record, step
from tests.support.exchanges import API_NAMES, chat_call, chat_delta, exchange, sse
from tests.support.secrets import KEY, KEY_LINES, OTHER_KEY, PASSWORD, PRIVATE_KEY, leaks, noise

ENV = f"# settings of the shop\nOPENAI_API_KEY={KEY}\nDB_PASSWORD={PASSWORD}\nDEBUG=1\nREGION=north\n"


def conversation(text=ENV):
    return [SYSTEM, USER, *step(90, ("env", text + document("env", 300))), *reading("abc", 300)[2:]]


def test_one_secret_has_one_mask_and_another_has_another():
    masker = Masker()
    first, other, again = masker.text(f"{KEY} {OTHER_KEY} {KEY}").split()
    assert first == again == masker.text(KEY) != other
    assert masker.count == 2


def test_a_mask_says_nothing_about_its_secret():
    assert Masker().text(KEY) == Masker().text(OTHER_KEY)


def test_a_secret_is_masked_where_nothing_marks_it_even_before_it_is_named():
    bare, named = Masker().data([f"I used {PASSWORD} to sign in.", f"password={PASSWORD}"])
    assert bare.split()[2] == named.removeprefix("password=") != PASSWORD


def test_other_spellings_of_a_secret_are_masked():
    secret = 'Zq/8"é@x7Lm'
    masker = Masker()
    masked = masker.data(
        [{"password": secret}, quote(secret, safe=""), json.dumps(secret), json.dumps(json.dumps(secret))]
    )
    assert "x7Lm" not in repr(masked)
    assert masker.count == 1


def test_an_everyday_word_is_masked_only_as_a_password():
    masked = Masker().text("POSTGRES_PASSWORD=postgres\nimage: postgres:16")
    assert masked == "POSTGRES_PASSWORD=*1******\nimage: postgres:16"


def test_a_password_is_known_by_its_key_even_as_a_number():
    data = [{"password": 80417263}, {"name": "DB_PASSWORD", "value": PASSWORD}, {"port": 80417, KEY: 1}]
    masked = repr(Masker().data(data))
    assert not leaks(masked, "80417263") + leaks(masked, PASSWORD) + leaks(masked, KEY)
    assert "'port': 80417" in masked


def test_a_long_run_is_looked_through_for_what_a_quotation_holds():
    call = Decoder().call({"model": "m", "messages": [{"role": "user", "content": ENV}]})
    masker = Masker()
    masker.learn(Session(format="wire", calls=(call,) * 2000))
    assert masker.text("2,000 calls") == "2,000 calls"
    assert not leaks(masker.text(f"It sent {PASSWORD}"), PASSWORD)


@pytest.mark.parametrize(
    "body", [f'"{KEY}"', f'[{{"a": "{KEY}"}}, {{"b', f'{{"a": "{KEY}', "[" * 900 + f'"{KEY}"' + "]" * 900]
)
def test_a_body_of_any_shape_is_masked(body):
    assert not leaks(Masker().data(body.encode()).decode(), KEY)


def test_a_thousand_similar_secrets_get_a_thousand_masks():
    secrets = [f"winter-{n:04}" for n in range(1000)]
    masker = Masker()
    masked = masker.data([[f"password={secret}" for secret in secrets], secrets])[1]
    assert len(set(masked) - set(secrets)) == masker.count == 1000


@given(st.integers(0, len(ENV)), st.sampled_from(["", "…", "... [truncated]", "\n[cut: 99 more]"]))
def test_an_excerpt_is_masked_like_the_whole(cut, marker):
    masker = Masker()
    whole, head, tail = masker.data([ENV, ENV[:cut] + marker, marker + ENV[cut:]])
    assert (head, tail, masker.count) == (whole[:cut] + marker, marker + whole[cut:], 2)


@given(
    st.text() | st.lists(st.sampled_from([*"=:\"'\\ \n@\ud800", "password", "://", "token", KEY, "a1b2"])).map("".join)
)
def test_any_text_keeps_its_length(text):
    assert len(Masker().text(text)) == len(text)


def test_a_quotation_is_masked_by_what_the_session_holds(tmp_path):
    masker = Masker()
    masker.learn(record(tmp_path, conversation()).session)
    masked = masker.text(f"login({PASSWORD[:9]}…) and {KEY[20:50]}")
    assert not leaks(masked, PASSWORD, 4) + leaks(masked, KEY, 4)


def test_a_pattern_masks_its_matches_but_not_the_shape_of_a_message():
    masker = Masker([r"ACME-\d+", "user|content"])
    assert masker.data({"role": "user", "content": "ACME-1234 for a user"}) == {
        "role": "user",
        "content": "*1******* for a *2**",
    }


def test_a_pattern_that_backtracks_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("sessions.user_patterns.SECONDS", 0.05)
    with pytest.raises(InputError, match="takes too long"):
        Masker([r"(a|aa)+$"]).text("a" * 200 + "!")


def test_a_bad_pattern_is_refused():
    with pytest.raises(InputError, match="is not a valid regular expression"):
        Masker(["("])


def test_a_session_without_secrets_is_left_as_it_is(tmp_path):
    session = record(tmp_path, reading("abc")).session
    assert Masker().session(session) is session


@pytest.mark.parametrize("keep", [36, 39, 45, 60, 101, 116, 121, 2000])
def test_masking_and_simulating_can_come_in_either_order(tmp_path, keep):
    settings = {"policy": "auto", "after_tool_results": 2, "keep_result_chars": keep}
    session = record(tmp_path, conversation(), **settings).session
    masked = Inspection(Masker().session(session))
    assert detected(masked).reproduced == len(session.calls)
    other = {"keep_result_chars": keep + 2}
    masker = Masker()
    masker.learn(session)
    after = masker.session(simulate(Inspection(session), other).session)
    assert list(map(request_body, after.calls)) == list(map(request_body, simulate(masked, other).session.calls))


def test_a_private_key_cut_by_a_ledger_is_masked(tmp_path):
    session = record(
        tmp_path, conversation(PRIVATE_KEY), policy="auto", after_tool_results=2, keep_result_chars=105
    ).session
    sent = json.dumps([request_body(call) for call in Masker().session(session).calls])
    assert not any(leaks(sent, line, 6) for line in KEY_LINES)


@pytest.mark.parametrize("api", API_NAMES)
@pytest.mark.parametrize("streamed", [False, True])
def test_every_text_of_an_exchange_is_masked(api, streamed):
    url, request, response, events = exchange(api)
    bodies = json.dumps([request | {"metadata": {"api_key": noise(20)}}, events if streamed else response])
    for harmless in ("Be brief.", "Why?", "alpha", "Read a file.", "Now b."):
        bodies = bodies.replace(harmless, f"see {KEY}")
    request, response = json.loads(bodies.replace('"Now "', f'"see {KEY[:9]}"').replace('"b."', f'"{KEY[9:]}"'))
    call = Decoder().call(request, sse(*response) if streamed else response, url=url)
    [masked] = Masker().session(Session(format="wire", calls=(call,))).calls
    everything = repr(masked) + repr([request_body(masked), response_body(masked)])
    assert not leaks(everything, KEY, 6) + leaks(everything, noise(20), 6)
    again = Decoder().call(request_body(masked), response_body(masked), url=url)
    assert [message.parts for message in (*again.view, *again.reply)] == [
        m.parts for m in (*masked.view, *masked.reply)
    ]
    assert again.usage == call.usage


@pytest.mark.parametrize("as_events", [False, True])
def test_secrets_streamed_a_few_characters_at_a_time_in_parallel_calls(as_events):
    arguments = [json.dumps({"password": PASSWORD}), json.dumps({"note": KEY})]
    events = [chat_delta(tool_calls=[chat_call(f"c{n}", "run", "") | {"index": n}]) for n in range(2)]
    for start in range(0, 90, 3):
        for n, text in enumerate(arguments):
            events.append(chat_delta(tool_calls=[{"index": n, "function": {"arguments": text[start : start + 3]}}]))
    events[-1]["choices"][0] |= {"finish_reason": "tool_calls", "logprobs": {"content": [{"bytes": list(b"vq7")}]}}
    request = {"model": "m", "messages": [USER]}
    call = Decoder().call(request, events if as_events else sse(*events, "[DONE]"))
    [masked] = Masker().session(Session(format="wire", calls=(call,))).calls
    again = Decoder().call(request, masked.response)
    assert again.tool_calls == masked.tool_calls
    assert not leaks(repr(again), PASSWORD, 3) + leaks(repr(again.reply), KEY, 4)
    assert b"bytes" not in masked.response


def test_a_command_line_is_read_as_a_whole_and_what_was_never_stored_is_no_secret():
    masker = Masker()
    masked = masker.data(["agent.py", "--pat", "[not recorded]", "-u", "ann", "-p", "Winter2024x"])
    assert (masked[2], masked[-1], masker.count) == ("[not recorded]", "*masked-1**", 1)


def test_what_surrounds_the_calls_is_masked():
    request = {"model": "m", "messages": [USER, ANSWER]}
    failed = Decoder().call(request, f"<h1>Bad key {KEY}</h1>", status=401, thread=f"agent {KEY}")
    output = (("stdout", "key: " + OTHER_KEY[:11]), ("stderr", "warning\n"), ("stdout", OTHER_KEY[11:] + "\n"))
    run = ScriptInfo(command=("mysql", "-u", "ann", f"-p{noise(10)}", "--password", PASSWORD), output=output)
    masked = repr(Masker().session(Session(format="wire", calls=(failed,), warnings=(f"line 2: {KEY}",), script=run)))
    assert not [secret for secret in (KEY, OTHER_KEY, PASSWORD, noise(10)) if leaks(masked, secret, 6)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_secrets_learnt_on_another_core_are_masked_alike(tmp_path, may_fork):
    steps = [message for number in range(250) for message in step(number, ("note", f"note {number}"))]
    session = record(tmp_path, [SYSTEM, USER, *steps, *step(900, ("env", ENV)), ANSWER], policy="full").session
    here, elsewhere = Masker(), Masker()
    here.learn(session)
    elsewhere.learn(session)
    elsewhere.learn_meanwhile()
    quotes = [f"I used {PASSWORD} to sign in.", f"{KEY[:20]}…"]
    assert elsewhere.data(quotes) == here.data(quotes)
    assert PASSWORD not in elsewhere.text(quotes[0])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_secrets_in_either_half_of_much_text_are_masked(may_fork):
    filler = [f"{number} " + "a quiet line\n" * 1000 for number in range(200)]
    masked = Masker().data([f"I used {PASSWORD} to sign in.", KEY, *filler, f"password={PASSWORD}", OTHER_KEY])
    assert masked[2:-2] == filler
    assert not any(secret in "".join(masked) for secret in (PASSWORD, KEY, OTHER_KEY))
