"""The kinds of knob that many policies have. Each takes its owner's name, default and help, as `Knob` does."""

from functools import partial

from sessions.policies import sizes
from sessions.policies.description import CHARS, COUNTS, HISTORY_REMEDIES, TOKENS, Knob
from sessions.remedy import Remedy

_history = partial(Knob, remedies=HISTORY_REMEDIES)
kept_messages = partial(_history, steps=COUNTS, counts=sizes.one, least_advised=6)
kept_turns = partial(_history, steps=COUNTS, counts=sizes.turns, least_advised=2)
kept_tokens = partial(_history, steps=(1, *TOKENS), counts=sizes.approximate)
context_limit = partial(_history, steps=TOKENS, billed=True)
"""The reported input at which a coding agent compacts."""

kept_results = partial(
    Knob,
    steps=(0, *COUNTS),
    remedies=(Remedy.KEEP_MORE_HISTORY, Remedy.COMPACT_EARLIER),
    counts=sizes.results,
    beside="stubs",
    least_advised=3,
)
trigger_tokens = partial(
    Knob, steps=(0, *TOKENS), remedies=(Remedy.COMPACT_LESS, Remedy.COMPACT_EARLIER), counts=sizes.approximate
)
"""The size of the history above which older results go."""

_cap_on_arrival = partial(Knob, remedies=(Remedy.CAP_RESULTS, Remedy.RAISE_RESULT_LIMIT))
result_chars = partial(_cap_on_arrival, steps=CHARS, characters=1)
result_tokens = partial(_cap_on_arrival, steps=TOKENS, characters=4)
