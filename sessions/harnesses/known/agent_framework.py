"""Microsoft's Agent Framework: two of its compaction strategies. A group is a message, or a reply with its results."""

from collections.abc import Sequence

from sessions.harnesses.harness import Harness
from sessions.model import Message
from sessions.policies import kinds
from sessions.policies.description import COUNTS, Knob, Policy, call_code
from sessions.policies.mechanisms.drop import Dropping, guess_by_search
from sessions.remedy import Remedy

_OFF = "Agent(..., compaction_strategy=None)"

GROUPS = kinds.kept_messages(
    "keep_last_groups",
    10,
    "How many of the newest groups stay: a message, or a reply with its results.",
    counts=lambda message: message.role != "tool",
    least_advised=4,
)
TOOL_GROUPS = Knob(
    "keep_last_tool_call_groups",
    1,
    "How many of the newest replies with tool calls stay, with their results.",
    steps=(0, *COUNTS),
    label="tool call groups",
    counts=lambda message: bool(message.tool_calls),
    beside="stubs",
    least_advised=3,
    remedies=(Remedy.KEEP_MORE_HISTORY, Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER),
)


class SlidingWindowStrategy(Dropping):
    """Agent Framework's strategy of that name."""

    def start_at_call(self) -> int:
        return len(self.steps) - int(self.settings[GROUPS])


def _uses_tools(step: Sequence[Message]) -> bool:
    return any(message.tool_calls or message.results for message in step)


class Selective(Dropping):
    """`SelectiveToolCallCompactionStrategy`"""

    def spares(self, position: int) -> bool:
        return not _uses_tools(self.steps[position])

    def start_at_call(self) -> int:
        return self.start_within(self.settings[TOOL_GROUPS], _uses_tools)


HARNESS = Harness(
    name="agent-framework",
    title="Microsoft Agent Framework",
    modules=("agent_framework",),
    policies=(
        Policy(
            name="agent-framework.selective",
            help="only the newest tool calls stay, and all that was said",
            build=Selective,
            knobs=(TOOL_GROUPS,),
            guess=guess_by_search(TOOL_GROUPS),
            tuned=(TOOL_GROUPS,),
            code=lambda settings: f"compaction_strategy={call_code('SelectiveToolCallCompactionStrategy', settings)}",
            off=_OFF,
        ),
        Policy(
            name="agent-framework.window",
            help="SlidingWindowStrategy keeps the newest groups",
            build=SlidingWindowStrategy,
            knobs=(GROUPS,),
            guess=guess_by_search(GROUPS),
            tuned=(GROUPS,),
            code=lambda settings: f"compaction_strategy={call_code('SlidingWindowStrategy', settings)}",
            off=_OFF,
        ),
    ),
)
