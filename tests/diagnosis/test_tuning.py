import json
import re
from itertools import chain

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import sessions
from inspector.cli import main
from sample_runs import TRACES
from sessions import ContextCompaction, InputError, load, simulate
from sessions.analysis.reading import Reading
from sessions.diagnosis.findings import find
from sessions.diagnosis.tuning import Wishes, tune
from sessions.model import ScriptInfo
from sessions.simulation import Simulation, detected
from sessions.words import dollars
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, record, step, write
from tests.support.runs import billed, doing, logged

LATE = "a line 70:"
NAMES = ("a", *map(str, range(40)))
CLEARING = {"policy": "langchain.clear", "trigger": 1000, "keep": 2}


def looping(folder, **options):
    """It needs three documents at once, and is shown two."""
    return record(folder, reading("abcabcabcabc"), **{"harness": "langchain", **CLEARING, **options})


def wasteful(folder, names=NAMES, **options):
    """It never looks back at a result."""
    return record(folder, reading(names), **{"harness": "langchain", "model": "gpt-4o", **options})


def test_a_failed_run_gets_the_most_that_fits_and_not_the_least_that_worked(tmp_path):
    run = looping(tmp_path)
    tuning = tune([run])
    assert tuning.best.policy == "langchain.clear"
    assert tuning.best.values["keep"] > 100
    assert tuning.best.ok and not tuning.recorded.ok
    assert simulate(run, tuning.best.settings).needless == set(run.rereads.values())
    assert 'That cures "fetched again' in tuning.advice
    assert tuning.code(tuning.best).startswith("ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=")


def test_max_input_bounds_the_advice_for_a_failed_run(tmp_path):
    best = tune([looping(tmp_path)], Wishes(max_input=8000)).best
    longer = record(tmp_path, reading([*map(str, range(30))]), **{"policy": best.policy, **best.values})
    assert best.values["keep"] >= 5
    assert 5000 < longer.totals.peak_input_tokens <= 8000


def test_a_findings_fix_is_in_the_harnesss_words_and_cures_it(tmp_path):
    run = looping(tmp_path)
    finding = find(run)[0]
    assert finding.fix.startswith("Raise trigger to ")
    assert "keep from 2 to " in finding.fix
    assert simulate(run, **finding.changes).needless == set(run.rereads.values())


def test_an_unknown_harness_is_advised_on_the_policy_that_it_resembles(tmp_path):
    run = record(tmp_path, reading("abcabcabcabc"), policy="window", window_messages=4)
    tuning = tune([run])
    assert {candidate.policy for candidate in tuning.candidates} <= {"window", "full"}
    assert "behaves like the window policy" in tuning.advice
    assert "behaves like the window policy" in find(run)[0].fix
    assert tuning.code(tuning.best) == ""


def scripted(run):
    """As if `run agent.py` had recorded it."""
    return Reading(harness=run.harness.name or None).inspect(
        replace(run.session, script=ScriptInfo(command=("agent.py",)))
    )


def quoting(count):
    """Each result gives the id of the next one to read."""
    steps = (step(n, (f"TCK-{48000 + n}", f"{document(n)}\nsee TCK-{48001 + n}")) for n in range(count))
    return [SYSTEM, USER, *chain.from_iterable(steps), ANSWER]


def test_compaction_wins_when_the_run_shows_that_old_results_are_done_with(tmp_path):
    run, steps = scripted(record(tmp_path, quoting(40), harness="langchain", model="gpt-4o")), []
    free = tune([run], progress=lambda done, total: steps.append(done / total))
    assert free.best.cost_usd < free.recorded.cost_usd * 0.7
    assert all(each.policy == "full" or each.policy.startswith("langchain.") for each in free.candidates)
    assert steps == sorted(steps) and steps
    simulation = simulate(run, free.best.settings)
    changed = next(n for n, counts in enumerate(simulation.visibility(run.main).view_counts, 1) if counts.gone)
    assert f"--live-from {changed} agent.py" in free.check


@pytest.mark.parametrize("answer", ["The last is the cheapest.", "The cheapest is TCK-48213."])
def test_results_that_were_weighed_in_silence_are_not_dropped_to_save_money(tmp_path, answer):
    conversation = reading(NAMES)
    conversation[-2]["content"] += "\noffer TCK-48213"
    conversation[-1] = {"role": "assistant", "content": answer}
    tuning = tune([scripted(record(tmp_path, conversation, harness="langchain", model="gpt-4o"))])
    assert tuning.best is tuning.recorded
    assert re.search(r"Untested: langchain.clear with keep=4 .* --watch .* --live-from \d+\.", tuning.advice)
    assert all(each.untested for each in tuning.candidates if each.cost_usd < tuning.recorded.cost_usd)


def test_a_watch_says_what_may_go(tmp_path):
    run = wasteful(tmp_path)
    assert simulate(run, tune([run], Wishes([LATE])).best.settings).watch(LATE)[-1] == "seen"
    tuning = tune([run], Wishes(["39 line 70:"]))
    assert tuning.best.cost_usd < tuning.recorded.cost_usd * 0.7


def test_a_limit_takes_no_more_than_it_must_from_a_run_that_hides_its_needs(tmp_path):
    assert 15_000 < tune([wasteful(tmp_path)], Wishes(max_input=20_000)).best.peak <= 20_000


def test_a_way_of_its_own_is_told_how_to_give_its_function(tmp_path):
    sent = exchanges(reading("abcabcabcabc"))
    run = load(
        write(
            tmp_path / "run.jsonl",
            [([*each[:2], *each[2:][-2 - n % 2 * 2 :]], reply) for n, (each, reply) in enumerate(sent)],
        )
    )
    assert "--policy agent.py:FUNCTION" in tune([scripted(run)]).advice


def test_advice_has_headroom_above_the_least_that_works(tmp_path):
    """The answer quotes a value from the eighth result from the end."""
    conversation = reading(map(str, range(60)))
    conversation[-16]["content"] += "\nticket TCK-48213"
    conversation[-1] = {"role": "assistant", "content": "See TCK-48213."}
    run = record(tmp_path, conversation, harness="agent-framework", model="gpt-4o")
    lean = next(each for each in tune([run]).candidates if each.policy == "agent-framework.selective" and each.ok)
    assert simulate(run, policy=lean.policy, keep_last_tool_call_groups=8).watch("TCK-48213")[-1] == "seen"
    assert simulate(run, policy=lean.policy, keep_last_tool_call_groups=7).watch("TCK-48213")[-1] == "gone"
    assert lean.values["keep_last_tool_call_groups"] == 10


def test_a_saving_of_a_fraction_of_a_cent_is_not_advised(tmp_path):
    path = write(tmp_path / "run.jsonl", exchanges(reading(NAMES)), "homemade")
    tuning = tune([load(path, prices=["homemade=0.001,0.001"], harness="langchain")])
    assert min(each.cost_usd for each in tuning.candidates if each.ok) < tuning.recorded.cost_usd
    assert tuning.best is tuning.recorded
    assert tuning.advice.startswith("Keep what you have")


def test_advice_fits_the_window(tmp_path):
    tuning = tune([wasteful(tmp_path, names="abcdefghijklmn", model="gpt-4")])
    assert not tuning.recorded.fits
    assert tuning.best.peak < 8192


def test_it_says_so_when_no_value_helps(tmp_path):
    run = record(tmp_path, reading("ab", chars=40_000), harness="adk", model="gpt-4")
    tuning = tune([run])
    assert tuning.best is tuning.recorded
    assert tuning.advice.startswith("No value of its settings cures")


def test_a_request_that_the_provider_would_refuse_is_never_advised(tmp_path):
    run = wasteful(tmp_path, policy="langchain.trim", max_tokens=12_000)
    tuning = tune([run])
    assert not tuning.best.refused or tuning.best is tuning.recorded
    for candidate in tuning.candidates:
        if candidate.policy == "langchain.trim" and not candidate.refused:
            views = (list(call.view) for call in Simulation(run, candidate.settings).session.calls)
            assert all(view[1].role != "tool" for view in views if len(view) > 1)


def test_a_folder_gets_one_advice_that_suits_every_run(tmp_path):
    needy = quoting(40)
    needy[-24]["content"] += "\nticket TCK-48213"
    needy[-1] = {"role": "assistant", "content": "See TCK-48213."}
    paths = [write(tmp_path / f"{n}.jsonl", exchanges(each), "gpt-4o") for n, each in enumerate([quoting(100), needy])]
    result = CliRunner().invoke(main, ["tune", str(tmp_path), "--harness", "langchain", "--json"])
    data = json.loads(result.stdout)
    assert sorted(data["runs"]) == [str(path) for path in paths]
    assert data["best"]["cost_usd"] < data["recorded"]["cost_usd"]
    assert data["harmed_runs"] == []
    advised = simulate(load(paths[1]), policy=data["best"]["policy"], **data["best"]["settings"])
    assert advised.watch("TCK-48213")[-1] == "seen"


def test_a_phrase_that_is_nowhere_is_refused(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        sessions.tune(looping(tmp_path), watch="zebra")


@pytest.mark.parametrize(
    "settings",
    [
        ContextCompaction(policy="clear", keep_results=5),
        ContextCompaction(keep_result_chars=9000, reuse_results=["read"]),
    ],
)
def test_our_code_gives_the_settings_back(settings):
    names = {"ContextCompaction": ContextCompaction, "build_agent": lambda _, context_compaction: context_compaction}
    assert eval(settings.description.code(settings), names) == settings


def test_a_problem_that_is_no_matter_of_compaction_comes_before_any_saving():
    tuning = tune([load(TRACES["refunds-timestamp"].path)])
    assert tuning.best is tuning.recorded
    assert tuning.advice.startswith('Keep your settings, and first fix "a timestamp broke the cache"')


def test_a_recording_whose_cache_missed_has_both_its_costs_explained(tmp_path):
    talk = exchanges(doing(*(f"And shelf {n}?" for n in range(6))))
    run = logged(tmp_path, [billed(n, sent, read=0) for n, (sent, _) in enumerate(talk)])
    data = sessions.tune(run)
    assert data["recorded"]["cost_usd"] < run.totals.cost_usd / 2
    assert data["recorded_label"] == f"as recorded, with the best-case cache; really {dollars(run.totals.cost_usd)}"
    assert f"with the best-case cache (really {dollars(run.totals.cost_usd)})" in data["advice"]


def test_each_row_says_where_its_tokens_come_from(tmp_path):
    run = looping(tmp_path)
    data = sessions.tune(run)
    assert data["recorded"]["source"] == run.totals.source
    assert data["best"]["source"] == "counted"
    assert data["recorded_label"] == "as recorded"


def test_a_function_that_changes_nothing_cures_nothing(tmp_path):
    (path := tmp_path / "own.py").write_text("def shorten(messages, chars=300):\n    return messages\n")
    run = record(tmp_path, reading("abcabcabcabc"), policy="window", window_messages=4)
    tuning = tune([run], Wishes(changes={"policy": f"{path}:shorten"}))
    assert tuning.advice.startswith("With its defaults, ")
    assert "changes no message" in tuning.advice and "cures" not in tuning.advice
    assert tuning.best is tuning.recorded


def test_a_function_that_is_not_the_runs_rule_is_tuned_after_a_warning(tmp_path):
    (path := tmp_path / "own.py").write_text(
        "def last(messages, n=1):\n    return messages[:2] + messages[2:][-2 * n :]\n"
    )
    run = record(tmp_path, reading("abcabcabcabc"), policy="window", window_messages=4)
    advice = tune([run], Wishes(changes={"policy": f"{path}:last"})).advice
    assert advice.startswith("With its defaults, ") and "That cures" in advice


def test_of_two_agents_the_one_with_the_problem_is_detected_and_named(tmp_path):
    other = [{"role": "system", "content": "You book trips."}, {"role": "user", "content": "Find a hotel."}]
    other += [*chain.from_iterable(step(100 + n, (n, document(n)), tool="hotels") for n in range(20)), ANSWER]
    calls = exchanges(other, **CLEARING | {"keep": 1}) + exchanges(reading("abcabcabcabc"), **CLEARING)
    run = load(write(tmp_path / "run.jsonl", calls), harness="langchain")
    found, looper = detected(run), run.session.calls[-1].thread
    assert looper != run.main
    assert found.settings.under(found.closest).keep == 2
    assert found.summary.endswith(looper)
    assert f'"{looper}", which calls read; the figures are for changing every agent alike.' in tune([run]).advice


def test_the_cap_that_a_hint_advises_is_tried(tmp_path):
    steps = (step(n, (n, document(n, 200 if n else 80_000))) for n in range(12))
    run = record(tmp_path, [SYSTEM, USER, *chain.from_iterable(steps), ANSWER], model="gpt-4o")
    [(tool, chars)] = find(run)[0].changes["tool_caps"]
    assert f"Untested: having {tool} return at most {chars:,} characters would take" in tune([run]).advice
    tuning = tune([run], Wishes(["0 line 3:"]))
    assert tuning.advice.startswith(f"Have {tool} return at most {chars:,} characters.")
    assert tuning.best.cost_usd < tuning.recorded.cost_usd * 0.7


def test_a_marked_row_says_in_which_run_and_why(tmp_path):
    write(tmp_path / "wide.jsonl", exchanges(reading(NAMES)), "gpt-4o")
    narrow = write(tmp_path / "narrow.jsonl", exchanges(reading("abcdefghijklmn")), "gpt-4")
    text = " ".join(CliRunner().invoke(main, ["tune", str(tmp_path)]).stdout.split())
    assert re.search(
        rf"! in {re.escape(str(narrow))}, call \d+ takes [\d,]+ tokens, over 90% of its window of 8,192", text
    )
