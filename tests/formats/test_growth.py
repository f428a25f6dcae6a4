"""Long recordings whose requests keep changing are read rightly, and share what stays the same."""

import json
import random

import pytest

from sessions.analysis.inspection import Inspection
from sessions.formats.loading.loader import load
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


def test_a_clock_in_the_system_prompt(tmp_path):
    records, history, sent = [HEADER, record("message", 1, value=user("Find it."))], ["Find it."], []
    for n in range(40):
        prompt, step = 3 * n + 2, [[3 * n, 3 * n + 1]] if n else [[1, 1]]
        earlier = [{"request": n, "start": 1, "stop": 2 * n}] if n else []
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
    last = run.transcript("main").at_calls[-1]
    assert [last.prompts.get(message, message).text for message in last.history] == sent[-1]
    assert (len(run.session.threads), run.totals.compactions, run.watch("Page 0")[-1]) == (1, 0, "seen")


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
