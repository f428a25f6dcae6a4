"""How a program that is no Python script is started so that it calls its model through the proxy."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Launch(NamedTuple):
    """A command that is about to be started."""

    words: tuple[str, ...]
    environment: Mapping[str, str]
    directory: Path

    def folder(self, variable: str, in_home: str) -> Path:
        """The folder that a variable names, or else this one in the user's home."""
        return Path(self.environment.get(variable) or Path.home() / in_home)

    def values_of(self, *options: str) -> list[tuple[int, str]]:
        """Each value of these options, as in `-o VALUE` and `--option=VALUE`, with the place of the word after it."""
        found = []
        for place, word in enumerate(self.words):
            if word == "--":
                break
            if word in options and place + 1 < len(self.words):
                found.append((place + 2, self.words[place + 1]))
            elif "=" in word and word.partition("=")[0] in options:
                found.append((place + 1, word.partition("=")[2]))
        return found

    def with_words(self, place: int, *words: str) -> Launch:
        return self._replace(words=(*self.words[:place], *words, *self.words[place:]))

    def with_variables(self, variables: Mapping[str, str]) -> Launch:
        return self._replace(environment={**self.environment, **variables})


Via = Callable[[str], str]
"""From the base URL that a program would call to the proxy's URL that stands for it."""
Redirect = Callable[[Launch, Via], Launch]
"""Changes a launch, and no file, so that the program calls the proxy. Raises `InputError` if it cannot."""


class Client(NamedTuple):
    """A harness that is a program of its own."""

    program: str
    """The name of its command."""
    redirect: Redirect


def json_object(source: Path | str) -> dict[str, Any]:
    """A client's settings, from a file or a text. What is missing or broken is for the client to complain of."""
    try:
        value = json.loads(source.read_bytes() if isinstance(source, Path) else source)
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def table(settings: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """The settings under these nested keys, or none."""
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, Mapping) else {}
    return settings
