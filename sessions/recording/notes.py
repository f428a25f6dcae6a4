"""How an agent built with this package talks to the run that records it."""

import json
import os
from typing import Any, Literal

from sessions.recording.portable.tracefile import TRACE_VARIABLE
from sessions.recording.portable.writer import Writer

SETTINGS_VARIABLE = "CTXINSPECT_SETTINGS"


def note(kind: Literal["settings", "outcome", "tool_run", "layers", "stand_in"], /, **fields: Any) -> None:
    """Add to the trace what the wire does not show. Does nothing unless this process is being recorded.

    The fields are those of `Settings` for "settings", `outcome` for "outcome", `id` and those of `ToolRun` for
    "tool_run", and `layers` for "layers".
    """
    if path := os.environ.get(TRACE_VARIABLE):
        Writer(path).record("note", kind=kind, value=fields)


def live_settings() -> dict[str, Any]:
    """The changes to `Settings` that the run was started with."""
    changes: dict[str, Any] = json.loads(os.environ.get(SETTINGS_VARIABLE) or "{}")
    return changes
