"""Pick instructions, ids, paths, timestamps and numbers out of a text, and find many of them in other texts at once."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from ahocorasick_rs import BytesAhoCorasick

ValueKind = Literal["id", "path", "timestamp", "number"]

_CANDIDATE = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?(\d\d:\d\d:\d\d(?:\.\d+)?)|\\[nrt]|([\w./-]{4,})", re.ASCII)
_CLOCK = re.compile(r":\d\d:\d\d(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"(?!(19|20)\d\d$|\d*00$|(1024|2048|4096|8192)$)(\d{4,}(\.\d+)?|\d+\.\d{3,}|\d\d+\.\d\d)")
_FILE = re.compile(
    r"[\w.-]{2,}\.(c|cc|cfg|conf|cpp|cs|css|csv|db|docx|go|gz|h|hpp|html|ini|ipynb|java|jpe?g|jsonl?|[cm]?[jt]sx?|kt|md"
    r"|parquet|pdf|php|png|proto|py|rb|rs|rst|sh|sql|svg|swift|tf|toml|tsv|txt|vue|xlsx|xml|ya?ml|zip)"
    r"|(?!console)[\w.-]{2,}\.log"
)
"""Only the ending tells a file from a method or a domain."""
_USUAL = re.compile(
    r"(__init__|__main__|agents|app|cargo|changelog|claude|config|conftest|contributing|docker-compose|index|lib|main"
    r"|next|node|package|pyproject|readme|requirements|settings|setup|tsconfig|utils)\.\w+"
    r"|/(bin|dev|etc|usr)/.*|v?\d+(\.\d+){1,2}|(rfc|iso|sha|utf|x86|python|go)[\d_.-]+|8080|8443|5432|6379|3306|65535",
    re.IGNORECASE,
)
"""What a model writes without having seen it."""
_SENTENCE = re.compile(r"[^\s*#>-][^\n]*?(?:[.!?](?=\s)|$)", re.MULTILINE)
_RULE = re.compile(
    r"(^|[,:;] |\b(and|but|so|please|you|should|to) )(never|always)\b(?! ?mind)|\bmustn't\b"
    r"|\b(has|have|needs) to be\b"
    r"|(?<!\bthere )(?<!\bI )(?<!\bthat )\bmust\b(?! have been)"
    r"|(^((and|but|also|please),? )*|[,;] (and|but) |\bplease )"
    r"(do not|don['’]t|avoid|only use|use only)\b(?! (know|think|worry|see|understand))"
    r"|\b(I am|I['’]m) (\w+ly |an? )?(allergic|(\w+.)?intolerant|diabetic|veg(an|etarian)|pregnant|blind|deaf|disabled)"
    r"|^((please|and|also),? )?remember( that|:)"
    r"|\b(under no circumstances|from now on|at all times|(is|are) not allowed to)\b",
    re.IGNORECASE,
)
_FOR_GOOD = re.compile(r"\b(never|always|must not|mustn't|no circumstances|from now on|at all times)\b", re.I)
_OF_THE_USER = re.compile(
    r"\b(my|our|I am|I['’]m|I (have|live|prefer|work)|we (are|have|use)|remember|note that)\b", re.I
)
_ONLY_ASKING = re.compile(r"((and|so),? )?(what|which|who|whose|where|when|why|how)\b((?![.!?]\s).)*\?", re.I)
_FORGOT = re.compile(
    r"\bI (no longer (have|see|remember)|(do not|don['’]t|cannot|can['’]t) (remember|recall)"
    r"|(do not|don['’]t|cannot|can['’]t) (have|see) [^.\n]{0,60}\b(any ?more|any longer|in (my|the) context)"
    r"|(have |seem to have )?lost (track|the context))\b"
)
_SENTENCE_CHARS = 300
_ID = re.compile(
    r"[A-Z]{2,}-\d|(?=.*\d.*\d)(?=.*[A-Za-z])(?!\d+[A-Za-z]{1,3}$|[A-Za-z]+-?(16|32|64|256)$|\d+-[a-z-]+$).{5,200}"
)
_WORD_BYTES = (string.ascii_letters + string.digits + "_.-").encode()
_SPACED = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))


def instructions(text: str) -> Iterator[tuple[str, int]]:
    """The sentences that lay down a rule ("Never…", "… must …", "I am allergic…"), each with where it starts."""
    for match in _SENTENCE.finditer(text):
        sentence = match[0].rstrip()
        if len(sentence) <= _SENTENCE_CHARS and not sentence.endswith("?") and _RULE.search(sentence):
            yield sentence, match.start()


def admission(reply: str) -> int | None:
    """Where a model says that it no longer has something."""
    match = _FORGOT.search(reply)
    return match.start() if match else None


def holds_for_good(instruction: str) -> bool:
    """Whether its words say that it outlasts the job at hand."""
    return bool(_FOR_GOOD.search(instruction))


def tells_something(message: str) -> bool:
    """Whether a user's message says something about them. A value that it gives is a fact of its own once used."""
    return bool(_OF_THE_USER.search(message))


def only_asks(message: str) -> bool:
    """Whether it is one question of fact, which its answer ends. "Could you…?" may ask for something lasting."""
    return bool(_ONLY_ASKING.fullmatch(message))


def share_kept(text: str, summary: str) -> float:
    """The share of a text's longer words that a summary has. Their first letters are enough, for other endings."""
    stems = {word[:5] for word in re.findall(r"\w{4,}", text.lower())}
    summary = summary.lower()
    return sum(stem in summary for stem in stems) / len(stems) if stems else 1


def letters_lacking(text: str, other: str) -> int:
    """How much a text says that another does not: the length of the words that only it has."""
    words, others = (set(re.findall(r"\w+", each.lower())) for each in (text, other))
    return sum(map(len, words - others))


def values(text: str) -> Iterator[tuple[str, ValueKind]]:
    """The values too particular to be guessed. A timestamp is its time of day, which survives a change of format."""
    for clock, word in _CANDIDATE.findall(text):
        if clock:
            yield clock, "timestamp"
        elif word and not word.isalpha() and (kind := _kind(word := word.rstrip("./-").lstrip("-"))):
            yield word, kind


def _kind(word: str) -> ValueKind | None:
    name = word.rpartition("/")[2]
    if _USUAL.fullmatch(word):
        return None
    if _NUMBER.fullmatch(word):
        return "number"
    if _DATE.fullmatch(word):
        return "timestamp"
    if _FILE.fullmatch(name) or (word.count("/") > 1 and len(name) > 2 and "/" in word.lstrip("/")):
        return "path"
    return "id" if _ID.fullmatch(word) else None


def _spaced(text: str) -> bytes:
    """The text's words, each with a space on either side."""
    data = f" {text} ".encode(errors="replace").replace(b"\\n", b" ").translate(_SPACED)
    return data.replace(b". ", b" ")


class Finder:
    """Looks for any number of phrases in one pass over a text. White space does not matter."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_word: dict[bytes, dict[str, str]] = {}
        """Each phrase, under one word that a text must have in order to hold it."""
        self._clocks: set[str] = set()
        self._found: dict[str, list[str]] = {}
        words: dict[str, list[bytes]] = {}
        for phrase in phrases:
            if _CLOCK.fullmatch(phrase, 2):
                self._clocks.add(phrase)
            else:
                words[phrase] = _spaced(phrase).split() or [b""]
        counts = Counter(word for own in words.values() for word in set(own))
        for phrase, own in words.items():
            rarest = min(own, key=lambda word: (counts[word], -len(word)))
            self._by_word.setdefault(rarest, {})[phrase] = " ".join(phrase.split())
        self._words = [word for word in self._by_word if word]
        self._word_search = BytesAhoCorasick([b" %b " % word for word in self._words])

    def within(self, text: str) -> list[str]:
        """The phrases that the text holds."""
        if text not in self._found:
            self._found[text] = list(self._search(text))
        return self._found[text]

    def _search(self, text: str) -> Iterator[str]:
        if self._clocks:
            clocks = {text[max(0, match.start() - 2) : match.end()] for match in _CLOCK.finditer(text)}
            yield from self._clocks & (clocks | {clock[:8] for clock in clocks})
        tight_text = ""
        matches = self._word_search.find_matches_as_indexes(_spaced(text), overlapping=True)
        for word in {b"", *(self._words[number] for number, _, _ in matches)}:
            for phrase, tight in self._by_word.get(word, {}).items():
                if phrase in text or (" " in tight and tight in (tight_text := tight_text or " ".join(text.split()))):
                    yield phrase
