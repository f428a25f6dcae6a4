"""What a recording shows of its compaction, from which each policy guesses its values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise, takewhile

from msgspec import Struct

from sessions.chain import EMPTY
from sessions.model import Call, Message, ToolResult, View
from sessions.policies.sizes import approximate_size

SEARCH = object()
"""In a guess, the value of a number that detection is to find by trial."""
_SAMPLE = 40


class Sent(Struct, frozen=True):
    """One of the agent's own calls, beside the uncut history at that point."""

    call: Call
    history: View
    new: Sequence[Message]
    """What joined the history at this call."""
    compacted: bool
    """Some of the history was left out or cut."""

    @property
    def view(self) -> View:
        return self.call.view

    def paired_results(self) -> list[tuple[ToolResult, ToolResult]]:
        """Each result of the history with what was sent in its place; none if some were left out."""
        whole, shown = (
            [result for message in side for result in message.results] for side in (self.history, self.view)
        )
        return list(zip(whole, shown, strict=True)) if len(whole) == len(shown) else []

    def replaced(self) -> list[tuple[ToolResult, ToolResult]]:
        """The results that were sent in another form, each with that form."""
        return [(whole, shown) for whole, shown in self.paired_results() if whole.text != shown.text]

    def newest_kept(self) -> int:
        """How many of the newest results were sent as they are."""
        return len(list(takewhile(lambda pair: pair[0].text == pair[1].text, reversed(self.paired_results()))))

    def spared(self) -> list[ToolResult]:
        """The results that were sent as they are, although a newer one was not."""
        pairs = self.paired_results()
        return [whole for whole, shown in pairs[: len(pairs) - self.newest_kept()] if whole.text == shown.text]


class Wordings(Struct):
    """What the text that compaction wrote gives away."""

    sentences: dict[str, str] = {}
    """Fields of `Wording`."""
    keep_chars: int | None = None
    """As a ledger's own marker states it."""
    cap: int | None = None
    note_lines: list[str] = []
    """The quoted messages of every history note."""
    note_messages: int | None = None
    quotes: bool = False
    """Some result or question is quoted inside another message."""
    quoted_cuts: list[int] = []
    """How many characters each quotation kept of a result that it cut."""
    quoted_wholes: list[int] = []
    """The length of each result that was fetched once and quoted whole."""


class Clues(Struct, dict=True):
    calls: Sequence[Sent]
    """Those of one thread."""
    wordings: Wordings
    window: int | None = None

    @cached_property
    def compacted(self) -> list[Sent]:
        return [sent for sent in self.calls if sent.compacted]

    @cached_property
    def dropped(self) -> bool:
        """Whether messages were left out with nothing in their place."""
        return any(len(sent.view) < len(sent.history) for sent in self.compacted) and not self.summarised

    @cached_property
    def summarised(self) -> list[Sent]:
        """The first few calls at which a summary took the place of messages."""
        shrunk = (sent for before, sent in pairwise(self.calls) if len(sent.view) < len(before.view) + len(sent.new))
        return list(islice((sent for sent in shrunk if any(each.origin == "summary" for each in sent.view)), _SAMPLE))

    def messages(self) -> Iterator[Message]:
        """Each message of the history, as it first arrived."""
        return (message for sent in self.calls for message in sent.new)

    def results(self) -> Iterator[ToolResult]:
        return (result for message in self.messages() for result in message.results)

    def sample(self) -> Sequence[Sent]:
        """Enough of the compacted calls to guess from, and few enough to read whole."""
        return self.compacted[:_SAMPLE]

    def replaced(self) -> list[tuple[ToolResult, ToolResult]]:
        return [pair for sent in self.sample() for pair in sent.replaced()]

    def trigger(self, kept_results: int) -> range:
        """The values of a trigger that the history's size had passed at the first compaction, and not a call before.

        A call with no more results than are always kept says nothing of the trigger.
        """
        first = next((position for position, sent in enumerate(self.calls) if sent.compacted), 0)
        earlier = self.calls[first - 1].history if first else EMPTY
        before = approximate_size(earlier) if sum(len(message.results) for message in earlier) > kept_results else 0
        return range(before, max(before + 1, approximate_size(self.calls[first].history)))
