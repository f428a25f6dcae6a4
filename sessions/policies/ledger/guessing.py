"""The settings that could have written a recording's ledgers and history notes."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil
from typing import Any

from sessions.model import Rope
from sessions.policies.clues import Clues
from sessions.policies.ledger import syntax
from sessions.policies.sizes import SizeRule


def auto(clues: Clues) -> Iterator[dict[str, Any]]:
    counts = _results_at_compaction(clues)
    least = max(1, min(counts, default=6))
    budgeted = "reference" in clues.wordings.sentences
    if least <= 2 and not budgeted:
        return  # `ledger` explains the same calls more plainly
    thresholds = [6, least, max(counts, default=0) + 1] if budgeted else [min(6, least), least]
    for threshold, values in product(dict.fromkeys(thresholds), list(_values(clues))):
        yield values | {"after_tool_results": threshold}


def ledger(clues: Clues) -> Iterator[dict[str, Any]]:
    yield from _values(clues)
    if (counts := _results_at_compaction(clues)) and min(counts) <= 2:
        for values in _values(clues):
            yield values | {"policy": "auto", "after_tool_results": max(1, min(counts))}


def scoped(clues: Clues) -> Iterator[dict[str, Any]]:
    if "note_header" in clues.wordings.sentences:
        yield _note(clues)


def _values(clues: Clues) -> Iterator[dict[str, Any]]:
    shown = clues.wordings
    if not (shown.quotes or clues.dropped or {"ledger_header", "note_header"} & shown.sentences.keys()):
        return
    keep = shown.keep_chars
    if keep is None:
        keep = max(shown.quoted_cuts) if shown.quoted_cuts else _roomy(shown.quoted_wholes, 2000)
    budgets: Sequence[int | None] = [None]
    if "reference" in shown.sentences:
        size = _largest_fitting(clues)
        budgets = list(dict.fromkeys(ceil(size / step) * step for step in (1000, 50, 10, 1)))
    for budget, repeats in product(budgets, (True, False)):
        yield _note(clues) | {"keep_result_chars": keep, "max_tokens": budget, "keep_repeats": repeats}


def _note(clues: Clues) -> dict[str, Any]:
    lines, messages = clues.wordings.note_lines, clues.wordings.note_messages
    clipped = [len(line) - 2 for line in lines if line.endswith(" …")]
    return {
        "history_messages": _roomy([len(lines)], 6) if messages is None else messages,
        "history_chars": max(clipped) if clipped else _roomy([len(line) for line in lines], 400),
    }


def _results_at_compaction(clues: Clues) -> list[int]:
    """How many results the question had at each call that was not sent the history."""
    results, counts = 0, []
    for sent in clues.calls:
        for message in sent.new:
            results = 0 if message.from_user else results + len(message.results)
        if sent.compacted:
            counts.append(results)
    return counts


def _roomy(needs: Sequence[int], default: int) -> int:
    """The default if it is enough, else a round number that is."""
    need = max(needs, default=0)
    if need <= default:
        return default
    step: int = 10 ** (len(str(need)) - 1)
    return ceil(need / step) * step


def _largest_fitting(clues: Clues) -> int:
    """A budget is at least the size of every view that it left alone or did not shrink all the way."""
    rule, sizes = SizeRule(), [1]
    for sent in clues.calls:
        messages = list(sent.view)
        if messages[-1].origin == "ledger":
            pieces = [piece for part in messages[-1].parts if isinstance(part, Rope) for piece in part.pieces]
            if all(map(syntax.is_reference, pieces[2::2])):
                continue
        elif sum(message.role == "assistant" for message in messages) < 2:
            continue
        leading = [message for message in messages[:2] if message.role == "system"]
        sizes.append(sum(rule.of(message) for message in messages if message not in leading[-1:]))
    return max(sizes)
