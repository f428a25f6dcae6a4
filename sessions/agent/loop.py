"""The tool loop. It keeps the whole history, and a policy decides what each call is sent of it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig

from sessions import jsontext
from sessions.agent.messages import Translator, tool_message, without_thinking
from sessions.agent.models import LiveSurroundings, Summariser, model_name
from sessions.agent.servers import Server
from sessions.agent.tools import Toolbox, fetch_tool
from sessions.catalog.thinking import binds_thinking
from sessions.chain import EMPTY
from sessions.errors import InputError
from sessions.model import Envelope, Message, Text, Tool, ToolCall, ToolResult, View
from sessions.policies import knobs
from sessions.policies.budget import Turns, loop_tokens
from sessions.policies.compactor import RequestBuilder, Setup
from sessions.policies.engine import ContextEngine
from sessions.policies.mechanisms.caps import capped
from sessions.policies.reuse import Reuse
from sessions.policies.settings import Settings
from sessions.recording import notes
from sessions.simulation.choosing import changed
from sessions.words import counted


class GraphIterationLimitError(RuntimeError):
    """The model was still asking for tools at the last call allowed."""

    def __init__(self, limit: int, pending_tools: Iterable[str]) -> None:
        self.limit = limit
        self.pending_tools = list(dict.fromkeys(pending_tools))
        super().__init__(limit, self.pending_tools)

    def __str__(self) -> str:
        return (
            f"the agent reached its iteration limit ({self.limit}) before the model gave an answer; "
            f"the model never saw what {' and '.join(self.pending_tools)} last returned"
        )


@dataclass(frozen=True)
class Stage:
    """One of several tool loops that run in turn. Each is told the answer of the one before."""

    name: str
    instructions: str = ""
    """Added to the agent's own."""
    context_scope: str | None = None
    """A policy, if not the agent's. Only "full" also shows the tool calls of earlier stages."""
    inject_tools: bool = True


@dataclass(kw_only=True, eq=False)
class Agent:
    """Made by `build_agent`. It holds no conversation, so one agent can answer many questions at once."""

    model: BaseChatModel
    servers: Sequence[Server]
    toolbox: Toolbox
    prompt: str
    settings: Settings
    engine: ContextEngine | None
    stages: Sequence[Stage]
    limit: int
    trace_tools: bool

    def __post_init__(self) -> None:
        live = notes.live_settings()
        self.plan = [
            (stage, changed(changed(self.settings, {"policy": stage.context_scope or self.settings.policy}), live))
            for stage in self.stages or [Stage("")]
        ]
        self.summariser = Summariser(self.model, self.plan[0][1])
        self._open = True

    async def ainvoke(self, input: Mapping[str, Any], config: RunnableConfig | None = None) -> dict[str, Any]:
        """Answer `{"messages": […]}`. The result's messages are those, every step taken, and the answer."""
        if not self._open:
            raise InputError("this agent has been shut down")
        if not (isinstance(input, Mapping) and isinstance(input.get("messages"), (list, tuple)) and input["messages"]):
            raise InputError('ainvoke takes {"messages": [...]}, with at least one message')
        messages = convert_to_messages(input["messages"])
        translator = Translator()
        given = [translator.ours(message) for message in messages]
        steps: list[Message] = []
        inherited = ""
        outcome = "error"
        try:
            for stage, settings in self.plan:
                loop = _Loop(self, settings, translator, config, stage.inject_tools)
                prompt = "\n\n".join(filter(None, [self.prompt, stage.instructions, inherited]))
                own = await loop.run(prompt, given, steps if settings.policy == "full" else [])
                messages += translator.theirs(own)
                steps += own[:-1]
                inherited = f"The stage before this one, {stage.name}, gave this:\n{own[-1].text}"
            outcome = "answer"
        except GraphIterationLimitError:
            outcome = "step limit"
            raise
        finally:
            notes.note("outcome", outcome=outcome)
        return {"messages": messages}

    async def shutdown(self) -> None:
        """End the servers' connections and processes. Any task may call it, any number of times."""
        self._open = False
        await asyncio.gather(*(server.close() for server in self.servers))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.shutdown()


class _Loop:
    """One stage of one question."""

    def __init__(
        self, agent: Agent, settings: Settings, translator: Translator, config: RunnableConfig | None, tools: bool
    ) -> None:
        self._agent = agent
        self._settings = settings
        self._translator = translator
        self._config = config
        self._history: View = EMPTY
        self._reuse = Reuse(settings)
        self._binds_thinking = binds_thinking(model_name(agent.model))
        self._sent: View = EMPTY
        self._unbound: set[Message] = set()  # their thinking belongs to messages that have changed since
        fetch = [fetch_tool(lambda: self._history)] if settings.policy == "offload" else []
        self._toolbox = Toolbox([*(agent.toolbox.tools.values() if tools else ()), *fetch])
        definitions = self._toolbox.definitions
        self._model = agent.model.bind_tools(definitions) if definitions else agent.model
        self._envelope = Envelope(
            "openai-chat",
            agent.engine.model if agent.engine else model_name(agent.model),
            tuple(Tool(own["function"]["name"], "", jsontext.dumps(own)) for own in definitions),
        )

    async def run(self, prompt: str, given: list[Message], earlier_steps: list[Message]) -> list[Message]:
        """The steps taken, and then the answer."""
        if engine := self._agent.engine:
            given = await asyncio.to_thread(self._assembled, engine, prompt, given)
        place = 1 if given[0].role == "system" else 0
        self._history = EMPTY.plus([*given[:place], _system(prompt), *given[place:], *earlier_steps])
        start = len(self._history)
        if self._settings.policy != "full":  # earlier turns may have been compacted when they were taken
            self._unbound.update(given)
        notes.note("settings", **self._settings.fields())
        surroundings = LiveSurroundings(self._envelope, self._agent.summariser, self._config)
        builder = RequestBuilder(Setup(self._settings, surroundings))

        for _ in range(self._agent.limit):
            view = await asyncio.to_thread(builder.view, self._history)  # it may wait for a summary
            compacted = builder.compacts(self._history)
            calls = self._add(await self._model.ainvoke(self._request(view), self._config)).tool_calls
            if not calls:
                return self._history.since(start)
            results = await asyncio.gather(*(self._answer(call, compacted) for call in calls))
            for call, result in zip(calls, results, strict=True):
                self._reuse.remember(call, result)
                self._add(tool_message(result))
        raise GraphIterationLimitError(self._agent.limit, (call.name for call in calls))

    def _request(self, view: View) -> list[BaseMessage]:
        """Some models refuse a thinking block once the messages before it have changed, so those are left out."""
        messages = self._translator.theirs(view)
        if not self._binds_thinking:
            return messages
        _, removed, added = view.diff(self._sent)
        if removed:
            self._unbound.update(added)
        self._sent = view
        return [
            without_thinking(own) if ours in self._unbound else own for ours, own in zip(view, messages, strict=True)
        ]

    def _add(self, original: BaseMessage) -> Message:
        self._history = self._history.plus([self._translator.ours(original)])
        return self._history.last

    async def _answer(self, call: ToolCall, compacted: bool) -> ToolResult:
        began = time.perf_counter()
        earlier = self._reuse.earlier(call) if compacted else None
        result = capped(earlier or await self._toolbox.answer(call, self._config), self._settings)
        seconds = round(time.perf_counter() - began, 6)
        notes.note("tool_run", id=call.id, seconds=seconds, failed=result.failed, reused=bool(earlier))
        if self._agent.trace_tools:
            outcome = "failed" if result.failed else "ran"
            how = "reused" if earlier else outcome
            print(f"{how:<7}{call.name}({call.arguments}): {counted(len(result.text), 'character')}", flush=True)
        return result

    def _assembled(self, engine: ContextEngine, prompt: str, given: list[Message]) -> list[Message]:
        """The caller's messages with the engine's layers, less the turns that it trims. Sets the loop's budget."""
        settings = self._settings
        own = copy(engine)
        turns = Turns(own, self._envelope.tools, given)
        # The engine does not count the caller's system messages. The policy cannot tell them from layers, and does.
        uncounted = sum(engine.count_tokens(message.text) for message in turns.steps.pinned)
        if settings[knobs.BUDGET]:
            own.budget = max(1, settings[knobs.BUDGET] - uncounted)
        system, start, report = turns.fit(prompt)
        engine.last_report = report
        notes.note("layers", layers=[*report.layers, *report.dropped])
        if uncounted and not (settings[knobs.BUDGET] or settings[knobs.MAX_TOKENS]):
            settings = settings.having({knobs.MAX_TOKENS: loop_tokens(report)})
        self._settings = settings.having({knobs.BUDGET: own.budget + uncounted})
        return [*turns.steps.pinned, *map(_system, system), *turns.earlier[start:], *turns.run()]


def _system(text: str) -> Message:
    return Message("system", (Text(text),))
