"""What the page shows. The figures are those of the unmasked run; a text is its number in `texts`."""

from typing import Any

from inspector.reports.html.calls import calls_data, thread_data
from inspector.reports.html.evidence import finding_data
from inspector.reports.html.tables import Numbered, Tables
from inspector.reports.wording import first_models, trace_name
from sessions.analysis.facts import in_view, needed
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.descriptions import harness_title, notes
from sessions.diagnosis.findings import find
from sessions.diagnosis.findings.relief import reliefs
from sessions.diagnosis.side_by_side import SIMULATED, side_by_side
from sessions.masking import Masker
from sessions.simulation import Simulation, detected
from sessions.words import counted, dollars


def page_data(run: Inspection, masker: Masker | None) -> dict[str, Any]:
    session = run.session
    tables = Tables(run)
    texts = tables.texts
    models = first_models(call.model for call in session.calls)
    recording = "recorded" if session.exact else "rebuilt from a log"
    data = {
        "title": texts[trace_name(session.path)],
        "about": texts[" · ".join(filter(None, [harness_title(run), f"{session.format} trace", *models]))],
        "kind": "simulated" if run.simulated else recording,
        "warnings": [texts[warning] for warning in dict.fromkeys([*session.missing, *session.warnings])],
        "figures": _figures(run),
        "simulation": _simulation(run, texts) if isinstance(run, Simulation) else None,
        "notes": [texts[note] for note in notes(run)],
        "answer": texts[run.answer or ""],
        "calls": calls_data(run, tables),
        "threads": [thread_data(run, name, tables) for name in session.threads],
        "main": tables.threads.get(run.main, 0),
        "findings": [finding_data(run, finding, tables) for finding in find(run)],
        "toolsets": [
            [(texts[tool.name], texts[tool.raw.decode(errors="replace")]) for tool in tools]
            for tools in tables.toolsets
        ],
        "messages": list(tables.messages),
        "lists": tables.lists,
        "cuts": tables.cuts,
        "texts": masker.data(list(texts)) if masker else list(texts),
    }
    return data | {"masked": masker.count if masker else None}


def _figures(run: Inspection) -> dict[str, tuple[str, str, str]]:
    """By name: a label, a value and a remark."""
    totals = run.totals
    source = run.totals.source
    share = totals.cache_read_tokens / (totals.input_tokens or 1)
    steps = f"{counted(totals.tool_calls, 'tool call')}, {counted(totals.compactions, 'compaction')}"
    output: str = totals.output_source or "not in the trace"
    cost = totals.cost_usd
    pricing = f"from {source} tokens"
    if run.simulated:
        output += ", as recorded"
        cost = totals.modelled_cost_usd
        pricing = "with the best-case cache"
    if model := run.meter.pricing.as_model:
        pricing = f"priced as {model}"
    return {
        "calls": ("Calls", f"{totals.calls:,}", steps),
        "input": ("Input tokens", f"{totals.input_tokens:,}", f"{source}, {share:.0%} cached" if share else source),
        "peak": ("Peak context", f"{totals.peak_input_tokens:,}", source),
        "output": ("Output tokens", f"{totals.output_tokens:,}", output),
        "cost": ("Cost", dollars(cost, totals.cost_is_floor), pricing),
    }


def _simulation(run: Simulation, texts: Numbered[str]) -> dict[str, Any]:
    """The settings of both runs, and what got better or worse."""
    recorded = run.recorded
    detection = detected(run)
    outcomes = {"simulated": run.totals}
    if run.needless:
        outcomes[f"without {counted(len(run.needless), 'needless re-read')}"] = run.totals_without_needless
    columns = [side_by_side(recorded.totals, totals, modelled=True) for totals in outcomes.values()]
    before, after = ({finding.cause: finding for finding in find(each)} for each in (recorded, run))
    facts, relieved = needed(run), list(reliefs(find(recorded), run))
    return {
        "recorded": texts[" ".join(detection.settings.flags())],
        "reproduced": texts[detection.summary],
        "settings": texts[" ".join(run.flags)],
        "outcomes": list(outcomes),
        "rows": [[column[name]._asdict() for column in columns] for name in SIMULATED],
        "facts": (sum(in_view(recorded, facts)), sum(in_view(run, facts)), len(facts)),
        "solved": [relief.words for relief in relieved if relief.outcome == "gone"],
        "minor": [relief.words for relief in relieved if relief.outcome != "gone"],
        "new": [finding.title for cause, finding in after.items() if cause not in before],
        "caveats": [texts[caveat] for caveat in run.caveats],
    }
