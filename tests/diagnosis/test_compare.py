from msgspec.structs import replace

from sessions import Reading, compare
from tests.support.agents import reading, record


def test_a_summary_call_is_never_paired_with_a_step(tmp_path):
    plain = record(tmp_path, reading("ab", 100))
    *steps, last = plain.session.calls
    summary = replace(last, purpose="summary", thread="summary")
    summarised = Reading().inspect(replace(plain.session, calls=(*steps, summary, last)))
    pairs = [[side and side["index"] for side in pair.values()] for pair in compare(plain, summarised)["calls"]]
    assert pairs == [[1, 1], [2, 2], [None, 3], [3, 4]]
