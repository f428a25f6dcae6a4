"""An inspection as plain data: what `report --json` prints."""

from collections.abc import Sequence
from typing import Any

from msgspec import json
from msgspec.structs import asdict

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import totals_data, usage_data, usd_data
from sessions.diagnosis.findings import find
from sessions.simulation import Simulation, detected


def report_data(inspection: Inspection, watch: Sequence[str] = ()) -> dict[str, Any]:
    session = inspection.session
    watched = {phrase: inspection.watch(phrase) for phrase in watch}
    data: dict[str, Any] = {
        "format": session.format,
        "harness": _harness(inspection),
        "exact": session.exact,
        "limits": list(session.limits),
        "stand_in": session.script.stand_in,
        "priced_as": inspection.meter.pricing.as_model,
        "simulated": inspection.simulated,
        "warnings": list(session.warnings),
        "missing": list(session.missing),
        "answer": inspection.answer,
        "totals": totals_data(inspection.totals),
        "calls": [_call(inspection, index, watched) for index in range(len(session.calls))],
        "findings": [
            {
                "kind": finding.kind,
                "cause": str(finding.cause),
                "severity": finding.severity,
                "calls": [index + 1 for index in finding.calls],
                "text": finding.text,
                "fix": finding.fix,
                "tokens": finding.tokens,
                "cost_usd": usd_data(finding.cost_usd),
            }
            for finding in find(inspection)
        ],
    }
    if isinstance(inspection, Simulation):
        detection = detected(inspection)
        data["simulation"] = {
            "flags": inspection.flags,
            "recorded_flags": detection.settings.flags(),
            "reproduced_calls": detection.reproduced,
            "recorded_totals": totals_data(inspection.recorded.totals),
            "needless_calls": sorted(index + 1 for index in inspection.needless),
            "totals_without_needless": totals_data(inspection.totals_without_needless),
            "stale_results": len(inspection.stale),
            "caveats": inspection.caveats,
        }
    return data


def _harness(inspection: Inspection) -> dict[str, Any]:
    """The program that made the recording, and the policy that reproduces its requests."""
    detection = detected(inspection)
    policy = detection.settings.policy
    return {
        "name": inspection.harness.name or None,
        "version": inspection.session.harness_version or None,
        "policy": policy,
        "settings": {} if policy == "full" else json.decode(json.encode(detection.settings.fields())),
        "reproduced_calls": detection.reproduced,
        "calls": detection.calls,
    }


def _call(inspection: Inspection, index: int, watched: dict[str, Any]) -> dict[str, Any]:
    call, figures, counts = inspection.session.calls[index], inspection.figures[index], inspection.view_count(index)
    return {
        "index": index + 1,
        "thread": call.thread,
        "purpose": call.purpose,
        "model": call.model or None,
        "error": call.error,
        "pending": call.pending,
        "messages": None if call.view_missing else len(call.view),
        "tool_results": counts.tool_results,
        "ledger": counts.ledger,
        "truncated": counts.cut,
        "gone": counts.gone,
        "compaction": counts.compaction,
        "input_tokens": inspection.input_tokens(index),
        "source": figures.source,
        "window": figures.window,
        "composition": asdict(figures.composition),
        "reported": usage_data(call.usage),
        "modelled_cache_read_tokens": figures.modelled_cache_read_tokens,
        "cost_usd": usd_data(figures.cost_usd),
        "next": [use.call.name for use in inspection.asked(index)],
        "watch": {phrase: states[index] for phrase, states in watched.items()},
    }
