"""LangChain's deepagents."""

from sessions.harnesses.harness import CutMarker, Harness

HARNESS = Harness(
    name="deepagents",
    title="deepagents",
    modules=("deepagents",),
    openings={"You are in the middle of a conversation that has been summarized": "summary"},
    cut_markers=(
        CutMarker(r"Tool result too large, the result of this tool call", ("start",)),
        CutMarker(r"Message content too large and was saved to the filesystem", ("start",)),
        CutMarker(r"\[Output was truncated due to size limits", ("end",)),
        CutMarker(r"\.\.\. \[results truncated, try being more specific", ("end",)),
    ),
    generality=1,
    prompt_signs=("You are a deep agent, an AI assistant",),
    side_requests=("You are a grader. You evaluate whether the work in `<transcript>`",),
    failures=(r"\[Command failed with exit code ",),
)
