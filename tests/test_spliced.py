from hypothesis import given
from hypothesis import strategies as st

from sessions.chain import EMPTY, Rewriter, Spliced

ITEMS = st.lists(st.integers(0, 2), max_size=8)


@st.composite
def chains(draw, shared):
    """A chain that may be spliced, and its items."""
    base, front = shared.first(draw(st.integers(0, len(shared)))).plus(draw(ITEMS)), draw(ITEMS)
    if 0 < len(front) < len(base):
        return Spliced(EMPTY.plus(front), base), front + base.since(len(front))
    return base, list(base)


@given(st.data(), ITEMS)
def test_a_spliced_chain_is_its_items_and_its_edits_make_them(data, shared):
    either = chains(EMPTY.plus(shared))
    (before, items), (after, wanted) = data.draw(either), data.draw(either)
    for kept, removed, added in after.edits(before):
        assert items[kept : kept + len(removed)] == removed
        items[kept : kept + len(removed)] = added
    assert items == wanted == list(after)
    assert all(list(after.first(count)) == wanted[:count] for count in range(len(wanted) + 2))


def test_edits_leave_out_what_stays_between_the_ends():
    base = EMPTY.plus("abcdefgh")
    before, after = Spliced(EMPTY.plus("A"), base), Spliced(EMPTY.plus("AB"), base.plus("i"))
    assert after.edits(before) == [(1, ["b"], ["B"]), (8, [], ["i"])]


@given(st.data(), ITEMS)
def test_it_does_all_that_a_plain_chain_does(data, shared):
    either, memo = chains(EMPTY.plus(shared)), {}
    (before, old), (after, new) = data.draw(either), data.draw(either)
    assert after.diff(before) == EMPTY.plus(new).diff(EMPTY.plus(old))
    assert (list(reversed(after)), list(after.plus([7]))) == (new[::-1], [*new, 7])
    assert [list(chain.fold(memo, (), lambda items, item: (*items, item))) for chain in (before, after)] == [old, new]
    assert list(Rewriter(lambda _, item: -item)(after)) == [-item for item in new]
    assert Rewriter(lambda _, item: item)(after) is after
