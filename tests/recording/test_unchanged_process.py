"""Under `run`, a command keeps its terminal, descriptors, signals and output, and a loss of calls is loud."""

import os
import select
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager

import pytest

from sessions.formats import load
from sessions.recording.running import running_traces
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, script

CTXINSPECT = [sys.executable, "-P", "-m", "ctxinspect"]
RUN = [*CTXINSPECT, "run", "--no-tui", "-o", "t.jsonl"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def finished(*words, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*RUN, *words], text=True, timeout=120, **streams | options)


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor = descriptor
        self.process = process
        self.seen = b""

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.descriptor], [], [], 60)[0], self.seen
            self.seen += os.read(self.descriptor, 4096)


@contextmanager
def in_a_terminal(*words):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    process = subprocess.Popen([*RUN, *words], preexec_fn=lambda: os.login_tty(theirs), close_fds=False)
    try:
        yield Terminal(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


FULL_SCREEN = """
    import os, signal, tty
    tty.setcbreak(0)
    signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"width %d" % os.get_terminal_size().columns))
    os.write(1, b"ready")
    os.write(1, b"got " + os.read(os.open("/dev/tty", os.O_RDONLY), 1))
"""


@pytest.mark.parametrize("options", [[], ["--proxy"]])
def test_a_full_screen_program_gets_its_keys_and_resizes(tmp_path, options):
    with in_a_terminal(*options, script(tmp_path, FULL_SCREEN)) as terminal:
        terminal.expect(b"ready")
        termios.tcsetwinsize(terminal.descriptor, (30, 100))
        terminal.expect(b"width 100")
        os.write(terminal.descriptor, b"q")
        terminal.expect(b"got q")
        terminal.expect(b"Replay:")
        assert terminal.process.wait(60) == 0


def test_an_inherited_descriptor_stays_open(tmp_path):
    with open("log", "w") as log:
        finished(script(tmp_path, f"import os; os.write({log.fileno()}, b'kept')"), pass_fds=[log.fileno()])
    assert (tmp_path / "log").read_text() == "kept"


def test_output_and_errors_keep_their_order(tmp_path):
    source = "import os\nfor n in range(400): os.write(1 + n % 2, b'%d\\n' % n)"
    lines = finished(script(tmp_path, source), stderr=subprocess.STDOUT).stdout.splitlines()
    assert [int(line) for line in lines if line.isdigit()] == list(range(400))


def test_sigterm_arrives_as_sigterm(tmp_path):
    source = """
        import signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))
        print("ready")
        time.sleep(600)
    """
    with subprocess.Popen([*RUN, script(tmp_path, source)], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGTERM)
        assert run.wait(60) == 9


def test_a_projects_own_modules_shadow_nothing_and_stay_the_scripts(tmp_path, monkeypatch):
    for name in ("sessions", "inspector"):
        (tmp_path / f"{name}.py").write_text("MINE = 'mine'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = finished(script(tmp_path, "import sessions; print(sessions.MINE)"))
    assert (done.returncode, done.stdout) == (0, "mine\n")


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("open('t.jsonl', 'w').write('spoiled')", "THE TRACE CANNOT BE READ"),
        ("httpx.post(sys.argv[1] + '/completions', json={'model': 'm', 'prompt': 'Hi'})", "THE TRACE IS INCOMPLETE"),
    ],
)
def test_a_script_that_went_well_does_not_exit_0_if_its_trace_did_not(tmp_path, damage, complaint):
    with ModelServer() as server:
        done = finished(script(tmp_path, ASK, "ask('Hi')", damage), server.url)
    assert done.returncode == 1
    assert complaint in done.stderr


CLIENT = """
    import os, sys
    from urllib.request import ProxyHandler, build_opener
    body = b'{"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}'
    build_opener(ProxyHandler({})).open(os.environ[sys.argv[1]] + "/v1/messages", body).read()
    print("answered", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("program", "options", "variable"),
    [
        ("claude", [], "ANTHROPIC_BASE_URL"),
        ("other", ["--proxy"], "ANTHROPIC_BASE_URL"),
        ("other", ["--proxy-variable", "MY_URL"], "MY_URL"),
    ],
)
def test_a_client_is_recorded_through_the_proxy_and_known_to_be_running(tmp_path, program, options, variable):
    client = tmp_path / program
    client.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script(tmp_path, CLIENT)}" "$@"')
    client.chmod(0o700)
    with ModelServer() as server:
        command = [*RUN, *options, "--", client, variable]
        environment = {**os.environ, variable: server.origin}
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
            assert run.stdout.readline() == b"answered\n"
            assert running_traces() == [tmp_path / "t.jsonl"]
    assert (run.returncode, running_traces()) == (0, [])
    assert [call.reply[0].text for call in load("t.jsonl").calls] == ["Hello."]
