"""mini-swe-agent."""

from sessions.harnesses.harness import CUT, CutMarker, Harness

HARNESS = Harness(
    name="mini-swe-agent",
    title="mini-swe-agent",
    formats=("mini-swe-agent",),
    modules=("minisweagent",),
    cut_markers=(
        CutMarker(rf"<elided_chars>\s*{CUT} characters elided", ("middle",)),
        CutMarker(rf'"elided_chars": {CUT}(?=,\s*"warning": "Output too long)', ("end",), own_line=False),
    ),
    prompt_signs=("that can interact with a computer shell to solve", "can interact multiple times with a computer"),
    failures=(r"<returncode>-?[1-9]", r'\A\{\s*"returncode": -?[1-9]'),
)
