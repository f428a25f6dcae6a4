"""Strands Agents."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="strands",
    title="Strands Agents",
    modules=("strands",),
)
