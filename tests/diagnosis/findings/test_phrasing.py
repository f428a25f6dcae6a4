import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.diagnosis.findings.phrasing import brief, named, quoted_at
from sessions.model import ToolCall

SECRET = "QX7" * 12
PLACES = [
    f"{SECRET}",
    f"postgres://app:{SECRET}@db/shop",
    f'{{"user":"app","api_key":"{SECRET}","n":1}}',
    f'password = "{SECRET[:18]} {SECRET[18:]}"',
]


@given(st.sampled_from(PLACES), st.integers(0, 30), st.integers(0, 250), st.integers(10, 120))
def test_a_secret_is_quoted_with_its_context_or_not_at_all(place, words, position, most):
    text = "word " * words + place + " and more" * 20
    for quote in (brief(text, most), quoted_at(text, position, most)):
        assert "QX7" not in quote or place in quote or f'"api_key":"{SECRET}"' in quote


def test_no_line_of_a_private_key_is_quoted():
    key = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----"
    assert "QX7" not in brief(key) + quoted_at(key, 110)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"user": "app", "password": "hunter2"}, "app, …"), ({"path": "x" * 200}, "…"), ({"ids": [1, 2]}, "[1, 2]")],
)
def test_a_tool_call_is_named_by_what_is_safe_to_show(arguments, words):
    assert named(ToolCall("1", "use", json.dumps(arguments))) == f"use({words})"
