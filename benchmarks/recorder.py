"""What recording costs in time and on disk."""

import json
import sys
from collections.abc import Iterator

from benchmarks.bench import CTXINSPECT, Bench, Row, figure, megabytes


def size(bench: Bench) -> Iterator[Row]:
    log, trace = bench.input("requests", 300), bench.folder / "saved.jsonl"
    bench.run(CTXINSPECT, "export", log, "--to", "trace", "--keep-secrets", "-o", trace)
    ratio = megabytes(log) / megabytes(trace)
    yield figure("The native trace of the 300 requests", f"{megabytes(trace):.1f} MB, 1/{ratio:.0f} of the log")


def recording(bench: Bench) -> Iterator[Row]:
    script = ["-m", "benchmarks.probes", "round_trip", json.dumps([bench.seed, 400_000, 40])]
    plain = 1000 * min(float(bench.output(sys.executable, *script)) for _ in range(3))
    recorder = [CTXINSPECT, "run", "--no-tui", "--python", sys.executable]
    recorded = 1000 * min(float(bench.output(*recorder, *script).split()[0]) for _ in range(3))
    yield figure("Recording a 400 KB request", f"{recorded - plain:.1f} ms added to {plain:.1f} ms")
