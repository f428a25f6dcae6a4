"""The things whose fate is worth following from call to call: tool results and the user's messages."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from sessions.analysis.labels import describe
from sessions.analysis.transcript import ToolUse, Transcript
from sessions.harnesses.cuts import ToolCut, noticed_cut, tool_cut
from sessions.harnesses.origins import origin_of
from sessions.model import Message, Text
from sessions.policies.ledger import syntax
from sessions.policies.offload import FETCH_TOOL
from sessions.previews import preview
from sessions.tool_calls import signature


class TrackedItem(Struct, eq=False, gc=False):
    """One distinct text. A call repeated with the same result shares an item; a new value gets an item of its own."""

    kind: Literal["result", "user"]
    text: str
    arrived: int
    """The position in the thread of the first call that could have seen it."""
    signature: str = ""
    tool_uses: list[ToolUse] = []
    arrived_with: Sequence[Message] = ()
    """For a result, the messages that were new at that call."""

    @property
    def cut(self) -> ToolCut | None:
        """What the tool or its harness left out of a result before the model saw it."""
        if not self.tool_uses:
            return None
        return tool_cut(self.text) or noticed_cut(self.tool_uses[0].call, self.arrived_with)

    @property
    def tool(self) -> str:
        return self.tool_uses[0].call.name if self.tool_uses else ""

    @property
    def label(self) -> str:
        return describe(self.tool_uses[0].call) if self.tool_uses else f"user: {preview(self.text, 60)}"


class TrackedItems:
    def __init__(self, transcript: Transcript) -> None:
        self.said: dict[str, TrackedItem] = {}
        """The user's texts."""
        self.results: dict[tuple[str, str], TrackedItem] = {}
        """By signature and text."""
        self.by_signature: dict[str, list[TrackedItem]] = {}
        self.of: dict[ToolUse, TrackedItem] = {}
        self.arriving: list[list[ToolUse]] = [[] for _ in transcript.at_calls]
        self.new: list[list[TrackedItem]] = [[] for _ in transcript.at_calls]
        """By position, the items that first arrive there."""
        for use in transcript.tool_uses:
            if use.arrived is not None:
                self.arriving[use.arrived].append(use)
        self._by_text: dict[str, TrackedItem] = {}
        for position, at_call in enumerate(transcript.at_calls):
            for use in self.arriving[position]:
                self._add_result(use, position, at_call.new)
            for message in at_call.new:
                if message.from_user:
                    self._add_speech(message, position)
        self.all = [item for new in self.new for item in new]
        """In order of arrival."""

    def _add_result(self, use: ToolUse, position: int, new: Sequence[Message]) -> None:
        assert use.result
        # A call whose arguments were not recorded repeats no other.
        key = signature(use.call) if use.call.arguments else f"{use.call.name}(#{len(self.of)})"
        text = use.result.text
        item = self._by_text.get(text) if use.call.name == FETCH_TOOL else self.results.get((key, text))
        if item is None:
            item = TrackedItem("result", text, position, key, arrived_with=new)
            self.results[key, text] = self._by_text[text] = item
            self.by_signature.setdefault(key, []).append(item)
            self.new[position].append(item)
        item.tool_uses.append(use)
        self.of[use] = item

    def _add_speech(self, message: Message, position: int) -> None:
        for part in message.parts:
            if isinstance(part, Text) and part.text not in self.said and _is_speech(part.text):
                self.said[part.text] = TrackedItem("user", part.text, position)
                self.new[position].append(self.said[part.text])

    def entry(self, piece: str) -> tuple[list[TrackedItem], int]:
        """For a ledger's piece of the form ` tool(arguments) = text`: that call's items, and where the text starts."""
        call, start = syntax.split_line(piece, self.by_signature)
        return self.by_signature.get(call, []), start

    def wanted(self, use: ToolUse) -> TrackedItem | None:
        """The item that a tool call fetched or, if its result never came, the latest that the same call had."""
        if use.arrived is not None:
            return self.of[use]
        items = self.by_signature.get(signature(use.call))
        return items[-1] if items and (use.result is None or use.result.text == items[-1].text) else None


def _is_speech(text: str) -> bool:
    return bool(text) and not text.isspace() and not origin_of(text)
