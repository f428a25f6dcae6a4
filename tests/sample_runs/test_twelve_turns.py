"""The refunds sample against the worked figures for its shape of run.

Those assume four characters a token, $3 a million tokens, cache reads at a tenth of that and writes at a quarter more.
They count the twelve calls that follow a tool result, so the opening call is left out.
"""

import pytest

from sample_runs import TRACES
from sessions import ContextCompaction
from sessions.analysis.inspection import Inspection
from sessions.catalog.rates import CacheUse
from sessions.chain import EMPTY
from sessions.formats import load
from sessions.metering.prices import Price, Pricing
from sessions.policies.wording import Wording
from sessions.simulation import simulate

PRICING = Pricing({"assumed": Price(input=3, output=0, cached=0.3, write=3.75)})
MARKER = len(Wording().capped.format(keep=100, total=1000)) + 2
TRIMMED = {"search_claims": 56 * 4 - MARKER, "read_terms": 118 * 4 - MARKER}


def size(call, messages):
    texts = [m.text + "".join(c.name + c.arguments for c in m.tool_calls) for m in messages]
    return sum(len(text) // 4 for text in [*texts, *(tool.raw for tool in call.recorded.envelope.tools)])


def simulated(name, **settings):
    return simulate(Inspection(load(TRACES[name].path)), ContextCompaction(**settings)).session.calls[1:]


@pytest.mark.parametrize(
    ("settings", "billed"),
    [
        ({"policy": "full"}, 177_492),
        ({"policy": "clear", "keep_results": 3}, 87_837),
        ({"policy": "full", "tool_caps": TRIMMED}, 26_760),
        ({"policy": "offload", "keep_results": 0}, 20_983),
    ],
)
def test_billed_tokens(settings, billed):
    assert sum(size(call, call.view) for call in simulated("refunds", **settings)) == pytest.approx(billed, rel=0.03)


@pytest.mark.parametrize(
    ("name", "caching", "cost"),
    [("refunds", False, 0.532), ("refunds", True, 0.146), ("refunds-timestamp", True, 0.666)],
)
def test_cost(name, caching, cost):
    total, before = 0, EMPTY
    for call in simulated(name, policy="full"):
        shared, before = call.view.first(call.view.diff(before).kept), call.view
        sent, read = size(call, call.view), size(call, shared) if shared else 0
        total += PRICING.tariff("assumed").cost(sent, 0, CacheUse(0, read, sent - read) if caching else CacheUse())
    assert total == pytest.approx(cost, rel=0.03)
