"""Tells from its members what a record holds, for when its type is unknown. Most such records hold nothing."""

from typing import Any

_Signs = dict[tuple[str, ...], str]
"""Members that stand together, and what they show."""

_ITEMS: _Signs = {
    ("role", "content"): "a message",
    ("call_id", "name", "arguments"): "a tool call",
    ("call_id", "name", "input"): "a tool call",
    ("call_id", "output"): "a tool result",
    ("summary", "encrypted_content"): "reasoning",
    ("summary", "content"): "reasoning",
}
_EVENTS: _Signs = {
    ("num_turns",): "a rollback",
    ("thread_settings",): "a change of settings",
    ("turn_id", "model_context_window"): "the start of a turn",
}
_OTHERS: _Signs = {
    ("usage",): "a call's usage",
    ("replacement_history",): "a compaction",
    ("model",): "the choice of a model",
    ("id", "cli_version"): "the start of a session",
    ("base_instructions",): "the system prompt",
}


def held_in(payload: Any) -> str:
    """In a few words; empty if it is nothing that bears on the calls."""
    if not isinstance(payload, dict):
        return ""
    if payload.keys() == {"message"}:
        return "a compaction"
    if str(payload.get("type")).endswith("_call"):
        return "a tool call"
    return held_in_item(payload) or held_in_event(payload) or _first_match(payload, _OTHERS)


def held_in_item(item: dict[str, Any]) -> str:
    return _first_match(item, _ITEMS)


def held_in_event(event: dict[str, Any]) -> str:
    if isinstance(info := event.get("info"), dict) and "last_token_usage" in info:
        return "a call's usage"
    return _first_match(event, _EVENTS)


def _first_match(payload: dict[str, Any], signs: _Signs) -> str:
    present = set(payload)
    return next((held for members, held in signs.items() if present.issuperset(members)), "")
