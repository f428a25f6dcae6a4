"""Every job at a usual size and at ten times that."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import logs
from benchmarks.bench import CTXINSPECT, Bench, Row, megabytes
from benchmarks.story import PHRASE

_HEADER = ("Job", "Sizes", "Input grows", "Usual", "Ten times", "Time grows")
_POLICY_HEADER = ("A change to this policy", "200 calls", "2,000 calls")
_LOAD = "import sessions, sys; sessions.load(sys.argv[1])"

Command = Callable[[Path], list[object]]


def _ctxinspect(name: str, *options: object) -> Command:
    return lambda path: [CTXINSPECT, name, path, *options]


def _export(to: str) -> Command:
    return _ctxinspect("export", "--to", to, "-o", "-")


def _load(path: Path) -> list[object]:
    return [sys.executable, "-c", _LOAD, path]


def _grown(bench: Bench, job: str, command: Command, sizes: str, usual: Path, large: Path) -> Row:
    small, big = bench.run(*command(usual)), bench.run(*command(large))
    input_growth, time_growth = megabytes(large) / megabytes(usual), big.seconds / small.seconds
    return Row(_HEADER, (job, sizes, f"{input_growth:.0f}×", str(small), str(big), f"{time_growth:.1f}×"))


def _by_calls(bench: Bench, job: str, command: Command, shape: str, calls: int = 200) -> Row:
    sizes = f"{calls:,} and {10 * calls:,} calls"
    return _grown(bench, job, command, sizes, bench.input(shape, calls), bench.input(shape, 10 * calls))


def long_sessions(bench: Bench) -> Iterator[Row]:
    jobs = {"`compare`, with itself": lambda path: [CTXINSPECT, "compare", path, path], "`tune`": _ctxinspect("tune")}
    jobs |= {f"`export --to {to}`": _export(to) for to in ("csv", "html", "trace")}
    for job, command in jobs.items():
        yield _by_calls(bench, f"Claude Code: {job}", command, "claude_code", 2000)
    yield _by_calls(bench, "Claude Code: `export --to wire`", _export("wire"), "claude_code")  # 20,000 would take 6 GB


def commands(bench: Bench) -> Iterator[Row]:
    jobs = {
        "`report`": _ctxinspect("report"),
        "`report --policy ledger`": _ctxinspect("report", "--policy", "ledger"),
        "`show --call 200`": _ctxinspect("show", "--call", 200),
        "`check --require`": _ctxinspect("check", "--require", PHRASE),
    }
    for job, command in jobs.items():
        yield _by_calls(bench, job, command, "native")
    folders = [bench.input("folder", files, width=50) for files in (20, 200)]
    for name in ("list", "report", "tune"):
        yield _grown(bench, f"`{name} FOLDER`", _ctxinspect(name), "20 and 200 files of 50 calls", *folders)


def tuning(bench: Bench) -> Iterator[Row]:
    for shape in ("ledger", "cleared", "windowed", "summarised"):
        yield _by_calls(bench, f"`tune`, a {shape} run", _ctxinspect("tune"), shape)


def shapes(bench: Bench) -> Iterator[Row]:
    report = _ctxinspect("report", "--json")
    runs = {
        "ledger": "a Chat Completions ledger",
        "anthropic_ledger": "an Anthropic ledger",
        "responses_ledger": "a Responses ledger",
        "clock": "a clock in the system prompt",
    }
    for shape, what in runs.items():
        yield _by_calls(bench, f"`report --json`, {what}", report, shape)
    yield _by_calls(bench, "`export --to html`, a ledger run", _export("html"), "ledger")
    wide = [bench.input("native", 3, width) for width in (100, 1000)]
    yield _grown(bench, "`report --json`, parallel calls", report, "100 and 1,000 results a step", *wide)
    threads = [bench.input("threads", calls) for calls in (100, 1000)]
    yield _grown(bench, "`report --json`, interleaved threads", report, "20 and 200 threads", *threads)


def readers(bench: Bench) -> Iterator[Row]:
    for group, calls in ((logs.GROWING, 200), (logs.REPEATING, 15)):
        for name in (log.__name__ for log in group):
            yield _by_calls(bench, f"Read {name.replace('_', '-')}", _load, name, calls)
    yield _by_calls(bench, "Read a native trace", _load, "native")


def policies(bench: Bench) -> Iterator[Row]:
    usual, large = (bench.probe("policy_changes", str(bench.input("native", calls))) for calls in (200, 2000))
    for name in usual:
        yield Row(_POLICY_HEADER, (f"`{name}`", *(f"{1000 * seconds[name]:,.0f} ms" for seconds in (usual, large))))
