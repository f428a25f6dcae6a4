"""OpenAI Agents SDK."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="openai-agents",
    title="OpenAI Agents SDK",
    modules=("agents.run",),
)
