"""Made-up runs, ready to inspect."""

from sessions import load
from sessions.diagnosis.findings import all_findings, find
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, step, write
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


def session_log(minutes, reads):
    """A Claude Code session whose calls start at these minutes and read this much of 20,000 tokens from the cache."""
    for number, (minute, read) in enumerate(zip(minutes, reads, strict=True)):
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": 20_000 - read}
        reply = {"id": f"m{number}", "model": "claude-sonnet-4-5", "usage": usage | {"output_tokens": 9}}
        for n, (role, more) in enumerate((("user", {}), ("assistant", reply)), 2 * number):
            yield {
                "type": role,
                "uuid": f"u{n}",
                "parentUuid": f"u{n - 1}" if n else None,
                "sessionId": "s",
                "timestamp": f"2026-03-01T{9 + minute // 60:02}:{minute % 60:02}:00Z",
                "message": {"role": role, "content": [{"type": "text", "text": f"Remark {n}."}], **more},
            }


def one_large_result(folder):
    """A trace whose oversized result becomes minor under a cap of 16,000 characters, and goes under a small one."""
    reads = (("read", f"f{n}", document(f"f{n}", 7900)) for n in range(36))
    return write(folder / "t.jsonl", exchanges(doing(("dump", "all", document("all", 90_000)), *reads)), "gpt-5")
