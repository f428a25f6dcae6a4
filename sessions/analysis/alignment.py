"""Lines up a request with the one before it: where the conversation goes on, and what was lost or only reworded."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, pairwise, takewhile

from sessions.chain import Diff
from sessions.model import Call, Message, ToolCall, ToolResult, View

_ACKNOWLEDGEMENT = 120
"""The most characters in what a harness has the model say to a summary, such as "Got it"."""


def _gist(messages: Sequence[Message]) -> Hashable:
    """What stays the same when a client parses a reply and sends it back."""
    calls = tuple((call.id, call.name) for message in messages for call in message.tool_calls)
    return calls or "".join(message.text for message in messages).strip()


def _replies(messages: Sequence[Message]) -> list[tuple[int, list[Message]]]:
    """Each run of assistant messages, with its position."""
    runs: list[tuple[int, list[Message]]] = []
    for position, message in enumerate(messages):
        if message.role == "assistant" and not message.generated:
            if not runs or runs[-1][0] + len(runs[-1][1]) != position:
                runs.append((position, []))
            runs[-1][1].append(message)
    return runs


def reply_position(before: Call, removed: Sequence[Message], added: Sequence[Message]) -> int | None:
    """Where in `added` the conversation goes on from the previous call."""
    replies = _replies(added)
    if before.reply:
        gist = _gist(before.reply)
        for position, run in reversed(replies):
            if _gist(run) == gist:
                return position
    asked = {call.id for call in before.tool_calls}.intersection(_call_ids(added))
    if asked and (asked := asked.difference(_call_ids(removed))):
        # A trim may have cut into the reply, or left only its results.
        return next(position for position, message in enumerate(added) if asked.intersection(_call_ids([message])))
    if before.unsent:  # the step was not carried over, so any reply here is what a compaction kept of an older one
        return None
    known = Counter(_gist(run) for _, run in _replies(removed)) if replies else Counter()
    for position, run in replies:
        known[gist := _gist(run)] -= 1
        is_rest_of_old_reply = position <= 1 and len(removed) > len(added) and all(each in removed for each in run)
        if known[gist] < 0 and not is_rest_of_old_reply:  # as when a trim has cut into it
            return position
    return None


def without_acknowledgement(before: Call, added: list[Message]) -> list[Message]:
    """A harness may answer its own summary in the model's name."""
    said = [message.text for message in before.reply]
    for position, (summary, message) in enumerate(pairwise(added), 1):
        brief = message.role == "assistant" and not message.tool_calls and 0 < len(message.text) < _ACKNOWLEDGEMENT
        if brief and summary.origin == "summary" and said and message.text not in said:
            return [*added[:position], *added[position + 1 :]]
    return added


def _call_ids(messages: Sequence[Message]) -> Iterator[str]:
    return (part.id for message in messages for part in message.parts if isinstance(part, (ToolCall, ToolResult)))


def with_whole_reply(before: Call, newer: Sequence[Message]) -> Sequence[Message]:
    """The new messages, with whatever a trim took of the reply that they begin with."""
    newer = [message for message in newer if not (message.generated and message.tool_calls)]
    reply = list(takewhile(lambda message: message.role == "assistant", newer))
    rest = newer[len(reply) :]
    sent = [call.id for message in reply for call in message.tool_calls]
    asked = [call.id for call in before.tool_calls]
    if len(sent) < len(asked) and asked[len(asked) - len(sent) :] == sent:
        return [*before.reply, *rest]
    return newer


def conversation_in(messages: Sequence[Message]) -> list[Message]:
    """A system message that arrives while others leave is a ledger or summary, whatever its wording."""
    return [message for message in messages if message.role != "system" and not message.generated]


def rewords_prompts(edit: Diff[Message]) -> bool:
    return all(message.role == "system" and not message.generated for message in (*edit.removed, *edit.added))


def loses_prompt(kept: int, removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether the system prompt left the view with none in its place."""
    had_prompt = kept == 0 and bool(removed) and removed[0].role == "system"
    return had_prompt and not any(message.role == "system" for message in added)


def loses_conversation(removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether any of the conversation itself left the view."""
    present = {message.parts for message in added}
    return any(message.parts not in present for message in conversation_in(removed))


def edits_in_place(removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether the same messages were sent again, at most with other system prompts or results."""
    return len(added) >= len(removed) and all(
        a.role == b.role and (a.role == "system" or a.parts == b.parts or (a.role == "tool" and _ids(a) == _ids(b)))
        for a, b in zip(removed, added, strict=False)
    )


def _ids(message: Message) -> list[str]:
    return [result.id for result in message.results]


def is_bare_chat(view: View, history: View) -> bool:
    """Whether the caller began a new turn from the chat alone, leaving out the tool steps of earlier turns."""
    if any(message.role == "tool" or message.generated for message in reversed(view)):
        return False
    questions = sum(message.from_user for message in view)
    asked = (message for message in reversed(history) if message.from_user)
    return next(islice(asked, questions, None), None) is None  # the history has no more of them
