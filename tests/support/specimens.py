"""A small trace in every format, as parsed records."""

import json
from pathlib import Path

from tests.support import exchanges
from tests.support.chats import run
from tests.support.claude_code import delegating_session
from tests.support.gemini_cli import short_chat
from tests.support.logs import claude_tap, claude_trace, codex_session, har

TESTS = Path(__file__).parents[1]


def _claude_code():
    session, helper = delegating_session()
    session.lines += helper.lines
    session.add("attachment", attachment={"type": "skill_listing", "content": "prune"})
    session.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["t1"]})
    session.compact(preservedSegment={"headUuid": "s1-1", "tailUuid": "s1-3", "anchorUuid": "s1-11"})
    rounds = [{"type": "compaction", "input_tokens": 70, "output_tokens": 7}, {"input_tokens": 9, "output_tokens": 2}]
    session.reply("m9", {"type": "thinking", "thinking": "Hm.", "signature": "x"}, iterations=rounds)
    return session.lines


def _wire(api):
    """The reply as a body, as a list of events and as a stream's text."""
    url, request, response, events = exchanges.exchange(api)
    replies = (response, events, exchanges.sse(*events))
    notes = {"url": url, "status": 200, "started": 1.8e9, "thread": "main"}
    return [notes | {"request": request, "response": reply} for reply in replies]


SPECIMENS = {
    "wire": run(steps=4),
    "bare-requests": [record["request"] for record in run()],
    **{f"wire-{api}": _wire(api) for api in exchanges.API_NAMES},
    "claude-code": _claude_code(),
    "codex": codex_session(),
    "gemini-cli": short_chat().lines,
    "claude-trace": claude_trace(run()),
    "claude-tap": claude_tap(run()),
    "har": [har(run())],
    **{
        path.stem: [json.loads(line) for line in path.read_bytes().splitlines()]
        for folder in ("faults/specimens", "formats/native")
        for path in sorted((TESTS / folder).glob("*.jsonl"))
    },
}
