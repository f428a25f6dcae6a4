"""What policies need to know about tool calls and their results."""

import json
import re
from functools import lru_cache
from typing import Any

from sessions import jsontext
from sessions.model import ToolCall, ToolResult

_FAILURE = re.compile(
    r"""\s*(\{\s*["']error["']\s*:\s*(?!null|None|false|False|""|\[\]|0\b|\s)
        |(error|failed|failure|fatal|exception)(:|\s+(executing|calling|while|invoking|to)\b)
        |traceback\ \(most|invalid\ arguments\ for\ tool|<tool_use_error>|\w+(?-i:Error|Exception)[:(])""",
    re.IGNORECASE | re.VERBOSE,
)
_sorted_json = json.JSONEncoder(sort_keys=True).encode


def arguments(call: ToolCall) -> Any:
    """The parsed arguments, or their text if it is not JSON."""
    try:
        return jsontext.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return call.arguments


@lru_cache(maxsize=4096)
def signature(call: ToolCall) -> str:
    """`tool(arguments)`, the same for equal arguments however they were spelled."""
    parsed = arguments(call)
    return f"{call.name}({parsed if parsed is call.arguments else _sorted_json(parsed)})"


def failed(result: ToolResult) -> bool:
    """Most APIs have no way to mark a failure, so a result that opens as an error message counts as one too."""
    return result.failed or bool(_FAILURE.match(result.text))


def claim(result: ToolResult, waiting: list[ToolCall]) -> ToolCall | None:
    """Take the call that this result answers out of those waiting for one."""
    for position, call in enumerate(waiting):
        if call.id == result.id and (call.name == result.name or not result.name or result.id):
            return waiting.pop(position)
    return None
