import pytest

from sessions.formats.logged.usage import usage_of
from sessions.formats.logged.values import moment

SPELLINGS = [
    {"prompt_tokens": 900, "completion_tokens": 30, "prompt_tokens_details": {"cached_tokens": 600}},
    {"input_tokens": 900, "output_tokens": 30, "input_tokens_details": {"cached_tokens": 600}},
    {"input_tokens": 900, "output_tokens": 30, "input_token_details": {"cache_read": 600}},
    {"input_tokens": 200, "output_tokens": 30, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100},
    {"inputTokens": 300, "outputTokens": 30, "cacheReadInputTokens": 600, "totalTokens": 930},
    {"prompt": "900", "completion": "30", "prompt_details.cache_read": "600"},
    {
        "promptTokenCount": 900,
        "cachedContentTokenCount": 600,
        "candidatesTokenCount": 20,
        "thoughtsTokenCount": 10,
        "totalTokenCount": 930,
    },
]


@pytest.mark.parametrize("counts", SPELLINGS)
def test_input_includes_the_cache_and_output_the_reasoning(counts):
    usage = usage_of(counts)
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (900, 600, 30)


@pytest.mark.parametrize("counts", [None, {}, {"input_tokens": 0, "output_tokens": 0}, {"input_tokens": "n/a"}])
def test_a_placeholder_is_unknown(counts):
    assert usage_of(counts) is None


@pytest.mark.parametrize(
    "value",
    [
        1767225600,
        "1767225600000000000",
        1767225600000,
        [1767225600, 0],
        "2026-01-01 00:00:00",
        "2026-01-01T01:00+01:00",
    ],
)
def test_times_in_any_unit(value):
    assert moment(value) == 1767225600


@pytest.mark.parametrize("tier", ["", "flex_", "priority_"])
def test_langchain_puts_the_service_tier_before_each_detail(tier):
    details = {"input_token_details": {f"{tier}cache_read": 600}, "output_token_details": {f"{tier}reasoning": 20}}
    usage = usage_of({"input_tokens": 900, "output_tokens": 30} | details)
    assert (usage.cache_read_tokens, usage.reasoning_tokens) == (600, 20)
