"""Pydantic AI."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="pydantic-ai",
    title="Pydantic AI",
    modules=("pydantic_ai",),
)
