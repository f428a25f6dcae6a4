"""A short, verbatim list of what no compaction may lose: the user's words, decisions taken and failures met."""

import re

from sessions.chain import EMPTY, Chain
from sessions.model import Message, Rope, ToolCall, View
from sessions.policies.compactor import Compactor
from sessions.policies.wording import FACTS
from sessions.tool_calls import claim, failed, signature

_DECISION = re.compile(
    r"\b(decid(ed|e|ing)|decision|chose|chosen|going with|settled? on|ruled? out|instead of"
    r"|(I|we)(['’]ll| will) (not|use|keep|leave)|(I|we) won['’]t)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_USER_CHARS, _OTHER_CHARS = 2000, 300


class WithFacts(Compactor):
    """Adds the list to another policy's view whenever that view leaves something out.

    The list goes last, because it grows: anywhere earlier, each new fact would cost the prompt cache all that follows.
    """

    def __init__(self, inner: Compactor) -> None:
        super().__init__(inner.setup)
        self._inner = inner
        self._lines: Chain[str] = EMPTY.plus([f"{FACTS}, word for word:\n"])
        self._listed: set[str] = set()
        self._waiting: list[ToolCall] = []

    def add(self, message: Message) -> None:
        self._inner.add(message)
        if message.from_user:
            self._list("The user said" if self._listed else "The task", message.text, _USER_CHARS)
        elif message.role == "assistant":
            self._waiting += message.tool_calls
            if _DECISION.search(message.text):
                for sentence in filter(_DECISION.search, _SENTENCE_END.split(message.text)):
                    self._list("Decided", sentence, _OTHER_CHARS)
        for result in message.results:
            call = claim(result, self._waiting)
            if call and failed(result):
                self._list(f"Failed: {_clipped(signature(call), _OTHER_CHARS)}", result.text, _OTHER_CHARS)

    def _list(self, label: str, text: str, most: int) -> None:
        line = f"- {label}: {_clipped(text.strip(), most)}\n"
        if text.strip() and line not in self._listed:
            self._listed.add(line)
            self._lines = self._lines.plus([line])

    def view(self) -> View | None:
        view = self._inner.view()
        if view is None or not self._listed:
            return view
        return view.plus([Message("system", (Rope(self._lines),), origin="facts")])


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} …"
