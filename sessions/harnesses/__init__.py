"""The programs around the model, one module each. Analysis asks the run's harness and names none."""

from sessions.harnesses.harness import UNKNOWN, Harness
from sessions.harnesses.registry import harness_named, harnesses

__all__ = ["UNKNOWN", "Harness", "harness_named", "harnesses"]
