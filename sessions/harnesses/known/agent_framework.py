"""Microsoft Agent Framework."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="agent-framework",
    title="Microsoft Agent Framework",
    modules=("agent_framework",),
)
