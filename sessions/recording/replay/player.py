"""Answers the requests of a rerun from a recording."""

from __future__ import annotations

import os
import re
import shlex
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from sessions import formats
from sessions.analysis.reading import Reading
from sessions.errors import MALFORMED, RERUN_STOPPED, InputError
from sessions.jsontext import dumps, loads
from sessions.masking import Masker
from sessions.metering.meter import Meter
from sessions.model import Call, Usage
from sessions.providers import Decoder
from sessions.providers.splitting import list_key
from sessions.providers.values import dig
from sessions.recording.portable import tracefile
from sessions.recording.portable.compression import decompressed
from sessions.recording.portable.endpoints import (
    is_endpoint,
    is_model_call,
    is_model_socket,
    may_be_model_call,
    unread_api,
)
from sessions.recording.portable.link import Answer
from sessions.recording.portable.privacy import bare_url
from sessions.recording.portable.writer import Writer
from sessions.recording.replay import framing, offer
from sessions.recording.replay.bodies import reply_body
from sessions.recording.replay.hosts import Addresses, placeholder_keys
from sessions.recording.replay.matching import Match, Matcher
from sessions.recording.replay.summaries import placeholder
from sessions.words import call_numbers, counted

_COUNTING = re.compile(r"(/count_tokens|/input_tokens|:countTokens|/count-tokens)$")
_COUNT_NAMES = ("input_tokens", "totalTokens", "inputTokens")


class Player:
    """Serves one rerun, from any thread. Raises `InputError` if the trace has nothing to replay.

    With `live_from`, the recording's call of that number and all later ones go to the real model.
    """

    def __init__(self, trace: str | Path, live_from: int | None = None) -> None:
        session = formats.load(trace)
        self.trace = Path(trace)
        self.live_from = live_from
        self._session = session
        if not any(call.reply for call in session.calls):
            raise InputError(f"{trace} holds no replies")
        if live_from is not None and not 1 <= live_from <= len(session.calls) + 1:
            most = len(session.calls) + 1
            raise InputError(f"--live-from must be from 1 to {most}: {trace} has {counted(most - 1, 'call')}")
        self.environment = {} if live_from else placeholder_keys(session, os.environ)
        """Placeholders for the keys that are missing. A real model needs the real ones, which these would hide."""
        self.failure = ""
        """Why the rerun was stopped."""
        self._matcher = Matcher(session.calls)
        self._decoder = Decoder()
        self._meter = Meter().for_recording(session)
        self._addresses = Addresses(session, os.environ)
        self._lock = threading.Lock()
        self._answers: Counter[str] = Counter()
        self._placeholders: list[int] = []
        self._writer: Writer | None = None
        self._stop: Callable[[], None] = lambda: None
        for call in session.calls:  # now, so that no call of the script waits for it
            self._meter.input_tokens(call)

    @property
    def notice(self) -> str:
        """What to say before the script starts."""
        if self.live_from is None:
            plan = f"answering from {self.trace}. Nothing is sent to a provider."
        else:
            cost = offer.live_cost(Reading().inspect(self._session), self.live_from)
            plan = f"answering from {self.trace} up to call {self.live_from}, then from the real model. {cost}"
        return f"ctxinspect: {plan}\nctxinspect: {offer.TOOLS_RUN_AGAIN}"

    def begin(self, writer: Writer, stop: Callable[[], None]) -> None:
        """`writer` has the new trace. `stop` is called once, if the script falls out of step."""
        self._writer = writer
        self._stop = stop
        writer.record("trace", format="ctxinspect", version=tracefile.RERUN_VERSION)
        writer.record("rerun", replies=str(self.trace.absolute()))

    def outcome(self) -> str:
        """What to say after the script has ended."""
        if self.failure:
            return f"ctxinspect: THE RERUN WAS STOPPED: {self.failure}"
        live = f", {self._answers['live']:,} by the real model" if self.live_from else ""
        lines = [f"{counted(self._answers['recorded'], 'call')} answered from the recording{live}."]
        if self._placeholders:
            lines.append(f"The recording has no summary for {call_numbers(self._placeholders)}: placeholders stood in.")
        if not self._answers["live"] and (left := self._matcher.unserved()):
            lines.append(f"The script never asked for call {left[0].number} of the recording.")
        if self._writer and self._answers:
            command = shlex.join(["ctxinspect", "compare", str(self.trace), self._writer.path])
            lines.append(f"To see what changed: {command}")
        return "\n".join(f"ctxinspect: {line}" for line in lines)

    def answer(self, method: str, url: str, content: bytes, headers: Mapping[str, str]) -> Answer | None:
        """The answer to any request of the script; `None` if it is to be sent."""
        with self._lock:
            try:
                return self._answer(method, url, content, headers)
            except Exception as error:  # whatever went wrong, the request must not be sent
                return self._fail(f"a request to {bare_url(url)} could not be answered: {error!r}")

    def _answer(self, method: str, url: str, content: bytes, headers: Mapping[str, str]) -> Answer | None:
        to_endpoint = is_endpoint(method, url)
        counting = _COUNTING.search(bare_url(url))
        if to_endpoint or counting:  # a tool's own request may be compressed in a way that we cannot undo
            content = decompressed(headers, content)
        if to_endpoint and (request := self._decoded(url, content)):
            self._addresses.add(url)
            return self._play(request, url, content)
        if counting and not self._answers["live"] and (count := self._count(content)):
            return count
        if self.live_from:
            return None
        if is_model_socket(url) or (to_endpoint and may_be_model_call(url, content)):
            return self._fail(f"the script calls a model at {bare_url(url)} in a way that cannot be replayed")
        if url not in self._addresses:
            return None
        text = f"a request to {bare_url(url).removeprefix('//')} was refused: a rerun sends nothing to a provider"
        self._warn(text)
        return framing.refusal(f"ctxinspect: {text}")

    def _decoded(self, url: str, content: bytes) -> Call | None:
        try:
            request = self._decoder.call(content, url=url, pending=True)
        except MALFORMED:
            return None
        url, fields = request.envelope.url, request.envelope.fields
        readable = is_model_call(url, fields, list_key(fields)) and not unread_api(url, fields)
        return request if readable else None

    def _play(self, request: Call, url: str, content: bytes) -> Answer | None:
        if self.failure:
            return self._fail(self.failure)
        number = self._answers.total() + 1
        match = self._matcher.match(request)
        if self._is_live(match):
            self._answers["live"] += 1
            return None
        if match.difference:
            return self._fail(f"call {number} {match.difference}. {self._way_on()}", request)
        if match.recorded:
            self._answers["recorded"] += 1
            source = match.recorded.call
            if match.reworded:
                self._warn("some questions are worded otherwise than in the recording, and got the recorded replies")
            if source.status and source.status >= 400:
                return Answer(source.status, framing.JSON, source.response or b"")
        else:
            self._answers["placeholder"] += 1
            self._placeholders.append(number - 1)
            self._warn(f"call {number} asks for a summary that was not recorded, and got a placeholder")
            source = replace(request, reply=placeholder(request, number))
        body = reply_body(request, source, self._usage(request, source), number)
        if request.envelope.api == "openai-responses":  # a later request may name this reply and not repeat it
            self._decoder.call(content, body, url=url)
        return framing.framed(request, url, body)

    def _is_live(self, match: Match) -> bool:
        if self.live_from is None:
            return False
        if match.recorded:
            return match.recorded.number >= self.live_from
        return self._answers["live"] > 0 or all(each.number >= self.live_from for each in self._matcher.unserved())

    def _way_on(self) -> str:
        left = self._matcher.unserved()
        last_answered = max(number for number, call in enumerate(self._session.calls, 1) if call.reply)
        number = left[0].number if left else last_answered + 1
        return f"To go on with the real model from there, give --live-from {number}."

    def _usage(self, request: Call, source: Call) -> Usage:
        """The input is counted as in a simulation: what was reported, plus the difference between the requests."""
        comparable = not source.pending and not source.view_missing and source.envelope.model == request.envelope.model
        counted_call = replace(request, model=source.model, recorded=source) if comparable else request
        input_tokens = self._meter.input_tokens(counted_call)
        usage = source.usage
        if usage and usage.output_tokens is not None and not usage.output_is_floor:
            return Usage(input_tokens, output_tokens=usage.output_tokens, reasoning_tokens=usage.reasoning_tokens)
        output = sum(self._meter.message_tokens(request, each) for each in source.reply if each.role == "assistant")
        return Usage(input_tokens, output_tokens=output)

    def _count(self, content: bytes) -> Answer | None:
        """Answer a provider's endpoint for counting tokens."""
        try:
            body = loads(content)
            body = dig(body, "generateContentRequest") or dig(body, "input.converse") or body
            request = self._decoder.call({"model": self._session.calls[0].envelope.model, **body}, pending=True)
        except MALFORMED:
            return None
        return Answer(200, framing.JSON, dumps(dict.fromkeys(_COUNT_NAMES, self._meter.input_tokens(request))))

    def _fail(self, text: str, request: Call | None = None) -> Answer:
        """The text may quote the request or the recording, so the secrets of both are masked in it."""
        if not self.failure:
            masker = Masker()
            masker.learn(self._session)
            self.failure, _ = masker.data((text, request))
            self._warn(f"the rerun was stopped: {self.failure}")
            self._stop()
        return framing.refusal(f"{RERUN_STOPPED}: {self.failure}")

    def _warn(self, text: str) -> None:
        if self._writer:
            self._writer.warn(text)
