"""The usage that a session's lines hold, as the bill of a call."""

from __future__ import annotations

from functools import lru_cache

import msgspec
from msgspec import Struct

from sessions.model import Pass, Service, Usage

API = "anthropic"

Billed = tuple[Usage | None, tuple[Pass, ...], Service]


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class OutputDetails(Struct, gc=False):
    thinking_tokens: int | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: int | None = None


class LoggedUsage(Struct, gc=False, omit_defaults=True):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: CacheWrites | None = None
    output_tokens_details: OutputDetails | None = None
    server_tool_use: ServerToolUse | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[LoggedUsage] | None = None
    type: str | None = None
    """Only an iteration has this and the model."""
    model: str | None = None

    def supersedes(self, other: LoggedUsage | None) -> bool:
        """Each line of a reply repeats its usage as it stood then."""
        return other is None or (self.output_tokens or 0) >= (other.output_tokens or 0)


def billed(model: str, logged: LoggedUsage | None, stopped: bool) -> Billed:
    """Until a line gives a reason for stopping, the output count may be the one from the start of the stream.

    Nearly every call is a single pass, which is worth a short cut.
    """
    if logged is None:
        return None, (), Service()
    if logged.iterations and len(logged.iterations) > 1:
        from sessions.providers.anthropic import Anthropic

        return Anthropic().decode_bill(msgspec.to_builtins(logged), model)
    fresh = logged.input_tokens
    read = logged.cache_read_input_tokens
    written = logged.cache_creation_input_tokens
    usage = Usage(
        None if fresh is None else fresh + (read or 0) + (written or 0),
        read,
        written,
        logged.output_tokens,
        logged.cache_creation.ephemeral_1h_input_tokens if logged.cache_creation else None,
        logged.output_tokens_details.thinking_tokens if logged.output_tokens_details else None,
        output_is_floor=not stopped,
        web_searches=logged.server_tool_use.web_search_requests if logged.server_tool_use else None,
    )
    return usage, (), _service(logged.service_tier, logged.speed, logged.inference_geo)


@lru_cache(maxsize=64)
def _service(tier: str | None, speed: str | None, region: str | None) -> Service:
    return Service(tier or "", speed or "", region or "")
