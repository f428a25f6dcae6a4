"""What the page shows of each call and each thread."""

from typing import Any

from msgspec.structs import astuple, replace

from inspector.reports.html.tables import Tables, runs_of
from sessions.analysis.contrast import Contrast, contrast
from sessions.analysis.inspection import Inspection
from sessions.analysis.received import received
from sessions.analysis.totals import add_up
from sessions.analysis.turns import RunShape
from sessions.diagnosis.descriptions import action, call_notes, reread_mark
from sessions.model import Call, View
from sessions.previews import preview
from sessions.words import SOURCE_MARKS, dollars, duration

_ACTION_CHARS = 160
_PROMPT_CHARS = 200


def calls_data(run: Inspection, tables: Tables) -> list[dict[str, Any]]:
    views = run.by_index(lambda thread: received(thread.calls))
    return [_call_data(run, index, view, tables) for index, view in enumerate(views)]


def _call_data(run: Inspection, index: int, received_view: View, tables: Tables) -> dict[str, Any]:
    call = run.session.calls[index]
    figures = run.figures[index]
    counts = run.view_count(index)
    loss = run.unseen_losses.get(index)
    texts = tables.texts
    pause = run.kept(RunShape).pauses.get(index)
    return {
        "thread": tables.threads[call.thread],
        "model": texts[call.model],
        "input": run.input_tokens(index),
        "source": figures.source,
        "mark": SOURCE_MARKS[figures.source],
        "cached": figures.cache_read_tokens,
        "output": figures.output_tokens,
        "output_source": figures.output_source,
        "usd": figures.cost_usd,
        "cost": dollars(figures.cost_usd, figures.cost_is_floor),
        "parts": astuple(figures.composition),
        "cut": counts.cut,
        "gone": counts.gone,
        "compaction": counts.compaction,
        "pause": duration(pause, short=True) if pause else "",
        "action": texts[action(run, index, _ACTION_CHARS)],
        "reread": reread_mark(run, index).strip(),
        "remark": texts[" ".join(call_notes(run, index))],
        "error": texts[call.error or ""],
        "tools": tables.toolsets[call.envelope.tools],
        "view": tables.view(call),
        "received": tables.received(call, received_view),
        "loss": loss.kind if loss else "",
        "missing": call.view_missing,
        "reply": [tables.message(call, message) for message in call.reply],
        "changes": _changes(run, call, contrast(run, index), tables),
    }


def _changes(run: Inspection, call: Call, found: Contrast | None, tables: Tables) -> dict[str, Any] | None:
    if found is None:
        return None
    earlier = run.session.calls[found.earlier]
    rows = tables.rows[call.thread]
    return {
        "earlier": found.earlier,
        "added": runs_of(found.positions),
        "arrived": runs_of(tables.message(call, message) for message in found.added),
        "removed": runs_of(tables.message(earlier, message) for message in found.removed),
        "lost": runs_of(rows[item] for item in found.lost),
        "back": runs_of(rows[item] for item in found.back),
    }


def thread_data(run: Inspection, name: str, tables: Tables) -> dict[str, Any]:
    """With its map: for each row, the positions at which its state changes, and those that fetched it again."""
    thread = run.session.threads[name]
    visibility = run.visibility(name)
    shape = run.kept(RunShape)
    texts = tables.texts
    own = replace(run.session, calls=thread.calls, usage=None)
    totals = add_up(own, [run.figures[index] for index in thread.indexes])
    return {
        "name": texts[name],
        "calls": thread.indexes,
        "input": totals.input_tokens,
        "peak": totals.peak_input_tokens,
        "output": totals.output_tokens,
        "mark": SOURCE_MARKS[totals.source],
        "output_mark": SOURCE_MARKS[totals.output_source] if totals.output_source else "",
        "usd": totals.cost_usd,
        "cost": dollars(totals.cost_usd, totals.cost_is_floor),
        "turns": [
            {
                "number": turn.number,
                "prompt": texts[preview(turn.prompt, _PROMPT_CHARS)],
                "first": turn.indexes[0],
                "usd": turn.cost_usd,
                "cost": dollars(turn.cost_usd, turn.cost_is_floor),
            }
            for turn in shape.turns[name]
        ],
        "branches": [
            {
                "after": each.after,
                "first": each.indexes[0],
                "calls": len(each.indexes),
                "cost": dollars(each.cost_usd, each.cost_is_floor),
            }
            for each in shape.branches[name]
        ],
        "rows": [
            {
                "label": texts[item.label],
                "text": texts[item.text],
                "track": [(position, part.state, part.head, part.tail) for position, part in visibility.tracks[item]],
                "repeats": visibility.repeats(item),
            }
            for item in visibility.items
        ],
    }
