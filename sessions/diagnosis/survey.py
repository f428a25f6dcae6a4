"""The findings and spend of many runs, added up by cause.

A resumed or forked session begins with a copy of another's calls. Each call belongs to the oldest file that has it,
and from the others is taken whatever their copied calls would have cost, and been found to waste, on their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from sessions.analysis.copies import CallKeys, call_keys, copied_calls
from sessions.analysis.inspection import Inspection
from sessions.analysis.many import on_every_core, over_traces
from sessions.analysis.reading import Progress, Reading
from sessions.analysis.totals import floor_sum, usd_data
from sessions.diagnosis.findings import Cause, Finding, all_findings
from sessions.diagnosis.findings.causes import WASTE
from sessions.masking import Masker
from sessions.words import first_warning


@dataclass(frozen=True)
class CauseInRun:
    """The findings of one cause in one run."""

    path: Path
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


@dataclass(frozen=True)
class RunSummary:
    """One run, without the calls that belong to an older file."""

    path: Path
    harness: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cost_is_floor: bool
    causes: Mapping[Cause, CauseInRun]
    keys: CallKeys
    warnings: tuple[str, ...]

    @property
    def problems(self) -> list[Cause]:
        return [cause for cause, own in self.causes.items() if own.severity == "problem"]


@dataclass(frozen=True)
class CauseTotal:
    """One cause across the runs."""

    cause: Cause
    runs: list[CauseInRun]
    """The worst first."""

    @property
    def heading(self) -> str:
        return self.cause.heading

    @property
    def severity(self) -> str:
        return self.runs[0].severity

    @property
    def fix(self) -> str:
        return self.runs[0].fix

    @property
    def findings(self) -> int:
        return sum(run.findings for run in self.runs)

    @property
    def tokens(self) -> int:
        return sum(run.tokens for run in self.runs)

    @property
    def cost_usd(self) -> float | None:
        return floor_sum([run.cost_usd for run in self.runs])


@dataclass(frozen=True)
class Survey:
    runs: list[RunSummary]
    """Newest first."""
    causes: list[CauseTotal]
    """The worst first."""
    remarks: list[str]
    """Which files were left out, and why."""
    failed: bool
    """A trace that the user named could not be read."""
    repeated_calls: int
    """How many copies of calls were left out."""

    @property
    def warnings(self) -> list[str]:
        """A line for each run whose file has a fault."""
        return [f"{run.path}: {first_warning(run.warnings)}" for run in self.runs if run.warnings]

    @property
    def calls(self) -> int:
        return sum(run.calls for run in self.runs)

    @property
    def input_tokens(self) -> int:
        return sum(run.input_tokens for run in self.runs)

    @property
    def cost_usd(self) -> float | None:
        return floor_sum([run.cost_usd for run in self.runs])

    @property
    def cost_is_floor(self) -> bool:
        return any(run.cost_is_floor or run.cost_usd is None for run in self.runs)


def survey(
    paths: Sequence[str | Path], reading: Reading, progress: Progress | None = None, *, keep_secrets: bool = False
) -> Survey:
    """Of the runs in these files and folders; with no path, in the usual folders. It uses every core."""
    gathered = over_traces(partial(_summarise, keep_secrets=keep_secrets), paths, reading, progress)
    whole = [run for _, run in gathered.results]
    runs = _each_call_once(whole, copied_calls({run.path: run.keys for run in whole}), reading)
    by_cause: dict[Cause, list[CauseInRun]] = {}
    for run in runs:
        for cause, own in run.causes.items():
            by_cause.setdefault(cause, []).append(own)
    causes = [CauseTotal(cause, sorted(own, key=_worst_first)) for cause, own in by_cause.items()]
    return Survey(
        runs=runs,
        causes=sorted(causes, key=_worst_first),
        remarks=gathered.remarks,
        failed=gathered.failed,
        repeated_calls=sum(run.calls for run in whole) - sum(run.calls for run in runs),
    )


def _worst_first(each: CauseInRun | CauseTotal) -> tuple[bool, float, int, int]:
    return each.severity != "problem", -(each.cost_usd or 0), -each.tokens, -each.findings


def _summarise(run: Inspection, keep_secrets: bool = True) -> RunSummary:
    """Its words are masked here, where all of the run's secrets are known."""
    session = run.session
    totals = run.totals
    by_cause: dict[Cause, list[Finding]] = {}
    for finding in all_findings(run):
        adds_up = finding.kind in WASTE and finding.severity == "hint"  # however little one run has of it
        if adds_up or not finding.minor:
            by_cause.setdefault(finding.cause, []).append(finding)
    words = [[f"{worst.explanation} {worst.cost}".strip(), worst.fix] for worst, *_ in by_cause.values()]
    warnings = list(dict.fromkeys([*session.missing, *session.warnings]))
    if not keep_secrets:
        masker = Masker()
        masker.learn(session)
        warnings, *words = masker.data([warnings, *words])
    path = Path(session.path)
    return RunSummary(
        path=path,
        harness=run.harness.name,
        calls=totals.calls,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        cost_usd=totals.cost_usd,
        cost_is_floor=totals.cost_is_floor,
        causes={
            cause: _added_up(path, findings, text, fix)
            for (cause, findings), (text, fix) in zip(by_cause.items(), words, strict=True)
        },
        keys=call_keys(session),
        warnings=tuple(warnings),
    )


def _added_up(path: Path, findings: Sequence[Finding], text: str, fix: str) -> CauseInRun:
    return CauseInRun(
        path=path,
        severity=findings[0].severity,
        call=findings[0].evidence.call,
        calls=frozenset(index for finding in findings for index in finding.calls),
        findings=len(findings),
        tokens=sum(finding.tokens or 0 for finding in findings),
        cost_usd=floor_sum([finding.cost_usd for finding in findings]),
        text=text,
        fix=fix,
    )


def _each_call_once(
    runs: Sequence[RunSummary], copied: Mapping[Path, frozenset[int]], reading: Reading
) -> list[RunSummary]:
    runs = [run for run in runs if len(copied.get(run.path, ())) < run.calls]
    paths = [run.path for run in runs if run.path in copied]
    copies = dict(zip(paths, on_every_core(partial(_summarise_copy, reading, copied), paths), strict=True))
    return [_without(run, copies[run.path], copied[run.path]) if run.path in copies else run for run in runs]


def _summarise_copy(reading: Reading, copied: Mapping[Path, frozenset[int]], path: Path) -> RunSummary:
    session = reading.load(path).session
    calls = tuple(call for index, call in enumerate(session.calls) if index in copied[path])
    return _summarise(reading.inspect(structs.replace(session, calls=calls)))


def _without(run: RunSummary, copy: RunSummary, copied: frozenset[int]) -> RunSummary:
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


def survey_data(survey: Survey) -> dict[str, Any]:
    """What `report FOLDER --json` prints."""
    return {
        "totals": {
            "runs": len(survey.runs),
            "runs_with_problems": sum(bool(run.problems) for run in survey.runs),
            "calls": survey.calls,
            "repeated_calls": survey.repeated_calls,
            "input_tokens": survey.input_tokens,
            "output_tokens": sum(run.output_tokens for run in survey.runs),
            "cost_usd": usd_data(survey.cost_usd),
            "cost_is_floor": survey.cost_is_floor,
        },
        "causes": [_cause_data(total) for total in survey.causes],
        "runs": [_run_data(run) for run in survey.runs],
        "warnings": survey.remarks,
        "failed": survey.failed,
    }


def _cause_data(total: CauseTotal) -> dict[str, Any]:
    return {
        "cause": str(total.cause),
        "kind": total.cause.kind,
        "heading": total.heading,
        **_waste_data(total),
        "runs": [
            {"path": str(run.path), "call": run.call + 1, **_waste_data(run), "text": run.text} for run in total.runs
        ],
    }


def _waste_data(each: CauseInRun | CauseTotal) -> dict[str, Any]:
    return {
        "severity": each.severity,
        "findings": each.findings,
        "tokens": each.tokens,
        "cost_usd": usd_data(each.cost_usd),
        "fix": each.fix,
    }


def _run_data(run: RunSummary) -> dict[str, Any]:
    return {
        "path": str(run.path),
        "harness": run.harness or None,
        "calls": run.calls,
        "input_tokens": run.input_tokens,
        "output_tokens": run.output_tokens,
        "cost_usd": usd_data(run.cost_usd),
        "cost_is_floor": run.cost_is_floor,
        "warnings": list(run.warnings),
        "problems": [str(cause) for cause in run.problems],
    }
