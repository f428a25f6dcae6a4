"""Values that are secret because of their name, as in env files, JSON, YAML, XML, code, URLs and command lines."""

import re
from typing import Literal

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
    | \*?masked-\d | \*(masked|\d*\*) | [\w-]{0,9}\*{6,}$ | (?P<one>.)(?P=one)*$  # masked already
    | (\w+-)*(xxxx|\.\.\.) | ([a-z]+\d{0,2}-)+$                                   # only an opening
    | (\w+-)* your [_\ -]? ([a-z]+[_\ -])? (api|key|token|secret|password) ([_\ -]?(key|token|here))*$"""
)
"""What stands in for a secret."""

_Form = Literal["setting", "quoted", "bare"]
"""A setting, as in an env file, a URL or an option, is never code. A bare value may be."""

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
_NAME = re.compile(rb"[\w.-]*")
_BARE = re.compile(rb"""(?:[^\s"'`\\]|\\*["'`](?=\w)|\\+(?=[\w/])){1,4000}""")
_BARE_END = re.compile(rb"\.\.\.|</|[,;)}\]]*$")
_FIELD_END = re.compile(rb"\.\.\.|[&;]\w[\w ]*(=|$)|[,;)}\]]*$")
_QUOTED_END = re.compile(rb"""(\\*)(["'`]|\n|\r|\.\.\.|\Z)""")
_LINE_END = re.compile(rb"""[ \t]*(\\*["'\r\n]|#|$)""")

_PASSWORD = re.compile(rb"(?i)(password|passwd|passphrase|[_.-]pass|(?<!old)pwd|secret)$")
_CREDENTIAL = re.compile(
    rb"(?i)((api|access|secret|private|signing|encryption|master|account|subscription|license|service|role|admin|app"
    rb"|client|auth|hmac)[_.-]?key|key_base|credentials?|authorization|(?<![a-z])auth|_pat|[\w-]token)$"
    rb"|(?-i:[A-Z]_KEY|TOKEN)$"
)
_HARMLESS = re.compile(
    rb"(?i)((next|page|continuation|sync|cursor|pagination|[be]os|pad|unk|sep|stop|max|per)[_.-]?token"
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


def value(flat: bytes, start: int) -> list[tuple[int, int]]:
    """The value after a name whose last word begins at `start`, if it is a secret."""
    found = _ASSIGNED.match(flat, start)
    if not found:
        return []
    backwards = flat[max(0, start - 60) : start][::-1]
    size = next(_NAME.finditer(backwards)).end()
    name, before = backwards[:size][::-1] + found["ending"], backwards[size : size + 1]
    mark, variant, option = found["mark"].strip(), found["variant"] or b"", name.startswith(b"--")
    default = mark == b"," and _GETENV.search(flat, max(0, start - size - 20), start - size)
    if (
        (mark in (b"", b",") and not (option or default))
        or (mark == b">" and before != b"<")
        or _HARMLESS.search(name + variant)
        or (name == b"PASS" and mark == b":")  # a test's verdict
    ):
        return []

    field = found["mark"] == b"=" and before in (b"?", b"&", b";")
    setting = option or field or mark == b">" or (found["mark"] == b"=" and name.isupper())
    doubtful = not _PASSWORD.search(name) and not _CREDENTIAL.search(name)
    if doubtful and not (field or option or name.lower().endswith((b"token", b"pass"))):
        return []
    form: _Form = "quoted" if found["quote"] else "setting" if setting else "bare"
    first = found.end()
    if found["quote"]:
        last = _closing(flat, first, found["escape"], found["quote"])
    elif not found["escape"] and (bare := _BARE.match(flat, first)):
        if (_LOOKUP if setting else _CODE).match(bare[0]) or (not mark and bare[0].startswith(b"-")):
            return []
        last = next((_FIELD_END if field else _BARE_END).finditer(flat, first, bare.end())).start()
    else:
        return []

    text = flat[first:last]
    if len(text) < 4 or PLACEHOLDER.match(text) or _PATH.match(text) or (variant and not _MIXED.match(text)):
        return []
    if _WORDS.fullmatch(text) and not _words_are_secret(text, form, bool(_LINE_END.match(flat, last))):
        return []
    if doubtful:
        secret = bool(_RANDOM.match(text))
    elif _PASSWORD.search(name):
        secret = text.count(b" ") < 8
    else:
        secret = len(text) >= 8 and b" " not in text and not text.isdigit()
        secret = secret and (form == "setting" or not _PHRASE.match(text))
    return [(first, last)] if secret else []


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
