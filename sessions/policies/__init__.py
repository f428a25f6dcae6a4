"""Compaction policies, shared by the live agent and the simulator."""

from typing import TYPE_CHECKING, Any

from sessions.policies.settings import Settings

if TYPE_CHECKING:
    from sessions.policies.policy import Policy

__all__ = ["Policy", "Settings"]


def __getattr__(name: str) -> Any:
    """Every command needs the settings for its flags, but only some need the policies."""
    if name != "Policy":
        raise AttributeError(name)
    from sessions.policies.policy import Policy

    return Policy
