"""The jobs that another tool does too, timed beside it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import CTXINSPECT, Bench, Cost, Row, megabytes

_HEADER = ("Job", "Input", "ctxinspect", "Peer", "Its figures", "Its time over ours")
_TIMES = 7


def requests(bench: Bench) -> Iterator[Row]:
    path = bench.input("requests", 300)
    yield from _reports(bench, "300 requests", path, "tokenprof", "analyze", path)


def sessions(bench: Bench) -> Iterator[Row]:
    for what, calls in (("A usual Claude Code session", 150), ("20,000 Claude Code calls", 20_000)):
        path = bench.input("claude_code", calls)
        yield from _reports(bench, what, path, "ctxlens", "analyze", path, "--json", "-t", "tiktoken")


def totals(bench: Bench) -> Iterator[Row]:
    paths = {
        "40 Claude Code sessions": bench.input("folder", 40, width=250),
        "20,000 Claude Code calls": bench.input("claude_code", 20_000),
    }
    for number, (what, path) in enumerate(paths.items()):
        home = bench.folder / f"claude-{number}"
        project = home / "projects" / "freight"
        project.parent.mkdir(parents=True)
        if path.is_dir():
            shutil.copytree(path, project)
        else:
            project.mkdir()
            shutil.copy(path, project)
        theirs = _peer(bench, "ccusage", "claude", "session", "--offline", "--json", CLAUDE_CONFIG_DIR=str(home))
        ours = bench.run(CTXINSPECT, "list", project, "--json", times=_TIMES)
        yield _row("list --json", what, path, ours, "ccusage", theirs)


def _reports(bench: Bench, what: str, path: Path, peer: str, *arguments: object) -> Iterator[Row]:
    bench.probe("write_vocabularies", str(bench.folder))
    theirs = _peer(bench, peer, *arguments, TIKTOKEN_CACHE_DIR=str(bench.folder))
    for job in ("report", "report --json"):
        yield _row(job, what, path, bench.run(CTXINSPECT, *job.split(), path, times=_TIMES), peer, theirs)


def _row(job: str, what: str, path: Path, ours: Cost, peer: str, theirs: Cost | None) -> Row:
    compared = (str(theirs), f"{theirs.seconds / ours.seconds:.2f}×") if theirs else ("not installed", "")
    return Row(_HEADER, (f"`{job}`", f"{what}, {megabytes(path):.3g} MB", str(ours), peer, *compared))


def _peer(bench: Bench, name: str, *arguments: object, **variables: str) -> Cost | None:
    if not shutil.which(name):
        return None
    bench.run(name, "--help")  # compiles its bytecode
    return bench.run(name, *arguments, times=_TIMES, **variables)
