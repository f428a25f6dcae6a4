import pytest
from msgspec.structs import replace

from sessions import Reading, load, simulate
from sessions.diagnosis.findings import find
from sessions.model import ScriptInfo
from tests.support.agents import exchanges, reading, record, write
from tests.support.runs import found

LOOP = reading("abcabcab")


def trimmed(folder, command=()):
    """A loop that keeps one step or two by turns, as no known policy does."""
    calls = [(sent[:2] + sent[2:][-2 * (1 + n % 2) :], reply) for n, (sent, reply) in enumerate(exchanges(LOOP))]
    session = load(write(folder / "run.jsonl", calls)).session
    return Reading().inspect(replace(session, script=ScriptInfo(command=command)))


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (("loop.py", "input.py"), "loop.py:FUNCTION"),
        (("uv", "run", "my loop.py"), "'my loop.py:FUNCTION'"),
        ((), "FILE.py:FUNCTION"),
    ],
)
def test_a_run_compacted_in_its_own_way_is_told_how_to_tune_that(tmp_path, command, named):
    assert f"--policy {named};" in find(trimmed(tmp_path, command))[0].fix


def test_neither_a_known_harness_nor_a_simulation_is_told_of_a_function(tmp_path):
    known = record(tmp_path, LOOP, harness="langchain", policy="langchain.clear", trigger=0, keep=1)
    for run in (known, simulate(trimmed(tmp_path), policy="window", window_messages=2)):
        assert "FUNCTION" not in found(run, "reread")[0].fix
