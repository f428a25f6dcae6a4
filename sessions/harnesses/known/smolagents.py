"""smolagents."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="smolagents",
    title="smolagents",
    modules=("smolagents",),
)
