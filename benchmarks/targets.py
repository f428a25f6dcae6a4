"""The jobs that have a bar, and most of them an aim beyond it."""

import gzip
import hashlib
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import CTXINSPECT, ROOT, Bench, Cost, Row, megabytes

_HEADER = ("Job", "Bar", "Aim", "Result", "Meets")
_VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/{}"
"""Never fetched: tiktoken finds a cached vocabulary by the hash of its address."""


def target(job: str, bar: str, aim: str, result: str, meets_bar: bool | None, meets_aim: bool = False) -> Row:
    verdict = "unknown" if meets_bar is None else "**neither**" if not meets_bar else "aim" if meets_aim else "bar"
    return Row(_HEADER, (job, bar, aim, result, verdict if aim else verdict.replace("neither", "no")))


def requests(bench: Bench) -> Iterator[Row]:
    path = bench.input("requests", 300)
    job = f"`report --json`, 300 requests ({megabytes(path):.0f} MB)"
    yield _against(bench, job, path, ["tokenprof", "analyze", path], bar=10, aim=15, memory=200)


def session(bench: Bench) -> Iterator[Row]:
    path = bench.input("claude_code", 20_000)
    job = f"`report --json`, Claude Code, 20,000 calls ({megabytes(path):.0f} MB)"
    yield _against(
        bench, job, path, ["ctxlens", "analyze", path, "--json", "-t", "tiktoken"], bar=3, aim=10, memory=500
    )


def _against(bench: Bench, job: str, path: Path, peer: list[object], bar: int, aim: int, memory: int) -> Row:
    ours = bench.run(CTXINSPECT, "report", path, "--json", times=5)
    goals = job, f"{bar}× as fast as {peer[0]}; {memory} MB", f"{aim}×"
    if not (theirs := _peer(bench, *peer, TIKTOKEN_CACHE_DIR=_vocabularies(bench))):
        return target(*goals, f"{ours}; {peer[0]} is not installed", None)
    factor = theirs.seconds / ours.seconds
    result = f"{factor:.1f}×: {ours} against {theirs}"
    return target(*goals, result, factor >= bar and ours.megabytes <= memory, factor >= aim)


def totals(bench: Bench) -> Iterator[Row]:
    path, home = bench.input("claude_code", 20_000), bench.folder / "claude"
    (home / "projects" / "freight").mkdir(parents=True)
    shutil.copy(path, home / "projects" / "freight")
    ours = bench.run(CTXINSPECT, "list", path, "--json", times=5)
    goals = "`list --json`, the same session", "1.5× ccusage's time", "under 1×"
    if theirs := _peer(bench, "ccusage", "claude", "session", "--offline", "--json", CLAUDE_CONFIG_DIR=str(home)):
        factor = ours.seconds / theirs.seconds
        yield target(*goals, f"{factor:.2f}×: {ours} against {theirs}", factor <= 1.5, factor < 1)
    else:
        yield target(*goals, f"{ours}; ccusage is not installed", None)


def _peer(bench: Bench, *command: object, **variables: str) -> Cost | None:
    if not shutil.which(str(command[0])):
        return None
    bench.run(command[0], "--help")  # compiles its bytecode
    return bench.run(*command, times=5, **variables)


def _vocabularies(bench: Bench) -> str:
    for packed in (ROOT / "sessions" / "catalog" / "vocabulary").glob("*.gz"):
        name = hashlib.sha1(_VOCABULARY_URL.format(packed.stem).encode()).hexdigest()
        (bench.folder / name).write_bytes(gzip.decompress(packed.read_bytes()))
    return str(bench.folder)


def settings(bench: Bench) -> Iterator[Row]:
    for calls, bar, aim in ((200, 100, 16), (2000, 1000, 0)):
        seconds: dict[str, float] = bench.probe("setting_changes", str(bench.input("native", calls)))
        ranked = sorted((1000 * each, flag) for flag, each in seconds.items())
        (middle, _), (worst, flag) = ranked[len(ranked) // 2], ranked[-1]
        result = f"{middle:,.0f} ms typical, {worst:,.0f} ms at worst (`{flag}`)"
        job = f"A setting change, every policy, {calls:,} calls"
        yield target(job, f"{bar:,} ms", f"{aim} ms" if aim else "", result, worst <= bar, worst <= aim)


def size(bench: Bench) -> Iterator[Row]:
    log, trace = bench.input("requests", 300), bench.folder / "saved.jsonl"
    bench.run(CTXINSPECT, "export", log, "--to", "trace", "--keep-secrets", "-o", trace)
    ratio = megabytes(log) / megabytes(trace)
    result = f"1/{ratio:.0f}: {megabytes(trace):.1f} MB"
    yield target("The native trace of the 300 requests", "1/50 of the log", "1/100", result, ratio >= 50, ratio >= 100)


def recording(bench: Bench) -> Iterator[Row]:
    script = ["-m", "benchmarks.probes", "round_trip", json.dumps([bench.seed, 400_000, 40])]
    plain = 1000 * min(float(bench.output(sys.executable, *script)) for _ in range(3))
    recorder = [CTXINSPECT, "run", "--no-tui", "--python", sys.executable]
    recorded = 1000 * min(float(bench.output(*recorder, *script).split()[0]) for _ in range(3))
    result = f"{recorded - plain:.1f} ms added to {plain:.1f} ms"
    yield target("Recording a 400 KB request", "2 ms added", "", result, recorded - plain <= 2)
