"""What a recorded command gets as its standard streams. POSIX only."""

import os
import termios
import tty
from dataclasses import dataclass, field

from sessions.recording.output import Channel
from sessions.recording.terminal import Keyboard, LineInput, may_take_terminal, same_file


@dataclass
class Streams:
    """As made without arguments, the command gets our own streams, and nothing of them is recorded."""

    given: dict[int, int] = field(default_factory=dict)
    """The descriptors that the command gets in place of our 0, 1 and 2."""
    channels: list[Channel] = field(default_factory=list)
    terminal: int | None = None
    """Which of its standard streams is a terminal of the command's own."""
    line_input: LineInput | None = None
    keyboard: Keyboard | None = None

    def capture(self, descriptor: int, echo: bool) -> None:
        """Record the command's stream 1 or 2 and, with `echo`, pass it on to ours."""
        if echo and os.isatty(descriptor):  # the script should see a terminal where it would have had one
            outlet, inlet = os.openpty()
            tty.setraw(inlet)
            termios.tcsetwinsize(inlet, termios.tcgetwinsize(descriptor))
        else:
            outlet, inlet = os.pipe()
        self.given[descriptor] = inlet
        self.channels.append(Channel("stdout" if descriptor == 1 else "stderr", outlet, descriptor if echo else None))

    @property
    def interactive(self) -> bool:
        """Whether the command has the user's terminal to itself."""
        return self.keyboard is not None or (not self.given and os.isatty(0))

    def close(self) -> None:
        for typist in (self.line_input, self.keyboard):
            if typist:
                typist.close()


def under_the_app() -> Streams:
    """Input is a terminal that the app types to, and output goes only to the trace."""
    ours, theirs = os.openpty()
    streams = Streams({0: theirs}, [Channel("stdout", ours)], terminal=0, line_input=LineInput(ours))
    streams.capture(1, echo=False)
    streams.capture(2, echo=False)
    return streams


def passed_through() -> Streams:
    """Output is recorded on its way to ours. Two streams that go to one place become one, which keeps their order."""
    if may_take_terminal():
        ours, theirs = os.openpty()
        keyboard = Keyboard(ours, theirs)
        streams = Streams({1: theirs}, [Channel("stdout", ours, echo=1)], terminal=1, keyboard=keyboard)
        if same_file(0, 1):
            streams.given[0] = theirs
    else:
        streams = Streams()
        streams.capture(1, echo=True)
    if same_file(1, 2) and not same_file(1, os.devnull):
        streams.given[2] = streams.given[1]
    else:
        streams.capture(2, echo=True)
    return streams
