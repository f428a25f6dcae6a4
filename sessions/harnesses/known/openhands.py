"""OpenHands."""

from sessions.harnesses.harness import CutMarker, Harness

HARNESS = Harness(
    name="openhands",
    title="OpenHands",
    modules=("openhands",),
    cut_markers=(CutMarker(r"\[\.\.\. Observation truncated due to length \.\.\.\]", ("middle",)),),
)
