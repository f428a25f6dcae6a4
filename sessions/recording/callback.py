"""A LangChain callback that meters calls in this process: for notebooks, and for models that are not behind HTTP."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, LLMResult

from sessions.analysis.inspection import Inspection
from sessions.api import load
from sessions.formats.logged.usage import usage_of
from sessions.model import Call
from sessions.providers import APIS
from sessions.recording.paths import new_trace
from sessions.recording.portable.tracefile import as_bytes, encode
from sessions.recording.portable.writer import Exchange, Writer
from sessions.recording.relay import harness_modules
from sessions.recording.saving import save
from sessions.words import counted, dollars

LIMITS = (
    "The messages are LangChain's, in OpenAI's shape, and may differ from the request that the provider received.",
    "A call that was retried shows once.",
)


class TokenMeter(BaseCallbackHandler):
    """Pass it in `config={"callbacks": [meter]}`, to sync, async and concurrent runs alike; then print `table()`.

    `watch` is one or more phrases to follow. With a `path`, the trace is written there as the calls are made.
    """

    run_inline = True

    def __init__(self, watch: str | Sequence[str] | None = None, path: str | Path | None = None) -> None:
        self.watch = [watch] if isinstance(watch, str) else list(watch or ())
        if path is None:
            folder = tempfile.mkdtemp(prefix="ctxinspect-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            path = Path(folder, "trace.jsonl")
        self._writer = Writer(str(new_trace(path).absolute()), harness_modules())
        self._writer.record("session", exact=False, limits=LIMITS)
        self._exchanges: dict[UUID, Exchange | None] = {}

    def inspection(self) -> Inspection:
        """The calls so far, as `sessions.load` would give them."""
        return load(self._writer.path)

    def save(self, path: str | Path) -> None:
        """Write the calls so far as a trace, for `ctxinspect replay`."""
        save(self.inspection().session, path)

    def table(self) -> str:
        """One row for each call, and the totals."""
        run = self.inspection()
        rows = [["call", "msgs", "input", "cached", "output", "cost", "cut", *self.watch, "next"]]
        rows += [self._row(run, index) for index in range(len(run.session.calls))]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
        totals = run.totals
        lines.append(
            f"{counted(totals.calls, 'call')}, {totals.input_tokens:,} input tokens, "
            f"peak {totals.peak_input_tokens:,}, cost {dollars(totals.cost_usd, totals.cost_is_floor)}"
        )
        if any(figures.source != "reported" for figures in run.figures):
            lines.append("~ counted or estimated here, since the model reported no usage")
        return "\n".join(lines)

    def _row(self, run: Inspection, index: int) -> list[str]:
        call, figures = run.session.calls[index], run.figures[index]
        mark = "" if figures.source == "reported" else "~"
        return [
            str(index + 1),
            str(len(call.view)),
            f"{mark}{figures.input_tokens:,}",
            "?" if not call.usage or call.usage.cache_read_tokens is None else f"{call.usage.cache_read_tokens:,}",
            "?" if figures.output_tokens is None else f"{mark}{figures.output_tokens:,}",
            dollars(figures.cost_usd, figures.cost_is_floor),
            str(run.view_count(index).cut),
            *(run.watch(phrase)[index] for phrase in self.watch),
            "".join(character if character.isprintable() else " " for character in _outcome(call)),
        ]

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **details: Any
    ) -> None:
        self._start(convert_to_openai_messages(messages[0]), run_id, details)

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], *, run_id: UUID, **details: Any) -> None:
        self._start([{"role": "user", "content": prompts[0]}], run_id, details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if exchange := self._exchanges.pop(run_id, None):
            first = response.generations[0][0]
            reply = first.message if isinstance(first, ChatGeneration) else AIMessage(first.text)
            exchange.finish_with(None, as_bytes(encode(_completion(reply))))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if exchange := self._exchanges.pop(run_id, None):
            exchange.status = getattr(error, "status_code", None)
            exchange.finish(error)

    def _start(self, messages: Any, run_id: UUID, details: dict[str, Any]) -> None:
        """Of a model's parameters only the name and tools are kept; the rest can hold its key."""
        given, named = details.get("invocation_params") or {}, details.get("metadata") or {}
        model = named.get("ls_model_name") or given.get("model") or given.get("model_name") or ""
        tools = {"tools": given["tools"]} if given.get("tools") else {}
        body = as_bytes(encode({"model": model, "messages": messages, **tools}))
        self._exchanges[run_id] = self._writer.request("/chat/completions", body, {})


def _outcome(call: Call) -> str:
    if call.pending:
        return "waiting"
    if call.error:
        return f"failed: {call.error[:60]}"
    return ", ".join(tool.name for tool in call.tool_calls) or "answer"


def _completion(reply: BaseMessage) -> dict[str, Any]:
    """A reply as the body that Chat Completions would give."""
    about = reply.response_metadata
    message = convert_to_openai_messages([reply])[-1]
    usage = usage_of(getattr(reply, "usage_metadata", None), cache_included=True)
    return {
        "model": about.get("model_name") or about.get("model"),
        "service_tier": about.get("service_tier"),
        "choices": [{"index": 0, "message": message, "finish_reason": about.get("finish_reason")}],
        "usage": usage and APIS["openai-chat"].encode_usage(usage),
    }
