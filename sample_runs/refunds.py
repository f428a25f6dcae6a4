"""Twelve turns that alternate a search and a document, from tools that return all they have.

At four characters a token, a search is about 1,700 tokens, a document 2,390, the model's own message 120, and the
prompt with the tools 900. With --timestamp, the system prompt opens with the time of each call.
"""

import asyncio
import json
import sys
from datetime import UTC, datetime
from typing import Any

import stand_in
from langchain_core.messages import AIMessage, SystemMessage
from langchain_openai import ChatOpenAI
from stand_in import Reply, Request, call

from sessions import build_agent

PLANS = ("starter", "family", "student", "studio", "team", "archive")
INSTRUCTIONS = "You audit refunds for a photo storage service. Work by these rules.\n" + "".join(
    f"\nThe {plan} plan. Look up its open claims before you read its terms, and judge a claim only by the terms of "
    f"its own plan. Quote the clause that you rely on. Never promise a {plan} customer a date, and never offer "
    "credit where the terms allow money back. If a claim is older than the terms allow, say so plainly and name the "
    "team that can make an exception. Amounts are in cents, and you should report them in euros. List the "
    "claims by their ids, and put any that you could not decide in a list apart."
    for plan in PLANS
)
QUESTION = f"Check the open refund claims against the terms, for each of these plans: {', '.join(PLANS)}."


def search_claims(plan: str) -> str:
    """Find the open refund claims on one plan."""
    note = (
        f"The customer says that the {plan} plan renewed after they had asked to end it, that they have uploaded "
        "nothing since that day, and that they would like the whole charge back on the card that paid for it. No "
        "reply has been sent yet by anyone on the team."
    )
    first = 3100 + 100 * PLANS.index(plan)
    return json.dumps(
        [
            {"claim": f"CL-{first + n}", "account": f"AC-{first * 3 + n * 7}", "state": "open", "cents": 1200 + n * 35}
            | {"note": note}
            for n in range(20)
        ]
    )


def read_terms(plan: str) -> str:
    """Get the full refund terms of one plan."""
    clauses = (
        f"Clause {n}. A charge of type {n} on the {plan} plan is refunded in full if the claim arrives within "
        f"{10 + n} days and nothing was uploaded after the charge. Later claims get the unused months back, less any "
        "discount that was granted for these."
        for n in range(1, 41)
    )
    return json.dumps({"plan": plan, "title": "Refund terms", "text": " ".join(clauses)})


def rules(request: Request) -> Reply:
    for plan in PLANS:
        for tool, thing in (("search_claims", "open claims"), ("read_terms", "refund terms")):
            if not any(result.tool == tool and result.arguments == {"plan": plan} for result in request.results):
                saying = (
                    f"Next I need the {thing} of the {plan} plan. I am taking the plans in the order that you gave, "
                    "and for each one I look at the claims first and at the terms second, so that I know which "
                    "clauses matter when I read them. I will hold my verdict until I have been through all six "
                    "plans, because one account can have claims on several of them, and those belong together in "
                    "the report. Nothing will be paid out or refused until you have read it yourself."
                )
                return call(tool, saying, plan=plan)
    claims = sum(result.text.count('"claim"') for result in request.results)
    return Reply(f"I have been through {len(PLANS)} plans and their terms, and can see {claims} open claims.")


class Clocked(ChatOpenAI):
    """Tells the model the time, in the worst place for a prompt cache."""

    async def ainvoke(self, input: Any, *args: Any, **kwargs: Any) -> AIMessage:
        prompt = SystemMessage(f"It is {datetime.now(UTC).isoformat(timespec='milliseconds')}. {input[0].text}")
        return await super().ainvoke([prompt, *input[1:]], *args, **kwargs)


async def main() -> None:
    async with await build_agent(
        model=Clocked(model="gpt-5-mini") if "--timestamp" in sys.argv else stand_in.MODEL,
        tools=[search_claims, read_terms],
        instructions=INSTRUCTIONS,
        context_compaction=False,
        trace_tools=True,
    ) as agent:
        print((await agent.ainvoke({"messages": [QUESTION]}))["messages"][-1].text)


if __name__ == "__main__":
    with stand_in.serving(rules):
        asyncio.run(main())
