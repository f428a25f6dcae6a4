"""The knobs of ctxinspect's own policies, which are the fields of `ContextCompaction`."""

from sessions.policies import kinds, sizes
from sessions.policies.description import CHARS, COUNTS, TOKENS, Knob
from sessions.policies.settings import MAX_RESULT_CHARS, REUSE, TOOL_CAPS
from sessions.remedy import Remedy

THRESHOLD = Knob(
    "after_tool_results",
    6,
    "The number of tool results at which the ledger starts.",
    steps=COUNTS,
    flag="--threshold",
    remedies=(Remedy.COMPACT_LESS,),
    counts=sizes.results,
)
KEEP_CHARS = Knob(
    "keep_result_chars",
    2000,
    "The longest older result that is shown whole.",
    steps=(0, *CHARS),
    label="keep chars",
    flag="--keep-result-chars",
    remedies=(Remedy.KEEP_MORE_OF_EACH_RESULT,),
    characters=1,
    least_advised=400,
)
KEEP_REPEATS = Knob(
    "keep_repeats",
    True,
    "The ledger does not cut a result that the model has asked for again.",
    "switch",
    flag="--keep-repeats",
    fine=True,
)
HISTORY_MESSAGES = Knob(
    "history_messages",
    6,
    "How many messages of earlier turns the history note quotes.",
    steps=(0, *COUNTS),
    label="history msgs",
    flag="--history-messages",
    fine=True,
)
HISTORY_CHARS = Knob(
    "history_chars",
    400,
    "How much of each message the history note quotes.",
    steps=(0, *CHARS),
    flag="--history-chars",
    fine=True,
)
MAX_TOKENS = kinds.kept_tokens(
    "max_tokens",
    None,
    "A size that also starts the ledger, and that the ledger shrinks to fit.",
    flag="--max-tokens",
    fine=True,
    remedies=(Remedy.KEEP_MORE_HISTORY, Remedy.COMPACT_EARLIER),
)
KEEP_RESULTS = kinds.kept_results(
    "keep_results", 3, "How many of the newest results stay whole.", flag="--keep-results"
)
TRIGGER = kinds.trigger_tokens(
    "trigger_tokens", 0, "The size above which older results go.", label="trigger", flag="--trigger-tokens"
)
WINDOW = kinds.kept_messages(
    "window_messages", 10, "How many of the newest messages are sent.", label="window", flag="--window-messages"
)
SUMMARY_TOKENS = Knob(
    "summary_tokens", 500, "The size of a summary.", steps=(1, *TOKENS), label="summary size", flag="--summary-tokens"
)
SUMMARY_MODEL = Knob(
    "summary_model",
    "",
    "The model that writes summaries, if not the agent's own.",
    "text",
    flag="--summary-model",
    fine=True,
)
KEEP_FACTS = Knob(
    "keep_facts",
    False,
    "Add a verbatim list of the task, the user's words, decisions and failures.",
    "switch",
    flag="--keep-facts",
    fine=True,
)
BUDGET = kinds.kept_tokens(
    "budget_tokens",
    None,
    "The budget for all layers, if not the model's window less a reserve.",
    label="budget",
    flag="--budget-tokens",
)

OWN_KNOBS = {
    knob.name: knob
    for knob in (
        *(THRESHOLD, KEEP_CHARS, REUSE, KEEP_REPEATS, HISTORY_MESSAGES, HISTORY_CHARS, MAX_TOKENS, MAX_RESULT_CHARS),
        *(TOOL_CAPS, KEEP_RESULTS, TRIGGER, WINDOW, SUMMARY_TOKENS, SUMMARY_MODEL, KEEP_FACTS, BUDGET),
    )
}
