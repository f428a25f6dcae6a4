"""Pydantic AI."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="pydantic-ai",
    title="Pydantic AI",
    modules=("pydantic_ai",),
    failures=(r"\n\nFix the errors and try again\.\Z",),
)
