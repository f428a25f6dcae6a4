"""A run's report as text: one row for each call, then totals and findings."""

from collections.abc import Iterator
from typing import Any

from click import style

from inspector.reports.layout import columns as columns
from inspector.reports.layout import paragraph as paragraph
from inspector.reports.layout import severity_heading
from inspector.reports.wording import first_models, if_known, marked_size, trace_name
from inspector.text import one_line, printable
from sessions.previews import shortened
from sessions.words import counted, dollars

_ANSWER_LINES = 30
_ANSWER_LINE_CHARS = 500


def table(report: dict[str, Any]) -> Iterator[str]:
    """The lines for what `sessions.report` gives."""
    calls, simulation = report["calls"], report.get("simulation")
    phrases = list(calls[0]["watch"]) if calls else []
    watch_headers = ["watch"] if len(phrases) == 1 else [f"watch {n + 1}" for n in range(len(phrases))]
    models = ", ".join(first_models(call["model"] for call in calls))
    title = [trace_name(report["path"]), report["harness"]["title"], f"{report['format']} trace", models]
    yield style(one_line(" · ".join(filter(None, title))), bold=True)
    if report["priced_as"]:
        yield one_line(f"PRICED AS {report['priced_as']}")
    if simulation:
        yield paragraph(" ".join(simulation["flags"]), "SIMULATED with ")
    for header, phrase in zip(watch_headers, phrases, strict=True):
        yield f"{header}: {one_line(phrase)}"
    yield ""
    yield from _calls(calls, watch_headers)
    yield ""
    if simulation:
        header, *rows = simulation["table"]
        yield from [*columns(header, rows, left=[0]), ""]
    else:
        yield paragraph(report["summary"], "total: ")
    yield from (style(paragraph(reason, "incomplete: "), fg="yellow") for reason in report["missing"])
    yield from (style(paragraph(note), dim=True) for note in report["notes"])
    for finding in report["findings"]:
        yield "\n" + severity_heading(f"{finding['severity']}: {finding['kind']}", finding["severity"])
        yield paragraph(finding["text"], "  ")
    if report["answer"]:
        yield "\n" + style("recorded answer" if simulation else "answer", bold=True)
        yield from _answer(report["answer"])


def _calls(calls: list[dict[str, Any]], watch_headers: list[str]) -> Iterator[str]:
    threads = {name: one_line(name, 24) for name in {call["thread"] for call in calls}}
    header = ["call", "thread", "msgs", "cut", "gone", "input", "cached", "output", "cost", *watch_headers, "next"]
    rows = [_row(call, threads[call["thread"]]) for call in calls]
    if len(threads) < 2:
        for row in (header, *rows):
            del row[1]
    left = [number for number, name in enumerate(header) if name in ("thread", "next", *watch_headers)]
    heading, *lines = columns(header, rows, left)
    yield heading
    for call, line in zip(calls, lines, strict=True):
        if call["compaction"]:
            yield style(f"  ── {one_line(call['compaction_note'] or 'compaction')} ──", fg="cyan")
        yield line if call["purpose"] == "step" else style(line, dim=True)


def _row(call: dict[str, Any], thread: str) -> list[str]:
    return [
        str(call["index"]),
        thread,
        "?" if call["messages"] is None else str(call["messages"]),
        str(call["truncated"] or ""),
        str(call["gone"] or ""),
        marked_size(call["input_tokens"], call["source"]),
        if_known(call["cache_read_tokens"]),
        if_known(call["output_tokens"]),
        dollars(call["cost_usd"], call["cost_is_floor"]),
        *call["watch"].values(),
        printable(call["action"]),
    ]


def _answer(answer: str) -> Iterator[str]:
    lines = printable(answer).split("\n")
    for line in lines[:_ANSWER_LINES]:
        yield f"  {shortened(line, _ANSWER_LINE_CHARS)}".rstrip()
    if len(lines) > _ANSWER_LINES:
        yield f"  … and {counted(len(lines) - _ANSWER_LINES, 'more line')}"
