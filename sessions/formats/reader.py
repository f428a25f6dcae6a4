"""What a file format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from sessions.errors import MALFORMED
from sessions.model import Call, Session
from sessions.previews import shortened
from sessions.words import counted


def cause_of(error: Exception) -> str:
    """What was wrong with `MALFORMED` data, in words for a warning."""
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return shortened(str(error), 200) if isinstance(error, ValueError) else "a value has the wrong type or is missing"


class Reader(ABC):
    """Turns one file's records into calls.

    A record is a line of a JSONL file, an element of a top-level array, or a whole top-level object. The loader deals
    with encodings, compression and layout, and feeds records in order, perhaps while the file is still growing.
    """

    name: str
    exact: ClassVar[bool] = False
    """The file holds the requests as they were sent."""
    limits: ClassVar[tuple[str, ...]] = ()
    """What the format does not record, in sentences for the user."""
    linewise: ClassVar[bool] = False
    """A record is a single event or call, so that the beginning of a torn one must not be read as if it were all."""
    coarse_threads: ClassVar[bool] = False
    """The thread names that it gives may each cover several conversations, which the loader is to tell apart."""
    mixed: ClassVar[bool] = False
    """Records that are no model calls are left out, so a file with none of the latter is no trace of a run."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        """`None` for standard input."""
        self.current_file = path
        """The file of the record that is being fed: `path` or one of the neighbours."""
        self.warnings: list[str] = []
        self.missing: list[str] = []
        """Those of the warnings that mean that calls may be absent."""
        self.compactions: int | None = None
        self.stopped_by = ""
        self.harness_version = ""
        """These three are the fields of `Session`, for a file that gives them."""

    def skipped(self, warning: str) -> None:
        """Warn that a record or a file could not be read, which may have held calls."""
        self.warnings.append(warning)
        self.missing.append(warning)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Around the reading of one of a record's many parts, so that a malformed one costs only itself."""
        try:
            yield
        except MALFORMED as error:
            self.skipped(f"{name} is not valid ({cause_of(error)}) and was skipped")

    @classmethod
    @abstractmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        """Whether a file that begins with these parsed records is in this format."""

    @classmethod
    def skimmer(cls) -> "type[Reader]":
        """A quicker reader for when only totals are wanted, if the format allows one."""
        return cls

    @abstractmethod
    def feed(self, record: bytes, line: int) -> None:
        """Take in one record's JSON.

        Let a malformed record raise: the loader turns that into a warning that names the line, and goes on.
        Raise `TraceError` to refuse the whole file.
        """

    @abstractmethod
    def calls(self) -> Sequence[Call]:
        """The calls so far, in order. It may be asked again after more records."""

    def neighbours(self) -> Sequence[Path]:
        """Other files of the same run, whose records are to be fed too. Asked whenever all so far have been read."""
        return ()

    def absent_files(self) -> Sequence[str]:
        """The names of the subagents' files that the records so far refer to, and that were not found."""
        return ()

    def session(self) -> Session:
        """Extend this to add what the file says about the run as a whole."""
        calls = tuple(self.calls())
        absent = _about_absent(self.absent_files())
        return Session(
            format=self.name,
            calls=calls,
            exact=self.exact,
            limits=self.limits,
            warnings=(*self.warnings, *absent),
            missing=(*self.missing, *absent),
            compactions=self.compactions,
            stopped_by=self.stopped_by,
            harness_version=self.harness_version,
        )


def _about_absent(names: Sequence[str]) -> tuple[str, ...]:
    """The sentence for `Session.missing`, if the files of any subagents are absent."""
    if not names:
        return ()
    shown = ", ".join([*names[:3], "…"] if len(names) > 3 else names)
    verb = "is" if len(names) == 1 else "are"
    return (f"the totals are short: {counted(len(names), 'subagent file')} {verb} missing ({shown})",)
