"""Options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from sessions.policies.settings import KNOBS, POLICIES, Knob, Settings

Command = Callable[..., Any]

trace_argument = click.argument("trace", type=click.Path(allow_dash=True))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
watch_option = click.option(
    "--watch", multiple=True, metavar="PHRASE", help="Follow a phrase, or re:PATTERN, from call to call. Repeatable."
)


def _number(text: str) -> int:
    """Also as the app prints it, with commas."""
    if not re.fullmatch(r"-?(\d{1,18}|\d{1,3}(,\d{3}){1,5})", text):
        raise ValueError(f"{text!r} is not a whole number")
    return int(text.replace(",", ""))


def _limit(text: str) -> int | None:
    return None if text == "off" else _number(text)


def _cap(text: str) -> tuple[str, int]:
    tool, _, chars = text.rpartition("=")
    if not tool or not chars:
        raise ValueError(f"{text!r} is not TOOL=CHARS, such as read_log=4000")
    return tool, _number(chars)


_KINDS: dict[str, dict[str, Any]] = {
    "policy": {"type": click.Choice(list(POLICIES)), "metavar": "NAME"},
    "number": {"type": _number, "metavar": "N"},
    "limit": {"type": _limit, "metavar": "N|off"},
    "switch": {"default": None},
    "patterns": {"multiple": True, "metavar": "PATTERN"},
    "caps": {"multiple": True, "type": _cap, "metavar": "TOOL=CHARS"},
    "text": {"metavar": "NAME"},
}


def _knob_options(knob: Knob) -> list[Callable[[Command], Command]]:
    negative = f"--no-{knob.flag[2:]}"
    flag = f"{knob.flag}/{negative}" if knob.kind == "switch" else knob.flag
    text = f"{knob.help[:-1]}: {', '.join(POLICIES)}." if knob.kind == "policy" else knob.help
    options: list[Callable[[Command], Command]] = [click.option(flag, knob.field, help=text, **_KINDS[knob.kind])]
    if knob.kind in ("patterns", "caps"):
        options.append(click.option(negative, f"no_{knob.field}", is_flag=True, help=f"No {knob.label} for any tool."))
    return options


def settings_options(command: Command) -> Command:
    """Adds a flag for every setting. The command gets `changes`: the settings that were given, by field."""

    @wraps(command)
    def gathered(*args: Any, **given: Any) -> Any:
        source, changes = click.get_current_context().get_parameter_source, {}
        for knob in KNOBS:
            value = given.pop(knob.field)
            if given.pop(f"no_{knob.field}", False):
                if value:
                    raise click.UsageError(f"{knob.flag} and --no-{knob.flag[2:]} contradict each other.")
                changes[knob.field] = ()
            elif source(knob.field) is not ParameterSource.DEFAULT:
                changes[knob.field] = value
        Settings().changed(changes)  # refuse a bad value before any slow work
        return command(*args, changes=changes, **given)

    for knob in reversed(KNOBS):
        for option in reversed(_knob_options(knob)):
            gathered = option(gathered)  # type: ignore[assignment]
    return gathered


def pricing_options(command: Command) -> Command:
    """Adds `--price` and `--model`. The command gets `pricing`."""

    @click.option(
        "--price",
        "prices",
        multiple=True,
        metavar="MODEL=IN,OUT[,CACHED[,WRITE]]",
        help="A model's prices in USD per million tokens. Repeatable.",
    )
    @click.option("--model", "as_model", metavar="NAME", help="Price the run as if this model had made the calls.")
    @wraps(command)
    def gathered(*args: Any, prices: tuple[str, ...], as_model: str | None, **given: Any) -> Any:
        from sessions.metering.prices import Pricing

        return command(*args, pricing=Pricing.from_options(prices, as_model), **given)

    return gathered


def masking_options(command: Command) -> Command:
    """Adds `--mask` and `--keep-secrets`. The command gets `masker`, which is `None` if secrets are to be kept."""

    @click.option("--mask", "patterns", multiple=True, metavar="REGEX", help="Mask this as well. Repeatable.")
    @click.option("--keep-secrets", is_flag=True, help="Do not mask keys, tokens and passwords.")
    @wraps(command)
    def gathered(*args: Any, patterns: tuple[str, ...], keep_secrets: bool, **given: Any) -> Any:
        from sessions.masking import Masker

        if patterns and keep_secrets:
            raise click.UsageError("--mask and --keep-secrets contradict each other.")
        return command(*args, masker=None if keep_secrets else Masker(patterns), **given)

    return gathered
