"""What the page shows. The figures are those of the unmasked run; a text is its number in `texts`."""

from typing import Any

from msgspec.structs import astuple

from inspector.reports.html.tables import Numbered, Tables
from inspector.reports.wording import first_models, next_step, trace_name
from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import Totals
from sessions.diagnosis.descriptions import NOT_RECORDED, notes
from sessions.diagnosis.findings import Finding, find
from sessions.masking import Masker
from sessions.model import Tool
from sessions.simulation import Simulation
from sessions.words import SOURCE_MARKS, counted, dollars


def page_data(inspection: Inspection, masker: Masker | None) -> dict[str, Any]:
    session, tables = inspection.session, Tables(inspection)
    texts = tables.texts
    toolsets: Numbered[tuple[Tool, ...]] = Numbered()
    flags = inspection.flags if isinstance(inspection, Simulation) else []
    data = {
        "title": texts[trace_name(session.path)],
        "about": texts[" · ".join([f"{session.format} trace", *first_models(call.model for call in session.calls)])],
        "kind": "simulated" if inspection.simulated else "recorded" if session.exact else "rebuilt from a log",
        "flags": texts[" ".join(flags)],
        "figures": _figures(inspection),
        "notes": [texts[note] for note in (*notes(inspection), *session.warnings)],
        "answer": texts[inspection.answer or ""],
        "findings": [_finding(finding, texts) for finding in find(inspection)],
        "calls": [_call(inspection, index, tables, toolsets) for index in range(len(session.calls))],
        "threads": [_thread(inspection, name, texts) for name in session.threads],
        "toolsets": [
            [(texts[tool.name], texts[tool.raw.decode(errors="replace")]) for tool in tools] for tools in toolsets
        ],
        "messages": list(tables.messages),
        "lists": tables.lists,
        "cuts": tables.cuts,
        "texts": masker.data(list(texts)) if masker else list(texts),
    }
    return data | {"masked": f"{counted(masker.count, 'secret')} masked" if masker else None}


def _figures(inspection: Inspection) -> list[tuple[str, str, str, list[str]]]:
    """Each has a label, a value, a remark and, for a simulation, the values that it compares with."""
    totals, simulated = inspection.totals, inspection.simulated
    source = inspection.label(totals.source)
    share = totals.cache_read_tokens / (totals.input_tokens or 1)
    floor = totals.reported and totals.reported.output_is_floor
    remarks = {
        "Calls": f"{counted(totals.tool_calls, 'tool call')}, {counted(totals.compactions, 'compaction')}",
        "Input tokens": f"{source}, {share:.0%} cached" if share else source,
        "Peak context": source,
        "Output tokens": "as recorded" if simulated else f"{source}, at least" if floor else source,
        "Cost": "with the best-case cache" if simulated else f"from {source} tokens",
    }
    if model := inspection.meter.pricing.as_model:
        remarks["Cost"] = f"priced as {model}"
    others = {}
    if isinstance(inspection, Simulation):
        others["recorded"] = _values(inspection.recorded.totals, True)
        others["without needless re-reads"] = _values(inspection.totals_without_needless, True)
    return [
        (label, value, remark, [f"{name}: {own[n]}" for name, own in others.items() if own[n] != value])
        for n, ((label, remark), value) in enumerate(zip(remarks.items(), _values(totals, simulated), strict=True))
    ]


def _values(totals: Totals, modelled: bool) -> list[str]:
    numbers = totals.calls, totals.input_tokens, totals.peak_input_tokens, totals.output_tokens
    cost = totals.modelled_cost_usd if modelled else totals.cost_usd
    return [*(f"{number:,}" for number in numbers), dollars(cost, totals.cost_is_floor)]


def _finding(finding: Finding, texts: Numbered[str]) -> dict[str, Any]:
    return {
        "title": finding.title,
        "severity": finding.severity,
        "cause": texts[f"{finding.explanation} {finding.cost}"],
        "fix": texts[finding.fix],
        "call": finding.evidence.call,
    }


def _call(inspection: Inspection, index: int, tables: Tables, toolsets: Numbered[tuple[Tool, ...]]) -> dict[str, Any]:
    call, figures, counts = inspection.session.calls[index], inspection.figures[index], inspection.view_count(index)
    texts = tables.texts
    remarks = [
        (call.compaction or "Compaction starts at this call.") * counts.compaction,
        NOT_RECORDED * call.view_missing,
        call.unrecorded,
    ]
    return {
        "thread": texts[call.thread],
        "model": texts[call.model],
        "input": inspection.input_tokens(index),
        "source": inspection.label(figures.source),
        "mark": SOURCE_MARKS[figures.source],
        "cached": figures.cache_read_tokens,
        "output": figures.output_tokens,
        "floor": "≥" * bool(call.usage and call.usage.output_is_floor),
        "usd": figures.cost_usd,
        "cost": dollars(figures.cost_usd, figures.cost_is_floor),
        "parts": astuple(figures.composition),
        "cut": counts.cut,
        "gone": counts.gone,
        "compaction": counts.compaction,
        "next": texts[next_step(inspection, index, 80)],
        "remark": texts[" ".join(filter(None, remarks))],
        "error": texts[call.error or ""],
        "tools": toolsets[call.envelope.tools],
        "view": tables.view(call),
        "reply": [tables.message(call, message) for message in call.reply],
    }


def _thread(inspection: Inspection, name: str, texts: Numbered[str]) -> dict[str, Any]:
    """With its map: for each row, the positions at which its state changes, and those that fetched it again."""
    visibility = inspection.visibility(name)
    rows = [
        (
            texts[row.label],
            [(position, visible.state) for position, visible in visibility.tracks[row]],
            visibility.repeats(row),
        )
        for row in visibility.items
    ]
    return {"name": texts[name], "calls": inspection.session.threads[name].indexes, "rows": rows}
