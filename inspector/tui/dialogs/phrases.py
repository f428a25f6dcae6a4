"""Ask for a phrase to search for or to watch."""

from collections.abc import Callable
from functools import partial

from inspector.text import one_line
from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question, choice
from inspector.tui.widgets.page import Block
from inspector.tui.widgets.spans import Span
from sessions.user_patterns import phrase_pattern

_REGEX = "Begin with re: for a regular expression."


def ask_search(controller: Controller, search: Callable[[str], object]) -> None:
    text = f"Search this pane, folded text too. In Messages, n goes on through the calls. {_REGEX}"
    controller.push(Question("Search", text, search))


def ask_watch(controller: Controller) -> None:
    watches = controller.state.watches

    def start(phrase: str) -> None:
        phrase_pattern(phrase)
        controller.change(watches=tuple(dict.fromkeys([*watches, phrase])))

    def stop(phrase: str) -> None:
        controller.change(watches=tuple(other for other in watches if other != phrase))

    text = f"Each call will show whether this phrase is ● seen, ◐ cut or ○ gone. {_REGEX}"
    question = Question("Watch a phrase", text, start)
    if not watches:
        controller.push(question)
        return
    stops = [
        Block([Span("Stop watching ", "dim"), Span(one_line(each))], action=partial(stop, each)) for each in watches
    ]
    controller.push(Menu("Watch", [choice("Watch another phrase…", partial(controller.push, question))], stops))
