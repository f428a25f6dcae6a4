import asyncio

import pytest
from langchain_core.language_models import FakeListLLM, GenericFakeChatModel, ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

import sessions
from sessions.model import Usage
from tests.support.model_server import ModelServer


def test_a_model_without_http_is_counted_and_watched(tmp_path):
    asking = AIMessage("", tool_calls=[{"name": "read_log", "args": {"service": "auth"}, "id": "c1"}])
    model = GenericFakeChatModel(messages=iter([asking, "Found it."]))
    meter = sessions.TokenMeter(watch="pool exhausted")
    question = HumanMessage("Why?")
    model.invoke([question], {"callbacks": [meter]})
    model.invoke([question, asking, ToolMessage("db pool exhausted", tool_call_id="c1")], {"callbacks": [meter]})

    header, first, second, total, _ = meter.table().splitlines()
    assert "pool exhausted" in header
    assert first.split()[-3:] == ["not", "yet", "read_log"]
    assert second.split()[-2:] == ["seen", "answer"]
    meter.save(tmp_path / "saved.jsonl")
    saved = sessions.load(tmp_path / "saved.jsonl")
    assert (saved.answer, saved.session.exact) == ("Found it.", False)
    assert total.startswith(f"2 calls, {saved.totals.input_tokens} input tokens")


async def test_concurrent_and_streamed_runs_are_not_mixed_up():
    meter, model = sessions.TokenMeter(), ParrotFakeChatModel()
    config = {"callbacks": [meter]}
    await asyncio.gather(*(model.ainvoke(f"async {n}", config) for n in range(10)))
    model.batch([f"thread {n}" for n in range(10)], config)
    list(GenericFakeChatModel(messages=iter(["in two"])).stream("in two", config))
    FakeListLLM(responses=["plain"]).invoke("plain", config)
    calls = meter.inspection().session.calls
    assert len(calls) == 22
    assert all(call.reply[0].text == call.view.last.text for call in calls)


def test_reported_usage_tools_and_failures(tmp_path):
    def read_log(service: str) -> str:
        """Read a log."""

    usage = {"prompt_tokens": 2000, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 1024}}
    meter = sessions.TokenMeter(path=tmp_path / "live.jsonl")
    with ModelServer([{"content": "Hi.", "usage": usage}, {"status": 400, "error": "Too long."}]) as server:
        model = ChatOpenAI(model="gpt-5-mini", base_url=server.url, api_key="a-key-to-keep").bind_tools([read_log])
        model.invoke("Hello", {"callbacks": [meter]})
        with pytest.raises(Exception, match="Too long"):
            model.invoke("Hello", {"callbacks": [meter]})
    answered, failed = sessions.load(tmp_path / "live.jsonl").session.calls
    assert (answered.usage.input_tokens, answered.usage.cache_read_tokens) == (2000, 1024)
    assert [tool.name for tool in answered.envelope.tools] == ["read_log"]
    assert "Too long." in failed.error
    assert meter.table().splitlines()[1].split()[:5] == ["1", "1", "2,000", "1,024", "5"]
    assert "a-key-to-keep" not in (tmp_path / "live.jsonl").read_text()


def test_a_table_before_any_call():
    assert "0 calls" in sessions.TokenMeter().table()


def test_a_total_that_leaves_out_an_unpriced_call_is_a_lower_bound():
    meter = sessions.TokenMeter()
    for name in ("gpt-4o", "house-model"):
        reply = AIMessage("Yes.", response_metadata={"model_name": name})
        GenericFakeChatModel(messages=iter([reply])).invoke("Is it dry? " * 50, {"callbacks": [meter]})
    assert "cost ≥$" in meter.table()


def test_a_reply_keeps_its_tier_its_cache_writes_and_why_it_stopped():
    usage = {"input_tokens": 900, "output_tokens": 5, "total_tokens": 905}
    usage["input_token_details"] = {"flex_cache_read": 100, "cache_creation": 0, "ephemeral_1h_input_tokens": 700}
    about = {"model_name": "gpt-5", "service_tier": "flex", "finish_reason": "length"}
    model = GenericFakeChatModel(messages=iter([AIMessage("Bec", usage_metadata=usage, response_metadata=about)]))
    model.invoke("Why?", {"callbacks": [meter := sessions.TokenMeter()]})
    [call] = meter.inspection().session.calls
    assert (call.service.tier, call.stop) == ("flex", "length")
    assert call.usage == Usage(
        900, cache_read_tokens=100, cache_write_tokens=700, output_tokens=5, cache_write_1h_tokens=700
    )
