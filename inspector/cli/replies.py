"""The options that make a run a rerun on recorded replies."""

from functools import wraps
from typing import Any

import click

from inspector.cli.reading import Command


def replies_options(command: Command) -> Command:
    """Add --replies and --live-from. The command gets them as `player`, which is `None` without them."""

    @click.option(
        "--replies",
        type=click.Path(),
        metavar="TRACE",
        help="Answer the model calls from this recording: free, and with no key. The script's tools do run.",
    )
    @click.option(
        "--live-from",
        type=click.IntRange(min=1),
        metavar="N",
        help="With --replies, send the recording's call N and the rest to the real model.",
    )
    @wraps(command)
    def with_player(*arguments: Any, replies: str | None, live_from: int | None, **options: Any) -> Any:
        if replies is None:
            if live_from is not None:
                raise click.UsageError("--live-from needs --replies TRACE")
            return command(*arguments, player=None, **options)
        from sessions.recording.replay.player import Player

        return command(*arguments, player=Player(replies, live_from), **options)

    return with_player
