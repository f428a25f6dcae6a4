"""A run as one web page that needs no network. `data` gathers what it shows, and its scripts draw that."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from inspector.reports.html.data import page_data
from sessions.analysis.inspection import Inspection
from sessions.jsontext import dumps
from sessions.masking import Masker

_SCRIPTS = (
    "elements.js",
    "messages.js",
    "search.js",
    "call.js",
    "chart.js",
    "list.js",
    "map.js",
    "header.js",
    "page.js",
)


def html(inspection: Inspection, masker: Masker | None) -> Iterator[bytes]:
    """Recorded text enters only as JSON, and the page's policy lets nothing load, and no other script run."""
    style = _read("page.css")
    script = '"use strict";\n' + "".join(map(_read, _SCRIPTS))
    data = page_data(inspection, masker)
    parts = {"style": style, "script": script, "style_hash": _hash(style), "script_hash": _hash(script)}
    before, after = (Template(half).substitute(parts).encode() for half in _read("page.html").split("$data"))
    yield before
    yield from (piece.replace(b"<", b"\\u003c") for piece in _json(data))
    yield after


def _json(data: dict[str, Any]) -> Iterator[bytes]:
    """The texts go one by one, since together they are as large as the run and too much to copy."""
    first, *others = data.pop("texts")
    yield dumps(data).removesuffix(b"}") + b',"texts":[' + dumps(first)
    yield from (b"," + dumps(text) for text in others)
    yield b"]}"


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
