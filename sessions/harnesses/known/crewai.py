"""CrewAI."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="crewai",
    title="CrewAI",
    modules=("crewai",),
    prompt_signs=("\nYour personal goal is: ",),
    openings={
        "Analyze the tool result. If requirements are met": "injected",
        "Now it's time you MUST give your absolute best final answer": "injected",
    },
    summary_requests=("You are a precise assistant that creates structured summaries of agent conversations",),
    failures=(r"\AI encountered an error", r"\AYou tried to use the tool \S+ but it doesn't exist"),
)
