"""What a value looks like on its own: made by a machine, chosen as a password, or an ordinary name."""

import re
from collections.abc import Callable, Iterable
from functools import cache

SecretSpan = tuple[int, int]
Rule = Callable[[bytes, int], list[SecretSpan]]
"""Where one secret stands, given the text and the position of a cue. A private key has a span for each line."""
LooseRule = Callable[[bytes, int], Iterable[SecretSpan]]
"""The same for a cue that may give several secrets away. What it finds counts only where no `Rule` found anything."""

LONGEST = 20_000
"""How far from its cue a secret may end."""

_RUNS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ALPHABET = re.compile(rb"[\w+/=.%~:|-]+")
_HEXADECIMAL = re.compile(rb"(?i)(0x)?[\da-f-]{16,}")
_NO_SECRET = re.compile(
    rb"""(?x) \d{4}-\d\d-\d\d | v?\d+\.\d+ | [\d.,:/+-]+ [A-Za-z%]{0,5} $           # a date, a version or an amount
    | [\w.+-]+ @ [a-z\d-]+ (\.[a-z\d-]+)* \.[a-z]{2,} $                              # an address
    | (?i: (call|toolu|srvtoolu|msg|req|resp|chatcmpl|run|sha\d+|pk|pub) [_:-] )     # an id, a hash or a public key
    | [\w./-]+ \.[a-z]{1,5} (:\d+)* $                                                # a file or a host
    | (~|\.\.?)?/[a-z_.-]{3,}/ | \w+:// | // | arn:
    | .* (a-z|A-Z|0-9)                                                               # a pattern"""
)
KEY_IN_CODE = re.compile(rb"(?=[A-Za-z_][\w.]{0,60}$).*([\da-z](Key|Token|Auth|Cred)|_(key|token|auth|cred))")
"""A class or variable that is named after a key, such as `Ed25519PrivateKey`."""
_ATTRIBUTE = re.compile(rb"[A-Za-z_]+\d?(\.[A-Za-z_]+)+")
_WORD = re.compile(rb"(?i)(?=.*[aeiouy])(?!.*([^aeiouy]{5}|q[^ul]|j[^aeious]|[xzv][^aeiouyctpz]))[a-z]{4,}")
"""Letters that can be spoken."""
_CODE_NAME = re.compile(rb"[A-Za-z_][\w.]*|[a-z][a-z\d/-]*")
_MEETS_PASSWORD_RULES = re.compile(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!#$^&*@])[A-Za-z\d][\w!#$%^&*@-]{7,39}")
_ALGORITHM = re.compile(
    rb"(?i)sha-?\d|md5|latin-?1|base\d\d|b64|utf-?\d|aes-?\d|[rhe]s\d{3}|argon2|pbkdf2|oauth\d|x509|int\d|pkcs|25519|python\d"
)


@cache
def compiled(pattern: str) -> re.Pattern[bytes]:
    """A rule's pattern. It is compiled at its first use, since most cues never occur."""
    return re.compile(pattern.encode())


def classes_of(patterns: dict[bytes, bytes]) -> bytes:
    """A table for `bytes.translate`, which turns a character into the mark whose pattern it matches, or a blank.

    `bytes.find` on such a copy is many times quicker than a regular expression on the text.
    """
    table = bytearray(b" " * 256)
    for mark, pattern in patterns.items():
        for character in re.findall(pattern, bytes(range(256))):
            table[ord(character)] = ord(mark)
    return bytes(table)


def is_random(value: bytes, shortest: int = 16) -> bool:
    """Whether this could be a generated key: its kinds of character change far more often than those of a name do."""
    if len(value) < shortest or not _ALPHABET.fullmatch(value) or _NO_SECRET.match(value):
        return False
    if _HEXADECIMAL.fullmatch(value):
        return True
    if KEY_IN_CODE.match(value) or _ATTRIBUTE.fullmatch(value):
        return False
    runs = _RUNS.findall(value)
    size = sum(map(len, runs))
    in_words = sum(len(run) for run in runs if _WORD.fullmatch(run))
    numbers = sum(run.isdigit() for run in runs)
    if value.islower() or value.isupper():  # its runs of letters are long, and more often pass for words
        is_unbroken = max(map(len, re.split(rb"[_./:-]", value))) >= 12
        return is_unbroken and (numbers >= 3 or (numbers == 2 and in_words < 0.4 * size))
    longest_mean_run = 4.5 if numbers else 3.5
    return size > 0 and in_words < 0.55 * size and size < longest_mean_run * len(runs)


def is_of_both_cases(value: bytes) -> bool:
    """Whether capitals and small letters each make up a good part of it, as they do in no name or hash."""
    capitals = len(re.findall(rb"[A-Z]", value))
    small = len(re.findall(rb"[a-z]", value))
    return min(capitals, small) * 5 >= len(value)


def is_chosen(value: bytes, quoted: bool) -> bool:
    """Whether this could be a person's password, as `Summer2024!` could. In quotes, it cannot be a name in code."""
    if len(value) < 6 or _NO_SECRET.match(value) or _ALGORITHM.search(value) or not re.search(rb"[A-Za-z]", value):
        return False
    if not re.search(rb"\d|[A-Za-z][!@#$%^&*]+[A-Za-z]|[a-z][!#$]$", value):
        return False
    if quoted or not _CODE_NAME.fullmatch(value):
        return True
    return bool(re.search(rb"\d\d$|[A-Za-z]\d+[a-z]|\d[A-Za-z]+\d", value)) and not re.search(rb"[._/]", value)


def is_plainly_a_password(value: bytes) -> bool:
    """Whether this has all that a password rule asks for, which nothing else in a text has."""
    return bool(_MEETS_PASSWORD_RULES.fullmatch(value)) and not _NO_SECRET.match(value)
