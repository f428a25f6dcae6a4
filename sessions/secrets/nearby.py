"""The general rule: a value that looks like a secret, close to a telling name, whatever syntax lies between."""

import re
from collections.abc import Iterator

from sessions.secrets.looks import Span, is_chosen, is_plainly_a_password, is_random
from sessions.secrets.named import PLACEHOLDER, in_resource_name
from sessions.secrets.tables import cells_under
from sessions.secrets.telling import SecretKind, kind_named

_REACH = 110
"""How far after its name a value may begin."""
_MOST_WORDS = 9
_MOST_LINES = 3
_LONGEST_VALUE = 4000

_NAME_PART = re.compile(rb"[\w-]*")
_WORD_BEFORE = re.compile(rb"\w+ $")
_TOKEN = re.compile(rb"""(?:[^\s"'`\\()\[\]{}<>,;=|?]|\\+/|\?(?=\w))+(?:={1,2}(?!\\*["']?[\w$]))?""")
_HAS_VALUE = re.compile(rb"\d|[a-z][A-Z]+[a-z]{1,2}[A-Z]|[A-Za-z][!@#$%^&]")
_FILLER = re.compile(
    rb"(?i)(\w*values?|val|str|string|text|char|const|static|final|type|default|sensitive|true|false|secure"
    rb"|[\w-]*securestring|secretstr|secret|data|!?cdata|bytes?|new|optional|none|are|be|to|as|now|set|reset|changed"
    rb"|will|has|been|it|the|my|your|of|for|code|or|\d|[bnrufsl]|-\w|--value|--body|\.\w+|\W*)"
)
"""Words that are no more than syntax between a name and its value."""
_ANNOUNCEMENT = re.compile(rb"""(?i)[^\n]* (is|was)|( [\w@.-]+)+:|[^{}]*[\s"'<]value| for [\w@'%.-]+""")
"""All that follows a name, up to a word that says that the value comes next."""
_OTHER_LABEL = re.compile(
    rb"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:ids?|uu?id|sid|arn|sha\d*|hash|commit|digest|checksum|etag|version|revision"
    rb"|fingerprint|request|trace|session|signature|nonce|name|path|file|branch|index|integrity|public)$"
)
"""What follows such a word belongs to that word, and not to the telling name."""
_ABOUT_THE_SECRET = re.compile(rb"(?i) (count|usage|limit|budget|length|file|hash|type|policy|endpoint|ur[il])s?\b")
"""After a name, such a word makes it the name of something else."""
_NEW_PARAGRAPH = re.compile(rb"[^:\s]\s*?\n ?\r?\n")
_CONTINUED_LINE = re.compile(rb"(?i)^\W*:\s*\n|[:=(\[>]\s*\n\W*(\w+>)?$|value|default")
_LINE_START = re.compile(rb"\n\W*$")
_LINE_END = re.compile(rb"""[`"'\\ }]*(\r?\n|$)""")
_OPENS_ITS_OWN_VALUE = re.compile(rb"""=|["'\\]{0,2}:""")
_DIRECT_VALUE = re.compile(
    rb"""(?x) (?: (?P<json> \\*["']: ) | \\*["'] )? (?:\ \d)? (?:\ is)? [\ \t:=,(\[]{0,20} b? [\\"'`]{0,8} (?<![\w-])
    (?P<value> [\w+/~-][\w+/.~-]{18,400}[\w+/~-] ={0,2} ) (?![\w(])"""
)
_LIST_GAP = re.compile(rb"""[\s"'\\]{0,20}[,-][\s"'\\]{0,40}""")
_VALUE_THEN_NAME = re.compile(
    rb"""(?ix) (?: value \\*["']? [:=] \ ? \\*["']? (?P<field> [^\s"'\\]+ ) \\*["']? ,? \s+ \\*["']? (?:name|key)
                   \\*["']? [:=] \ ? \\*["']? [\w/.-]*
               | (?<![^\s`"']) (?P<said> [^\s`"'\\]+ ) [`"'\\]*
                   \ (?:is|as) \ (?:my|the|our|your) \ (?:\w+\ ){0,2} ) $"""
)
_HINTS_OF_VALUE_BEFORE = re.compile(rb"(?i)value\W.*\W(name|key)\W| [ia]s (my|the|our|your) ", re.S)


def values(flat: bytes, cue: int) -> Iterator[Span]:
    """The secrets that the name around this cue gives away."""
    backwards = flat[max(0, cue - 60) : cue + 1][::-1]
    start = cue + 1 - next(_NAME_PART.finditer(backwards)).end()
    end = next(_NAME_PART.finditer(flat, cue + 1, cue + 60)).end()
    name = flat[start:end]
    if name.lower() in (b"key", b"keys") and (word := _WORD_BEFORE.search(flat, max(0, start - 14), start)):
        name = word[0] + name  # as in "my API key"
    kind = kind_named(name)
    if not kind or in_resource_name(flat, start):
        return
    if kind == "doubtful":
        yield from _directly_following(flat, end)
        return
    yield from _following(flat, end, kind)
    for first, last in (*_preceding(flat, start), *cells_under(flat, (start, end))):
        text = flat[first:last]
        is_secret = is_random(text, 12) or (kind == "password" and is_chosen(text, quoted=True))
        if is_secret and not PLACEHOLDER.match(text):
            yield first, last


def _directly_following(flat: bytes, end: int) -> Iterator[Span]:
    """In JSON, a hexadecimal value of such a name is usually a hash or an id."""
    found = _DIRECT_VALUE.match(flat, end)
    if not found or not is_random(found["value"], 20) or PLACEHOLDER.match(found["value"]):
        return
    if not (found["json"] and found["value"].islower()):
        yield found.span("value")
        yield from _rest_of_list(flat, found.end())


def _following(flat: bytes, end: int, kind: SecretKind) -> Iterator[Span]:
    """A generated key may stand a few words on. A chosen password must follow with nothing but syntax between."""
    if _ABOUT_THE_SECRET.match(flat, end) or not _HAS_VALUE.search(flat, end, end + _REACH + 20):
        return
    only_syntax = True
    label = b""
    for count, token in enumerate(_TOKEN.finditer(flat, end, end + _LONGEST_VALUE)):
        first, last = _trimmed(flat, *token.span())
        gap = flat[end:first]
        text = flat[first:last]
        if count > _MOST_WORDS or _is_out_of_reach(gap) or (len(text) > 3 and PLACEHOLDER.match(text)):
            return
        if not _OTHER_LABEL.search(label) and _is_secret(flat, (first, last), gap, only_syntax and kind == "password"):
            yield first, last
            yield from _rest_of_list(flat, last)
            return
        is_syntax = gap.endswith(b"<") or bool(_FILLER.fullmatch(text))
        only_syntax = (only_syntax and is_syntax) or bool(_ANNOUNCEMENT.fullmatch(flat, end, token.end()))
        label = text or label


def _is_out_of_reach(gap: bytes) -> bool:
    if len(gap) > _REACH:
        return True
    lines = gap.count(b"\n")
    return lines > _MOST_LINES or (lines > 1 and bool(_NEW_PARAGRAPH.search(b"name" + gap)))


def _trimmed(flat: bytes, first: int, last: int) -> Span:
    """A token without the punctuation of the sentence around it. Quotes say exactly where it begins and ends."""
    if flat[first - 1 : first] in b"\"'`" and flat[last : last + 1] in b"\"'`\\":
        return first, last
    first = last - len(flat[first:last].lstrip(b":*"))
    return first, first + len(flat[first:last].rstrip(b".:*"))


def _is_secret(flat: bytes, span: Span, gap: bytes, may_be_chosen: bool) -> bool:
    """`gap` is all that stands between the name and this span."""
    text = flat[slice(*span)].replace(b"\\", b"")
    if len(text) < 6 or flat.startswith(b"(", span[1]):
        return False
    is_continued = b"\n" not in gap or _CONTINUED_LINE.search(gap)
    if is_random(text, 12 if len(gap) < 12 else 16):
        return bool(is_continued or (_LINE_START.search(gap) and _LINE_END.match(flat, span[1])))
    if not is_continued or _OPENS_ITS_OWN_VALUE.match(flat, span[1]):
        return False
    if not may_be_chosen:
        return is_plainly_a_password(text)
    return is_chosen(text, quoted=gap.endswith((b'"', b"'", b"`", b">")))


def _rest_of_list(flat: bytes, position: int) -> Iterator[Span]:
    while (gap := _LIST_GAP.match(flat, position)) and (token := _TOKEN.match(flat, gap.end())):
        if not is_random(token[0]):
            return
        yield token.span()
        position = token.end()


def _preceding(flat: bytes, start: int) -> list[Span]:
    """A value that comes first, as in `{"value": …, "name": "API_KEY"}` and "… is my password"."""
    earliest = max(0, start - 200)
    if not _HINTS_OF_VALUE_BEFORE.search(flat, earliest, start):
        return []
    found = _VALUE_THEN_NAME.search(flat, earliest, start)
    return [found.span("field" if found["field"] else "said")] if found else []
