"""A trace for as long as it is being recorded."""

import shutil
import threading
from pathlib import Path

from sessions.recording.paths import new_trace
from sessions.recording.portable import tracefile
from sessions.recording.portable.writer import Writer
from sessions.recording.running import RunningMarker


class LiveTrace:
    """A new trace, which is listed as running and is put back if it is deleted. The arguments are `new_trace`'s."""

    def __init__(self, path: str | Path | None, label: str) -> None:
        self.path = new_trace(path, label)
        self.writer = Writer(str(self.path.absolute()), append=self.append)
        self._marker = RunningMarker(self.path)
        self._held = self.path.open("rb")
        """Keeps the trace's content in reach after the file is deleted."""
        self._restoring = threading.Lock()

    def append(self, lines: str) -> None:
        path = Path(self.writer.path)
        with self._restoring:
            if not path.exists() and not self._held.closed:
                self._restore(path)
        tracefile.append(self.writer.path, lines)

    def close(self) -> None:
        """Call it after the last record."""
        with self._restoring:
            self._held.close()
        self._marker.remove()

    def _restore(self, path: Path) -> None:
        """The copy gets its name only when it is whole, since other processes append as soon as they find it."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.restoring")
        with open(draft, "wb", opener=tracefile.owner_only) as copy:
            self._held.seek(0)
            shutil.copyfileobj(self._held, copy)
        draft.rename(path)
        self._held.close()
        self._held = path.open("rb")
