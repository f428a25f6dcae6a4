"""Carrying a script's output to the trace and, outside the app, on to ours."""

import codecs
import os
import select
from collections.abc import Sequence

from sessions.recording.portable.privacy import clean_text
from sessions.recording.portable.writer import Writer

_PAUSE = 0.1
"""Seconds after which an unfinished line, such as a prompt, is written to the trace."""
_LONGEST_HELD = 65_536


class Channel:
    """One of the script's two output streams. Give it `inlet`, and close that."""

    def __init__(self, name: str, echo: int | None) -> None:
        self.name = name
        self._echo = echo
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.held = ""
        """The end of the output so far: a key may straddle two reads, so a line is cleaned as a whole."""
        if echo is not None and os.isatty(echo):  # the script should see a terminal where it would have had one
            import termios  # not at the top: on Windows this module is imported, though never used
            import tty

            self.outlet, self.inlet = os.openpty()
            tty.setraw(self.inlet)
            termios.tcsetwinsize(self.inlet, termios.tcgetwinsize(echo))
        else:
            self.outlet, self.inlet = os.pipe()

    def read(self) -> bool:
        """Take what is there, and say whether more can come."""
        try:
            data = os.read(self.outlet, 65_536)
        except OSError:  # how a pseudo-terminal ends
            data = b""
        self.held += self._decoder.decode(data, final=not data)
        if self._echo is not None:
            try:
                with open(self._echo, "wb", closefd=False) as echo:
                    echo.write(data)
            except OSError as error:
                if isinstance(error, BrokenPipeError):  # as after `| head`; the script's pipe must break too
                    return False
        return bool(data)

    def take(self, everything: bool) -> str:
        end = len(self.held) if everything or len(self.held) > _LONGEST_HELD else self.held.rfind("\n") + 1
        text, self.held = self.held[:end], self.held[end:]
        return text


def pump(channels: Sequence[Channel], ended: int, writer: Writer, secrets: Sequence[str]) -> None:
    """Until the channels close, or `ended` becomes readable and they have nothing more."""

    def store(channel: Channel, everything: bool) -> None:
        if text := channel.take(everything):
            writer.record("output", stream=channel.name, text=clean_text(text, secrets))

    active = list(channels)
    while active:
        pause = _PAUSE if any(channel.held for channel in active) else None
        ready = select.select([*(channel.outlet for channel in active), ended], [], [], pause)[0]
        for channel in list(active):
            if channel.outlet in ready and not channel.read():
                active.remove(channel)
                os.close(channel.outlet)
            store(channel, everything=channel not in active or not ready)
        if ready == [ended]:
            break
    for channel in active:
        store(channel, everything=True)
        os.close(channel.outlet)
