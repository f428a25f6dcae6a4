"""The length of a text in tokens, from vocabularies that ship with the package."""

from __future__ import annotations

import re
import threading
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits

import msgspec

from sessions.errors import InputError

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_VOCABULARIES = {
    "o200k_base": (
        0x8E0AD5C9,
        # tiktoken's pattern. With all but the look-ahead in one group, a match takes one search and not several.
        rf"(?:{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+)|\s+(?!\S)|\s+",
    ),
    "cl100k_base": (
        0xE2694848,
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    ),
}
"""By encoding: the CRC-32 of its file, and the pattern that splits a text."""

# No token spans one of these places, so the counts of the two sides add up.
_CUT = r'(?:(?<=\n)(?=[^\s/])|(?<=\S)(?= )|(?<=[A-Za-z0-9])(?=[",:;]))'
_CHUNK_CHARS = 256
_LONGEST_CHUNK = 100_000  # tiktoken panics on a million spaces, so a run with no such place is cut anyway
_chunks = re.compile(
    rf"(?s).{{{_CHUNK_CHARS}}}.{{0,{_LONGEST_CHUNK}}}?{_CUT}"
    rf"|.{{1,{_CHUNK_CHARS}}}(?<=\S)(?= )"  # the last word stands alone, so that adding a newline recounts only that
    rf"|.{{1,{_LONGEST_CHUNK}}}"
).findall
_line_end = re.compile(r"\n(?=[^\s/])").search

SAMPLED_FROM = 512
_WINDOW_CHARS = 48
_WINDOW_EVERY = 1024
_FEWEST_WINDOWS = 8
_MOST_WINDOWS = 64
_SPLIT_TOKENS = 0.7  # what a window gains on average by starting and ending inside a token

_GUESS_SAMPLE = 192


def _byte_weights() -> bytes:
    """For each byte of UTF-8, the hundredths of a token that it adds on average in agents' conversations."""
    weights = bytearray([53] * 128 + [0] * 64 + [30] * 32 + [76] * 16 + [150] * 16)  # punctuation; by a first byte
    for characters, weight in ((ascii_lowercase, 21), (ascii_uppercase, 34), (digits, 63), (" ", 11), ("\t\r\n", 70)):
        for character in characters:
            weights[ord(character)] = weight
    return bytes(weights)


_HUNDREDTHS = _byte_weights()
_counters: dict[str, Callable[[str], int]] = {}
_loading = threading.Lock()


def count(text: str, encoding: str = "o200k_base") -> int:
    """Special tokens count as the text that spells them, and a lone surrogate as U+FFFD.

    Long texts are counted in remembered chunks, laid out from the end of the first line. An excerpt of a text that
    was counted before therefore costs only its two ends, even behind a label.
    """
    counter = _counters.get(encoding) or _load(encoding)
    if len(text) <= _CHUNK_CHARS:
        return counter(text)
    start = found.end() if (found := _line_end(text)) else 0
    return sum(map(counter, _chunks(text, 0, start) + _chunks(text, start)))


def estimate(text: str) -> int:
    """`count`, for a long text scaled up from evenly spread windows. For models whose own tokenizer is not public."""
    if len(text) <= SAMPLED_FROM:
        return count(text)
    windows = min(max(len(text) // _WINDOW_EVERY, _FEWEST_WINDOWS), _MOST_WINDOWS)
    stride = len(text) // windows
    first = (stride - _WINDOW_CHARS) // 2
    sample = "".join([text[at : at + _WINDOW_CHARS] for at in range(first, first + stride * windows, stride)])
    counter = _counters.get("o200k_base") or _load("o200k_base")
    return round((counter(sample) - _SPLIT_TOKENS * windows) * len(text) / len(sample))


def guess(text: str) -> float:
    """About as many as `count` gives, judged by the kinds of characters alone. It needs no vocabulary."""
    return sum(text.encode(errors="replace").translate(_HUNDREDTHS)) / 100


def guess_from_sample(text: str) -> float:
    """`guess`, for a long text scaled up from evenly spread characters."""
    if len(text) <= 2 * _GUESS_SAMPLE:
        return guess(text)
    stride = len(text) // _GUESS_SAMPLE | 1  # odd, so that columns of even width do not mislead it
    sample = text[::stride]
    return guess(sample) * len(text) / len(sample)


def encoding_for(model: str) -> str:
    """The model's own encoding if it has a public one, else the one that estimates start from."""
    return "cl100k_base" if re.search(r"gpt-(3\.?5|4(?![o.\d]|-1\b))", model.lower()) else "o200k_base"


def _load(encoding: str) -> Callable[[str], int]:
    with _loading:
        if encoding not in _counters:
            import tiktoken

            checksum, pattern = _VOCABULARIES[encoding]
            ranks = _ranks(Path(__file__).with_name("vocabulary") / f"{encoding}.msgpack", checksum)
            encode = tiktoken.Encoding(
                encoding, pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
            ).encode_ordinary
            ranks.clear()  # tiktoken has made its own copy, and would keep these 25 MB only for pickling
            _counters[encoding] = lru_cache(maxsize=1 << 16)(lambda chunk: len(encode(chunk)))
        return _counters[encoding]


def _ranks(path: Path, checksum: int) -> dict[bytes, int]:
    data = path.read_bytes()
    if zlib.crc32(data) != checksum:
        raise InputError(f"{path} is not the vocabulary that ctxinspect ships; reinstall ctxinspect")
    return msgspec.msgpack.decode(data, type=dict[bytes, int])
