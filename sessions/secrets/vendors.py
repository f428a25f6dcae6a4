"""Keys that give themselves away: by a vendor's opening, by the form that most vendors use, or as a private key."""

import re
from collections.abc import Iterator
from functools import partial

from sessions.secrets.looks import LONGEST, Rule, SecretSpan, classes_of, compiled, is_of_both_cases, is_random
from sessions.secrets.named import PLACEHOLDER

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
    "pypi-Ag dckr_pat_ sb_secret_ hvs. hvb. PMAK- figd_ sq0atp- sq0csp- xkeysib-": r"[\w-]{20,}",
    "ATATT3 sntrys_ sntryu_": r"[\w=+/-]{40,}",
    "lin_oauth_ pat-na1- pat-eu1- dp.pt. dp.st. dp.sa. dp.ct. NRAK- NRII- pul- tskey- rubygems_ pscale_ phx_ sk.eyJ "
    "sl.B sl.u. fo1_ fm2_ nfp_ rnd_ bkua_ CCIPAT_ ops_eyJ xaat- dt0c01. cmVmdGtu AKCp wandb_v1_ secret_": (
        r"(?=[\w.-]*\d[\w.-]*\d)[\w.-]{24,}(?<!\.)"
    ),
    "key- fc- shpua_ shppa_ dor_v1_ sgp_ rpa_": r"(?=\w*\d[A-Za-z]+\d)\w{32,}",
    "EAAA EAAB EAAC EAAG": r"[\w-]{56,}",  # Square, Meta
    "squ_ sqp_ sqa_ gloas- glsoat- napi_ rdme_ CLOJARS_ FLWSECK- hcaik_ mlsn. xsmtpsib- APP_USR- ico- p8e-": (
        r"(?=[\w-]*\d[A-Za-z]+\d)[\w-]{32,}"
    ),
    "glcbt- glft- glimt- glagent- AVNS_ rzp_live_ npg_": r"(?=[\w-]*[a-z])(?=[\w-]*[A-Z])[\w-]{12,}",
    "ATBB ATCTT3 EZAK EZTK AQVN AKID AQ.Ab sha256~ Atza| Atzr| HRKU-": r"[\w=-]{32,}",
    "LTAI": r"[A-Za-z0-9]{20}\b",  # Alibaba
    "re_": r"[A-Za-z0-9]{8}_(?=\w*\d)[A-Za-z0-9]{24}\b",  # Resend
    "oy2": r"[a-z0-9]{43}\b",  # NuGet
    "access_token$production$": r"\w{16}\$\w{32}",  # Braintree
    "SG.": r"[\w-]{16,}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,}\.[\w-]{2,}\.[\w-]*(?:\.[\w-]+\.[\w-]+)?",  # JSON web tokens
    "LS0tLS1CRUdJTi": r"(?:BSU0Eg|BQUklW|BFQyBQ|BPUEVO)[A-Za-z0-9+/]{40,}=*",  # a private key in base64
}
"""Keys that say what they are: their openings, and what follows."""
_MARKED_KEYS = {
    "q~": r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    "jqqj9": r"[A-Za-z0-9]{52}JQQJ9[A-Za-z0-9]{27}",  # Azure's AI services
    "+ast acdb": r"[A-Za-z0-9+/]{76}(?:\+ASt|ACDb)[A-Za-z0-9+/]{6}==",  # Azure Storage, Cosmos DB
    "-us1 -us2 -us3 -us4 -us5 -us6 -us7 -us8 -us9": r"[0-9a-f]{32}-us\d\d?",  # Mailchimp
    ":apa91b": r"[\w-]{11,22}:APA91b[\w-]{100,}",  # Firebase
    ".atlasv1.": r"\w{14}\.atlasv1\.[\w=-]{60,}",  # Terraform
}
"""Keys with a mark further in: the cues, and a pattern for the whole key."""
_LONGEST_BEFORE_MARK = 80
_UNMARKED_KEY = re.compile(
    rb"""(?x) (?<![\w.-]) (?: SK[0-9a-f]{32}                     # Twilio
    | pat\w{14}\.[0-9a-f]{64}                                    # Airtable
    | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,38}                  # Discord
    | 1000\.[0-9a-f]{32}\.[0-9a-f]{32}                           # Zoho
    | A{21}[\w%]{60,}+(?![+/=]) ) (?![\w-])                      # X
    """
)
"""Keys with no cue worth looking for. Each has a long word in it."""

_WORD_BEFORE = re.compile(rb"(?<![A-Za-z0-9+/])([A-Z]?[a-z]{1,15}|[A-Z]{1,15})$")
_GLUED_KEY = re.compile(rb"[A-Za-z\d]{2,10}[_-].{33}")
_NOT_WORDS = re.compile(rb"[A-Z]|\d[a-z]+\d|[a-z0-9]{20}")
_BASE64 = re.compile(rb"[A-Za-z0-9+/\s\\]+")
_BASE64_MARGIN = 20
_ESCAPE = re.compile(rb"%\w\w|u\w{4}")

_KEY_HEADER = re.compile(rb"(?i)private key(?: block)?-----")
_KEY_LINE = re.compile(rb"(?:(?!-----).){0,120}?(?<![A-Za-z0-9+/])((?:[A-Za-z0-9+/=]|\\+/){16,})", re.S)
_KEY_END = re.compile(
    rb"(?s).{0,80}?(?<![\w+/])((?:[A-Za-z0-9+/]{4}){1,3}|[A-Za-z0-9+/]+=+)[\\\"',+]*\s[^=]{0,80}?-----END"
)

_WORD_CHARACTERS = classes_of({b"a": rb"[\w-]"})
_LONG_WORD = b"a" * 32
_LABELLED_KEY = re.compile(
    rb"(?<![./+])(?P<label>(?:[a-z][a-z\d]{1,9}|[A-Z]{2,9})[_-](?:[a-z]{1,7}[_-]){0,2})(?P<body>[\w-]{30,400})"
)
_ID_LABEL = re.compile(rb"(call|tool\w*|\w*toolu|msg|req|resp|\w*cmpl|gen|run|file|ses|prt|pk|cs|id|sha\d+)[_-]")
_TELLING_LABEL = re.compile(rb"(?i)live|(api|sign)key|api_|pat[_-]|secret")


def rules() -> list[tuple[str, Rule]]:
    """Each cue with its rule."""
    openings = [(opening, rest) for own, rest in _KEYS.items() for opening in own.split()]
    return [
        ("private key", _private_key),
        *((cue, partial(_key, re.escape(cue) + rest)) for cue, rest in openings),
        *((cue, partial(_marked_key, pattern)) for cues, pattern in _MARKED_KEYS.items() for cue in cues.split()),
    ]


def long_keys(flat: bytes) -> Iterator[SecretSpan]:
    """The keys that no cue leads to, found among the long words."""
    words = flat.translate(_WORD_CHARACTERS) + b" "
    end = 0
    while (start := words.find(_LONG_WORD, end)) >= 0:
        end = words.find(b" ", start)
        may_be_unmarked = flat.endswith(b".", 0, start) or flat.startswith((b"SK", b"AA"), start)
        if _is_labelled_key(flat, start, end):
            yield start, end
        elif may_be_unmarked and (found := _UNMARKED_KEY.search(flat, max(0, start - 40), end + 40)):
            yield found.span()


def _is_labelled_key(flat: bytes, start: int, end: int) -> bool:
    """Whether this word has most vendors' form: a short label, then at least 30 random characters.

    Hashes and ids have labels too, but seldom letters of both cases.
    """
    found = _LABELLED_KEY.fullmatch(flat, start, end)
    if not found or _ID_LABEL.match(found["label"]):
        return False
    return bool(is_of_both_cases(found["body"]) or _TELLING_LABEL.search(found["label"])) and is_random(found["body"])


def _key(pattern: str, flat: bytes, start: int) -> list[SecretSpan]:
    found = compiled(pattern).match(flat, start, start + LONGEST)
    if not found or not _NOT_WORDS.search(found[0], 2) or PLACEHOLDER.match(found[0]):
        return []
    before = flat[max(0, start - 5) : start]
    if before[-1:].isalnum() and not _ESCAPE.search(before):
        return [found.span()] if _is_glued_key(flat, found) else []
    between_signs = before.endswith((b"+", b"/")) and flat.startswith((b"+", b"/"), found.end())
    return [] if between_signs and _is_in_base64(flat, *found.span()) else [found.span()]


def _is_glued_key(flat: bytes, found: re.Match[bytes]) -> bool:
    """Whether a key that follows a word with nothing between leaves no doubt, as the end of `task-1234` does not."""
    key = found[0]
    if not _GLUED_KEY.match(key) or not _WORD_BEFORE.search(flat, max(0, found.start() - 16), found.start()):
        return False
    surroundings = flat[max(0, found.start() - _BASE64_MARGIN) : found.start()]
    is_in_blob = len(surroundings) == _BASE64_MARGIN and is_random(surroundings)
    return not is_in_blob and is_of_both_cases(key) and is_random(key)


def _is_in_base64(flat: bytes, start: int, end: int) -> bool:
    """Whether this stretch and what stands around it could be base64, as a part of a URL's path seldom could."""
    return bool(_BASE64.fullmatch(flat, max(0, start - _BASE64_MARGIN), end + 1))


def _marked_key(pattern: str, flat: bytes, mark: int) -> list[SecretSpan]:
    keys = compiled(pattern).finditer(flat, max(0, mark - _LONGEST_BEFORE_MARK), mark + 300)
    return [found.span() for found in keys if found.start() <= mark < found.end()]


def _private_key(flat: bytes, start: int) -> list[SecretSpan]:
    """Each line by itself, since line numbers or escapes may stand between them, and the end may be cut off."""
    header = _KEY_HEADER.match(flat, start)
    if not header or b"BEGIN" not in flat[max(0, start - 30) : start]:
        return []
    lines: list[SecretSpan] = []
    position = header.end()
    while line := _KEY_LINE.match(flat, position, start + LONGEST):
        lines.append(line.span(1))
        position = line.end()
    last = _KEY_END.match(flat, position) if lines else None
    return [*lines, last.span(1)] if last else lines
