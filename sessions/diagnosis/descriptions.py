"""What the text report, the web page and the app say alike about a run and its calls.

The words quote the recording as it is. Whoever shows them masks them and makes them printable.
"""

from collections.abc import Iterator

from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.diagnosis.remedies import version_caveats
from sessions.previews import preview
from sessions.simulation import Simulation, detected
from sessions.words import SOURCE_MARKS, call_numbers, counted, dollars

NOT_RECORDED = "The trace does not record this call's messages."
REBUILT = "The messages are rebuilt from a log, so they are not exact."
STAND_IN = "The model was a stand-in that follows rules. Its usage is counted, not billed."

_PURPOSES = {"summary": "summary", "side": "side call", "step": "answer"}
_PURPOSE_NOTES = {"summary": "This call writes a summary.", "side": "This is a side call, and no step of the agent."}
_STOP_NOTES = {"length": "The output limit cut the reply.", "refusal": "The reply was refused."}
_MOST_TOOLS_NAMED = 4


def action(run: Inspection, index: int, width: int) -> str:
    """The tools that a call asked for, or else how it ended, in about this many characters."""
    call = run.session.calls[index]
    asked = run.asked(index)
    if call.not_made:
        return "not made under these settings"
    if call.error:
        return preview(f"{'failed as recorded' if run.simulated else 'failed'}: {call.error}", width)
    if asked and call.purpose == "step":
        tools = preview(", ".join([describe(use.call) for use in asked[:_MOST_TOOLS_NAMED]]), width)
        return f"{len(asked)} tools: {tools}" if len(asked) > 1 else tools
    if call.pending:
        return "no reply yet"
    if not call.reply and call.purpose == "step":
        return "reply not recorded"
    kind = _PURPOSES[call.purpose]
    said = next((message.text for message in call.reply if message.text.strip()), "")
    room = width - len(kind) - 2
    return f"{kind}: {preview(said, room)}" if said and room > 1 else kind


def reread_mark(run: Inspection, index: int) -> str:
    """What follows a call's action if it fetches something again."""
    if not run.rereads or run.session.calls[index].error or not run.fetches_again(index):
        return ""
    return " ↺ needless" if isinstance(run, Simulation) and index in run.needless else " ↺"


def harness_title(run: Inspection) -> str:
    """Such as "Claude Code 2.1.3"; empty for a harness that is not known."""
    return f"{run.harness.title} {run.session.harness_version}".strip() if run.harness.title else ""


def summary(run: Inspection) -> str:
    """A run's totals in one sentence."""
    totals = run.totals
    calls = run.session.calls
    kinds = {
        "failed": sum(bool(call.error) for call in calls),
        "for summaries": sum(call.purpose == "summary" for call in calls),
        "aside": sum(call.purpose == "side" for call in calls),
    }
    special = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    of_which = f" ({special})" if special else ""
    unreported = totals.reported and totals.reported.cache_read_tokens is None and not totals.cache_read_tokens
    cached = "" if unreported else f"{totals.cache_read_tokens:,} cached, "
    output = f"{totals.output_tokens:,} output ({totals.output_source})" if totals.output_source else "output unknown"
    reuse = f" ({totals.tool_runs:,} ran)" if totals.tool_runs != totals.tool_calls else ""
    return (
        f"{counted(totals.calls, 'call')}{of_which}, {totals.input_tokens:,} input tokens ({totals.source}; "
        f"{cached}peak {totals.peak_input_tokens:,}), {output}, "
        f"{counted(totals.tool_calls, 'tool call')}{reuse}, cost {dollars(totals.cost_usd, totals.cost_is_floor)}"
    )


def notes(run: Inspection) -> Iterator[str]:
    """What a reader should know to take the figures rightly."""
    session = run.session
    sources = {figures.source for figures in run.figures}
    if legend := [f"{mark} is {source}" for source, mark in SOURCE_MARKS.items() if mark and source in sources]:
        yield f"{', '.join(legend)}: not reported by a provider, and priced with the best-case cache."
    if marks := {own.output_source for own in run.figures if own.output_tokens} - sources - {"reported"}:
        legend = [f"{SOURCE_MARKS[source]} is {source}" for source in sorted(marks)]
        yield f"{', '.join(legend)}: output that the trace has no final figure for, taken from the replies."
    if run.rereads:
        yield "↺ fetches again a result that the recording had cut or dropped."
    if isinstance(run, Simulation):
        yield f"The model's actions are held as recorded. Recording: {detected(run).summary}."
        if run.needless:
            yield f"These settings keep in view what {call_numbers(run.needless)} fetched again."
        yield from run.caveats
        yield from version_caveats(run, run.settings)
    yield from _cost_notes(run)
    if session.script.stand_in:
        yield STAND_IN
    if not session.exact:
        yield " ".join([REBUILT, *session.limits])


def _cost_notes(run: Inspection) -> Iterator[str]:
    if run.totals.unpriced:
        yield f"The cost leaves out: {'; '.join(run.totals.unpriced)}."
    if any(figures.cost_usd is None for figures in run.figures):
        flag = "--price" if all(call.model for call in run.session.calls) else "--model"
        yield f"A model here has no known price; supply one with {flag}."
    if (whole := run.session.usage) and whole.input_tokens:
        cost = "" if whole.cost_usd is None else f", cost {dollars(whole.cost_usd)}"
        yield f"The file reports for the whole run: {whole.input_tokens:,} input tokens{cost}."
    if model := run.meter.pricing.as_model:
        yield f"Costs, cache rules and the window are those of {model}, not of the model that made the calls."


def call_notes(run: Inspection, index: int) -> Iterator[str]:
    """What a reader should know to take one call's messages rightly."""
    call = run.session.calls[index]
    if run.view_count(index).compaction:
        yield (
            f"Compaction: {call.compaction.removesuffix('.')}."
            if call.compaction
            else "Compaction starts at this call."
        )
    if call.view_missing:
        yield NOT_RECORDED
    if call.cleared_results:
        yield f"The provider cleared the oldest {counted(call.cleared_results, 'result')} before the model read them."
    if loss := run.unseen_losses.get(index):
        yield f"By the reported input, the model got about {counted(loss.tokens, 'token')} less than is shown here."
    yield from filter(None, (_PURPOSE_NOTES.get(call.purpose), _STOP_NOTES.get(call.stop), call.unrecorded))


def results_by_tool(run: Inspection, index: int) -> str:
    """How a call's tool results divide among the tools; empty if it has none."""
    sizes = run.meter.by_tool(run.session.calls[index])
    shares = ", ".join(f"{name or 'unknown tool'} {size:,}" for name, size in sizes.items())
    return f"Tokens of results, by tool: {shares}." if shares else ""
