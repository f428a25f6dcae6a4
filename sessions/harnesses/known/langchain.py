"""LangChain and LangGraph."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="langchain",
    title="LangChain",
    modules=("langchain", "langgraph", "langchain_core"),
    openings={"Here is a summary of the conversation to date": "summary"},
)
