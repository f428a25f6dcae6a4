"""Writes docs/commands.md from the commands themselves: `python -m docs.reference`."""

from collections.abc import Iterator, Sequence
from inspect import cleandoc
from pathlib import Path

import click

from inspector.cli import COMMANDS, main
from inspector.cli.options import is_setting
from sessions.policies.knobs import OWN_KNOBS
from sessions.policies.own import GENERAL
from sessions.simulation.choosing import policies

PAGE = Path(__file__).with_name("commands.md")

_OPENING = """\
# Commands

<!-- Written by `python -m docs.reference`. -->

`ctxinspect TRACE` is `ctxinspect replay TRACE`. Data goes to standard output, and messages to standard error. A mistake
in the command or a file that cannot be read gives exit status 2, and a broken `check` rule gives 1. A recording exits
as its script did. `--version` prints the version, and `NO_COLOR=1` turns colour off.

For completion, add this to your shell's start-up file. With zsh, write `zsh_source`; with fish, `fish_source`, piped
to `source`.

```bash
eval "$(_CTXINSPECT_COMPLETE=bash_source ctxinspect)"
```
"""


def page() -> str:
    return "\n".join(_lines())


def _lines() -> Iterator[str]:
    yield _OPENING
    root = click.Context(main, info_name="ctxinspect")
    settings: list[click.Parameter] = []
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command
        context = click.Context(command, root, name)
        shared = [option for option in command.params if is_setting(option)]
        settings = shared or settings
        usage = command.collect_usage_pieces(context)
        yield f"## {name}\n\n`{' '.join(['ctxinspect', name, usage[0], *['[SETTINGS]'] * bool(shared), *usage[1:]])}`\n"
        for paragraph in cleandoc(command.help or "").split("\n\n"):
            yield f"```text{paragraph[1:]}\n```\n" if paragraph.startswith("\b") else f"{paragraph}\n"
        yield from _table([option for option in command.params if option not in shared], context)
    yield "## Settings\n"
    yield "[Try other settings](settings.md) explains them.\n"
    yield from _table(settings, root)
    yield "These flags set the fields of `ContextCompaction`:\n"
    yield "| Flag | Field | Default |\n|---|---|---|"
    yield from (f"| `{knob.flag}` | `{knob.name}` | `{knob.default!r}` |" for knob in OWN_KNOBS.values())
    yield "\n`--set` takes these, under the names that their owners give them:\n"
    yield "| Policy | Knob | Default | Meaning |\n|---|---|---|---|"
    for policy in policies().values():
        for knob in () if policy.name in GENERAL else policy.knobs:
            yield f"| `{policy.name}` | `{knob.name}` | `{knob.default!r}` | {knob.help} |"
    yield ""


def _table(options: Sequence[click.Parameter], context: click.Context) -> Iterator[str]:
    records = [option.get_help_record(context) for option in options if isinstance(option, click.Option)]
    if rows := [(flag.replace("|", "\\|"), text) for flag, text in filter(None, records)]:
        yield "| Option | Meaning |\n|---|---|"
        yield from (f"| `{flag}` | {text} |" for flag, text in rows)
        yield ""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
