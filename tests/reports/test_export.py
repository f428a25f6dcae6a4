import csv
import io
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from langchain_core.language_models import FakeListChatModel

import sample_runs
from inspector.cli import main
from inspector.reports import export as exporting
from inspector.reports.export import FORMATS
from sessions import TokenMeter, load, report, simulate
from sessions.simulation import detected
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, step, write
from tests.support.chats import saved
from tests.support.secrets import KEY, PASSWORD, leaks

ENV = f"OPENAI_API_KEY={KEY}\nDB_PASSWORD={PASSWORD}\n{document('env', 600)}"


def export(*args, **options):
    return CliRunner().invoke(main, ["export", *map(str, args)], catch_exceptions=False, **options)


@pytest.fixture
def trace(tmp_path):
    """The ledger cuts the key in two, and a label cuts the password."""
    conversation = [SYSTEM, USER, *step(90, ("env", ENV)), *step(91, ("x" * 52 + " " + PASSWORD, "signed in"))]
    conversation += [*reading("abc", 300)[2:-1], {"role": "assistant", "content": f"The key is {KEY}."}]
    calls = exchanges(conversation, policy="auto", after_tool_results=2, keep_result_chars=40)
    return write(tmp_path / "run.jsonl", calls)


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("settings", [[], ["--keep-result-chars", "98"], ["--policy", "full"]])
def test_no_format_leaks(trace, tmp_path, to, settings):
    result = export(trace, "--to", to, "-o", tmp_path / "out", *settings)
    written = (tmp_path / "out").read_text(encoding="utf-8")
    assert not leaks(written, KEY, 6) + leaks(written, PASSWORD, 5)
    assert ("masked 1 secret." if to == "csv" else "masked 2 secrets.") in result.stderr
    assert (result.exit_code, result.stdout) == (0, "")


def test_kept_secrets_are_as_sent_and_private(trace, tmp_path):
    result = export(trace, "--to", "wire", "--keep-secrets", "-o", (out := tmp_path / "out"))
    assert list(map(json.loads, out.read_bytes().splitlines())) == list(
        map(json.loads, trace.read_bytes().splitlines())
    )
    assert "NOT masked" in result.stderr
    assert os.name == "nt" or out.stat().st_mode & 0o077 == 0


def test_a_pattern_masks_more(trace):
    result = export(trace, "--to", "wire", "--mask", r"blue \w+", "-o", "-")
    assert "blue crates" not in result.stdout
    assert "Which shelf holds the *masked-3**?" in result.stdout


@pytest.mark.parametrize("to", ["wire", "trace"])
def test_a_masked_export_still_reproduces_its_settings(trace, tmp_path, to):
    export(trace, "--to", to, "-o", tmp_path / "out")
    original, masked = load(trace), load(tmp_path / "out")
    assert detected(masked) == detected(original)
    assert [masked.view_count(n) for n in range(6)] == [original.view_count(n) for n in range(6)]


@pytest.mark.parametrize("to", ["wire", "trace"])
def test_an_export_opens_with_the_same_figures(tmp_path, to):
    sample = sample_runs.TRACES["lean"].path
    export(sample, "--to", to, "-o", tmp_path / "out")
    before, after = report(load(sample)), report(load(tmp_path / "out"))
    for old, new in zip([before["totals"], *before["calls"]], [after["totals"], *after["calls"]], strict=True):
        sources = {name: old[name] for name in ("source", "output_source")}
        assert new | sources == old  # a wire log does not say that the stand-in model counted


def sheet(trace):
    data = export(trace, "--to", "csv", "-o", "-").stdout_bytes
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_csv_has_the_figures_of_the_unmasked_run(trace):
    rows, calls = sheet(trace), report(load(trace))["calls"]
    assert [(int(row["input_tokens"]), row["source"], float(row["cost_usd"])) for row in rows] == [
        (call["input_tokens"], call["source"], call["cost_usd"]) for call in calls
    ]


@pytest.mark.parametrize("name", ["=SUM(A1)", "+1", "-1", "@x", "\t=1", "\r\n=1", "＝1", "a;=1", 'a;"=1'])
def test_no_csv_cell_is_a_formula(tmp_path, name):
    [row] = sheet(write(tmp_path / "run.jsonl", [([USER], step(1, ("a", ""), tool=name)[0])], model=name))
    cells = [cell.lstrip(' "') for whole in row.values() for cell in whole.split(";")]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@＝\t\r\n"))]
    assert row["cost_usd"] == ""


def test_the_format_follows_from_the_name(trace, tmp_path):
    export(trace, "-o", tmp_path / "out.HTML")
    assert (tmp_path / "out.HTML").read_bytes().startswith(b"<!doctype html>")
    assert "Add --to" in export(trace, "-o", tmp_path / "out.txt").stderr


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(trace, tmp_path, link):
    before, out = trace.read_bytes(), tmp_path / "alias" if link else trace
    if link:
        link(trace, out)
    result = export(trace, "--to", "csv", "-o", out)
    assert (result.exit_code, trace.read_bytes(), out.read_bytes()) == (2, before, before)
    assert "part of the trace" in result.stderr


def test_standard_input_is_never_overwritten(trace):
    before = trace.read_bytes()
    with trace.open("rb") as file:
        command = [sys.executable, "-m", "inspector", "export", "-", "-o", trace]
        result = subprocess.run(command, stdin=file, capture_output=True)
    assert (result.returncode, trace.read_bytes()) == (2, before)


def test_a_subagents_file_is_never_overwritten(tmp_path):
    def log(path, **extra):
        path.parent.mkdir(parents=True, exist_ok=True)
        asked = {"type": "user", "uuid": path.stem, "parentUuid": None, "sessionId": "s", "message": USER, **extra}
        reply = {**ANSWER, "id": path.stem, "model": "m", "content": [{"type": "text", "text": "Nine."}]}
        answered = asked | {"type": "assistant", "uuid": f"{path.stem}2", "parentUuid": path.stem, "message": reply}
        path.write_text(f"{json.dumps(asked)}\n{json.dumps(answered)}\n")
        return path

    helper = log(tmp_path / "s" / "subagents" / "agent-a.jsonl", isSidechain=True, agentId="a")
    assert "part of the trace" in export(log(tmp_path / "s.jsonl"), "-o", helper).stderr


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (".", "it is a folder"),
        ("new/", "it is a folder"),
        ("no/such.csv", "there is no folder"),
        ("x" * 300, "too long"),
    ],
)
def test_a_bad_destination_gets_one_line(trace, tmp_path, name, cause):
    result = export(trace, "--to", "trace", "-o", f"{tmp_path}/{name}")
    [line] = result.stderr.splitlines()
    assert cause in line
    assert (result.exit_code, os.listdir(tmp_path)) == (2, [trace.name])


def test_a_failure_leaves_the_earlier_file(trace, tmp_path, monkeypatch):
    def fill_the_disk(session, usage):
        yield b"{"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(exporting, "wire_lines", fill_the_disk)
    (out := tmp_path / "out").write_text("earlier")
    assert "No space left" in export(trace, "--to", "wire", "-o", out).stderr
    assert (out.read_text(), sorted(os.listdir(tmp_path))) == ("earlier", ["out", trace.name])


def test_a_token_meters_recording_is_not_replaced_but_an_export_is(trace, tmp_path):
    live = tmp_path / "live.jsonl"
    FakeListChatModel(responses=["Yes."]).invoke("Is it dry?", {"callbacks": [TokenMeter(path=live)]})
    recorded = live.read_bytes()
    assert "it is a recording" in export(trace, "-o", live).stderr
    assert live.read_bytes() == recorded
    assert [export(live, "-o", tmp_path / "copy.jsonl").exit_code for _ in range(2)] == [0, 0]


def test_the_spent_columns_add_up_to_the_totals(tmp_path):
    request = {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": [USER]}
    last = {"input_tokens": 300, "output_tokens": 20}
    passes = [{"type": "compaction", "input_tokens": 9000, "output_tokens": 150}, {"type": "message", **last}]
    reply = {"type": "message", "role": "assistant", "content": [], "usage": {**last, "iterations": passes}}
    refusal = {"type": "error", "error": {"type": "rate_limit_error", "message": "Later."}}
    url = "https://api.anthropic.com/v1/messages"
    lines = [
        {"url": url, "request": request, "response": refusal, "status": 429},
        {"url": url, "request": request, "response": reply},
    ]
    trace = saved(tmp_path, lines)
    rows = list(csv.DictReader(io.StringIO(export(trace, "--to", "csv", "-o", "-").stdout)))
    totals = report(load(trace))["totals"]
    assert [(row["spent_input_tokens"], row["spent_output_tokens"]) for row in rows] == [("0", "0"), ("9300", "170")]
    assert (totals["input_tokens"], totals["output_tokens"]) == (9300, 170)


@pytest.mark.parametrize(("sample", "policy"), [("support-summarized", "full"), ("default", "summarize")])
def test_a_simulation_as_wire_has_its_calls_and_totals_and_no_bill(tmp_path, sample, policy):
    path = sample_runs.TRACES[sample].path
    result = export(path, "--to", "wire", "--policy", policy, "-o", tmp_path / "out")
    simulated = report(simulate(load(path), policy=policy))["totals"]
    reopened = report(load(tmp_path / "out"))["totals"]
    for name in ("calls", "input_tokens", "output_tokens", "cost_usd"):
        assert reopened[name] == simulated[name]
    assert (reopened["source"], reopened["reported"]) == ("counted", None)
    assert f"Wrote {simulated['calls']} simulated calls" in result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_short_export_to_a_full_disk_fails(trace):
    command = [sys.executable, "-m", "inspector", "export", trace, "--to", "csv", "-o", "-"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": ""})
    assert (done.returncode, done.stderr) == (2, b"ctxinspect: cannot write -: No space left on device\n")
