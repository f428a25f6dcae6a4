"""opencode."""

from sessions.harnesses.harness import CUT, CutMarker, Harness

HARNESS = Harness(
    name="opencode",
    title="opencode",
    client_names=("opencode",),
    prompt_signs=("You are OpenCode, ", "You are opencode, ", "You output ONLY a thread title"),
    openings={"Continue if you have next steps, or stop and ask for clarification": "injected"},
    summary_requests=(
        "You are a context summarization agent",
        "Provide a detailed prompt for continuing our conversation above",
    ),
    side_requests=("You are a title generator. You output ONLY a thread title",),
    cut_markers=(
        CutMarker(r"\.\.\.output truncated\.\.\.(?=\s+Full output saved to: )", ("start",)),
        CutMarker(rf"\.\.\.{CUT} (?P<unit>line|byte)s truncated\.\.\.(?=\s+The tool call succeeded)", ("start", "end")),
        CutMarker(r"\(Output capped at \d+ ?KB\. Showing lines", ("end",)),
    ),
    noise=(r"(?<=tool-output/)\w+", r'(?<=<task id=")\w+'),
    failures=(r"<shell_metadata>\n\w+ tool terminated command after exceeding timeout",),
)
