"""Every job at a usual size and at ten times that."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import logs
from benchmarks.bench import CTXINSPECT, Bench, Cost, Row, megabytes
from benchmarks.story import PHRASE
from benchmarks.targets import target

_HEADER = ("Job", "Sizes", "Input grows", "Usual", "Ten times", "Time grows")
_LOAD = "import sessions, sys; run = sessions.load(sys.argv[1])"
_STAGES = {
    "load": "",
    "findings": "from sessions.diagnosis.findings import find; find(run)",
    "map": "run.visibility(run.main)",
    "search": f"run.watch({PHRASE!r})",
}

Command = Callable[[Path], list[object]]


def _ctxinspect(name: str, *options: object) -> Command:
    return lambda path: [CTXINSPECT, name, path, *options]


def _python(code: str) -> Command:
    return lambda path: [sys.executable, "-c", f"{_LOAD}; {code}", path]


def _export(to: str) -> Command:
    return _ctxinspect("export", "--to", to, "-o", "-")


def _grown(bench: Bench, job: str, command: Command, sizes: str, usual: Path, large: Path) -> tuple[Row, float]:
    """With the most that time or memory grew by."""
    small, big = bench.run(*command(usual)), bench.run(*command(large))
    growth = Cost(big.seconds / small.seconds, big.megabytes / small.megabytes)
    cells = job, sizes, f"{megabytes(large) / megabytes(usual):.0f}×", str(small), str(big), f"{growth.seconds:.1f}×"
    return Row(_HEADER, cells), max(growth)


def _by_calls(bench: Bench, job: str, command: Command, shape: str, calls: int) -> tuple[Row, float]:
    sizes = f"{calls:,} and {10 * calls:,} calls"
    return _grown(bench, job, command, sizes, bench.input(shape, calls), bench.input(shape, 10 * calls))


def tenfold(bench: Bench) -> Iterator[Row]:
    def compare(path: Path) -> list[object]:
        return [CTXINSPECT, "compare", path, path]

    jobs = {stage: _python(code) for stage, code in _STAGES.items()} | {"`compare`": compare}
    jobs |= {f"`export --to {to}`": _export(to) for to in ("csv", "html", "trace", "wire")}
    growth = {}
    for job, command in jobs.items():
        calls = 200 if "wire" in job else 2000  # 20,000 whole requests would take 6 GB
        row, growth[job] = _by_calls(bench, f"Claude Code: {job}", command, "claude_code", calls)
        yield row
    worst = max(growth, key=growth.__getitem__)
    job = "Ten times the calls: load, findings, map, search, compare, each export"
    yield target(job, "11× the time and memory", "", f"{growth[worst]:.1f}× at worst ({worst})", growth[worst] <= 11)


def commands(bench: Bench) -> Iterator[Row]:
    def compare(path: Path) -> list[object]:
        return [CTXINSPECT, "compare", path, bench.input("native", 200, variant=1)]

    jobs = {
        "`report`": _ctxinspect("report"),
        "`report --policy ledger`": _ctxinspect("report", "--policy", "ledger"),
        "`report --policy budget`": _ctxinspect("report", "--policy", "budget"),
        "`show --call 200`": _ctxinspect("show", "--call", 200),
        "`check --require`": _ctxinspect("check", "--require", PHRASE),
        "`compare`, with another run": compare,
        "`tune`": _ctxinspect("tune"),
        "Python: load, simulate, report": _python("sessions.report(sessions.simulate(run, policy='window'))"),
    }
    for job, command in jobs.items():
        yield _by_calls(bench, job, command, "native", 200)[0]


def shapes(bench: Bench) -> Iterator[Row]:
    report = _ctxinspect("report", "--json")
    yield _by_calls(bench, "`report`, a ledger run", report, "ledger", 200)[0]
    yield _by_calls(bench, "`export --to html`, a ledger run", _export("html"), "ledger", 200)[0]
    yield _by_calls(bench, "`report`, a new system prompt at every call", report, "clock", 50)[0]
    wide = [bench.input("native", 3, width) for width in (100, 1000)]
    yield _grown(bench, "`report`, parallel calls", report, "100 and 1,000 results a step", *wide)[0]
    threads = [bench.input("threads", calls) for calls in (100, 1000)]
    yield _grown(bench, "`report`, interleaved threads", report, "20 and 200 threads", *threads)[0]
    folders = [bench.input("folder", 20 * files) for files in (100, 1000)]
    yield _grown(bench, f"`list`, on {os.cpu_count()} cores", _ctxinspect("list"), "100 and 1,000 files", *folders)[0]


def readers(bench: Bench) -> Iterator[Row]:
    for group, calls in ((logs.GROWING, 200), (logs.REPEATING, 15)):
        for name in (log.__name__ for log in group):
            yield _by_calls(bench, f"Read {name.replace('_', '-')}", _python(""), name, calls)[0]
    yield _by_calls(bench, "Read a native trace", _python(""), "native", 200)[0]
