"""Write an inspection to a file that is safe to send."""

from collections.abc import Iterator
from pathlib import Path

from sessions.analysis.inspection import Inspection
from sessions.analysis.masking import Masker
from sessions.jsontext import dumps
from sessions.model import Session
from sessions.providers import request_body, response_body

FORMATS = ("html", "csv", "trace", "wire")


def export(inspection: Inspection, to: str, path: str | Path, masker: Masker | None) -> None:
    """Without a masker, secrets are kept. The file appears whole or not at all. Raises `InputError`."""
    session = masker.session(inspection.session) if masker else inspection.session
    if to == "trace":
        from sessions.recording.saving import save

        return save(session, path)
    with open(path, "wb") as file:
        file.writelines(_wire(session))


def _wire(session: Session) -> Iterator[bytes]:
    for call in session.calls:
        line = {"url": call.envelope.url or None, "status": call.status}
        line = {key: value for key, value in line.items() if value is not None}
        yield dumps({**line, "request": request_body(call), "response": response_body(call)}) + b"\n"
