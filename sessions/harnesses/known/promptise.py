"""Promptise Foundry."""

from sessions.harnesses.harness import TOTAL, CutMarker, Harness
from sessions.policies.description import Policy
from sessions.policies.ledger import syntax
from sessions.policies.mechanisms.drop import Dropping
from sessions.policies.own import GENERAL

_MOST_MESSAGES = 200


class Ceiling(Dropping):
    pins_question = True

    def start_at_call(self) -> int:
        room = _MOST_MESSAGES - max(0, len(self.history.pinned) - 1)  # the agent's own prompt is added afterwards
        start = self.start_within(room, len)
        return self.start_within(room - 1, len) if start > self.history.question else start


HARNESS = Harness(
    name="promptise",
    title="Promptise",
    formats=("promptise",),
    modules=("promptise",),
    openings={syntax.OPENING: "ledger", syntax.NOTE_OPENING: "note"},
    cut_markers=(CutMarker(rf"\[Result cut: showing [\d,]+ of {TOTAL} characters", ("end",)),),
    ceiling=Policy(name="", help="", build=Ceiling),
    most_results=50,
    policies=(GENERAL["auto"], GENERAL["ledger"], GENERAL["scoped"]),
)
