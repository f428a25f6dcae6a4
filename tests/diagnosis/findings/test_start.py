import re

import pytest

from tests.support.agents import document, exchanges, reading
from tests.support.claude_code import Transcript, text
from tests.support.logs import Rollout
from tests.support.runs import billed, causes, doing, found, logged

QUESTIONS = doing(*(f"And shelf {n}?" for n in range(11)))


def test_heavy_tools_that_are_never_called_are_named(tmp_path):
    tools = [{"type": "function", "function": {"name": n, "description": document(n, 900)}} for n in ("read", "page")]
    lines = [{"model": "gpt-5-mini", "tools": tools, "messages": sent} for sent, _ in exchanges(reading("abcde", 200))]
    (finding,) = found(logged(tmp_path, lines), "unused_tools")
    assert finding.explanation.startswith("The model never called page, ")


@pytest.mark.parametrize(("size", "expected"), [(50_000, ["start_up"]), (15_000, [])])
def test_a_heavy_start_is_told_and_a_usual_one_is_only_counted(tmp_path, size, expected):
    run = logged(tmp_path, [billed(n, sent, size, size) for n, (sent, _) in enumerate(exchanges(QUESTIONS))])
    assert causes(run) == expected
    assert found(run, "start_up")[0].tokens == pytest.approx(12 * size, rel=0.01)


def test_the_start_is_priced_as_the_first_thing_that_the_cache_serves(tmp_path):
    talk = doing(*(("read", name, document(name, 40_000)) for name in "abc"))
    talk[0] = {"role": "system", "content": document("rule", 40_000)}
    lines = [billed(n, sent, n * 10_000, (n + 1) * 10_000) for n, (sent, _) in enumerate(exchanges(talk))]
    (finding,) = found(logged(tmp_path, lines), "start_up")
    assert finding.cost_usd == pytest.approx(10_000 * (1.25 + 3 * 0.125) / 1e6, rel=0.01)
    assert finding.explanation.endswith("of them are the system prompt.")


def test_a_start_that_only_a_smaller_call_bounds_is_told_as_a_bound(tmp_path):
    sizes = [68_000] * 6 + [43_000] * 6
    lines = [billed(n, sent, sizes[n], sizes[n]) for n, (sent, _) in enumerate(exchanges(QUESTIONS))]
    (finding,) = found(logged(tmp_path, lines), "start_up")
    assert re.search(r"held about 6[78],\d+ tokens, of which at least 4[23],\d+ are", finding.explanation)
    assert finding.cost.startswith("That took at least ")


def test_a_heavy_list_of_subagents_is_named_and_heads_the_fix(tmp_path):
    session = Transcript()
    session.user("When do I sow leeks?")
    agents = [f"- digger{n}: Digs bed {n}.\nUse it in spring. (Tools: Read)" for n in range(400)]
    session.add("attachment", attachment={"type": "agent_listing_delta", "addedLines": agents})
    session.add("attachment", attachment={"type": "skill_listing", "content": "- prune: Prunes a tree.\n" * 200})
    session.reply("m1", text("In February."), cache_read_input_tokens=16_000)
    (finding,) = found(logged(tmp_path, session.lines), "start_up")
    assert finding.explanation.endswith("of them are the list of subagents.")
    assert re.match(r"Remove the subagents .* tokens\)\. Remove the skills .* See /context", finding.fix)


@pytest.mark.parametrize("has_file", [True, False])
def test_a_file_of_instructions_is_to_be_shortened_only_if_there_is_one(tmp_path, has_file):
    rollout = Rollout()
    if has_file:
        rollout.say("user", f"# AGENTS.md instructions for /plots\n\n{document('rule', 8000)}")
    rollout.turn("What grows here?")
    rollout.say("assistant", "Leeks.")
    rollout.count(9000)
    (finding,) = found(logged(tmp_path, rollout.lines), "start_up")
    assert ("AGENTS.md" in finding.fix) == has_file
