"""A tool's definition, in whichever API's shape it has. Logs keep definitions as their framework had them."""

from typing import Any

from sessions.providers.values import Json, first_at

_WRAPPERS = ("function", "toolSpec", "systemTool", "custom")
_SCHEMAS = (
    "parameters",
    "input_schema",
    "inputSchema.json",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
)


def unwrapped(definition: Json) -> Json:
    """The object that has the tool's name."""
    inner = first_at(definition, _WRAPPERS)
    return inner if isinstance(inner, dict) else definition


def schema_of(definition: Json) -> Any:
    """The schema of the tool's arguments, or `None`."""
    return first_at(unwrapped(definition), _SCHEMAS)
