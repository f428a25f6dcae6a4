"""What tool calls do and what their results mean, with the help of what is known of the run's harness."""

import re
from functools import lru_cache

from sessions.analysis.items import TrackedItem
from sessions.harnesses import Harness
from sessions.harnesses.actions import action_of
from sessions.model import ToolCall
from sessions.tool_calls import failed

_EDGE = 600
"""How many characters at each end of a result are searched for a sign of failure."""
_SHORT = 500
"""The most characters in a result that only gives a status."""

_TIMING_WORDS = (
    *("took", "elapsed", "duration", "wall time", "execution time"),
    *(f"{verb} in" for verb in ("passed", "failed", "finished", "completed", "done")),
)
_STAMP_WORDS = (
    *(f"{kind}{gap}id" for kind in ("request", "trace", "correlation", "chunk") for gap in ("", "_", " ", "-")),
    *("timestamp", "fetched_at", "retrieved_at", "generated_at"),
    *(f"{kind}_{unit}" for kind in ("elapsed", "duration", "latency", "took") for unit in ("ms", "s", "seconds")),
)
"""The fields in which a service marks each of its replies."""
_GENERAL_NOISE = (
    (_TIMING_WORDS, r"\W{1,3}\d[\d.]* ?(?:m?s|seconds?)\b"),
    (_STAMP_WORDS, r"\W{1,4}[\w.:+-]*\d[\w.:+-]*"),
)
"""Words in any case, and the pattern of what follows them."""
_BAD_EXIT = re.compile(
    r"(?:^|[{,] ?)\W{0,2}(?:\w+ (?:exited|failed|finished) with (?:exit )?|(?:exit|return)[ _]?)(?:code|status)"
    r"\W{1,3}[1-9]",
    re.IGNORECASE | re.MULTILINE,
)
_NEVER_RAN = re.compile(
    r"sibling tool call|cancell?ed:? (parallel|by|because)|(call|execution) (was )?(cancell?ed|skipped)"
    r"|(interrupted|rejected|aborted) by (the )?user|user (doesn't want|declined|rejected)",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"\b(running|pending|queued|waiting|processing|in[ _]progress|not (yet|ready))\b", re.I)
_WAITS = re.compile(r"sleep|wait|poll|status|health", re.I)
_READS = re.compile(
    r"(?<![a-z])(read|get|list|ls|search|find|grep|glob|fetch|query|look|view|show|describe|check|inspect|think)"
)
_READING_PROGRAM = re.compile(
    r"\s*((cat|cd|echo|find|grep|head|ls|nl|printf|pwd|rg|sleep|sort|tail|tree|wc)\b|sed -n"
    r"|git (blame|diff|grep|log|ls-files|show|status)\b)"
)
_QUOTED_OR_HARMLESS = re.compile(r"""'[^']*'|"[^"]*"|\d?>&\d|\d?> ?/dev/null""")


class Outcomes:
    """Judges the tool calls and results of one run, each once."""

    def __init__(self, harness: Harness) -> None:
        self._noise = [re.compile(pattern) for pattern in harness.noise]
        self._failures = [re.compile(pattern) for pattern in harness.failures]
        self._steady: dict[TrackedItem, str] = {}
        self._failed: dict[TrackedItem, bool] = {}

    def steady(self, item: TrackedItem) -> str:
        """A result without what differs every time: timings, request ids and the id of its own call."""
        if item not in self._steady:
            text, call_id = item.text, item.tool_uses[0].call.id
            for pattern in self._noise:
                text = pattern.sub("", text)
            text = _without_general_noise(text)
            is_distinctive = len(call_id) > 4
            self._steady[item] = text.replace(call_id, "") if is_distinctive else text
        return self._steady[item]

    def same(self, a: TrackedItem, b: TrackedItem) -> bool:
        return a is b or self.steady(a) == self.steady(b)

    def failed(self, item: TrackedItem) -> bool:
        """Whether the tool ran and failed. A non-zero exit status is a failure."""
        if item not in self._failed:
            self._failed[item] = self._looks_failed(item) and not never_ran(item)
        return self._failed[item]

    def _looks_failed(self, item: TrackedItem) -> bool:
        result = item.tool_uses[0].result
        if result and failed(result):
            return True
        # A file or a log may well speak of an exit status.
        may_exit = not _only_reads(item.tool) and _speaks_of_a_status(item.text[:_EDGE] + item.text[-_EDGE:])
        patterns = [*self._failures, _BAD_EXIT] if may_exit else self._failures
        starts = {0, max(0, len(item.text) - _EDGE)}
        return any(pattern.search(item.text, start, start + _EDGE) for pattern in patterns for start in starts)

    def files_read(self, call: ToolCall) -> list[str]:
        """The paths of the files that a call is known to read."""
        return [lines.path for lines in action_of(call).reads]

    def acts(self, call: ToolCall) -> bool:
        """Whether a call may change something. Only its name or command can tell, so an unknown tool is taken to."""
        if _only_reads(call.name):
            return False
        command = action_of(call).command
        return not (_command_only_reads(command) if command else self.files_read(call))

    def is_status(self, item: TrackedItem) -> bool:
        """Whether it is the short kind of result that an agent waits to see change."""
        call = item.tool_uses[0].call
        if len(item.text) >= _SHORT:
            return False
        return bool(_UNFINISHED.search(item.text) or _WAITS.search(call.name + call.arguments[:200]))


def _without_general_noise(text: str) -> str:
    """Only the words that the text has are searched for, which is far quicker than a pattern of them all."""
    lowered = text.lower()
    for words, following in _GENERAL_NOISE:
        if present := [word for word in words if word in lowered]:
            text = re.sub(rf"\b(?:{'|'.join(present)}){following}", "", text, flags=re.IGNORECASE)
    return text


def _speaks_of_a_status(text: str) -> bool:
    """A quick test, which spares most results the search for an exit status."""
    lowered = text.lower()
    return "code" in lowered or "status" in lowered


def never_ran(item: TrackedItem) -> bool:
    """Whether the result says that its call was cancelled, or turned down by the user."""
    return len(item.text) < 2 * _SHORT and bool(_NEVER_RAN.search(item.text, 0, 200))


@lru_cache(maxsize=1024)
def _only_reads(tool: str) -> bool:
    return bool(_READS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower()) or _WAITS.search(tool))


@lru_cache(maxsize=1024)
def _command_only_reads(command: str) -> bool:
    bare = _QUOTED_OR_HARMLESS.sub("", command)
    programs = [program for program in re.split(r"[|;&\n]+", bare) if program.strip()]
    return ">" not in bare and all(_READING_PROGRAM.match(program) for program in programs)
