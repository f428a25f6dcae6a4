"""Rebuild a thread's uncut history from what each of its calls was sent."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from sessions.analysis import alignment
from sessions.chain import EMPTY, Diff
from sessions.model import Call, Message, Thread, ToolCall, ToolResult, View
from sessions.policies.compactor import with_results
from sessions.tool_calls import claim


class ToolUse(Struct, eq=False):
    """A tool call and what came of it. Positions count the thread's calls."""

    call: ToolCall
    asked: int | None
    """The call whose reply asked for it; `None` if that is not in the trace."""
    result: ToolResult | None = None
    arrived: int | None = None
    """The first call after the result was in."""
    message: Message | None = None
    """The one that brought the result."""


class HistoryAtCall(Struct, eq=False, gc=False):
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
    def __init__(self, thread: Thread, failures: Set[str]) -> None:
        """`failures` are the ids of the tool calls that the agent noted as failed."""
        self.thread = thread
        self.at_calls: list[HistoryAtCall] = []
        self.tool_uses: list[ToolUse] = []
        self.compacted = False
        """Some call was sent less than the history."""
        self.gaps: list[int] = []
        """Calls whose reply asked for results that the trace never held."""
        self._failures = failures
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
            self._before = call
            self._asker = position

    def _answer(self, messages: Sequence[Message], arrived: int | None) -> None:
        """Pair results with their calls. A call that no recorded reply shows is taken from the history."""
        unseen = [use.call for use in self._waiting.values()]
        waiting = unseen.copy()
        for message in messages:
            for part in message.parts:
                if isinstance(part, ToolCall):
                    if not claim(ToolResult(part.id, part.name, ""), unseen):
                        waiting.append(part)
                        self._waiting[id(part)] = self._unrecorded(part)
                elif isinstance(part, ToolResult):
                    if asked := claim(part, waiting):
                        use = self._waiting.pop(id(asked))
                        use.result = part
                        use.arrived = arrived
                        use.message = message
                    elif arrived is not None:
                        self.tool_uses.append(ToolUse(ToolCall(part.id, part.name, ""), None, part, arrived, message))

    def _unrecorded(self, call: ToolCall) -> ToolUse:
        silent = self._before and not self._before.reply and not self._before.error
        self.tool_uses.append(use := ToolUse(call, self._asker if silent else None))
        if use.asked is not None:
            self.at_calls[use.asked].asked.append(use)
        return use

    def _advance(self, call: Call) -> tuple[Sequence[Message], bool]:
        """Bring the history up to this call. Returns what is new, and whether the conversation branched."""
        before = self._before
        view = call.view
        if before is None:
            self._begin(view)
            return list(self._history), False
        edits = view.edits(before.view)
        if len(edits) == 2 and alignment.rewords_prompts(edits[0]) and not edits[1].removed:  # the rest only grew
            self._note_prompts(edits[0].removed, edits[0].added)
            change = edits[1]
        else:
            change = view.diff(before.view) if view.halves[0] or before.view.halves[0] else edits[0]
        if change.removed or any(message.generated for message in change.added):
            return self._after_change(before, call, change)
        serves_as_history = self._whole and self._history is before.view and len(edits) == 1
        return self._extend(change.added, view if serves_as_history else None), False

    def _after_change(self, before: Call, call: Call, change: Diff[Message]) -> tuple[Sequence[Message], bool]:
        """As `_advance`, for a view that has not simply grown."""
        view = call.view
        kept, removed, added = change
        compaction = bool(call.compaction) or any(message.generated for message in added)
        lost = alignment.loses_conversation(removed, added)
        if compaction:
            added = alignment.without_acknowledgement(before, added)
        if (anchor := alignment.reply_position(before, removed, added)) is not None:
            older = added[:anchor]
            newer = alignment.with_whole_reply(before, added[anchor:])
        elif removed and alignment.edits_in_place(removed, added):
            older = added[: len(removed)]
            newer = added[len(removed) :]
        else:
            older = added
            newer = self._unknown(before, removed, added)
            compaction = compaction or (lost and self._is_trimmed(before, view, kept, newer))
            if compaction:
                newer = [*self._unseen_step(before), *newer]
            elif lost:
                self._branch(view, kept)
                return newer, True

        self._note_prompts(removed, older)
        if compaction or lost or not self._whole or alignment.loses_prompt(kept, removed, added):
            return self._compact(call, alignment.conversation_in(newer))
        if len(older) == len(removed):
            return self._extend(newer), False
        self._begin(view)  # a system message came or went
        return newer, False

    def _compact(self, call: Call, newer: Sequence[Message]) -> tuple[Sequence[Message], bool]:
        """Go on with a history of which the view is only a part."""
        self._extend(newer)
        if newer and newer[-1].from_user and not call.compaction and alignment.is_bare_chat(call.view, self._history):
            self._begin(call.view)
            return newer, True
        self._whole = False
        self.compacted = True
        return newer, False

    def _unknown(self, before: Call, removed: Sequence[Message], added: Sequence[Message]) -> list[Message]:
        """What is new in a view that lacks the last reply: the messages after the last that is known."""
        known: set[Hashable] = {message.parts for message in removed if message.role in ("system", "user")}
        if before.tool_calls and not self._whole:  # in mid-turn, a question that comes back is not asked anew
            known |= self._questions
        last = max((i for i, m in enumerate(added) if m.parts in known or m.role in ("assistant", "tool")), default=-1)
        return alignment.conversation_in(added[last + 1 :])

    def _is_trimmed(self, before: Call, view: View, kept: int, newer: Sequence[Message]) -> bool:
        """Whether a view that lacks the last reply was cut down, and not taken back to an earlier point."""
        shares_messages = any(message.role != "system" for message in reversed(view.first(kept)))
        if newer:  # a new question takes the place of an old one, unless the harness is known to drop turns
            handed_over = bool(before.tool_calls) and kept == 0
            return handed_over or (not shares_messages and not self._whole and not before.tool_calls)
        return bool(before.reply) and (kept < len(view) or not shares_messages or view.last.generated)

    def _begin(self, view: View) -> None:
        self._history = EMPTY.plus(map(self._marked, view)) if self._failures else view
        self._prompts = {}
        self._whole = True
        self._note_originals(self._history)

    def _extend(self, messages: Sequence[Message], result: View | None = None) -> Sequence[Message]:
        if self._failures:
            messages = list(map(self._marked, messages))
            result = None
        self._history = self._history.plus(messages) if result is None else result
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
