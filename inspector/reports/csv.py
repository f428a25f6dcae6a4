"""A run as a spreadsheet: one row for each call. An empty cell means unknown."""

import io
import re
from csv import DictWriter
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import asdict

from inspector.text import one_line
from sessions.analysis.inspection import Inspection
from sessions.analysis.labels import describe
from sessions.analysis.totals import spent_tokens
from sessions.masking import Masker

_TEXTS = ("thread", "model", "priced_as", "next", "error")
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@＝＋－＠])')
"""Also after a semicolon, where a spreadsheet in many countries starts a new cell."""
_CELL_CHARS = 8000


def csv(inspection: Inspection, masker: Masker | None) -> bytes:
    rows = [_row(inspection, index) for index in range(len(inspection.session.calls))]
    texts = [[row[name] for name in _TEXTS] for row in rows]
    for row, own in zip(rows, masker.data(texts) if masker else texts, strict=True):
        row.update(zip(_TEXTS, (_FORMULA.sub("'", one_line(text, _CELL_CHARS)) for text in own), strict=True))
    sheet = io.StringIO()
    writer = DictWriter(sheet, list(rows[0]) if rows else ["call"])
    writer.writeheader()
    writer.writerows(rows)
    return sheet.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a local encoding


def _row(inspection: Inspection, index: int) -> dict[str, Any]:
    call = inspection.session.calls[index]
    figures = inspection.figures[index]
    counts = inspection.view_count(index)
    view = {
        "messages": len(call.view),
        "tool_results": counts.tool_results,
        "truncated": counts.cut,
        "gone": counts.gone,
    }
    tokens = {
        "input_tokens": figures.input_tokens,
        "source": figures.source,
        "cache_read_tokens": inspection.cached_tokens(index),
        "cache_write_tokens": figures.cache_write_tokens,
        **{f"{name}_tokens": size for name, size in asdict(figures.composition).items()},
    }
    spent_input, spent_output, _ = spent_tokens(call, figures)
    started = None if call.started is None else f"{datetime.fromtimestamp(call.started, UTC):%Y-%m-%d %H:%M:%S}"
    return {
        "call": index + 1,
        "thread": call.thread,
        "model": call.model,
        "started_utc": started,
        "seconds": None if call.seconds is None else f"{call.seconds:.3f}",
        **(dict.fromkeys(view) if call.view_missing else view),
        "ledger": counts.ledger,
        "compaction": counts.compaction,
        **(dict.fromkeys(tokens) if figures.input_unknown else tokens),
        "output_tokens": figures.output_tokens,
        "cost_usd": None if figures.cost_usd is None else f"{figures.cost_usd:.9f}",
        "cost_is_floor": figures.cost_is_floor,
        "priced_as": inspection.meter.pricing.as_model or "",
        "simulated": inspection.simulated,
        "next": ", ".join(describe(use.call) for use in inspection.asked(index)),
        "error": call.error or "",
        "spent_input_tokens": None if figures.input_unknown else spent_input,
        "spent_output_tokens": None if figures.consumed and figures.output_tokens is None else spent_output,
        "output_source": None if figures.output_tokens is None else figures.output_source,
    }
