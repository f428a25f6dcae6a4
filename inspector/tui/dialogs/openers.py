"""What opens each dialog, by the name that its key's action gives. The first frame does without this module."""

from collections.abc import Callable

from inspector.tui.controller import Controller
from inspector.tui.dialogs import comparing, help, palette, phrases, picker, places, rerun, sharing, tuning
from sessions.analysis.inspection import Inspection

_FOR_ANY_TRACE: dict[str, Callable[[Controller], object]] = {
    "help": lambda controller: controller.push(help.Help()),
    "palette": lambda controller: controller.push(palette.Palette(controller.act)),
    "watch": phrases.ask_watch,
    "rerun": rerun.offer_rerun,
    "traces": picker.offer_traces,
}
_FOR_A_RUN: dict[str, Callable[[Controller, Inspection], object]] = {
    "threads": places.ask_thread,
    "go_to": places.ask_call,
    "tune": lambda controller, run: controller.push(tuning.Tuner(controller, run.recorded)),
    "compare": comparing.offer_comparison,
    "export": sharing.offer_export,
}


def open_dialog(controller: Controller, name: str) -> None:
    if name in _FOR_ANY_TRACE:
        _FOR_ANY_TRACE[name](controller)
    elif (run := controller.state.inspection) and run.session.calls:
        _FOR_A_RUN[name](controller, run)
    else:
        controller.tell("There are no calls yet.")
