"""Record, read, count and re-simulate the model calls of an agent run.

Names are imported when first used, so that reading a trace never loads LangChain or MCP.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessions.agent import GraphIterationLimitError, HTTPServerSpec, Stage, StdioServerSpec, build_agent
    from sessions.api import load, report, simulate
    from sessions.errors import InputError, TraceError
    from sessions.policies.engine import ContextEngine
    from sessions.policies.settings import ContextCompaction
    from sessions.recording.callback import TokenMeter

_HOMES = {
    "agent": ("GraphIterationLimitError", "HTTPServerSpec", "Stage", "StdioServerSpec", "build_agent"),
    "api": ("load", "report", "simulate"),
    "errors": ("InputError", "TraceError"),
    "policies.engine": ("ContextEngine",),
    "policies.settings": ("ContextCompaction",),
    "recording.callback": ("TokenMeter",),
}

__all__ = [
    "ContextCompaction",
    "ContextEngine",
    "GraphIterationLimitError",
    "HTTPServerSpec",
    "InputError",
    "Stage",
    "StdioServerSpec",
    "TokenMeter",
    "TraceError",
    "build_agent",
    "load",
    "report",
    "simulate",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sessions.{home}"), name)
    raise AttributeError(f"module 'sessions' has no attribute {name!r}")
