"""The agent's tools, wherever they come from. Whatever goes wrong with a call becomes a result that the model reads."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Awaitable, Callable, Container, Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from sessions.agent.schemas import schema_faults
from sessions.agent.servers import Server
from sessions.errors import InputError
from sessions.model import ToolCall, ToolResult, View
from sessions.policies.offload import FETCH_DEFINITION, stored

_LONGEST_NAME = 64

Runner = Callable[[dict[str, Any], RunnableConfig | None], Awaitable[tuple[str, bool]]]
"""From a call's arguments to the result's text and whether it is an error."""


class AgentTool(NamedTuple):
    definition: dict[str, Any]
    """Its name, description and parameters."""
    source: str
    run: Runner


def server_tools(server: Server) -> list[AgentTool]:
    async def run(definition: dict[str, Any], arguments: dict[str, Any], _: object) -> tuple[str, bool]:
        if faults := schema_faults(definition["inputSchema"], arguments):
            return "\n".join([f"Invalid arguments for tool '{definition['name']}':", *faults]), True
        return await server.call(definition, arguments)

    return [
        AgentTool(
            {"name": own["name"], "description": own.get("description") or "", "parameters": own["inputSchema"]},
            f"the server {server.name!r}",
            partial(run, own),
        )
        for own in server.tools
    ]


def local_tool(given: BaseTool | Callable[..., Any]) -> AgentTool:
    """A LangChain tool, or a function with a docstring."""
    own = given if isinstance(given, BaseTool) else tool(given)

    async def run(arguments: dict[str, Any], config: RunnableConfig | None) -> tuple[str, bool]:
        message = await own.ainvoke({"type": "tool_call", "id": "", "name": own.name, "args": arguments}, config)
        return str(message.text), message.status == "error"

    return AgentTool(convert_to_openai_tool(own)["function"], "tools=", run)


def fetch_tool(history: Callable[[], View]) -> AgentTool:
    """Gives back what the `offload` policy took out of view."""

    async def run(arguments: dict[str, Any], _: object) -> tuple[str, bool]:
        text = stored(history(), str(arguments.get("id")))
        return (f"Error: No stored result has the id {arguments.get('id')!r}.", True) if text is None else (text, False)

    return AgentTool(FETCH_DEFINITION, "the offload policy", run)


class Toolbox:
    def __init__(self, tools: Iterable[AgentTool]) -> None:
        given: dict[str, AgentTool] = {}
        for new in tools:
            name = new.definition["name"]
            if (old := given.setdefault(name, new)) is not new:
                raise InputError(f"two tools are called {name!r}: one from {old.source} and one from {new.source}")
        self.tools: dict[str, AgentTool] = {}
        """By the names that the model knows them by."""
        for name, own in given.items():
            accepted = _accepted_name(name, taken=given.keys() | self.tools.keys())
            self.tools[accepted] = own._replace(definition=own.definition | {"name": accepted})
        self.definitions = [
            convert_to_openai_tool(own.definition | {"parameters": _untitled(own.definition["parameters"])})
            for own in self.tools.values()
        ]

    async def answer(self, call: ToolCall, config: RunnableConfig | None) -> ToolResult:
        try:
            text, failed = await self._find(call.name).run(_arguments(call), config)
        except Exception as error:
            text, failed = f"Error: {str(error) or type(error).__name__}", True
        return ToolResult(call.id, call.name, text, failed)

    def _find(self, name: str) -> AgentTool:
        if name not in self.tools:
            near = get_close_matches(name, self.tools, 1)
            hint = f" Did you mean '{near[0]}'?" if near else ""
            raise LookupError(f"Unknown tool '{name}'.{hint} The tools are: {', '.join(self.tools) or 'none'}.")
        return self.tools[name]


def _accepted_name(name: str, taken: Container[str]) -> str:
    """MCP allows dots and 128 characters in a tool's name. A model's API would refuse the whole request for those."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if len(plain) <= _LONGEST_NAME and (plain == name or plain not in taken):
        return plain
    checksum = f"_{zlib.crc32(name.encode(errors='replace')):08x}"
    return plain[: _LONGEST_NAME - len(checksum)] + checksum


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
    except ValueError as error:
        raise ValueError(f"The arguments for '{call.name}' are not JSON ({error}). Send a JSON object.") from None
    if not isinstance(arguments, dict):
        raise ValueError(f"The arguments for '{call.name}' must be a JSON object.")
    return arguments


def _untitled(schema: dict[str, Any]) -> dict[str, Any]:
    """Servers title a schema and each property after their names, which would be paid for at every call."""
    plain = {key: value for key, value in schema.items() if key != "title"}
    if "properties" in plain:
        plain["properties"] = {k: _untitled(v) if isinstance(v, dict) else v for k, v in plain["properties"].items()}
    return plain
