"""Shortens recorded text without giving a secret away.

Masking comes last, and could not recognise a secret that has lost its end or the name that stood before it. So the
secrets are spotted before the cut, and a short text holds each one either whole and recognisable or not at all.
"""

from collections.abc import Callable

_ELLIPSIS = "…"
_CONTEXT = 600
"""How many characters on each side of a preview are read for the words that give a secret away."""
_LONGEST_KEY = 8_000
"""How far back the opening line of a private key may stand."""
_BLANKS_ALLOWED_FOR = 8
"""A line of n characters is made from at most this many times n, since the rest may be blanks."""


def preview(text: str, most: int, start: int = 0) -> str:
    """The text from `start` on, as one line of at most `most` characters, with an ellipsis wherever it was cut."""
    if not start and len(text) <= most and text == _one_line(text):
        return text
    return _short(text, most, start, start + most * _BLANKS_ALLOWED_FOR, _one_line)


def shortened(text: str, most: int) -> str:
    """The beginning of the text with its own line breaks and spacing, in at most `most` characters."""
    return text if len(text) <= most else _short(text, most, 0, most, str)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _short(text: str, most: int, start: int, end: int, tidy: Callable[[str], str]) -> str:
    opening = _ELLIPSIS if start else ""

    def fitted(kept: str) -> str:
        line = opening + tidy(kept)
        return line if len(line) <= most and end >= len(text) else line[: max(0, most - 1)] + _ELLIPSIS

    key_header = text.rfind("-----BEGIN", max(0, start - _LONGEST_KEY), start)
    first = max(0, start - _CONTEXT) if key_header < 0 else min(key_header, max(0, start - _CONTEXT))
    spans = [(first + left, first + right) for left, right in _secret_spans(text[first : end + _CONTEXT])]
    spans = [(left, right) for left, right in spans if left < end and right > start]
    short = fitted(text[start:end])
    if not spans:
        return short

    recognisable = {short[left:right] for left, right in _secret_spans(short)}
    pieces = []
    done = start
    for left, right in sorted(spans):
        if text[left:right] not in recognisable:
            pieces += [text[done:left], _ELLIPSIS]
            done = max(done, right)
    if not pieces:
        return short
    # What moves up into the room that was made has been checked already: a secret there was not recognisable either.
    return fitted("".join([*pieces, text[done:end]])).replace(_ELLIPSIS * 2, _ELLIPSIS)


def _secret_spans(text: str) -> list[tuple[int, int]]:
    from sessions.secrets.patterns import spot  # only now, since most modules that shorten never need to

    return [span for spans in spot(text) for span in spans]
