"""What a user is told before a rerun starts."""

import shlex

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import floor_sum
from sessions.model import ScriptInfo
from sessions.words import call_numbers, dollars

TOOLS_RUN_AGAIN = "The script's tools really run again: whatever they write, send or delete, they will again."


def command_line(script: ScriptInfo) -> str:
    """The recorded command, as it would be typed."""
    return shlex.join([script.python, *script.command] if script.python else script.command)


def live_cost(inspection: Inspection, live_from: int = 1) -> str:
    """A sentence on what the calls from this number on may cost when a real model answers them."""
    figures = inspection.figures[live_from - 1 :]
    if not figures:
        return "The recording ends before that call, so it does not show what the real model will cost."
    calls = call_numbers(range(live_from - 1, len(inspection.figures)))
    cost = floor_sum([each.cost_usd for each in figures])
    if cost is None:
        tokens = sum(each.input_tokens for each in figures)
        return f"In the recording, {calls} took {tokens:,} input tokens at an unknown price. A rerun may take more."
    floor = any(each.cost_is_floor or each.cost_usd is None for each in figures)
    return f"In the recording, {calls} cost {dollars(cost, floor)}. A rerun may cost more or less."
