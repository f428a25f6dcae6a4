"""The findings and spend of many runs, added up by cause.

A resumed or forked session begins with a copy of another's calls. Each call belongs to the oldest file that has it,
and from the others is taken whatever their copied calls would have cost, and been found to waste, on their own.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis.copies import CallKeys, call_keys, copied_calls
from sessions.analysis.inspection import Inspection
from sessions.analysis.many import on_every_core, over_traces
from sessions.analysis.reading import Progress, Reading
from sessions.analysis.totals import floor_sum, least_certain, usd_data
from sessions.diagnosis.findings import Cause, Finding, all_findings
from sessions.diagnosis.findings.causes import WASTE
from sessions.masking import Masker
from sessions.metering.figures import FigureSource


class _CauseInRun(Struct, frozen=True):
    """The findings of one cause in one run."""

    severity: str
    call: int
    """The index of the call at which to see the worst of them."""
    calls: frozenset[int]
    """The indexes of all the calls concerned."""
    findings: int
    tokens: int
    cost_usd: float | None
    text: str
    """What happened in the worst of them."""
    fix: str
    minor: bool
    """The run's own report leaves it out."""


class _RunSummary(Struct, frozen=True):
    path: Path
    harness: str
    harness_title: str
    calls: int
    input_tokens: int
    output_tokens: int
    source: FigureSource
    output_source: FigureSource | None
    cost_usd: float | None
    cost_is_floor: bool
    causes: Mapping[Cause, _CauseInRun]
    keys: CallKeys
    warnings: list[str]


def survey_data(
    paths: Sequence[str | Path], reading: Reading, progress: Progress | None, keep_secrets: bool
) -> dict[str, Any]:
    """Of the runs in these files and folders, newest first; with no path, in the usual folders. It uses every core."""
    gathered = over_traces(partial(_summarise, keep_secrets=keep_secrets), paths, reading, progress)
    whole = [run for _, run in gathered.results]
    runs = _each_call_once(whole, reading)
    calls = sum(run.calls for run in runs)
    causes = dict.fromkeys(cause for run in runs for cause in run.causes)
    output_sources = {run.output_source for run in runs if run.output_source}
    listed = [_run_data(run) for run in runs]
    return {
        "totals": {
            "runs": len(runs),
            "runs_with_problems": sum(bool(run["problems"]) for run in listed),
            "calls": calls,
            "repeated_calls": sum(run.calls for run in whole) - calls,
            "input_tokens": sum(run.input_tokens for run in runs),
            "output_tokens": sum(run.output_tokens for run in runs),
            "source": least_certain({run.source for run in runs if run.input_tokens}),
            "output_source": least_certain(output_sources) if output_sources else None,
            "cost_usd": usd_data(floor_sum([run.cost_usd for run in runs])),
            "cost_is_floor": any(run.cost_is_floor or run.cost_usd is None for run in runs),
        },
        "causes": sorted((_cause_data(cause, runs) for cause in causes), key=_worst_first),
        "runs": listed,
        "warnings": gathered.remarks,
        "failed": gathered.failed,
    }


def _summarise(run: Inspection, keep_secrets: bool = True) -> _RunSummary:
    """Its words are masked here, where all of the run's secrets are known."""
    session, totals = run.session, run.totals
    by_cause: dict[Cause, list[Finding]] = {}
    for finding in all_findings(run):
        adds_up = finding.kind in WASTE and finding.severity == "hint"  # however little one run has of it
        if adds_up or not finding.minor:
            by_cause.setdefault(finding.cause, []).append(finding)
    words = [[f"{worst.explanation} {worst.cost}", worst.fix] for worst, *_ in by_cause.values()]
    warnings = list(dict.fromkeys([*session.missing, *session.warnings]))
    if not keep_secrets:
        masker = Masker()
        masker.learn(session)
        warnings, *words = masker.data([warnings, *words])
    return _RunSummary(
        path=Path(session.path),
        harness=run.harness.name,
        harness_title=run.harness.title,
        calls=totals.calls,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        source=totals.source,
        output_source=totals.output_source,
        cost_usd=totals.cost_usd,
        cost_is_floor=totals.cost_is_floor,
        causes={cause: _added_up(by_cause[cause], *own) for cause, own in zip(by_cause, words, strict=True)},
        keys=call_keys(session),
        warnings=warnings,
    )


def _added_up(findings: Sequence[Finding], text: str, fix: str) -> _CauseInRun:
    return _CauseInRun(
        severity=findings[0].severity,
        call=findings[0].evidence.call,
        calls=frozenset(index for finding in findings for index in finding.calls),
        findings=len(findings),
        tokens=sum(finding.tokens or 0 for finding in findings),
        cost_usd=floor_sum([finding.cost_usd for finding in findings]),
        text=text,
        fix=fix,
        minor=all(finding.minor for finding in findings),
    )


def _each_call_once(runs: Sequence[_RunSummary], reading: Reading) -> list[_RunSummary]:
    """The runs without the calls that belong to an older file. A pipe cannot be read again, so it keeps them."""
    copied = copied_calls({run.path: run.keys for run in runs})
    runs = [run for run in runs if len(copied.get(run.path, ())) < run.calls]
    paths = [run.path for run in runs if run.path in copied and run.path.is_file()]
    copies = dict(zip(paths, on_every_core(partial(_summarise_copy, reading, copied), paths), strict=True))
    return [_without(run, copies[run.path], copied[run.path]) if run.path in copies else run for run in runs]


def _summarise_copy(reading: Reading, copied: Mapping[Path, frozenset[int]], path: Path) -> _RunSummary:
    session = reading.load(path).session
    calls = tuple(call for index, call in enumerate(session.calls) if index in copied[path])
    return _summarise(reading.inspect(replace(session, calls=calls)))


def _without(run: _RunSummary, copy: _RunSummary, copied: frozenset[int]) -> _RunSummary:
    causes = {}
    for cause, own in run.causes.items():
        older = copy.causes.get(cause)
        if older is None:
            causes[cause] = own
        elif own.tokens > older.tokens or not own.calls <= copied:
            tokens = max(0, own.tokens - older.tokens)
            cost = _less(own.cost_usd, older.cost_usd)
            causes[cause] = replace(own, findings=max(1, own.findings - older.findings), tokens=tokens, cost_usd=cost)
    return replace(
        run,
        calls=run.calls - copy.calls,
        input_tokens=run.input_tokens - copy.input_tokens,
        output_tokens=run.output_tokens - copy.output_tokens,
        cost_usd=_less(run.cost_usd, copy.cost_usd),
        causes=causes,
    )


def _less(cost: float | None, part: float | None) -> float | None:
    return None if cost is None else max(0, cost - (part or 0))


def _cause_data(cause: Cause, runs: Sequence[_RunSummary]) -> dict[str, Any]:
    """One cause across the runs that have it, the worst first."""
    shares = sorted((_share_data(run, run.causes[cause]) for run in runs if cause in run.causes), key=_worst_first)
    return {
        "cause": str(cause),
        "kind": cause.kind,
        "heading": cause.heading,
        "severity": shares[0]["severity"],
        "findings": sum(share["findings"] for share in shares),
        "tokens": sum(share["tokens"] for share in shares),
        "cost_usd": usd_data(floor_sum([share["cost_usd"] for share in shares])),
        "fix": _fix_by_harness(shares),
        "runs": shares,
    }


def _fix_by_harness(shares: Sequence[Mapping[str, Any]]) -> str:
    """The fix of the worst run. Where harnesses need different ones, a line for each."""
    fixes: dict[str, str] = {}
    for share in shares:
        fixes.setdefault(share["harness_title"] or "other runs", share["fix"])
    if len(set(fixes.values())) == 1:
        return str(shares[0]["fix"])
    return "\n".join(f"For {title}: {fix}" for title, fix in fixes.items() if fix)


def _share_data(run: _RunSummary, own: _CauseInRun) -> dict[str, Any]:
    return {
        "path": str(run.path),
        "harness_title": run.harness_title or None,
        "minor": own.minor,
        "call": own.call + 1,
        "severity": own.severity,
        "findings": own.findings,
        "tokens": own.tokens,
        "cost_usd": usd_data(own.cost_usd),
        "fix": own.fix,
        "text": own.text,
    }


def _worst_first(waste: Mapping[str, Any]) -> tuple[bool, float, int, int]:
    return waste["severity"] != "problem", -(waste["cost_usd"] or 0), -waste["tokens"], -waste["findings"]


def _run_data(run: _RunSummary) -> dict[str, Any]:
    return {
        "path": str(run.path),
        "harness": run.harness or None,
        "calls": run.calls,
        "input_tokens": run.input_tokens,
        "output_tokens": run.output_tokens,
        "source": run.source,
        "output_source": run.output_source,
        "cost_usd": usd_data(run.cost_usd),
        "cost_is_floor": run.cost_is_floor,
        "warnings": run.warnings,
        "problems": [str(cause) for cause, own in run.causes.items() if own.severity == "problem"],
    }
