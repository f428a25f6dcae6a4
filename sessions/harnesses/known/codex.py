"""Codex CLI."""

from sessions.harnesses.harness import CUT, TOTAL, CutMarker, Harness

HARNESS = Harness(
    name="codex",
    title="Codex",
    formats=("codex",),
    openings={"Another language model started to solve this problem": "summary"},
    cut_markers=(
        CutMarker(rf"…{CUT} (?P<unit>token|char)s truncated…", ("middle",), own_line=False),
        CutMarker(rf"Warning: truncated output \(original (?P<unit>token) count: {TOTAL}\)", ("start",)),
        CutMarker(rf"\[\.\.\. omitted {CUT} of [\d,]+ (?P<unit>line)s \.\.\.\]", ("middle",)),
    ),
)
