import json
import os
import re
import shutil

import pytest

from sample_runs import RECORDINGS, TRACES
from sessions import api
from tests.cli.test_commands import ctxinspect
from tests.support.agents import ANSWER, SYSTEM, USER, document, exchanges, reading, step, write
from tests.support.chats import saved
from tests.support.claude_code import Transcript, use
from tests.support.runs import billed, doing

CUTTING = {"policy": "ledger", "keep_result_chars": 60}


def listed_calls(text):
    rows = text.partition("\ncall ")[2].partition("\n\n")[0]
    return [int(number) for number in re.findall(r"^ *(\d+) ", rows, re.MULTILINE)]


def test_the_cause_and_its_fix_come_before_the_calls(tmp_path):
    text = ctxinspect("report", write(tmp_path / "run.jsonl", exchanges(reading("ababab"), **CUTTING))).stdout
    assert text.index("total: ") < text.index("reread · fetched again") < text.index("fix: ") < text.index("\ncall ")
    assert listed_calls(text) == list(range(1, 8))


def test_a_long_run_is_folded_to_its_telling_calls(tmp_path):
    calls = exchanges(reading(map(str, range(70)), 100), policy="auto", after_tool_results=41, keep_result_chars=0)
    trace = write(tmp_path / "run.jsonl", calls)
    text = ctxinspect("report", trace, "--watch", "17 line 1").stdout
    shown = listed_calls(text)
    assert {1, 19, 41, 42, 71} <= set(shown)
    assert len(shown) < 20
    assert f"stands for {71 - len(shown)} calls" in text
    assert listed_calls(ctxinspect("report", trace, "--all-calls").stdout) == list(range(1, 72))
    assert len(json.loads(ctxinspect("report", trace, "--json").stdout)["calls"]) == 71


def test_a_long_run_names_its_costliest_turn(tmp_path):
    conversation = [SYSTEM]
    for turn in range(26):
        result = document("big", 60_000) if turn == 12 else f"Bay {turn}."
        conversation += [{"role": "user", "content": f"Question {turn}"}, *step(turn, (str(turn), result)), ANSWER]
    trace = write(tmp_path / "run.jsonl", exchanges(conversation))
    costliest = api.report(api.load(trace), brief=True)["costliest_turns"][0]
    assert (costliest["prompt"], costliest["first_call"], costliest["calls"]) == ("Question 12", 25, 2)
    assert re.search(r"costliest turns\n.*Question 12\n", ctxinspect("report", trace).stdout)


def test_a_folder_adds_up_findings_by_cause_and_names_the_runs(tmp_path):
    traces = [
        write(tmp_path / "worst.jsonl", exchanges(reading("abcgabcg"), **CUTTING)),
        write(tmp_path / "bad.jsonl", exchanges(reading("defde"), **CUTTING)),
        write(tmp_path / "good.jsonl", exchanges(reading("e"))),
    ]
    (tmp_path / "package.json").write_text('{"name": "crates"}')
    singles = [api.report(api.load(trace)) for trace in traces]
    folder = json.loads(ctxinspect("report", tmp_path, "--json").stdout)
    assert folder == api.report_folder(tmp_path)
    assert folder["totals"]["input_tokens"] == sum(single["totals"]["input_tokens"] for single in singles)
    first = folder["causes"][0]
    assert (first["cause"], [run["path"] for run in first["runs"]]) == ("result_cut", list(map(str, traces[:2])))
    assert first["tokens"] == sum(single["findings"][0]["tokens"] for single in singles[:2])
    done = ctxinspect("report", tmp_path)
    failing = sum(not api.check(api.load(trace))["passed"] for trace in traces)
    assert done.stdout.startswith(f"3 runs ({failing} with a problem)")
    assert "worst.jsonl  call" in done.stdout
    assert "skipped 1 file" in done.stderr


def test_a_folder_adds_up_start_up_context_too_small_for_one_report(tmp_path):
    rules = {"role": "system", "content": document("rules", 4000)}
    for name in "ab":
        trace = write(tmp_path / f"{name}.jsonl", exchanges([rules, *reading(name, 40)[1:]]))
    assert api.report(api.load(trace))["findings"] == []
    folder = api.report_folder(tmp_path)
    (start_up,) = folder["causes"]
    assert (start_up["cause"], len(start_up["runs"])) == ("start_up", 2)
    assert start_up["tokens"] > 0.9 * folder["totals"]["input_tokens"]


def resumed_session(tmp_path):
    """A trace of four calls, beside `first.jsonl`, which has the first two of them."""
    resumed = write(tmp_path / "resumed.jsonl", exchanges(reading("abc", 100)))
    lines = [json.loads(line) for line in resumed.read_text().splitlines()]
    for number, line in enumerate(lines):
        line["response"]["id"] = f"chatcmpl-9f2c41d07be84a6593d1{number}"
    resumed.write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "first.jsonl").write_text("\n".join(map(json.dumps, lines[:2])))
    return resumed


def test_a_call_in_two_files_counts_once(tmp_path):
    resumed = resumed_session(tmp_path)
    totals = api.report_folder(tmp_path)["totals"]
    assert (totals["calls"], totals["repeated_calls"]) == (4, 2)
    assert totals["input_tokens"] == api.load(resumed).totals.input_tokens


def test_a_pipe_that_shares_calls_with_a_file_is_not_read_again(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, resumed_session(tmp_path).read_bytes())
    os.close(writer)
    report = api.report_folder(tmp_path / "first.jsonl", f"/dev/fd/{reader}")
    os.close(reader)
    assert sorted(run["calls"] for run in report["runs"]) == [2, 4]


def test_runs_whose_server_numbers_its_replies_are_not_merged():
    folder = TRACES["lean"].path.parent
    assert api.report_folder(folder)["totals"]["calls"] == sum(
        api.load(each.path).totals.calls for each in RECORDINGS.values()
    )


def test_a_large_folder_is_shared_out_masked_and_reports_progress(tmp_path):
    key = "sk-proj-" + "Zq7Lm2Xw9Kd4" * 6
    steps = [message for n in range(5) for message in step(n, (key, f"Error: {key} was refused"))]
    rules = {"role": "system", "content": document("rules", 100_000)}
    shutil.copy(write(tmp_path / "a.jsonl", exchanges([rules, USER, *steps, ANSWER])), tmp_path / "b.jsonl")
    told = []
    folder = api.report_folder(tmp_path, progress=lambda done, total: told.append((done, total)))
    assert told == [(1, 2), (2, 2)]
    assert folder["totals"]["runs_with_problems"] == 2
    assert "Zq7Lm2Xw" not in json.dumps(folder)
    assert "Zq7Lm2Xw" in json.dumps(api.report_folder(tmp_path, keep_secrets=True))


def test_a_folder_of_bare_questions_has_no_start_up_to_shorten(tmp_path):
    write(tmp_path / "run.jsonl", exchanges([USER, ANSWER]))
    report = api.report_folder(tmp_path)
    assert (report["totals"]["calls"], report["causes"]) == (1, [])


def test_list_marks_a_counted_total_as_the_report_does():
    path = TRACES["default"].path
    totals = api.report(api.load(path))["totals"]
    assert totals["source"] == "counted"
    assert f" ={totals['input_tokens']:,} " in ctxinspect("list", path).stdout


def test_the_fate_of_each_watched_phrase_is_told_at_the_top(tmp_path):
    trace = write(tmp_path / "run.jsonl", exchanges(reading("abc"), policy="window", window_messages=4))
    text = ctxinspect("report", trace, "--watch", "a line 1", "--watch", "c line 1", "--watch", "pears").stdout
    top = text.partition("\ncall ")[0]
    assert "watch: “a line 1” was lost from call 4\n" in top
    assert f"ctxinspect tune {trace} --watch 'a line 1'\n" in top
    assert "“c line 1” is never lost." in top
    assert "“pears” is in no call's messages." in top
    assert "No findings" not in top


@pytest.mark.parametrize(("is_final", "source", "mark"), [(True, "reported", ""), (False, "estimated", "~")])
def test_output_says_how_it_is_known_apart_from_input(tmp_path, is_final, source, mark):
    reply = {
        "id": "msg_1",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": document("answer")}],
        "stop_reason": "end_turn" if is_final else None,
        "usage": {"input_tokens": 900, "output_tokens": 700 if is_final else 1},
    }
    records = [
        {"type": "user", "sessionId": "s", "uuid": "1", "parentUuid": None, "message": USER},
        {"type": "assistant", "sessionId": "s", "uuid": "2", "parentUuid": "1", "message": reply},
    ]
    trace = tmp_path / "log.jsonl"
    trace.write_text("".join(json.dumps(record) + "\n" for record in records))
    totals = api.report(api.load(trace))["totals"]
    assert (totals["source"], totals["output_source"]) == ("reported", source)
    text = " ".join(ctxinspect("report", trace).stdout.split())
    assert f"{totals['output_tokens']} output ({source})" in text
    assert f" {mark}{totals['output_tokens']} $" in text
    assert ("~ is estimated" in text) is not is_final
    assert f"output is {source} {source}" in " ".join(ctxinspect("compare", trace, trace).stdout.split())
    assert ctxinspect("export", trace, "--to", "csv", "-o", "-").stdout.strip().endswith(source)
    assert api.report_folder(tmp_path)["totals"]["output_source"] == source


def test_a_trace_without_replies_has_no_figure_for_output(tmp_path):
    trace = write(tmp_path / "run.jsonl", [([SYSTEM, USER], None)])
    assert "output unknown" in " ".join(ctxinspect("report", trace).stdout.split())


def test_the_cost_of_a_run_with_a_subagent_missing_is_a_lower_bound(tmp_path):
    session = Transcript()
    session.user("Tidy the shed.")
    session.reply("m1", use("t1", "Task", subagent_type="Explore", prompt="List the tools."))
    session.result("t1", "A hoe and a rake.", toolUseResult={"agentId": "a77"})
    session.reply("m2", {"type": "text", "text": "Done."})
    trace = session.save(tmp_path / "runs" / "s1.jsonl")
    for command in (["report", trace], ["report", trace.parent], ["list", trace], ["compare", trace, trace]):
        assert "≥$" in ctxinspect(*command).stdout
    page = ctxinspect("export", trace, "--to", "html", "-o", "-").stdout
    assert set(re.findall(r'"cost":"(≥?)\$[\d.]+","turns"', page)) == {"≥"}
    assert "--price" not in ctxinspect("check", trace, "--max-cost", "5").stdout


def test_calls_that_reread_and_did_more_are_accounted_for(tmp_path):
    steps = [[(name, document(name))] for name in "abab"]
    steps[3].append(("c", document("c")))
    messages = [message for number, reads in enumerate(steps) for message in step(number, *reads)]
    calls = exchanges([SYSTEM, USER, *messages, {"role": "assistant", "content": ANSWER}], **CUTTING)
    first = api.report(api.load(write(tmp_path / "run.jsonl", calls)))["findings"][0]
    assert first["calls"] == [3, 4]
    assert re.search("took 1 of 5 calls .*, not counting 1 call that did other work too", first["text"])


def started_with(folder, name, tokens, prompt):
    talk = doing(*(f"And {name} {n}?" for n in range(11)))
    talk[0] = {"role": "system", "content": prompt}
    lines = [billed(n, sent, tokens, tokens) for n, (sent, _) in enumerate(exchanges(talk))]
    return saved(folder, lines, f"{name}.jsonl")


def test_a_folder_says_where_a_finding_is_minor_and_whose_each_fix_is(tmp_path):
    started_with(tmp_path, "heavy", 50_000, "You are Claude Code, Anthropic's official CLI")
    light = started_with(tmp_path, "light", 15_000, "You are Codex, a gardener.")
    text = ctxinspect("report", tmp_path).stdout
    assert "No findings" in ctxinspect("report", light).stdout
    assert re.findall(r"(\w+)\.jsonl  call 1, \S+, minor there", text) == ["light"]
    assert "not in its own report" in text
    assert re.search(r"fix: For Claude Code: See /context.*\n {7}For Codex: ", text, re.DOTALL)


def test_a_comparison_opens_with_its_verdict_and_folds_what_is_alike(tmp_path):
    talk = reading(map(str, range(40)), 100)
    whole = write(tmp_path / "a.jsonl", exchanges(talk))
    cut = write(tmp_path / "b.jsonl", exchanges(talk, policy="auto", after_tool_results=35, keep_result_chars=0))
    text = ctxinspect("compare", whole, cut).stdout
    verdict, _, calls = text.partition(" next ")
    assert "They part at call 36" in verdict
    assert list(map(int, re.findall(r"^ *(\d+) ", calls, re.MULTILINE))) == [1, 2, *range(34, 42)]
    assert "⋮ 31 more calls alike" in calls
