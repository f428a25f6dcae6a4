"""No command prints a secret, or anything that a terminal would obey, wherever in a run it stands."""

import json

import pytest

from tests.cli.test_commands import ctxinspect
from tests.support.chats import asks, exchange, result, saved, says, system, user
from tests.support.secrets import KEY, OTHER_KEY, leaks, noise

CONTROLS = "\x1b]0;title\x07\x9b2J"
TEXT = f"{KEY} {CONTROLS}"
COMMANDS = [
    "report",
    "report --json",
    "show --call 2",
    "show --call 2 --json",
    "list --json",
    "tune --json",
    "check --json",
    "compare --policy ledger --json",
    *(f"export --to {to} -o -" for to in ("html", "csv", "trace", "wire")),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_on_a_run_full_of_secrets_and_controls(tmp_path, command):
    opening = [system(TEXT), user(TEXT)]
    step = [asks("1", tool=CONTROLS, bed=TEXT), result("1", TEXT)]
    calls = [exchange(opening, step[0]), exchange([*opening, *step], says(TEXT))]
    url = f"https://gateway.example/{OTHER_KEY}/v1/chat/completions"
    done = ctxinspect(*command.split(), saved(tmp_path, [{**call, "url": url} for call in calls]))
    assert done.stdout
    assert not leaks(done.output, KEY) + leaks(done.output, OTHER_KEY)
    assert not set(done.output) & set("\x1b\x07\x9b")


def test_escaped_controls_are_the_same_json(tmp_path):
    question = f"\\{CONTROLS[-3:]} °"
    done = ctxinspect("show", saved(tmp_path, [exchange([user(question)], says("No."))]), "--call", "1", "--json")
    assert json.loads(done.stdout)["messages"] == [user(question)]


@pytest.mark.parametrize("key", [KEY, "AIza" + noise(35)])
def test_an_error_is_masked(tmp_path, key):
    done = ctxinspect("report", saved(tmp_path, [{"bed": 4}], f"logs.d/{key}/run.jsonl"))
    assert done.exit_code == 2
    assert "not in a trace format" in done.stderr
    assert not leaks(done.stderr, key)
