"""The two widgets that draw everything: a scrolling page with a cursor, and a single line."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import islice
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from inspector.tui.widgets.page import Block, Layout, Page, Spot
from inspector.tui.widgets.spans import Line, Span, clicked, fit, strip
from sessions.user_patterns import UserPattern


class _Drawn(NamedTuple):
    line: Line
    paper: str = "paper"
    spot: Spot | None = None

    @property
    def look(self) -> object:
        return [span[:2] for span in self.line], self.paper


class Outline(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", "Down"),
        Binding("up,k", "move(-1)", "Up"),
        Binding("pagedown", "page(1)", "Page down"),
        Binding("pageup", "page(-1)", "Page up"),
        Binding("home,g", "edge(False)", "First"),
        Binding("end,G", "edge(True)", "Last"),
        Binding("enter", "choose", "Open"),
    ]

    def __init__(self, id: str, resized: Callable[[], object], moved: Callable[[int], object] | None = None) -> None:
        """`resized` asks for a new page; `moved` hears of each block to which the user takes the cursor."""
        super().__init__(id=id)
        self.sought: UserPattern | None = None
        self.chosen: Callable[[], object] | None = None
        """What Enter does on a block that has no action of its own."""
        self.before_action: Callable[[], object] = lambda: None
        """Is called whenever a block's action is about to be."""
        self.keeps_cursor = False
        """Show the cursor even without the focus."""
        self.cursor = self._top = Spot(0, 0)
        self._resized, self._moved = resized, moved
        self._flipped: set[tuple[Hashable, int]] = set()
        self._places: dict[Hashable, tuple[Hashable, Spot, Spot]] = {}
        self._page_name: Hashable = None
        self._subject: Hashable = None
        self.lines = Layout(Page.saying(""), 80, None, self._flipped)
        self._drawn: list[_Drawn] = []
        self._labels = ("", "")

    @property
    def room(self) -> int:
        """The width of a line, between the cursor's mark and the scroll bar."""
        return max(10, self.size.width - 3)

    @property
    def block(self) -> Block:
        return self.lines.block(self.cursor.block)

    @property
    def full_height(self) -> int:
        """The height at which all of a short page shows, with the border."""
        page = self.lines.page
        return len(list(self.lines.walk(self.lines.first()))) + len(page.header) + len(page.footer) + 2

    @property
    def _height(self) -> int:
        return max(1, self.size.height - len(self.lines.page.header) - len(self.lines.page.footer))

    def show(
        self, page: Page, name: Hashable = None, subject: Hashable = None, title: str = "", keep: bool = False
    ) -> None:
        """Folds are remembered by the page's name, and so is the cursor for as long as its subject stays the same."""
        self._places[self._page_name] = self._subject, self.cursor, self._top
        self._page_name, self._subject = name, subject
        self.lines = lines = Layout(page, self.room, name, self._flipped)
        if (title, page.legend) != self._labels:
            self._labels = title, page.legend
            self.border_title, self.border_subtitle = (Content(text) if text else None for text in self._labels)
        if (place := self._places.get(name)) and (keep or place[0] == subject):
            self.cursor, self._top = lines.settled(place[1]), lines.settled(place[2])
            self._scroll(0)
        else:
            self.cursor = Spot(page.start) if page.start >= 0 else lines.last()
            self.rewind()

    def go(self, spot: Spot, centre: bool = False) -> None:
        """Put the cursor on a line, and bring it into view together with the brief below it."""
        lines, height = self.lines, self._height
        self.cursor = spot = lines.settled(spot)
        last = spot if spot.part >= 0 or lines.is_open(spot.block) else lines.last(spot.block)
        visible = list(islice(lines.walk(self._top), height))
        if centre:
            self._top = self._step(spot, -(height // 3))
        elif spot <= self._top:
            self._top = self._step(spot, -min(height - 1, len(self.block.above))) if spot.part < 0 else spot
        elif last not in visible:
            self._top = min(spot, self._step(last, 1 - height))
        self._scroll(0)

    def rewind(self) -> None:
        """Show the page from as near its top as the cursor allows."""
        self._top = self.lines.first()
        self.go(self.cursor)

    def is_near(self, index: int) -> bool:
        """Whether a block is on screen, or just off it."""
        return any(drawn.spot and abs(drawn.spot.block - index) <= 1 for drawn in self._drawn)

    def reveal(self, spot: Spot) -> None:
        """Open a block and go to a line in it; to the head, if that is to say its most telling passage."""
        spot = spot._replace(block=min(spot.block, self.lines.page.size - 1))
        self.lines.set_open(spot.block, True)
        self._top = self.lines.settled(self._top)
        spot = spot if spot.part >= 0 else Spot(spot.block, self.lines.block(spot.block).opens_at)
        self.go(spot, centre=True)

    def _step(self, spot: Spot, count: int) -> Spot:
        return list(islice(self.lines.walk(spot, count > 0), abs(count) + 1))[-1]

    def _scroll(self, count: int) -> None:
        self._top = self._step(self._top, count)
        spots = list(islice(self.lines.walk(self._top), self._height))
        if missing := self._height - len(spots):
            self._top = self._step(self._top, -missing)
            spots = list(islice(self.lines.walk(self._top), self._height))
        self._draw(spots)

    def _draw(self, spots: list[Spot]) -> None:
        lines, room, blank = self.lines, self.room, Span(" ")
        thumb = self._thumb(spots)
        drawn = [_Drawn([blank, *fit(line, room + 1), blank]) for line in lines.page.header]
        for y, spot in enumerate(spots):
            mark, paper = blank, "paper"
            if spot == self.cursor and lines.page.has_cursor:
                if self.has_focus:
                    mark, paper = Span("▌", "accent"), "cursor"
                elif self.keeps_cursor:
                    mark, paper = Span("▌", "dim"), "band"
            edge = Span(" ▐", "faint") if y in thumb else Span("  ")
            drawn.append(_Drawn([mark, *fit(lines.line(spot), room), edge], paper, spot))
        drawn += [_Drawn([blank, *fit(line, room + 1), blank]) for line in lines.page.footer]
        before, self._drawn = self._drawn, drawn
        for y in range(max(len(before), len(drawn))):
            if y >= min(len(before), len(drawn)) or before[y].look != drawn[y].look:
                self.refresh(Region(0, y, self.size.width, 1))

    def _thumb(self, spots: list[Spot]) -> range:
        lines, height = self.lines, len(spots)
        following = lines.after(spots[-1])
        if not following and spots[0] == lines.first():
            return range(0)
        start, end = lines.share(spots[0]), lines.share(following) if following else 1
        length = max(1, min(height - 1, round((end - start) * height)))
        first = min(int(start * height), height - length) if following else height - length
        return range(first, first + length)

    def render_line(self, y: int) -> Strip:
        line, paper, _ = self._drawn[y] if y < len(self._drawn) else _Drawn([Span(" " * self.size.width)])
        return strip(line, paper, self.app.current_theme.dark, self.sought)

    def _take(self, spot: Spot) -> None:
        before = self.cursor.block
        self.go(spot)
        if self._moved and self.cursor.block != before:
            self._moved(self.cursor.block)

    def _stop(self, spot: Spot, forward: bool) -> Spot | None:
        return next(filter(self.lines.is_stop, self.lines.walk(spot, forward)), None)

    def action_move(self, direction: int) -> None:
        stop = self._stop(self._step(self.cursor, direction), direction > 0)
        if stop and stop != self.cursor:
            self._take(stop)
        else:
            self._scroll(direction)

    def action_page(self, direction: int) -> None:
        lines = direction * max(1, self._height - 1)
        self._top, spot = self._step(self._top, lines), self._step(self.cursor, lines)
        self._take(self._stop(spot, direction > 0) or self._stop(spot, direction < 0) or spot)

    def action_edge(self, last: bool) -> None:
        spot = self.lines.last() if last else self.lines.first()
        self._take(self._stop(spot, not last) or spot)

    def action_choose(self) -> None:
        index = self.cursor.block
        if action := self.block.action or self.chosen:
            self.before_action()
            action()
        elif self.lines.is_open(index):
            self.lines.set_open(index, False)
            self._top = self.lines.settled(self._top)
            self.go(Spot(index))
        elif self.block.full:
            self.reveal(Spot(index))

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is None or at.y >= len(self._drawn):
            return
        line, _, spot = self._drawn[at.y]
        if spot and at.x > self.room:
            share = (at.y - len(self.lines.page.header)) / max(1, self._height - 1)
            self._take(Spot(round(share * (self.lines.page.size - 1))))
        elif spot:
            again = spot.block == self.cursor.block
            self._take(spot if self.lines.is_stop(spot) else Spot(spot.block))
            folds = self.block.full and (spot.part == -1 or not self.lines.is_open(spot.block))
            if self.block.point and event.chain == 1:
                self.block.point(at.x - 1)
            elif not clicked(line, at.x) and (folds or (again and self.block.action)):
                self.action_choose()
        if action := clicked(line, at.x):
            action()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    def on_resize(self) -> None:
        self._resized()
        self.go(self.cursor)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self._scroll(0)


class Bar(Widget):
    """One line, drawn by a function of its width."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; }"

    def __init__(self, draw: Callable[[int], Line], id: str, paper: str = "paper") -> None:
        super().__init__(id=id)
        self._draw, self._drawn = draw, _Drawn((), paper)

    def redraw(self) -> None:
        width = self.size.width
        before, self._drawn = self._drawn, self._drawn._replace(line=fit(self._draw(width), width))
        if before.look != self._drawn.look:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return strip(self._drawn.line, self._drawn.paper, self.app.current_theme.dark)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if action := clicked(self._drawn.line, event.x):
            action()
