"""Writes an inspection to a file that is safe to send."""

from collections.abc import Iterator
from pathlib import Path

from inspector.reports.destination import draft_for
from sessions.analysis.inspection import Inspection
from sessions.masking import Masker
from sessions.model import Session
from sessions.providers import request_body, response_body
from sessions.providers.values import known, spelled

FORMATS = ("html", "csv", "trace", "wire")


def export(inspection: Inspection, to: str, path: str | Path, masker: Masker | None) -> None:
    """Without a masker, secrets are kept. A path of "-" is standard output. Raises `InputError`."""
    session = inspection.session
    with draft_for(path, session, private=masker is None) as draft:
        if masker and (inspection.simulated or to in ("html", "csv")):
            masker.learn(inspection.recorded.session)
        if to == "html":
            from inspector.reports.html import html

            draft.write_bytes(html(inspection, masker))
        elif to == "csv":
            from inspector.reports.csv import csv

            draft.write_bytes(csv(inspection, masker))
        elif to == "trace":
            from sessions.recording.saving import save

            save(masker.session(session) if masker else session, draft)
        else:
            with draft.open("wb") as file:
                file.writelines(_wire(masker.session(session) if masker else session))


def _wire(session: Session) -> Iterator[bytes]:
    for call in session.calls:
        thread = call.thread if len(session.threads) > 1 else None
        line = known(url=call.envelope.url, status=call.status, started=call.started)
        line |= known(thread=thread, compaction=call.compaction, window=call.window)
        line |= {"rebuilt": True} if call.recorded or not session.exact else {}
        yield spelled({**line, "request": request_body(call), "response": response_body(call)}) + b"\n"
