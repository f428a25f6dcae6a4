"""`build_agent`: check the arguments, start the servers and settle the compaction settings."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from sessions.agent.loop import Agent, Stage
from sessions.agent.models import chat_model
from sessions.agent.servers import Server, ServerSpec
from sessions.agent.tools import Toolbox, local_tool, server_tools
from sessions.errors import InputError
from sessions.policies.engine import ContextEngine
from sessions.policies.own import ContextCompaction
from sessions.policies.settings import Settings
from sessions.simulation.choosing import changed

_STOCK_PROMPT = "You are a careful assistant. Look things up with your tools rather than guess."
_MANAGED_PROMPT = (
    "From your second step on, a ledger lists what your earlier tool calls returned. Check it before you call a tool, "
    "and ask again only for text that it leaves out or for a value that may have changed."
)


async def build_agent(
    *,
    model: str | BaseChatModel,
    servers: Mapping[str, ServerSpec] | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] = (),
    instructions: str | None = None,
    context_compaction: bool | int | Settings | None = True,
    agent_pattern: str = "react",
    context_engine: ContextEngine | None = None,
    conversation_max_messages: int | None = None,
    stages: Sequence[Stage] = (),
    max_agent_iterations: int = 25,
    trace_tools: bool = False,
) -> Agent:
    """Connect to the servers and return an agent. End it with `shutdown()`, or use it in `async with`."""
    settings = _settings(context_compaction, agent_pattern, context_engine is not None, conversation_max_messages)
    if type(max_agent_iterations) is not int or max_agent_iterations < 1:
        raise InputError(f"max_agent_iterations must be a whole number from 1 up, not {max_agent_iterations!r}")
    for name, spec in (servers or {}).items():
        if not isinstance(spec, ServerSpec):
            raise InputError(f"the server {name!r} must be a StdioServerSpec or an HTTPServerSpec")
    prompt = [instructions or _STOCK_PROMPT, *([_MANAGED_PROMPT] if agent_pattern == "managed" else [])]

    running = [Server(name, spec) for name, spec in (servers or {}).items()]
    try:
        chat = await asyncio.to_thread(chat_model, model)  # its imports take as long as the servers do to start
        for server in running:
            await server.started()
        toolbox = Toolbox([*(tool for server in running for tool in server_tools(server)), *map(local_tool, tools)])
        return Agent(
            model=chat,
            servers=running,
            toolbox=toolbox,
            prompt="\n\n".join(prompt),
            settings=settings,
            engine=context_engine,
            stages=stages,
            limit=max_agent_iterations,
            trace_tools=trace_tools,
        )
    except BaseException:
        await asyncio.gather(*(server.close() for server in running))
        raise


def _settings(compaction: bool | int | Settings | None, pattern: str, engine: bool, window: int | None) -> Settings:
    match compaction:
        case Settings():
            settings = compaction
        case True | False | None:
            settings = ContextCompaction(enabled=compaction is not False)
        case int():
            settings = ContextCompaction(after_tool_results=compaction)
        case _:
            raise InputError(f"context_compaction must be False, a threshold or ContextCompaction, not {compaction!r}")
    if pattern not in ("react", "managed"):
        raise InputError(f"agent_pattern must be 'react' or 'managed', not {pattern!r}")

    if window is not None:
        if pattern == "managed" or settings.policy not in ("auto", "full", "window"):
            raise InputError("conversation_max_messages is the 'window' policy, so it cannot go with another")
        return changed(settings, {"policy": "window", "window_messages": window})
    if pattern == "managed":
        if settings.policy not in ("auto", "full", "ledger"):
            raise InputError(
                f"agent_pattern='managed' is the 'ledger' policy, so it cannot go with {settings.policy!r}"
            )
        return changed(settings, {"policy": "ledger"})
    return changed(settings, {"policy": "budget"}) if engine and settings.policy == "auto" else settings
