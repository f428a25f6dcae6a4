"""Telling that a rerun's request asks for a summary, and standing in for one that was not recorded."""

import re
from collections.abc import Sequence

from sessions.formats.threads.purposes import asks_for_summary, last_words, stated_purpose
from sessions.formats.threads.story import PlacedCall, Story
from sessions.jsontext import dumps
from sessions.model import Call, Message, Opaque, Text
from sessions.recording.replay.places import RequestPlace, alike
from sessions.recording.replay.tracks import TrackFit

PLACEHOLDER = "Placeholder from ctxinspect: the recording has no summary here, so this one holds no facts."

_OF_THE_CONVERSATION = re.compile(r"\b(conversation|history|transcript|dialog(ue)?|messages|context|so far)\b", re.I)
_OPENING = 40
_SHORTEST_QUOTATION = 12
_RECENT_MESSAGES = 200


def wants_summary(request: Call, place: RequestPlace, best: TrackFit | None, last_step: Call | None) -> bool:
    """Whether the request's words ask for a summary of a conversation. `best` is the recorded step that it could be."""
    step = _step(request, place)
    words = last_words(step)
    if stated_purpose(step) == "summary":
        return True
    if not (last_step and asks_for_summary(step)):
        return False
    if best and words and any(alike(words, text, or_within=False) for text in best.track.waiting[0].place.said):
        return False
    if best and best.own and (place.tools or place.system or best.continues):  # the agent's prompt says nothing of it
        return bool(place.said) and asks_for_summary(_step(request, RequestPlace())) and _names_the_conversation(words)
    if last_step.envelope.tools and not place.tools:
        return True
    if _names_the_conversation(place.system) or _names_the_conversation(words):
        return True
    return quotations(request, history_of(last_step)) > 0


def quotations(request: Call, messages: Sequence[Message]) -> int:
    """How many of these messages stand as text in the request."""
    text = "\n".join(message.text for message in request.view)
    past = [message for message in messages[-_RECENT_MESSAGES:] if message.role != "system"]
    openings = {message.text.strip()[:_OPENING].partition("\n")[0] for message in past}
    return sum(len(opening) >= _SHORTEST_QUOTATION and opening in text for opening in openings)


def history_of(call: Call) -> list[Message]:
    return [*call.view, *call.reply]


def has_placeholder(request: Call) -> bool:
    return any(PLACEHOLDER in message.text for message in request.view)


def placeholder(request: Call, number: int) -> tuple[Message, ...]:
    """A reply in the form that the request asks for. Each differs, as real summaries do."""
    text = f"[{PLACEHOLDER} It answers call {number}.]"
    if request.envelope.url.endswith("/compact"):
        item = {"type": "compaction", "id": f"cmp_placeholder_{number}", "encrypted_content": text}
        questions = [message for message in request.view if message.from_user]
        return (*questions, Message("assistant", (Opaque("compaction", "placeholder", raw=dumps(item)),)))
    if request.view and "</summary>" in request.view.last.text:
        text = f"<summary>\n{text}\n</summary>"
    return (Message("assistant", (Text(text),)),)


def _step(request: Call, place: RequestPlace) -> PlacedCall:
    return PlacedCall(request, Story(system=place.system, begun=bool(place.reply)), place.tools)


def _names_the_conversation(text: str) -> bool:
    return bool(_OF_THE_CONVERSATION.search(f"{text[:600]}\n{text[-600:]}"))
