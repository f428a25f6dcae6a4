"""Compaction policies, shared by the live agent and the simulator."""

from sessions.policies.policy import Policy
from sessions.policies.settings import Settings

__all__ = ["Policy", "Settings"]
