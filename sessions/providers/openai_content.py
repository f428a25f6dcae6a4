"""The content blocks of OpenAI's two APIs."""

from collections.abc import Iterable
from typing import Any

from sessions.model import Opaque, Part, Rope, Text
from sessions.providers.markers import cache_marker
from sessions.providers.parts import media, opaque, reasoning, text_or_block
from sessions.providers.values import Json, dig, listed, string


def decode_content(content: Any) -> list[Part]:
    return [part for block in listed(content) if (part := _part(block)) != Text("")]


def encode_content(parts: Iterable[Part], text_type: str, cache_seconds: int = 0) -> str | list[Json]:
    """The parts that are neither calls nor results: a plain string where that says it all."""
    pieces = [piece for part in parts if isinstance(part, (Text, Rope, Opaque)) and (piece := text_or_block(part))]
    if not pieces:
        return ""
    if len(pieces) == 1 and isinstance(pieces[0], str) and not cache_seconds:
        return pieces[0]
    blocks = [{"type": text_type, "text": piece} if isinstance(piece, str) else piece for piece in pieces]
    if cache_seconds:
        blocks[-1] |= cache_marker(cache_seconds)
    return blocks


def texts(blocks: Any) -> str:
    """The text of a string or of a list of blocks."""
    found = (block if isinstance(block, str) else dig(block, "text") for block in listed(blocks))
    return "\n\n".join(string(text) for text in found if text)


def _part(block: Any) -> Part:
    if not isinstance(block, dict):
        return Text(string(block))
    match kind := block.get("type"):
        case "text" | "input_text" | "output_text":
            return Text(string(block.get("text")))
        case "refusal":
            return Text(string(block.get("refusal")))
        case "image_url" | "input_image" | "computer_screenshot":
            address = dig(block, "image_url.url") or block.get("image_url")
            return media("image", block, data=address, name=block.get("file_id"))
        case "image":
            return media("image", block, data=dig(block, "source.data") or block.get("data"))
        case "input_audio":
            audio = block.get("input_audio") or block
            return media("audio", block, mime=f"audio/{audio.get('format', '')}", data=audio.get("data"))
        case "file" | "input_file":
            file = block.get("file") or block
            data = file.get("file_data") or file.get("file_url")
            return media("file", block, data=data, name=file.get("filename") or file.get("file_id"))
        case "thinking" | "reasoning":
            return reasoning(block, texts(block.get(kind) or block.get("text")))
        case None:
            return Text(string(block.get("text", block)))
    return opaque("other", string(kind), block)
