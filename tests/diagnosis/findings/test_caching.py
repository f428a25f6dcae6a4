import pytest

from sessions.analysis.turns import RunShape
from sessions.diagnosis.tuning import tune
from sessions.remedy import Remedy
from sessions.simulation import simulate
from sessions.words import duration
from tests.support.agents import document, exchanges, reading, record
from tests.support.logs import Rollout
from tests.support.runs import billed, causes, doing, found, logged, problems, session_log

MARK = {"cache_control": {"type": "ephemeral"}}
TOOLS = [{"type": "function", "function": {"name": name, "description": "Looks."}} for name in ("read", "grep")]


def edited(folder, change, model="gpt-5-mini"):
    """A run in which `change` alters each request from the fourth on."""
    lines = []
    for number, (messages, reply) in enumerate(exchanges(reading("abcde"))):
        request = {"model": model, "tools": TOOLS, "messages": messages}
        request |= change(request) if number >= 3 else {}
        lines.append({"request": request, "response": {"choices": [{"message": reply, "finish_reason": "stop"}]}})
    return logged(folder, lines)


def prompted(text):
    return lambda request: {"messages": [{"role": "system", "content": text}, *request["messages"][1:]]}


@pytest.mark.parametrize(
    ("change", "severity", "words"),
    [
        (
            prompted("Now: 2026-03-01 09:15\nYou look things up."),
            "problem",
            "timestamp changed the system prompt, “Now",
        ),
        (prompted("You look things over."), "hint", "the system prompt changed at “You look things over.”"),
        (lambda _: {"tools": TOOLS[::-1]}, "problem", "reordered, with grep in place of read"),
        (lambda _: {"tools": TOOLS[:1]}, "hint", "losing grep"),
        (lambda _: {"model": "gpt-5-mini-2025-08-07"}, "hint", "the model changed from gpt-5-mini to"),
    ],
)
def test_a_break_names_the_first_change_and_its_price(tmp_path, change, severity, words):
    run = edited(tmp_path, change)
    (finding,) = found(run, "cache_break")
    assert (finding.severity, finding.calls) == (severity, (3,))
    assert words in finding.explanation
    assert finding.tokens == run.figures[2].input_tokens
    assert finding.cost_usd == pytest.approx(finding.tokens * (0.25 - 0.025) / 1e6)


def test_a_run_that_only_appends_breaks_nothing(tmp_path):
    assert found(edited(tmp_path, lambda _: {}), "cache_break") == []


def test_an_unknown_price_leaves_the_dollars_out(tmp_path):
    (finding,) = found(edited(tmp_path, lambda _: {"tools": TOOLS[::-1]}, "home-made"), "cache_break")
    assert finding.cost_usd is None
    assert "$" not in finding.text


def test_a_log_shows_breaks_by_usage_and_time(tmp_path):
    run = logged(tmp_path, session_log([0, 1, 2, 20], [0, 19_900, 0, 0]))
    causes = {finding.calls: finding.explanation for finding in found(run, "cache_break")}
    assert "system prompt or tools" in causes[2,]
    assert "18 minutes had passed, and its entries last 5 minutes" in causes[3,]
    assert problems(run) == []


def test_requests_that_never_ask_for_caching_are_told_so(tmp_path):
    messages, lines = [], []
    for number in range(5):
        messages = [*messages, {"role": "user", "content": document(str(number), 6000)}]
        request = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": messages}
        lines.append({"url": "https://api.anthropic.com/v1/messages", "request": request})
        messages = [*messages, {"role": "assistant", "content": f"Read {number}."}]
    (finding,) = found(logged(tmp_path, lines), "cache_break")
    assert "asked for no caching" in finding.explanation


def test_compaction_that_saves_little_costs_more(tmp_path):
    run = record(tmp_path, reading("abcdefgh"))
    simulation = simulate(run, {"policy": "ledger", "keep_result_chars": 2800})
    (finding,) = found(simulation, "compaction_cost_more")
    assert finding.cost_usd == pytest.approx(simulation.totals.cost_usd - run.totals.cost_usd)
    assert "compaction rewrote the request from message 3" in found(simulation, "cache_break")[0].explanation
    assert found(run, "compaction_cost_more") == []


def test_a_window_that_slides_over_a_chat_is_compaction_and_not_an_edit(tmp_path):
    chat = record(tmp_path, doing(*(document(name, 4000) for name in "abcde")))
    findings = found(simulate(chat, {"policy": "window", "window_messages": 5}), "cache_break")
    assert ["compaction rewrote" in finding.explanation for finding in findings] == [True]


@pytest.mark.parametrize(("later_effort", "expected"), [("high", ["setting_changed"]), ("low", [])])
def test_a_miss_is_put_down_to_a_changed_setting_and_a_chance_one_is_not_told(tmp_path, later_effort, expected):
    calls = zip(exchanges(doing("More.", "Again.", "Last.")), (0, 39_936, 0, 39_936), strict=True)
    lines = [
        billed(n, sent, read, reasoning_effort="low" if n < 2 else later_effort)
        for n, ((sent, _), read) in enumerate(calls)
    ]
    run = logged(tmp_path, lines)
    assert causes(run) == expected
    assert ("reasoning_effort went from low to high" in found(run, "cache_break")[0].explanation) == bool(expected)


def test_a_change_after_the_cache_expired_is_not_to_blame(tmp_path):
    lines = list(session_log([0, 50], [0, 0]))
    lines[-1]["message"]["model"] = "claude-opus-4-5"
    assert causes(logged(tmp_path, lines)) == ["pause"]


def test_a_request_with_markers_did_ask_for_caching(tmp_path):
    lines = []
    for sent, _ in exchanges(doing(*(document(name, 6000) for name in "abcde"))):
        marked = {"role": "user", "content": [{"type": "text", "text": sent[-1]["content"], **MARK}]}
        request = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [*sent[1:-1], marked]}
        usage = {"input_tokens": 900 * len(sent), "output_tokens": 3, "cache_read_input_tokens": 0}
        response = {"type": "message", "role": "assistant", "content": [], "usage": usage}
        lines.append({"url": "https://api.anthropic.com/v1/messages", "request": request, "response": response})
    assert found(logged(tmp_path, lines), "cache_break") == []


def test_a_fraction_of_a_cent_is_not_told(tmp_path):
    run = edited(tmp_path, lambda _: {"tools": TOOLS[:1]})
    assert (len(found(run, "cache_break")), causes(run)) == (1, [])


@pytest.mark.parametrize(("minutes", "remedy"), [(40, Remedy.LONGER_CACHE), (200, None)])
def test_a_longer_cache_is_advised_only_where_it_would_last(tmp_path, minutes, remedy):
    (finding,) = found(logged(tmp_path, session_log([0, minutes], [0, 0])), "cache_break")
    assert (finding.cause, finding.remedy) == ("pause", remedy)


def test_an_earlier_message_that_is_edited_breaks_the_cache(tmp_path):
    def reworded(request):
        system, _, *rest = request["messages"]
        return {"messages": [system, {"role": "user", "content": "Which shelf holds the red crates?"}, *rest]}

    (finding,) = found(edited(tmp_path, reworded), "cache_break")
    assert (finding.cause, finding.calls) == ("history_edited", (3,))


def test_a_log_whose_context_shrinks_with_nothing_to_show_for_it(tmp_path):
    lines = list(session_log([0, 1, 2], [0, 19_900, 0]))
    lines[-1]["message"]["usage"]["cache_creation_input_tokens"] = 9000
    assert causes(logged(tmp_path, lines)) == ["unlogged_shrink"]


def test_reasoning_that_is_left_out_of_an_earlier_reply_is_no_edit(tmp_path):
    lines = []
    for number, (sent, _) in enumerate(exchanges(reading("abcde"))):
        thought = {"reasoning_content": "Look."} if number < 3 else {}
        messages = [message | thought if message["role"] == "assistant" else message for message in sent]
        lines.append({"model": "gpt-5-mini", "messages": messages})
    assert found(logged(tmp_path, lines), "cache_break") == []


@pytest.mark.parametrize(("pause", "words"), [(30, "Set CLAUDE_CODE_PROMPT_CACHE_TTL to '1h'"), (0, "Keep what you")])
def test_the_tuner_takes_a_longer_cache_for_a_small_saving(tmp_path, pause, words):
    minutes = [*(n // 4 for n in range(200)), 50 + pause]
    run = logged(tmp_path, session_log(minutes, [0, *[19_990] * 199, 0 if pause else 19_990]))
    tuning = tune([run])
    assert tuning.advice.startswith(words)
    assert tuning.best.cost_usd > 0.95 * tuning.recorded.cost_usd


@pytest.mark.parametrize(
    ("start", "words", "shown"),
    [
        ("10:27:24", ": 87 minutes had", "87 min"),
        ("10:40:00", ": 2 hours had", "2 h"),
        ("09:05:10", ": over 5 minutes had", "5 min"),
    ],
)
def test_a_pause_is_as_long_in_a_finding_as_in_the_list_of_calls(tmp_path, start, words, shown):
    lines = list(session_log([0, 1], [0, 0]))
    for line in lines[2:]:
        line["timestamp"] = f"2026-03-01T{start}Z"
    run = logged(tmp_path, lines)
    assert words in found(run, "cache_break")[0].explanation
    assert duration(run.kept(RunShape).pauses[1], short=True) == shown


@pytest.mark.parametrize("prompt", ["Now: 2026-03-01 09:15\nYou look things up.", "You look things over."])
def test_what_changes_belongs_after_the_history_and_not_last_in_the_prompt(tmp_path, prompt):
    (finding,) = found(edited(tmp_path, prompted(prompt)), "cache_break")
    assert "in a message after the history" in finding.fix
    assert "end of the system prompt it still breaks" in finding.fix


@pytest.mark.parametrize(("hour", "fix"), [(10, "No setting prevents that."), (13, "Compact before a long break")])
def test_the_user_of_a_coding_agent_is_not_told_to_change_requests(tmp_path, hour, fix):
    rollout = Rollout()
    for number, tokens in enumerate((40_000, 40_100)):
        start = len(rollout.lines)
        rollout.turn(f"And bed {number}?", time=2 + number)
        rollout.say("assistant", "Leeks.")
        rollout.count(tokens)
        rollout.lines[-1]["payload"]["info"]["last_token_usage"]["cached_input_tokens"] = 2000
    for line in rollout.lines[start:]:
        line["timestamp"] = line["timestamp"].replace("T10", f"T{hour}")
    (finding,) = found(logged(tmp_path, rollout.lines), "cache_break")
    assert finding.fix.startswith(fix)
