"""A finding for the page, with the place of its evidence."""

from typing import Any

from inspector.reports.html.tables import Tables
from sessions.analysis.changes import text_of
from sessions.analysis.inspection import Inspection
from sessions.diagnosis.findings import Evidence, Finding
from sessions.model import Call, Message, Rope, ToolCall, ToolResult


def finding_data(run: Inspection, finding: Finding, tables: Tables) -> dict[str, Any]:
    evidence = finding.evidence
    texts = tables.texts
    call = run.session.calls[evidence.call]
    return {
        "title": finding.title,
        "severity": finding.severity,
        "explanation": texts[f"{finding.explanation} {finding.cost}"],
        "fix": texts[finding.fix],
        "call": evidence.call,
        "row": tables.rows[call.thread].get(evidence.item) if evidence.item else None,
        "message": _position_of(evidence.phrase, call) if evidence.phrase else None,
        "phrase": _place_of_phrase(evidence, call, tables),
    }


def _position_of(phrase: str, call: Call) -> int | None:
    """The position in the view of the first message that holds the phrase."""
    return next((position for position, message in enumerate(call.view) if _holds(message, phrase)), None)


def _holds(message: Message, phrase: str) -> bool:
    ids = [part.id for part in message.parts if isinstance(part, (ToolCall, ToolResult))]
    return phrase in ids or phrase in message.text or any(phrase in each.arguments for each in message.tool_calls)


def _place_of_phrase(evidence: Evidence, call: Call, tables: Tables) -> tuple[int, int, int] | None:
    """A text that holds the phrase, and where in it the phrase starts and ends.

    The phrase itself may be half of a secret, so the page takes it from the whole text, once that is masked.
    """
    if not evidence.phrase:
        return None
    candidates = [evidence.item.text] if evidence.item else []
    for message in call.view:
        for part in message.parts:
            candidates += part.pieces if isinstance(part, Rope) else [text_of(part)]
    candidates += [tool.name for tool in call.envelope.tools]
    for text in candidates:
        if (start := text.find(evidence.phrase)) >= 0:
            return tables.texts[text], start, start + len(evidence.phrase)
    return None
