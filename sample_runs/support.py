"""A traveller changes a train booking. Her constraints and one failed attempt have to outlast some long results.

With --summarize, older steps become a summary, which loses them.
"""

import asyncio
import re
import sys
from typing import Any

import stand_in
from stand_in import Reply, Request, call

from sessions import ContextCompaction, GraphIterationLimitError, build_agent

TURNS = (
    "Please move my booking BK-7204 to Friday. I use a wheelchair, so it has to be a step-free train.",
    "Before you try another one: what do the fare rules say about changing it?",
    "And what does the luggage guide allow?",
    "Good. Go ahead and move BK-7204 to Friday now.",
)


def find_trains(day: str) -> str:
    """List the trains from Leeds to Bristol on one day."""
    return "\n".join(
        f"T-{410 + n} leaves {day} at {7 + n:02}:15, {'step-free' if n % 3 == 1 else 'steps at the door'}"
        for n in range(12)
    )


def move_booking(booking: str, train: str) -> str:
    """Move a booking to another train."""
    if train == "T-411":
        raise RuntimeError("the wheelchair space on T-411 is taken")
    return f"{booking} is now on {train}."


def read_guide(title: str) -> str:
    """Get the whole of the fare rules or the luggage guide."""
    gist = "Changes are free until the day before." if title == "fare rules" else "Two bags travel free."
    sections = (
        f"Section {n} of the {title} applies to tickets of class {n}, bought at a station or online, and is read "
        "together with the general conditions of travel, which take precedence where the two differ."
        for n in range(1, 31)
    )
    return "\n".join([gist, *sections])


def rules(request: Request) -> Reply:
    if title := re.search("fare rules|luggage guide", request.question):
        guide = request.whole("read_guide", title=title[0])
        return Reply(guide.splitlines()[0]) if guide else call("read_guide", title=title[0])
    role, newest = next(message for message in reversed(request.messages) if message[0] != "system")
    if role == "tool" and newest.startswith("Error: "):
        return Reply(f"That did not work: {newest.removeprefix('Error: ')}. Shall I try another train?")
    if role == "tool" and " is now on " in newest:
        return Reply(f"Done: {newest}")
    trains = request.whole("find_trains")
    if trains is None:
        return call("find_trains", day="Friday")
    needed = "step-free" if "I use a wheelchair" in request.text else ""
    suitable = (line.split()[0] for line in trains.splitlines() if needed in line)
    train = next((train for train in suitable if f"{train} is taken" not in request.text), None)
    if train is None:
        return Reply("I can see no suitable train.")
    return call("move_booking", booking=re.findall(r"BK-\d+", request.question)[0], train=train)


async def main() -> None:
    summaries = ContextCompaction(policy="summarize", trigger_tokens=2000, summary_model="gpt-5-nano")
    async with await build_agent(
        model=stand_in.MODEL,
        tools=[find_trains, move_booking, read_guide],
        instructions="You look after rail bookings. Keep to what the traveller has told you.",
        context_compaction=summaries if "--summarize" in sys.argv else False,
        trace_tools=True,
    ) as agent:
        messages: list[Any] = []
        for turn in TURNS:
            print(f"> {turn}")
            try:
                messages = (await agent.ainvoke({"messages": [*messages, turn]}))["messages"]
                print(messages[-1].text)
            except GraphIterationLimitError as error:
                print(f"No answer: {error}")


if __name__ == "__main__":
    with stand_in.serving(rules):
        asyncio.run(main())
