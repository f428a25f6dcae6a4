import re

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from inspector.tui.widgets.page import Block, Layout, Page, Passage, Spot
from inspector.tui.widgets.spans import GAP, Span, fit, shown
from inspector.tui.widgets.wrapping import STRETCH, boxed, line_end, line_start

texts = st.text(alphabet="ab  \n\t\x1b漢é\u202e\u05d0[/]", max_size=120)


def starts(text, width):
    found = [0]
    while (end := line_end(text, found[-1], width)) < len(text):
        found.append(end)
    return found


@given(texts, st.integers(6, 30))
def test_wrapped_lines_fit_and_are_found_from_any_offset(text, width):
    lines = starts(text, width)
    for start, end in zip(lines, [*lines[1:], len(text)], strict=True):
        assert cell_len(shown(text[start:end].rstrip("\n "))) <= width
        assert {line_start(text, offset, width) for offset in range(start, end)} <= {start}


@given(texts.map(shown), st.integers(6, 30), st.integers(1, 4))
def test_a_boxed_text_fills_its_box(text, width, height):
    lines = boxed(text, width, height)
    assert len(lines) == height and all(cell_len(shown(line)) <= width for line in lines)


def test_a_huge_paragraph_wraps_alike_from_either_end():
    text = "short\n" + "some words and_a_long_one " * (STRETCH // 6) + "\nlast"
    backward = [line_start(text, len(text), 70)]
    while backward[-1]:
        backward.append(line_start(text, backward[-1] - 1, 70))
    assert backward[::-1] == starts(text, 70)


@given(texts, texts, st.integers(0, 40))
def test_a_fitted_line_is_exactly_as_wide_and_inert(left, right, width):
    line = "".join(span.text for span in fit([Span(left), GAP, Span(right)], width))
    assert cell_len(line) == width
    assert not re.search("[\x1b\n\t\u202e]", line)


def make_block(text, head, is_open, above):
    passages = [Passage(text), Passage(text[::-1])]
    full = (lambda: passages) if head else None
    return Block([Span("head")] if head else None, passages[:1], full, open=is_open, above=[[]] * above)


@given(st.lists(st.builds(make_block, texts, st.booleans(), st.booleans(), st.integers(0, 2)), min_size=1, max_size=5))
def test_a_page_has_the_same_lines_forward_and_back(blocks):
    layout = Layout(Page(blocks), 12, "page", set())
    forward = list(layout.walk(layout.first()))
    assert forward == sorted(set(forward)) == list(layout.walk(layout.last(), forward=False))[::-1]


def test_search_looks_inside_folded_blocks_and_moves_on():
    blocks = [make_block(text, True, False, 0) for text in ("hay", "hay needle", "hay", "needle")]
    layout, needle = Layout(Page(blocks), 40, "page", set()), re.compile("needle")
    assert layout.find(needle, None) == Spot(1, 0, 4)
    layout.set_open(1, True)
    assert layout.find(needle, Spot(1, 0, 0)) == Spot(3, 0, 0)
    assert layout.find(needle, Spot(3, 0, 0), forward=False) == Spot(1, 0, 4)
