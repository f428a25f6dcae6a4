"""The coding agents' own settings, simulated on a made-up run that grows by about 2,000 tokens a call."""

import json

import pytest

from sessions import load, simulate
from sessions.diagnosis.findings import find
from sessions.diagnosis.tuning import tune
from sessions.simulation import detected
from tests.support.agents import ANSWER, SYSTEM, USER, document, step

SUMMARY = {"role": "user", "content": "This session is being continued from a previous conversation. We read logs."}


def run_of(folder, harness, steps=60, tool="read", summary_after=None, chars=8000):
    """Its usage is four characters to a token."""
    messages = [SYSTEM, USER]
    with open(folder / "run.jsonl", "w", encoding="utf-8") as file:
        for number in range(steps + 1):
            reply, *results = step(number, (str(number), document(str(number), chars)), tool=tool)
            usage = {"prompt_tokens": len(json.dumps(messages)) // 4, "completion_tokens": 20}
            response = {"choices": [{"message": reply if number < steps else ANSWER}], "usage": usage}
            request = {"model": "claude-sonnet-4-5", "messages": messages}
            print(json.dumps({"request": request, "response": response}), file=file)
            messages = [*([SYSTEM, SUMMARY] if number == summary_after else messages), reply, *results]
    return load(folder / "run.jsonl", harness=harness)


def compactions(run):
    return [index for index in range(len(run.session.calls)) if run.view_count(index).compaction]


@pytest.mark.parametrize(
    ("harness", "values", "limit"),
    [
        ("claude-code", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": 100_000}, 67_000),
        ("claude-code", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": 100_000, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": 50}, 40_000),
        ("codex", {"model_auto_compact_token_limit": 50_000}, 50_000),
        ("opencode", {"limit.context": 82_000}, 50_000),
    ],
)
def test_it_compacts_when_the_context_reaches_its_limit(tmp_path, harness, values, limit):
    run = run_of(tmp_path, harness)
    assert (detected(run).policy, compactions(simulate(run))) == ("full", [])
    simulation = simulate(run, **values)
    first = compactions(simulation)[0]
    assert run.figures[first - 1].input_tokens == pytest.approx(limit, abs=3500)
    assert simulation.figures[first].input_tokens < 6000
    assert [each.label for each in simulation.session.calls[first].passes] == ["summary"]


def test_gemini_cli_summarises_nothing_of_a_first_turn(tmp_path):
    assert compactions(simulate(run_of(tmp_path, "gemini-cli"), compressionThreshold=0.1)) == []


@pytest.mark.parametrize(
    ("harness", "tool", "values", "length"),
    [
        ("claude-code", "Bash", {"BASH_MAX_OUTPUT_LENGTH": 5000}, 2300),
        ("claude-code", "Grep", {"BASH_MAX_OUTPUT_LENGTH": 5000}, 8000),
        ("claude-code", "Read", {"CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": 1000}, 3900),
        ("codex", "exec", {"tool_output_token_limit": 1000}, 4800),
        ("gemini-cli", "run_shell_command", {"truncateToolOutputThreshold": 3000}, 3050),
        ("opencode", "bash", {"tool_output.max_bytes": 3000}, 3050),
    ],
)
def test_it_caps_a_result_as_it_arrives(tmp_path, harness, tool, values, length):
    simulation = simulate(run_of(tmp_path, harness, steps=2, tool=tool), **values)
    assert len(simulation.session.calls[-1].view.last.text) == pytest.approx(length, abs=50)


def test_a_recorded_compaction_bounds_the_limit_and_gives_way_to_a_higher_one(tmp_path):
    run = run_of(tmp_path, "codex", steps=30, summary_after=20)
    detection = detected(run)
    assert (detection.policy, detection.reproduced) == ("codex", 31)
    assert run.figures[20].input_tokens + 1000 in next(iter(detection.bounds.values()))
    assert compactions(simulate(run)) == compactions(run) == [21]
    assert compactions(simulate(run, model_auto_compact_token_limit=150_000)) == []


def test_the_advice_is_one_of_its_own_settings(tmp_path):
    tuning = tune([run_of(tmp_path, "codex", steps=80)])
    assert {candidate.policy for candidate in tuning.candidates} <= {"codex", "full"}
    earlier = min(tuning.candidates, key=lambda candidate: candidate.peak)
    assert "model_auto_compact_token_limit = " in tuning.code(earlier)


def test_a_setting_that_changes_nothing_brings_no_new_finding(tmp_path):
    run = run_of(tmp_path, "codex", steps=30, summary_after=20)
    simulation = simulate(run, tool_output_token_limit=9000)
    assert [finding.cause for finding in find(simulation)] == [finding.cause for finding in find(run)]
