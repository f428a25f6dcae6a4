"""The two themes, and the inks with which everything is drawn. An ink names a meaning, never a colour."""

from functools import cache

from rich.style import Style
from textual.theme import Theme

DARK, LIGHT = "ctxinspect-dark", "ctxinspect-light"

_COLOURS = {  # in the dark theme, and in the light one
    "paper": ("#14171c", "#fbfaf7"),
    "band": ("#1f242c", "#eeece5"),
    "cursor": ("#2b3a52", "#d5e2f5"),
    "text": ("#d8dde6", "#23272e"),
    "dim": ("#8f99a8", "#636b77"),
    "faint": ("#46505e", "#b5b7b8"),
    "accent": ("#7fb2f5", "#1f5fbf"),
    "cached": ("#54739e", "#7d9fcf"),
    "good": ("#7cc79b", "#1d7747"),
    "warn": ("#e6b866", "#935f00"),
    "bad": ("#f08a84", "#bb2f2a"),
    "made": ("#c3a1f0", "#7442b8"),
    "tool": ("#6cc7cf", "#0c727d"),
}


def _theme(name: str, dark: bool) -> Theme:
    colour = {key: pair[0 if dark else 1] for key, pair in _COLOURS.items()}
    return Theme(
        name,
        dark=dark,
        primary=colour["accent"],
        secondary=colour["cached"],
        accent=colour["made"],
        success=colour["good"],
        warning=colour["warn"],
        error=colour["bad"],
        foreground=colour["text"],
        background=colour["paper"],
        surface=colour["band"],
        panel=colour["band"],
        variables={"border-blurred": colour["faint"], "block-cursor-background": colour["cursor"]},
    )


THEMES = (_theme(DARK, True), _theme(LIGHT, False))


@cache
def style(ink: str, dark: bool) -> Style:
    """An ink is Rich's notation with the names above for colours, such as "bold paper on accent"."""
    theme = 0 if dark else 1
    return Style.parse(" ".join(_COLOURS[word][theme] if word in _COLOURS else word for word in ink.split()))
