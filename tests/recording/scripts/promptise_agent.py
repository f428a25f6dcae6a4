import asyncio
import os
import sys
from pathlib import Path

from promptise import build_agent
from promptise.config import StdioServerSpec

os.environ |= {"OPENAI_BASE_URL": sys.argv[1], "OPENAI_API_KEY": "none"}
PAGES = StdioServerSpec(command=sys.executable, args=[str(Path(__file__).with_name("pages_server.py"))])


async def main():
    agent = await build_agent(model="openai:gpt-5-mini", servers={"pages": PAGES}, instructions="Read every page.")
    try:
        result = await agent.ainvoke({"messages": [{"role": "user", "content": "What does it say?"}]})
    finally:
        await agent.shutdown()
    print(result["messages"][-1].content)


asyncio.run(main())
