"""The `offload` policy: a large result gives way to an id, by which the agent can fetch it again."""

from zlib import crc32

from sessions.model import Message, ToolResult, View
from sessions.policies import knobs
from sessions.policies.compactor import Setup
from sessions.policies.mechanisms.clear import ClearingAboveSize

FETCH_TOOL = "fetch_result"
"""The tool that a live agent gets. Its one argument is `id`; `stored` answers it."""
FETCH_DEFINITION = {
    "name": FETCH_TOOL,
    "description": "Read an offloaded result again, by its id. Fetch in one step all that you need to see together.",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}

OFFLOADED = "[offloaded: "


def result_id(text: str) -> str:
    return f"r-{crc32(text.encode(errors='surrogatepass')):08x}"


def stored(history: View, wanted: str) -> str | None:
    """The text of the result with this id."""
    texts = (result.text for message in reversed(history) for result in message.results)
    return next((text for text in texts if result_id(text) == wanted), None)


class Offload(ClearingAboveSize):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.settings[knobs.TRIGGER], setup.settings[knobs.KEEP_RESULTS])
        self._unread = 0  # the newest step's results, from its first fetch on

    def add(self, message: Message) -> None:
        super().add(message)
        if message.role == "assistant":
            self._unread = 0
        for result in message.results:
            self._unread += bool(self._unread) or result.name == FETCH_TOOL

    def how_many(self) -> int:
        return min(super().how_many(), len(self.results) - self._unread)

    def replacement(self, result: ToolResult) -> ToolResult:
        if len(result.text) <= self.settings[knobs.KEEP_CHARS]:
            return result
        text = f'{OFFLOADED}{len(result.text):,} characters; {FETCH_TOOL}(id="{result_id(result.text)}")]'
        return ToolResult(result.id, result.name, text, result.failed)
