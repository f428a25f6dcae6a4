"""OpenHands."""

from sessions.harnesses.harness import CutMarker, Harness

HARNESS = Harness(
    name="openhands",
    title="OpenHands",
    modules=("openhands",),
    cut_markers=(CutMarker(r"\[\.\.\. Observation truncated due to length \.\.\.\]", ("middle",)),),
    prompt_signs=("You are OpenHands agent",),
    summary_requests=("You are maintaining a context-aware state summary for an interactive agent",),
    side_requests=("descriptive titles for conversations with OpenHands",),
    failures=(r"\[Command finished with exit code -?[1-9]",),
)
