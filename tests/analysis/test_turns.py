from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.analysis.turns import RunShape
from sessions.chain import EMPTY
from sessions.model import Call, Envelope, Message, Session, Text, Usage


def call(thread, question, tokens=None, **fields):
    return Call(
        envelope=Envelope("openai-chat", "gpt-4o"),
        view=EMPTY.plus([Message("user", (Text(question),))]),
        thread=thread,
        usage=tokens and Usage(input_tokens=tokens, output_tokens=1),
        **fields,
    )


def test_a_turn_counts_its_input_as_the_totals_do():
    calls = (
        call("main", "Sort the mail.", error="429: slow down"),
        call("main", "Sort the mail.", 1000),
        call("helper", "Open the box.", 200, parent="main"),
        call("helper's helper", "Find the key.", 30, parent="helper"),
    )
    run = Inspection(Session(format="wire", calls=calls))
    (turn,) = run.kept(RunShape).turns["main"]
    assert turn.input_tokens == run.totals.input_tokens == 1230


def test_a_call_without_a_price_leaves_its_turns_cost_a_lower_bound():
    unpriced = replace(call("helper", "Open the box.", 200, parent="main"), envelope=Envelope("openai-chat", "house-7"))
    run = Inspection(Session(format="wire", calls=(call("main", "Sort the mail.", 1000), unpriced)))
    (turn,) = run.kept(RunShape).turns["main"]
    assert (turn.cost_usd, turn.cost_is_floor) == (run.totals.cost_usd, True)
    assert turn.cost_usd > 0
    assert turn.branches[0].cost_usd is None
