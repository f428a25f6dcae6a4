"""What every part works with: input files, and whole processes timed from start to exit."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
CTXINSPECT = str(Path(sys.executable).with_name("ctxinspect"))
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LONG_SECONDS = 8
"""A process that takes longer is run only once."""


class Row(NamedTuple):
    header: tuple[str, ...]
    """Rows with the same header make one table."""
    cells: tuple[str, ...]


def figure(job: str, result: str) -> Row:
    return Row(("Job", "Result"), (job, result))


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


@dataclass
class Bench:
    """This process must stay small, since a child's peak memory is never given as less than its parent's."""

    folder: Path
    seed: int
    given: Mapping[tuple[str, int], Path]
    """Files to use in place of generated ones, by shape and number of calls."""

    @property
    def environment(self) -> dict[str, str]:
        """With compiled bytecode, as after an install, and with none of the user's settings."""
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        own = {"PYTHONPYCACHEPREFIX": self.folder / "bytecode", "PYTHONPATH": ROOT}
        own |= {"XDG_CONFIG_HOME": self.folder, "XDG_CACHE_HOME": self.folder, "VIRTUAL_ENV": Path(sys.prefix)}
        return inherited | {name: str(path) for name, path in own.items()} | {"TERM": "xterm-256color"}

    def input(self, shape: str, calls: int, width: int = 1, chars: int | None = None) -> Path:
        path = self.given.get((shape, calls)) or self.folder / f"{shape}-{calls}-{width}-{chars}.jsonl"
        if not path.exists():
            self.probe("write", shape, [self.seed, calls, width, chars], str(path))
        return path

    def probe(self, name: str, *arguments: object) -> Any:
        """What a function of `probes` returns, from a process of its own."""
        return json.loads(self.output(sys.executable, "-m", "benchmarks.probes", name, json.dumps(arguments)))

    def output(self, *command: object) -> bytes:
        words = list(map(str, command))
        done = subprocess.run(words, env=self.environment, cwd=self.folder, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr.decode()}")
        return done.stdout

    def run(self, *command: object, times: int = 1, **variables: str) -> Cost:
        """The median time and the highest peak."""
        costs = [self._run(list(map(str, command)), variables)]
        while len(costs) < times and costs[0].seconds < _LONG_SECONDS:
            costs.append(self._run(list(map(str, command)), variables))
        return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    def _run(self, command: list[str], variables: Mapping[str, str]) -> Cost:
        with (self.folder / "errors").open("w+") as errors:
            started = time.perf_counter()
            environment, null = self.environment | dict(variables), subprocess.DEVNULL
            process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdin=null, stdout=null, stderr=errors
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
            if process.returncode:
                errors.seek(0)
                raise RuntimeError(f"{' '.join(command)} exited with {process.returncode}:\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss * _RSS_UNIT / 1e6)


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.rglob("*.jsonl") if path.is_dir() else [path])) / 1e6
