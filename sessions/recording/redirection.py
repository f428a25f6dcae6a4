"""Records a program through the proxy: a known client by its harness's rule, and any other by its variables."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sessions.errors import InputError
from sessions.harnesses.launch import Launch, Redirect, Via
from sessions.harnesses.registry import harnesses

if TYPE_CHECKING:
    from sessions.recording.proxy import Forwarder

_USUAL_VARIABLES = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL",): "https://api.anthropic.com",
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
}
"""The variables that each provider's SDKs read, and the address that they call when none is set."""


def client_redirect(program: str) -> Redirect | None:
    """The rule for this program, if it is a harness's own."""
    clients = (harness.client for harness in harnesses().values() if harness.client)
    return next((client.redirect for client in clients if client.program == Path(program).name), None)


def variable_redirect(own_variables: Sequence[str] = ()) -> Redirect:
    """The rule for a program that reads its base URL from the usual variables, or from these."""
    return partial(_by_variables, own_variables)


def _by_variables(own_variables: Sequence[str], launch: Launch, via: Via) -> Launch:
    present = launch.environment
    upstreams: dict[str, str] = {}
    for names, default in _USUAL_VARIABLES.items():
        upstreams |= {name: present[name] for name in names if present.get(name)} or {names[0]: default}
    for name in own_variables:
        if present.get(name):
            upstreams[name] = present[name]
        elif name not in upstreams:
            raise InputError(f"{name} is not set; set it to the base URL that the program is to reach")
    return launch.with_variables({name: via(upstream) for name, upstream in upstreams.items()})


def redirected(launch: Launch, redirect: Redirect, cleanup: ExitStack) -> tuple[Launch, list[Forwarder]]:
    """The launch, changed to call the proxy, and a forwarder for each address that it would have called."""
    from sessions.recording.proxy import Forwarder  # only now, since aiohttp is slow to import

    forwarders: dict[str, Forwarder] = {}

    def via(upstream: str) -> str:
        if upstream not in forwarders:
            forwarders[upstream] = cleanup.enter_context(closing(Forwarder(upstream, port=0)))
        return forwarders[upstream].base_url

    return _past_network_proxy(redirect(launch, via)), list(forwarders.values())


def _past_network_proxy(launch: Launch) -> Launch:
    """A network's proxy cannot reach ours, which is on loopback. Ours goes through it in the program's place."""
    present = launch.environment
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in present):
        return launch
    exempt = present.get("no_proxy") or present.get("NO_PROXY")
    if exempt == "*":
        return launch
    exempt = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
    return launch.with_variables({"NO_PROXY": exempt, "no_proxy": exempt})
