"""CrewAI."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="crewai",
    title="CrewAI",
    modules=("crewai",),
)
