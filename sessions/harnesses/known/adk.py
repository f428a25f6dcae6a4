"""Google ADK."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="adk",
    title="Google ADK",
    modules=("google.adk",),
)
