"""The dimmed screen behind a dialog. Textual's own works out each colour anew, which takes 20 ms for every frame."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual.color import Color
from textual.css.styles import RulesMap
from textual.renderables.background_screen import BackgroundScreen
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual


class Backdrop(Visual):
    def __init__(self, behind: BackgroundScreen) -> None:
        self._screen, self._tint = behind.screen, behind.color

    def render_strips(self, width: int, height: int | None, style: Style, options: RenderOptions) -> list[Strip]:
        return [self._dimmed(strip).adjust_cell_length(width) for strip in self._screen._compositor.render_strips()]

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return self._screen.size.height

    def _dimmed(self, strip: Strip) -> Strip:
        return Strip([Segment(text, _tinted(style, self._tint)) for text, style, _ in strip], strip.cell_length)


@lru_cache(maxsize=1024)
def _tinted(style: RichStyle | None, tint: Color) -> RichStyle | None:
    (segment,) = BackgroundScreen.process_segments([Segment("", style)], tint)
    return segment.style
