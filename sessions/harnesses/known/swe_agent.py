"""SWE-agent."""

from sessions.harnesses.harness import CUT, CutMarker, Harness

HARNESS = Harness(
    name="swe-agent",
    title="SWE-agent",
    formats=("swe-agent",),
    modules=("sweagent",),
    cut_markers=(
        CutMarker(
            rf"<response clipped>(?:.{{0,300}}?\b{CUT} characters were elided)?(?=\s*<|\s*$|\. )",
            ("middle", "end"),
            own_line=False,
        ),
    ),
    failures=(r"\AYour proposed edit has introduced new syntax error", r"\bNo replacement was performed"),
)
