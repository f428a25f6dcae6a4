"""The command line. Each command is a module of its own, imported only when it is called."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from sessions.errors import InputError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = (
    "run",
    "demo",
    "replay",
    "report",
    "show",
    "list",
    "tune",
    "compare",
    "check",
    "export",
    "proxy",
    "workshop",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"inspector.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Anything that is neither a command nor one of our own options is for `replay`."""
        if args[:1] == ["help"] and not os.path.exists("help"):
            args = [*args[1:2], "--help"]
        own = (*COMMANDS, "--help", "-h", "--version")
        if not ctx.resilient_parsing and (not args or args[0] not in own):
            if args and args[0].endswith(".py"):
                raise click.UsageError(f"To record a script, write: ctxinspect run {' '.join(args)}", ctx)
            if args and args[0].isalpha() and not os.path.exists(args[0]):
                from difflib import get_close_matches

                for near in get_close_matches(args[0], COMMANDS, 1):
                    raise click.UsageError(f"There is no command or file {args[0]!r}. Did you mean {near!r}?", ctx)
            args = ["replay", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (InputError, OSError) as error:  # the second is such as a full disk behind standard output
            problem = str(error)
        except MemoryError:
            problem = "there is not enough memory"
        except RecursionError:
            problem = "a value in the input is nested too deeply; the limit is 200 levels"
        from inspector.cli.viewing import tell

        tell(problem)
        sys.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="ctxinspect", prog_name="ctxinspect")
def main() -> None:
    """See what an LLM agent's model received at each call, and what other settings would have sent.

    \b
    ctxinspect demo            watch a sample agent fail; no API key needed
    ctxinspect run SCRIPT      record a script of your own
    ctxinspect TRACE           open a saved trace
    ctxinspect                 pick from recent runs and the samples
    """
