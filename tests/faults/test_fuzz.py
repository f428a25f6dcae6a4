"""Damaged input gives a result or our own error, in every command. The seeds are fixed."""

import json
import random

import pytest

from sessions.providers import request_body
from tests.support.chats import saved
from tests.support.fuzzing import NUMBERS, TEXTS, ctxinspect, mutant, opened, through_every_command
from tests.support.specimens import SPECIMENS

every_format = pytest.mark.parametrize("name", SPECIMENS)


@every_format
def test_no_value_of_the_wrong_type_or_size_gets_past_the_reader(tmp_path, name):
    assert opened(saved(tmp_path, SPECIMENS[name])).warnings == ()
    chance = random.Random(name)
    for _ in range(40):
        session = opened(saved(tmp_path, mutant(SPECIMENS[name], chance)))
        assert not session or all(isinstance(request_body(call), dict) for call in session.calls)


@every_format
def test_a_damaged_trace_that_opens_works_everywhere(tmp_path, name):
    chance, session = random.Random(f"{name} everywhere"), None
    while not session:
        session = opened(path := saved(tmp_path, mutant(SPECIMENS[name], chance)))
    through_every_command(path, session, chance)


@pytest.mark.parametrize("name", ["wire", "wire-anthropic", "claude-code", "langfuse", "version-1"])
def test_odd_text_in_every_name_and_message(tmp_path, name):
    text = json.dumps(SPECIMENS[name])
    odd = json.dumps("".join(TEXTS))[1:-1]
    for word in ("read", "Read", "probe", "gpt-", "claude-", "dry", "alpha", "Why", "hoe"):
        text = text.replace(f'"{word}', f'"{odd}{word}').replace(f" {word}", f" {odd}{word}")
    session = opened(path := saved(tmp_path, json.loads(text)))
    assert len(session.calls) == len(opened(saved(tmp_path, SPECIMENS[name], "clean.jsonl")).calls)
    through_every_command(path, session, random.Random(name))


@pytest.mark.parametrize("count", [-1, 10**13, 1e308])
def test_an_impossible_count_enters_no_total(tmp_path, count):
    records = json.loads(json.dumps(SPECIMENS["wire"]))
    for record in records[1:3]:
        record["response"]["usage"]["prompt_tokens"] = count
    result = ctxinspect("report", saved(tmp_path, records), "--json")
    assert "the usage of call 2 and 1 other is negative or absurdly large" in result.stderr
    calls = json.loads(result.stdout)["calls"]
    assert len(calls) == 4 and all(0 < call["input_tokens"] < 1000 for call in calls)


@pytest.mark.parametrize("field", ["reuse_results", "tool_caps", "summary_model", "keep_facts", "policy"])
def test_noted_settings_of_the_wrong_type_are_not_used(tmp_path, field):
    note = {"type": "note", "kind": "settings", "value": {field: [[7, 7]]}}
    path = saved(tmp_path, [*SPECIMENS["version-1"], note])
    assert ctxinspect("tune", path).exit_code == ctxinspect("report", path, "--policy", "ledger").exit_code == 0


@pytest.mark.parametrize(
    ("api", "good", "bad"),
    [("anthropic", '"content": "Why?"', '"content": [["Why?"]]'), ("openai-responses", '"c1"', '["c1"]')],
)
def test_what_a_decoder_tolerates_can_be_sent_again(tmp_path, api, good, bad):
    path = saved(tmp_path, json.loads(json.dumps(SPECIMENS[f"wire-{api}"]).replace(good, bad)))
    assert "Why?" in ctxinspect("show", path, "--call", 1, "--json", "--max-result-chars", 2).stdout


def test_a_layer_without_its_figures_is_skipped(tmp_path):
    note = {"type": "note", "kind": "layers", "value": {"layers": [{"name": "task", "tokens": "many"}]}}
    session = opened(saved(tmp_path, [*SPECIMENS["version-1"], note]))
    assert session.script.layers[0]["tokens"] == 7 and "tokens" in session.warnings[0]


def test_a_damaged_price_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trace, chance = saved(tmp_path, SPECIMENS["wire"]), random.Random(1)
    words = [
        "[prices",
        '."gpt-4o-mini"',
        "]\n",
        "input=",
        "1",
        "\noutput=",
        "2",
        "\ncached=",
        "0.1",
        "\nwindow=",
        "900",
    ]
    odd = [*map(str, NUMBERS), "", "true", '"x"', "[1]", "{a=1}", "2027-01-01", "\n[[prices]]\n", "\0", "[" * 5000]
    for _ in range(60):
        changed = list(words)
        changed[chance.choice([4, 6, 8, 10, chance.randrange(len(words))])] = chance.choice(odd)
        (tmp_path / "ctxinspect.toml").write_text("".join(changed))
        result = ctxinspect("report", trace, "--json")
        if result.exit_code:
            assert result.stderr.startswith("ctxinspect: ctxinspect.toml: ")
        else:
            assert json.loads(result.stdout)["totals"]["cost_usd"] >= 0
