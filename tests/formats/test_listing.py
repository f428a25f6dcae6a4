import gzip
import json
import os

import pytest
from click.testing import CliRunner

from inspector.cli import main
from sessions.analysis import many, overview
from sessions.catalog import tokens
from sessions.formats.loading.listing import find_runs
from sessions.metering.prices import Pricing
from tests.support.chats import jsonl, run, saved, system
from tests.support.claude_code import Transcript, delegating_session, short_session, text, use
from tests.support.gemini_cli import short_chat
from tests.support.logs import codex_session


def ctxinspect(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    """Five traces, oldest first by name, among other files."""
    session, helper = delegating_session()
    session.user("More.")
    session.compact()
    session.reply("m3", text("Hm"), stop=None, output_tokens=1)
    session.reply("m3", text("Yes."), output_tokens=70)
    helper.save(tmp_path / "s1" / "subagents" / "agent-a77.jsonl")
    windowed = run(steps=6, view=lambda history: [system(), *history[1:][-4:]])
    paths = [
        saved(tmp_path, codex_session(), "codex.jsonl"),
        saved(tmp_path, gzip.compress(jsonl(windowed)), "deep/down/packed"),
        saved(tmp_path, [each["request"] for each in run()], "requests.log"),
        session.save(tmp_path / "s1.jsonl"),
        saved(tmp_path, run(model="home-made"), "unpriced.jsonl"),
    ]
    for age, path in enumerate(paths):
        os.utime(path, (1e9 + age, 1e9 + age))
    saved(tmp_path, b"# Notes", "README.md")
    saved(tmp_path, [{"name": "app"}], "package.json")
    saved(tmp_path, run(), "node_modules/fixture.jsonl")
    return tmp_path


@pytest.mark.parametrize("parallel", [False, True])
def test_a_folders_totals_are_those_of_its_reports(folder, monkeypatch, parallel):
    monkeypatch.setattr(many, "_PARALLEL_BYTES", 0 if parallel else 10**9)
    listed = ctxinspect("list", folder, folder / "s1.jsonl", "--json")
    assert (listed.exit_code, listed.stderr) == (0, "ctxinspect: skipped 2 files that are not traces\n")
    rows = json.loads(listed.stdout)
    names = ["unpriced.jsonl", "s1.jsonl", "requests.log", "packed", "codex.jsonl"]
    assert [os.path.basename(row["path"]) for row in rows] == names
    for row in rows:
        report = json.loads(ctxinspect("report", row["path"], "--json").stdout)
        unmodelled = {"modelled_cost_usd": None}
        assert (row["format"], row["totals"] | unmodelled) == (report["format"], report["totals"] | unmodelled)
    assert rows[0]["totals"]["cost_usd"] is None and rows[1]["totals"]["calls"] == 5


def test_the_table(folder):
    lines = ctxinspect("list", folder, "--price", "home-made=1000,0").stdout.splitlines()
    assert lines[1].split()[2:-1] == ["wire", "home-made", "3", "1,200", "600", "0", "$1.20"]
    assert lines[-1].startswith("total: 5 traces, 19 calls")


def test_reported_usage_needs_no_tokenizer(folder, monkeypatch):
    monkeypatch.setattr(tokens, "count", None)
    found = [overview.overview(folder / name, Pricing()) for name in ("s1.jsonl", "unpriced.jsonl", "codex.jsonl")]
    assert [each.prompt for each in found] == ["Tidy the shed.", "What needs water?", "What is here?"]


def test_a_subagents_file_counts_once_even_if_its_session_was_renamed(tmp_path):
    session, helper = delegating_session()
    paths = session.save(tmp_path / "renamed.jsonl"), helper.save(tmp_path / "agent-a77.jsonl")
    assert [row["totals"]["calls"] for row in json.loads(ctxinspect("list", *paths, "--json").stdout)] == [4]
    assert [row["totals"]["calls"] for row in json.loads(ctxinspect("list", paths[1], "--json").stdout)] == [2]


@pytest.mark.parametrize("name", ["package.json", "absent.jsonl"])
def test_a_named_file_that_is_no_trace_fails_and_the_rest_is_listed(folder, name):
    listed = ctxinspect("list", folder / name, folder / "codex.jsonl", "--json")
    assert (listed.exit_code, len(json.loads(listed.stdout))) == (2, 1)
    assert name in listed.stderr


def test_the_usual_folders(private_home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ctxinspect("list", "--json").stdout.strip() == "[]"
    assert "ctxinspect demo" in ctxinspect("list").stderr
    saved(tmp_path, run(), ".ctxinspect/ours.jsonl")
    short_session().save(private_home / ".claude/projects/plot/s1.jsonl")
    delegating_session()[1].save(private_home / ".claude/projects/plot/s1/subagents/agent-a77.jsonl")
    saved(private_home, codex_session(), ".codex/sessions/2026/03/02/rollout.jsonl")
    saved(private_home, run(), ".claude/projects/plot/s1/tool-results/fetched.json")
    short_chat().save(private_home, ".gemini/tmp/plot/chats/chat.jsonl")
    names = {"ours.jsonl", "s1.jsonl", "rollout.jsonl", "chat.jsonl"}
    assert {found.path.name for found in find_runs().runs} == names
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    short_session().save(tmp_path / "elsewhere/projects/plot/s2.jsonl")
    assert {found.path.name for found in find_runs().runs} == {"ours.jsonl", "s2.jsonl"}


def listed(*paths):
    result = ctxinspect("list", *paths, "--json")
    rows = {os.path.basename(row["path"]): row for row in json.loads(result.stdout)}
    return rows, result.stderr


@pytest.fixture
def forked(tmp_path):
    """A compacted session of three calls, and a fork that copied them and made one more. The fork's file is older."""
    session = short_session()
    session.compact()
    session.reply("m3", text("Yes."))
    original = session.save(tmp_path / "s1.jsonl")
    session.user("And onions?")
    session.reply("m4", use("t9", file_path="onions.md"), input_tokens=3005)
    os.utime(fork := session.save(tmp_path / "fork.jsonl"), (1e9, 1e9))
    return original, fork


def test_a_call_that_a_fork_copied_counts_once(forked, tmp_path):
    rows, _ = listed(tmp_path)
    names = ("calls", "input_tokens", "compactions", "tool_calls")
    figures = {name: [row["repeated_calls"], *map(row["totals"].get, names)] for name, row in rows.items()}
    assert figures == {"s1.jsonl": [0, 3, 3000, 1, 1], "fork.jsonl": [3, 1, 4000, 0, 1]}
    alone = listed(forked[1])[0]["fork.jsonl"]["totals"]
    assert alone["calls"] == 4
    assert sum(row["totals"]["cost_usd"] for row in rows.values()) == pytest.approx(alone["cost_usd"])
    assert "3 in all" in ctxinspect("list", tmp_path).stdout


def test_overviews_that_were_read_one_at_a_time_count_a_call_once(forked):
    known = {path: overview.overview(path, Pricing()) for path in forked}
    known |= overview.counted_once(known, Pricing())
    assert [each.totals.calls for each in known.values()] == [3, 1]
    assert not overview.counted_once(known, Pricing())


@pytest.mark.parametrize(("prefix", "runs"), [("chatcmpl-", 2), ("chatcmpl-9fQ2mXw81LbZk0Tt7cYdR", 1)])
def test_only_a_providers_id_shows_that_two_files_hold_one_call(tmp_path, prefix, runs):
    exchanges = run()
    for number, exchange in enumerate(exchanges):
        exchange["response"]["id"] = f"{prefix}{number}"
    for name in ("a.jsonl", "b.jsonl"):
        saved(tmp_path, exchanges, name)
    rows, remarks = listed(tmp_path)
    assert (len(rows), "counted in other files" in remarks) == (runs, runs == 1)


def test_a_file_with_no_calls_is_no_run(tmp_path):
    short_session().save(tmp_path / "s1.jsonl")
    abandoned = Transcript("s2")
    abandoned.user("Never mind.")
    path = abandoned.save(tmp_path / "s2.jsonl")
    rows, remarks = listed(tmp_path)
    assert (list(rows), remarks) == (["s1.jsonl"], f"ctxinspect: skipped 1 file with no model call: {path}\n")


def test_a_missing_subagent_file_says_that_the_totals_are_short(tmp_path):
    session = short_session()
    session.result("t7", "Done.", toolUseResult={"agentId": "a5"})
    path = session.save(tmp_path / "s1.jsonl")
    short = "the totals are short: 1 subagent file is missing (agent-a5.jsonl)"
    assert short in listed(tmp_path)[1]
    assert short in json.loads(ctxinspect("report", path, "--json").stdout)["warnings"]


def test_a_subagent_is_known_from_a_long_result(tmp_path):
    session = short_session()
    session.reply("m3", use("t7", "Skill", skill="prune"), use("t8"))
    session.result("t8", "Leeks. " * 500)
    session.result("t7", "Done. " * 500, toolUseResult={"agentId": "a5", "result": "Done. " * 500})
    assert "agent-a5.jsonl" in listed(session.save(tmp_path / "s1.jsonl"))[1]


@pytest.mark.parametrize("length", [1, 500])
def test_a_reply_that_follows_a_torn_line_is_counted(tmp_path, length):
    path = short_session().save(tmp_path / "s1.jsonl")
    *before, result, reply = path.read_text().replace("Leeks: ", "Leeks: " * length).splitlines(keepends=True)
    path.write_text("".join([*before, result[:-20], reply]))
    assert listed(path)[0]["s1.jsonl"]["totals"]["calls"] == 2


@pytest.mark.parametrize("command", ["list", "report"])
def test_a_folder_under_two_spellings_counts_once(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    session, helper = delegating_session()
    session.save(tmp_path / "logs/s1.jsonl")
    helper.save(tmp_path / "logs/s1/subagents/agent-a77.jsonl")
    saved(tmp_path, codex_session(), "logs/rollout.jsonl")
    (tmp_path / "link").symlink_to("logs")
    for paths in (["logs", tmp_path / "logs"], ["link", "logs"], ["link/s1.jsonl", "logs"]):
        assert " 6 calls" in ctxinspect(command, *paths).stdout
