"""The readers, and the choice of one by a file's content."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from sessions.errors import MALFORMED
from sessions.formats.reader import Reader
from sessions.plugins import installed

ENTRY_POINT_GROUP = "ctxinspect.readers"

BUILT_IN: dict[str, tuple[str, ...]] = {
    "claude_code.reader:ClaudeCodeReader": ("parentUuid", "sessionId", "leafUuid", "snapshot"),
    "native.reader:NativeReader": ("format", "writer"),
    "codex.reader:CodexReader": ("payload",),
    "gemini_cli.reader:GeminiCliReader": ("projectHash", "type"),
    "proxy_logs:ClaudeTraceReader": (),
    "proxy_logs:ClaudeTapReader": (),
    "proxy_logs:HarReader": (),
    "wire:WireReader": (),
    "atif:AtifReader": (),
    "mini_swe_agent:MiniSweAgentReader": (),
    "swe_agent:SweAgentReader": (),
    "promptise:PromptiseReader": (),
    "langsmith:LangSmithReader": (),
    "langfuse:LangfuseReader": (),
    "spans.reader:SpanReader": (),
    "message_lists:MessageListReader": (),
}
"""In order of recognition. Each is imported only if those before it decline the file.

One that is slow to import names some members, and is passed over unless a record has one of them.
"""


def reader_for(sample: Sequence[Any]) -> type[Reader] | None:
    """The reader of a file that begins with these parsed records."""
    members = {name for record in sample if isinstance(record, dict) for name in record}
    for reader in _readers(members):
        try:
            if reader.recognises(sample):
                return reader
        except MALFORMED:
            continue
    return None


def _readers(members: set[str]) -> Iterator[type[Reader]]:
    for place, needed in BUILT_IN.items():
        if not needed or members.intersection(needed):
            module, _, name = place.partition(":")
            yield getattr(import_module(f"sessions.formats.{module}"), name)
    yield from installed(ENTRY_POINT_GROUP)
