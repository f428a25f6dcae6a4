"""Ask where in the run to go: to a thread, or to a call by its number."""

from functools import partial

from inspector.text import one_line
from inspector.tui.calls.wording import whole_number
from inspector.tui.controller import Controller
from inspector.tui.dialogs.sheets import Menu, Question
from inspector.tui.widgets.page import Block, Section
from inspector.tui.widgets.spans import GAP, Span
from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.model import Thread
from sessions.words import counted


def ask_thread(controller: Controller, run: Inspection) -> None:
    threads = list(run.session.threads.values())
    if len(threads) == 1:
        controller.tell("This trace has only one thread.")
        return

    def block(thread: Thread) -> Block:
        figures, first = [run.figures[index] for index in thread.indexes], thread.calls[0]
        task = next((message.text for message in reversed(first.view) if message.from_user), "")
        sizes = f"{counted(len(figures), 'call'):>11}{sum(each.input_tokens for each in figures):>13,} in"
        line = [Span(one_line(thread.name, 30), "bold"), Span(f"  {one_line(task)}", "dim"), GAP, Span(sizes)]
        return Block(line, action=partial(controller.change, call=thread.indexes[0]))

    controller.push(Menu("Threads", Section(threads, block), start=threads.index(run.locate(controller.state.call)[0])))


def ask_call(controller: Controller, run: Inspection) -> None:
    last = len(run.session.calls)

    def answer(text: str) -> None:
        number = whole_number(text.strip().lstrip("#"))
        if not number or number > last:
            raise InputError(f"a call's number is from 1 to {last:,}")
        controller.change(call=number - 1)

    controller.push(Question("Go to a call", f"Its number, from 1 to {last:,}.", answer))
