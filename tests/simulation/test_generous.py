"""The most generous values, worked out from a short run, must hold a much longer one of its kind within the limit."""

import random

import pytest

from sessions import simulate
from sessions.policies.knobs import KEEP_CHARS
from sessions.policies.settings import Settings
from sessions.simulation.choosing import policies
from sessions.simulation.generous import generous
from tests.support.agents import ANSWER, SYSTEM, TASK, record, step

LIMIT = 12_000
LEAST_LIMITS = {"claude-code": 120_000, "gemini-cli": 24_000, "opencode": 120_000}
"""These cannot be set to compact sooner."""
WORDS = ("the order shall be delivered within ten working days ", "lot 7741, bay 12-B: 0x3f9a; ")
TUNED = [name for name, policy in policies().items() if policy.tuned_numbers]


def conversation(seed, rounds, limit, chat):
    """Each round has the same few turns of uneven steps, with new documents, and takes about half the limit."""
    chance = random.Random(seed)
    words = chance.choice(WORDS)
    turns = [[chance.randint(1, 8) for _ in range(chance.randint(1, 3))] for _ in range(3)]
    unit = limit // 2 // sum(map(sum, turns)) // 12
    messages = [SYSTEM]
    for turn in turns * rounds:
        if chat or len(messages) == 1:
            messages.append({"role": "user", "content": f"Question {len(messages)}: {TASK}"})
        for size in turn:
            messages += step(len(messages), (f"d{len(messages)}", f"{len(messages)}: {words * size * unit}"))
        if chat:
            messages.append(ANSWER)
    return messages if chat else [*messages, ANSWER]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", TUNED)
def test_a_longer_run_of_the_same_kind_fits(tmp_path, name, seed):
    policy, limit = policies()[name], LEAST_LIMITS.get(name, LIMIT)
    chat = name not in ("auto", "ledger")  # a ledger is of one question's steps
    short = record(tmp_path, conversation(seed, 2, limit, chat), model="gpt-4o", policy="clear", keep_results=1)
    start = Settings(policy, {KEEP_CHARS: 0} if name == "offload" else {})  # or else short results never go
    longer = record(tmp_path, conversation(seed, 4, limit, chat), model="gpt-4o")
    assert longer.totals.peak_input_tokens > limit
    assert limit / 3 < simulate(longer, generous(short, start, limit)).totals.peak_input_tokens <= limit
