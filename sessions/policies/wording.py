"""The fixed sentences that compaction writes. A simulation takes them from its trace wherever the trace shows them."""

from msgspec import Struct

from sessions.policies.ledger import syntax

SUMMARY = "Summary of the earlier steps"
FACTS = "Standing facts of this run"


class Wording(Struct, frozen=True):
    """The headers and `cleared` are plain text; the rest are `str.format` templates."""

    ledger_header: str = (
        f"{syntax.OPENING} in this run, oldest first. Each entry is what the tool returned at that moment. Work from "
        "these entries. Repeat a call only if you need text that an entry leaves out, or if its value may have "
        "changed since, as the status of a job does:"
    )
    shortened: str = (
        "[shortened: {cut:,} of its {total:,} characters are left out here; to read all of it, repeat this call to "
        "{tool}, along with any others that you need at the same time]"
    )
    reference: str = "[result not shown: {total:,} characters; repeat this call to {tool} if you need to read it]"
    note_header: str = (
        f"{syntax.NOTE_OPENING}, in brief. The request to work on now is the user message that comes after this note:"
    )
    omitted: str = "({count} earlier messages left out)"
    capped: str = (
        "[Result cut: showing {keep:,} of {total:,} characters. For the remainder, ask this tool for less at a time, "
        "for instance with a filter or a lower limit.]"
    )
    cleared: str = "[cleared]"
