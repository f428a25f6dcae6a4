"""A run's report as text: its totals and findings, then its calls and its answer."""

import shlex
from collections.abc import Iterator
from typing import Any

from click import style

from inspector.reports.layout import columns, line_width, paragraph, severity_heading
from inspector.reports.wording import first_models, if_known, marked_size, trace_name
from inspector.text import one_line, printable
from sessions.previews import shortened
from sessions.words import call_numbers, counted, dollars

_ANSWER_LINES = 10
_ANSWER_LINE_CHARS = 500
_THREAD_CHARS = 24
_TURN_FIGURES_CHARS = 50
_LOSSES = {
    "gone": "It is out of view",
    "cut": "It is cut from its message, and out of view",
    "unsure": "The model got less than the trace holds",
}


def table(report: dict[str, Any]) -> Iterator[str]:
    """The lines for what `sessions.report` gives."""
    yield from _heading(report)
    for watched in report["watched"]:
        yield from _watched(watched, report)
    for finding in report["findings"]:
        yield "\n" + severity_heading(
            f"{finding['severity']}: {finding['kind']} · {finding['title']}", finding["severity"]
        )
        yield paragraph(finding["explanation"], "  ")
        if finding["fix"]:
            yield paragraph(finding["fix"], "  fix: ")
    if report["calls"] and not report["findings"]:
        yield "\nNo other findings." if any(watched["lost_at"] for watched in report["watched"]) else "No findings."
    if report["costliest_turns"]:
        yield ""
        yield from _turns(report["costliest_turns"])
    yield ""
    yield from _calls(report["calls"])
    yield ""
    if report["calls"] and (left_out := report["calls"][-1]["index"] - len(report["calls"])):
        yield style(paragraph(f"⋮ stands for {counted(left_out, 'call')} in all; --all-calls lists them."), dim=True)
    caveats = report["simulation"]["caveats"] if report["simulated"] else ()
    yield from (style(paragraph(note), dim=True) for note in report["notes"] if note not in caveats)
    if report["answer"]:
        yield "\n" + style("recorded answer" if report["simulated"] else "answer", bold=True)
        yield from _answer(report["answer"])


def _heading(report: dict[str, Any]) -> Iterator[str]:
    models = ", ".join(first_models(report["models"]))
    title = [trace_name(report["path"]), report["harness"]["title"], f"{report['format']} trace", models]
    yield style(one_line(" · ".join(filter(None, title))), bold=True)
    if report["priced_as"]:
        yield one_line(f"PRICED AS {report['priced_as']}")
    if simulation := report.get("simulation"):
        yield paragraph(" ".join(simulation["flags"]), "SIMULATED with ")
        header, *rows = simulation["table"]
        yield from ["", *columns(header, rows, left=[0])]
        yield from (style(paragraph(caveat, "caveat: "), fg="yellow") for caveat in simulation["caveats"])
    else:
        yield paragraph(report["summary"], "total: ")
    yield from (style(paragraph(reason, "incomplete: "), fg="yellow") for reason in report["missing"])


def _watched(watched: dict[str, Any], report: dict[str, Any]) -> Iterator[str]:
    phrase, state, lost_at = watched["phrase"], watched["state"], watched["lost_at"]
    if not lost_at:
        outcome = "is never lost" if state == "seen" else "is in no call's messages"
        yield paragraph(f"“{one_line(phrase)}” {outcome}.", "watch: ")
        return
    was = "would be" if report["simulated"] else "was"
    if state == "unsure":
        was = "may have been"
    yield "\n" + severity_heading(f"watch: “{one_line(phrase)}” {was} lost from call {lost_at[0]}", "problem")
    yield paragraph(f"{_LOSSES[state]} at {call_numbers(number - 1 for number in lost_at)}.", "  ")
    yield "  fix: This looks for settings that keep it in view:"
    yield "       " + printable(shlex.join(["ctxinspect", "tune", report["path"], "--watch", phrase]))


def _turns(turns: list[dict[str, Any]]) -> list[str]:
    rows = [
        [
            str(turn["turn"]),
            str(turn["first_call"]),
            f"{turn['calls']:,}",
            f"{turn['input_tokens']:,}",
            dollars(turn["cost_usd"], turn["cost_is_floor"]),
            one_line(turn["prompt"], max(20, line_width() - _TURN_FIGURES_CHARS)),
        ]
        for turn in turns
    ]
    return columns(["turn", "from call", "calls", "input", "cost", "costliest turns"], rows, left=[5])


def _calls(calls: list[dict[str, Any]]) -> Iterator[str]:
    phrases = list(calls[0]["watch"]) if calls else []
    watch_headers = ["watch"] if len(phrases) == 1 else [f"watch {n + 1}" for n in range(len(phrases))]
    for watch_header, phrase in zip(watch_headers, phrases, strict=True):
        yield f"{watch_header}: {one_line(phrase)}"
    threads = {name: one_line(name, _THREAD_CHARS) for name in {call["thread"] for call in calls}}
    header = ["call", "thread", "msgs", "cut", "gone", "input", "cached", "output", "cost", *watch_headers, "next"]
    rows = [_row(call, threads[call["thread"]]) for call in calls]
    if len(threads) < 2:
        for row in (header, *rows):
            del row[1]
    left = [number for number, name in enumerate(header) if name in ("thread", "next", *watch_headers)]
    heading, *lines = columns(header, rows, left)
    yield heading
    listed_up_to = 0
    for call, line in zip(calls, lines, strict=True):
        if call["index"] > listed_up_to + 1:
            yield style("   ⋮", dim=True)
        listed_up_to = call["index"]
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
        marked_size(call["output_tokens"], call["output_source"]),
        dollars(call["cost_usd"], call["cost_is_floor"]),
        *call["watch"].values(),
        printable(call["action"]),
    ]


def _answer(answer: str) -> Iterator[str]:
    lines = printable(answer).split("\n")
    for line in lines[:_ANSWER_LINES]:
        yield paragraph(shortened(line, _ANSWER_LINE_CHARS), "  ")
    if len(lines) > _ANSWER_LINES:
        yield f"  … and {counted(len(lines) - _ANSWER_LINES, 'more line')}"
