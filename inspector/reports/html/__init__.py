"""A run as one web page that needs no network. `data` gathers what it shows, and its scripts draw that."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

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


def html(inspection: Inspection, masker: Masker | None) -> bytes:
    """Recorded text enters only as JSON, and the page's policy lets nothing load, and no other script run."""
    style = _read("page.css")
    script = '"use strict";\n' + "".join(map(_read, _SCRIPTS))
    page = Template(_read("page.html")).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        data=dumps(page_data(inspection, masker)).decode().replace("<", "\\u003c"),
    )
    return page.encode()


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
