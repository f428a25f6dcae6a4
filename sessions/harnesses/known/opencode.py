"""opencode."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="opencode",
    title="opencode",
)
