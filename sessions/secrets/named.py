"""Values that are secret because of their name, as in env files, JSON, YAML, XML, code, URLs and command lines."""

import re
from functools import lru_cache
from string import ascii_letters, digits
from typing import Literal, NamedTuple

from sessions.secrets.looks import KEY_IN_CODE, SecretSpan

ENDINGS = (
    *("password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "key_base"),
    *("credential", "credentials", "auth", "authorization", "_pat", "sig", "signature"),
)
"""How a telling name ends."""
_MARKS = ("=", ":", '"', "'", "\\", ">", " =", " :", "  ", "\t", "\n ", "**", "`", "_", "1", "2")
CUES = [*(ending + mark for ending in ENDINGS for mark in _MARKS), *(f"-{ending} " for ending in ENDINGS)]

PLACEHOLDER = re.compile(
    rb"""(?ix) \$[{(] | \$[a-z_]+$ | \$(?-i:[A-Z][A-Z_\d]*)$ | %\w+%$             # a shell's variable
    | <[^>]*>$ | <[a-z_-]+$ | \{\{ | \{[^}]*\}$ | \[.*\]$ | %[(s] | \(\?          # a template or pattern
    | \[not (\ |$) | \*?masked-\d | \*(masked|\d*\*)                              # left out, or masked already
    | [\w-]{0,9}\*{6,}$ | (?P<one>.)(?P=one)*$                               # starred out
    | ([\w-]{1,20}[_-])?(xxxx|\.\.\.) | ([a-z]+\d{0,2}-)+$                        # only an opening
    | (\w+-)* your [_\ -]? ([a-z]+[_\ -])? (api|key|token|secret|password) ([_\ -]?(key|token|here))*$"""
)
"""What stands in for a secret."""

_Form = Literal["setting", "quoted", "bare"]
"""A setting, as in an env file, a URL or an option, is never code. A bare value may be."""
_Need = Literal["anything", "one word", "random"]
"""What a value must be. The less its name tells, the more it must look like a secret."""


class _Name(NamedTuple):
    text: bytes
    need: _Need
    is_option: bool
    is_field: bool
    """Whether it stands in a URL's query or a connection string."""


_ARN = re.compile(rb"arn:\S*$")
_ASSIGNED = re.compile(
    rb"""(?x) (?P<ending> (?i: -?(?:%s) ) ) (?P<variant> \d | (?:_[A-Z\d]+){1,2} )?
    (?:
        (?:\\*["'])? ,? [\s\\]{1,60} (?:\\*["'])? [Vv]alue (?:\\*["'])? (?=:)    # name: ..., value: ...
        | \\*["'] , \\*["'] [Vv]alue \\*["'] | \\*["'] \]? | \*\* | `
    )?
    (?P<mark> :\ [|>][+-]? \\{0,7} \r?\n [ \t]{1,40}                            # a block in YAML
        | [ \t]{0,40} (?: :\ ?str\ ?= | :\*\* | := | => | =(?!=) | :(?!:) ) [ \t]{0,40} | > | ,\ ? | [ \t]{1,40} )
    (?P<escape> \\{0,7} ) (?P<quote> ["'`] )?"""
    % "|".join(sorted(ENDINGS, key=len, reverse=True)).encode()
)
_GETENV = re.compile(rb"""(?i)(getenv|env(iron)?(\.(get|setdefault|fetch))?)\(\\*["']$""")
_NAME_CHARACTERS = f"{ascii_letters}{digits}_.-".encode()
_BARE = re.compile(rb"""(?:[^\s"'`\\]|\\*["'`](?=\w)|\\+(?=[\w/])){1,4000}""")
_BARE_END = re.compile(rb"\.\.\.|</|\):$|[,;)}\]]*$")
_FIELD_END = re.compile(rb"\.\.\.|[&;]\w[\w ]*(=|$)|[,;)}\]]*$")
_QUOTED_END = re.compile(rb"""(\\*)(["'`]|\n|\r|\.\.\.|\Z)""")
_LINE_END = re.compile(rb"""[ \t]*(\\*["'\r\n]|#|$)""")

_PASSWORD = re.compile(rb"(?i)(password|passwd|passphrase|[_.-]pass|(?<!old)pwd|secret)$")
_CREDENTIAL = re.compile(
    rb"(?i)((api|access|secret|private|signing|encryption|master|account|subscription|license|service|role|admin|app"
    rb"|client|auth|hmac)[_.-]?key|key_base|credentials?|authorization|(?<![a-z])auth|[\w-]token)$"
    rb"|(?-i:[A-Z]_KEY|TOKEN)$"
)
_HARMLESS = re.compile(
    rb"(?i)((next|page|continuation|sync|cursor|pagination|[be]os|pad|unk|sep|stop|max|per"
    rb"|input|output|request|idempotency)[_.-]?token"
    rb"|(public|publishable|cache|primary|foreign|partition|sort|idempotency|object|s3|gpg)_?key"
    rb"|_(file|path|endpoint|dir|ur[il]|id|arn|name|type|header|prefix|hash|version|algorithm|ttl|expiry))$"
)
_DESCRIPTION = re.compile(
    rb"(?i)(none|null|true|false|undefined|string|required|optional|redacted|hidden|masked|unset|empty|password|bytes"
    rb"|boolean|number|object|secretstr|incorrect|invalid|missing|expired|include|same-origin)$"
)
_PATH = re.compile(
    rb"(~|\.\.?)/|/([a-z_.-]{3,}|[A-Z][a-z]+)(/|$)|\w+://|[A-Z]:\\|arn:|[\w/-]+\.(json|pem|txt|key|ya?ml)$"
)
_LOOKUP = re.compile(rb"""[A-Za-z_.]+[(\[](["'\\A-Z_]*|[a-z_.]*)[\])]*,?$|(os|process|self|settings|config|env)\.\w""")
"""The only code that is looked for where a setting would stand."""
_CODE = re.compile(
    rb"""(?x) [&*!(]* [A-Za-z_][\w.:]* (?<!\d\d) ([(\[{<]|->)    # a call, an index or a type
    | [&*!(]* [A-Za-z_]\w* (\.\w+)* \.[a-z_][A-Za-z_]*\d? \W*$   # an attribute
    | [&*!(]* [A-Za-z_]+\d{0,3} (\.\w+)* \.[A-Za-z_]+ \W*$       # a constant
    | ([A-Za-z_]+|pass\w+) [,;)]+ :?$                            # a variable among others
    | [\[{(-] | \*\( | [fbr]\\*["']                              # the start of an expression"""
)
_WORDS = re.compile(rb"[A-Za-z_.:/ -]+")
_PHRASE = re.compile(rb"[A-Za-z]{0,19}$|[_./]*[a-z]+([_./-]+[a-z]+([A-Z][a-z]+)*)+_*$")
_SELF_NAMING = re.compile(rb"(?i)pass|pwd|secret|token|key|cred|auth")
_MIXED = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])\S{8}")
_RANDOM = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w+/=.%~-]{12,}$")


def value(flat: bytes, start: int) -> list[SecretSpan]:
    """The value after a name whose last word begins at `start`, if it is a secret."""
    found = _ASSIGNED.match(flat, start)
    name = _name_of(flat, found) if found else None
    if not found or not name:
        return []
    form = _form(found, name)
    first = found.end()
    last = _closing(flat, first, found["escape"], found["quote"]) if found["quote"] else _bare_end(flat, found, name)
    text = flat[first:last]
    if len(text) < 4 or not _suits(name.need, text, form):
        return []
    if PLACEHOLDER.match(text) or _PATH.match(text) or (found["variant"] and not _MIXED.match(text)):
        return []
    if _WORDS.fullmatch(text) and not _words_are_secret(text, form, bool(_LINE_END.match(flat, last))):
        return []
    return [(first, last)]


def _name_of(flat: bytes, found: re.Match[bytes]) -> _Name | None:
    """The whole name, if it is a telling one and what follows it is its value."""
    earlier = flat[max(0, found.start() - 60) : found.start()]
    outside = earlier.rstrip(_NAME_CHARACTERS)
    start = found.start() - len(earlier) + len(outside)
    text = flat[start : found.end("ending")]
    before = outside[-1:]
    is_field = found["mark"] == b"=" and before in (b"?", b"&", b";")
    need = _need(text, found["variant"] or b"", is_field)
    if not need:
        return None
    name = _Name(text, need, text.startswith(b"--"), is_field)

    mark = found["mark"].strip()
    is_default = mark == b"," and found["quote"] and _GETENV.search(flat, max(0, start - 20), start)
    if mark in (b"", b",") and not (name.is_option or is_default):
        return None
    is_verdict = text == b"PASS" and mark == b":"  # as a test runner prints it
    is_closing_tag = mark == b">" and before != b"<"
    return None if is_verdict or is_closing_tag or in_resource_name(flat, start) else name


@lru_cache(maxsize=4096)
def _need(name: bytes, variant: bytes, is_field: bool) -> _Need | None:
    """`None` if the name tells nothing."""
    if _HARMLESS.search(name + variant):
        return None
    if _PASSWORD.search(name):
        return "anything"
    if _CREDENTIAL.search(name):
        return "one word"
    may_tell = is_field or name.startswith(b"--") or name.lower().endswith((b"token", b"pass", b"_pat"))
    return "random" if may_tell else None


def _form(found: re.Match[bytes], name: _Name) -> _Form:
    if found["quote"]:
        return "quoted"
    is_variable = found["mark"] == b"=" and name.text.isupper()
    return "setting" if name.is_option or name.is_field or is_variable or found["mark"] == b">" else "bare"


def _bare_end(flat: bytes, found: re.Match[bytes], name: _Name) -> int:
    """Where a value without quotes ends. Code, or the next option, is no value and ends where it begins."""
    first = found.end()
    bare = None if found["escape"] else _BARE.match(flat, first)
    code = _LOOKUP if _form(found, name) == "setting" else _CODE
    if not bare or code.match(bare[0]) or (found["mark"].isspace() and bare[0].startswith(b"-")):
        return first
    ending = _FIELD_END if name.is_field else _BARE_END
    return next(ending.finditer(flat, first, bare.end())).start()


def _suits(need: _Need, text: bytes, form: _Form) -> bool:
    if need == "anything":
        return text.count(b" ") < 8
    if need == "one word":
        is_one_word = len(text) >= 8 and b" " not in text and not text.isdigit()
        is_code = _PHRASE.match(text) or (form == "bare" and KEY_IN_CODE.match(text))
        return is_one_word and (form == "setting" or not is_code)
    return bool(_RANDOM.match(text))


def in_resource_name(flat: bytes, start: int) -> bool:
    """Whether the name here is part of an ARN, in which `secret:` is followed by a secret's name."""
    return flat[start - 1 : start] == b":" and bool(_ARN.search(flat, max(0, start - 100), start))


def _closing(flat: bytes, first: int, escape: bytes, quote: bytes) -> int:
    """Where a quoted value ends, or was cut. The backslashes before its opening quote tell how deep it is nested."""
    for end in _QUOTED_END.finditer(flat, first, first + 4000):
        if end[2] == quote and len(end[1]) % (2 * len(escape) + 2) == len(escape):
            return end.end(1) - len(escape)
        if end[2] not in (b'"', b"'", b"`"):
            break
    return end.start()


def _words_are_secret(text: bytes, form: _Form, ends_line: bool) -> bool:
    """Plain words may as well be a variable, a label or a sentence."""
    names_itself = bool(_SELF_NAMING.search(text))
    if _DESCRIPTION.match(text) or (names_itself and text.isupper()):
        return False
    if form == "quoted":
        return b" " not in text or not (text[:1].isupper() or names_itself)
    if form == "bare":
        variable = text[:1] == b"_" or (names_itself and (b"_" in text or not text.islower()))
        return len(text) >= 6 and ends_line and not variable
    return True
