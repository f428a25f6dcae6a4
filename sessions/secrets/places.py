"""Places where a secret stands with no name of its own: URLs, headers, logins, commands and Kubernetes' Secrets."""

import re
from collections.abc import Iterator
from functools import partial

from sessions.secrets.looks import LONGEST, LooseRule, Rule, SecretSpan, compiled, is_chosen, is_random
from sessions.secrets.named import PLACEHOLDER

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
    "sqlplus |thin:|oci:": r"(?:sqlplus(?: -\w+)* |thin:|oci:)\w{1,60}/([^\s@/]{3,100})@",
    "htpasswd -": r"htpasswd -\w*b\w* (?:\S+ ){1,2}([^\s|;&]{4,100})(?= *(?:[\n|;&>]|$))",
    "openssl ": rf"openssl{_OPTIONS}(?:-k |-pass\w* pass:){_ARGUMENT}",
    "ldap|sqlcmd ": rf"(?:ldap\w+(?= -){_OPTIONS}-w|sqlcmd{_OPTIONS}-P) {_ARGUMENT}",
    "auth=(|auth(|authentication(|credential(|credentials(|login(": (
        r"(?<!_)(?i:auth=?|authentication|credentials?|login)\("
        r"[^,()\n]{1,80}, ?"
        rf"{_QUOTE}([^\"'\n]{{4,200}}?){_QUOTE}[.)]"
    ),
    ":5432:": r":5432:[\w*-]+:[\w*-]+:([^\s\"'\\]{4,200})",  # .pgpass
    "net user |add_user |change_password ": rf"(?:net user|add_user|change_password) [\w.-]+ (?!/){_ARGUMENT}",
    "zip -|7z a ": rf"(?:zip(?= -){_OPTIONS}-P |7z{_OPTIONS}-p){_ARGUMENT}",
    "echo ": rf"echo (?:-n )?(?:{_QUOTE})?(?:\w+:)?([^\s\"'\\$][^\s\"'\\]{{3,200}})(?:{_QUOTE})? ?\| ?"
    r"[^\n|;&]{0,100}?(?:sudo -S|chpasswd|-stdin|--with-token)",
    "smbclient ": rf"smbclient{_OPTIONS}-U ?[\w\\.-]+%([^\s\"'\\]{{3,200}})",
    "snmp-server community ": r"snmp-server community (\S{4,100})",
    "?code=|&code=": r".code=([\w%=-]{24,})",  # OAuth, Azure Functions
    ":aa": r"(?<=\d{8}):(AA[\w-]{30,})",  # Telegram
    "curl ": rf"curl{_OPTIONS}(?:-u|--user)[ =]?(?:{_QUOTE})?"
    r"(?:[^\s:]{1,80}:([^\s\"'\\]{3,200})|([\w+/=-]{20,200}):)",
    "mysql|mariadb": rf"(?:mysql|mariadb)\w{{0,10}}(?= -| \w+ -){_OPTIONS}-p{_ARGUMENT}",
    "sshpass |login -|mongo": rf"(?:sshpass|login|mongo(?:sh|dump|restore))(?= -){_OPTIONS}-p ?{_ARGUMENT}",
    "redis-cli ": rf"redis-cli{_OPTIONS}-a {_ARGUMENT}",
    "identified ": r"(?i:identified (?:with \w+ )?by) (?:\\*[\"']([^\"'\n]{3,200}?)\\*[\"']|"
    r"(?=\S*\d)([^\s;]{6,200});)",
    "password '": r"(?:PASSWORD|(?<=with )password) '([^'\n]{3,200})'",
    "password |passphrase ": r"(?i:pass(?:word|phrase)(?: for [\w@.-]{1,40})?(?: is| was| to| is now)?):? " + _SAID % 6,
    "key is|token is|secret is": r"(?i:(?:(?:(?<=api )|(?<=access )|(?<=secret ))key|token|secret) is):? " + _SAID % 16,
}
"""Places where a secret stands: the cues, and a pattern whose last matching group is the secret."""

_LOGIN = re.compile(rb"[\w.-]:([^\s:/\"'`<>()\\]{4,100})$")
_HOST = re.compile(rb"@(?:(?P<driver>tcp\(|unix\()|/\w|[\w.-]+:\d{2,5}\b|[a-z\d-]+(\.[a-z\d-]+)+)")
_AFTER_USER = re.compile(
    rb"""(?x) \ -(?:[uU]|-user(?:name)?) \ \S+ [^\n|;&]{0,100}? \ -[pP] \ ? \\*["']? ([^\s"'\\]{6,200})
    | (?i: connect | connection | pdo | user ) \( (?: [^,()\n]{1,200}, ){2,3} \ ? \\*["'] ([^\s"'\\]{6,200})
    | (?i: login | credentials | creds ) (?: : | \ is | \ are )? \ [\w.@-]{1,60}
      \ ?[/:]\ ? ([^\s"'\\]{6,200}) (?<![.,])"""
)
"""What stands where a command's options, a call's arguments or a note give a password after its user."""
_SECRET_OBJECT = re.compile(rb"""kind\\*["']?: ?\\*["']?Secret\b""")
_NEXT_OBJECT = re.compile(rb'kind[:"\\]|\n ?---')
_DATA_BLOCK = re.compile(
    rb"""(?x) \b(?:stringD|d)ata (?: \\*["']:\ ?\{ (?P<object>[^{}]*) | :\ *\r?\n (?P<lines> (?P<indent>\ +)\S.* """
    rb"""(?:\n(?P=indent).*)* ))"""
)
_DATA_VALUE = re.compile(rb""":\ ?\\*["']?([^\s"'\\|>]{4,})""")


def rules() -> list[tuple[str, Rule]]:
    """Each cue with its rule."""
    return [(cue, partial(_in_place, pattern)) for cues, pattern in _PLACES.items() for cue in cues.split("|")]


def loose_rules() -> list[tuple[str, LooseRule]]:
    """Each cue with its rule."""
    kinds = ("kind: secret", 'kind":', "kind\\", "kind':")
    users = (" -u ", " --user", "connect(", "connection(", "pdo(", "user(", "login", "cred")
    return [
        ("@", _login_before_host),
        *((cue, _password_after_user) for cue in users),
        *((cue, _kubernetes_data) for cue in kinds),
    ]


def _in_place(pattern: str, flat: bytes, start: int) -> list[SecretSpan]:
    found = compiled(pattern).match(flat, start, start + LONGEST)
    if not found or not found.lastindex or PLACEHOLDER.match(found[found.lastindex]):
        return []
    return [found.span(found.lastindex)]


def _login_before_host(flat: bytes, at: int) -> Iterator[SecretSpan]:
    """The password of `user:password@host` where no scheme stands before it, as in Go's DSNs."""
    host = _HOST.match(flat, at)
    login = _LOGIN.search(flat, max(0, at - 102), at) if host else None
    if not host or not login or PLACEHOLDER.match(login[1]) or flat.endswith(b"mailto", 0, login.start() + 1):
        return
    if host["driver"] or is_random(login[1], 12) or is_chosen(login[1], quoted=False):
        yield login.span(1)


def _password_after_user(flat: bytes, start: int) -> Iterator[SecretSpan]:
    """A port or a database may stand in the same place, so the value must look like a password too."""
    found = _AFTER_USER.match(flat, start)
    if not found or not found.lastindex:
        return
    value = found[found.lastindex]
    if (is_random(value, 12) or is_chosen(value, quoted=False)) and not PLACEHOLDER.match(value):
        yield found.span(found.lastindex)


def _kubernetes_data(flat: bytes, start: int) -> Iterator[SecretSpan]:
    """Every value of a Secret, whatever its name. kubectl prints the data before the kind, and people after it."""
    if not _SECRET_OBJECT.match(flat, start):
        return
    earliest = max(0, start - LONGEST)
    first = max(earliest, flat.rfind(b"apiVersion", earliest, start), flat.rfind(b"kind", earliest, start))
    next_object = _NEXT_OBJECT.search(flat, start + 1, start + LONGEST)
    for block in _DATA_BLOCK.finditer(flat, first, next_object.start() if next_object else start + LONGEST):
        for value in _DATA_VALUE.finditer(flat, *block.span("object" if block["object"] else "lines")):
            if not PLACEHOLDER.match(value[1]):
                yield value.span(1)
