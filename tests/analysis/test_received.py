"""What a provider says it cleared or summarised is gone."""

from hypothesis import given
from hypothesis import strategies as st

from sessions.analysis.inspection import Inspection
from sessions.analysis.received import received
from sessions.chain import EMPTY
from sessions.model import Call, Envelope, Message, Opaque, Session, Text, ToolCall, ToolResult

ENVELOPE = Envelope("anthropic")
START = EMPTY.plus([Message("system", (Text("You read."),)), Message("user", (Text("Find the code."),))])


def step(number, tools=("read",)):
    calls = tuple(ToolCall(f"t{number}.{n}", tool, f"{number}") for n, tool in enumerate(tools))
    results = tuple(ToolResult(call.id, call.name, f"PAGE-{call.id}") for call in calls)
    return Message("assistant", calls), Message("tool", results)


def inspected(calls):
    return Inspection(Session(format="wire", calls=tuple(calls)))


def texts(view):
    return [result.text for message in view for result in message.results]


@given(st.lists(st.tuples(st.lists(st.sampled_from(["read", "memory"]), min_size=1, max_size=3), st.integers(0, 6))))
def test_the_oldest_results_are_cleared_but_for_spared_tools(steps):
    view, calls, wanted = START, [Call(envelope=ENVELOPE, view=START)], [[]]
    for number, (tools, count) in enumerate(steps):
        view = view.plus(step(number, tools))
        calls.append(Call(envelope=ENVELOPE, view=view, cleared_results=count, spared_tools=("memory",)))
        cleared = [result.text for message in view for result in message.results if result.name == "read"][:count]
        wanted.append(["" if text in cleared else text for text in texts(view)])
    assert list(map(texts, received(calls))) == wanted


def test_a_cleared_result_is_not_seen():
    views = [START, START.plus(step(0)), START.plus([*step(0), *step(1)])]
    run = inspected(Call(envelope=ENVELOPE, view=view, cleared_results=n // 2) for n, view in enumerate(views))
    assert (run.watch("PAGE-t0"), run.view_count(2).gone) == (["not yet", "seen", "gone"], 1)


def test_what_stands_before_a_providers_summary_is_not_seen():
    before = START.plus(step(0))
    after = before.plus([Message("assistant", (Opaque("compaction", "summary"),)), *step(1)])
    run = inspected(
        [Call(envelope=ENVELOPE, view=before, compaction="Summarised."), Call(envelope=ENVELOPE, view=after)]
    )
    assert [run.watch(phrase)[1] for phrase in ("You read", "Find the", "PAGE-t0", "PAGE-t1")] == [
        *("seen", "gone", "gone", "seen")
    ]
