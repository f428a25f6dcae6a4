"""The options that say how to read a trace and how to print what is in it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypedDict

import click

from sessions.user_patterns import UserPattern

Command = Callable[..., Any]


class Masking(TypedDict):
    mask: tuple[str, ...]
    keep_secrets: bool


trace_argument = click.argument("trace", type=click.Path(allow_dash=True))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
watch_option = click.option(
    "--watch", multiple=True, metavar="PHRASE", help="Follow a phrase, or re:PATTERN, from call to call. Repeatable."
)


def reading_options(command: Command) -> Command:
    """Adds `--harness`, `--price` and `--model`. The command gets `reading`."""

    @click.option("--harness", metavar="NAME", help="The program around the model, where the trace does not show it.")
    @click.option(
        "--price",
        "prices",
        multiple=True,
        metavar="MODEL=IN,OUT[,CACHED[,WRITE]]",
        help="A model's prices in USD per million tokens. Repeatable.",
    )
    @click.option("--model", "as_model", metavar="NAME", help="Price the run as if this model had made the calls.")
    @wraps(command)
    def gathered(*args: Any, harness: str | None, prices: tuple[str, ...], as_model: str | None, **given: Any) -> Any:
        from sessions.analysis.reading import Reading

        return command(*args, reading=Reading.from_options(prices, as_model, harness), **given)

    return gathered


def masking_options(command: Command) -> Command:
    """Adds `--mask` and `--keep-secrets`. The command gets `masking`, to pass on to a function of `sessions.api`."""

    @click.option("--mask", multiple=True, metavar="REGEX", help="Mask this as well. Repeatable.")
    @click.option("--keep-secrets", is_flag=True, help="Do not mask keys, tokens and passwords.")
    @wraps(command)
    def gathered(*args: Any, mask: tuple[str, ...], keep_secrets: bool, **given: Any) -> Any:
        if mask and keep_secrets:
            raise click.UsageError("--mask and --keep-secrets contradict each other.")
        for pattern in mask:
            UserPattern(pattern)  # refuse a bad one before any slow work
        return command(*args, masking=Masking(mask=mask, keep_secrets=keep_secrets), **given)

    return gathered
