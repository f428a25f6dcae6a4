"""Rebuild a thread's uncut history from what each of its calls was sent."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from msgspec.structs import replace

from sessions.chain import EMPTY, Diff
from sessions.model import Call, Message, Part, Thread, ToolCall, ToolResult, ToolRun, View
from sessions.policies.compactor import with_results
from sessions.tool_calls import claim

_ACKNOWLEDGEMENT = 120
"""The most characters in what a harness has the model say to a summary, such as "Got it"."""


@dataclass(eq=False, slots=True)
class ToolUse:
    """A tool call and what came of it. Positions count the thread's calls."""

    call: ToolCall
    asked: int | None
    """The call whose reply asked for it; `None` if that is not in the trace."""
    result: ToolResult | None = None
    arrived: int | None = None
    """The first call after the result was in."""


@dataclass(eq=False, slots=True)
class HistoryAtCall:
    """The transcript as it stood at one call."""

    history: View
    """Everything so far, as an agent that never compacts would send it."""
    prompts: Mapping[Message, Message]
    """For each system message of `history` that has been reworded since, its text at this call."""
    new: Sequence[Message]
    """What joined the history at this call."""
    branched: bool
    """The conversation was rewound or begun again here, so what left the view was not compacted."""
    asked: list[ToolUse]


class Transcript:
    def __init__(self, thread: Thread, tool_runs: Mapping[str, ToolRun]) -> None:
        self.thread = thread
        self.at_calls: list[HistoryAtCall] = []
        self.tool_uses: list[ToolUse] = []
        self.compacted = False
        """Some call was sent less than the history."""
        self.gaps: list[int] = []
        """Calls whose reply asked for results that the trace never held."""
        self._failures = {id for id, run in tool_runs.items() if run.failed}
        self._history: View = EMPTY
        self._prompts: dict[Message, Message] = {}
        self._originals: dict[Hashable, Message] = {}  # the history's system messages, by any text they have had
        self._questions: set[Hashable] = set()  # the parts of the user's messages in the history
        self._whole = True  # the latest view held all of the history
        self._waiting: dict[int, ToolUse] = {}  # by the identity of the tool call
        self._before: Call | None = None
        self._asker: int | None = None  # the position of `_before`
        for position, call in enumerate(thread.calls):
            self._visit(position, call)
        if self._before:
            self._answer(self._before.unsent, None)

    def _visit(self, position: int, call: Call) -> None:
        new, branched = ((), False) if call.view_missing else self._advance(call)
        self._answer(new, position)
        if self._before and self._before.unsent:
            self._answer(self._before.unsent, None)
        asked = [ToolUse(tool_call, position) for tool_call in call.tool_calls]
        self.tool_uses += asked
        self.at_calls.append(HistoryAtCall(self._history, self._prompts, new, branched, asked))
        if not call.view_missing:
            if asked or new:
                self._waiting = {id(use.call): use for use in asked}
            self._before, self._asker = call, position

    def _answer(self, messages: Sequence[Message], arrived: int | None) -> None:
        """Pair results with their calls. A call that no recorded reply shows is taken from the history."""
        unseen = [use.call for use in self._waiting.values()]
        waiting = list(unseen)
        for message in messages:
            for call in message.tool_calls:
                if not claim(ToolResult(call.id, call.name, ""), unseen):
                    waiting.append(call)
                    self._waiting[id(call)] = self._unrecorded(call)
            for result in message.results:
                if asked := claim(result, waiting):
                    use = self._waiting.pop(id(asked))
                elif arrived is None:
                    continue
                else:
                    self.tool_uses.append(use := ToolUse(ToolCall(result.id, result.name, ""), None))
                use.result, use.arrived = result, arrived

    def _unrecorded(self, call: ToolCall) -> ToolUse:
        silent = self._before and not self._before.reply and not self._before.error
        self.tool_uses.append(use := ToolUse(call, self._asker if silent else None))
        if use.asked is not None:
            self.at_calls[use.asked].asked.append(use)
        return use

    def _advance(self, call: Call) -> tuple[Sequence[Message], bool]:
        """Bring the history up to this call. Returns what is new, and whether the conversation branched."""
        before, view = self._before, call.view
        if before is None:
            self._begin(view)
            return list(self._history), False
        edits = view.edits(before.view)
        if len(edits) == 2 and _rewords_prompts(edits[0]) and not edits[1].removed:  # the rest only grew
            self._note_prompts(edits[0].removed, edits[0].added)
            change = edits[1]
        else:
            change = view.diff(before.view) if view.halves[0] or before.view.halves[0] else edits[0]
        if change.removed or any(message.generated for message in change.added):
            return self._after_change(before, call, change)
        return self._extend(change.added, view if self._is_history(before.view, edits) else None), False

    def _after_change(self, before: Call, call: Call, change: Diff[Message]) -> tuple[Sequence[Message], bool]:
        """As `_advance`, for a view that has not simply grown."""
        view, (kept, removed, added) = call.view, change
        compaction = bool(call.compaction) or any(message.generated for message in added)
        lost = _lost(removed, added)
        if compaction:
            added = _without_acknowledgement(before, added)
        if (anchor := _reply_position(before, removed, added)) is not None:
            older, newer = added[:anchor], _with_whole_reply(before, added[anchor:])
        elif removed and _edits_in_place(removed, added):
            older, newer = added[: len(removed)], added[len(removed) :]
        else:
            older, newer = added, self._unknown(before, removed, added)
            compaction = compaction or (lost and self._is_trimmed(before, view, kept, newer))
            if compaction:
                newer = [*self._unseen_step(before), *newer]
            elif lost:
                self._branch(view, kept)
                return newer, True

        self._note_prompts(removed, older)
        if compaction or lost or not self._whole or _lost_prompt(kept, removed, added):
            return self._compact(view, _conversation(newer))
        if len(older) == len(removed):
            return self._extend(newer), False
        self._begin(view)  # a system message came or went
        return newer, False

    def _is_history(self, view: View, edits: Sequence[Diff[Message]]) -> bool:
        """Whether the next view, which only adds to this one, can serve as the history too."""
        return self._whole and self._history is view and len(edits) == 1

    def _compact(self, view: View, newer: Sequence[Message]) -> tuple[Sequence[Message], bool]:
        """Go on with a history of which the view is only a part."""
        self._extend(newer)
        if newer and newer[-1].from_user and _is_bare_chat(view, self._history):
            self._begin(view)
            return newer, True
        self._whole, self.compacted = False, True
        return newer, False

    def _unknown(self, before: Call, removed: Sequence[Message], added: Sequence[Message]) -> list[Message]:
        """What is new in a view that lacks the last reply: the messages after the last that is known."""
        known: set[Hashable] = {message.parts for message in removed}
        if before.tool_calls and not self._whole:  # in mid-turn, a question that comes back is not asked anew
            known |= self._questions
        last = max((i for i, m in enumerate(added) if m.parts in known or m.role in ("assistant", "tool")), default=-1)
        return _conversation(added[last + 1 :])

    def _is_trimmed(self, before: Call, view: View, kept: int, newer: Sequence[Message]) -> bool:
        """Whether a view that lacks the last reply was cut down, and not taken back to an earlier point."""
        shares_messages = any(message.role != "system" for message in reversed(view.first(kept)))
        if newer:  # a new question takes the place of an old one, unless the harness is known to drop turns
            handed_over = bool(before.tool_calls) and kept == 0
            return handed_over or (not shares_messages and not self._whole and not before.tool_calls)
        return bool(before.reply) and (kept < len(view) or not shares_messages or view.last.generated)

    def _begin(self, view: View) -> None:
        self._history = EMPTY.plus(map(self._marked, view)) if self._failures else view
        self._prompts, self._whole = {}, True
        self._note_originals(self._history)

    def _extend(self, messages: Sequence[Message], result: View | None = None) -> Sequence[Message]:
        if self._failures:
            messages, result = list(map(self._marked, messages)), None
        self._history = result or self._history.plus(messages)
        self._note_originals(messages)
        return messages

    def _marked(self, message: Message) -> Message:
        """With the failures that the agent noted and the wire does not show."""
        marked = with_results(message, lambda r: replace(r, failed=True) if r.id in self._failures else r)
        return message if marked is message else replace(marked, raw=message.raw)

    def _branch(self, view: View, kept: int) -> None:
        fork = view.first(kept)
        history = self._history
        while not self._whole and fork and history and history.last.parts != fork.last.parts:
            history = history.parent
        if self._whole or not fork or fork.last.role == "system" or not history:
            self._begin(view)
        else:
            self._history = history.plus(view.since(kept))

    def _unseen_step(self, before: Call) -> Sequence[Message]:
        """The step that a compaction swallowed before any call was sent it, if the trace holds all of it."""
        if len(before.tool_calls) > sum(len(message.results) for message in before.unsent):
            self.gaps.append(self._asker or 0)
            return ()
        return (*before.reply, *before.unsent)

    def _note_prompts(self, removed: Sequence[Message], added: Sequence[Message]) -> None:
        old, new = ([m for m in side if m.role == "system" and not m.generated] for side in (removed, added))
        if not (old and new):
            return
        texts = {message.parts for message in old} & {message.parts for message in new}
        for was, now in zip(*([m for m in side if m.parts not in texts] for side in (old, new)), strict=False):
            if original := self._originals.get(was.parts):
                self._originals[now.parts] = original
                self._prompts = {**self._prompts, original: now}

    def _note_originals(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message.role == "system":
                self._originals[message.parts] = message
            elif message.role == "user":
                self._questions.add(message.parts)


def _gist(messages: Sequence[Message]) -> Hashable:
    """What stays the same when a client parses a reply and sends it back."""
    calls = tuple((call.id, call.name) for message in messages for call in message.tool_calls)
    return calls or "".join(message.text for message in messages).strip()


def _replies(messages: Sequence[Message]) -> list[tuple[int, Sequence[Message]]]:
    """Each run of assistant messages, with its position."""
    runs: list[tuple[int, list[Message]]] = []
    for position, message in enumerate(messages):
        if message.role == "assistant" and not message.generated:
            if not runs or runs[-1][0] + len(runs[-1][1]) != position:
                runs.append((position, []))
            runs[-1][1].append(message)
    return list(runs)


def _reply_position(before: Call, removed: Sequence[Message], added: Sequence[Message]) -> int | None:
    """Where in `added` the conversation goes on from the previous call."""
    replies = _replies(added)
    if before.reply:
        gist = _gist(before.reply)
        for position, run in reversed(replies):
            if _gist(run) == gist:
                return position
    old = {_call_key(part) for message in removed for part in message.parts}
    asked = {_call_key(call) for call in before.tool_calls} - old
    for position, message in enumerate(added):  # a trim may have cut into the reply, or left only its results
        if asked.intersection(map(_call_key, message.parts)):
            return position
    known = Counter(_gist(run) for _, run in _replies(removed))
    for position, run in replies:
        known[gist := _gist(run)] -= 1
        if known[gist] < 0 and not _is_rest_of_old_reply(position, run, removed, added):
            return position
    return None


def _without_acknowledgement(before: Call, added: list[Message]) -> list[Message]:
    """A harness may answer its own summary in the model's name."""
    for position, (summary, message) in enumerate(pairwise(added), 1):
        brief = message.role == "assistant" and not message.tool_calls and 0 < len(message.text) < _ACKNOWLEDGEMENT
        if brief and summary.origin == "summary" and before.reply and message.text not in _texts(before.reply):
            return [*added[:position], *added[position + 1 :]]
    return added


def _texts(messages: Sequence[Message]) -> list[str]:
    return [message.text for message in messages]


def _call_key(part: Part) -> str | None:
    return part.id if isinstance(part, (ToolCall, ToolResult)) else None


def _is_rest_of_old_reply(
    position: int, run: Sequence[Message], removed: Sequence[Message], added: Sequence[Message]
) -> bool:
    """Whether a trim has cut into an earlier reply."""
    return position <= 1 and all(message in removed for message in run) and len(removed) > len(added)


def _with_whole_reply(before: Call, newer: Sequence[Message]) -> Sequence[Message]:
    """The new messages, with whatever a trim took of the reply that they begin with."""
    newer = [message for message in newer if not (message.generated and message.tool_calls)]
    reply = list(takewhile(lambda message: message.role == "assistant", newer))
    rest = newer[len(reply) :]
    sent = [call.id for message in reply for call in message.tool_calls]
    asked = [call.id for call in before.tool_calls]
    if len(sent) < len(asked) and asked[len(asked) - len(sent) :] == sent:
        return [*before.reply, *rest]
    return newer


def _conversation(messages: Sequence[Message]) -> list[Message]:
    """A system message that arrives while others leave is a ledger or summary, whatever its wording."""
    return [message for message in messages if message.role != "system" and not message.generated]


def _rewords_prompts(edit: Diff[Message]) -> bool:
    return all(message.role == "system" and not message.generated for message in (*edit.removed, *edit.added))


def _lost_prompt(kept: int, removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether the system prompt left the view with none in its place."""
    had_prompt = kept == 0 and bool(removed) and removed[0].role == "system"
    return had_prompt and not any(message.role == "system" for message in added)


def _lost(removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether any of the conversation itself left the view."""
    present = {message.parts for message in added}
    return any(m.role != "system" and not m.generated and m.parts not in present for m in removed)


def _edits_in_place(removed: Sequence[Message], added: Sequence[Message]) -> bool:
    """Whether the same messages were sent again, at most with other system prompts or results."""
    return len(added) >= len(removed) and all(
        a.role == b.role and (a.role == "system" or a.parts == b.parts or (a.role == "tool" and _ids(a) == _ids(b)))
        for a, b in zip(removed, added, strict=False)
    )


def _ids(message: Message) -> list[str]:
    return [result.id for result in message.results]


def _is_bare_chat(view: View, history: View) -> bool:
    """Whether the caller began a new turn from the chat alone, leaving out the tool steps of earlier turns."""
    if any(message.role == "tool" or message.generated for message in reversed(view)):
        return False
    questions = sum(message.from_user for message in view)
    return all((questions := questions - message.from_user) >= 0 for message in reversed(history))
