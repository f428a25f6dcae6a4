"""The general rule: a value that looks like a secret, close to a telling name, whatever syntax lies between."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from string import ascii_letters, digits

from sessions.secrets.looks import SecretSpan, classes_of, is_chosen, is_plainly_a_password, is_random
from sessions.secrets.named import PLACEHOLDER, in_resource_name
from sessions.secrets.tables import cells_under
from sessions.secrets.telling import SecretKind, kind_named

_REACH = 110
"""How far after its name a value may begin."""
_LONGEST_NAME = 60
"""How far a name may reach on each side of its cue."""
_MOST_WORDS = 9
_MOST_LINES = 3
_LONGEST_VALUE = 4000

_NAME_CHARACTERS = f"{ascii_letters}{digits}_-".encode()
_VALUE_CHARACTERS = classes_of({b"a": rb"[\w+/.%~\\-]", b"!": rb"[!#$^&*@]"})
_TOKEN = re.compile(rb"""(?:[^\s"'`\\()\[\]{}<>,;=|?]|\\+/|\?(?=\w))+(?:={1,2}(?!\\*["']?[\w$]))?""")
_HAS_VALUE = re.compile(rb"[\d!@#$%^&A-Z](?:(?<=[A-Za-z_#!*-].)|(?<=\d)[A-Za-z])")
"""What every secret-looking value has somewhere: a digit, symbol or capital within a word."""
_ENDS_HEADING = re.compile(rb"""[ "'`*\\]{0,8}(?:[|?,;\t\r\n)\]]|(?<=  ))""")
_FILLER = re.compile(
    rb"(?i)(\w*values?|val|str|string|text|char|const|static|final|type|default|sensitive|true|false|secure"
    rb"|[\w-]*securestring|secretstr|secret|data|!?cdata|bytes?|new|optional|none|are|be|to|as|now|set|reset|changed"
    rb"|will|has|been|it|the|my|your|of|for|code|or|get|u8|\d|[bnrufsl]|-\w|--value|--body|\.\w+|\W*)"
)
"""Words that are no more than syntax between a name and its value."""
_ANNOUNCEMENT = re.compile(rb"""(?i)[^\n]* (is|was)|( [\w@.()-]+)+:|[^{}]*[\s"'<]value| for [\w@'%.-]+""")
"""All that follows a name, up to a word that says that the value comes next."""
_OTHER_LABEL = re.compile(
    rb"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:ids?|uu?id|sid|arn|sha\d*|hash|commit|digest|checksum|etag|version|revision"
    rb"|fingerprint|request|trace|session|signature|nonce|name|path|file|branch|index|integrity|public):?$"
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
    rb"""(?x) (?: (?P<json> \\*["']: ) | \\*["'] )? (?:\ \d)? (?:\ is | [?.]\ It's)?
    [\ \t:=,(\[]{0,20} b? [\\"'`]{0,8} (?<![\w-])
    (?P<value> [\w+/~-][\w+/.~-]{18,400}[\w+/~-] ={0,2} ) (?![\w(])"""
)
_LIST_GAP = re.compile(rb"""[\s"'\\]{0,20}[,-][\s"'\\]{0,40}""")
_VALUE_THEN_NAME = re.compile(
    rb"""(?ix) (?: value \\*["']? [:=] \ ? \\*["']? (?P<field> [^\s"'\\]+ ) \\*["']? ,? \s+ \\*["']? (?:name|key)
                   \\*["']? [:=] \ ? \\*["']? [\w/.-]*
               | (?<![^\s`"']) (?P<said> [^\s`"'\\]+ ) [`"'\\]*
                   \ (?:is|as) \ (?:my|the|our|your) \ (?:\w+\ ){0,2} ) $"""
)
_LEADS_TO_NAME = re.compile(rb"""s (?:my|the|our|your) |(?:ame|ey)\\*["']?[:=]""")


def values(flat: bytes, cue: int) -> list[SecretSpan]:
    """The secrets that the name around this cue gives away."""
    start, end, name = _name_around(flat, cue)
    kind = kind_named(name)
    if not kind or in_resource_name(flat, start):
        return []
    if kind == "doubtful":
        return _directly_following(flat, end)
    spans = _following(flat, end, kind) if _may_follow(flat, end, kind) else []
    others = _preceding(flat, start) if _LEADS_TO_NAME.search(flat, start - 30, start) else []
    if _ENDS_HEADING.match(flat, end):
        others += cells_under(flat, (start, end))
    for first, last in others:
        text = flat[first:last]
        is_secret = is_random(text, 12) or (kind == "password" and is_chosen(text, quoted=True))
        if is_secret and not PLACEHOLDER.match(text):
            spans.append((first, last))
    return spans


def _name_around(flat: bytes, cue: int) -> tuple[int, int, bytes]:
    """Where the name starts and ends, and its words. A bare "key" takes the word before it, as in "my API key"."""
    earliest = max(0, cue - _LONGEST_NAME)
    start = earliest + len(flat[earliest : cue + 1].rstrip(_NAME_CHARACTERS))
    after = flat[cue + 1 : cue + _LONGEST_NAME]
    end = cue + 1 + len(after) - len(after.lstrip(_NAME_CHARACTERS))
    name = flat[start:end]
    if name.lower() in (b"key", b"keys") and flat[start - 1 : start] == b" ":
        name = flat[earliest + len(flat[earliest : start - 1].rstrip(_NAME_CHARACTERS)) : end]
    return start, end, name


def _directly_following(flat: bytes, end: int) -> list[SecretSpan]:
    """In JSON, a hexadecimal value of such a name is usually a hash or an id."""
    found = _DIRECT_VALUE.match(flat, end)
    if not found or not is_random(found["value"], 20) or PLACEHOLDER.match(found["value"]):
        return []
    if found["json"] and found["value"].islower():
        return []
    return [found.span("value"), *_rest_of_list(flat, found.end())]


def _may_follow(flat: bytes, end: int, kind: SecretKind) -> bool:
    """A quick look, which spares most names a reading of the words after them."""
    if kind == "password":
        return bool(_HAS_VALUE.search(flat, end, end + _REACH + 20))
    ahead = flat[end : end + _REACH + 20].translate(_VALUE_CHARACTERS)
    return b"a" * 16 in ahead or b"a" * 12 in ahead[:24] or b"a!" in ahead


def _following(flat: bytes, end: int, kind: SecretKind) -> list[SecretSpan]:
    """A generated key may stand a few words on. A chosen password must follow with nothing but syntax between."""
    if _ABOUT_THE_SECRET.match(flat, end):
        return []
    words: list[re.Match[bytes]] = []
    for token in islice(_TOKEN.finditer(flat, end, end + _LONGEST_VALUE), _MOST_WORDS + 1):
        if _looks_secret(token[0]):
            span = _trimmed(flat, *token.span())
            gap = flat[end : span[0]]
            has_placeholder = any(len(each[0]) > 3 and PLACEHOLDER.match(each[0]) for each in (*words, token))
            if has_placeholder or _is_out_of_reach(gap):
                return []
            is_labelled = words and _OTHER_LABEL.search(words[-1][0])
            if not is_labelled and _is_secret(flat, span, gap, kind == "password" and _lead_to_value(flat, end, words)):
                return [span, *_rest_of_list(flat, span[1])]
        if token[0].strip(b":*."):
            words.append(token)
    return []


@lru_cache(maxsize=2**14)
def _looks_secret(token: bytes) -> bool:
    """The first and quickest test, which most words fail."""
    text = token.replace(b"\\", b"").strip(b":*.")
    return is_random(text, 12) or is_chosen(text, quoted=True)


def _lead_to_value(flat: bytes, end: int, words: list[re.Match[bytes]]) -> bool:
    """Whether these words after a name are mere syntax, or end by saying that the value comes next."""
    for word in reversed(words):
        if _ANNOUNCEMENT.fullmatch(flat, end, word.end()):
            return True
        is_tag = flat.endswith(b"<", 0, word.start())
        if not is_tag and not _FILLER.fullmatch(word[0].strip(b":*").rstrip(b".")):
            return False
    return True


def _is_out_of_reach(gap: bytes) -> bool:
    if len(gap) > _REACH:
        return True
    lines = gap.count(b"\n")
    return lines > _MOST_LINES or (lines > 1 and bool(_NEW_PARAGRAPH.search(b"name" + gap)))


def _trimmed(flat: bytes, first: int, last: int) -> SecretSpan:
    """A token without the punctuation of the sentence around it. Quotes say exactly where it begins and ends."""
    if flat[first - 1 : first] in b"\"'`" and flat[last : last + 1] in b"\"'`\\":
        return first, last
    first = last - len(flat[first:last].lstrip(b":*"))
    return first, first + len(flat[first:last].rstrip(b".:*"))


def _is_secret(flat: bytes, span: SecretSpan, gap: bytes, may_be_chosen: bool) -> bool:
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


def _rest_of_list(flat: bytes, position: int) -> Iterator[SecretSpan]:
    while (gap := _LIST_GAP.match(flat, position)) and (token := _TOKEN.match(flat, gap.end())):
        if not is_random(token[0]):
            return
        yield token.span()
        position = token.end()


def _preceding(flat: bytes, start: int) -> list[SecretSpan]:
    """A value that comes first, as in `{"value": …, "name": "API_KEY"}` and "… is my password"."""
    found = _VALUE_THEN_NAME.search(flat, max(0, start - 200), start)
    return [found.span("field" if found["field"] else "said")] if found else []
