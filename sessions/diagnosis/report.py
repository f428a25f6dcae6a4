"""An inspection as plain data: what `report` prints."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from sessions import jsontext
from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import totals_data, usage_data, usd_data
from sessions.diagnosis.descriptions import action, harness_title, notes, reread_mark, summary
from sessions.diagnosis.findings import Finding, find
from sessions.diagnosis.outline import costliest_turns, telling_calls
from sessions.diagnosis.side_by_side import SIMULATED, side_by_side
from sessions.simulation import Simulation, detected

_ACTION_CHARS = 48


def report_data(
    run: Inspection, watch: Sequence[str] = (), brief: bool = False, all_calls: bool = True
) -> dict[str, Any]:
    """With `brief`, it leaves out what only the JSON has, which spares the work of finding it.

    Without `all_calls`, a long run has only the calls that tell its story.
    """
    session = run.session
    watched = {phrase: run.watch(phrase) for phrase in watch}
    indexes = range(len(session.calls)) if all_calls else telling_calls(run, watched.values())
    data: dict[str, Any] = {
        "path": session.path,
        "format": session.format,
        "harness": {
            "name": run.harness.name or None,
            "version": session.harness_version or None,
            "title": harness_title(run) or None,
        },
        "models": list(dict.fromkeys(call.model for call in session.calls if call.model)),
        "exact": session.exact,
        "limits": list(session.limits),
        "stand_in": session.script.stand_in,
        "priced_as": run.meter.pricing.as_model,
        "simulated": run.simulated,
        "warnings": list(session.warnings),
        "missing": list(session.missing),
        "answer": run.answer,
        "summary": summary(run),
        "notes": list(notes(run)),
        "totals": totals_data(run.totals),
        "calls": [_call(run, index, watched) for index in indexes],
        "costliest_turns": costliest_turns(run),
        "watched": [_watched(run, phrase) for phrase in watched],
        "findings": [_finding(finding) for finding in find(run)],
    }
    if not brief:
        data["harness"] |= _recorded_policy(run)
        for index, call in zip(indexes, data["calls"], strict=True):
            call |= _call_details(run, index)
    if isinstance(run, Simulation):
        data["simulation"] = _simulation(run)
    return data


def _recorded_policy(run: Inspection) -> dict[str, Any]:
    detection = detected(run)
    return {
        "policy": detection.policy,
        "settings": jsontext.loads(jsontext.dumps(detection.values)),
        "bounds": {knob.name: [values.start, values[-1]] for knob, values in detection.bounds.items()},
        "reproduced_calls": detection.reproduced,
        "calls": detection.calls,
    }


def _watched(run: Inspection, phrase: str) -> dict[str, Any]:
    """The state is that at the first loss or, with none, whether the phrase was ever seen."""
    states, lost = run.watch(phrase), run.lost(phrase)
    unharmed = "seen" if "seen" in states else "not yet"
    return {"phrase": phrase, "state": states[lost[0]] if lost else unharmed, "lost_at": [index + 1 for index in lost]}


def _call(run: Inspection, index: int, watched: dict[str, Any]) -> dict[str, Any]:
    call, figures, counts = run.session.calls[index], run.figures[index], run.view_count(index)
    return {
        "index": index + 1,
        "thread": call.thread,
        "purpose": call.purpose,
        "model": call.model or None,
        "messages": None if call.view_missing else len(call.view),
        "truncated": counts.cut,
        "gone": counts.gone,
        "compaction": counts.compaction,
        "compaction_note": call.compaction or None,
        "input_tokens": run.input_tokens(index),
        "source": figures.source,
        "cache_read_tokens": run.cached_tokens(index),
        "output_tokens": figures.output_tokens,
        "output_source": figures.output_source,
        "cost_usd": usd_data(figures.cost_usd),
        "cost_is_floor": figures.cost_is_floor,
        "action": action(run, index, _ACTION_CHARS) + reread_mark(run, index),
        "watch": {phrase: states[index] for phrase, states in watched.items()},
    }


def _call_details(run: Inspection, index: int) -> dict[str, Any]:
    call, figures, counts = run.session.calls[index], run.figures[index], run.view_count(index)
    return {
        "error": call.error,
        "pending": call.pending,
        "tool_results": counts.tool_results,
        "ledger": counts.ledger,
        "window": figures.window,
        "composition": asdict(figures.composition),
        "reported": None if call.replayed else usage_data(call.usage),
        "modelled_cache_read_tokens": figures.modelled_cache_read_tokens,
        "next": [use.call.name for use in run.asked(index)],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "cause": str(finding.cause),
        "severity": finding.severity,
        "calls": [index + 1 for index in finding.calls],
        "evidence_call": finding.evidence.call + 1,
        "title": finding.title,
        "text": finding.text,
        "explanation": f"{finding.explanation} {finding.cost}".strip(),
        "fix": finding.fix,
        "tokens": finding.tokens,
        "cost_usd": usd_data(finding.cost_usd),
    }


def _simulation(simulation: Simulation) -> dict[str, Any]:
    detection = detected(simulation)
    return {
        "flags": simulation.flags,
        "recorded_flags": detection.settings.flags(),
        "reproduced_calls": detection.reproduced,
        "recorded_totals": totals_data(simulation.recorded.totals),
        "needless_calls": sorted(index + 1 for index in simulation.needless),
        "totals_without_needless": totals_data(simulation.totals_without_needless),
        "stale_results": len(simulation.stale),
        "caveats": simulation.caveats,
        "table": beside_recording(simulation),
    }


def beside_recording(simulation: Simulation) -> list[list[str]]:
    """A simulation's totals beside the recording's, as rows of words. The first row is the header."""
    outcomes = {"simulated": simulation.totals}
    if simulation.needless:
        outcomes["without needless re-reads"] = simulation.totals_without_needless
    sides = [side_by_side(simulation.recorded.totals, totals, modelled=True) for totals in outcomes.values()]
    table = [["", "recorded", *(cell for name in outcomes for cell in (name, "change"))]]
    for name in SIMULATED:
        label = "cost, best-case cache" if name == "cost" else sides[0][name].label
        afterwards = [cell for side in sides for cell in (side[name].after, side[name].change)]
        table.append([label, sides[0][name].before, *afterwards])
    return table
