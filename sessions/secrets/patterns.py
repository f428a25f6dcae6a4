"""Spots secrets by their shape, or by the words before them.

One pass looks for every rule's cue, and a rule is tried only where its cue stands. Rules read a copy of the text with
one byte to a character, and allow for backslashes before quotes, so that they work inside JSON strings too.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from sessions.secrets import named, nearby, places, telling, vendors
from sessions.secrets.looks import LooseRule, Rule, SecretSpan

_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")


class _CueTable(NamedTuple):
    search: BytesAhoCorasick
    """Finds the cues of the rules, and after them those of the loose rules."""
    rules: list[Rule]
    loose_rules: list[LooseRule]


def flattened(text: str) -> bytes:
    """The text with one byte to a character."""
    return text.encode("ascii", "replace")


def spot(text: str) -> Iterator[list[SecretSpan]]:
    """Each secret's spans. One secret may be spotted by several rules."""
    flat = flattened(text if text.isascii() else telling.with_ascii_names(text).replace("…", "\n"))
    if b"\x1b" in flat:
        flat = _COLOUR.sub(lambda found: b" " * len(found[0]), flat)
    if b"\\" in flat:
        flat = flat.replace(b"\\n", b"\n ").replace(b"\\r", b"\n ").replace(b"\\t", b"  ")
    search, rules, loose_rules = _table()
    latest = range(0)
    covered: set[int] = set()
    further: list[tuple[int, LooseRule]] = []
    for number, start, _ in search.find_matches_as_indexes(flat.lower(), overlapping=True):
        if number >= len(rules):
            further.append((start, loose_rules[number - len(rules)]))
        elif start not in latest and (spans := rules[number](flat, start)):
            latest = range(spans[0][0] + 1, spans[-1][1])
            covered.update(*(range(*span) for span in spans))
            yield spans
    loose = (span for start, find in further if start not in covered for span in find(flat, start))
    for span in chain(loose, vendors.long_keys(flat)):
        if covered.isdisjoint(range(*span)):  # a rule that knows the syntax knows better where a secret ends
            covered.update(range(*span))
            yield [span]


@cache
def _table() -> _CueTable:
    rules = [*vendors.rules(), *places.rules(), *((cue, named.value) for cue in named.CUES)]
    loose_rules = [*places.loose_rules(), *((cue, nearby.values) for cue in telling.CUES)]
    cues = [cue.lower().encode() for cue, _ in (*rules, *loose_rules)]
    search = BytesAhoCorasick(cues, implementation=Implementation.DFA)
    return _CueTable(search, [rule for _, rule in rules], [loose_rule for _, loose_rule in loose_rules])
