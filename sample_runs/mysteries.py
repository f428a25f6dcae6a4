"""The agents behind the workshop's mystery runs: `mysteries.py NAME`. Reading on gives the answers away."""

import asyncio
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import stand_in
from stand_in import Reply, Request, call

from sessions import ContextCompaction, GraphIterationLimitError, build_agent

MODEL = "openai:gpt-5"
"""The stand-in answers to this name too. At its prices, short runs waste enough to be reported."""

FLATS = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch")
SUPPLIERS = ("north", "south", "east", "west")
AISLES = tuple("ABCDEFGHIJKL")
SHORTAGES = {"H": "SKU-4408", "J": "SKU-7215", "L": "SKU-9031"}
COURSES = ("starter", "soup", "main course", "side dish", "dessert")


def document(headline: str, subject: str, paragraphs: int) -> str:
    filler = (
        f"Part {n} of {subject} was checked against the copy on file, and is unchanged since the last review."
        for n in range(1, paragraphs + 1)
    )
    return "\n".join([headline, *filler])


async def converse(turns: Sequence[str], hours_between: int = 0, **options: Any) -> str:
    """Put each turn to a new agent, and return its last answer."""
    messages: list[Any] = []
    async with await build_agent(model=MODEL, **options) as agent:
        for turn in turns:
            if messages:
                stand_in.skip_hours(hours_between)
            try:
                messages = (await agent.ainvoke({"messages": [*messages, turn]}))["messages"]
            except GraphIterationLimitError:
                return "I could not finish."
    return str(messages[-1].text)


# The landlord comes back every few hours, when the provider has forgotten the conversation.


def read_lease(flat: str) -> str:
    """Get the lease of one flat."""
    return document(f"The lease of {flat} allows pets.", f"the lease of {flat}", 100)


def landlord_rules(request: Request) -> Reply:
    flat = request.question.split()[-1].rstrip("?")
    lease = request.whole("read_lease", flat=flat)
    return Reply(lease.splitlines()[0]) if lease else call("read_lease", flat=flat)


async def landlord() -> str:
    turns = [f"Are pets allowed in {flat}?" for flat in FLATS]
    instructions = "You answer a landlord's questions from the leases."
    return await converse(turns, 3, tools=[read_lease], instructions=instructions, context_compaction=False)


# The buyer's subagent has four quotes to compare, and may keep two.

TWO_RESULTS = ContextCompaction(policy="clear", keep_results=2)


def read_quote(supplier: str) -> str:
    """Get one supplier's quote."""
    return document(
        f"{supplier} asks {40 + len(supplier) + SUPPLIERS.index(supplier)} euros", f"{supplier}'s quote", 30
    )


async def ask_analyst(task: str) -> str:
    """Hand a piece of research to the analyst."""
    instructions = "You are an analyst. Read every quote before you compare them."
    return await converse(
        [task], tools=[read_quote], instructions=instructions, context_compaction=TWO_RESULTS, max_agent_iterations=12
    )


def buyer_rules(request: Request) -> Reply:
    if "ask_analyst" in request.tools:
        report = request.whole("ask_analyst")
        if report is None:
            return call("ask_analyst", task=f"Find the cheapest of these suppliers: {', '.join(SUPPLIERS)}.")
        return Reply(report if "cheapest" in report else "The quotes are hard to compare. Stay with your supplier.")
    quotes = {supplier: request.whole("read_quote", supplier=supplier) for supplier in SUPPLIERS}
    if None in quotes.values():
        return call("read_quote", supplier=SUPPLIERS[len(request.results) % len(SUPPLIERS)])
    cheapest = min(quotes, key=lambda supplier: int(quotes[supplier].split()[2]))
    return Reply(f"The cheapest is {cheapest}.")


async def buyer() -> str:
    turns = ["Who should we buy our paper from?"]
    return await converse(
        turns, tools=[ask_analyst], instructions="You advise a buyer.", context_compaction=TWO_RESULTS
    )


# The caterer is sent only the last few messages of earlier turns, and the rule was in the first.


def caterer_rules(request: Request) -> Reply:
    course = re.search("|".join(COURSES), request.question)
    if not course:
        return Reply("Gladly. Which course shall we begin with?")
    topping = "herbs" if "Never use nuts" in request.text else "almonds"
    return Reply(f"A {course[0]} with pears and {topping}.")


async def caterer() -> str:
    turns = ["Plan a dinner for twelve. Never use nuts: a guest is allergic."]
    turns += [f"Suggest a {course}." for course in COURSES]
    recent = ContextCompaction(policy="scoped", history_messages=6)
    return await converse(turns, instructions="You plan menus.", context_compaction=recent)


# The stocktake sends a sliding window, so no request begins like the one before.


def count_aisle(aisle: str) -> str:
    """Count the stock in one aisle."""
    count = f"is short of {SHORTAGES[aisle]}" if aisle in SHORTAGES else "matches the books"
    return document(f"Aisle {aisle} {count}.", f"aisle {aisle}", 40)


def stocktake_rules(request: Request) -> Reply:
    done = AISLES.index(request.results[-1].arguments["aisle"]) + 1 if request.results else 0
    if done < len(AISLES):
        return call("count_aisle", aisle=AISLES[done])
    return Reply(f"Order more of these: {', '.join(item for item in SHORTAGES.values() if item in request.text)}.")


async def stocktake() -> str:
    window = ContextCompaction(policy="window", window_messages=10)
    turns = ["Count every aisle, from A to L, and say what to order."]
    return await converse(turns, tools=[count_aisle], instructions="You take stock.", context_compaction=window)


AGENTS: dict[str, tuple[Callable[[], Any], Callable[[Request], Reply]]] = {
    "landlord": (landlord, landlord_rules),
    "buyer": (buyer, buyer_rules),
    "caterer": (caterer, caterer_rules),
    "stocktake": (stocktake, stocktake_rules),
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in AGENTS:
        sys.exit(f"name one of {', '.join(AGENTS)}")
    run, rules = AGENTS[sys.argv[1]]
    with stand_in.serving(rules):
        print(asyncio.run(run()))
