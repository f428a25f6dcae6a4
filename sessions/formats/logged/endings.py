"""How a run ended, by the exit status that its log gives."""

import re

_LIMITS = {
    "cost": "its cost limit",
    "context": "the model's context limit",
    "format": "replies in the wrong format",
    "timeout": "commands that timed out",
    "time": "its time limit",
    "limit": "its step or cost limit",
    "forfeit": "the agent giving up",
}


def stopped_by(exit_status: str) -> str:
    """What ended the run, in a few words; empty if the agent did. A harness may submit the work of a run it stopped."""
    cause = re.sub(r"(?i)^submitted\b\W*", "", exit_status).rstrip(")")
    if cause in ("", "exit_command"):
        return ""
    return next((words for sign, words in _LIMITS.items() if sign in cause.lower() and "Rate" not in cause), cause)
