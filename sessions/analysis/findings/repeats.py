"""Tool calls that the model made again: `reread`, `loop` and `stale_reuse`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sessions.analysis.findings.finding import Evidence, Finding
from sessions.analysis.findings.phrasing import amount, calls_opening, named, quoted, some, tense
from sessions.analysis.inspection import Inspection, Simulation
from sessions.analysis.markers import tool_cut
from sessions.analysis.rows import Row
from sessions.analysis.transcript import Fetch
from sessions.analysis.visibility import Sight
from sessions.analysis.weights import known_sum
from sessions.model import ToolCall
from sessions.policies.calls import failed
from sessions.policies.offload import FETCH_TOOL, OFFLOADED
from sessions.words import counted

RECENT = 30
"""Going back to a result that left the view more calls ago than this is ordinary work."""

_READS = re.compile(
    r"(?<![a-z])(read|get|list|ls|search|find|grep|glob|fetch|query|look|view|show|describe|check|inspect|think)"
)
_READING_COMMAND = re.compile(r'"(?:command|cmd)":\s*"(?:cat|ls|rg|grep|head|tail|find|sed -n|wc) [^>;&]*$')
_UNFINISHED = re.compile(r"\b(running|pending|queued|waiting|processing|in[ _]progress|not (yet|ready))\b", re.I)
_WAITS = re.compile(r"sleep|wait", re.I)


class _Repeat(NamedTuple):
    fetch: Fetch
    index: int
    row: Row
    """What the same call had given before."""
    sight: Sight
    idle: bool
    """Nothing had been done since then that could have changed the result."""


def repeats(inspection: Inspection) -> Iterator[Finding]:
    """The model's actions are the recording's, so a simulation can make a re-read needless but cannot cause one."""
    recorded = inspection.recorded
    rereads: list[_Repeat] = []
    loops: list[_Repeat] = []
    retries: list[_Repeat] = []
    stale = set(_stale(recorded))
    for repeat in (repeat for name in recorded.session.threads for repeat in _repeats(recorded, name)):
        if repeat.sight.state != "whole":
            thread, position = inspection.locate(repeat.index)
            repeat = repeat._replace(sight=inspection.visibility(thread.name).at(repeat.row, position))
            if repeat.sight.state != "whole":
                (retries if _failed(repeat.row) else rereads).append(repeat)
        elif repeat.idle and repeat.fetch not in stale:
            (retries if _failed(repeat.row) else loops).append(repeat)
    if rereads:
        yield _reread(inspection, rereads, loops)
    if loops:
        yield _loop(inspection, loops)
    if retries:
        yield _retry(inspection, retries)


def _repeats(recorded: Inspection, thread: str) -> Iterator[_Repeat]:
    """Repeats within one turn that got nothing new. Polling, which in the end gets a new value, is left out."""
    transcript, rows, visibility = recorded.transcript(thread), recorded.rows(thread), recorded.visibility(thread)
    latest: dict[str, tuple[int, Row]] = {}  # by signature
    unjudged: list[Fetch] = []
    turn = acted = -1
    for position, moment in enumerate(transcript.moments):
        for fetch in rows.arriving[position]:
            row = rows.of[fetch]
            if fetch is row.fetches[0]:
                unjudged.append(fetch)
            latest[row.signature] = position, row
        if moment.branched or any([message.from_user for message in moment.new]):
            turn = position
        for fetch in moment.asked:
            if not (now := rows.wanted(fetch)) or now.signature not in latest:
                continue
            when, row = latest[now.signature]
            if when <= turn or (row is not now and not (_failed(row) and _failed(now))):
                continue
            acted = max([acted, *(earlier.arrived or 0 for earlier in unjudged if _acts(earlier.call))])
            unjudged.clear()
            sight = visibility.at(row, position)
            if sight.state == "whole":
                if not _polls(fetch, row, rows.by_signature[row.signature][-1]):
                    yield _Repeat(fetch, transcript.thread.indexes[position], row, sight, acted <= when)
            elif position - _changed(visibility.tracks[row], position) <= RECENT and _has_content(fetch, row):
                yield _Repeat(fetch, transcript.thread.indexes[position], row, sight, acted <= when)


def _changed(track: Sequence[tuple[int, Sight]], position: int) -> int:
    return next(at for at, _ in reversed(track) if at <= position)


def _failed(row: Row) -> bool:
    return bool((result := row.fetches[0].result) and failed(result))


@lru_cache(maxsize=1024)
def _only_reads(tool: str) -> bool:
    return bool(_READS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower()))


def _acts(call: ToolCall) -> bool:
    return not (_only_reads(call.name) or _READING_COMMAND.search(call.arguments))


def _has_content(fetch: Fetch, row: Row) -> bool:
    """An action that only says "done" is repeated for its effect."""
    return len(row.text) > 200 or _failed(row) or not _acts(fetch.call)


def _unfinished(text: str) -> bool:
    return len(text) < 500 and bool(_UNFINISHED.search(text))


def _polls(fetch: Fetch, row: Row, last: Row) -> bool:
    if _failed(row):
        return not _failed(last)
    waits = _WAITS.search(fetch.call.name) or (len(row.text) < 500 and _WAITS.search(fetch.call.arguments))
    return last is not row or bool(waits) or _unfinished(row.text)


def _reread(inspection: Inspection, rereads: Sequence[_Repeat], loops: Sequence[_Repeat]) -> Finding:
    counts = Counter(repeat.row for repeat in rereads)
    counts.update(repeat.row for repeat in loops if repeat.row in counts)
    calls = _calls(rereads)
    stuck = (
        max(
            Counter(repeat.row for repeat in (*rereads, *loops) if repeat.idle and repeat.row in counts).values(),
            default=0,
        )
        > 1
    )
    first = max(rereads, key=lambda repeat: counts[repeat.row])
    how, fix = _how_lost(inspection, first)
    if len(counts) > 1:
        how = f"they had left full view: {how.format(named(first.row.fetches[0].call))}"
    tokens, usd, cost = _spent(inspection, rereads, "Re-reads")
    return Finding(
        kind="reread",
        severity="problem" if stuck or len(calls) >= max(3, len(inspection.session.calls) / 5) else "hint",
        calls=calls,
        cause=f"{calls_opening(calls)} fetched {_names(rereads)} again after {how.format('it') if len(counts) == 1 else how}.",
        cost=cost,
        fix=fix,
        evidence=Evidence(first.index, first.row),
        tokens=tokens,
        cost_usd=usd,
    )


def _how_lost(inspection: Inspection, repeat: _Repeat) -> tuple[str, str]:
    """What happened to the result, with {} for its name, and the fix."""
    sight, view = repeat.sight, inspection.session.calls[repeat.index].view
    origins = {message.origin for message in view}
    less = "or return less from the tool."
    if sight.state == "cut":
        sizes = f"cut {{}} to {sight.shown:,} of {len(repeat.row.text):,} characters"
        if sight.quoted and "ledger" in origins:
            return f"the ledger {sizes}", f"Raise keep_result_chars, {less}"
        return f"compaction {sizes}", f"Keep more of each result, {less}"
    ids = {fetch.call.id for fetch in repeat.row.fetches}
    stubs = [result.text for message in view for result in message.results if result.id in ids]
    if stubs:
        offloaded = repeat.fetch.call.name == FETCH_TOOL or stubs[0].startswith(OFFLOADED)
        return f"{{}} was {'offloaded' if offloaded else 'cleared'}", f"Raise keep_results or trigger_tokens, {less}"
    if "summary" in origins:
        return "a summary replaced {}", f"Summarise later or keep more of the newest results, {less}"
    if "ledger" in origins:
        return "the ledger left {} out", f"Raise max_tokens or keep_result_chars, {less}"
    return "{} was dropped", f"Keep more of the newest messages, {less}"


def _loop(inspection: Inspection, loops: Sequence[_Repeat]) -> Finding:
    calls, first = _calls(loops), loops[0]
    tokens, usd, cost = _spent(inspection, loops, "Repeats")
    cut = tool_cut(first.row.text)
    return Finding(
        kind="loop",
        severity="problem" if _persistent(loops) else "hint",
        calls=calls,
        cause=f"{calls_opening(calls)} asked for {_names(loops)} again with the earlier result in full view, and "
        f"learned nothing new{f'; each time {cut.words}' if cut else ''}.",
        cost=cost,
        fix="Give the tool a way to fetch the part that it cuts."
        if cut
        else "More context will not help: have the result say what to do next, or stop the agent when it repeats a call.",
        evidence=Evidence(first.index, first.row),
        tokens=tokens,
        cost_usd=usd,
    )


def _retry(inspection: Inspection, retries: Sequence[_Repeat]) -> Finding:
    calls = _calls(retries)
    blind = [repeat for repeat in retries if repeat.sight.state == "gone"]
    first = (blind or retries)[0]
    tokens, usd, cost = _spent(inspection, retries, "Retries")
    seen = f"the failure {tense(inspection, 'had left', 'have left')} the view" if blind else "the failure was in view"
    return Finding(
        kind="loop",
        severity="problem" if _persistent(retries) or any(repeat.idle for repeat in blind) else "hint",
        calls=calls,
        cause=f"{calls_opening(calls)} tried {_names(retries)} again, unchanged, after a failure. At call "
        f"{first.index + 1} {seen}: {quoted(first.row.text)}.",
        cost=cost,
        fix="Keep failed calls in view; keep_facts lists them."
        if blind
        else "Have the error say what to change, or limit the retries.",
        evidence=Evidence(first.index, first.row),
        tokens=tokens,
        cost_usd=usd,
    )


def _persistent(found: Sequence[_Repeat]) -> bool:
    """Whether one call was repeated twice, or three calls in a row were repeats."""
    calls = _calls(found)
    again = Counter(
        signature for signature, _ in {(repeat.row.signature, repeat.index) for repeat in found if repeat.idle}
    )
    return max(again.values(), default=0) > 1 or any(b - a == 2 for a, b in zip(calls, calls[2:], strict=False))


def _calls(found: Sequence[_Repeat]) -> tuple[int, ...]:
    return tuple(sorted({repeat.index for repeat in found}))


def _names(found: Sequence[_Repeat]) -> str:
    calls = {repeat.row.signature: repeat.row.fetches[0].call for repeat in found}
    return some([named(call) if n < 4 else "" for n, call in enumerate(calls.values())], "result")


def _spent(inspection: Inspection, found: Sequence[_Repeat], noun: str) -> tuple[int, float | None, str]:
    """A call that also asked for something new would have been made anyway."""
    fetches = {repeat.fetch for repeat in found}
    wasted = [inspection.figures[index] for index in _calls(found) if fetches.issuperset(inspection.asked(index))]
    if not wasted:
        return 0, None, f"{noun} took {counted(len(found), 'tool call')}, in steps that did other work too."
    tokens, usd = sum(own.input_tokens for own in wasted), known_sum(own.cost_usd for own in wasted)
    size = f" and {amount(tokens, usd)}" if tokens else ""
    return tokens, usd, f"{noun} took {len(wasted):,} of {counted(len(inspection.figures), 'call')}{size}."


def _stale(inspection: Inspection) -> Iterator[Fetch]:
    """A simulation knows what the tool really gave. In a recording, a reused status is the sign."""
    if isinstance(inspection, Simulation):
        yield from inspection.stale
    fetches = set(inspection.reused) & set(inspection.recorded.reused)
    for name in inspection.session.threads if fetches else ():
        rows = inspection.rows(name)
        for fetch in inspection.transcript(name).fetches:
            row = rows.wanted(fetch) if fetch in fetches else None
            if row and (_unfinished(row.text) or len(rows.by_signature[row.signature]) > 1):
                yield fetch


def stale_reuse(inspection: Inspection) -> Iterator[Finding]:
    if not (stale := set(_stale(inspection))):
        return
    asked = [(i, fetch) for i in range(len(inspection.figures)) for fetch in inspection.asked(i) if fetch in stale]
    calls, (index, first) = tuple(dict.fromkeys(index for index, _ in asked)), asked[0]
    row = inspection.rows(inspection.session.calls[index].thread).wanted(first)
    text = quoted(row.text if row else "")
    known = isinstance(inspection, Simulation) and first in inspection.stale
    tools = sorted({fetch.call.name for fetch in stale})
    yield Finding(
        kind="stale_reuse",
        severity="problem",
        calls=calls,
        cause=f"{calls_opening(calls)} {tense(inspection, 'got', 'get')} an earlier result for {named(first.call)} "
        + (
            f"where the tool really returned {text}." if known else f"without running it, though it can change: {text}."
        ),
        cost=f"The model {tense(inspection, 'acted', 'act')} on {counted(len(asked), 'old value')}.",
        fix=f"Take {some(tools, 'tool')} out of reuse_results, which is for results that cannot change.",
        evidence=Evidence(index, row),
    )
