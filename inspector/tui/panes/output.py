"""What the recorded script printed."""

from itertools import groupby

from rich.ansi import re_ansi

from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Passage
from inspector.tui.widgets.spans import Span, joined


def page(scene: Scene) -> Page:
    run, following = scene.run.session.script, scene.state.snapshot.following
    if not (run.command or run.output):
        return Page.saying("This trace holds no output of a script. `ctxinspect run SCRIPT` records that too.")
    if run.exit_status is None:
        ending = Span("running" if following else "its end was not recorded", "dim")
    else:
        ending = Span(f"exit status {run.exit_status}", "bad" if run.exit_status else "good")
    header = [joined([[ending], [Span(" ".join(run.command), "bold")], [Span(run.python, "dim")]], scene.width)]
    blocks = []
    for stream, chunks in groupby(run.output, key=lambda chunk: chunk[0]):
        text = _plain("".join(text for _, text in chunks))
        blocks.append(Block(brief=[Passage(text, "warn", "! ") if stream == "stderr" else Passage(text)]))
    if not blocks:
        return Page.saying(f"The script has printed nothing{' yet' if following else ''}.", header)
    return Page(blocks, header=header, start=-1, legend="! standard error")


def _plain(text: str) -> str:
    """Without the colour codes, and with only the last state of a line that was redrawn."""
    lines = re_ansi.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
