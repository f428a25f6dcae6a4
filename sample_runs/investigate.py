"""An agent reads ten service logs to explain an incident. Each mode handles its context in another way."""

import argparse
import asyncio
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import investigator
import stand_in

from sessions import (
    ContextCompaction,
    ContextEngine,
    GraphIterationLimitError,
    InputError,
    StdioServerSpec,
    build_agent,
)

ROLE = "You help an on-call engineer. Say only what the logs show."
STEPWISE = "Look at one service per step, and read its result before you choose the next."
QUESTION = (
    "Checkout broke on 2026-10-09, some time between 14:00 and 14:30. Go through the log of every service and give "
    "me: 1. the number of ERROR lines per service, 2. their total, 3. the service and exact time of the first ERROR, "
    "4. the root cause, in a sentence."
)

# The set-up that fails: older results are cut to 2,000 characters, even those that the model went back for.
CUTTING = ContextCompaction(after_tool_results=6, keep_result_chars=2000, keep_repeats=False)
FAILING = {"context_compaction": CUTTING, "max_agent_iterations": 15}
MODES: dict[str, dict[str, Any]] = {
    "default": FAILING,
    "full": {"context_compaction": False},
    "managed": {"context_compaction": CUTTING, "agent_pattern": "managed"},
    "lean": FAILING,
    "parallel": FAILING,
    "engine": FAILING,
}


async def investigate(mode: str, model: str) -> str:
    server = Path(__file__).with_name("lean_server.py" if mode == "lean" else "logs_server.py")
    async with await build_agent(
        model=model,
        servers={"logs": StdioServerSpec(command=sys.executable, args=[str(server)])},
        instructions=ROLE if mode == "parallel" else f"{ROLE} {STEPWISE}",
        context_engine=ContextEngine(model) if mode == "engine" else None,
        trace_tools=True,
        **MODES[mode],
    ) as agent:
        try:
            result = await agent.ainvoke({"messages": [{"role": "user", "content": QUESTION}]})
        except GraphIterationLimitError as error:
            return f"No answer: {error}"
    return str(result["messages"][-1].text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", choices=MODES, default="default")
    parser.add_argument("--model", metavar="openai:NAME", help="a real model, in place of the stand-in")
    parser.add_argument("--pace", type=float, default=0, metavar="SECONDS", help="how long the stand-in takes to reply")
    options = parser.parse_args()
    try:
        with nullcontext() if options.model else stand_in.serving(investigator.rules, options.pace):
            print(f"\n{asyncio.run(investigate(options.mode, options.model or stand_in.MODEL))}")
    except InputError as error:
        parser.exit(2, f"{error}\n")
