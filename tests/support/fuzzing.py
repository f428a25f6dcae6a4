"""Damages traces, and takes them through every command."""

import json
import math
from contextlib import suppress

from click.testing import CliRunner
from msgspec import convert
from msgspec.structs import fields

from inspector.cli import main
from sessions.errors import TraceError
from sessions.formats import load
from sessions.model import Rope
from sessions.policies.own import GENERAL
from sessions.simulation.choosing import policies
from tests.support.chats import jsonl

TEXTS = ["\ud83d", "\u2028", "<|endoftext|>", "[/b][@click=x]", "\x1b]0;x\x07\x9b2J", "\0", "漢字 \u202eשלום", "=1"]
NUMBERS = [0, -1, 0.5, 1e-320, 10**13, 2**63, -(2**63), 10**30, 10**400, 1e308, -1e308, math.nan, math.inf]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-01-01", "-5", "1e999", "NaN", "9" * 5000]
SHAPES = [None, True, False, "", "x", [], [None], [[]], ["x"], [7], {}, {"type": 1}, {"x": {}}, [{"type": "text"}]]


def _places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, (dict, list)):
            yield from _places(inner)


def _copy(value):
    return json.loads(json.dumps(value))


def _change(root, chance):
    """One value goes, doubles, moves, or becomes something odd. Another's value in its place makes ids loop."""
    if not (places := list(_places(root))):
        return
    numbers = [place for place in places if isinstance(place[0][place[1]], (int, float))]
    holder, key = chance.choice(numbers if numbers and chance.random() < 0.2 else places)
    value, how = holder[key], chance.randrange(8)
    if isinstance(value, str) and value.startswith(("{", "[", "data: ")) and how < 6:
        with suppress(ValueError):
            holder[key] = _inside(value, chance)
    elif how == 0:
        del holder[key]
    elif how == 1 and isinstance(holder, list):
        holder.insert(chance.randrange(len(holder) + 1), _copy(value))
    elif how == 2 and isinstance(holder, list):
        chance.shuffle(holder)
    elif how <= 3:
        alike = [other[at] for other, at in places if type(other[at]) is type(value)]
        holder[key] = _copy(chance.choice(alike))
    elif how <= 5 and isinstance(value, str):
        holder[key] = chance.choice([*TEXTS, *TIMES, *(value + text for text in TEXTS)])
    elif how <= 6 and isinstance(value, (int, float)):
        holder[key] = chance.choice(NUMBERS)
    else:
        holder[key] = _copy(chance.choice([*SHAPES, *SHAPES, *NUMBERS]))


def _inside(text, chance):
    """JSON or a stream's events, held in a string."""
    stream = text.startswith("data: ")
    values = [json.loads(event[6:]) for event in text.split("\n\n")[:-1]] if stream else [json.loads(text)]
    _change(values, chance)
    return "".join(f"data: {json.dumps(value)}\n\n" if stream else json.dumps(value) for value in values)


def mutant(records, chance):
    """The bytes of a file with a few changes to its values, and sometimes to its bytes."""
    records = _copy(records)
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        _change(records, chance)
    data = jsonl(records)
    if chance.random() < 0.15:
        data = json.dumps(records, indent=1).encode() if chance.random() < 0.5 else data
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.randbytes(chance.randrange(4)) + data[at + chance.choice((0, 1, 9, len(data))) :]
    return data


def _assert_typed(struct, *unchecked):
    for field in fields(struct):
        if field.name not in unchecked:
            convert(getattr(struct, field.name), field.type)


def _assert_amounts(*amounts):
    assert all(amount is None or (type(amount) is not bool and 0 <= amount < 2**53) for amount in amounts), amounts


def _assert_usage(usage):
    if usage:
        _assert_typed(usage)
        _assert_amounts(*(getattr(usage, name) for name in usage.__struct_fields__ if name != "output_is_floor"))


def opened(path):
    """The session, in which every value has its declared type and a possible size; `None` if the file is refused."""
    try:
        session = load(path)
    except TraceError as error:
        assert str(error).startswith(str(path))
        return None
    _assert_typed(session, "calls", "run")
    _assert_usage(session.usage)
    for call in session.calls:
        _assert_typed(call, "envelope", "view", "reply", "unsent", "recorded")
        _assert_typed(call.envelope)
        _assert_amounts(call.started, call.seconds, call.status, call.held)
        assert call.thread
        for usage in (call.usage, *(each.usage for each in call.passes)):
            _assert_usage(usage)
        for message in (*call.view, *call.reply, *call.unsent):
            _assert_typed(message, "parts")
            for part in message.parts:
                if not isinstance(part, Rope):
                    _assert_typed(part)
    return session


def ctxinspect(*words, **options):
    """The result of a command that either worked or gave one of our own messages."""
    result = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False, **options)
    assert result.exit_code in (0, 1 if words[0] == "check" else 0, 2), result.output
    assert "\x1b" not in result.output and "\x07" not in result.output
    return result


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def through_every_command(path, session, chance):
    """A trace that opens gives a result everywhere, and its exports open with the same calls."""

    def works(command, *words):
        result = ctxinspect(command, path, *words)
        assert result.exit_code != 2 or "holds no messages" in result.stderr, result.stderr
        return result

    tight = "--threshold 1 --keep-result-chars 5 --keep-results 1 --trigger-tokens 1 --window-messages 2 --keep-facts"
    simulations = [["--policy", policy, *tight.split(), "--budget-tokens", 30, "--reuse", "*"] for policy in GENERAL]
    simulations += [["--policy", policy] for policy in policies() if policy not in GENERAL]
    for command in ("report", "list"):
        works(command)
        json.loads(works(command, "--json").stdout, parse_constant=_refuse)
    works("check")
    works("tune")
    works("tune", "--json")
    for settings in simulations:
        works("report", "--watch", "dry", *settings)
    works("compare", path, *chance.choice(simulations))
    for settings in ([], chance.choice(simulations)):
        for call in chance.sample(range(len(session.calls)), min(2, len(session.calls))):
            works("show", "--call", call + 1, *settings)
            works("show", "--call", call + 1, "--json", *settings)
        for to in ("html", "csv", "wire", "trace"):
            result = works("export", "--to", to, "-o", copy := path.with_name(f"export.{to}"), *settings)
            if to == "trace" and not result.exit_code:
                assert len(opened(copy).calls) == len(session.calls)
