"""Whole processes, with odd streams, little memory and other systems."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys

import pytest

from sample_runs import TRACES
from sessions.formats import load
from tests.support.chats import jsonl, run, saved
from tests.support.fuzzing import TEXTS, ctxinspect
from tests.support.model_server import ModelServer
from tests.support.recording import ASK, script

CTXINSPECT = [sys.executable, "-m", "inspector"]
SAMPLE = TRACES["default"].path
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices or limits")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def started(*words, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*CTXINSPECT, *map(str, words)], **streams | options)


def finished(process):
    """Its status, output and errors."""
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert b"Traceback" not in errors
    return process.returncode, output, errors.decode()


def capped():
    for kind, most in ((resource.RLIMIT_DATA, 2**29), (resource.RLIMIT_FSIZE, 2**29), (resource.RLIMIT_CPU, 60)):
        resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize("environment", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_an_output_that_is_not_utf8(tmp_path, environment):
    trace = saved(tmp_path, run(question := "".join(TEXTS) + " " * 1_000_000))
    status, output, _ = finished(started("show", trace, "--call", 2, env=os.environ | environment))
    assert status == 0 and b"<|endoftext|>" in output and b"\x1b" not in output
    _, output, _ = finished(started("show", trace, "--call", 2, "--json", env=os.environ | environment))
    assert json.loads(output)["messages"][1]["content"] == question


def test_a_reader_that_leaves_early_gets_no_complaint():
    process = started("export", SAMPLE, "--to", "wire", "-o", "-")
    process.stdout.read(1)
    process.stdout.close()
    assert finished(process)[2] == ""


def test_a_script_learns_that_its_reader_left_and_the_trace_is_still_named(tmp_path):
    forever = "ask('Hi')\ntry:\n    while True: print('more')\nexcept BrokenPipeError:\n    os._exit(7)"
    with ModelServer() as server:
        process = started("run", "-o", "t.jsonl", script(tmp_path, ASK, forever), server.url)
        process.stdout.read(1)
        process.stdout.close()
        status, _, errors = finished(process)
    assert status == 7 and "ctxinspect replay t.jsonl" in errors


@linux
def test_an_output_that_is_full():
    with open("/dev/full", "wb") as full:
        status, _, errors = finished(started("report", SAMPLE, stdout=full))
    assert (status, errors) == (2, "ctxinspect: [Errno 28] No space left on device\n")


def test_streams_that_were_closed_before_the_start():
    status, _, errors = finished(started("-", preexec_fn=lambda: os.closerange(0, 2)))
    assert (status, errors) == (2, "ctxinspect: standard input: it is empty\n")


def test_ctrl_c_while_reading():
    process = started("report", "-", stdin=subprocess.PIPE)
    process.stdin.write(b" " * 2**21)  # more than a pipe holds, so it has begun to read
    process.send_signal(signal.SIGINT)
    assert finished(process) == (1, b"", "\nAborted!\n")


def test_a_device_is_not_read():
    assert ctxinspect("report", os.devnull).stderr == f"ctxinspect: {os.devnull}: it is a device, not a trace\n"


def test_a_folder_that_cannot_be_searched_is_named(tmp_path, monkeypatch):
    saved(tmp_path, run())
    saved(tmp_path, run(), "closed/trace.jsonl")
    scandir = os.scandir

    def refusing(path):  # permissions would not stop root
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    result = ctxinspect("list", tmp_path, "--json")
    assert len(json.loads(result.stdout)) == 1 and str(tmp_path / "closed") in result.stderr


def doubling_trace():
    """Each value is the one before, twice."""
    yield {"type": "trace", "format": "ctxinspect", "version": 1}
    yield {"type": "piece", "writer": "w", "id": 0, "value": "x"}
    for id in range(1, 60):
        change = {"at": [], "from": id - 1, "from_at": [], "edit": [[0, 2 ** (id - 1)]] * 2}
        yield {"type": "piece", "writer": "w", "id": id, "value": "", "text": change}


@linux
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: gzip.compress(b" " * 2**24) * 256, "unpacks to more than the limit"),
        (lambda: b"[" * 10**7, "line 1 is nested too deeply"),
        (lambda: b'{"a":' * 10**6 + b"1" + b"}" * 10**6 + b"\n", "line 1 is nested too deeply"),
    ],
    ids=["gzip", "arrays", "objects"],
)
def test_a_file_past_a_limit_is_refused_within_little_memory(tmp_path, content, cause):
    status, _, errors = finished(started("report", saved(tmp_path, content()), preexec_fn=capped))
    assert status == 2 and cause in errors and errors.count("\n") == 1


@linux
def test_edits_cannot_unpack_without_bound(tmp_path):
    status, _, errors = finished(started("report", saved(tmp_path, doubling_trace()), preexec_fn=capped))
    assert status == 2 and "no call could be read" in errors and "far more than the trace holds" in errors


@pytest.mark.parametrize(("depth", "statuses"), [(200, {0}), (600, {0, 2})])
def test_nesting_works_up_to_its_limit(tmp_path, depth, statuses):
    nested = b'{"a":' * depth + b"1" + b"}" * depth
    trace = saved(tmp_path, jsonl(run()).replace(b'"parameters": {}', b'"parameters": ' + nested))
    assert len(load(trace).calls) == 3
    for to in ("html", "trace", "wire"):
        result = ctxinspect("export", trace, "--to", to, "-o", "out")
        assert result.exit_code in statuses and (not result.exit_code or "nested too deeply" in result.stderr)


def test_a_setting_too_large_to_compute_with():
    result = ctxinspect("report", SAMPLE, "--summary-tokens", 10**20)
    assert result.exit_code == 2 and "--summary-tokens" in result.stderr
