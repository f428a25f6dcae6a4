import shutil
import subprocess
import sys

import investigate
import lean_server
import make_logs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sample_runs import FOLDER, MODES, RECORDINGS, SCRIPTS, remake
from sessions.analysis.inspection import Inspection
from sessions.catalog import tokens
from sessions.formats import load
from sessions.simulation import detected, simulate

ERRORS = {"gateway": 4, "inventory": 7, "orders": 5, "payments": 2}
RIGHT = ("gateway 4, inventory 7", "orders 5, payments 2", "Total: 18", "inventory at 2026-10-09T14:07:41.204Z")


def inspect(name):
    return Inspection(load(RECORDINGS[name].path))


def is_right(answer):
    return all(part in answer for part in RIGHT)


@given(st.integers())
def test_every_seed_gives_the_same_incident(seed):
    logs = {service: make_logs.log_of(service, seed) for service in make_logs.ROUTES}
    assert {service: log.count(" ERROR ") for service, log in logs.items() if " ERROR " in log} == ERRORS
    first = min(line for log in logs.values() for line in log.splitlines() if " ERROR " in line)
    assert first.startswith("2026-10-09T14:07:41.204Z ERROR inventory")


def test_each_log_is_long_and_its_errors_are_past_the_cut():
    logs = [make_logs.log_of(service) for service in make_logs.ROUTES]
    assert [tokens.count(log) for log in logs] == pytest.approx([5500] * 10, rel=0.07)
    assert not any("ERROR" in log[:2000] for log in logs)


def test_the_lean_search_is_capped_and_says_so():
    found = lean_server.search_log("auth", "status=200", limit=500).splitlines()
    assert (found[0], len(found)) == ("20 of 140 matching lines:", 21)
    assert lean_server.log_summary("nobody").startswith("There is no log")


def test_every_mode_has_a_trace():
    assert tuple(investigate.MODES) == MODES
    assert set(MODES) < set(RECORDINGS) == {path.stem for path in (FOLDER / "traces").iterdir()}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_trace_is_a_stand_in_s_and_is_reproduced_by_its_own_settings(name):
    run = inspect(name)
    assert (run.session.script.stand_in, run.session.script.exit_status, run.session.warnings) == (True, 0, ())
    assert (run.session.script.python, run.session.script.directory) == ("", "")
    assert detected(run).reproduced == sum(call.purpose == "step" for call in run.session.calls)
    if settings := run.session.script.settings:
        assert detected(run).policy == settings["policy"]


@pytest.mark.parametrize(("name", "calls"), [("default", 15), ("engine", 15), ("managed", 25)])
def test_cut_logs_are_read_again_until_the_limit(name, calls):
    run = inspect(name)
    assert (run.answer, run.session.script.outcome, run.totals.calls) == (None, "step limit", calls)
    assert len(run.rereads) >= 5


def test_the_other_modes_are_right_and_lean_costs_about_a_twentieth():
    full, lean, parallel = map(inspect, ("full", "lean", "parallel"))
    assert all(is_right(run.answer) for run in (full, lean, parallel))
    assert (full.totals.calls, lean.totals.calls, parallel.totals.calls) == (12, 12, 3)
    assert full.totals.input_tokens == pytest.approx(314_000, rel=0.02)
    assert full.totals.input_tokens / lean.totals.input_tokens == pytest.approx(20, rel=0.1)


def test_reuse_makes_the_polled_status_stale():
    assert simulate(inspect("polling"), {"reuse_results": True}).stale
    assert inspect("polling-reused").answer is None


def test_a_summary_loses_the_traveller_s_constraint_and_a_list_of_facts_keeps_it():
    whole = inspect("support")
    assert whole.answer.endswith("T-414.")
    assert inspect("support-summarized").answer.endswith("T-410.")  # it has steps
    summarize = {"policy": "summarize", "trigger_tokens": 2000}
    for phrase in ("I use a wheelchair", "T-411 is taken"):
        assert simulate(whole, summarize).watch(phrase)[-1] == "gone"
        assert simulate(whole, summarize | {"keep_facts": True}).watch(phrase)[-1] == "seen"


def test_the_chat_forgets_its_oldest_turns_and_keeps_its_layers():
    run = inspect("chat")
    assert "tomatoes" not in run.answer
    assert "peppers" in run.answer
    trimmed = {layer["name"]: layer["trimmed"] for layer in run.session.script.layers}
    assert (trimmed["conversation"], trimmed["memory"], trimmed["safety"]) == (True, False, False)


@pytest.mark.parametrize("name", ["default", "support-summarized", "middleware", "landlord"])
def test_remaking_a_trace_gives_the_committed_requests(name, tmp_path):
    (path := tmp_path / "run.jsonl").write_bytes(remake.record(RECORDINGS[name]))
    fresh, committed = ([[m.raw for m in call.view] for call in load(p).calls] for p in (path, RECORDINGS[name].path))
    assert fresh == committed
    assert str(FOLDER) not in path.read_text()


def test_a_copy_runs_with_its_own_edits(tmp_path):
    for script in SCRIPTS:
        shutil.copy(script, tmp_path)
    logs = tmp_path / "make_logs.py"
    logs.write_text(logs.read_text().replace("(461_204, 7,", "(461_204, 9,"))
    done = subprocess.run([sys.executable, tmp_path / "investigate.py", "lean"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Total: 20" in done.stdout
