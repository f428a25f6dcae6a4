"""What each provider adds around the text of a request. The constants were fitted to billed usage."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sessions import jsontext
from sessions.catalog import tokens
from sessions.catalog.models import plain_name
from sessions.metering import definitions
from sessions.metering.definitions import Style, compact, mapping
from sessions.model import Envelope, Message, Opaque, Text, Tool, ToolCall, ToolResult
from sessions.providers.values import dig, listed

_ENCRYPTED_BYTES_PER_TOKEN = 6


class Formula(Struct, frozen=True, eq=False, kw_only=True):
    """A formula for a model with no public tokenizer: `o200k_base` times a factor, and fixed overheads."""

    encoding: str = "o200k_base"
    exact: bool = False
    """The encoding is the model's own."""
    rough: bool = False
    """Text is judged by its characters and not tokenized, which is enough to divide up what a bill shows."""
    factor: float = 1.0
    data_premium: float = 1.0
    """How much larger the factor is for tools' arguments and results, which are mostly code and data."""
    request: int = 0
    message: int = 0
    call: int = 0
    result: int = 0
    tools: int = 0
    schema: int = 0
    media: int = 0
    """A typical image, sound or file, whose real size only reported usage shows."""
    seal: int | None = None
    """The bytes of a reasoning block that stand for no tokens; `None` if the model is not given reasoning again."""
    restarts: bool = False
    """The server leaves out the messages before a compaction block."""

    def scaled(self, count: float) -> int:
        return round(count * self.factor)

    def unscaled(self, text: str) -> float:
        return tokens.guess(text) if self.rough else tokens.count(text, self.encoding)

    def text(self, text: str) -> int:
        return round(self.unscaled(text) * self.factor)

    def sampled(self, text: str) -> int:
        """As `text`, for data. It is quicker and less exact for a long one."""
        counted = tokens.guess_from_sample(text) if self.rough else tokens.estimate(text)
        return round(counted * self.factor * self.data_premium)

    def adjustments(self, message: Message) -> dict[int, int]:
        """By a part's position: what it gains or loses because it is written together with other parts."""
        return {}

    def framing(self, message: Message) -> int:
        return self.message

    def tool_call(self, call: ToolCall) -> int:
        return self.call + self.sampled(call.arguments)

    def tool_result(self, result: ToolResult) -> int:
        return self.result + self.sampled(result.text)

    def opaque(self, block: Opaque) -> int:
        """A guess, from what can be read in the block and from the length of what cannot."""
        readable = self.sampled(block.readable)
        if block.kind != "reasoning":
            return readable or (self.media if block.kind in ("image", "audio", "file") else 0)
        if self.seal is None:
            return 0
        return max(readable, (len(block.raw) - len(block.readable) - self.seal) // _ENCRYPTED_BYTES_PER_TOKEN)

    def preamble(self, envelope: Envelope) -> tuple[int, int]:
        """The tokens of the tool definitions, and of the other instructions that the request's fields stand for."""
        output = definitions.output_format(envelope.fields)
        schema = self.schema + self.text(json.dumps(output["schema"], ensure_ascii=False)) if output else 0
        return _tool_tokens(self, envelope.tools), schema

    def tool_text(self, tools: Sequence[Tool]) -> str:
        return "".join(compact(definitions.as_json(tool)) for tool in tools)

    def junction(self, system: str | None, has_tools: bool) -> int:
        """What it takes to attach the preamble to the text of a leading system message, or to do without one."""
        return 0


@lru_cache(maxsize=256)
def _tool_tokens(formula: Formula, tools: tuple[Tool, ...]) -> int:
    shown = [tool for tool in tools if not tool.deferred]
    return formula.tools + formula.text(formula.tool_text(shown)) if shown else 0


class Claude(Formula, frozen=True, eq=False, kw_only=True):
    forced_tool: int = 0
    thinking: int = 29
    seal: int | None = 400
    restarts: bool = True

    def tool_text(self, tools: Sequence[Tool]) -> str:
        return "\n".join(json.dumps(definitions.as_json(tool), ensure_ascii=False) for tool in tools)

    def preamble(self, envelope: Envelope) -> tuple[int, int]:
        tools, other = super().preamble(envelope)
        if tools and dig(envelope.fields, "tool_choice.type") in ("any", "tool"):
            tools += self.forced_tool
        if dig(envelope.fields, "thinking.type") == "enabled":
            other += self.thinking
        return tools, other


class OpenAI(Formula, frozen=True, eq=False, kw_only=True):
    style: Style = Style()
    tools_and_system: int = 0
    group: int | None = None
    """The overhead of parallel calls, where they are written as one."""

    def adjustments(self, message: Message) -> dict[int, int]:
        texts = {position: part.text for position, part in enumerate(message.parts) if isinstance(part, Text)}
        calls = {position: part for position, part in enumerate(message.parts) if isinstance(part, ToolCall)}
        changes = {}
        if len(texts) > 1:
            changes[max(texts)] = self.text("\n".join(texts.values())) - sum(map(self.text, texts.values()))
        if len(calls) > 1 and self.group is not None:
            uses = ",".join(
                f'{{"recipient_name":"functions.{call.name}","parameters":{_squeezed(call.arguments)}}}'
                for call in calls.values()
            )
            changes |= {position: -self.tool_call(call) for position, call in calls.items()}
            changes[min(calls)] += self.message + self.group + self.text(f'{{"tool_uses":[{uses}]}}')
        return changes

    def framing(self, message: Message) -> int:
        wordless = message.role == "assistant" and not message.text
        if message.role == "tool" or (wordless and not all(isinstance(part, Text) for part in message.parts)):
            return 0  # calls and results bring their own
        return self.message + (self.text(message.name) + 1 if message.name else 0)

    def tool_call(self, call: ToolCall) -> int:
        return self._addressed(call.name) + self.call + self.text(_squeezed(call.arguments))

    def tool_result(self, result: ToolResult) -> int:
        return self._addressed(result.name) + self.text(result.text)

    def preamble(self, envelope: Envelope) -> tuple[int, int]:
        tools = _tool_tokens(self, envelope.tools)
        if not (output := definitions.output_format(envelope.fields)):
            return tools, 0
        return tools, self.text(definitions.format_section(output)) + (1 if tools else self.schema)

    def tool_text(self, tools: Sequence[Tool]) -> str:
        return definitions.tools_section(tools, self.style)

    def junction(self, system: str | None, has_tools: bool) -> int:
        if system is None:
            return self.message
        ending = system[-200:]
        return self.text(ending + "\n\n") - self.text(ending) + (self.tools_and_system if has_tools else 0)

    def _addressed(self, tool: str) -> int:
        return self.message + self.text(f"functions.{tool}")


def _squeezed(arguments: str) -> str:
    try:
        return jsontext.dumps(jsontext.loads(arguments)).decode()
    except (ValueError, RecursionError):
        return arguments


_GPT = OpenAI(exact=True, request=3, message=4, media=765, seal=1200)
_CHAT_4 = replace(_GPT, tools=-1, schema=4, call=3, group=5, style=Style(True, comments="trimmed lines"))
_CHAT_3 = replace(_CHAT_4, encoding="cl100k_base", style=Style(inline_objects=True))
_CHAT_5 = replace(_GPT, request=2, tools=80, call=9)
_RESPONSES_4 = replace(_GPT, tools=-7, tools_and_system=4, schema=-3, call=4, style=Style(True, True, "every line"))
_RESPONSES_5 = replace(_GPT, request=2, tools=-2, tools_and_system=3, schema=-4, call=10)
_OTHER = replace(_CHAT_4, exact=False)
_CLAUDE_4 = Claude(
    factor=1.09, data_premium=1.05, request=4, message=3, call=30, result=22, tools=313, schema=125, media=1200
)
_CLAUDE_4_5 = replace(_CLAUDE_4, tools=497, forced_tool=94)
_CLAUDE_4_7 = replace(_CLAUDE_4_5, factor=1.37, data_premium=1.2)
_GEMINI_2 = Formula(media=258)
_GEMINI_3 = replace(_GEMINI_2, call=18, result=8, seal=50)
_GEMINI_2_5 = replace(_GEMINI_3, seal=None)

_FAMILIES: Mapping[str, Formula] = {
    r"gpt-4": _CHAT_4,
    r"gpt-[5-9]|^o\d|^codex": _CHAT_5,
    r"claude-([23]|instant|(opus|sonnet)-4(-[01])?$|4-(opus|sonnet))": _CLAUDE_4,
    r"claude-(\w+-)?4-[56]": _CLAUDE_4_5,
    r"claude": _CLAUDE_4_7,
    r"nova": replace(_OTHER, tools=350),
    r"gemini-(1|2-0)": _GEMINI_2,
    r"gemini-2": _GEMINI_2_5,
    r"gemini": _GEMINI_3,
}
"""By a pattern of the plain name."""
_THROUGH_RESPONSES: Mapping[Formula, Formula] = {_CHAT_4: _RESPONSES_4, _CHAT_5: _RESPONSES_5}

_KEEPS_REASONING = re.compile(
    r"^gpt-(5-[6-9]|[6-9])|claude-(opus-4-[5-9]|sonnet-4-[6-9]|4-[5-9]-opus|4-[6-9]-sonnet|[a-z]+-[5-9]\b)"
)


@cache
def formula_for(model: str, api: str) -> Formula:
    if tokens.encoding_for(model) == _CHAT_3.encoding:
        return _CHAT_3
    name = plain_name(model)
    for pattern, formula in _FAMILIES.items():
        if re.search(pattern, name):
            return _THROUGH_RESPONSES.get(formula, formula) if api == "openai-responses" else formula
    return {"anthropic": _CLAUDE_4_5, "gemini": _GEMINI_3}.get(api, _OTHER)


@cache
def roughly(formula: Formula) -> Formula:
    return replace(formula, rough=True, exact=False)


def keeps_reasoning(model: str, fields: Mapping[str, Any]) -> bool:
    """Whether the model still reads its earlier reasoning after the user has spoken again."""
    if (context := dig(fields, "reasoning.context")) in ("all_turns", "current_turn"):
        return bool(context == "all_turns")
    for edit in map(mapping, listed(dig(fields, "context_management.edits"))):
        if str(edit.get("type")).startswith("clear_thinking") and "keep" in edit:
            return edit["keep"] in ("all", {"type": "all"})
    return bool(_KEEPS_REASONING.search(plain_name(model)))
