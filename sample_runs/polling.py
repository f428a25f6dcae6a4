"""An agent waits for a deployment by polling its status. With --reuse, repeated calls get the earlier result."""

import asyncio
import sys

import stand_in
from stand_in import Reply, Request, call

from sessions import ContextCompaction, GraphIterationLimitError, build_agent

statuses = ["queued", "building", "testing", "rolling out to 10%", "rolling out to 50%", "rolling out to 90%", "live"]


def start_deploy(version: str) -> str:
    """Start deploying a version of the shop."""
    return f"Version {version} is deploying as job deploy-5817."


def deploy_status(job: str) -> str:
    """Get the status of a deployment at this moment."""
    return f"{job}: {statuses.pop(0) if len(statuses) > 1 else statuses[0]}"


def rules(request: Request) -> Reply:
    started = request.whole("start_deploy")
    if started is None:
        return call("start_deploy", version="4.2.0")
    job = started.split()[-1].rstrip(".")
    if request.whole("deploy_status", job=job) == f"{job}: live":
        return Reply(f"The new version is live; {job} has finished.")
    return call("deploy_status", job=job)


async def main() -> None:
    async with await build_agent(
        model=stand_in.MODEL,
        tools=[start_deploy, deploy_status],
        instructions="You run deployments. Check a job's status until it is live.",
        context_compaction=ContextCompaction(after_tool_results=4, reuse_results="--reuse" in sys.argv),
        max_agent_iterations=12,
        trace_tools=True,
    ) as agent:
        try:
            result = await agent.ainvoke({"messages": ["Deploy version 4.2.0 and tell me when it is live."]})
            print(result["messages"][-1].text)
        except GraphIterationLimitError as error:
            print(f"No answer: {error}")


if __name__ == "__main__":
    with stand_in.serving(rules):
        asyncio.run(main())
