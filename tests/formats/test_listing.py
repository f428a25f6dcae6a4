import gzip
import json
import os

import pytest
from click.testing import CliRunner

from inspector.cli import main
from sessions.analysis import overview
from sessions.catalog import tokens
from sessions.formats.loading.listing import find_runs
from sessions.metering.prices import Pricing
from tests.support.chats import jsonl, run, saved, system
from tests.support.claude_code import delegating_session, short_session, text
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
    monkeypatch.setattr(overview, "_PARALLEL_BYTES", 0 if parallel else 10**9)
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
    assert {found.path.name for found in find_runs().runs} == {"ours.jsonl", "s1.jsonl", "rollout.jsonl"}
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    short_session().save(tmp_path / "elsewhere/projects/plot/s2.jsonl")
    assert {found.path.name for found in find_runs().runs} == {"ours.jsonl", "s2.jsonl"}
