"""What would put a finding right, apart from the words of any one harness."""

from enum import Enum


class Remedy(Enum):
    """Each value is the general advice. It is used where the run's harness has no setting or words for the remedy."""

    KEEP_MORE_OF_EACH_RESULT = "Keep more of each result when compacting, or return less from the tool."
    KEEP_MORE_HISTORY = "Keep more of the newest steps, or compact later."
    COMPACT_EARLIER = "Compact earlier, or have the tools return less."
    COMPACT_LESS = "Compact later and less often, or not at all."
    CAP_RESULTS = "Have the tool return less, or cap its results."
    RAISE_RESULT_LIMIT = "Raise the limit on a result's size, or give the tool a way to fetch the part that is cut."
    KEEP_TASK = "Send the current question word for word at every call, whatever else is compacted."
    KEEP_INSTRUCTIONS = "Put standing instructions in the system prompt, where no compaction reaches them."
    KEEP_PAIRS = "Keep or drop a tool call together with its results."
    STOP_REUSE = "Reuse only results that cannot change."
    LONGER_CACHE = "Ask for a cache that outlasts the pauses, or start afresh after a long one."
    RAISE_OUTPUT_LIMIT = "Raise the limit on output tokens, or ask for the work in smaller pieces."
    KEEP_SYSTEM_PROMPT = "Keep the system prompt apart from the history that is compacted, and send it at every call."
    LIGHTER_START = "Shorten the instructions that are loaded at the start, and offer only the tools in use."
