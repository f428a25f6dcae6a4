"""Read the keyboard of a Unix terminal, and pass on `esc` without Textual's wait of a tenth of a second."""

import os
import select
from codecs import getincrementaldecoder

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp

_ESCAPE = b"\x1b"
_ESCAPE_KEY = b"\x1b[27u"
"""The key in the kitty protocol's spelling, which begins no other key's."""
_ESCAPE_SECONDS = 0.015
_POLL_SECONDS = 0.1


class PromptDriver(LinuxDriver):
    """Only an escape byte that comes all alone is taken early. The rest of a sequence has the usual time to arrive."""

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), getincrementaldecoder("utf-8")(errors="replace").decode
        while not self.exit_event.is_set():
            if (data := self._read()) is None:
                self.send_message(ExitApp())
                return
            text = decode(data)
            events = list(parser.feed(text)) if text else []
            for event in (*events, *parser.tick()):
                self.process_message(event)

    def _read(self) -> bytes | None:
        """`None` once the terminal has closed."""
        if not self._has_input(_POLL_SECONDS):
            return b""
        data = os.read(self.fileno, 4096)
        if data == _ESCAPE and not self._has_input(_ESCAPE_SECONDS):
            return _ESCAPE_KEY
        return data or None

    def _has_input(self, seconds: float) -> bool:
        return bool(select.select([self.fileno], [], [], seconds)[0])
