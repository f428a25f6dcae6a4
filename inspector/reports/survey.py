"""Many runs' findings and spend as text: a table of causes, then the runs behind each."""

from collections.abc import Iterator
from typing import Any

from click import style

from inspector.reports.layout import columns, paragraph, severity_heading
from inspector.reports.wording import marked_size
from inspector.text import short_path
from sessions.words import counted, dollars, first_warning

_RUNS_NAMED = 3
_COSTLIEST_RUNS = 5
_HINTS_EXPLAINED = 4
_SLIGHT_SHARE = 0.01
OVERLAP = "Causes overlap, since one token can be wasted in two ways, so their shares do not add up."
MINOR = "What is minor in a run is not in its own report: it is a small share, usual, or explained by another finding."


def survey_lines(report: dict[str, Any]) -> Iterator[str]:
    """The lines for what `sessions.report_folder` gives."""
    totals = report["totals"]
    causes = report["causes"]
    yield style(paragraph(headline(totals)), bold=True)
    if repeated := totals["repeated_calls"]:
        yield style(
            paragraph(f"Left out: {counted(repeated, 'call')} that another of these files holds too."), dim=True
        )
    yield from _warnings(report["runs"])
    yield ""
    if causes:
        header = ["", "cause", "runs", "tokens", "of input", "cost", "of cost"]
        yield from columns(header, [_cause_row(cause, totals) for cause in causes], left=(0, 1))
        yield style(paragraph(f"{OVERLAP} --json names the runs behind every one."), dim=True)
    else:
        yield "No findings."
    explained = _worth_explaining(causes, totals)
    if any(run["minor"] for cause in explained for run in cause["runs"][:_RUNS_NAMED]):
        yield style(paragraph(MINOR), dim=True)
    for cause in explained:
        yield "\n" + severity_heading(f"{cause['severity']}: {cause['heading']}", cause["severity"])
        yield from _runs_behind(cause)
    yield ""
    costliest = sorted(report["runs"], key=lambda run: (-(run["cost_usd"] or 0), -run["input_tokens"]))
    rows = [_run_row(run) for run in costliest[:_COSTLIEST_RUNS]]
    yield from columns(["cost", "calls", "input", "costliest runs"], rows, left=[3])


def headline(totals: dict[str, Any]) -> str:
    """The totals of `sessions.report_folder` in one sentence."""
    problems = f"{totals['runs_with_problems']:,}" if totals["runs_with_problems"] else "none"
    return (
        f"{counted(totals['runs'], 'run')} ({problems} with a problem), {counted(totals['calls'], 'call')}, "
        f"{totals['input_tokens']:,} input tokens ({totals['source']}), "
        f"cost {dollars(totals['cost_usd'], totals['cost_is_floor'])}"
    )


def share(part: float | None, whole: float | None) -> str:
    """Such as "31%"; empty where there is nothing to tell."""
    if not part or not whole:
        return ""
    return "<1%" if part < whole / 100 else f"{part / whole:.0%}"


def _warnings(runs: list[dict[str, Any]]) -> Iterator[str]:
    faulty = [run for run in runs if run["warnings"]]
    for run in faulty[:_RUNS_NAMED]:
        yield style(paragraph(f"{short_path(run['path'])}: {first_warning(run['warnings'])}", "warning: "), fg="yellow")
    if len(faulty) > _RUNS_NAMED:
        yield style(f"and warnings on {counted(len(faulty) - _RUNS_NAMED, 'more run')}, which --json has", fg="yellow")


def _worth_explaining(causes: list[dict[str, Any]], totals: dict[str, Any]) -> list[dict[str, Any]]:
    """Every problem, and the first few hints but for those that waste next to nothing."""
    problems = [cause for cause in causes if cause["severity"] == "problem"]
    hints = [cause for cause in causes if cause["severity"] == "hint" and not _is_slight(cause, totals)]
    return problems + hints[:_HINTS_EXPLAINED]


def _is_slight(cause: dict[str, Any], totals: dict[str, Any]) -> bool:
    if cause["cost_usd"]:
        return bool(cause["cost_usd"] < _SLIGHT_SHARE * totals["cost_usd"])
    return bool(0 < cause["tokens"] < _SLIGHT_SHARE * totals["input_tokens"])


def _cause_row(cause: dict[str, Any], totals: dict[str, Any]) -> list[str]:
    return [
        cause["severity"],
        cause["heading"],
        f"{len(cause['runs']):,}",
        f"{cause['tokens']:,}" if cause["tokens"] else "",
        share(cause["tokens"], totals["input_tokens"]),
        dollars(cause["cost_usd"]) if cause["cost_usd"] else "",
        share(cause["cost_usd"], totals["cost_usd"]),
    ]


def _runs_behind(cause: dict[str, Any]) -> Iterator[str]:
    runs = cause["runs"]
    for run in runs[:_RUNS_NAMED]:
        cost = f", {dollars(run['cost_usd'])}" if run["cost_usd"] else ""
        minor = ", minor there" if run["minor"] else ""
        yield f"  {short_path(run['path'])}  " + style(f"call {run['call']}{cost}{minor}", dim=True)
    if len(runs) > _RUNS_NAMED:
        yield style(f"  and {counted(len(runs) - _RUNS_NAMED, 'more run')}", dim=True)
    yield paragraph(f"{'In the first: ' if len(runs) > 1 else ''}{runs[0]['text']}", "  ")
    for number, line in enumerate(cause["fix"].splitlines()):
        yield paragraph(line, "       " if number else "  fix: ")


def _run_row(run: dict[str, Any]) -> list[str]:
    cost = dollars(run["cost_usd"], run["cost_is_floor"])
    return [cost, f"{run['calls']:,}", marked_size(run["input_tokens"], run["source"]), short_path(run["path"])]
