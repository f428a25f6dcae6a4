"""Values that are secret because of their name, as in env files, JSON, YAML, XML, code, URLs and command lines."""

import re

ENDINGS = (
    *("password", "passwd", "passphrase", "pass", "pwd", "secret", "token", "key", "key_base"),
    *("credential", "credentials", "auth", "authorization", "_pat", "sig", "signature"),
)
MARKS = ("=", ":", '"', "'", "\\", ">", " ", "\t", "*", "`")
"""How a telling name ends, and what can come after it."""

PLACEHOLDER = re.compile(
    rb"""(?ix) \$[{(] | \$[a-z_]+$ | \$(?-i:[A-Z][A-Z_\d]*)$ | <[^>]*(>|$) | \{ | %[(s] | %\w+%$ | \[ | \*(masked|\w*\*)
    | (.)\3*$ | .*(your|my)[_\ -]?(\w+[_\ -])?(api|key|token|secret|pass\w*)([_\ -]?(key|here))*$ | (\w+-)*(xxxx|\.\.\.)
    | (none|null|nil|true|false|yes|no|undefined|str|string|required|optional|redacted|hidden|masked|unset|empty)$
    | (pass|password|secret|token|bytes|boolean|number|object|secretstr|incorrect|invalid|missing|expired)$"""
)
"""What stands in for a secret, or describes one."""

_ASSIGNED = re.compile(
    rb"""(?x) \w+ (?:
        (?: \\*["'] )? ,? \s{1,40} (?:\\*["'])? [Vv]alue (?:\\*["'])? (?=:)      # {"name": ..., "value": ...}
        | \\*["']\]? | \*\* | `
    )?
    (?P<mark> [ \t]{0,40} (?: :\ ?str\ ?= | :\*\* | := | => | =(?!=) | :(?!:) ) [ \t]{0,40} | > | ,\ ? | [ \t]{1,40} )
    (?: (?P<quote>\\{0,7}["'`]) (?P<quoted> (?:(?!(?P=quote))(?:\\.|[^\n\x80]))  {1,4000}?) (?=(?P=quote)|\n|\Z)
      | (?P<bare> [^\s"'`\\]{1,4000} ) )"""
)
_NAME = re.compile(rb"[\w.-]*")
_PASSWORD = re.compile(rb"(?i)(password|passwd|passphrase|[_.-]pass|(?<!old)pwd|secret)$")
_CREDENTIAL = re.compile(
    rb"(?i)((api|access|secret|private|signing|encryption|master|account|subscription|license|service|role|admin|app"
    rb"|client|auth|hmac)[_.-]?key|key_base|credentials?|authorization|(?<![a-z])auth|_pat|\wtoken)$"
    rb"|(?-i:[A-Z]_KEY)$"
)
_HARMLESS = re.compile(
    rb"(?i)((next|page|continuation|sync|cursor|pagination|[be]os|pad|unk|sep|stop|max|per)[_.-]?token"
    rb"|(public|publishable|cache|primary|foreign|partition|sort|idempotency|object|s3|gpg)_?key)$"
)
_CODE = re.compile(rb"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(\.[A-Za-z_]\w*)+[,;)]*$|[A-Za-z_]+[,;)]+$|[(&*!]+[a-z_.]*\W*$")
_WORDS = re.compile(rb"[A-Za-z_. -]+")
_SELF_NAMING = re.compile(rb"(?i)pass|pwd|secret|token|key|cred")
_PATH = re.compile(rb"(~|\.\.?)?/[a-z_.-]+(/|$)|/[A-Z][a-z]+/|\w+://|[A-Z]:\\|arn:|[\w/-]+\.(json|pem|txt|key|ya?ml)$")
_RANDOM = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])[\w+/=.%~-]{16,}$")
_BARE_END = re.compile(rb"\.\.\.|</|[,;)}\]]*$")
_FIELD_END = re.compile(rb"\.\.\.|[&;]\w[\w ]*=|[,;)}\]]*$")
_LINE_END = re.compile(rb"""[ \t]*(\\*["'\r\n]|#|$)""")


def value(flat: bytes, start: int) -> list[tuple[int, int]]:
    """The value after a name whose last word begins at `start`, if it is a secret."""
    found = _ASSIGNED.match(flat, start)
    if not found:
        return []
    name = _match(_NAME, flat[max(0, start - 60) : start][::-1])[::-1] + _match(_NAME, flat[start : start + 14])
    before = flat[max(0, start - 61) : start + 14].rpartition(name)[0][-1:]
    mark, quoted = found["mark"].strip(), found["quoted"] is not None
    flag = name.startswith(b"--")
    if (mark in (b"", b",") and not flag) or (mark == b">" and before != b"<") or _HARMLESS.search(name):
        return []
    first, last = found.span("quoted" if quoted else "bare")
    if not quoted:
        ending = _FIELD_END if before in b"?&;" and before else _BARE_END
        last = next(ending.finditer(flat, first, last)).start()
    text = flat[first:last]
    if len(text) < 4 or PLACEHOLDER.match(text) or _PATH.match(text):
        return []
    setting = flag or (found["mark"] == b"=" and (name.isupper() or before in (b"?", b"&", b";"))) or mark == b">"
    if not quoted and (text.startswith(b"-") or _CODE.match(text if setting else found["bare"])):
        return []
    if _WORDS.fullmatch(text) and not _words_are_secret(flat, last, text, quoted, setting):
        return []
    if _PASSWORD.search(name):
        secret = text.count(b" ") < 8
    elif _CREDENTIAL.search(name):
        secret = len(text) >= 8 and b" " not in text and not text.isdigit()
    else:
        in_url = before in (b"?", b"&") and mark == b"="
        secret = (in_url or flag or name.lower().endswith((b"token", b"pass"))) and bool(_RANDOM.match(text))
    return [(first, last)] if secret else []


def _words_are_secret(flat: bytes, end: int, text: bytes, quoted: bool, setting: bool) -> bool:
    """Plain words may as well be a variable, a label or a sentence."""
    if setting:
        return not (text.isupper() and _SELF_NAMING.search(text))
    if quoted:
        return not (b" " in text and (text[:1].isupper() or _SELF_NAMING.search(text))) and not text.isupper()
    return b"_" not in text and len(text) >= 6 and bool(_LINE_END.match(flat, end))


def _match(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    return next(pattern.finditer(text))[0]
