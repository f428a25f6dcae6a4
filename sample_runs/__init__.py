"""Sample agents that need no API key, and a recorded trace of each. `python -m sample_runs.remake` records them."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
MODES = ("default", "full", "managed", "lean", "parallel", "engine")
"""Of investigate.py."""
SCRIPTS = tuple(path for path in sorted(FOLDER.glob("*.py")) if path.stem not in ("__init__", "remake"))
"""The files that run from any folder that holds them all."""


class Sample(NamedTuple):
    path: Path
    command: tuple[str, ...]
    """The script and its arguments."""
    about: str


TRACES = {
    name: Sample(FOLDER / "traces" / f"{name}.jsonl", tuple(command.split()), about)
    for name, command, about in [
        ("default", "investigate.py default", "The ledger cuts ten logs short, so the agent re-reads to its limit."),
        ("full", "investigate.py full", "No compaction: the right answer, with every log sent at every call."),
        ("managed", "investigate.py managed", "The ledger from the first step: the same loop, for 25 calls."),
        ("lean", "investigate.py lean", "Tools that return summaries: the right answer for a twentieth of the input."),
        ("parallel", "investigate.py parallel", "All ten logs in one step: three calls, one of them large."),
        ("engine", "investigate.py engine", "A context engine whose budget is too large to change the loop."),
        ("refunds", "refunds.py", "Twelve turns of searches and long documents, with nothing trimmed."),
        ("refunds-timestamp", "refunds.py --timestamp", "The same turns; a clock in the prompt breaks the cache."),
        ("polling", "polling.py", "An agent polls a deployment until its status changes to live."),
        ("polling-reused", "polling.py --reuse", "The same with results reused, so the status goes stale."),
        ("support", "support.py", "A support chat with the user's constraints and a failed tool call."),
        ("support-summarized", "support.py --summarize", "The same chat, after summaries have lost them."),
        ("chat", "chat.py", "A long chat under a small budget, trimmed layer by layer."),
        ("middleware", "middleware.py", "LangChain's middleware clears old logs, and the agent re-reads them."),
        ("middleware-fixed", "middleware.py --trigger 150000", "The same with a higher trigger: the right answer."),
    ]
}
MYSTERIES = {
    name: Sample(FOLDER / "traces" / f"{name}.jsonl", ("mysteries.py", name), "A mystery run.")
    for name in ("landlord", "buyer", "caterer", "stocktake")
}
"""The workshop's last exercise. They are offered nowhere else, since a finding would give them away."""
RECORDINGS = TRACES | MYSTERIES
