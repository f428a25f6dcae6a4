"""The readers, and the choice of one by a file's content."""

from collections.abc import Iterator, Sequence
from pkgutil import resolve_name
from typing import Any

from sessions.errors import MALFORMED
from sessions.formats.reader import Reader
from sessions.plugins import installed

ENTRY_POINT_GROUP = "ctxinspect.readers"

BUILT_IN = (
    "sessions.formats.claude_code.reader:ClaudeCodeReader",
    "sessions.formats.native.reader:NativeReader",
    "sessions.formats.codex.reader:CodexReader",
    "sessions.formats.gemini_cli.reader:GeminiCliReader",
    "sessions.formats.proxy_logs:ClaudeTraceReader",
    "sessions.formats.proxy_logs:ClaudeTapReader",
    "sessions.formats.proxy_logs:HarReader",
    "sessions.formats.wire:WireReader",
    "sessions.formats.atif:AtifReader",
    "sessions.formats.mini_swe_agent:MiniSweAgentReader",
    "sessions.formats.swe_agent:SweAgentReader",
    "sessions.formats.promptise:PromptiseReader",
    "sessions.formats.langsmith:LangSmithReader",
    "sessions.formats.langfuse:LangfuseReader",
    "sessions.formats.spans.reader:SpanReader",
    "sessions.formats.message_lists:MessageListReader",
)
"""In order of recognition. Each is imported only if those before it decline the file."""


def reader_for(sample: Sequence[Any]) -> type[Reader] | None:
    """The reader of a file that begins with these parsed records."""
    for reader in _readers():
        try:
            if reader.recognises(sample):
                return reader
        except MALFORMED:
            continue
    return None


def _readers() -> Iterator[type[Reader]]:
    yield from map(resolve_name, BUILT_IN)
    yield from installed(ENTRY_POINT_GROUP)
