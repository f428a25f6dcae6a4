"""What a reply says was billed, from its bytes to the totals. Each cost is worked out by hand from the list price."""

import pytest
from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import add_up
from sessions.metering.meter import Meter
from sessions.model import ScriptInfo, Session
from sessions.providers import Decoder
from tests.support.metered import JUNE_2026, URLS, prose, simulated

ASK = [{"role": "user", "content": "Plan the trip."}]
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/{}:generateContent"


def exchange(url, request, response, **fields):
    return Decoder().call(request, response, url=url, started=JUNE_2026, **fields)


def totals(*calls, **fields):
    return Inspection(Session(format="wire", calls=calls, **fields)).totals


def chat(model, usage=None, url=URLS["chat"], asked=None, **reply):
    usage = {"prompt_tokens": 10_000, "completion_tokens": 1000, **(usage or {})}
    choices = [{"message": {"role": "assistant", "content": "Go north."}, "finish_reason": "stop"}]
    request = {"model": model, "messages": ASK, **(asked or {})}
    return exchange(url, request, {"model": model, "choices": choices, "usage": usage, **reply})


def responses(model, usage=None, url=URLS["responses"], asked=None, **reply):
    usage = {"input_tokens": 10_000, "output_tokens": 1000, **(usage or {})}
    request = {"model": model, "input": ASK, **(asked or {})}
    return exchange(url, request, {"model": model, "output": [], "usage": usage, **reply})


def claude(model="claude-sonnet-4-6", usage=None, url=URLS["anthropic"], **reply):
    usage = {"input_tokens": 10_000, "output_tokens": 1000, **(usage or {})}
    body = {"type": "message", "model": model, "content": [], "stop_reason": "end_turn", "usage": usage, **reply}
    return exchange(url, {"model": model, "max_tokens": 2000, "messages": ASK}, body)


def gemini(model, **usage):
    candidates = [{"content": {"role": "model", "parts": [{"text": "Go north."}]}, "finishReason": "STOP"}]
    usage = {"promptTokenCount": 10_000, "candidatesTokenCount": 1000, **usage}
    request = {"contents": [{"role": "user", "parts": [{"text": "Plan the trip."}]}]}
    return exchange(GEMINI.format(model), request, {"candidates": candidates, "usageMetadata": usage})


def bedrock(profile):
    url = f"https://bedrock-runtime.us-east-1.amazonaws.com/model/{profile}.anthropic.claude-sonnet-4-6/invoke"
    usage = {"input_tokens": 10_000, "output_tokens": 1000}
    reply = {"type": "message", "model": "claude-sonnet-4-6", "content": [], "stop_reason": "end_turn", "usage": usage}
    return exchange(url, {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": ASK}, reply)


def vertex(host):
    url = f"https://{host}.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models/claude:rawPredict"
    return claude(url=url)


PRIORITY = {"service_tier": "priority"}
CHATGPT = "https://chatgpt.com/backend-api/codex/responses"
SEARCHES = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
HOUR_WRITE = {"cache_creation_input_tokens": 5000, "cache_creation": {"ephemeral_1h_input_tokens": 4000}}
AUDIO = [{"modality": "AUDIO", "tokenCount": 4000}]
OWN_KEY = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}

PRICED = {
    "standard": (chat("gpt-5"), 0.0225),
    "priority, as asked": (chat("gpt-5", asked=PRIORITY), 0.045),
    "priority asked, default served": (chat("gpt-5", asked=PRIORITY, service_tier="default"), 0.0225),
    "ChatGPT's default": (responses("gpt-5", url=CHATGPT, asked=PRIORITY, service_tier="default"), 0.045),
    "batch": (claude(usage={"service_tier": "batch"}), 0.0225),
    "Gemini's flex": (gemini("gemini-4-hydrogen", serviceTier="flex"), 0.01125),
    "Gemini's audio": (gemini("gemini-2.5-flash", promptTokensDetails=AUDIO), 0.0083),
    "Claude's searches": (claude(usage={"server_tool_use": {"web_search_requests": 3}}), 0.075),
    "OpenAI's searches": (responses("gpt-5", output=SEARCHES), 0.0425),
    "writes for an hour": (claude(usage=HOUR_WRITE), 0.045 + 0.00375 + 0.024),
    "inference in the US": (claude(usage={"inference_geo": "us"}), 0.0495),
    "OpenAI in Europe": (chat("gpt-5.4", url="https://eu.api.openai.com/v1/chat/completions"), 0.044),
    "an older model in Europe": (chat("gpt-5", url="https://eu.api.openai.com/v1/chat/completions"), 0.0225),
    "Bedrock, global": (bedrock("global"), 0.045),
    "Bedrock, regional": (bedrock("us"), 0.0495),
    "Vertex, global": (vertex("aiplatform"), 0.045),
    "Vertex, regional": (vertex("europe-west1-aiplatform"), 0.0495),
    "the user's key at OpenRouter": (chat("openai/gpt-5", OWN_KEY), 0.021),
}


@pytest.mark.parametrize(("call", "usd"), PRICED.values(), ids=PRICED)
def test_all_that_has_a_price_is_in_the_cost(call, usd):
    got = totals(call)
    assert (got.cost_usd, got.unpriced, got.cost_is_floor) == (pytest.approx(usd), (), False)


CODE = [{"type": "server_tool_use", "id": "s1", "name": "bash_code_execution", "input": {}}]
LONG_WRITE = {"cache_write_tokens": 8000, "cache_write_tokens_details": {"ttl_12h_tokens": 8000}}


@pytest.mark.parametrize(
    ("call", "least", "missing"),
    [
        (claude(usage={"speed": "fast"}), 0.045, "the fast speed of claude-sonnet-4-6"),
        (claude(content=CODE), 0.045, "code execution"),
        (chat("gpt-4o-search-preview"), 0.035, "web searches"),
        (chat("gpt-5", {"prompt_tokens_details": {"audio_tokens": 90}}), 0.0225, "the rate for audio"),
        (responses("gpt-5.6-sol", {"input_tokens_details": LONG_WRITE}), 0.12, "the rate for long cache writes"),
    ],
)
def test_what_has_no_price_is_named_and_makes_the_cost_a_lower_bound(call, least, missing):
    got = totals(call)
    assert (got.cost_usd, got.unpriced, got.cost_is_floor) == (pytest.approx(least), (missing,), True)


def test_a_local_model_has_no_list_price():
    got = totals(chat("gpt-oss:20b", url="http://localhost:11434/v1/chat/completions"))
    assert (got.cost_usd, got.unpriced) == (None, ("the local model gpt-oss:20b",))


def test_totals_hold_every_iteration_and_the_context_is_the_last():
    iterations = [
        {"type": "message", "input_tokens": 4000, "output_tokens": 100},
        {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 5000, "output_tokens": 2000},
        {"type": "message", "input_tokens": 6000, "output_tokens": 900},
    ]
    got = totals(claude(usage={"iterations": iterations}))
    assert (got.input_tokens, got.peak_input_tokens, got.output_tokens) == (15_000, 6000, 3000)
    assert (got.reported.input_tokens, got.reported.output_tokens) == (15_000, 3000)
    assert got.cost_usd == pytest.approx(0.045 + 0.075)


def test_a_streams_placeholder_gives_way_to_the_count_of_the_reply():
    call = claude(usage={"output_tokens": 2}, content=[{"type": "text", "text": prose(600)}], stop_reason=None)
    got = totals(call)
    assert 600 < got.output_tokens < 950
    assert got.reported.output_tokens == 2
    assert (got.cost_usd, got.cost_is_floor) == (pytest.approx(0.03 + got.output_tokens * 15e-6), False)


def test_a_refused_request_adds_nothing_to_the_totals():
    request = {"model": "gpt-5", "messages": [{"role": "user", "content": prose(20_000)}]}
    refused = exchange(URLS["chat"], request, {"error": {"message": "Rate limit reached"}}, status=429)
    answered = chat("gpt-5")
    assert totals(refused, answered) == replace(totals(answered), calls=2)


def test_a_call_that_a_simulation_does_not_make_counts_for_nothing():
    made = simulated(chat("gpt-5"))
    assert totals(made, replace(simulated(claude()), not_made=True)) == totals(made)


def test_the_stand_ins_figures_are_counted_and_not_reported():
    run = Inspection(Session(format="native", calls=(chat("gpt-5"),), script=ScriptInfo(stand_in=True)))
    assert run.totals.source == run.figures[0].source == "counted"


def test_a_replayed_calls_usage_is_not_reported():
    got = totals(replace(chat("gpt-5"), replayed=True), chat("gpt-5"))
    assert (got.input_tokens, got.reported.input_tokens, got.source) == (20_000, 10_000, "counted")


def test_totals_from_usage_alone_are_the_same():
    session = Session(format="wire", calls=tuple(call for call, _ in PRICED.values()))
    full = Inspection(session).totals
    quick = add_up(session, Meter().for_recording(session).billed_figures(session.calls))
    assert quick == replace(full, modelled_cost_usd=None)
