import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def read_page(number: int) -> str:
    """Read one page."""
    return f"Page {number}: " + "words ünd more\n" * 300


model = ChatOpenAI(model="gpt-5-mini", base_url=sys.argv[1], api_key="none")
agent = create_agent(model, [read_page], system_prompt="Read every page.")
print(agent.invoke({"messages": [("user", "What does it say?")]})["messages"][-1].content)
