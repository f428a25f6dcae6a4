"""Tell which harness made a run: by its format, its process's imports, its client's name, or the text that it wrote."""

import re
from collections.abc import Mapping

from sessions.harnesses.harness import UNKNOWN, Harness
from sessions.harnesses.registry import harnesses
from sessions.model import Message, Rope, Session, Text

_THREADS_SEARCHED = 5
"""A harness shows in the first threads, which may begin with a title or a router's call, or not at all."""
_VERSION = re.compile(r"/v?(\d{1,9}(?:\.\d{1,9}){1,3}(?:-[a-z]{1,12}\.?\d{0,9})?)")


def harness_of(session: Session) -> Harness:
    """The one that the trace or the user names; else the one whose format it is; else the one whose text it has."""
    known = harnesses()
    if session.harness:
        return known.get(session.harness, UNKNOWN)
    for harness in known.values():
        if session.format in harness.formats:
            return harness
    if session.script.settings is not None:
        return known["ctxinspect"]
    threads = list(session.threads.values())[:_THREADS_SEARCHED]
    prompts = [message.text for thread in threads for message in thread.calls[0].view if message.role == "system"]
    for harness in known.values():
        if any(sign in prompt for sign in harness.prompt_signs for prompt in prompts):
            return harness
    compacted = (message for thread in threads for message in thread.calls[-1].view if message.generated)
    return next(filter(None, map(_writer_of, compacted)), UNKNOWN)


def harness_importing(modules: Mapping[str, str]) -> tuple[str, str]:
    """The name and version of the most specific harness among these imported modules, given with their versions."""
    imported = [harness for harness in harnesses().values() if modules.keys() & harness.modules]
    if not imported:
        return "", ""
    harness = min(imported, key=lambda harness: harness.generality)
    return harness.name, next(modules[name] for name in harness.modules if name in modules)


def harness_calling(user_agent: str) -> tuple[str, str]:
    """The name and version of the harness that sends this User-Agent header. Nothing else of the header is given."""
    for harness in harnesses().values():
        if user_agent.lower().startswith(tuple(name.lower() for name in harness.client_names)):
            version = _VERSION.search(user_agent.partition("(")[0])
            return harness.name, version[1] if version else ""
    return "", ""


def _writer_of(message: Message) -> Harness | None:
    """The harness whose compaction wrote this summary or ledger."""
    texts = [part.text for part in message.parts if isinstance(part, (Text, Rope))]
    for harness in harnesses().values():
        openings = tuple(opening for opening, origin in harness.openings.items() if origin == message.origin)
        if any(text.lstrip().startswith(openings) for text in texts):
            return harness
    return None
