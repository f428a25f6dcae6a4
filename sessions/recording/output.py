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
    """One of the script's output streams, which is read from `outlet` and copied to our descriptor `echo`."""

    def __init__(self, name: str, outlet: int, echo: int | None = None) -> None:
        self.name = name
        self.outlet = outlet
        self._echo = echo
        self._is_terminal = os.isatty(outlet)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.held = ""
        """The end of the output so far: a key may straddle two reads, so a line is cleaned as a whole."""

    def read(self) -> bool:
        """Take what is there, and say whether more can come."""
        try:
            data = os.read(self.outlet, 65_536)
        except BlockingIOError:
            return True
        except OSError:  # how a pseudo-terminal ends
            data = b""
        self.held += self._decoder.decode(data, final=not data)
        try:
            self._pass_on(data)
        except OSError as error:
            if isinstance(error, BrokenPipeError):  # as after `| head`; the script's pipe must break too
                return False
        return bool(data)

    def _pass_on(self, data: bytes) -> None:
        while data and self._echo is not None:
            try:
                data = data[os.write(self._echo, data) :]
            except BlockingIOError:  # whatever shares the descriptor has made it non-blocking
                select.select([], [self._echo], [])

    def take(self, everything: bool) -> str:
        end = len(self.held) if everything or len(self.held) > _LONGEST_HELD else self.held.rfind("\n") + 1
        text = self.held[:end]
        self.held = self.held[end:]
        return text.replace("\r\n", "\n") if self._is_terminal else text


def pump(channels: Sequence[Channel], ended: int, writer: Writer, secrets: Sequence[str]) -> None:
    """Store the output until the channels close, or `ended` becomes readable and they have nothing more."""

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
