"""The ten logs again, under LangChain's own `create_agent` and `ContextEditingMiddleware`. It needs `langchain`."""

import argparse
import shlex
import sys
from importlib.util import find_spec

import investigator
import stand_in
from make_logs import ROUTES, log_of

try:
    from langchain.agents import create_agent
    from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware
    from langgraph.errors import GraphRecursionError
except ImportError:
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    sys.exit(f"This sample needs LangChain. Open its recording, or run: {install} langchain")

INSTRUCTIONS = "You help an on-call engineer. Look at one service per step."
QUESTION = "Checkout broke. Count the ERROR lines in the log of every service, and name the root cause."


def list_logs() -> str:
    """Name every service that has a log."""
    return " ".join(sorted(ROUTES))


def read_log(service: str) -> str:
    """Get one service's whole log."""
    return str(log_of(service))


def investigate(trigger: int, keep: int) -> str:
    agent = create_agent(
        stand_in.MODEL,
        tools=[list_logs, read_log],
        system_prompt=INSTRUCTIONS,
        middleware=[ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=trigger, keep=keep)])],
    )
    try:
        result = agent.invoke({"messages": [{"role": "user", "content": QUESTION}]}, {"recursion_limit": 32})
    except GraphRecursionError:
        return "No answer: the agent reached its recursion limit."
    return str(result["messages"][-1].text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trigger", type=int, default=15_000, help="the size in tokens at which clearing begins")
    parser.add_argument("--keep", type=int, default=3, help="how many of the newest results are never cleared")
    options = parser.parse_args()
    with stand_in.serving(investigator.rules):
        print(investigate(options.trigger, options.keep))
