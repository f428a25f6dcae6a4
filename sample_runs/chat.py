"""A long chat under a small budget. A context engine trims the layer of lowest priority first: the oldest turns."""

import asyncio
import re
from typing import Any

import stand_in
from stand_in import Reply, Request

from sessions import ContextEngine, build_agent

CROPS = ("tomatoes", "beans", "leeks", "carrots", "squash", "spinach", "garlic", "radishes", "peppers")


def rules(request: Request) -> Reply:
    *earlier, asked = (text for role, text in request.messages if role == "user")
    if crop := re.search(r"grow (\w+)", asked):
        return Reply(
            f"Give the {crop[1]} a bed with six hours of sun, and dig in compost a week before you plant. Water "
            "deeply twice a week rather than a little every day, and cover the soil with straw once it has warmed. "
            f"Check under the leaves of the {crop[1]} each weekend, and pick off any pests by hand."
        )
    covered = re.findall(r"grow (\w+)", " ".join(earlier))
    return Reply(f"So far we have covered {', '.join(covered) or 'nothing'}.")


async def main() -> None:
    engine = ContextEngine(stand_in.MODEL, model_context_window=700, response_reserve=300)
    engine.add_layer("safety", priority=8, required=True, content="Never recommend a pesticide: the plot has bees.")
    engine.add_layer("plot", priority=6, content="The plot is 40 square metres of clay soil, and it faces south.")
    engine.add_layer("memory", priority=3, content="Last year the gardener lost most of the lettuce to slugs.")
    async with await build_agent(
        model=stand_in.MODEL, instructions="You advise an allotment gardener.", context_engine=engine
    ) as agent:
        messages: list[Any] = []
        for turn in [*(f"How do I grow {crop}?" for crop in CROPS), "Which crops have we covered so far?"]:
            messages = (await agent.ainvoke({"messages": [*messages, turn]}))["messages"]
            print(f"> {turn}\n{messages[-1].text}")
            if report := engine.last_report:
                print(f"({report.total_tokens} of {report.budget} tokens; trimmed: {report.trimmed_layers})")


if __name__ == "__main__":
    with stand_in.serving(rules):
        asyncio.run(main())
