"""A model that ties its thinking to the messages before it must not get that back once they have changed."""

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from sessions import ContextCompaction, build_agent, simulate
from sessions.diagnosis.findings import find
from tests.support.agents import reading, record


def page(number: int) -> str:
    """Read a page."""
    return f"page {number} " * 50


def said(messages):
    return [(message.type, message.text) for message in messages]


class Thinker(BaseChatModel):
    """Reads four pages a turn. Each signature is what came before its block, and a wrong one is refused."""

    model: str
    blocks_seen: list
    _llm_type = "thinker"

    def bind_tools(self, tools):
        return self

    def _generate(self, messages, *_, **__):
        blocks = [
            (n, message.content[0]) for n, message in enumerate(messages) if message.type == "ai" and message.content
        ]
        blocks = [(n, block) for n, block in blocks if block["type"] == "thinking"]
        if "5-5" in self.model:
            assert all(block["signature"] == repr(said(messages[:n])) for n, block in blocks)
        self.blocks_seen.append(len(blocks))
        number = len(self.blocks_seen)
        content = [
            {"type": "thinking", "thinking": "Hm.", "signature": repr(said(messages))},
            {"type": "text", "text": "So."},
        ]
        calls = [{"name": "page", "args": {"number": number}, "id": str(number)}] if number % 5 else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage(content, tool_calls=calls))])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("claude-opus-5-5", [0, 1, 2, 1, 1, 0]), ("claude-sonnet-4-5", [0, 1, 2, 3, 4, 5])],
)
async def test_the_agent_leaves_it_out_after_compacting(name, expected):
    model = Thinker(model=name, blocks_seen=[])
    clearing = ContextCompaction(policy="clear", keep_results=2)
    agent = await build_agent(model=model, tools=[page], context_compaction=clearing)
    first = await agent.ainvoke({"messages": [("user", "Go.")]})
    await agent.ainvoke({"messages": [*first["messages"], ("user", "Again.")]})
    assert model.blocks_seen[:6] == expected


def test_a_simulation_that_would_send_it_says_so(tmp_path):
    conversation = reading("abcd")
    for message in conversation:
        if message["role"] == "assistant":
            message["thinking_blocks"] = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]
    run = record(tmp_path, conversation, model="claude-opus-5-5")
    assert "thinking_unbound" not in {finding.cause for finding in find(run)}
    assert find(simulate(run, policy="langchain.clear", trigger=0, keep=1))[0].cause == "thinking_unbound"
