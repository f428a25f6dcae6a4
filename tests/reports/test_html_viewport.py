"""The page as a reader meets it: what is in the window after each step."""

import json

import pytest

from sessions import load, simulate
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, record, step, write

expect = pytest.importorskip("playwright.sync_api").expect
LAPTOP, PHONE = (1280, 720), (390, 780)
at_both_sizes = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
CUTTING = {"policy": "ledger", "keep_result_chars": 60}


def in_window(page, selector, text=None):
    expect(page.locator(selector, has_text=text).first).to_be_in_viewport(ratio=0.99)


def at_call(page, number):
    in_window(page, "#call h3", f"Call {number} of")


def saved(tmp_path, calls, *extras):
    """A request log whose lines have these further fields. Those under "response" go into the response."""
    path = write(tmp_path / "run.jsonl", calls)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line, extra in zip(lines, extras, strict=True):
        line.update(extra, response=line["response"] | extra.get("response", {}))
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return load(path)


@at_both_sizes
def test_a_link_opens_at_its_call_and_back_returns_to_it(opened, tmp_path, size):
    page = opened(record(tmp_path, reading("abcdefghij", 200)), "#call-7", size)
    at_call(page, 7)
    page.click("#row-2")
    at_call(page, 3)
    page.go_back()
    at_call(page, 7)
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


@at_both_sizes
def test_search_tells_where_a_folded_phrase_is_seen_and_cut(opened, tmp_path, size):
    run = record(tmp_path, reading("abcde", 900), policy="auto", after_tool_results=3, keep_result_chars=60)
    states = run.watch("a line 20:")
    page = opened(run, size=size)
    page.keyboard.press("Control+f")
    page.keyboard.type("A line 20:")
    in_window(page, "#found a", f"seen at calls 2–{states.index('cut')}")
    page.click("#found a.cut")
    at_call(page, states.index("cut") + 1)
    in_window(page, "#call .unseen mark", "a line 20:")


def test_search_tells_where_a_phrase_is_gone_or_never_was(opened, tmp_path):
    run = record(tmp_path, reading("abcde", 200), policy="window", window_messages=2)
    page = opened(run, "#call-5&find=a+line+3")
    in_window(page, "#found a", f"gone at calls {run.watch('a line 3').index('gone') + 1}–6")
    in_window(page, "#call mark", "a line 3")
    page.fill("#search", "purple crates")
    in_window(page, "#found", "is in no message")


def test_search_does_not_call_seen_what_the_server_may_have_cut(opened, tmp_path):
    usages = [{"response": {"usage": {"prompt_tokens": n, "completion_tokens": 9}}} for n in (30, 2048, 2048, 2048)]
    run = saved(tmp_path, exchanges(reading("abc", 7500)), *usages)
    assert run.watch("a line 3:")[-1] == "unsure"
    page = opened(run, "#call-4&find=a+line+3:")
    in_window(page, "#call .focus > p", "may not have been seen")


def test_search_does_not_call_seen_what_the_provider_cleared(opened, tmp_path):
    messages = [USER]
    for name in "ab":
        use = {"type": "tool_use", "id": name, "name": "read", "input": {"id": name}}
        result = {"type": "tool_result", "tool_use_id": name, "content": document(name, 200)}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1, "cleared_input_tokens": 60}
    response = {"type": "message", "role": "assistant", "content": [], "context_management": {"applied_edits": [edit]}}
    request = {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": messages}
    (tmp_path / "run.jsonl").write_text(json.dumps({"request": request, "response": response}))
    page = opened(load(tmp_path / "run.jsonl"), "#call-1&find=a+line+3")
    in_window(page, "#call .focus > p", "gone from view")


@at_both_sizes
def test_the_costliest_call_is_one_click_away(opened, tmp_path, size):
    reads = [("a", "short"), ("b", document("b", 20_000)), ("c", "short"), ("d", "short")]
    steps = [message for number, read in enumerate(reads) for message in step(number, read)]
    page = opened(record(tmp_path, [SYSTEM, USER, *steps, ANSWER]), size=size)
    in_window(page, "#figures a", "costliest")
    page.click("#figures a:has-text('costliest')")
    at_call(page, 3)


def test_a_compaction_mark_in_a_long_chart_opens_its_call(opened, tmp_path):
    run = record(
        tmp_path, reading(map(str, range(170)), 80), policy="auto", after_tool_results=101, keep_result_chars=0
    )
    compacted = next(index for index in range(171) if run.view_count(index).compaction)
    assert compacted % 2  # so it is not the first call of its column
    page = opened(run)
    page.locator(".column.compacted").first.click()
    at_call(page, compacted + 1)


def test_each_thread_has_its_own_list_chart_and_figures(opened, tmp_path):
    main = exchanges(reading("ab", 200))
    helper = exchanges([{"role": "user", "content": "Count the crates."}, *step(9, ("z", "Nine.")), ANSWER])
    threads = [{"thread": name} for name in ("main", "main", "helper", "helper", "main")]
    run = saved(tmp_path, [*main[:2], *helper, main[2]], *threads)
    page = opened(run, "#call-5")
    assert page.locator(".column").count() == page.locator("#calls .call-row").count() == 3
    assert page.locator(".compacted").count() == 0
    in_window(page, "#call h4", "Since call 2")
    page.select_option("#thread", label="helper (2 calls)")
    at_call(page, 3)
    in_window(page, "#thread-figures", f"2 calls · {run.input_tokens(2) + run.input_tokens(3)} input tokens")


def test_a_repeated_message_is_marked_new(opened, tmp_path):
    again = [ANSWER, {"role": "user", "content": "Try again."}]
    page = opened(record(tmp_path, [*reading("abcdefghijklmn", 40)[:-1], *again, *again, ANSWER]), "#call-17")
    in_window(page, "#call .message:has(.mark.good):has(.mark.bad)", "Try again.")


def test_what_a_call_lost_is_shown(opened, tmp_path):
    page = opened(record(tmp_path, reading("abc", 200), policy="clear", keep_results=1), "#call-3")
    in_window(page, "#call .group:has-text('Lost from view') .message", "read(a)")


@at_both_sizes
def test_a_finding_opens_at_its_evidence(opened, tmp_path, size):
    page = opened(record(tmp_path, reading("abab", 900), **CUTTING), size=size)
    page.locator("#findings a").first.click()
    in_window(page, "#call .finding h3", "fetched again after a cut")
    in_window(page, "#call .finding .unseen > summary", "not seen by the model")
    assert page.url.endswith("#finding-1")


@at_both_sizes
def test_a_long_action_hides_neither_itself_nor_its_mark(opened, tmp_path, size):
    name = "a very long name " * 9
    page = opened(record(tmp_path, reading([name, "b", name], 900), **CUTTING), "#call-3", size)
    in_window(page, "#call .action", "↺")
    page.locator("#row-2").scroll_into_view_if_needed()
    in_window(page, "#row-2 .reread", "↺")
    in_window(page, "#row-2 .preview", "read(a very")


@at_both_sizes
def test_a_simulation_opens_on_what_got_better_and_both_settings(opened, tmp_path, size):
    page = opened(simulate(record(tmp_path, reading("abab", 900), **CUTTING), policy="full"), size=size)
    in_window(page, "#simulation .badge.better", "fetched again after a cut")
    in_window(page, "#simulation code", "--policy full")
    in_window(page, "#simulation code", "--keep-result-chars 60")


@at_both_sizes
def test_a_warning_about_the_file_is_on_the_first_screen(opened, tmp_path, size):
    path = write(tmp_path / "run.jsonl", exchanges(reading("ab", 40)))
    first, *rest = path.read_text().splitlines(keepends=True)
    path.write_text("".join([first, '{"request": {"mod\n', *rest]))
    in_window(opened(load(path), size=size), "#warnings", "line 2")
