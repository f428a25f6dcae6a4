"""Writes an inspection to a file that is safe to send."""

from pathlib import Path

from inspector.reports.destination import draft_for
from sessions.analysis.inspection import Inspection
from sessions.formats.wire import wire_lines
from sessions.masking import Masker

FORMATS = ("html", "csv", "trace", "wire")


def export(inspection: Inspection, to: str, path: str | Path, masker: Masker | None) -> None:
    """Without a masker, secrets are kept. A path of "-" is standard output. Raises `InputError`."""
    session = inspection.session
    with draft_for(path, session, private=masker is None) as draft:
        if masker and (inspection.simulated or to in ("html", "csv")):
            masker.learn(inspection.recorded.session)
            masker.learn_meanwhile()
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
                file.writelines(wire_lines(masker.session(session) if masker else session))
