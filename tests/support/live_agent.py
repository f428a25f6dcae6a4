"""Our own agent against a scripted model on loopback."""

from langchain_openai import ChatOpenAI

from sessions import build_agent


def asks(name, /, **arguments):
    return {"tool_calls": [{"name": name, "arguments": arguments}]}


def together(*steps):
    return {"tool_calls": [call for step in steps for call in step["tool_calls"]]}


async def agent_for(server, **options):
    closing = {"Connection": "close"}  # or a connection would outlive its test's event loop
    model = ChatOpenAI(model="gpt-5-mini", base_url=server.url, api_key="none", max_retries=0, default_headers=closing)
    return await build_agent(model=model, **{"instructions": "Be brief.", **options})


async def ask(server, messages=("Go.",), **options):
    async with await agent_for(server, **options) as agent:
        return (await agent.ainvoke({"messages": list(messages)}))["messages"]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]
