"""Made-up runs, ready to inspect."""

from sessions import load
from sessions.diagnosis.findings import all_findings, find
from tests.support.agents import ANSWER, SYSTEM, USER, step
from tests.support.chats import exchange, saved, says


def doing(*actions, answer=ANSWER):
    """A conversation with one step for each (tool, argument, result); a bare string is the user speaking again."""
    messages = [SYSTEM, USER]
    for number, action in enumerate(actions):
        if isinstance(action, str):
            messages += [{"role": "assistant", "content": f"Noted, {number}."}, {"role": "user", "content": action}]
        else:
            messages += step(number, action[1:], tool=action[0])
    return [*messages, {"role": "assistant", "content": answer} if isinstance(answer, str) else answer]


def logged(folder, lines):
    """From the lines of a log, each a JSON value."""
    return load(saved(folder, lines, "log.jsonl"))


def billed(number, messages, read, total=40_000, **fields):
    """A call of about `total` tokens, of which `read` came from the cache."""
    line = exchange(messages, says(f"Noted, {number}."), model="gpt-5", **fields)
    line["response"]["usage"] |= {
        "prompt_tokens": total + 20 * number,
        "prompt_tokens_details": {"cached_tokens": read},
    }
    return line


def found(inspection, kind):
    """The minor ones too, since these runs are tiny."""
    return [finding for finding in all_findings(inspection) if finding.kind == kind]


def causes(inspection):
    """What a report would show, in order."""
    return [finding.cause for finding in find(inspection)]


def problems(inspection):
    return [finding.kind for finding in find(inspection) if finding.severity == "problem"]
