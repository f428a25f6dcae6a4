"""Everything that makes a trace: the launcher and its hook, the proxy, the LangChain callback, and `save`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessions.recording.saving import save

__all__ = ["save"]


def __getattr__(name: str) -> Any:
    """`save` needs the readers, which starting a run does not."""
    if name != "save":
        raise AttributeError(name)
    from sessions.recording.saving import save

    return save
