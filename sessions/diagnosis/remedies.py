"""A remedy in the words and settings of the run's own harness."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.remedy import Remedy


class Fix(NamedTuple):
    text: str
    changes: Mapping[str, Any] = {}
    """The settings that try it in a simulation; empty if it is no matter of settings."""


def fix_for(run: Inspection, remedy: Remedy, call: int, item: TrackedItem | None = None, advice: str = "") -> Fix:
    """`call` is where the harm showed and `item` what it concerned. `advice` stands in for the general words."""
    return Fix(run.harness.remedies.get(remedy) or advice or remedy.value)
