"""Write an inspection to a file."""

from collections.abc import Iterator
from pathlib import Path

from sessions.analysis.inspection import Inspection
from sessions.jsontext import dumps
from sessions.providers import request_body, response_body


def wire(inspection: Inspection) -> Iterator[bytes]:
    for call in inspection.session.calls:
        line = {"url": call.envelope.url or None, "status": call.status}
        line = {key: value for key, value in line.items() if value is not None}
        yield dumps({**line, "request": request_body(call), "response": response_body(call)}) + b"\n"


def export(inspection: Inspection, to: str, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(wire(inspection))
