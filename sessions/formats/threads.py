"""Groups calls into conversations and names them."""

from collections.abc import Sequence

from msgspec.structs import replace

from sessions.model import Call


class Threads:
    def named(self, calls: Sequence[Call]) -> tuple[Call, ...]:
        return tuple(call if call.thread else replace(call, thread="main") for call in calls)
