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
from sessions.errors import InputError
from sessions.providers.registry import public_url

START_SECONDS = 60.0


@dataclass(frozen=True)
class StdioServerSpec:
    """A server that the agent starts as a child process. `env` adds to PATH, HOME and the few others that it gets."""

    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | Path | None = None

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

    def __str__(self) -> str:
        return public_url(self.url)

    async def open(self, stack: AsyncExitStack) -> Sequence[Any]:
        client = await stack.enter_async_context(create_mcp_http_client(dict(self.headers)))
        return await stack.enter_async_context(streamable_http_client(self.url, http_client=client))


ServerSpec = StdioServerSpec | HTTPServerSpec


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

    async def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """A tool's result as text, and whether it is an error."""
        request = asyncio.create_task(self._session.result().call_tool(tool, arguments))
        try:
            await asyncio.wait([request, self._holder], return_when=asyncio.FIRST_COMPLETED)
            if not request.done():
                raise ConnectionError(f"the MCP server {self.name!r} is gone: {self._holder.result()}")
        finally:
            request.cancel()
        result = _spelled(request.result())
        texts = [_text(block) for block in result["content"]]
        if not texts and result.get("structuredContent"):
            texts = [jsontext.dumps(result["structuredContent"]).decode()]
        return "\n".join(texts), bool(result.get("isError"))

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
                session = await stack.enter_async_context(ClientSession(read, write))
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
