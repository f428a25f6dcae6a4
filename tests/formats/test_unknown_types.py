"""A record of an unknown type is passed over in silence only if it holds nothing of the run."""

import copy

import pytest

from sessions.formats import load
from tests.support.chats import outline, saved
from tests.support.claude_code import short_session, text
from tests.support.logs import codex_session


def claude_code_session():
    session = short_session()
    session.compact()
    session.reply("m3", text("Anything else?"))
    return session.lines


def codex_without_encryption():
    lines = codex_session()
    reasoning = next(line["payload"] for line in lines if line["payload"].get("type") == "reasoning")
    reasoning["content"] = None
    del reasoning["encrypted_content"]
    return lines


def mangled(lines, change):
    """Each way to change one type, with the number of its line."""
    for position in range(len(lines)):
        for inner, key in ((None, "type"), (None, "subtype"), ("payload", "type")):
            changed = copy.deepcopy(lines)
            record = changed[position].get(inner, changed[position])
            if key in record:
                record[key] = change(record[key])
                yield position + 1, changed


@pytest.mark.parametrize("change", [str.upper, "{} ".format, lambda name: name[1:], lambda name: None, len])
@pytest.mark.parametrize("make", [claude_code_session, codex_session, codex_without_encryption])
def test_a_mangled_type_changes_nothing_or_is_named(tmp_path, make, change):
    whole = outline(load(saved(tmp_path, make())))
    for number, lines in mangled(make(), change):
        session = load(saved(tmp_path, lines))
        assert outline(session) == whole or any(f"line {number} " in reason for reason in session.missing), number


@pytest.mark.parametrize(
    ("make", "record"),
    [
        (claude_code_session, {"type": "pr-link", "sessionId": "s1", "message": "Opened."}),
        (claude_code_session, {"type": "weather", "uuid": "w1", "data": [1], "message": {"level": "info"}}),
        (codex_session, {"type": "world_state", "payload": {"full": True, "state": {}}}),
        (codex_session, {"type": "event_msg", "payload": {"type": "tool_end", "call_id": "c1", "output": "x"}}),
    ],
)
def test_a_harmless_record_of_a_new_type_is_quiet(tmp_path, make, record):
    session = load(saved(tmp_path, [*make(), record]))
    assert (outline(session), session.warnings) == (outline(load(saved(tmp_path, make()))), ())
