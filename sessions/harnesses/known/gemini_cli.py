"""Gemini CLI."""

from sessions.harnesses.harness import CutMarker, Harness

HARNESS = Harness(
    name="gemini-cli",
    title="Gemini CLI",
    formats=("gemini-cli",),
    client_names=("GeminiCLI",),
    prompt_signs=("You are Gemini CLI, ", "You are a specialized Task Routing AI"),
    openings={
        "<state_snapshot>": "summary",
        "<session_context>\nThis is the Gemini CLI": "injected",
        "This is the Gemini CLI. We are setting up the context": "injected",
        "<loaded_context>": "injected",
        "System: Potential loop detected": "injected",
    },
    summary_requests=(
        "distilling chat history into a structured XML <state_snapshot>",
        "generate the <state_snapshot>",
    ),
    side_requests=(
        "You are a specialized Task Routing AI",
        "determine who should logically speak next",
        "conversational AI assistant is stuck in an unproductive",
        "Summarize the user's primary intent or goal in this conversation",
        "Summarize the following tool output to be a maximum of",
        "You are an expert code-editing assistant specializing in debugging",
        "Your task is to analyze a failed edit attempt",
    ),
    cut_markers=(
        CutMarker(r"Output too large\. Showing first [\d,]+ and last [\d,]+ characters", ("start",), own_line=False),
        CutMarker(r"IMPORTANT: The file content has been truncated\.", ("start",), own_line=False),
        CutMarker(r"<tool_output_masked>", ("start",), own_line=False),
    ),
    noise=(r"(?<=Process Group PGID: )\d+", r"(?<=Background PIDs: )[\d, ]+", r"(?<=tool-outputs/)[\w/.-]+"),
    failures=(r"(?m:^Exit Code: -?[1-9]\d*\n(Signal|Background PIDs|Process Group PGID): )",),
)
