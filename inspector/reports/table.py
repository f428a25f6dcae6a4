"""A run as text: one row for each call, then totals and findings."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from click import style
from rich.cells import cell_len

from inspector.reports.wording import first_models, if_known, input_size, next_step, notes, summary, trace_name
from inspector.text import one_line, printable
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import find
from sessions.simulation import Simulation
from sessions.words import counted, dollars


def columns(header: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = ()) -> list[str]:
    """Aligned lines, the header first. Columns are flush right unless `left` has their number."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    lines = []
    for row in (header, *rows):
        pads = (" " * (width - cell_len(cell)) for width, cell in zip(widths, row, strict=True))
        cells = (cell + pad if n in left else pad + cell for n, (cell, pad) in enumerate(zip(row, pads, strict=True)))
        lines.append("  ".join(cells).rstrip())
    return [style(lines[0], bold=True), *lines[1:]]


def paragraph(text: str, lead: str = "") -> str:
    """Wrapped to the terminal, with `lead` before the first line."""
    width = min(shutil.get_terminal_size().columns, 120)
    wrapper = textwrap.TextWrapper(
        max(40, width), lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(printable(text))


def table(inspection: Inspection, watch: Sequence[str] = ()) -> Iterator[str]:
    session = inspection.session
    title = [trace_name(session.path), f"{session.format} trace", ", ".join(first_models(session))]
    yield style(one_line(" · ".join(filter(None, title))), bold=True)
    if model := inspection.meter.pricing.as_model:
        yield one_line(f"PRICED AS {model}")
    if isinstance(inspection, Simulation):
        yield paragraph(" ".join(inspection.flags), "SIMULATED with ")
    for phrase, number in zip(watch, _watch_headers(watch), strict=True):
        yield f"{number}: {one_line(phrase)}"
    yield ""
    yield from _calls(inspection, watch)
    yield ""
    if isinstance(inspection, Simulation):
        yield from _beside_recording(inspection)
    else:
        yield paragraph(summary(inspection), "total: ")
    yield from (style(paragraph(note), dim=True) for note in notes(inspection))
    for finding in find(inspection):
        heading = f"{finding.severity}: {finding.kind}"
        yield "\n" + style(heading, fg="red" if finding.severity == "problem" else "yellow", bold=True)
        yield paragraph(finding.text, "  ")
    if inspection.answer:
        lines = printable(inspection.answer).split("\n")
        yield "\n" + style("recorded answer" if inspection.simulated else "answer", bold=True)
        yield from (f"  {line[:500]}{'…' * (len(line) > 500)}".rstrip() for line in lines[:30])
        if len(lines) > 30:
            yield f"  … and {counted(len(lines) - 30, 'more line')}"


def _watch_headers(watch: Sequence[str]) -> list[str]:
    return ["watch"] if len(watch) == 1 else [f"watch {n + 1}" for n in range(len(watch))]


def _calls(inspection: Inspection, watch: Sequence[str]) -> Iterator[str]:
    calls = inspection.session.calls
    watched = [inspection.watch(phrase) for phrase in watch]
    threads = ["thread"] * (len(inspection.session.threads) > 1)
    header = [
        "call",
        *threads,
        "msgs",
        "cut",
        "gone",
        "input",
        "cached",
        "output",
        "cost",
        *_watch_headers(watch),
        "next",
    ]
    rows = []
    for index, (call, figures) in enumerate(zip(calls, inspection.figures, strict=True)):
        counts = inspection.view_count(index)
        rows.append(
            [
                str(index + 1),
                *(one_line(call.thread, 24) for _ in threads),
                "?" if call.view_missing else str(len(call.view)),
                str(counts.cut or ""),
                str(counts.gone or ""),
                input_size(figures),
                if_known(inspection.cached_tokens(index)),
                if_known(figures.output_tokens),
                dollars(figures.cost_usd, figures.cost_is_floor),
                *(states[index] for states in watched),
                next_step(inspection, index),
            ]
        )
    lines = columns(header, rows, left=[*range(1, 1 + len(threads)), *range(8 + len(threads), len(header))])
    yield lines[0]
    for index, line in enumerate(lines[1:]):
        if inspection.view_count(index).compaction:
            yield style(f"  ── {one_line(calls[index].compaction or 'compaction')} ──", fg="cyan")
        yield line


def _beside_recording(simulation: Simulation) -> Iterator[str]:
    sides = {"recorded": simulation.recorded.totals, "simulated": simulation.totals}
    if simulation.needless:
        sides["without needless re-reads"] = simulation.totals_without_needless
    totals = sides.values()
    yield from columns(
        ["", *sides],
        [
            ["calls", *(f"{each.calls:,}" for each in totals)],
            ["input tokens", *(f"{each.input_tokens:,}" for each in totals)],
            ["peak", *(f"{each.peak_input_tokens:,}" for each in totals)],
            ["cost, best-case cache", *(dollars(each.modelled_cost_usd, each.cost_is_floor) for each in totals)],
            ["tool runs", *(f"{each.tool_runs:,}" for each in totals)],
        ],
        left=[0],
    )
    yield ""
