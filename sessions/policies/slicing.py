"""What many a loop of one's own does: send a slice of the messages."""

from sessions.policies import kinds
from sessions.policies.clues import SEARCH
from sessions.policies.description import COUNTS, Knob, Policy
from sessions.policies.mechanisms.drop import Dropping
from sessions.policies.steps import by_item

LAST = kinds.kept_messages("last", 10, "How many of the newest messages are sent.")
FIRST = Knob("first", 0, "How many of the first messages are sent too, beside the system prompt.", steps=(0, *COUNTS))


class Slicing(Dropping):
    grouping = staticmethod(by_item)

    def spares(self, position: int) -> bool:
        return bool(position < self.settings[FIRST])

    def start_at_call(self) -> int:
        return len(self.steps) - int(self.settings[LAST])


SLICE = Policy(
    name="slice",
    help="the newest messages, wherever the cut falls",
    build=Slicing,
    knobs=(LAST, FIRST),
    guess=lambda clues: [{"first": first, "last": SEARCH} for first in (0, 1) if clues.dropped],
    tuned=(LAST,),
    last_resort={FIRST: 1},
    risky=True,
)
