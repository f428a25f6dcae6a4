"""What the text report, the web page and the app say alike about a run and its calls."""

from collections.abc import Iterator
from pathlib import Path

from inspector.text import one_line
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import describe
from sessions.metering.figures import Figures
from sessions.model import Session
from sessions.simulation import Simulation, detected
from sessions.words import SOURCE_MARKS, call_numbers, counted, dollars

NOT_RECORDED = "The trace does not record this call's messages."
REBUILT = "The messages are rebuilt from a log, so they are not exact."
STAND_IN = "The model was a stand-in that follows rules. Its usage is counted, not billed."
TUNING_METHOD = "Simulated with the model's actions fixed, needless re-reads left out and the best-case cache."


def trace_name(path: str) -> str:
    return "standard input" if path == "-" else Path(path).name


def first_models(session: Session) -> list[str]:
    """As many as a title has room for."""
    return list(dict.fromkeys(call.model for call in session.calls if call.model))[:3]


def if_known(tokens: int | None) -> str:
    return "?" if tokens is None else f"{tokens:,}"


def input_size(figures: Figures) -> str:
    return "?" if figures.input_unknown else f"{SOURCE_MARKS[figures.source]}{figures.input_tokens:,}"


def next_step(inspection: Inspection, index: int, width: int = 48) -> str:
    return reply_gist(inspection, index, width) + reread_mark(inspection, index)


def reply_gist(inspection: Inspection, index: int, width: int) -> str:
    """The tools that a call asked for, or else how it ended."""
    call, asked = inspection.session.calls[index], inspection.asked(index)
    if call.error:
        return one_line(f"failed: {call.error}", width)
    if not asked:
        return "no reply yet" if call.pending else "answer" if call.reply else "reply not recorded"
    text = one_line(", ".join(describe(use.call) for use in asked[:4]), width)
    return f"{len(asked)} tools: {text}" if len(asked) > 1 else text


def reread_mark(inspection: Inspection, index: int) -> str:
    if inspection.session.calls[index].error or not inspection.fetches_again(index):
        return ""
    return " ↺ needless" if isinstance(inspection, Simulation) and index in inspection.needless else " ↺"


def summary(inspection: Inspection) -> str:
    totals, source = inspection.totals, inspection.label(inspection.totals.source)
    failures = sum(bool(call.error) for call in inspection.session.calls)
    failed = f" ({failures:,} failed)" if failures else ""
    unreported = totals.reported and totals.reported.cache_read_tokens is None and not totals.cache_read_tokens
    cached = "" if unreported else f"{totals.cache_read_tokens:,} cached, "
    reuse = f" ({totals.tool_runs:,} ran)" if totals.tool_runs != totals.tool_calls else ""
    return (
        f"{counted(totals.calls, 'call')}{failed}, {totals.input_tokens:,} input tokens ({source}; "
        f"{cached}peak {totals.peak_input_tokens:,}), {totals.output_tokens:,} output, "
        f"{counted(totals.tool_calls, 'tool call')}{reuse}, cost {dollars(totals.cost_usd, totals.cost_is_floor)}"
    )


def notes(inspection: Inspection) -> Iterator[str]:
    session, sources = inspection.session, {figures.source for figures in inspection.figures}
    if legend := [f"{mark} is {source}" for source, mark in SOURCE_MARKS.items() if mark and source in sources]:
        yield f"{', '.join(legend)}: not reported by a provider, and priced with the best-case cache."
    if inspection.rereads:
        yield "↺ fetches again a result that the recording had cut or dropped."
    if isinstance(inspection, Simulation):
        yield f"The model's actions are held as recorded. Recording: {detected(inspection).summary}."
        if inspection.needless:
            yield f"These settings keep in view what {call_numbers(inspection.needless)} fetched again."
        yield from inspection.caveats
    if any(figures.cost_usd is None for figures in inspection.figures):
        flag = "--price" if all(call.model for call in session.calls) else "--model"
        yield f"A model here has no known price; supply one with {flag}."
    if (whole := session.usage) and whole.input_tokens:
        cost = "" if whole.cost_usd is None else f", cost {dollars(whole.cost_usd)}"
        yield f"The file reports for the whole run: {whole.input_tokens:,} input tokens{cost}."
    if model := inspection.meter.pricing.as_model:
        yield f"Costs, cache rules and the window are those of {model}, not of the model that made the calls."
    if session.script.stand_in:
        yield STAND_IN
    if not session.exact:
        yield " ".join([REBUILT, *session.limits])


def results_by_tool(inspection: Inspection, index: int) -> str:
    """How a call's tool results divide among the tools; empty if it has none."""
    sizes = inspection.meter.by_tool(inspection.session.calls[index])
    shares = ", ".join(f"{name or 'unknown tool'} {size:,}" for name, size in sizes.items())
    return shares and f"Tokens of results, by tool: {shares}."
