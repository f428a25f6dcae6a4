"""`run` and `demo`, as whole processes without a terminal."""

import subprocess
import sys

import pytest

from sessions.formats import load
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, script


@pytest.fixture
def ctxinspect(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)

    def run(*words, input=""):
        command = [sys.executable, "-P", "-m", "ctxinspect", *words]
        return subprocess.run(command, cwd=tmp_path, input=input, capture_output=True, text=True, timeout=120)

    return run


def test_run_passes_input_and_output_through_and_ends_with_the_report(ctxinspect, tmp_path):
    with ModelServer() as server:
        done = ctxinspect(
            "run",
            "--policy",
            "full",
            script(tmp_path, ASK, "ask(input()); print('mine')"),
            server.url,
            input="Piped in\n",
        )
    [trace] = tmp_path.glob(".ctxinspect/agent-*.jsonl")
    assert done.returncode == 0
    assert done.stdout == "mine\n"
    assert "gpt-5-mini" in done.stderr
    assert f"ctxinspect replay .ctxinspect/{trace.name}" in done.stderr
    assert sys.executable in done.stderr
    assert "SETTINGS WERE NOT APPLIED" in done.stderr
    assert load(trace).calls[0].view.last.text == "Piped in"


@pytest.mark.parametrize("form", [["agent.py"], ["-m", "agent"], ["--", "env", sys.executable, "agent.py"]])
def test_what_follows_the_script_is_its_own(ctxinspect, tmp_path, form):
    script(tmp_path, "import sys; print(sys.argv[1:]); sys.exit(5)")
    done = ctxinspect("run", "--no-tui", *form, "-o", "--help", "--", "x")
    assert (done.returncode, done.stdout) == (5, "['-o', '--help', '--', 'x']\n")
    assert "NO MODEL CALL WAS RECORDED" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "missing.py"], "no such script"),
        (["run", "pytest"], "ctxinspect run -- pytest"),
        (["run", "--", "no-such-program"], "no such command"),
        (["run", "-o", "agent.py", "agent.py"], "already exists"),
        (["run", "-o", "agent.py/trace", "agent.py"], "cannot write"),
        (["proxy", "--upstream", "api.example"], "http or https"),
    ],
)
def test_bad_usage_gets_one_line_and_leaves_nothing(ctxinspect, tmp_path, words, message):
    script(tmp_path, "print('ran')")
    done = ctxinspect(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr.splitlines()[-1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["print('ran')"]


def test_demo_takes_live_settings(ctxinspect, tmp_path):
    done = ctxinspect("demo", "parallel", "-o", "demo.jsonl", "--keep-result-chars", "30000")
    assert done.returncode == 0, done.stderr
    run = load(tmp_path / "demo.jsonl").script
    assert (run.settings["keep_result_chars"], run.outcome, run.stand_in) == (30000, "answer", True)


def test_copied_samples_run_where_they_are_and_are_not_overwritten(ctxinspect):
    assert ctxinspect("demo", "--copy", "mine").returncode == 0
    done = ctxinspect("run", "mine/investigate.py", "parallel")
    assert done.returncode == 0, done.stderr
    assert "NO MODEL CALL" not in done.stderr
    assert "already has" in ctxinspect("demo", "--copy", "mine").stderr
