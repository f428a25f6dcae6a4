"""Tell which harness made a run."""

from sessions.harnesses.harness import UNKNOWN, Harness
from sessions.harnesses.registry import harnesses
from sessions.model import Session


def harness_of(session: Session) -> Harness:
    """The one that the trace or the user names; else the one whose format it is; else the one whose prompt it has."""
    known = harnesses()
    if session.harness:
        return known.get(session.harness, UNKNOWN)
    for harness in known.values():
        if session.format in harness.formats:
            return harness
    if session.script.settings is not None:
        return known["ctxinspect"]
    first_calls = [thread.calls[0] for thread in session.threads.values()]
    prompts = "\n".join(message.text for call in first_calls[:5] for message in call.view if message.role == "system")
    for harness in known.values():
        if any(sign in prompts for sign in harness.prompt_signs):
            return harness
    return UNKNOWN
