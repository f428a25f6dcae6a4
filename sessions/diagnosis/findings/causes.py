"""The stable words for what can go wrong in a run: a kind says what showed, and a cause says why."""

from __future__ import annotations

from enum import StrEnum

BEHAVIOUR = {
    "orphan_tool_message": "tool message without its partner",
    "altered_history": "history not sent back as it was",
    "unseen_loss": "context lost unseen",
    "lost_task": "task out of view",
    "lost_instruction": "instruction out of view",
    "cut_reply": "reply cut short",
    "stale_reuse": "stale result reused",
    "reread": "fetched again after a cut",
    "loop": "same call again and again",
    "lost_fact": "needed fact out of view",
    "weak_compaction": "compaction frees little",
    "near_window": "near the context window",
    "no_answer": "no answer",
}
WASTE = {
    "cache_break": "prompt cache broken",
    "compaction_cost_more": "compaction cost more",
    "long_context": "very long context",
    "oversized_result": "oversized result",
    "duplicate": "same text sent twice",
    "unused_tools": "tools never called",
    "start_up": "heavy start-up context",
}
KINDS = BEHAVIOUR | WASTE
"""Each kind with a few words to head it, the most harmful first."""


class Cause(StrEnum):
    """Each member is its word in JSON, and has the kind of finding that it leads to and a few words to head it."""

    kind: str
    heading: str

    def __new__(cls, word: str, kind: str = "", heading: str = "") -> Cause:
        cause = str.__new__(cls, word)
        cause._value_, cause.kind, cause.heading = word, kind, heading or KINDS[kind]
        return cause

    PAIR_SPLIT = "pair_split", "orphan_tool_message"
    PAIR_SEPARATED = "pair_separated", "orphan_tool_message", "message between a call and its result"
    THINKING_UNBOUND = "thinking_unbound", "altered_history", "thinking sent back after a change"
    REASONING_DROPPED = "reasoning_dropped", "altered_history", "reasoning not sent back"
    HISTORY_TWICE = "history_twice", "altered_history", "history sent twice"
    SERVER_CUT = "server_cut", "unseen_loss", "the server cut the request"
    UNLOGGED_SHRINK = "unlogged_shrink", "unseen_loss", "context shrank unrecorded"
    EMPTY_SUMMARY = "empty_summary", "lost_task", "the summary holds nothing"
    TASK_DROPPED = "task_dropped", "lost_task"
    SYSTEM_DROPPED = "system_dropped", "lost_instruction", "system prompt dropped"
    INSTRUCTION_DROPPED = "instruction_dropped", "lost_instruction"
    OUTPUT_LIMIT = "output_limit", "cut_reply", "reply cut by the output limit"
    REFUSAL = "refusal", "cut_reply", "reply refused"
    STALE_RESULT = "stale_result", "stale_reuse"
    RESULT_CUT = "result_cut", "reread"
    RESULT_DROPPED = "result_dropped", "reread", "fetched again after compaction"
    SAME_RESULT = "same_result", "loop"
    TOOL_CUT = "tool_cut", "loop", "asked again for what the tool cuts"
    SAME_ERROR = "same_error", "loop", "same error again and again"
    FAILURE_DROPPED = "failure_dropped", "loop", "forgotten failure tried again"
    REPLIES_REJECTED = "replies_rejected", "loop", "replies rejected again and again"
    REPLAYED_REPEAT = "replayed_repeat", "loop", "repeats left from the recording"
    POLLING = "polling", "loop", "polling with no change"
    FACT_DROPPED = "fact_dropped", "lost_fact"
    SAID_FORGOTTEN = "said_forgotten", "lost_fact", "the model said that it had lost something"
    MESSAGE_DROPPED = "message_dropped", "lost_fact", "the user's earlier words out of view"
    LITTLE_FREED = "little_freed", "weak_compaction"
    WINDOW_FULL = "window_full", "near_window"
    CALL_FAILED = "call_failed", "no_answer"
    STOPPED = "stopped", "no_answer"
    TIMESTAMP = "timestamp", "cache_break", "a timestamp broke the cache"
    SYSTEM_CHANGED = "system_changed", "cache_break", "a new system prompt broke the cache"
    TOOLS_REORDERED = "tools_reordered", "cache_break", "reordered tools broke the cache"
    TOOLS_CHANGED = "tools_changed", "cache_break", "changed tools broke the cache"
    MODEL_CHANGED = "model_changed", "cache_break", "another model, another cache"
    SETTING_CHANGED = "setting_changed", "cache_break", "a changed setting broke the cache"
    HISTORY_COMPACTED = "history_compacted", "cache_break", "compaction broke the cache"
    HISTORY_EDITED = "history_edited", "cache_break", "an edited message broke the cache"
    PAUSE = "pause", "cache_break", "the cache expired in a pause"
    NO_BREAKPOINT = "no_breakpoint", "cache_break", "no caching asked for"
    UNLOGGED_CHANGE = "unlogged_change", "cache_break", "cache missed for no logged reason"
    PROVIDER_MISS = "provider_miss", "cache_break", "cache missed at the provider"
    NEEDLESS_COMPACTION = "needless_compaction", "compaction_cost_more"
    LONG_CONTEXT = "long_context", "long_context"
    LARGE_RESULT = "large_result", "oversized_result"
    SECOND_COPY = "second_copy", "duplicate"
    UNUSED_TOOLS = "unused_tools", "unused_tools"
    START_UP = "start_up", "start_up"
