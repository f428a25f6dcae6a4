"""Which names say that their value is a secret, however they are spelled: `dbPassword`, `X-Api-Key`, `ROOT_PW`."""

import re
from functools import lru_cache
from typing import Literal

SecretKind = Literal["password", "key", "doubtful"]
"""A password may be one that a person chose. A key is always generated. A doubtful name, such as a bare `key`, has
other meanings too, so it counts only for a generated value that follows at once."""

CUES = (
    *("pass", "pw", "secret", "token", "key", "credential", "creds", "auth", "_pat", " pat ", "bearer", "psk"),
    *("kennwort", "contrase", "senha", "salt", "licen", "login", "appid", "pepper", "mnemonic"),
)
"""One of these stands in every telling name."""

_IN_OTHER_SCRIPTS = {
    **dict.fromkeys(("密码", "密碼"), "pw"),
    **dict.fromkeys(("Пароль", "пароль"), "passwd"),
    "パスワード": " pwd ",
    "비밀번호": " pwd",
    "ontraseña": "ontrasena",
    "：": ":",
}
"""Each stands for ASCII of its own length."""

_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SAME_SECRET = (
    rb"( (value|string|str|text|key|data|plain|plaintext|b|base|hex|list|prod|production|dev|staging|test|live|old|new"
    rb"|default|primary|secondary|here|wo))*$"
)
"""The words with which a name may go on and still name the secret itself, and not its file, id or length."""
_PASSWORD = re.compile(
    rb"(?<!old)(?<!old )(passwords?|passwd|passphrase|passcode|pwd|secrets?|(?<=. )pass|\bpw"
    rb"|(require|store|key|db|user|admin|root)pass|rootpw|bindpw|masterauth|\bpsk"
    rb"|passwort|kennwort|contrasena|\bsenha|\bpasse)" + _SAME_SECRET
)
_KEY = re.compile(
    rb"((api|access|secret|private|signing|encryption|master|account|subscription|licen[cs]e|service|role|admin|app"
    rb"|application|client|auth|hmac|consumer|shared|session|write|deploy|jwt|webhook|live|prod|production) ?keys?"
    rb"|token|(?<=. )tokens|credentials?|\bcreds|\bauth|authorization|\bpat|bearer)" + _SAME_SECRET
)
_DOUBTFUL = re.compile(rb"\b(keys?|tokens|salt|pepper|licen[cs]e|login|appid|mnemonic( seed)?)" + _SAME_SECRET)
_KEY_VARIABLE = re.compile(rb"[A-Z]_KEYS?$")
_HARMLESS = re.compile(
    rb"\b(next|page|continuation|sync|cursor|pagination|[be]os|pad|unk|sep|stop|max|per|public|publishable|cache"
    rb"|idempotency|hash|hashed|input|output|request|total|cancellation|has|is|test(?= \w+ \w)"
    rb"|(object|s|gpg|foreign|partition|sort|row|host|pub|routing|group|dedup|ssh)(?= key$))\b"
)


@lru_cache(maxsize=4096)
def kind_named(name: bytes) -> SecretKind | None:
    """The kind of secret that this name stands for, if it stands for one."""
    words = b" ".join(_WORD.findall(name)).lower()
    if name == b"AUTH" or _PASSWORD.search(words):  # the first is Redis's command
        kind: SecretKind = "password"
    elif _KEY.search(words) or words == b"pass" or _KEY_VARIABLE.search(name):
        kind = "key"  # "pass" is an everyday word too, so its value must leave no doubt
    elif _DOUBTFUL.search(words):
        kind = "doubtful"
    else:
        return None
    return None if name in (b"PWD", b"OLDPWD", b"PASS") or _HARMLESS.search(words) else kind


def with_ascii_names(text: str) -> str:
    """The text, of the same length, with the word for a password in other scripts replaced by one in ASCII."""
    for word, replacement in _IN_OTHER_SCRIPTS.items():
        text = text.replace(word, replacement)
    return text
