"""`python -m benchmarks`"""

import os
import platform
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from benchmarks import growth, peers, recorder, screens
from benchmarks.bench import CTXINSPECT, ROOT, Bench, Row

_PARTS: tuple[Callable[[Bench], Iterable[Row]], ...] = (
    *(peers.requests, peers.sessions, peers.totals, screens.start, screens.keys, recorder.size, recorder.recording),
    *(growth.policies, growth.commands, growth.tuning, growth.shapes, growth.long_sessions, growth.readers),
)
PARTS = {part.__name__: part for part in _PARTS}
PAGE = ROOT / "docs" / "speed.md"
_TABLES = re.compile(r"(?s)(?<=<!-- measured -->\n).*(?=<!-- /measured -->)")
_PATH = click.Path(exists=True, resolve_path=True, path_type=Path)
_GIVEN = {
    "requests": ("requests", 300),
    "session": ("claude_code", 150),
    "long_session": ("claude_code", 20_000),
    "folder": ("folder", 40),
}
"""For each option, the shape and size of the input that it replaces."""


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=1, show_default=True, help="Of the generated inputs.")
@click.option("--requests", type=_PATH, help="A log of 300 requests, in place of the generated one.")
@click.option("--session", type=_PATH, help="A Claude Code session of usual size, likewise.")
@click.option("--long-session", type=_PATH, help="A Claude Code session of 20,000 calls, likewise.")
@click.option("--folder", type=_PATH, help="A folder of 40 Claude Code sessions, likewise.")
@click.option("--write", is_flag=True, help="Also put the tables in docs/speed.md.")
def main(parts: tuple[str, ...], seed: int, write: bool, **paths: Path | None) -> None:
    """Measure these parts, or all of them, and print Markdown tables."""
    if parts and write:
        raise click.UsageError("--write is for a run of all the parts.")
    given = {_GIVEN[name]: path for name, path in paths.items() if path}
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), seed, given)
        for command in ("report", "list", "tune"):  # compiles the bytecode
            bench.run(CTXINSPECT, command, bench.input("claude_code", 5))
        for name in parts or PARTS:
            for row in PARTS[name](bench):
                click.echo(" | ".join(row.cells), err=True)
                rows.append(row)
    machine = f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    text = f"Measured with seed {seed}: {machine}.\n\n{_tables(rows)}"
    click.echo(text, nl=False)
    if write:
        PAGE.write_text(_TABLES.sub(lambda _: text, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def _tables(rows: list[Row]) -> str:
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for header, cells in rows:
        tables.setdefault(header, [header, ("---",) * len(header)]).append(cells)
    return "\n".join("".join(f"| {' | '.join(cells)} |\n" for cells in table) for table in tables.values())


if __name__ == "__main__":
    main()
