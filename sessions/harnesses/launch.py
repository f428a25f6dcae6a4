"""How a program that is no Python script is started so that it calls its model through the proxy."""

from __future__ import annotations

import atexit
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from sessions.errors import InputError


class Launch(NamedTuple):
    """A command that is about to be started."""

    words: tuple[str, ...]
    environment: Mapping[str, str]
    directory: Path

    def folder(self, variable: str, in_home: str) -> Path:
        """The folder that a variable names, or else this one in the user's home."""
        return Path(self.environment.get(variable) or Path.home() / in_home)

    @property
    def folders_upward(self) -> list[Path]:
        """The working folder, and then each one above it."""
        return [self.directory, *self.directory.parents]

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

    def with_last_option(self, option: str, value: str, *aliases: str) -> Launch:
        """With this option after all of its earlier uses, so that it overrides them."""
        place = max((place for place, _ in self.values_of(option, *aliases)), default=1)
        return self._replace(words=(*self.words[:place], option, value, *self.words[place:]))

    def with_variables(self, variables: Mapping[str, str]) -> Launch:
        return self._replace(environment={**self.environment, **variables})


Via = Callable[[str], str]
"""From the base URL that a program would call to the proxy's URL that stands for it."""
Redirect = Callable[[Launch, Via], Launch]
"""Changes a launch, and no file, so that the program calls the proxy. Raises `InputError` if it cannot."""


class Client(Struct, frozen=True):
    """A harness that is a program of its own."""

    program: str
    """The name of its command."""
    redirect: Redirect


def settings_in(source: Path | str) -> dict[str, Any]:
    """A client's settings, from a TOML file or from a file or text of JSON with comments. A missing file has none.

    Raises `InputError` if they cannot be read, since a guess at the address could send a key to the wrong provider.
    """
    import tomllib

    import json5

    try:
        text = source.read_text(encoding="utf-8-sig") if isinstance(source, Path) else source
        if isinstance(source, Path) and source.suffix == ".toml":
            return tomllib.loads(text)
        try:
            value = json.loads(text.strip() or "{}")
        except ValueError:
            value = json5.loads(text)  # far slower, and a client's state file can be large
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        place = source if isinstance(source, Path) else "the client's inline settings"
        raise InputError(f"cannot read {place}, which may say where the client sends its calls: {error}") from error
    return value if isinstance(value, dict) else {}


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings as one, in which a later layer overrides an earlier."""
    whole: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            whole[key] = merged(table(whole, key), value) if isinstance(value, Mapping) else value
    return whole


def private_file(settings: Mapping[str, Any]) -> str:
    """The path of a JSON file that lasts as long as this process. A command line would show its keys to other users."""
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="ctxinspect-settings-", suffix=".json")
    atexit.register(Path(path).unlink, missing_ok=True)
    with open(descriptor, "w", encoding="utf-8") as file:
        json.dump(settings, file)
    return path


def table(settings: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """The settings under these nested keys, or none."""
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, Mapping) else {}
    return settings
