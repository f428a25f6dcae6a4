"""Long recordings whose requests keep changing are read rightly, and share what stays the same."""

import json
import random

import pytest

from sessions import api
from sessions.analysis.inspection import Inspection
from sessions.formats.loading.loader import load
from sessions.masking import Masker
from sessions.model import Rope
from sessions.recording.portable.edits import edit_between
from tests.support.chats import asks, result, saved, system, user

HEADER = {"type": "trace", "format": "ctxinspect", "version": 1}
PLACES = {
    "anthropic": ("/v1/messages", "system", [], str),
    "anthropic blocks": ("/v1/messages", "system", [0, "text"], lambda text: [{"type": "text", "text": text}]),
    "responses": ("/v1/responses", "instructions", [], str),
}


def record(kind, id, **fields):
    return {"type": kind, "writer": "w", "id": id, **fields}


@pytest.mark.parametrize("sliced", [True, False])
def test_a_clock_in_the_system_prompt(tmp_path, sliced):
    records, history, sent = [HEADER, record("message", 1, value=user("Find it."))], ["Find it."], []
    for n in range(40):
        prompt, step = 3 * n + 2, [[3 * n, 3 * n + 1]] if n else [[1, 1]]
        earlier = [{"request": n, "start": 1, "stop": 2 * n}] if n else []
        if n and not sliced:
            earlier = [[1, 1], *([3 * each, 3 * each + 1] for each in range(1, n))]
        request = {"url": "/v1/chat/completions", "body": {"model": "gpt-4o", "messages": None}}
        records += [
            record("message", prompt, value=system(f"It is 9:{n}. You read.")),
            record("request", n + 1, messages=[[prompt, prompt], *earlier, *step], **request),
            record("response", n + 1, status=200, body={"choices": [{"message": asks(f"c{n}", page=n)}]}),
            record("message", prompt + 1, value=asks(f"c{n}", page=n)),
            record("message", prompt + 2, value=result(f"c{n}", f"Page {n}")),
        ]
        sent.append([f"It is 9:{n}. You read.", *history])
        history += ["", f"Page {n}"]
    run = Inspection(load(saved(tmp_path, records)))

    assert [[message.text for message in call.view] for call in run.session.calls] == sent
    assert all(call.view.halves[0].size == 1 for call in run.session.calls[20:]), "the history is not shared"
    last = run.transcript("main").at_calls[-1]
    assert [last.prompts.get(message, message).text for message in last.history] == sent[-1]
    assert (len(run.session.threads), run.totals.compactions, run.watch("Page 0")[-1]) == (1, 0, "seen")

    simulated = api.simulate(run, policy="clear", trigger_tokens=10**6).session.calls
    assert [[message.text for message in call.view] for call in simulated] == sent
    before, after = (call.view.halves[1] for call in simulated[-2:])
    assert after.first(before.size) is before, "the simulated history is not shared"


@pytest.mark.parametrize("place", PLACES)
def test_a_clock_in_a_system_prompt_that_has_its_own_field(tmp_path, place):
    url, key, _, wrapped = PLACES[place]
    history, records, sent = [], [], []
    for n in range(30):
        history.append(user(f"Question {n}, password={'hunter2-' + str(n % 2)}"))
        body = {
            "model": "m",
            key: wrapped(f"It is 9:{n}."),
            "input" if key == "instructions" else "messages": [*history],
        }
        records.append({"url": url, "request": body})
        sent.append([f"It is 9:{n}.", *(message["content"] for message in history)])
        history.append({"role": "assistant", "content": f"Answer {n}"})
    session = load(saved(tmp_path, records))

    assert [[message.text for message in call.view] for call in session.calls] == sent
    assert len(session.threads) == 1
    before, last = (call.view.halves[1] for call in session.calls[-2:])
    assert last.first(before.size) is before, "the history is not shared"
    masked = list(Masker().session(session).calls[-1].view)
    assert masked[0].text == "It is 9:29." and not any("hunter2" in message.text for message in masked)


@pytest.mark.parametrize("opening", ["Facts already gathered:\n", "My notes:\n"])
@pytest.mark.parametrize("place", PLACES)
def test_a_system_prompt_that_keeps_growing(tmp_path, place, opening):
    url, key, at, wrapped = PLACES[place]
    list_key, dice = "input" if key == "instructions" else "messages", random.Random(1)
    records, texts = [HEADER, record("message", 1, value=user("Find it."))], [opening + "x " * 17_000 + "\n"]
    for n in range(30):
        if n:
            kept = texts[-1][: -dice.choice([0, 0, 9, 700]) or None]
            texts.append(f"{kept}\n- [{n}] read({n}) = {'line of text ' * 70}")
            change = {"at": at, "from": n + 1, "from_at": at, "edit": edit_between(*texts[-2:])}
        value = {"text": change, "value": wrapped("")} if n else {"value": wrapped(texts[0])}
        request = {"url": url, "body": {"model": "m", key: None, list_key: None}, "list": list_key}
        records += [record("field", n + 2, **value), record("request", n + 1, messages=[[1, 1]], **request)]
        records[-1]["fields"] = {key: n + 2}
    session = load(saved(tmp_path, json.loads(json.dumps(records))))

    prompts = [call.view.first(1).last for call in session.calls]
    assert ([prompt.text for prompt in prompts], session.warnings) == (texts, ())
    before, last = (prompt.parts[0] for prompt in prompts[-2:])
    assert isinstance(last, Rope) and len("".join(last.pieces.diff(before.pieces).added)) < 3000
