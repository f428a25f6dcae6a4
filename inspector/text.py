"""Recorded text and figures, made fit to show."""

import re
from pathlib import Path

from sessions.previews import preview

_PICTURES = {code: chr(0x2400 + code) for code in range(0x20)} | {0x7F: "␡"}
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


def printable(text: str) -> str:
    """Text that cannot act on a terminal: every control character but tab and newline is shown as a symbol."""
    return _UNSAFE.sub(lambda found: _PICTURES.get(code := ord(found[0])) or f"\\u{code:04x}", text)


def printable_json(data: bytes) -> bytes:
    """The same JSON with the 8-bit control characters escaped too, which JSON allows and terminals obey."""
    if b"\xc2" not in data:  # far quicker than the pattern
        return data
    return _C1_CONTROL.sub(lambda found: b"\\u%04x" % ord(found[1]), data)


def one_line(text: str, width: int = 200) -> str:
    """The start of some text, printable and on one line."""
    return printable(preview(text, width))


def short_path(path: str | Path) -> str:
    """The path with "~" for the user's home."""
    whole, home = Path(path), Path.home()
    return printable(str("~" / whole.relative_to(home) if whole.is_relative_to(home) else whole))
