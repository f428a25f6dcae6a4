"""The things whose fate is worth following from call to call: tool results and the user's messages."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Literal

from sessions.analysis.transcript import Fetch, Transcript
from sessions.model import Text, ToolCall
from sessions.policies.offload import FETCH_TOOL
from sessions.tool_calls import arguments, signature

_DEEP_FOLDERS = re.compile(r"(?<![\w:/.~])~?/(?:[\w.@-]+/){2,}(?=[\w.@-]+/[\w.@-]+(?![\w./@-]))")


@dataclass(eq=False, slots=True)
class Row:
    """One distinct text. A call repeated with the same result shares a row; a new value gets a row of its own."""

    kind: Literal["result", "user"]
    text: str
    arrived: int
    """The position in the thread of the first call that could have seen it."""
    signature: str = ""
    fetches: list[Fetch] = field(default_factory=list)

    @property
    def tool(self) -> str:
        return self.fetches[0].call.name if self.fetches else ""

    @property
    def label(self) -> str:
        return describe(self.fetches[0].call) if self.fetches else f"user: {_brief(self.text, 60)}"


def describe(call: ToolCall) -> str:
    """A tool call as people say it: `read_log(auth)`."""
    parsed = arguments(call)
    values = parsed.values() if isinstance(parsed, dict) else [parsed]
    telling = (value for value in values if not isinstance(value, bool) and value not in ("", None))
    return f"{call.name or 'unknown tool'}({_brief(', '.join(map(_argument, telling)), 60)})"


def _argument(value: object) -> str:
    """A long path is told by its end."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)[:200]
    return _DEEP_FOLDERS.sub("…/", value[:400]) if len(value) > 32 else value


def _brief(text: str, most: int) -> str:
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


class Rows:
    def __init__(self, transcript: Transcript) -> None:
        self.said: dict[str, Row] = {}
        """The user's texts."""
        self.results: dict[tuple[str, str], Row] = {}
        """By signature and text."""
        self.by_signature: dict[str, list[Row]] = {}
        self.of: dict[Fetch, Row] = {}
        self.arriving: list[list[Fetch]] = [[] for _ in transcript.moments]
        self.all: list[Row] = []
        """In order of arrival."""
        for fetch in transcript.fetches:
            if fetch.arrived is not None:
                self.arriving[fetch.arrived].append(fetch)
        by_text: dict[str, Row] = {}
        for position, moment in enumerate(transcript.moments):
            for fetch in self.arriving[position]:
                assert fetch.result
                # A call whose arguments were not recorded repeats no other.
                key = signature(fetch.call) if fetch.call.arguments else f"{fetch.call.name}(#{len(self.of)})"
                text = fetch.result.text
                row = by_text.get(text) if fetch.call.name == FETCH_TOOL else self.results.get((key, text))
                if row is None:
                    row = self.results[key, text] = by_text[text] = Row("result", text, position, key)
                    self.by_signature.setdefault(key, []).append(row)
                    self.all.append(row)
                row.fetches.append(fetch)
                self.of[fetch] = row
            for part in (part for message in moment.new if message.from_user for part in message.parts):
                if isinstance(part, Text) and part.text not in self.said and _is_speech(part.text):
                    self.said[part.text] = Row("user", part.text, position)
                    self.all.append(self.said[part.text])

    def entry(self, piece: str) -> tuple[list[Row], int]:
        """For a ledger's piece of the form ` tool(arguments) = text`: that call's rows, and where the text starts."""
        end = piece.find(") = ")
        while end >= 0 and piece[1 : end + 1] not in self.by_signature:
            end = piece.find(") = ", end + 1)
        return (self.by_signature[piece[1 : end + 1]] if end >= 0 else []), end + 4

    def wanted(self, fetch: Fetch) -> Row | None:
        """The row that a tool call fetched or, if its result never came, the latest that the same call had."""
        if fetch.arrived is not None:
            return self.of[fetch]
        rows = self.by_signature.get(signature(fetch.call))
        return rows[-1] if rows and (fetch.result is None or fetch.result.text == rows[-1].text) else None


def _is_speech(text: str) -> bool:
    return bool(text) and not text.isspace() and not text.startswith("<system-reminder>")
