"""Promptise Foundry."""

from sessions.harnesses.harness import TOTAL, CutMarker, Harness
from sessions.policies.ledger import syntax
from sessions.policies.own import GENERAL

HARNESS = Harness(
    name="promptise",
    title="Promptise",
    formats=("promptise",),
    modules=("promptise",),
    openings={syntax.OPENING: "ledger", syntax.NOTE_OPENING: "note"},
    cut_markers=(CutMarker(rf"\[Result cut: showing [\d,]+ of {TOTAL} characters", ("end",)),),
    policies=(GENERAL["auto"], GENERAL["ledger"], GENERAL["scoped"]),
)
