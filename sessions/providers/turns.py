"""What Anthropic, Gemini and Bedrock share: two roles that take turns, and messages that are lists of blocks."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from sessions.jsontext import loads
from sessions.model import Message, Part, ToolCall, ToolResult
from sessions.providers.api import Api
from sessions.providers.parts import text_or_block
from sessions.providers.values import Json, listed, string


class TurnsApi(Api):
    blocks_key: ClassVar[str] = "content"
    model_role: ClassVar[str] = "assistant"
    alternates: ClassVar[bool] = False
    """Two of the user's messages may never be neighbours."""

    @abstractmethod
    def call_block(self, call: ToolCall) -> Json: ...

    @abstractmethod
    def result_block(self, result: ToolResult) -> Json: ...

    def text_block(self, text: str) -> Json:
        return {"text": text}

    def add_breakpoint(self, blocks: list[Json], seconds: int) -> None:
        """Ask for the request to be cached up to the last of these blocks, if the API can be asked."""

    def encode_parts(self, parts: Iterable[Part]) -> list[Json]:
        blocks = []
        for part in parts:
            if isinstance(part, ToolCall):
                blocks.append(self.call_block(part))
            elif isinstance(part, ToolResult):
                blocks.append(self.result_block(part))
            elif piece := text_or_block(part):
                blocks.append(self.text_block(piece) if isinstance(piece, str) else piece)
        return blocks

    def encode_message(self, message: Message) -> list[Json]:
        blocks = self.encode_parts(message.parts)
        if blocks and message.cache_seconds:
            self.add_breakpoint(blocks, message.cache_seconds)
        role = self.model_role if message.role == "assistant" else "user"
        return [{"role": role, self.blocks_key: blocks}] if blocks else []

    def system_count(self, messages: Sequence[Message], fields: Mapping[str, Any]) -> int:
        return next((at for at, message in enumerate(messages) if message.role != "system"), len(messages))

    def encode_system(self, messages: Sequence[Message]) -> Any:
        blocks: list[Json] = []
        for message in messages:
            sent = loads(message.raw) if message.raw else None
            blocks += sent if isinstance(sent, list) else self.blocks_of(self.encode_message(message))
        return blocks

    def blocks_of(self, items: Iterable[Json]) -> list[Json]:
        found = (block for item in items for block in listed(item.get(self.blocks_key)))
        return [block if isinstance(block, dict) else self.text_block(string(block)) for block in found]

    def repair(self, body: Json) -> None:
        """The model's turn is one message, and so are the results that answer it."""
        turns: list[list[Json]] = []
        before = ""
        for item in body[self.list_key]:
            role: str = self.decode_message(item).role
            if self.alternates and role == "tool":
                role = "user"
            if role == before and (self.alternates or role in ("assistant", "tool")):
                turns[-1].append(item)
            else:
                turns.append([item])
            before = role
        body[self.list_key] = [t[0] | {self.blocks_key: self.blocks_of(t)} if t[1:] else t[0] for t in turns]
