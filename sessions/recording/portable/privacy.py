"""What is kept out of a trace: credentials in URLs, request fields, command lines, errors and output."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit, urlunsplit

HIDDEN = "[not recorded]"

_NAME = (
    r"(?:(?:api|access|secret|private|subscription|account|auth|master)[-_]?key|(?<![a-z])key|secret|password|passwd"
    r"|(?<![a-z])token|(?:access|auth|session|refresh|api|bearer)token|authorization|credentials?"
    r"|passphrase|passcode|(?<![a-z])(?:(?:db|ssh|admin|root|user)?(?:pass|pwd|pw)|pat|creds))"
)
_SECRET_NAME = re.compile(_NAME + "$", re.IGNORECASE)
_SECRET_FIELD = re.compile(
    r"(?:headers|authentication|auth_?config|connection_?string|(?:api|access|secret|private)[-_]?key(?:_?string|_id)?"
    r"|secret|password|(?:access|auth|authorization|session|refresh|api|bearer)[-_]?token|authorization|credentials?)$",
    re.IGNORECASE,
)
_FIELD_HINTS = ("header", "auth", "connection", "key", "secret", "password", "token", "credential", "url")
_SCHEMAS = ("properties", "$defs", "definitions", "input_examples")
_KEY = re.compile(
    r"(?<![\w-])(?:sk-[\w*-]{16,}|AIza[\w-]{30,}|(?:gsk|hf|gh[pousr]|github_pat)_\w{20,}|xai-\w{20,}|AKIA[A-Z0-9]{16})"
)
_BEARER = re.compile(r"(?<=[Bb]earer )[\w.~+/=-]{12,}")
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/@:\"]{0,200}:[^\s/@\"]{1,500}(?=@)")
_URL_KEY = re.compile(rf"([?&][\w-]{{0,40}}?(?:{_NAME}|sig|signature)=)[^\s&'\"\\\\]+", re.IGNORECASE)
_QUERY = re.compile(r"(?<=\S)\?[\w.%-]+=[^\s'\")]*")
_ASSIGNMENT = re.compile(
    rf"((?!(?<![\w-])(?-i:PWD)=/){_NAME}[\"']?(?:=|: ?)[\"']?(?:Bearer |Basic )?|(?<!\S)--[\w-]*{_NAME} )[^\s\"']+",
    re.IGNORECASE,
)
_ERROR = re.compile(r'(?<!\\)"error" ?: ?[{"]|"type" ?: ?"error"')
_SHORTEST_SECRET = 8


def bare_url(url: str) -> str:
    parts = urlsplit(url)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))


def secrets_in(named: Iterable[tuple[str, str]]) -> list[str]:
    """The values of those headers, parameters or variables whose names say that they are credentials."""
    values = (value.strip().rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name))
    return [value for value in values if len(value) >= _SHORTEST_SECRET]


def secrets_of_request(url: str, headers: Mapping[str, str]) -> list[str]:
    return secrets_in([*headers.items(), *parse_qsl(urlsplit(url).query)])


def secrets_of_environment() -> list[str]:
    return [value for value in secrets_in(os.environ.items()) if not os.path.isabs(value)]


def clean_text(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    for pattern in (_KEY, _BEARER, _URL_PASSWORD):
        text = pattern.sub(HIDDEN, text)
    return _URL_KEY.sub(rf"\1{HIDDEN}", text)


def clean_error(error: BaseException, secrets: Iterable[str] = ()) -> str:
    """HTTP clients quote the whole URL, and a header that they refuse."""
    text = clean_text(_QUERY.sub("", str(error)), secrets)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def clean_command(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The command line without its credentials, and those that it gave by name."""
    secrets = secrets_of_environment()
    cleaned, named = [], []
    for before, word in zip(["", *words], words):
        if before.startswith("-") and _SECRET_NAME.search(before) and "=" not in before and word[:1] != "-":
            named.append(word)
            cleaned.append(HIDDEN)
        else:
            named += [match[0][len(match[1]) :] for match in _ASSIGNMENT.finditer(word)]
            word = _ASSIGNMENT.sub(r"\1\0", word.replace("\0", ""))
            cleaned.append(clean_text(word, secrets).replace("\0", HIDDEN))
    return cleaned, [value for value in named if len(value) >= _SHORTEST_SECRET]


def may_hold_credentials(json_text: str) -> bool:
    lowered = json_text.lower()
    return any(hint in lowered for hint in _FIELD_HINTS)


def clean_field(name: str, value: Any, found: list[str], hide: bool = False) -> Any:
    """A field of a request without the credentials that it passes on, as for a remote MCP server. They go to `found`.

    A tool's parameter that is merely called "api_key" is part of what the model reads, and stays.
    """
    if name in _SCHEMAS and not hide:
        return value
    hide = hide or bool(_SECRET_FIELD.search(name))
    if isinstance(value, dict):
        return {key: clean_field(key, item, found, hide) for key, item in value.items()}
    if isinstance(value, list):
        return [clean_field(name, item, found, hide) for item in value]
    if isinstance(value, str) and hide:
        found += secrets_in([(name, value)])
        return HIDDEN
    if isinstance(value, str) and name.lower().endswith("url") and re.match(r"\w+://[^\[\]]*[?@]", value):
        parts = urlsplit(value)
        found += [text for text in (parts.query, parts.password) if text and len(text) >= _SHORTEST_SECRET]
        return bare_url(value)
    return value


def clean_reply(text: str, keys: Sequence[str], passed_on: Sequence[str], refused: bool) -> str:
    """A reply may repeat the request's tools, and an error may quote the key. What the model wrote is left alone."""
    for secret in passed_on:
        text = text.replace(secret, HIDDEN)
    if refused:
        return clean_text(text, keys)
    if '"error"' not in text:
        return text
    return "\n".join(clean_text(part, keys) if _ERROR.search(part) else part for part in text.split("\n"))
