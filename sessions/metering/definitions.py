"""Tool definitions and output schemas, written out as the text that a provider puts in the prompt."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from sessions import jsontext
from sessions.model import Tool
from sessions.providers.functions import schema_of
from sessions.providers.values import Json, first_at

_OUTPUT_FORMATS = ("response_format.json_schema", "text.format", "output_config.format", "output_format")
_DEEPEST = 32
_MOST_TYPES = 20_000  # in one tool: a few definitions that refer to each other would expand beyond any size


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def mapping(value: Any) -> Json:
    """A recorded request can hold anything where an object belongs."""
    return value if isinstance(value, dict) else {}


def parameters(tool: Tool) -> Mapping[str, Any]:
    return mapping(schema_of(mapping(jsontext.loads(tool.raw or b"{}"))))


def as_json(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": parameters(tool)}


def output_format(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `schema` that a request asks the reply to follow, with any `name` and `description`. Empty if none."""
    found = mapping(first_at(fields, _OUTPUT_FORMATS))
    return found if "schema" in found else {}


def format_section(output: Mapping[str, Any]) -> str:
    comment = f"// {output['description']}\n" if output.get("description") else ""
    return f"# Response Formats\n\n## {output.get('name', '')}\n\n{comment}{compact(_unconstrained(output['schema']))}"


def _unconstrained(schema: Any, depth: int = 0) -> Any:
    if depth < _DEEPEST and isinstance(schema, list):
        return [_unconstrained(item, depth + 1) for item in schema]
    if depth < _DEEPEST and isinstance(schema, dict):
        return {
            key: _unconstrained(value, depth + 1)
            for key, value in schema.items()
            if not ((key == "required" and isinstance(value, list)) or (key == "additionalProperties" and not value))
        }
    return schema


class Style(Struct, frozen=True):
    """How one generation of OpenAI's models has its tools written as TypeScript."""

    inline_objects: bool = False
    """Written inline unless some property carries a comment."""
    titles: bool = False
    comments: Literal["first line", "every line", "trimmed lines"] = "first line"


def tools_section(tools: Sequence[Tool], style: Style) -> str:
    declarations = "".join(_Declaration(tool, style).text() for tool in tools)
    return f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{declarations}}} // namespace functions"


def _default_remark(default: Any) -> str:
    if default is None:
        return ""
    return f" // default: {default if isinstance(default, str) else compact(default)}"


class _Declaration:
    def __init__(self, tool: Tool, style: Style) -> None:
        self.tool = tool
        self.style = style
        self.root = parameters(tool)
        self.types = 0

    def text(self) -> str:
        arguments = f"_: {self._notes(self.root)}{self._type(self.root, ())}" if self.root.get("properties") else ""
        return f"{self._comment(self.tool.description)}type {self.tool.name} = ({arguments}) => any;\n\n"

    def _comment(self, text: Any) -> str:
        if not text:
            return ""
        lines = [str(text)] if self.style.comments == "first line" else str(text).split("\n")
        if self.style.comments == "trimmed lines":
            lines = [line.strip() for line in lines if line.strip()]
        return "".join(f"// {line}\n" for line in lines)

    def _notes(self, schema: Mapping[str, Any]) -> str:
        title = self._comment(schema.get("title")) if self.style.titles else ""
        return title + self._comment(schema.get("description"))

    def _type(self, value: Any, path: tuple[str, ...]) -> str:
        """`path` has one entry for each level above, which is the reference where one was followed."""
        schema = mapping(value)
        inner = (*path, "")
        self.types += 1
        if len(path) > _DEEPEST or self.types > _MOST_TYPES:
            return "any"
        if isinstance(reference := schema.get("$ref"), str):
            if reference in path:
                return "any"
            target = self.root
            for key in reference.split("/")[1:]:
                target = mapping(target.get(key))
            return self._type(target, (*path, reference))
        if isinstance(choices := schema.get("enum", [schema["const"]] if "const" in schema else None), list):
            return " | ".join(map(compact, choices))
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
            return " | ".join(self._type(choice, inner) for choice in choices)
        kind = schema.get("type", "object" if "properties" in schema else "any")
        if isinstance(kind, list):
            return " | ".join(self._type({**schema, "type": choice}, inner) for choice in kind)
        if kind == "array":
            return f"{self._type(schema.get('items'), inner)}[]"
        if kind == "object" and schema.get("properties"):
            return self._object(schema, inner)
        return "number" if kind == "integer" else str(kind)

    def _object(self, schema: Mapping[str, Any], path: tuple[str, ...]) -> str:
        required = schema["required"] if isinstance(schema.get("required"), list) else ()
        members = []
        for name, value in mapping(schema["properties"]).items():
            member = mapping(value)
            remark = _default_remark(member.get("default"))
            declared = f"{name}{'' if name in required else '?'}: {self._type(member, path)}"
            members.append((self._notes(member), declared, remark))
        if self.style.inline_objects and not any(notes or remark or "\n" in text for notes, text, remark in members):
            return f"{{ {', '.join(text for _, text, _ in members)} }}"
        return "{\n" + "".join(f"{notes}{text},{remark}\n" for notes, text, remark in members) + "}"
