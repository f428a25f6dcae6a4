"""The first thing in a request that differs from the one before, which is where the prompt cache stops."""

import json
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sessions.chain import Diff
from sessions.diagnosis.findings.causes import Cause
from sessions.diagnosis.findings.phrasing import brief, quoted_at, some
from sessions.excerpts import common_start
from sessions.model import Call, Envelope, Message, Rope

_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d:\d\d|\b1[6-9]\d{8}")
_CACHED_SETTINGS = (
    "reasoning",
    "reasoning_effort",
    "thinking",
    "output_config",
    "speed",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "text",
    "verbosity",
    "prompt_cache_key",
    "service_tier",
)
"""The fields of a request that go into the prompt, or choose the cache that is asked."""


class Reason(NamedTuple):
    """Why the cache missed at one call."""

    cause: Cause
    words: str
    phrase: str | None = None
    """Text to show in the request."""


def first_difference(before: Call, call: Call, change: Diff[Message]) -> Reason | None:
    old, new = before.envelope, call.envelope
    if old.model != new.model:
        return Reason(Cause.MODEL_CHANGED, f"the model changed from {brief(old.model)} to {brief(new.model)}")
    if old is not new and (reason := _tools_change(old, new)):
        return reason
    return _messages_change(call, change)


def setting_change(before: Call, call: Call) -> Reason | None:
    for name in _CACHED_SETTINGS:
        old, new = before.envelope.fields.get(name), call.envelope.fields.get(name)
        if old == new:
            continue
        while isinstance(old, dict) and isinstance(new, dict):
            key = next(key for key in {**old, **new} if (key in old, old.get(key)) != (key in new, new.get(key)))
            name, old, new = f"{name}.{key}", old.get(key), new.get(key)
        return Reason(Cause.SETTING_CHANGED, f"{brief(name)} went from {_setting(old)} to {_setting(new)}")
    return None


def _setting(value: Any) -> str:
    if value is None:
        return "unset"
    return brief(value if isinstance(value, str) else json.dumps(value), 40)


def _messages_change(call: Call, change: Diff[Message]) -> Reason | None:
    kept, removed, added = change
    for n, (old, new) in enumerate(zip_longest(removed, added[: len(removed)])):
        if new and _says_the_same(old, new):
            continue
        if new and old.role == new.role != "tool" and not (old.generated or new.generated):
            # A message that was edited is still followed by what followed it; one that was dropped is not.
            stays = len(added) >= len(removed) and (old is removed[-1] or removed[n + 1].parts == added[n + 1].parts)
            if old.role == "system" or (stays and not call.compaction):
                return _reworded(old, new, kept + n + 1)
        return Reason(Cause.HISTORY_COMPACTED, f"compaction rewrote the request from message {kept + n + 1} on")
    return Reason(Cause.HISTORY_COMPACTED, "the provider compacted the context") if call.compaction else None


def rewritten_end(change: Diff[Message]) -> Sequence[Message]:
    """The end of a request that the cache would have missed anyway, since the conversation itself changed there."""
    _, removed, added = change
    for position, (old, new) in enumerate(zip(removed, added, strict=False)):
        reworded = old.role == new.role in ("system", "user") and not (old.generated or new.generated)
        if not (reworded or _says_the_same(old, new)):
            return added[position:]
    return ()


def _says_the_same(old: Message, new: Message) -> bool:
    """A message may be split into other parts, or have its reasoning or ids altered, and say the same."""
    if old.parts == new.parts:
        return True
    if old.generated or old.role != new.role or old.tool_calls != new.tool_calls:
        return False
    old_text, new_text = _texts_to_compare(old, new)
    if old_text != new_text:
        return False
    return bool(old.text) or old.role in ("system", "assistant")  # any other holds media, which has changed


def _texts_to_compare(old: Message, new: Message) -> tuple[str, str]:
    """Their texts. Two versions of a long, growing one are given from just before they differ."""
    match old.parts, new.parts:
        case [Rope(pieces=before)], [Rope(pieces=after)]:
            start = max(0, after.diff(before).kept - 1)
            return "".join(before.since(start)), "".join(after.since(start))
    return old.text, new.text


def _reworded(old: Message, new: Message, number: int) -> Reason:
    old_text, text = _texts_to_compare(old, new)
    position = common_start(old_text, text)
    where = "the system prompt" if new.role == "system" else f"message {number}"
    start = text.rfind("\n", 0, position) + 1
    line = text[start : start + 200].partition("\n")[0] or None
    if _TIME.search(text[max(start, position - 24) : position + 40].partition("\n")[0]):
        return Reason(Cause.TIMESTAMP, f"a timestamp changed {where}, {quoted_at(text, position)}", line)
    at = f"at {quoted_at(text, position)}" if line and old_text != text else "in form, or at its end"
    return Reason(Cause.SYSTEM_CHANGED if new.role == "system" else Cause.HISTORY_EDITED, f"{where} changed {at}", line)


def _tools_change(before: Envelope, now: Envelope) -> Reason | None:
    old, new = ({tool.name: tool.raw for tool in envelope.tools if not tool.deferred} for envelope in (before, now))
    if gained := [name for name in new if name not in old]:
        return Reason(Cause.TOOLS_CHANGED, f"the tools changed, gaining {some(gained, 'tool')}", gained[0])
    if lost := [name for name in old if name not in new]:
        return Reason(Cause.TOOLS_CHANGED, f"the tools changed, losing {some(lost, 'tool')}")
    for was, name in zip(old, new, strict=True):
        if was != name:
            return Reason(Cause.TOOLS_REORDERED, f"the tools were reordered, with {name} in place of {was}", name)
    if edited := [name for name in new if _definition(old[name]) != _definition(new[name])]:
        return Reason(Cause.TOOLS_CHANGED, f"the definition of {some(edited, 'tool')} changed", edited[0])
    return None


def _definition(raw: bytes) -> bytes:
    return re.sub(rb',?\s*"cache_control":\s*\{[^}]*\}', b"", raw)
