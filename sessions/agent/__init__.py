"""A small tool-calling agent that compacts its context with the very policies that the simulator applies."""

from sessions.agent.build import build_agent
from sessions.agent.loop import Agent, GraphIterationLimitError, Stage
from sessions.agent.servers import HTTPServerSpec, StdioServerSpec

__all__ = ["Agent", "GraphIterationLimitError", "HTTPServerSpec", "Stage", "StdioServerSpec", "build_agent"]
