"""Broken and torn files."""

import gzip
import json

import pytest

from sessions.formats import load
from sessions.providers import request_body
from tests.support.chats import jsonl, outline, run, saved
from tests.support.claude_code import short_session
from tests.support.logs import claude_trace, codex_session, har


@pytest.mark.parametrize("position", [0, 1, 3])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"request": {"model": "gpt', "is not valid JSON (unterminated string at column 23)"),
        (b'{"request": {"model": ', "is not valid JSON"),
        (b"[INFO] agent started", "is not valid JSON"),
        (b'{"request": "caf\xe9"}', "is not UTF-8 text"),
        (b'{"note": "no call"}', "is not a valid wire record"),
        (b'{"request": 7}', "is not a valid wire record"),
        (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "is nested too deeply"),
    ],
    ids=range(7),
)
def test_a_bad_line_costs_only_itself(tmp_path, position, bad, cause):
    lines = jsonl(run()).split(b"\n")
    lines.insert(position, bad)
    session = load(saved(tmp_path, b"\n".join(lines)))
    assert outline(session) == outline(load(saved(tmp_path, run())))
    (warning,) = session.warnings
    assert warning.startswith(f"line {position + 1} {cause}")


def test_a_broken_element_of_a_pretty_array(tmp_path):
    text = json.dumps(run(), indent=2).replace('"prompt_tokens": 400', '"prompt_tokens": 4 00')
    line = text[: text.index("4 00")].count("\n") + 1
    session = load(saved(tmp_path, text.encode()))
    assert [call.usage.input_tokens for call in session.calls] == [200, 600]
    (warning,) = session.warnings
    assert warning.startswith(f"line {line} is not valid JSON")


def test_a_record_that_was_appended_to_a_torn_one_is_kept(tmp_path):
    first, torn, last = (jsonl([record]) for record in run())
    for cut in range(1, len(torn), 3):
        session = load(saved(tmp_path, first + torn[:cut] + last))
        assert session.warnings or len(session.calls) == 3
        assert session.calls[-1].usage.input_tokens == 600, torn[:cut]


def test_any_number_of_records_on_one_line(tmp_path):
    lines = jsonl(run())
    session = load(saved(tmp_path, lines + lines.replace(b"\n", b"") * 400 + b"\n"))
    assert (len(session.calls), session.warnings) == (1203, ())


def test_a_flood_of_warnings_is_summed_up(tmp_path):
    warnings = load(saved(tmp_path, jsonl(run()) + b"noise\n" * 500)).warnings
    assert (len(warnings), warnings[-1]) == (101, "and 400 more warnings")


def test_lines_cut_at_any_byte(tmp_path):
    data, whole = jsonl(run(steps=2)), outline(load(saved(tmp_path, run(steps=2))))
    for cut in range(data.index(b"\n"), len(data)):
        session = load(saved(tmp_path, data[:cut]))
        assert outline(session) == whole[: data[: cut + 1].count(b"\n")]
        assert bool(session.warnings) == (b"\n" not in data[cut - 1 : cut + 1])


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("wrap", "last_member"), [(list, '"completion_tokens"'), (har, '"time"')], ids=["array", "har"]
)
def test_a_document_cut_at_any_byte(tmp_path, wrap, last_member, indent):
    text = json.dumps(wrap(run()), indent=indent)
    whole = outline(load(saved(tmp_path, text.encode())))
    ends, at = [], 0
    for _ in whole:
        at = text.index(last_member, at)
        for _ in range(3 if wrap is list else 1):
            at = text.index("}", at) + 1
        ends.append(at)
    for cut in {*range(ends[0], len(text), 11), *ends, len(text) - 1}:
        session = load(saved(tmp_path, text[:cut].encode()))
        assert outline(session) == whole[: sum(end <= cut for end in ends)]
        assert len(session.warnings) == 1


def test_gzip_cut_short(tmp_path):
    session = load(saved(tmp_path, gzip.compress(jsonl(run(steps=12)), 0)[:-200]))
    assert len(session.calls) == 11
    assert session.warnings == ("line 12 is where the gzip data is cut short",)


@pytest.mark.parametrize("odd", ["\ud83d", "\udc00 low then high \ud83d", "\u2028\u2029\x85", "\x1b[31m[/bold]"])
def test_odd_text_is_kept(tmp_path, odd):
    claude = short_session()
    claude.user(odd)
    claude.reply("m3", {"type": "text", "text": odd})
    for records in (run(odd), claude.lines, codex_session(odd), claude_trace(run(odd)), [har(run(odd))]):
        session = load(saved(tmp_path, records))
        assert session.warnings == ()
        assert odd in [message.text for message in session.calls[-1].view]
        assert json.dumps(odd) in json.dumps(request_body(session.calls[-1]))
