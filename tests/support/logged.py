"""One small run, and ways to load and look at logs of it."""

import json

from sessions.formats import load
from tests.support.chats import saved

SYSTEM, TASK, RESULT, ANSWER = "You tend a greenhouse.", "Is bed 4 dry?", "moisture 11%", "Yes, water it."
ARGUMENTS = '{"bed":4}'
SCHEMA = {"type": "object", "properties": {"bed": {"type": "integer"}}}
TOOL = {"type": "function", "function": {"name": "probe", "description": "Reads a sensor.", "parameters": SCHEMA}}
ASKING = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "probe", "arguments": ARGUMENTS}}],
}
CHAT = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": TASK},
    ASKING,
    {"role": "tool", "tool_call_id": "c1", "content": RESULT},
    {"role": "assistant", "content": ANSWER},
]


def loaded(folder, *records, name="trace.json"):
    return load(saved(folder, records, name))


def roles(view):
    return " ".join(message.role for message in view)


def tokens(session):
    return [call.usage and (call.usage.input_tokens, call.usage.output_tokens) for call in session.calls]


def assert_is_the_run(session):
    """Two calls, whose views share their beginning, with the result paired with its call."""
    first, second = session.calls
    assert not session.warnings and not session.exact and session.limits
    assert first.thread == second.thread
    assert [message.text for message in second.view] == [SYSTEM, TASK, "", RESULT]
    assert roles(second.view) == "system user assistant tool"
    assert second.view.first(2) is first.view
    assert first.reply == (second.view.parent.last,)
    [asked], [result] = first.tool_calls, second.view.last.results
    assert (asked.name, json.loads(asked.arguments)) == ("probe", {"bed": 4})
    assert asked.id and (result.id, result.name) == (asked.id, "probe")
    assert [message.text for message in second.reply] == [ANSWER]
    assert not first.unsent and not second.unsent
