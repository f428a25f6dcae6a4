from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.chain import EMPTY
from sessions.errors import InputError
from sessions.metering.meter import Meter
from sessions.metering.prices import Pricing
from sessions.model import Call, Envelope, Usage
from tests.support.metered import JUNE_2026

THOUSAND = Usage(1000, output_tokens=1000)


def cost(model, usage=THOUSAND, when=JUNE_2026, pricing=None, **envelope):
    call = Call(envelope=Envelope("openai-chat", model, **envelope), view=EMPTY, usage=usage, started=when)
    return Meter(pricing).measure([call])[0].cost_usd


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@given(
    st.sampled_from(["gpt-5-mini", "gpt-5.4", "gpt-5.6-sol", "claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat"]),
    st.lists(st.integers(0, 150_000), min_size=5, max_size=5),
    st.integers(1_750_000_000, 1_810_000_000),
)
def test_costs_equal_the_price_lists_own_sums(model, counts, when):
    fresh, read, short, hour, output = counts
    hour *= "claude" in model
    total = fresh + read + short + hour
    theirs = genai_prices.Usage(
        input_tokens=total,
        cache_read_tokens=read,
        cache_write_tokens=short + hour,
        cache_write_1h_tokens=hour,
        output_tokens=output,
    )
    price = genai_prices.calc_price(theirs, model, genai_request_timestamp=datetime.fromtimestamp(when, UTC))
    assert cost(model, Usage(total, read, short + hour, output, hour), when) == pytest.approx(float(price.total_price))


@pytest.mark.parametrize(
    "name",
    [
        "claude-sonnet-4-5-20250929",
        "Claude-Sonnet-4-5",
        "anthropic/claude-sonnet-4.5",
        "anthropic:claude-sonnet-4-5",
        "claude-sonnet-4-5@20250929",
        "claude-sonnet-4-5[1m]",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
def test_a_model_is_known_by_each_of_its_spellings(name):
    assert cost(name) == pytest.approx(0.018)


@pytest.mark.parametrize(
    "name",
    [
        "claude-opus-4-55",
        "claude-sonnet-4-5-turbo",
        "gpt-5-nano-ultra",
        "gemini-2.5-pro-max",
        "my-moderation-bot",
        "sonnet",
        "",
    ],
)
def test_a_near_namesake_has_no_price(name):
    assert cost(name) is None
    assert Pricing().window(name) is None


def test_the_host_and_the_class_of_service_choose_the_price():
    assert cost("openai/gpt-oss-120b", url="https://api.groq.com/openai/v1/chat/completions") == pytest.approx(0.00075)
    assert cost("gpt-5-mini", url="http://127.0.0.1:8000/v1/chat/completions") == cost("gpt-5-mini")
    assert cost("gpt-5-mini", when=None, fields={"service_tier": "flex"}) == pytest.approx(cost("gpt-5-mini") / 2)


def test_odd_usage_and_dates_are_priced_sensibly():
    assert cost("gpt-5-mini", Usage(1000, 1000, 1000)) == cost("gpt-5-mini", Usage(1000, 1000))
    assert cost("gpt-5-mini", when=1e18) == cost("gpt-5-mini", when=None)
    assert cost("nameless", Usage(5, cost_usd=0.25)) == 0.25


def test_a_flag_gives_a_price():
    pricing = Pricing.from_options(["house=2,10,0.5,3", "gpt-5-mini=1,1"], None)
    assert cost("house", Usage(3000, 1000, 1000, 1000), pricing=pricing) == pytest.approx(0.0155)
    assert cost("gpt-5-mini-2025-08-07", Usage(1000, 500, None, 1000), pricing=pricing) == pytest.approx(0.002)
    assert cost("house-2", THOUSAND, pricing=pricing) is None


@pytest.mark.parametrize(
    "flag", ["house", "house=1", "=1,2", "house=1,x", "house=1,-2", "house=nan,1", "house=1,2,3,4,5"]
)
def test_a_bad_flag_is_named(flag):
    with pytest.raises(InputError, match=f"--price {flag}: "):
        Pricing.from_options([flag], None)


def test_repricing_needs_a_known_model():
    assert cost("gpt-5", pricing=Pricing.from_options(["house=1,1"], "house")) == pytest.approx(0.002)
    with pytest.raises(InputError, match="--price house="):
        Pricing.from_options([], "house")


def test_flags_win_over_the_folders_file_and_that_over_the_users(tmp_path, private_home):
    def table(names, price):
        return "".join(f'[prices."{name}"]\r\ninput = {price}\r\noutput = 0\r\nwindow = 8192\r\n' for name in names)

    own = private_home / ".config" / "ctxinspect" / "ctxinspect.toml"
    own.parent.mkdir(parents=True)
    own.write_bytes(table("abc", 1).encode())
    (tmp_path / "ctxinspect.toml").write_bytes(table("bc", 2).encode("utf-8-sig"))
    pricing = Pricing.from_options(["c=3,0"], None)
    assert [cost(name, Usage(1_000_000), pricing=pricing) for name in "abc"] == pytest.approx([1, 2, 3])
    assert pricing.window("a") == 8192


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[prices\n", "line 1"),
        (b"\xff", "decode"),
        (b"[price.a]\ninput = 1\n", "'price' is not understood"),
        (b"[prices.a]\ninput = 1\n", "the price of a: .*output"),
        (b"[prices.a]\ninput = 1\noutput = 1\ncache = 1\n", "cache"),
        (b"[prices.a]\ninput = -1\noutput = 1\n", "from 0 up"),
        (b"[prices.gpt-4.1]\ninput = 1\noutput = 1\n", "quotes"),
    ],
)
def test_a_bad_config_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "ctxinspect.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"ctxinspect\.toml: .*{cause}"):
        Pricing.from_options([], None)
