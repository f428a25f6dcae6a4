"""Claude Code."""

from sessions.harnesses.harness import CUT, TOTAL, CutMarker, Harness

HARNESS = Harness(
    name="claude-code",
    title="Claude Code",
    formats=("claude-code",),
    openings={"This session is being continued from a previous conversation": "summary"},
    cut_markers=(
        CutMarker(rf"\.\.\. \[{CUT} (?P<unit>line|character)s truncated\] \.\.\.(?=\s*$)", ("middle", "end")),
        CutMarker(rf"\[{CUT} (?P<unit>line|character)s truncated\](?=\s*$)", ("middle", "end")),
        CutMarker(r"<persisted-output>\s+Output too large \((?P<total>\d{1,9})(?:\.\d+)?(?P<unit>KB|MB)\)", ("start",)),
        CutMarker(rf"File content \({TOTAL} (?P<unit>token)s\) exceeds maximum allowed tokens", ("start",)),
        CutMarker(r"\[Truncated: PARTIAL view", ("start", "end")),
        CutMarker(r"\(Results are truncated\. Consider using a more specific path or pattern\.\)", ("end",)),
        CutMarker(r"\[Showing results with pagination = limit: \d+", ("end",)),
    ),
)
