"""Storing a long text as a change to an earlier one, and a stream's events without what they repeat."""

from __future__ import annotations

from itertools import groupby
from typing import Any, Union

TextEdit = list[Union[str, list[int]]]
"""The steps that make a text: a string is itself, and `[start, stop]` is that slice of the earlier text."""

ValuePath = tuple[Union[str, int], ...]

_WORTH_A_SLICE = 24
_SAMPLE = 100


def longest_text(value: Any, path: ValuePath = ()) -> tuple[ValuePath, str]:
    """The longest string in a JSON value, and the keys that lead to it."""
    if isinstance(value, str):
        return path, value
    if not isinstance(value, (dict, list)):
        return path, ""
    children = value.items() if isinstance(value, dict) else enumerate(value)
    found = (longest_text(child, (*path, key)) for key, child in children)
    return max(found, key=lambda pair: len(pair[1]), default=(path, ""))


def with_text(value: Any, path: ValuePath, text: str) -> Any:
    """A copy of the value with this text at that place."""
    if not path:
        return text
    copy = value.copy()
    copy[path[0]] = with_text(value[path[0]], path[1:], text)
    return copy


def shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts share at the start, and how many more at the end."""
    size = min(len(old), len(new))
    head, beyond = 0, size + 1
    while beyond - head > 1:
        middle = (head + beyond) // 2
        if new.startswith(old[head:middle], head):
            head = middle
        else:
            beyond = middle
    tail, beyond = 0, size - head + 1
    while beyond - tail > 1:
        middle = (tail + beyond) // 2
        if new.endswith(old[len(old) - middle : len(old) - tail], 0, len(new) - tail):
            tail = middle
        else:
            beyond = middle
    return head, tail


def edit_between(old: str, new: str) -> TextEdit | None:
    """An edit that is under half the size of the new text, if there is one.

    The shared ends are kept. Between them, so is every line that the old text has there, wherever it has moved.
    """
    head, tail = shared_ends(old, new)
    samples = (new[start : start + _SAMPLE] for start in (len(new) * fifth // 5 for fifth in range(1, 5)))
    if (head + tail) * 2 < len(new) and not any(sample in old for sample in samples):
        return None
    starts: dict[str, int] = {}
    position = head
    for text in old[head : len(old) - tail].splitlines(keepends=True):
        starts.setdefault(text, position)
        position += len(text)

    steps: list[Any] = [[0, head]]
    for text in new[head : len(new) - tail].splitlines(keepends=True):
        if not isinstance(steps[-1], str) and old.startswith(text, steps[-1][1]):
            steps[-1][1] += len(text)
        elif len(text) >= _WORTH_A_SLICE and text in starts:
            steps.append([starts[text], starts[text] + len(text)])
        else:
            steps.append(text)
    steps.append([len(old) - tail, len(old)])

    edit: TextEdit = []
    for literal, group in groupby(steps, key=lambda step: isinstance(step, str)):
        alike = list(group)
        edit += ["".join(alike)] if literal else [step for step in alike if step[0] < step[1]]
    size = sum(len(step) if isinstance(step, str) else _WORTH_A_SLICE for step in edit)
    return edit if size * 2 < len(new) else None


def pack_events(stream: str) -> list[Any]:
    """Neighbouring events of one shape become `{"before", "each", "after"}`. Any other stays a string."""
    separator = "\r\n\r\n" if "\r\n\r\n" in stream else "\n\n"
    *events, rest = stream.split(separator)
    packed: list[Any] = []
    for _, group in groupby(events, key=lambda event: event.count('":') - event.count('\\":')):
        alike = list(group)
        if len(alike) < 3:
            packed += [event + separator for event in alike]
            continue
        before = _common_start(alike)
        rests = [event[len(before) :] for event in alike]
        after = _common_start([text[::-1] for text in rests])[::-1]
        each = [text[: len(text) - len(after)] for text in rests]
        packed.append({"before": before, "each": each, "after": after + separator})
    return [*packed, rest] if rest else packed


def _common_start(texts: list[str]) -> str:
    first = min(texts)
    return first[: shared_ends(first, max(texts))[0]]
