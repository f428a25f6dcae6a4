"""The requests that a cache has been sent, and how much of a new one repeats them."""

from __future__ import annotations

from bisect import bisect_left

from msgspec import Struct

from sessions.metering.cache_rules import CacheRule
from sessions.metering.counter import Count
from sessions.metering.prefixes import Overlap, Prefix


class PromptRequest(Struct, gc=False):
    count: Count
    input_tokens: int
    rule: CacheRule
    model: str
    thread: str
    started: float | None
    _compared: tuple[Prefix, Overlap] | None = None

    def overlap(self, other: PromptRequest) -> Overlap:
        """Of their views. The last answer is kept, since it is mostly asked for twice."""
        if not (self._compared and self._compared[0] is other.count.end):
            self._compared = other.count.end, self.count.end.overlap(other.count.end)
        return self._compared[1]

    def position(self, tokens: int) -> int:
        """The input up to the end of so many of the view's tokens. What our count lacks is taken to come first."""
        count = self.count
        rest = count.end.tokens - tokens + count.framing
        counted = count.end.tokens + count.tools + count.other + count.framing
        if self.input_tokens >= counted:
            return self.input_tokens - rest
        return self.input_tokens * (counted - rest) // counted

    def is_within(self, seconds: int, earlier: PromptRequest) -> bool:
        """True also where the times are not known."""
        return earlier.started is None or self.started is None or self.started - earlier.started <= seconds

    def repeated(self, before: PromptRequest) -> int:
        """How much of the input repeats the beginning of another request."""
        same_tools = before.count.preamble.key == self.count.preamble.key
        if same_tools:
            common, new, old = self.overlap(before)
        elif self.rule.tools_first:
            return 0
        else:
            common, new, old = self.count.end.system_end.overlap(before.count.end.system_end)
        more = self.count.counter.shared_beginning(old.block, new.block) if old and new else 0
        return self.reach(before, common, more) if same_tools else min(common.tokens + more, self.input_tokens)

    def reach(self, before: PromptRequest, common: Prefix, more: int = 0) -> int:
        """The input that it shares with a request with the same tools: a common prefix, and `more` tokens after it."""
        end = self.count.end
        tokens = common.tokens + more
        if common.key == before.count.end.key:
            return min(before.position(common.tokens), self.position(end.tokens))
        if common.depth < end.system_end.depth and not self.rule.tools_first:
            return min(tokens, self.input_tokens)  # the tools and all else come after the difference
        return min(before.position(tokens), self.position(tokens))


class _Branch(Struct):
    """Requests of which each continues the one before."""

    requests: list[PromptRequest]
    parent: _Branch | None = None
    depth: int = 0
    """How many blocks they have in common with the parent."""


class SentTree:
    """Requests as a tree that forks where they differ. Adding one takes no work for the blocks after its fork."""

    def __init__(self, first: PromptRequest) -> None:
        self._trunk = _Branch([first])
        self._ways: dict[int, _Branch] = {}
        """By the key of a prefix that ends one block after a fork: a branch that goes that way."""
        self._latest: dict[str, _Branch] = {}
        """By thread: where its last request went."""

    def add(self, request: PromptRequest) -> tuple[Prefix, PromptRequest]:
        """The request's longest beginning that was sent before, and the request that first sent it."""
        branch = self._latest.get(request.thread, self._trunk)
        taken = []
        while True:
            common, new, old = request.overlap(branch.requests[-1])
            if new is None or old is None:
                break
            self._ways[old.key] = branch
            taken.append(new.key)
            if new.key not in self._ways:
                break
            branch = self._ways[new.key]
        owner = branch
        while owner.parent and common.depth <= owner.depth:
            owner = owner.parent
        sender = owner.requests[bisect_left(owner.requests, common.depth, key=_depth)]
        if new:
            branch = _Branch([request], owner, common.depth)
        elif common.depth < _depth(request):
            branch.requests.append(request)
        for key in taken:  # the next request to come this way is most likely to continue this one
            self._ways[key] = branch
        self._latest[request.thread] = branch
        return common, sender


def _depth(request: PromptRequest) -> int:
    return request.count.end.depth
