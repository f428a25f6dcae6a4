import pytest

import sample_runs
from inspector.reports.html import html
from inspector.reports.html.data import page_data
from sessions import load, simulate
from tests.support.agents import SYSTEM, document, exchanges, reading, record, step, write
from tests.support.runs import one_large_result

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"><b>$data ${x}</b>&amp;'


def unfold(page):
    while page.locator("#call details:not([open])").count():
        page.locator("#call details:not([open]) > summary").first.click()
        page.locator("#call details[open]:not(:has(> .body))").first.wait_for(state="detached")


def test_the_page_shows_figures_findings_bars_and_map(opened):
    run = load(sample_runs.TRACES["default"].path)
    page = opened(run)
    assert f"{run.totals.input_tokens:,}" in page.inner_text("#figures")
    assert "fetched again after a cut" in page.text_content("#findings")
    assert page.locator(".column").count() == page.get_by_role("option").count() == run.totals.calls
    assert page.locator("#map .map-row").count() == len(run.visibility("main").items)
    assert page.locator("#map b").count() > 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("policy", ["ledger", "window", "clear"])
def test_each_call_shows_what_it_was_sent(opened, tmp_path, policy):
    changes = {"policy": policy, "keep_result_chars": 60, "window_messages": 4, "keep_results": 1, "trigger_tokens": 1}
    run = simulate(record(tmp_path, reading("abacb", 200)), **changes)
    page = opened(run)
    assert f"{run.recorded.totals.input_tokens:,}" in page.inner_text("#simulation")
    page.keyboard.press("g")
    for call in run.session.calls:
        rebuilt = page.evaluate(
            """(index) => listItems(data.calls[index].view).map((n) => data.messages[n][4]
                .filter(([kind]) => kind !== "call")
                .map(([kind, n]) => (kind === "rope" ? listItems(n) : [n]).map(text).join("")).join("\\n"))""",
            run.session.calls.index(call),
        )
        assert rebuilt == [message.text for message in call.view]
        assert page.locator("#call .view .message").count() == len(call.view) + len(call.reply)
        page.keyboard.press("j")


def test_the_unseen_part_of_a_cut_result_is_one_step_away(opened, tmp_path):
    page = opened(record(tmp_path, reading("ab", 500), policy="ledger", keep_result_chars=60))
    page.keyboard.press("G")
    unfold(page)
    assert page.text_content(".unseen pre") == document("a", 500)[60:]


def test_recorded_markup_stays_text(opened, tmp_path):
    said = f"{MARKUP}\x1b[2J\u2028\ud800"
    asked, result = step(1, (MARKUP, said), tool=MARKUP)
    sent = [SYSTEM, {"role": "user", "content": said}]
    calls = [(sent, asked), ([*sent, asked, result], {"role": "assistant", "content": said})]
    page = opened(load(write(tmp_path / "run.jsonl", calls, model=MARKUP)))
    page.keyboard.press("G")
    unfold(page)
    assert page.text_content("#call").count(f"{MARKUP}␛[2J") >= 3
    assert MARKUP in page.text_content("#about")
    assert MARKUP in page.text_content("#answer")
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_a_long_run_draws_only_what_is_in_sight(opened, tmp_path):
    page = opened(record(tmp_path, reading(map(str, range(160)), 40)))
    page.focus("#calls")
    page.keyboard.press("End")
    assert page.inner_text("#call h3") == "Call 161 of 161"
    assert "calls 151 to 161" in page.inner_text("#map-scope")
    assert page.get_by_role("option", selected=True).is_visible()
    assert page.get_by_role("option").count() <= 50
    assert page.locator("#call .message").count() < 70
    while page.locator("#call .more").count():
        page.click("#call .more")
    assert page.locator("#call .view .message").count() == 323


def test_the_theme_can_be_switched(opened, tmp_path):
    page = opened(record(tmp_path, reading("a", 40)))
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.press("#theme", "Enter")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.parametrize("policy", ["full", "ledger"])
def test_the_page_grows_with_what_is_new(tmp_path, policy):
    def page(calls):
        sent = exchanges(reading(map(str, range(calls)), 100), policy=policy)
        return b"".join(html(load(write(tmp_path / "run.jsonl", sent)), None))

    none, some, more = page(0), page(20), page(80)
    assert len(more) - len(none) < 4.5 * (len(some) - len(none))
    assert more.count(b"You look things up.") == 1


def with_a_clock(folder, steps):
    calls = enumerate(exchanges(reading(map(str, range(steps)), 40)))
    timed = [([SYSTEM | {"content": f"Be brief. It is tick {n}."}, *sent[1:]], reply) for n, (sent, reply) in calls]
    return load(write(folder / "run.jsonl", timed))


def test_a_clock_in_the_system_prompt_costs_the_page_little(tmp_path):
    def numbers(steps):
        return sum(len(each[2]) for each in page_data(with_a_clock(tmp_path, steps), None)["lists"] if len(each) == 3)

    assert numbers(120) < 2.2 * numbers(60)


def test_each_call_has_its_own_clock(opened, tmp_path):
    run = with_a_clock(tmp_path, 30)
    page = opened(run)
    prompts = page.evaluate("data.calls.map((call) => listItems(call.view).map((n) => data.messages[n][4][0][1]))")
    texts = page.evaluate("data.texts")
    for call, numbers in zip(run.session.calls, prompts, strict=True):
        assert [texts[n] for n in numbers] == [m.text or m.tool_calls[0].arguments for m in call.view]
    for tick in (0, 8, 20):
        states = page.evaluate(f"search('tick {tick}.').states")
        assert [index for index, state in enumerate(states) if state == "seen"] == [tick]
    assert page.evaluate("fromRuns(data.calls[20].changes.added)") == [0, 40, 41]


def test_a_finding_that_has_become_minor_is_not_called_solved(opened, tmp_path):
    words = opened(simulate(load(one_large_result(tmp_path)), tool_caps={"dump": 16_000})).inner_text("#simulation")
    assert "Still there, but minor" in words and "oversized result, $" in words and "No longer found" not in words
