"""Connections to MCP servers, over standard input and output or streamable HTTP, with mcp 1 or 2."""

from __future__ import annotations

import asyncio
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.types import PaginatedRequestParams

from sessions import jsontext
from sessions.agent.schemas import schema_faults
from sessions.errors import InputError
from sessions.providers.registry import public_url

START_SECONDS = 60.0
TOOL_SECONDS = 60.0


@dataclass(frozen=True)
class StdioServerSpec:
    """A server that the agent starts as a child process. `env` adds to PATH, HOME and the few others that it gets."""

    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | Path | None = None
    timeout: float | None = TOOL_SECONDS
    """The seconds that one tool call may take, or `None` for no limit."""

    def __str__(self) -> str:
        return shlex.join(map(str, [self.command, *self.args]))

    async def open(self, stack: AsyncExitStack) -> Sequence[Any]:
        command, *args = map(str, [self.command, *self.args])
        parameters = StdioServerParameters(command=command, args=args, env=dict(self.env), cwd=self.cwd)
        # A child needs a real file, and in a notebook sys.stderr is not one.
        return await stack.enter_async_context(stdio_client(parameters, errlog=sys.__stderr__ or sys.stderr))


@dataclass(frozen=True)
class HTTPServerSpec:
    """A running server, reached by streamable HTTP."""

    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float | None = TOOL_SECONDS
    """The seconds that one tool call may take, or `None` for no limit."""

    def __str__(self) -> str:
        return public_url(self.url)

    async def open(self, stack: AsyncExitStack) -> Sequence[Any]:
        client = await stack.enter_async_context(create_mcp_http_client(dict(self.headers)))
        return await stack.enter_async_context(streamable_http_client(self.url, http_client=client))


ServerSpec = StdioServerSpec | HTTPServerSpec


class _UncheckedSession(ClientSession):
    """Leaves a result's schema to us, since mcp reads its patterns as Python's and so refuses valid results."""

    async def validate_tool_result(self, name: str, result: Any) -> None:
        pass

    _validate_tool_result = validate_tool_result  # its name in mcp 1


class Server:
    """One connection. mcp must close it in the task that opened it, so a task of its own holds it open."""

    def __init__(self, name: str, spec: ServerSpec) -> None:
        self.name = name
        self.tools: list[dict[str, Any]] = []
        """Their definitions as the protocol spells them, which both versions of mcp can give."""
        self._spec = spec
        self._session: asyncio.Future[ClientSession] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    async def started(self) -> None:
        either: list[asyncio.Future[Any]] = [self._session, self._holder]
        await asyncio.wait(either, timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not self._session.done():
            cause = self._holder.result() if self._holder.done() else f"no answer in {START_SECONDS:.0f} seconds"
            if cause == "Connection closed" and isinstance(self._spec, StdioServerSpec):
                cause = "it ended before it answered; anything that it printed is above"
            raise InputError(f"the MCP server {self.name!r} ({self._spec}) did not start: {cause}")

    async def call(self, tool: dict[str, Any], arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result of one of `tools` as text, and whether it is an error."""
        request = asyncio.create_task(self._session.result().call_tool(tool["name"], arguments))
        limit = self._spec.timeout
        try:
            await asyncio.wait([request, self._holder], timeout=limit, return_when=asyncio.FIRST_COMPLETED)
            if not request.done() and self._holder.done():
                raise ConnectionError(f"the MCP server {self.name!r} is gone: {self._holder.result()}")
            if not request.done():
                raise TimeoutError(f"The tool timed out: it gave no result in {limit:g} seconds.")
        finally:
            request.cancel()
        return _result_text(_spelled(request.result()), tool.get("outputSchema"))

    async def close(self) -> None:
        self._closing.set()
        if not self._session.done():
            self._holder.cancel()
        await asyncio.wait([self._holder])

    async def _hold(self) -> str:
        """Returns why the connection ended."""
        try:
            async with AsyncExitStack() as stack:
                read, write, *_ = await self._spec.open(stack)
                session = await stack.enter_async_context(_UncheckedSession(read, write))
                await session.initialize()
                page = None
                while True:
                    listing = _spelled(await session.list_tools(params=page))
                    self.tools += listing["tools"]
                    if not listing.get("nextCursor"):
                        break
                    page = PaginatedRequestParams(cursor=listing["nextCursor"])
                self._session.set_result(session)
                await self._closing.wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return (str(error) or type(error).__name__).replace(getattr(self._spec, "url", "\0"), str(self._spec))
        return "it was shut down"


def _spelled(result: Any) -> dict[str, Any]:
    return dict(result.model_dump(mode="json", by_alias=True, exclude_unset=True))


def _text(block: dict[str, Any]) -> str:
    """Tool messages are text, so anything else is named in its place."""
    inner = block.get("resource", block)
    if "text" in inner:
        return str(inner["text"])
    return "[" + " ".join(filter(None, [block["type"], inner.get("mimeType"), inner.get("uri")])) + "]"


def _result_text(result: dict[str, Any], schema: dict[str, Any] | None) -> tuple[str, bool]:
    texts = [_text(block) for block in result.get("content", ())]
    structured = result.get("structuredContent")
    if structured is not None and not _is_spelled_out(structured, texts):
        texts.append(jsontext.dumps(structured).decode())
    if result.get("isError"):
        return "\n".join(texts), True
    faults = schema_faults(schema, structured) if schema and structured is not None else []
    if faults:
        texts += ["This result breaks the tool's output schema:", *faults]
    return "\n".join(texts), bool(faults)


def _is_spelled_out(structured: Any, texts: list[str]) -> bool:
    """Most servers repeat structured content as text, which the model need not read twice.

    Python's wrap a plain value or a list in `{"result": …}`, and give each item of a list a text of its own.
    """
    if any(_spells(text, structured) for text in texts):
        return True
    if not isinstance(structured, dict) or list(structured) != ["result"]:
        return False
    value = structured["result"]
    if isinstance(value, list) and texts and len(value) == len(texts) and all(map(_spells, texts, value)):
        return True
    return any(_spells(text, value) for text in texts)


def _spells(text: str, value: Any) -> bool:
    try:
        return bool(text == value or jsontext.loads(text) == value)
    except (ValueError, RecursionError):
        return False
