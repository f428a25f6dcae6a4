"""Sizes, in few characters."""

import re


def brief_count(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens)
    if tokens < 9950:
        return f"{tokens / 1000:.1f}k"
    if tokens < 999_500:
        return f"{tokens / 1000:.0f}k"
    return f"{tokens / 1_000_000:,.{1 if tokens < 99_950_000 else 0}f}M"


def whole_number(typed: str) -> int | None:
    """What the user means by "30000", "30,000" or "30k"; `None` if it is no such number."""
    found = re.fullmatch(r"(\d{1,12})(k?)", re.sub("[,_]", "", typed.strip().lower()))
    return int(found[1] + ("000" if found[2] else "")) if found else None
