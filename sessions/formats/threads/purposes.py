"""Tells from a request alone that it is no step of an agent."""

import re
from functools import cache, lru_cache

from sessions.formats.threads.story import PlacedCall
from sessions.harnesses import harnesses
from sessions.model import Call, Opaque, Purpose, Text

_TITLE = re.compile(r"\btitle\b", re.I)
_SUMMARY = re.compile(r"\b(summar[iy]|condens|compact|compress|recap\b)|<messages>", re.I)


def stated_purpose(step: PlacedCall) -> Purpose:
    """The purpose that the reader, the endpoint or a known harness's prompt gives the call."""
    call = step.call
    if call.purpose != "step":
        return call.purpose
    if call.envelope.url.endswith("/responses/compact") or _ends_in_trigger(call):
        return "summary"
    if _errand(step):
        return "side"
    purpose = _purpose_in(last_words(step))
    return _purpose_in(step.story.system) if purpose == "step" else purpose


def asks_for_summary(step: PlacedCall) -> bool:
    """Whether the request speaks of one. A user's own question may do so too."""
    words = last_words(step)
    return bool(_SUMMARY.search(f"{step.story.system[:600]}\n{words[:600]}\n{words[-600:]}"))


def side_label(step: PlacedCall) -> str:
    """What a call that stands alone seems to be for, if that shows."""
    request = f"{step.story.system[:600]}\n{last_words(step)[:300]}"
    return _errand(step) or ("title" if len(step.tools) <= 1 and _TITLE.search(request) else "")


def last_words(step: PlacedCall) -> str:
    """The text with which the request ends. A harness may put it in one message with tool results."""
    view = step.call.view
    if not view or view.last.role == "assistant" or view.last.generated:
        return ""
    return "\n".join([part.text for part in view.last.parts if isinstance(part, Text)])


def _ends_in_trigger(call: Call) -> bool:
    """The Responses API also compacts when the last item of a request says so."""
    parts = call.view.last.parts if call.view else ()
    return any(isinstance(part, Opaque) and b'"compaction_trigger"' in part.raw[:100] for part in parts)


def _errand(step: PlacedCall) -> str:
    fields = step.call.envelope.fields
    if fields.get("generate") is False:
        return "warm-up"
    return "probe" if fields.get("max_tokens") == 1 and not step.story.begun else ""


@lru_cache(maxsize=16)
def _purpose_in(prompt: str) -> Purpose:
    return next((purpose for phrase, purpose in _phrases().items() if phrase in prompt), "step")


@cache
def _phrases() -> dict[str, Purpose]:
    phrases: dict[str, Purpose] = {}
    for harness in harnesses().values():
        phrases |= dict.fromkeys(harness.summary_requests, "summary")
        phrases |= dict.fromkeys(harness.side_requests, "side")
    return phrases
