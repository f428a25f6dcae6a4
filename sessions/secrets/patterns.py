"""Spots secrets by their shape, or by the words before them.

One pass looks for every rule's cue, and a rule is tried only where its cue stands. Rules read a copy of the text with
one byte to a character, and allow for backslashes before quotes, so that they work inside JSON strings too.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from sessions.secrets import named

Span = tuple[int, int]
Rule = Callable[[bytes, int], list[Span]]
"""Where one secret stands, given the text and the position of a cue. A private key has a span for each line."""

_KEYS = {
    "sk-": r"[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    "sk_ rk_live_ rk_test_ whsec_": r"\w{20,}",  # Stripe, ElevenLabs
    "gsk_ xai- pplx- r8_ hf_ fw_ csk- nvapi- tgp_v1_ pcsk_ tvly- lsv2_ jina_ e2b_": r"[\w-]{24,}",  # model hosts
    "AKIA ASIA ABIA ACCA": r"[A-Z0-9]{16}\b",
    "ABSK bedrock-api-key-": r"[A-Za-z0-9+/]{60,}=*",
    "AIza GOCSPX-": r"[\w-]{24,}",
    "ya29. 1//0": r"[\w.-]{30,}(?<!\.)",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"\w{20,}",
    "glpat- gldt- glrt- glptt- glsa_ glc_": r"[\w-]{20,}(?:\.\w\w\.\w+)?",  # GitLab, Grafana
    "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-": r"\d[\w-]{15,}",
    "npm_ shpat_ shpss_ shpca_ dop_v1_ doo_v1_ sbp_ lin_api_ ntn_ dapi AGE-SECRET-KEY-": r"[A-Za-z0-9]{30,}",
    "pypi-Ag dckr_pat_ sb_secret_ hvs. hvb. dp.pt. dp.st. PMAK- figd_ sq0atp- sq0csp- xkeysib-": r"[\w-]{20,}",
    "ATATT3 sntrys_ sntryu_": r"[\w=+/-]{40,}",
    "SG.": r"[\w-]{16,}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,}\.[\w-]{2,}\.[\w-]*(?:\.[\w-]+\.[\w-]+)?",  # JSON web tokens
    "LS0tLS1CRUdJTi": r"(?:BSU0Eg|BQUklW|BFQyBQ|BPUEVO)[A-Za-z0-9+/]{40,}=*",  # a private key in base64
}
"""Keys that say what they are: their openings, and what follows."""

_QUOTE = r"""\\*["']"""
_ARGUMENT = rf"""(?:{_QUOTE}([^"'\n]{{3,200}}?)\\*["']|([^\s"'\\<$-][^\s"'\\]{{2,200}}))"""
_OPTIONS = r"[^\n|;&]{0,200}?\s"
_SAID = r"""[`"'*]*(?=[^\s`"']*[A-Za-z])(?=[^\s`"']*\d)([^\s`"'\\(=]{%d,200}(?<![.,;:)*]))(?![\w(=])"""
_PLACES = {
    "://": r"://[^\s/:@\"'<>]{0,200}:(?!\d+[/?#])([^\s/\"'<>]{1,300}|[^\s@\"'<>]{1,100})@[\w\[]|://(\w{20,300}):?@\w",
    r":\/\/": r":\\/\\/[^\s/:@\"']{0,200}:([^\s/\"']{1,300})@\w",
    "bearer": r"(?i:bearer)(?: +|%20)(?=[\w.~+/-]*(?:\d|[a-z][A-Z]\w*[a-z][A-Z]))([\w.~+/-]{8,}(?<!\.)=*)",
    "basic ": r"Basic +(?=[A-Za-z0-9+/]*[\d=])(?=\w*[a-z]\w*[A-Z])([A-Za-z0-9+/]{12,}=*)",
    "authorization": rf"(?i:authorization)(?:{_QUOTE})?\]? ?[:=] *(?:{_QUOTE})?"
    r"(?i:bearer|basic|token|bot|key|apikey|ssws) +([\w.~+/:=-]{8,})",
    "cookie": rf"(?i:cookie)(?:{_QUOTE})?: *(?:{_QUOTE})?[\w.-]+=((?:[^\s;]*; [\w.-]+=)*[\w%.+/=:-]{{16,}})",
    "hooks.slack.com/|/api/webhooks/": r"(?:hooks\.slack\.com/\w+/\w+|/api/webhooks)/\w+/([\w-]{20,})",
    "akia|asia": r"A[KS]IA[A-Z0-9]{16}\W[^\n]{0,40}?\n?[^\n]{0,40}?(?<![\w/+])"  # AWS's secret, after its id
    r"(?=\S*[a-z])(?=\S*[A-Z])([A-Za-z0-9/+]{40})(?![\w/+])",
    ":aa": r"(?<=\d{8}):(AA[\w-]{30,})",  # Telegram
    "curl ": rf"curl{_OPTIONS}(?:-u|--user)[ =]?(?:{_QUOTE})?[^\s:]{{1,80}}:([^\s\"'\\]{{3,200}})",
    "mysql|mariadb": rf"(?:mysql|mariadb)\w{{0,10}}(?= -| \w+ -){_OPTIONS}-p{_ARGUMENT}",
    "sshpass |login -|mongo": rf"(?:sshpass|login|mongo(?:sh|dump|restore))(?= -){_OPTIONS}-p ?{_ARGUMENT}",
    "redis-cli ": rf"redis-cli{_OPTIONS}-a {_ARGUMENT}",
    "identified ": r"(?i:identified (?:with \w+ )?by) '([^'\n]{3,200})'",
    "password '": r"(?:PASSWORD|(?<=with )password) '([^'\n]{3,200})'",
    "password |passphrase ": r"(?i:pass(?:word|phrase)(?: for [\w@.-]{1,40})?(?: is| was| to| is now)?):? " + _SAID % 6,
    "key is|token is|secret is": r"(?i:(?:(?:(?<=api )|(?<=access )|(?<=secret ))key|token|secret) is):? " + _SAID % 16,
}
"""Places where a secret stands: the cues, and a pattern whose last matching group is the secret."""

_LONGEST = 20_000
_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")
_WORD = re.compile(rb"[A-Za-z0-9]")
_RANDOM = re.compile(rb"[A-Z]|\d[a-z]+\d|[a-z0-9]{20}")
_KEY_HEADER = re.compile(rb"(?i)private key(?: block)?-----")
_KEY_LINE = re.compile(rb"(?:(?!-----).){0,120}?(?<![A-Za-z0-9+/])((?:[A-Za-z0-9+/=]|\\+/){16,})", re.S)
_KEY_END = re.compile(
    rb"(?s).{0,80}?(?<![\w+/])((?:[A-Za-z0-9+/]{4}){1,3}|[A-Za-z0-9+/]+=+)[\\\"',+]*\s[^=]{0,80}?-----END"
)


def flattened(text: str) -> bytes:
    """The text with one byte to a character."""
    return text.encode("ascii", "replace")


def spot(text: str) -> Iterator[list[Span]]:
    """Each secret's spans. One secret may be spotted by several rules."""
    flat = flattened(text.replace("…", "\n"))
    if b"\x1b" in flat:
        flat = _COLOUR.sub(lambda found: b" " * len(found[0]), flat)
    if b"\\" in flat:
        flat = flat.replace(b"\\n", b"\n ").replace(b"\\r", b"\n ").replace(b"\\t", b"  ")
    cues, rules = _table()
    first = last = 0
    for number, start, _ in cues.find_matches_as_indexes(flat.lower(), overlapping=True):
        if not first < start < last and (spans := rules[number](flat, start)):
            first, last = spans[0][0], spans[-1][1]
            yield spans


@cache
def _table() -> tuple[BytesAhoCorasick, list[Rule]]:
    table: list[tuple[str, Rule]] = [("private key", _private_key)]
    table += [(cue, _key(re.escape(cue) + rest)) for cues, rest in _KEYS.items() for cue in cues.split()]
    table += [(cue, _place(pattern)) for cues, pattern in _PLACES.items() for cue in cues.split("|")]
    table += [(cue, named.value) for cue in named.CUES]
    cues = BytesAhoCorasick([cue.lower().encode() for cue, _ in table], implementation=Implementation.DFA)
    return cues, [rule for _, rule in table]


def _key(pattern: str) -> Rule:
    compiled = cache(lambda: re.compile(pattern.encode()))

    def rule(flat: bytes, start: int) -> list[Span]:
        if start and _WORD.match(flat, start - 1) and flat[max(0, start - 3) : start - 2] != b"%":
            return []
        if _in_blob(flat, start) or not _RANDOM.search(flat, start, start + 80):
            return []
        found = compiled().match(flat, start, start + _LONGEST)
        return [found.span()] if found and _RANDOM.search(found[0]) else []

    return rule


def _in_blob(flat: bytes, start: int) -> bool:
    """Whether this is the middle of encoded data, where any few letters turn up by chance."""
    before = flat[max(0, start - 80) : start]
    return len(before) == 80 and before.translate(None, b"+/_-").isalnum() and not before.islower()


def _place(pattern: str) -> Rule:
    compiled = cache(lambda: re.compile(pattern.encode()))

    def rule(flat: bytes, start: int) -> list[Span]:
        found = compiled().match(flat, start, start + _LONGEST)
        if not found or named.PLACEHOLDER.match(found[found.lastindex or 0]):
            return []
        return [found.span(found.lastindex or 0)]

    return rule


def _private_key(flat: bytes, start: int) -> list[Span]:
    header = _KEY_HEADER.match(flat, start)
    if not header or b"BEGIN" not in flat[max(0, start - 20) : start]:
        return []
    lines, position = [], header.end()
    while (line := _KEY_LINE.match(flat, position)) and not line[1].islower():
        lines.append(line.span(1))
        position = line.end()
    last = _KEY_END.match(flat, position) if lines else None
    return [*lines, last.span(1)] if last else lines
