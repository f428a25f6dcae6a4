"""The options that choose a policy and its settings."""

import json
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from inspector.cli.reading import Command
from sessions.policies.description import Knob
from sessions.policies.knobs import OWN_KNOBS

_PYTHON_WORDS = {"True": True, "False": False, "None": None}


def whole_number(text: str) -> int:
    """Also as the app prints it, with commas."""
    if not re.fullmatch(r"-?(\d{1,18}|\d{1,3}(,\d{3}){1,5})", text):
        raise ValueError(f"{text!r} is not a whole number")
    return int(text.replace(",", ""))


def _limit(text: str) -> int | None:
    return None if text == "off" else whole_number(text)


def _cap(text: str) -> tuple[str, int]:
    tool, _, chars = text.rpartition("=")
    if not tool or not chars:
        raise ValueError(f"{text!r} is not TOOL=CHARS, such as read_log=4000")
    return tool, whole_number(chars)


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ValueError(f"{text!r} is not NAME=VALUE, such as keep=5")
    for parse in (json.loads, whole_number):
        try:
            return name, parse(value)
        except ValueError:
            continue
    return name, _PYTHON_WORDS.get(value, value)


_KINDS: dict[str, dict[str, Any]] = {
    "number": {"type": whole_number, "metavar": "N"},
    "switch": {"default": None},
    "names": {"multiple": True, "metavar": "PATTERN"},
    "caps": {"multiple": True, "type": _cap, "metavar": "TOOL=CHARS"},
    "text": {"metavar": "NAME"},
}
_POLICY = click.option(
    "--policy",
    metavar="NAME",
    help="The rule that builds requests: full, ledger, window, langchain.clear… or your own, as FILE.py:FUNCTION.",
)
_SET = click.option(
    "--set",
    "assignments",
    multiple=True,
    type=_assignment,
    metavar="NAME=VALUE",
    help="A knob of the policy in force, under its owner's name. VALUE is JSON, or else text. Repeatable.",
)


def _knob_options(knob: Knob) -> list[Callable[[Command], Command]]:
    negative = f"--no-{knob.flag[2:]}"
    flag = f"{knob.flag}/{negative}" if knob.kind == "switch" else knob.flag
    form = {"type": _limit, "metavar": "N|off"} if knob.optional else _KINDS[knob.kind]
    options: list[Callable[[Command], Command]] = [click.option(flag, knob.name, help=knob.help, **form)]
    if knob.kind in ("names", "caps"):
        options.append(click.option(negative, f"no_{knob.name}", is_flag=True, help=f"No {knob.title} for any tool."))
    return options


def is_setting(option: click.Parameter) -> bool:
    return (option.name or "").removeprefix("no_") in ("policy", "assignments", *OWN_KNOBS)


def settings_options(command: Command) -> Command:
    """Adds `--policy`, `--set` and a flag for each of our own knobs. The command gets `changes`, by name."""

    @wraps(command)
    def gathered(*args: Any, policy: str | None, assignments: tuple[tuple[str, Any], ...], **given: Any) -> Any:
        changes = _take_own_knobs(given) | dict(assignments)
        if policy is not None:
            changes["policy"] = policy
        if "policy" in changes:  # refuse a bad name or value before any slow work
            from sessions.policies.own import ContextCompaction
            from sessions.simulation.choosing import changed

            changed(ContextCompaction(), changes)
        return command(*args, changes=changes, **given)

    options = [_POLICY, _SET, *(option for knob in OWN_KNOBS.values() for option in _knob_options(knob))]
    for option in reversed(options):
        gathered = option(gathered)  # type: ignore[assignment]
    return gathered


def _take_own_knobs(given: dict[str, Any]) -> dict[str, Any]:
    source, changes = click.get_current_context().get_parameter_source, {}
    for name, knob in OWN_KNOBS.items():
        value, cleared = given.pop(name), given.pop(f"no_{name}", False)
        if cleared and value:
            raise click.UsageError(f"{knob.flag} and --no-{knob.flag[2:]} contradict each other.")
        if cleared or source(name) is not ParameterSource.DEFAULT:
            changes[name] = knob.checked(value)
    return changes
