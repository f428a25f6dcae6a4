"""A script runs as Python would run it, and nothing of it is lost or left behind."""

import json
import os
import signal
import subprocess
import sys
import threading
import venv
from pathlib import Path

import psutil
import pytest

from sessions import interpreter
from sessions.errors import InputError
from sessions.formats import load
from sessions.formats.native.reader import UNANSWERED
from sessions.recording.launcher import Recording
from sessions.recording.paths import new_trace
from sessions.recording.redirection import variable_redirect
from sessions.recording.replay.player import Player
from sessions.recording.running import is_running, running_traces
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, output, recorded, script, until

WITH_A_SERVER = """
    import os, subprocess, sys, time
    server = subprocess.Popen(["sleep", "600"], start_new_session=True, env={"PATH": os.defpath})
    print(os.getpid(), server.pid)
    time.sleep(600)
"""


def processes_of(trace):
    printed = until(lambda: trace.exists() and trace.stat().st_size and output(load(trace)))
    return [psutil.Process(int(pid)) for pid in printed.split()]


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_script_sees_what_python_would_show_it(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = str(tmp_path / "bare/bin/python")
    source = """
        import sys
        loaded = sorted(set(sys.modules) - {"sitecustomize"})
        import importlib.util, json
        ours = [name for name in ("sessions", "inspector", "portable", "writer") if importlib.util.find_spec(name)]
        print(json.dumps([__name__, sys.argv, sys.path, loaded, ours]))
        print("to stderr", end="", file=sys.stderr)
        sys.exit(7)
    """
    command = [script(tmp_path, source), "-x", "two words"]
    session = recorded(tmp_path, *command, python=python)
    assert output(session) == subprocess.run([python, *command], capture_output=True, text=True).stdout
    assert json.loads(output(session))[-1] == []
    assert (output(session, "stderr"), session.script.exit_status) == ("to stderr", 7)
    assert (session.script.command, session.script.python, session.script.directory) == (
        tuple(command),
        python,
        str(tmp_path),
    )


def test_an_existing_sitecustomize_still_runs(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import httpx\nMINE = 'mine'\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    source = "import sitecustomize; ask(sitecustomize.MINE)"
    with ModelServer() as server:
        session = recorded(tmp_path, script(tmp_path, ASK, source), server.url)
    assert [call.view.last.text for call in session.calls] == ["mine"]


def test_the_portable_modules_import_only_the_standard_library():
    folder = Path(interpreter.__file__).with_name("recording")
    imports = "; ".join(f"import portable.{path.stem}" for path in (folder / "portable").glob("[a-z]*.py"))
    subprocess.run([sys.executable, "-SB", "-c", imports], cwd=folder, check=True)


def test_a_chat_loop_can_be_typed_to_under_the_app(tmp_path):
    source = """
        import getpass, sys
        print("Hello,", input("Name? "))
        print(len(getpass.getpass()), "letters")
        print(len(sys.stdin.read()), "more")
    """
    recording = Recording([script(tmp_path, source)], tmp_path / "t", python=sys.executable)
    for prompt, line in [("Name? ", "Zoë"), ("Password: ", "never shown"), ("letters\n", "x" * 20_000)]:
        until(lambda: output(load(recording.path)).endswith(prompt))  # noqa: B023
        assert recording.takes_input
        recording.send(line)
    recording.end_input()
    assert (recording.wait(60), recording.takes_input) == (0, False)
    printed = output(load(recording.path))
    assert printed.startswith("Name? Zoë\nHello, Zoë\nPassword: \n11 letters\n")
    assert "20001 more\n" in printed  # the terminal may echo the end of a long line after it


def test_a_trace_is_known_to_be_running_until_its_end(tmp_path):
    recording = Recording([script(tmp_path, "input()")], tmp_path / "t", python=sys.executable)
    assert running_traces() == [tmp_path / "t"]
    recording.send("")
    recording.wait(60)
    assert not is_running(tmp_path / "t")


def test_a_killed_script_loses_no_finished_call(tmp_path):
    source = "import threading; ask('one'); print(os.getpid()); ask('two', stream=True)"
    hold = threading.Event()
    with ModelServer(["Done.", {"content": "Never ends.", "hold": hold}]) as server:
        recording = Recording([script(tmp_path, ASK, source), server.url], tmp_path / "t", python=sys.executable)
        until(lambda: len(server.requests) == 2)
        processes_of(recording.path)[0].kill()
        assert recording.wait() == 128 + signal.SIGKILL
        hold.set()
    first, second = load(recording.path).calls
    assert (first.reply[0].text, second.error, second.pending) == ("Done.", UNANSWERED, False)


@pytest.mark.parametrize("how", ["stop", "kill the script"])
def test_no_process_outlives_the_run(tmp_path, how):
    if how != "stop" and sys.platform != "linux":
        pytest.skip("elsewhere, an orphan is known only once it has been seen")
    recording = Recording([script(tmp_path, WITH_A_SERVER)], tmp_path / "t", python=sys.executable)
    processes = processes_of(recording.path)
    assert recording.running
    recording.stop() if how == "stop" else processes[0].kill()
    assert recording.wait() == 128 + (signal.SIGINT if how == "stop" else signal.SIGKILL)
    assert all(map(gone, processes))
    assert not recording.running


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_ctxinspect(tmp_path, send, number):
    command = ["run", "-o", "t", "--python", sys.executable, script(tmp_path, WITH_A_SERVER)]
    main = "import signal; signal.signal(2, signal.default_int_handler); from inspector.cli import main; main()"
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen([sys.executable, "-c", main, *command], cwd=tmp_path, start_new_session=True, **quiet) as run:
        processes = processes_of(tmp_path / "t")
        processes.append(processes[0].parent())
        send(run.pid, number)
    until(lambda: all(map(gone, processes)))
    assert not running_traces()
    assert run.returncode == (-number if number == signal.SIGKILL else 130)


def test_a_full_disk_does_not_break_the_script_and_the_loss_is_told(tmp_path):
    source = """
        import resource
        ask("before")
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(os.environ["CTXINSPECT_TRACE"]) + 30, hard))
        assert "Hello." in ask("sent twice")
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
        ask("sent twice")
    """
    with ModelServer() as server:
        session = recorded(tmp_path, script(tmp_path, ASK, source), server.url)
    assert session.script.exit_status == 0
    assert [(call.view.last.text, call.error) for call in session.calls] == [("before", None), ("sent twice", None)]
    assert "2 records could not be written: File too large" in session.warnings


def test_keys_stay_out_of_the_command_line_and_the_output(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "from-the-environment")
    monkeypatch.setenv("UNRELATED", "not-a-secret-but-private")
    source = "import os, sys; print(sys.argv[2], os.environ['SERVICE_API_KEY'], len(sys.argv[2]))"
    session = recorded(tmp_path, script(tmp_path, source), "--api-key", "from-the-command", "--max-tokens", "500")
    assert output(session) == "[not recorded] [not recorded] 16\n"
    assert session.script.command[1:] == ("--api-key", "[not recorded]", "--max-tokens", "500")
    assert "private" not in Path(session.path).read_text()
    with pytest.raises(InputError, match="held a key"):
        Recording.rerun(session.script, {})


def test_notes_reach_the_trace_and_a_rerun_gets_other_settings(tmp_path, monkeypatch):
    source = """
        from sessions.recording.notes import live_settings, note
        note("settings", **live_settings())
        note("tool_run", id="c1", seconds=0.5, reused=True)
        note("outcome", outcome="answer")
    """
    run = recorded(tmp_path, script(tmp_path, source), changes={"policy": "full"}).script
    assert (run.settings, run.outcome, run.tool_runs["c1"].reused) == ({"policy": "full"}, "answer", True)
    monkeypatch.chdir(tmp_path)
    again = Recording.rerun(run, {"keep_result_chars": 9})
    assert again.wait() == 0
    assert load(again.path).script.settings == {"keep_result_chars": 9}


def test_traces_are_private_ignored_and_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = {new_trace(None, "my agent") for _ in range(3)}
    assert len(paths) == 3
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o600}
    assert Path(".ctxinspect").stat().st_mode & 0o777 == 0o700
    assert Path(".ctxinspect/.gitignore").read_text() == "*\n"
    with pytest.raises(InputError, match="already exists"):
        new_trace(paths.pop())


def test_the_order_of_interpreters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    assert interpreter.choose() == interpreter.OWN
    for folder, variable in [(".venv", None), ("conda", "CONDA_PREFIX"), ("active", "VIRTUAL_ENV")]:
        python = tmp_path / folder / "bin/python"
        python.parent.mkdir(parents=True)
        python.symlink_to(sys.executable)
        if variable:
            monkeypatch.setenv(variable, str(tmp_path / folder))
        assert interpreter.choose().path == str(python)
    assert interpreter.choose("conda").path == str(tmp_path / "conda/bin/python")
    with pytest.raises(InputError, match="no such interpreter"):
        interpreter.choose("nowhere/python")


def test_a_run_through_the_proxy_is_rerun_through_it(tmp_path, monkeypatch):
    """With -I the hook is not loaded, as in a program of another language."""
    command = ["-I", script(tmp_path, ASK, "sys.argv.append(os.environ['MY_URL']); ask('Hi')")]
    monkeypatch.chdir(tmp_path)
    with ModelServer() as server:
        monkeypatch.setenv("MY_URL", server.url)
        first = recorded(tmp_path, *command, redirect=variable_redirect(["MY_URL"]))
        again = Recording.rerun(first.script, {}, Player(first.path))
        assert again.wait(60) == 0
    assert len(server.requests) == 1
    assert [call.replayed for call in load(again.path).calls] == [True]
