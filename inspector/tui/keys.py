"""The one table of keys. The bindings, the help and the command palette are all made from it."""

from typing import NamedTuple

from textual.binding import Binding, BindingType

from inspector.tui.panes import PANES, TABS


class Key(NamedTuple):
    keys: str
    shown: str
    action: str
    help: str


KEYS = {
    "Calls": (
        Key("right_square_bracket", "]", "step(1)", "Next call, from anywhere"),
        Key("left_square_bracket", "[", "step(-1)", "Previous call, from anywhere"),
        Key("right_curly_bracket", "}", "turn(1)", "Next turn of the user"),
        Key("left_curly_bracket", "{", "turn(-1)", "Previous turn of the user"),
        Key("greater_than_sign", ">", "compaction(1)", "Next compaction"),
        Key("less_than_sign", "<", "compaction(-1)", "Previous compaction"),
        Key("full_stop", ".", "finding(1)", "Next finding"),
        Key("comma", ",", "finding(-1)", "Previous finding"),
        Key("dollar_sign", "$", "costliest", "The costliest call; again for the next costliest"),
        Key("colon,number_sign", ":", "dialog('go_to')", "Go to a call by its number"),
        Key("h", "h", "dialog('threads')", "Switch thread"),
        Key("space", "space", "play", "Play or pause"),
        Key("Z", "Z", "enlarge('calls')", "Enlarge the list of calls, or restore it"),
    ),
    "Panes": (
        Key("tab", "tab", "cycle(1)", "Next tab"),
        Key("shift+tab", "shift+tab", "cycle(-1)", "Previous tab"),
        Key("v", "v", "other_view", "The tab's other view: Raw, Map or Facts"),
        Key("m", "m", "pane('map')", "Map of every result against every call"),
        Key("f", "f", "pane('findings')", "Findings"),
        Key("o", "o", "pane('output')", "The script's output, and a line to type to it"),
        Key("i", "i", "pane('about')", "About this trace: warnings, limits, figures"),
        Key("z", "z", "enlarge('detail')", "Enlarge the pane, or restore it"),
        Key("minus", "-", "zoom(True)", "Zoom the map out"),
        Key("plus,equals_sign", "+", "zoom(False)", "Zoom the map in"),
    ),
    "Find": (
        Key("slash", "/", "search", "Search"),
        Key("n", "n", "find(True)", "Next match"),
        Key("N", "N", "find(False)", "Previous match"),
        Key("w", "w", "dialog('watch')", "Watch a phrase, or stop watching it"),
    ),
    "Simulate": (
        Key("s", "s", "settings", "Compaction settings"),
        Key("x", "x", "try_fix", "Try the fix of the finding on show"),
        Key("t", "t", "flip", "Flip between recorded and simulated"),
        Key("r", "r", "reset", "Reset to the recorded settings"),
        Key("T", "T", "dialog('tune')", "Tune: find the settings that cure the problem or cost less"),
        Key("R", "R", "dialog('rerun')", "Rerun the script, on its recorded replies or for real"),
        Key("c", "c", "dialog('compare')", "Compare with the simulation or another trace"),
    ),
    "Share": (
        Key("y", "y", "copy", "Copy the text under the cursor; in the settings, their code"),
        Key("e", "e", "dialog('export')", "Export this view or a picture, with secrets masked"),
    ),
    "App": (
        Key("O", "O", "dialog('traces')", "Open another trace"),
        Key("d", "d", "theme", "Dark or light"),
        Key("question_mark", "?", "dialog('help')", "Help"),
    ),
}

MOVING = (
    ("↑ ↓ j k", "Move; also the page keys, and g and G for first and last"),
    ("← →", "Change tab; in a pane, the call; in the settings, a value"),
    ("1 … 6", "The tab with that number"),
    ("enter", "Go into a subagent or the pane, open a line, follow a finding"),
    ("esc", "Back to the calls, and out of a subagent"),
    ("ctrl+p", "Command palette"),
    ("q", "Quit"),
)


def bindings() -> list[BindingType]:
    return [
        *(Binding(key.keys, key.action, key.help) for group in KEYS.values() for key in group),
        *(Binding(str(number), f"tab({number})", PANES[tab[0]].label) for number, tab in enumerate(TABS, 1)),
        Binding("ctrl+p", "dialog('palette')", "Command palette"),
        Binding("left", "sideways(-1)", "Left"),
        Binding("right", "sideways(1)", "Right"),
        Binding("escape", "back", "Back"),
    ]
