"""Gemini CLI."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="gemini-cli",
    title="Gemini CLI",
)
