"""Finds the calls that wrote a summary, and the message that carries it, whatever their wording.

A call wrote a summary if its reply stands in a later view of a conversation, in place of messages that have left.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from sessions import jsontext
from sessions.chain import Rewriter
from sessions.formats.threads.purposes import asks_for_summary, last_words
from sessions.formats.threads.story import TELLING, PlacedCall, keys_of
from sessions.model import Message, ToolResult, View

_MOST_WRITERS = 16
"""A long history may be summarised in this many pieces."""
_LINE_END_OR_TAG = re.compile(r"\n|</?\w+>")
_HEADING = re.compile(
    r"\W*((here is|here's|this is|an?|the|conversation|context|previous|prior|earlier|running)[ _])*(summary|recap)\b"
    r"|[^\n:?]{0,60}\b(so far|(previous|prior|earlier)[ _](conversation|context|session|steps|work))\W{0,3}[:\n]",
    re.IGNORECASE,
)


class Summary(NamedTuple):
    writers: list[PlacedCall]
    carriers: list[Message]
    cue: Message | None = None
    """A question that the harness made up, so that the summary can stand as the model's answer."""


class Summaries:
    """For the calls of one trace, in order."""

    def __init__(self) -> None:
        self._candidates: deque[PlacedCall] = deque(maxlen=_MOST_WRITERS)
        self._prompts: set[tuple[str, str]] = set()
        self._marked: dict[Message, Message] = {}
        self._rewriter = Rewriter[Message, Message](lambda _, message: self._marked.get(message, message))

    def consider(self, step: PlacedCall) -> None:
        """Keep in mind a call that is no agent's step, or none as yet."""
        self._candidates.append(step)

    def is_asked_for(self, step: PlacedCall) -> bool:
        """Whether a summary was asked for in the same words before."""
        return bool(self._prompts) and _prompt(step) in self._prompts

    def find(self, last: PlacedCall, step: PlacedCall) -> Summary | None:
        """The summary with which `step` carries on the conversation that has come as far as `last`."""
        candidates = [each for each in self._candidates if each is not last and len(each.conversation) == 1]
        if _may_be_writer(last):
            candidates.append(last)
        if not candidates and step.story.size > last.story.size:
            return None
        _, removed, added = self.marked(step.call.view).change(last.call.view)
        if _loses_messages(removed, added) or any(each.serves is last for each in candidates):
            return _summary(candidates, last, removed, added) or _unattributed(last, removed, added)
        return None

    def accept(self, summary: Summary, view: View) -> None:
        for writer in summary.writers:
            if writer in self._candidates:
                self._candidates.remove(writer)
            if writer.purpose == "step" and not writer.tools and len(last_words(writer)) >= TELLING:
                self._prompts.add(_prompt(writer))
        for position, message in enumerate(view):
            if message in summary.carriers and not message.generated:
                self._marked[message] = replace(message, origin="summary")
                self._rewriter.forget(view, position)
            elif message is summary.cue:
                self._marked[message] = replace(message, origin="injected")
                self._rewriter.forget(view, position)

    def marked(self, view: View) -> View:
        """The view in which the summaries found so far have their origin."""
        return self._rewriter(view) if self._marked else view


def _summary(
    candidates: list[PlacedCall], last: PlacedCall, removed: list[Message], added: list[Message]
) -> Summary | None:
    news = _before_the_reply(last, added, set(removed))
    replaced = any(message.origin == "summary" for message in news)
    writers = []
    carriers = []
    for candidate in candidates:
        carrying = [message for message in news if _carries(message, candidate, last)]
        if carrying or (replaced and _may_have_written(candidate, last)):
            writers.append(candidate)
            carriers += [message for message in carrying if not _holds_prompt(message, last)]
    if not writers or not (replaced or _is_carried_on(last, writers, added)):
        return None
    drafts = [each for each in candidates if each not in writers and _is_draft(each, writers)]
    return Summary([*drafts, *writers], carriers, _cue(news, carriers, last))


def _cue(news: list[Message], carriers: list[Message], last: PlacedCall) -> Message | None:
    for message, following in pairwise(news):
        if message.from_user and following.role == "assistant" and following in carriers:
            asked_before = any(keys_of(message)[:1] == [step.story.question] for step in last.conversation)
            return None if asked_before else message
    return None


def _unattributed(last: PlacedCall, removed: list[Message], added: list[Message]) -> Summary | None:
    """A summary that no recorded call wrote is known by its heading, unless the agent's tasks are headed so too."""
    goes_on = last.call.tool_calls or any(message in removed for message in added if message.role == "assistant")
    if not (goes_on and last.story.begun):
        return None
    news = _before_the_reply(last, added, set(removed))
    carriers = [message for message in news if message.from_user and _HEADING.match(message.text)]
    return Summary([], carriers) if carriers and not has_summary_heading(_first(last).call.view) else None


def has_summary_heading(messages: Iterable[Message]) -> bool:
    return any(_HEADING.match(message.text) for message in messages if message.role != "tool")


def results_shown(writer: PlacedCall, last: PlacedCall) -> tuple[Message, ...]:
    """The results for the last step's reply, if the summary call was sent them as messages."""
    ids = {call.id for call in last.call.tool_calls}
    shown: list[Message] = []
    for message in reversed(writer.call.view):
        if not ids or message.role == "assistant":
            break
        results = tuple(part for part in message.parts if isinstance(part, ToolResult) and part.id in ids)
        if results:
            shown.append(message if len(results) == len(message.parts) else Message("tool", results))
    return tuple(reversed(shown))


def _prompt(step: PlacedCall) -> tuple[str, str]:
    return step.story.system, last_words(step)[:60]


def _may_be_writer(last: PlacedCall) -> bool:
    """Whether what seemed a conversation's last step may have been sent its history only to summarise it."""
    if len(last.conversation) < 2 or not last.story.spoken or last.call.tool_calls:
        return False
    return asks_for_summary(last) or not last.resembles(last.conversation[-2])


def _loses_messages(removed: Sequence[Message], added: Sequence[Message]) -> bool:
    present = {message.parts for message in added}
    return any(message.role != "system" and message.parts not in present for message in removed)


def _before_the_reply(last: PlacedCall, added: Sequence[Message], known: set[Message]) -> list[Message]:
    """The new messages that may stand for the past. What follows the last reply is the conversation going on."""
    news: list[Message] = []
    for message in added:
        if last.said.intersection(keys_of(message)) and message.role == "assistant" and last.resembles(_first(last)):
            answers_anew = bool(news) and news[-1].from_user and not message.tool_calls and asks_for_summary(last)
            if not answers_anew:
                break
        if (message not in known or message.generated) and message.role != "tool":
            news.append(message)
    return news


def _first(step: PlacedCall) -> PlacedCall:
    return step.conversation[0]


def _carries(message: Message, writer: PlacedCall, last: PlacedCall) -> bool:
    """Whether the message holds the writer's reply, or a good part of it: a harness may keep one section."""
    if message.has_compaction:
        return writer is not last and any(each.has_compaction for each in writer.call.reply)
    return _quotes(message.text, writer)


def _quotes(text: str, writer: PlacedCall) -> bool:
    """Whether the text has a good part of the reply, or is mostly taken from it."""
    reply = _written(writer)
    lines = [line.strip() for line in _LINE_END_OR_TAG.split(reply)]
    quoted = sum(len(line) for line in lines if len(line) >= TELLING and line in text)
    return quoted > 0 and (4 * quoted >= len(reply) or (2 * quoted >= len(text) and asks_for_summary(writer)))


def _written(writer: PlacedCall) -> str:
    """The text of a reply. Of structured output, that is its strings."""
    texts = [message.text for message in writer.call.reply if message.role == "assistant"]
    texts += [call.arguments for call in writer.call.tool_calls]
    return "\n".join(string for text in texts for string in _decoded(text))


def _decoded(text: str) -> list[str]:
    try:
        return list(_strings(jsontext.loads(text))) if text.startswith("{") else [text]
    except (ValueError, RecursionError):
        return [text]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _may_have_written(writer: PlacedCall, last: PlacedCall) -> bool:
    """For a summary that is known by its opening, and a reply that is missing or was reworded."""
    if writer.purpose == "summary":
        return writer.serves is not None and writer.serves.conversation is last.conversation
    return writer is not last and not writer.call.reply and asks_for_summary(writer)


def _is_carried_on(last: PlacedCall, writers: Sequence[PlacedCall], added: Sequence[Message]) -> bool:
    """Whether the reply is a summary, and not a planner's next task for an agent that has finished."""
    if last in writers or last.call.tool_calls or any(message.role == "assistant" for message in added):
        return True
    return any(writer.purpose == "summary" or asks_for_summary(writer) for writer in writers)


def _is_draft(candidate: PlacedCall, writers: Sequence[PlacedCall]) -> bool:
    """Whether a later summary call built on its reply."""
    return any(_quotes(message.text, candidate) for writer in writers for message in writer.call.view)


def _holds_prompt(message: Message, last: PlacedCall) -> bool:
    """Whether it is the system prompt, with the summary written into it."""
    prompt = _first(last).story.system
    return message.role == "system" and bool(prompt) and prompt[:80] in message.text
