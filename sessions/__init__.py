"""Record, read, count and re-simulate the model calls of an agent run.

Names are imported when first used, so that reading a trace never loads LangChain or MCP.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessions.agent import GraphIterationLimitError, HTTPServerSpec, Stage, StdioServerSpec, build_agent
    from sessions.analysis.reading import Reading
    from sessions.api import check, compare, list_runs, load, report, report_folder, request, show, simulate, tune
    from sessions.errors import InputError, TraceError
    from sessions.policies.engine import ContextEngine
    from sessions.policies.own import ContextCompaction
    from sessions.recording.callback import TokenMeter

_HOMES = {
    "agent": ("GraphIterationLimitError", "HTTPServerSpec", "Stage", "StdioServerSpec", "build_agent"),
    "analysis.reading": ("Reading",),
    "api": ("check", "compare", "list_runs", "load", "report", "report_folder", "request", "show", "simulate", "tune"),
    "errors": ("InputError", "TraceError"),
    "policies.engine": ("ContextEngine",),
    "policies.own": ("ContextCompaction",),
    "recording.callback": ("TokenMeter",),
}

__all__ = [
    "ContextCompaction",
    "ContextEngine",
    "GraphIterationLimitError",
    "HTTPServerSpec",
    "InputError",
    "Reading",
    "Stage",
    "StdioServerSpec",
    "TokenMeter",
    "TraceError",
    "build_agent",
    "check",
    "compare",
    "list_runs",
    "load",
    "report",
    "report_folder",
    "request",
    "show",
    "simulate",
    "tune",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"sessions.{home}"), name)
    raise AttributeError(f"module 'sessions' has no attribute {name!r}")
