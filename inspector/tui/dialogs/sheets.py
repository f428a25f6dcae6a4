"""The kinds of dialog: a page to read, wait for or choose from, and a question with a line to type in."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult, RenderResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from inspector.text import one_line, printable
from inspector.tui.dialogs.backdrop import Backdrop
from inspector.tui.widgets.hints import Hint, key_line, working
from inspector.tui.widgets.outline import Bar, Outline
from inspector.tui.widgets.page import Block, Page, Section
from inspector.tui.widgets.screen import SettlingScreen
from inspector.tui.widgets.spans import Line, Span, bar, width_of
from inspector.tui.workers.background import Background
from sessions.errors import InputError

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""Is told how much of some work is done, and how much there is."""


class Dialog(ModalScreen[None], SettlingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 60%;
        & > Vertical { width: 96%; height: auto; max-height: 94%; background: $background; }
        Outline, #question { border: round $primary; border-title-style: bold; border-subtitle-color: $text-muted; }
        Outline { height: 1fr; }
        #question { max-width: 76; padding: 1 2 0 2; }
        Input, Input:focus { border: none; height: 1; padding: 0 1; margin: 1 0; background: $surface; }
        #refusal { color: $error; }
    }
    """

    def render(self) -> RenderResult:  # type: ignore[override]  # any widget may return a Visual
        behind = super().render()
        return Backdrop(behind) if isinstance(behind, BackgroundScreen) else behind

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


class Sheet(Dialog):
    """Subclasses give `page`. Choosing a line that has an action closes the sheet, and then does that.

    The keys among the `hints` work as well as showing.
    """

    heading = ""
    columns, rows = 120, 60
    is_snug = False
    """It is only as high as its page, which must be short."""
    is_home = False
    """There is nothing behind it, so it stays open, and leaving it quits."""

    def __init__(self) -> None:
        super().__init__()
        self.outline = Outline("sheet", self.redraw, lambda _: self.moved())
        self.outline.before_action = self.action_close
        self.background = Background(self)
        self._keys = Bar(self._key_line, "keys", "band")

    def _key_line(self, width: int) -> Line:
        busy = [Span(" "), working("working", self.background.seconds)] if self.background.seconds >= 1 else []
        return [*busy, *key_line(self.hints(), [self._way_out()], width - width_of(busy))]

    def on_mount(self) -> None:
        self.set_interval(0.5, self._keys.redraw)

    def page(self, width: int) -> Page:
        raise NotImplementedError

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None)]

    def _way_out(self) -> Hint:
        return ("q", "quit", self.app.exit) if self.is_home else ("esc", "close", self.action_close)

    def action_close(self) -> None:
        if not self.is_home:
            super().action_close()

    def moved(self) -> None:
        """The cursor is on another block."""

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.styles.max_width, box.styles.height = self.columns, self.rows + 3
            yield from (self.outline, self._keys)

    def redraw(self, subject: object = None) -> None:
        self.outline.show(self.page(self.outline.room), "sheet", subject, one_line(self.heading), keep=subject is None)
        self._keys.redraw()
        if self.is_snug:
            self.query_one(Vertical).styles.height = self.outline.full_height + 1
            self.outline.rewind()  # it may have scrolled while it was lower

    def on_key(self, event: events.Key) -> None:
        for key, _, action in [*self.hints(), ("q", "", self._way_out()[2])]:
            if action and key == event.character:
                event.stop()
                action()


class _AbandonedError(Exception):
    """Ends work that nobody is waiting for."""


class Report(Sheet, Generic[T]):
    """A sheet whose page takes time to work out. Subclasses give `work_out` and `page_of`."""

    task_name = ""

    def __init__(self) -> None:
        super().__init__()
        self.result: T | None = None
        self._refusal = ""
        self._share: float | None = None

    def work_out(self, progress: Progress) -> T:
        """Runs in the background. The message of an `InputError` is shown in place of the page."""
        raise NotImplementedError

    def page_of(self, result: T, width: int) -> Page:
        raise NotImplementedError

    def on_mount(self) -> None:
        """The work would slow the painting of the dialog, so it waits for that."""
        self.call_after_refresh(self.background.run, self._work, lambda _: self.redraw("done"))

    def on_unmount(self) -> None:
        self.background.cancel()

    def _work(self) -> None:
        try:
            self.result = self.work_out(self._progress)
        except (InputError, _AbandonedError) as error:
            self._refusal = str(error)

    def _progress(self, done: int, total: int) -> None:
        self._share = done / max(1, total)
        if not self.call_later(self.redraw):
            raise _AbandonedError

    def page(self, width: int) -> Page:
        if self.result is not None:
            return self.page_of(self.result, width)
        if self._refusal or self._share is None:
            return Page.saying(self._refusal or f"{self.task_name}…")
        line = [Span(f"{self.task_name}  "), bar(self._share, 30, "accent"), Span(f" {self._share:.0%}")]
        return Page([Block(line, above=[[]])], has_cursor=False)


class Menu(Sheet):
    columns, is_snug = 100, True

    def __init__(self, heading: str, *sections: Section | Sequence[Block], start: int = 0) -> None:
        super().__init__()
        self.heading, self._page = heading, Page(*sections, start=start)

    def page(self, width: int) -> Page:
        return self._page

    def hints(self) -> Sequence[Hint]:
        return [("↑↓", "move", None), ("enter", "choose", None)]


def choice(label: str, action: Callable[[], object]) -> Block:
    return Block([Span(label)], action=action)


class Question(Dialog):
    """`answer` may raise `InputError`; then the dialog says why and stays open."""

    def __init__(self, heading: str, text: str, answer: Callable[[str], object], value: str = "") -> None:
        super().__init__()
        self._heading, self._text, self._answer, self._value = heading, text, answer, value

    def compose(self) -> ComposeResult:
        with Vertical(id="question") as box:
            box.border_title, box.border_subtitle = Content(one_line(self._heading)), "enter accepts · esc cancels"
            yield Static(Content(printable(self._text)))
            yield Input(printable(self._value))
            yield Static(id="refusal")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._answer(event.value)
        except InputError as error:
            self.query_one("#refusal", Static).update(Content(printable(str(error))))
        else:
            self.action_close()
