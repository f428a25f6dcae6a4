"""Cuts a tool's output as Codex does before sending it. The log can hold more than was sent."""

from typing import Any

_BYTES_PER_TOKEN = 4


def as_sent(output: str | list[dict[str, Any]], tokens: int) -> str | list[dict[str, Any]]:
    """The pieces of an output share the limit in their order. Text that comes after it is used up is left out."""
    if isinstance(output, str):
        return _cut(output, tokens)
    sent = []
    omitted = 0
    for piece in output:
        if piece.get("type") != "input_text":
            sent.append(piece)
        elif tokens <= 0:
            omitted += 1
        else:
            sent.append(piece | {"text": _cut(piece["text"], tokens)})
            tokens -= _tokens(len(piece["text"].encode(errors="replace")))
    if omitted:
        sent.append({"type": "input_text", "text": f"[omitted {omitted} text items ...]"})
    return sent


def _cut(text: str, tokens: int) -> str:
    data = text.encode(errors="replace")
    half = max(tokens, 0) * _BYTES_PER_TOKEN // 2
    if len(data) <= 2 * half:
        return text
    head = data[:half].decode(errors="ignore")
    tail = data[len(data) - half :].decode(errors="ignore")
    return f"{head}…{_tokens(len(data) - 2 * half)} tokens truncated…{tail}"


def _tokens(size: int) -> int:
    """Codex's estimate for this many bytes."""
    return (size + _BYTES_PER_TOKEN - 1) // _BYTES_PER_TOKEN
