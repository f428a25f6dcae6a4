"""Recorded text and figures, made fit to show."""

import re

_PICTURES = {code: chr(0x2400 + code) for code in range(0x20)} | {0x7F: "␡"}
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot act on a terminal: every control character but tab and newline is shown as a symbol."""
    return _UNSAFE.sub(lambda found: _PICTURES.get(code := ord(found[0])) or f"\\u{code:04x}", text)


def one_line(text: str, width: int = 200) -> str:
    """The start of some text, printable and on one line."""
    line = " ".join(text[: width * 4].split())
    return printable(line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…")
