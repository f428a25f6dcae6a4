"""`ctxinspect proxy`."""

import signal
import sys

import click

from inspector.cli import viewing
from inspector.cli.recording import (
    INCOMPLETE,
    conclude,
    handling,
    no_tui_option,
    output_option,
    own_prices,
    say,
    uses_app,
)

NO_CALLS = """\
  - The client was started without the base URL above, or sets one of its own.
  - It sent nothing but other requests, such as for embeddings, or used a websocket."""


@click.command()
@click.option("--upstream", required=True, metavar="URL", help="The provider, such as https://api.openai.com.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 4680, or any if that is busy.")
@output_option
@no_tui_option
def command(upstream: str, port: int | None, output: str | None, no_tui: bool) -> None:
    """Record an agent in any language: point its base URL at this proxy, which listens on loopback."""
    from sessions.recording.proxy import Proxy

    in_app = uses_app(no_tui)
    pricing = own_prices() if in_app else None
    proxy = Proxy(upstream, port, output)
    try:
        with handling([] if in_app else [signal.SIGINT, signal.SIGTERM], lambda _: proxy.stop()):
            click.echo(proxy.instructions, nl=False)
            if in_app:
                viewing.open_app(proxy.path, follow=True, live=proxy, pricing=pricing)
            else:
                say(f"ctxinspect: recording to {proxy.path}; Ctrl-C ends it")
                proxy.wait()
    finally:
        proxy.stop()
        proxy.wait()
    if not conclude(proxy.path, proxy.failure, NO_CALLS, in_app):
        sys.exit(INCOMPLETE)
