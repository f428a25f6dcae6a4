import csv
import json
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from inspector.cli import COMMANDS, main
from sample_runs import TRACES
from sessions import load, report, simulate
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, step, write
from tests.support.chats import saved


def ctxinspect(*args, **options):
    return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False, **options)


@pytest.fixture
def trace(tmp_path):
    calls = exchanges(reading("abcaba"), policy="auto", after_tool_results=3, keep_repeats=False)
    return write(tmp_path / "run.jsonl", calls)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert f"{name} [OPTIONS]" in ctxinspect(name, "--help").stdout


def test_the_json_report_is_the_python_one(trace):
    printed = json.loads(ctxinspect("report", trace, "--json", "--watch", "a line 70", "--threshold", 5).stdout)
    assert printed == report(simulate(load(trace), after_tool_results=5), "a line 70")
    assert [call["ledger"] for call in printed["calls"]] == [False] * 5 + [True] * 2
    assert all(sum(call["composition"].values()) == call["input_tokens"] for call in printed["calls"])
    assert printed["simulation"]["recorded_flags"][:4] == ["--policy", "auto", "--threshold", "3"]


def test_without_a_terminal_a_bare_path_prints_the_report(trace):
    text = ctxinspect(trace).stdout
    assert text == ctxinspect("report", trace).stdout
    assert all(words in text for words in ("── compaction ──", "read(a) ↺", "total: 7 calls", "problem: reread"))


def test_a_trace_can_come_from_standard_input(trace):
    done = subprocess.run(
        [sys.executable, "-m", "inspector", "report", "-", "--json"], input=trace.read_bytes(), capture_output=True
    )
    assert json.loads(done.stdout)["totals"]["calls"] == 7


def test_show_gives_the_request(trace):
    recorded = json.loads(trace.read_text().splitlines()[3])["request"]
    assert json.loads(ctxinspect("show", trace, "--call", 4, "--json").stdout) == recorded
    assert re.search(r"tool results (\S+), .* by tool: read \1\.", ctxinspect("show", trace, "--call", 4).stdout)
    assert "[5] system (ledger)" in ctxinspect("show", trace, "--call", 4).stdout
    assert "ledger" not in ctxinspect("show", trace, "--call", 4, "--policy", "full").stdout


def test_the_flags_that_tune_advises_are_accepted_and_pass_the_check(trace):
    best = json.loads(ctxinspect("tune", trace, "--json").stdout)["best"]
    assert ctxinspect("check", trace, "--require", "a line 70").exit_code == 1
    assert ctxinspect("check", trace, "--require", "a line 70", *best["flags"]).exit_code == 0
    assert json.loads(ctxinspect("compare", trace, "--json", *best["flags"]).stdout)["parted_at"] == 4
    assert "They part at call 4" in ctxinspect("compare", trace, trace, *best["flags"]).stdout
    assert "Turn compaction off" in ctxinspect("tune", trace).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["report", "missing.jsonl"], "missing.jsonl"),
        (["report", "TRACE", "--threshold", "0"], "--threshold"),
        (["report", "TRACE", "--cap", "read"], "TOOL=CHARS"),
        (["report", "TRACE", "--reuse", "a", "--no-reuse"], "contradict"),
        (["report", "TRACE", "--watch", "re:["], "regular expression"),
        (["show", "TRACE", "--call", "8"], "no call 8"),
        (["compare", "TRACE"], "second trace"),
        (["agent.py"], "ctxinspect run agent.py"),
        (["reprot"], "Did you mean 'report'"),
        ([], "terminal"),
    ],
)
def test_bad_usage_gets_one_message_and_status_2(trace, args, message):
    done = ctxinspect(*(trace if arg == "TRACE" else arg for arg in args))
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("command", [["report"], ["show", "--call", "2"], ["compare", "--policy", "ledger"]])
def test_recorded_text_cannot_act_on_the_terminal(tmp_path, command):
    hostile = "\x1b]0;title\x07 \x9b2J [/bold] \ud800 \u202e <|endoftext|>"
    conversation = [SYSTEM, USER, *step(0, (hostile, hostile)), {**ANSWER, "content": hostile}]
    text = ctxinspect(*command, write(tmp_path / "run.jsonl", exchanges(conversation)), color=True).stdout
    assert "␛]0;title␇" in text
    assert not any(sequence in text for sequence in ("\x1b]", "\x07", "\x9b", "\u202e"))


def test_viewing_imports_no_agent_framework(trace):
    program = (
        "import sys; from inspector.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "sys.exit(', '.join({'textual', 'langchain_core', 'openai', 'mcp'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", program, "report", trace], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("as_json", [[], ["--json"]])
@pytest.mark.parametrize("command", [["report"], ["check"], ["compare", "--policy", "ledger"]])
def test_what_ends_up_in_logs_is_masked(tmp_path, command, as_json):
    key = "sk-proj-" + "Zq7Lm2Xw9Kd4" * 6
    steps = [message for n in range(5) for message in step(n, (key, f"Error: {key} was refused"))]
    trace = write(tmp_path / "run.jsonl", exchanges([SYSTEM, USER, *steps, {**ANSWER, "content": f"Try {key}."}]))
    text = ctxinspect(*command, trace, *as_json).stdout
    assert text
    assert "Zq7Lm2Xw" not in text
    assert "Zq7Lm2Xw" in ctxinspect("report", trace, "--keep-secrets", *as_json).stdout


@pytest.mark.parametrize("command", [["report"], ["report", "--json"], ["export", "--to", "csv", "-o", "-"]])
def test_a_repriced_run_says_so(trace, command):
    assert "claude-sonnet-4-5" in ctxinspect(*command, trace, "--model", "claude-sonnet-4-5").stdout


def test_an_exported_simulation_does_not_pass_for_what_was_sent(trace, tmp_path):
    for flags, exact in (([], True), (["--keep-result-chars", "30,000"], False)):
        ctxinspect("export", trace, "--to", "wire", "-o", tmp_path / "out.jsonl", *flags)
        assert report(load(tmp_path / "out.jsonl"))["exact"] is exact


def test_an_export_replaces_an_export_but_no_recording(trace, tmp_path):
    recording = shutil.copy(TRACES["lean"].path, tmp_path)
    assert [ctxinspect("export", trace, "-o", tmp_path / "out.jsonl").exit_code for _ in range(2)] == [0, 0]
    assert ctxinspect("export", trace, "-o", recording).exit_code == 2
    assert load(recording).totals.calls == 12


def test_a_timestamp_is_blamed_only_for_what_removing_it_would_save(tmp_path):
    def cost(clock):
        calls = exchanges(reading("abcdefg"), policy="clear", keep_results=2)
        for number, (messages, _) in enumerate(calls):
            messages[0] = {"role": "system", "content": f"It is 10:0{number * clock}. {document('rules', 9000)}"}
        return report(load(write(tmp_path / "run.jsonl", calls)))

    ticking, still = cost(True), cost(False)
    blamed = next(finding for finding in ticking["findings"] if "timestamp" in finding["text"])
    assert blamed["cost_usd"] == pytest.approx(ticking["totals"]["cost_usd"] - still["totals"]["cost_usd"], rel=0.06)


@pytest.mark.parametrize("words", [["run", "agent.py"], ["proxy", "--upstream", "http://127.0.0.1", "--port", 0]])
def test_a_live_run_in_the_app_has_the_users_own_prices(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").touch()
    (tmp_path / "ctxinspect.toml").write_text('[prices."house-model"]\ninput = 2\noutput = 10\n')
    given = {}
    monkeypatch.setattr("inspector.cli.viewing.has_terminal", lambda: True)
    monkeypatch.setattr("os.isatty", lambda descriptor: descriptor == 0)
    monkeypatch.setattr("inspector.cli.viewing.open_app", lambda path, **options: given.update(options))
    ctxinspect(*words)
    assert list(given["pricing"].overrides) == ["house-model"]


def test_a_report_of_standard_input_is_headed_so(trace):
    assert ctxinspect("report", "-", input=trace.read_bytes()).stdout.startswith("standard input · ")


@pytest.fixture
def sparse(tmp_path):
    """Two spans without messages. The first reports usage but no cache reads, and the second nothing."""
    usages = [{"gen_ai.usage.input_tokens": 900, "gen_ai.usage.output_tokens": 9}, {}]
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}
    spans = [
        {
            "name": "chat",
            "traceId": "a1",
            "spanId": f"b{n}",
            "start_time": n,
            "end_time": n + 1,
            "attributes": chat | usage,
        }
        for n, usage in enumerate(usages, 1)
    ]
    return saved(tmp_path, spans)


def test_an_unknown_figure_is_never_printed_as_zero(sparse):
    assert [call["input_tokens"] for call in report(load(sparse))["calls"]] == [900, None]
    assert "input unknown" in ctxinspect("show", sparse, "--call", 2).stdout
    compared = json.loads(ctxinspect("compare", sparse, sparse, "--json").stdout)["calls"]
    assert [(pair["a"]["input_tokens"], pair["a"]["cache_read_tokens"]) for pair in compared] == [
        (900, None),
        (None, None),
    ]
    rows = csv.DictReader(ctxinspect("export", sparse, "--to", "csv", "-o", "-").stdout.splitlines())
    assert [row["cache_read_tokens"] for row in rows] == ["", ""]


@pytest.mark.parametrize("rule", ["--max-input", "--max-total-input"])
def test_a_call_of_unknown_size_does_not_pass_a_limit(sparse, rule):
    result = ctxinspect("check", sparse, rule, 5000)
    assert result.exit_code == 1
    assert "unknown at call 2" in result.stdout


def test_tunes_table_says_how_its_tokens_are_known(trace):
    text = ctxinspect("tune", trace).stdout
    assert re.search(r"^best +\$\S+ +=[\d,]+ +=[\d,]+ ", text, re.MULTILINE)
    assert "= marks counted tokens." in " ".join(text.split())
