"""What one call was sent, and its reply, as plain data: what `show` prints."""

from typing import Any

from msgspec.structs import asdict

from sessions.analysis.inspection import Inspection
from sessions.diagnosis.descriptions import call_notes, results_by_tool
from sessions.model import Message, Opaque, Part, ToolCall, ToolResult


def contents_data(run: Inspection, index: int) -> dict[str, Any]:
    session = run.session
    meter = run.meter
    call = session.calls[index]
    figures = run.figures[index]
    return {
        "index": index + 1,
        "calls": len(session.calls),
        "model": call.model or None,
        "purpose": call.purpose,
        "simulated": run.simulated,
        "exact": session.exact,
        "input_tokens": run.input_tokens(index),
        "source": figures.source,
        "composition": asdict(figures.composition),
        "results_by_tool": results_by_tool(run, index),
        "notes": list(call_notes(run, index)),
        "tool_tokens": meter.tool_tokens(call),
        "tools": [{"name": tool.name, "description": tool.description} for tool in call.envelope.tools],
        "messages": [
            _message(message) | {"tokens": None if call.view_missing else meter.message_tokens(call, message)}
            for message in call.view
        ],
        "reply": [_message(message) for message in call.reply],
        "error": call.error,
    }


def _message(message: Message) -> dict[str, Any]:
    return {"role": message.role, "origin": message.origin or None, "parts": [_part(part) for part in message.parts]}


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, ToolCall):
        return {"type": "tool_call", "name": part.name, "text": part.arguments}
    if isinstance(part, ToolResult):
        media = [_part(each) for each in part.media]
        return {"type": "tool_result", "name": part.name, "text": part.text, "failed": part.failed, "media": media}
    if isinstance(part, Opaque):
        return {"type": part.kind, "label": part.label, "text": part.readable}
    return {"type": "text", "text": part.text}
