"""Cut a result as it arrives, as if the tool had returned less."""

import re

from msgspec.structs import replace

from sessions.model import ToolResult
from sessions.policies.settings import Settings
from sessions.policies.wording import Wording
from sessions.tool_calls import failed

_CAP = re.compile(r"\n\n(\[Result cut: showing ([\d,]+) of (\d[\d,]*) characters[^\]\n]*\])\Z")
_OURS = Wording()


def earlier_cap(text: str) -> re.Match[str] | None:
    """The marker on a result that is already capped: its text, the characters kept, and the original length."""
    marker = _CAP.search(text, max(0, len(text) - 400)) if text.endswith("]") else None
    return marker if marker and f"{marker.start():,}" == marker[2] else None


def capped(result: ToolResult, settings: Settings, wording: Wording = _OURS) -> ToolResult:
    limit = settings.cap(result.name)
    if limit is None or len(result.text) <= limit or failed(result):
        return result
    total = len(result.text)
    if marker := earlier_cap(result.text):
        if marker.start() <= limit:
            return result
        total = int(marker[3].replace(",", ""))
    note = wording.capped.format(keep=limit, total=total, cut=total - limit, tool=result.name)
    return replace(result, text=f"{result.text[:limit]}\n\n{note}")


def head_and_tail(text: str, keep: int, marker: str, head_share: float = 0.5) -> str:
    """A text cut to `keep` characters, with a marker in place of its middle."""
    head = int(keep * head_share)
    return text[:head] + marker + text[len(text) - (keep - head) :]
