"""Says what a file is that people may take for a trace, and how to make it one."""

import re

_ARCHIVES = {
    rb"PK\x03\x04": "a zip archive",
    rb"(?s).{257}ustar": "a tar archive",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"BZh\d1AY": "compressed with bzip2",
}
_REPR = re.compile(rb"(\xef\xbb\xbf)?\s*[\[(\s]*(\{\s*'|[A-Z]\w+\(\w+=)")
_PREFIXED = re.compile(rb'^[^\n{\0]{1,300}?[^\s\[{,][ \t]*(?:\[\s*)?\{\s*"', re.MULTILINE)


def what_it_is(opening: bytes) -> str:
    """The cause for which a file that begins so cannot be read; empty if it is none of the usual ones."""
    for mark, archive in _ARCHIVES.items():
        if re.match(mark, opening):
            return f"it is {archive}; unpack it and open the trace inside"
    if _REPR.match(opening):
        return "it is Python's printed form of a value, not JSON; write it with json.dump"
    if not opening.lstrip().startswith((b"{", b"[{", b"[\n")) and (found := _PREFIXED.search(opening)):
        line = opening.count(b"\n", 0, found.start()) + 1
        return f"line {line} has text before its JSON, such as a log's time and level; log the JSON alone"
    return ""
