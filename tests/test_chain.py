from hypothesis import given
from hypothesis import strategies as st

from sessions.chain import EMPTY

lists = st.lists(st.integers(0, 2), max_size=12)


@given(lists, lists, st.booleans())
def test_a_diff_turns_one_list_into_the_other_and_keeps_all_it_can(old, new, shared):
    before = EMPTY.plus(old)
    after = before.become(new) if shared else EMPTY.plus(new)
    kept, removed, added = after.diff(before)
    assert list(after) == new
    assert (old[:kept] + removed, old[:kept] + added) == (old, new)
    assert not (removed and added and removed[0] == added[0])


def test_a_fold_does_each_link_once():
    steps, memo = [], {}
    short = EMPTY.plus([1, 2, 3])

    def add(total, item):
        steps.append(item)
        return total + item

    assert [chain.fold(memo, 0, add) for chain in (short, short.plus([4]), short.first(1), EMPTY)] == [6, 10, 1, 0]
    assert steps == [1, 2, 3, 4]


def test_a_very_long_chain_needs_no_deep_recursion():
    chain = EMPTY.plus(range(300_000))
    assert chain.fold({}, 0, max) == 299_999
