"""From the names that a user gives to a policy and its settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from sessions.errors import InputError, suggestion
from sessions.harnesses import Harness, harnesses
from sessions.model import Session
from sessions.plugins import installed
from sessions.policies.anthropic import CONTEXT_EDITING
from sessions.policies.description import Knob, Policy
from sessions.policies.knobs import OWN_KNOBS
from sessions.policies.own import FULL, GENERAL, RECORDED, usual_policy, with_usual_trigger
from sessions.policies.settings import Settings
from sessions.policies.slicing import SLICE

ENTRY_POINT_GROUP = "ctxinspect.policies"


@cache
def installed_policies() -> tuple[Policy, ...]:
    """Those that other packages add. They belong to no harness, so a run of any may have one."""
    return tuple(installed(ENTRY_POINT_GROUP))


@cache
def policies() -> dict[str, Policy]:
    """Every policy, by name: ours, each harness's, the providers', and those that other packages add."""
    theirs = (policy for harness in harnesses().values() for policy in harness.policies)
    every = (*GENERAL.values(), SLICE, *theirs, CONTEXT_EDITING, *installed_policies())
    return {policy.name: policy for policy in every}


def is_function(name: str) -> bool:
    """Whether a policy's name has the form FILE.py:FUNCTION."""
    return name.rpartition(":")[0].endswith(".py")


def recorded_script(session: Session | None) -> str:
    """The Python file in the command that was recorded; empty if there is none."""
    words = session.script.command if session else ()
    return next((word for word in words if word.endswith(".py")), "")


def function_pattern(session: Session | None) -> str:
    """How to name a function of the recorded script, or else of any file."""
    return (recorded_script(session) or "FILE.py") + ":FUNCTION"


def policy_named(name: str) -> Policy:
    """A name of the form FILE.py:FUNCTION runs that file, so it must come from the user and never from a trace."""
    if not isinstance(name, str):
        raise InputError(f"a policy is named by a string, not {name!r}")
    if is_function(name):
        from sessions.simulation.function.policy import function_policy

        return function_policy(name)
    if name not in policies():
        hint = suggestion(name, policies()) or f"; choose from {', '.join(policies())}, or give FILE.py:FUNCTION"
        raise InputError(f"there is no policy {name!r}{hint}")
    return policies()[name]


def changed(base: Settings, changes: Mapping[str, Any], harness: Harness | None = None) -> Settings:
    """The settings with some replaced, by name. "policy" names the policy; the rest are its knobs."""
    values = dict(changes)
    policy = policy_named(values.pop("policy")) if "policy" in values else _implied(base, values, harness)
    settings = base.under(policy)
    return with_usual_trigger(settings.having({_knob(settings, name): value for name, value in values.items()}))


def _implied(base: Settings, names: Iterable[str], harness: Harness | None) -> Policy:
    """The policy in force, unless it has none of these knobs and they tell which one is meant."""
    foreign = [name for name in names if not any(knob.name == name for knob in base.knobs)]
    if not foreign or any(knob.name in names for knob in base.description.knobs):
        return base.description
    if base.description in (FULL, RECORDED) and harness and len(harness.policies) == 1:
        only = harness.policies[0]
        if any(knob.name in foreign for knob in only.knobs):
            return only
    usual = usual_policy(OWN_KNOBS[foreign[0]]) if foreign[0] in OWN_KNOBS else None
    return usual or base.description


def _knob(settings: Settings, name: str) -> Knob:
    """Our own policies take one another's knobs, so that one set of flags can go with any of them."""
    knob = settings.knob(name) or (OWN_KNOBS.get(name) if settings.policy in GENERAL else None)
    if knob:
        return knob
    known = [knob.name for knob in settings.description.knobs]
    owners = [policy.name for policy in policies().values() if any(knob.name == name for knob in policy.knobs)]
    message = f"{settings.policy} has no setting {name!r}{suggestion(name, known or OWN_KNOBS)}"
    message = message.rstrip("?") + ("?" if message.endswith("?") else ".")
    if known:
        message += f" Its settings are {', '.join(known)}."
    if owners:
        message += f" For that one, add --policy {' or '.join(owners[:3])}."
    raise InputError(message)
