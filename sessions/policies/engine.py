"""The context engine: named layers of text, trimmed by priority until they fit a token budget."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sessions.catalog import tokens
from sessions.catalog.windows import window_of
from sessions.errors import InputError

DEFAULT_WINDOW = 128_000

_O200K = ("gpt-5", "gpt-4o", "gpt-4.1", "o1", "o3", "o4")
_LAST = {"conversation": 1, "user_message": 2}
"""The layers that follow the system messages, in their order."""
_SPEAKERS = {"User": "user", "Human": "user", "user": "user", "System": "system", "system": "system"}
_SPEAKERS |= dict.fromkeys(("Assistant", "AI", "assistant"), "assistant")


@dataclass(frozen=True)
class Layer:
    name: str
    priority: int = 5
    """Lower goes first."""
    required: bool = False
    """Never trimmed, even if that leaves the whole over budget."""
    content: str = ""


BUILT_IN = (
    Layer("identity", 10, required=True),
    Layer("tools", 9, required=True),
    Layer("user_message", 10, required=True),
    Layer("flow", 9),
    Layer("prompt_blocks", 8),
    Layer("output_format", 8),
    Layer("context_state", 6),
    Layer("mission", 6),
    Layer("budget", 5),
    Layer("inbox", 4),
    Layer("memory", 3),
    Layer("strategies", 2),
    Layer("conversation", 1),
)


class Said(NamedTuple):
    """One message of the conversation layer."""

    role: str
    text: str


class Conversation:
    """The messages of the conversation layer, with running totals, so that a long chat is counted only once."""

    def __init__(self, count: Callable[[str], int], messages: Iterable[Said] = ()) -> None:
        self.messages: list[Said] = []
        self._count = count
        self._texts = [0]
        self._lines = [0]
        for message in messages:
            self.add(message)

    def add(self, message: Said) -> None:
        self.messages.append(message)
        self._texts.append(self._texts[-1] + self._count(message.text))
        self._lines.append(self._lines[-1] + self._count(_line(message) + "\n"))

    def size(self, start: int = 0) -> int:
        """Of the messages from `start` on, as "User: " and "Assistant: " lines. The counts of such lines add up."""
        if start == len(self.messages):
            return 0
        return self._lines[-2] - self._lines[start] + self._count(_line(self.messages[-1]))

    def covering(self, excess: int) -> tuple[int, int]:
        """How many messages from the front make whole turns whose texts cover `excess`, and what those come to."""
        gone = min(bisect_left(self._texts, excess), len(self.messages))
        while gone < len(self.messages) and self.messages[gone - 1].role != "assistant":
            gone += 1
        return gone, self._texts[gone]


@dataclass(frozen=True)
class LayerReport:
    """What became of each layer."""

    budget: int
    layers: list[dict[str, Any]]
    """The layers that remain: name, priority, tokens (after trimming), required, trimmed and sent."""
    trimmed_layers: list[str]
    """In the order of trimming."""
    dropped: list[dict[str, Any]]
    """The layers of which nothing remains, in the same shape."""

    @property
    def total_tokens(self) -> int:
        return sum(layer["tokens"] for layer in self.layers)

    @property
    def utilization(self) -> float:
        return self.total_tokens / self.budget


class Assembly(NamedTuple):
    system: list[str]
    """The layers to send ahead of the conversation, in order."""
    start: int
    """The first message of the conversation that remains."""
    report: LayerReport


class ContextEngine:
    """Fits instructions, chat history and any other layers into the model's window, less a reserve for the reply."""

    def __init__(
        self, model: str | None = None, *, model_context_window: int | None = None, response_reserve: int = 4096
    ) -> None:
        self.model = model or ""
        name = self.model.rpartition(":")[2]
        listed = window_of(name) if model_context_window is None else None
        self.window = listed.total if listed else DEFAULT_WINDOW
        if model_context_window is not None:
            self.window = model_context_window
        self.budget = min(self.window - response_reserve, listed.input if listed else self.window)
        if self.budget <= 0 or response_reserve < 0:
            raise InputError(
                f"response_reserve must be from 0 to less than the window of {self.window:,} tokens, "
                f"not {response_reserve:,}"
            )
        self.encoding = "o200k_base" if name.startswith(_O200K) else "cl100k_base"
        self.layers = {layer.name: layer for layer in BUILT_IN}
        self.last_report: LayerReport | None = None

    def count_tokens(self, text: str) -> int:
        return tokens.count(text, self.encoding)

    def add_layer(self, name: str, priority: int = 5, content: str = "", required: bool = False) -> None:
        """Add a layer, or replace the one of that name. Priorities run from 0 to 10."""
        self.layers[name] = Layer(name, max(0, min(10, priority)), required, content)

    def set_content(self, name: str, content: str) -> None:
        if name not in self.layers:
            raise InputError(f"there is no layer {name!r}; add it with add_layer, or use {', '.join(self.layers)}")
        self.layers[name] = replace(self.layers[name], content=content)

    def assemble(self, budget_only: Collection[str] = ()) -> list[dict[str, str]]:
        """The messages that fit. Layers named in `budget_only` count, but are left for the caller to send."""
        conversation = Conversation(self.count_tokens, read_conversation(self.layers["conversation"].content))
        system, start, self.last_report = self.fit({}, conversation, budget_only)
        sent = {layer["name"] for layer in self.last_report.layers if layer["sent"]}
        messages = [Said("system", text) for text in system]
        if "conversation" in sent:  # once trimmed it is written anew, and then has only two speakers
            messages += (
                read_conversation("\n".join(map(_line, conversation.messages[start:])))
                if start
                else conversation.messages
            )
        if "user_message" in sent:
            messages.append(Said("user", self.layers["user_message"].content))
        return [{"role": role, "content": text} for role, text in messages]

    def fit(self, content: Mapping[str, str], conversation: Conversation, budget_only: Collection[str]) -> Assembly:
        """Trim the layers, with `content` and `conversation` in place of their own. Changes nothing in the engine."""
        texts = {name: content.get(name, layer.content) for name, layer in self.layers.items()}
        sizes = {name: self.count_tokens(text) for name, text in texts.items() if text}
        sizes["conversation"] = sizes.get("conversation") or conversation.size()
        present = [layer for name, layer in self.layers.items() if sizes.get(name)]
        start, trimmed = self._trim(present, texts, sizes, conversation)
        present.sort(key=lambda layer: _place(layer, budget_only))
        rows = [_row(layer, sizes[layer.name], layer.name in trimmed, layer.name in budget_only) for layer in present]
        system = [texts[row["name"]] for row in rows if row["sent"] and row["name"] not in _LAST]
        remaining = [row for row in rows if row["tokens"]]
        dropped = [row for row in rows if not row["tokens"]]
        return Assembly(system, start, LayerReport(self.budget, remaining, trimmed, dropped))

    def _trim(
        self, layers: list[Layer], texts: dict[str, str], sizes: dict[str, int], conversation: Conversation
    ) -> tuple[int, list[str]]:
        """Cut `texts` and `sizes` to the budget. Gives the first message that remains, and the layers that were cut."""
        excess = sum(sizes.values()) - self.budget
        start = 0
        trimmed = []
        for layer in sorted((layer for layer in layers if not layer.required), key=lambda layer: layer.priority):
            if excess <= 0:
                break
            name = layer.name
            trimmed.append(name)
            if name == "conversation":
                start, saved = conversation.covering(excess)
                sizes[name] = conversation.size(start)
            else:
                texts[name] = self._beginning(texts[name], sizes[name] - excess)
                saved = sizes[name] - self.count_tokens(texts[name])
                sizes[name] -= saved
            excess -= saved
        return start, trimmed

    def _beginning(self, text: str, room: int) -> str:
        """The longest beginning within `room` tokens, and dots that may go over it."""
        if room <= 0:
            return ""
        fits, most = 0, len(text)
        while fits < most:
            middle = (fits + most + 1) // 2
            if self.count_tokens(text[:middle]) <= room:
                fits = middle
            else:
                most = middle - 1
        return text[:fits].rstrip() + "..."


def _place(layer: Layer, budget_only: Collection[str]) -> tuple[int, int]:
    group = -1 if layer.name in budget_only else _LAST.get(layer.name, 0)
    return group, -layer.priority


def _row(layer: Layer, size: int, trimmed: bool, budget_only: bool) -> dict[str, Any]:
    return {
        "name": layer.name,
        "priority": layer.priority,
        "tokens": size,
        "required": layer.required,
        "trimmed": trimmed,
        "sent": not budget_only and size > 0,
    }


def read_conversation(text: str) -> list[Said]:
    """The messages of a text in which lines such as "User: …" and "Assistant: …" open them."""
    messages: list[tuple[str, list[str]]] = []
    for line in plain_lines(text):
        speaker, colon, rest = line.partition(":")
        if colon and speaker in _SPEAKERS:
            if rest:
                messages.append((_SPEAKERS[speaker], [rest.strip()]))
        elif messages:
            messages[-1][1].append(line)
    return [Said(role, "\n".join(lines)) for role, lines in messages]


def plain_lines(text: str) -> list[str]:
    """Without indentation or blank lines, as the conversation layer holds text."""
    return [trimmed for line in text.split("\n") if (trimmed := line.strip())]


def _line(message: Said) -> str:
    return f"{'User' if message.role == 'user' else 'Assistant'}: {message.text}"
