import pytest

from sessions.analysis.inspection import Inspection
from sessions.formats import Loader, load
from sessions.formats.claude_code.messages import CLEARED
from sessions.model import Usage
from tests.support.chats import outline
from tests.support.claude_code import Transcript, delegating_session, short_session, text, use


@pytest.fixture
def read(tmp_path):
    return lambda transcript: load(transcript.save(tmp_path / "s1.jsonl"))


def texts(messages):
    return [message.text for message in messages]


def test_a_reply_of_several_lines_is_one_call_and_one_message(read):
    session = read(short_session())
    first, second = session.calls
    assert first.usage == Usage(1000, 900, 95, 20)
    assert list(second.view)[:2] == [first.view.last, *first.reply]
    assert second.view.last.results[0].name == "Read"
    assert (first.thread, first.seconds, first.unsent) == ("main", 2, ())
    assert session.limits and not session.exact and session.compactions == 0


@pytest.mark.parametrize("outputs", [(1, 1, 84), (84, 84, 84), (2, 84, 3)])
def test_the_line_with_the_most_output_has_the_usage(read, outputs):
    transcript = Transcript()
    transcript.user("Go.")
    for n, output in enumerate(outputs):
        transcript.reply("m1", text(f"part {n}"), output_tokens=output, stop="end_turn" if output == 84 else None)
    (call,) = read(transcript).calls
    assert call.usage == Usage(1000, 900, 95, 84)


def test_output_without_a_stop_reason_is_a_floor_and_notices_are_no_calls(read):
    transcript = Transcript()
    transcript.user("Go.")
    transcript.reply("m0", text("API Error"), model="<synthetic>")
    transcript.reply("m1", text("Going."), stop=None)
    (call,) = read(transcript).calls
    assert call.usage.output_is_floor and texts(call.view) == ["Go."]


def test_one_hour_cache_writes_cost_twice_the_input(read):
    transcript = Transcript()
    transcript.user("Go.")
    for id, hour in (("m1", 0), ("m2", 95)):
        transcript.reply(id, text("Yes."), cache_creation={"ephemeral_1h_input_tokens": hour})
    short, long = (figures.cost_usd for figures in Inspection(read(transcript)).figures)
    assert long - short == pytest.approx(95 * (6 - 3.75) / 1e6)


def test_of_several_iterations_the_last_is_the_context(read):
    transcript = Transcript()
    transcript.user("Go.")
    rounds = [("message", 400), ("advisor_message", 90), ("message", 600)]
    transcript.reply("m1", text("Yes."), iterations=[{"type": kind, "input_tokens": size} for kind, size in rounds])
    (call,) = read(transcript).calls
    assert (call.usage.input_tokens, [each.usage.input_tokens for each in call.passes]) == (600, [400, 90])


def test_parallel_results_are_found_on_every_branch(read):
    transcript = Transcript()
    transcript.user("Read all three.")
    first = transcript.reply("m1", use("t1"))
    transcript.result("t1", "one")
    second = transcript.reply("m1", use("t2"))
    third = transcript.reply("m1", use("t3"))
    transcript.result("t2", [text("two")], parent=second)
    transcript.user("How to prune", isMeta=True)
    transcript.add("progress", first, data={"type": "hook_progress"})
    transcript.result("t3", "three", parent=third, toolUseResult="a longer copy for display")
    transcript.reply("m2", text("Done."))
    before, after = read(transcript).calls
    assert [call.id for call in before.tool_calls] == ["t1", "t2", "t3"]
    assert texts(after.view)[2:] == ["one", "two", "three", "How to prune"]


def test_a_rewind_is_paid_for_and_forgotten(read):
    transcript = short_session()
    fork = transcript.last
    transcript.user("And kale?")
    transcript.reply("m3", text("April."))
    transcript.user("And beans?", parent=fork)
    transcript.reply("m4", text("May."))
    session = read(transcript)
    assert (len(session.calls), list(session.threads)) == (4, ["main"])
    assert texts(session.calls[-1].view)[-2:] == ["In February.", "And beans?"]


def test_compaction_restarts_the_context(read):
    transcript = short_session()
    transcript.reply("m3", use("t2"))
    transcript.result("t2", "Never sent.")
    transcript.compact()
    transcript.reply("m4", text("Where was I?"))
    transcript.reply("m5", text("Ah."))
    session = read(transcript)
    *_, before, after, later = session.calls
    assert [(message.origin, message.text) for message in after.view] == [("summary", "We read the seed list.")]
    assert "automatically, at 150,000 tokens" in after.compaction and not later.compaction
    assert (session.compactions, list(session.threads), texts(before.unsent)) == (1, ["main"], ["Never sent."])


def test_compaction_that_keeps_a_tail(read):
    transcript = short_session()
    anchor = f"s1-{len(transcript.lines) + 1}"
    transcript.compact(preservedSegment={"headUuid": "s1-1", "tailUuid": "s1-4", "anchorUuid": anchor})
    transcript.user("And kale?")
    transcript.reply("m3", text("April."))
    _, before, after = read(transcript).calls
    assert texts(after.view) == ["We read the seed list.", "Checking.", "Leeks: February.", "In February.", "And kale?"]
    assert before.view.last in list(after.view)


def test_microcompaction_clears_results_in_later_views_only(read):
    transcript = short_session()
    transcript.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["t1"]})
    transcript.user("Sure?")
    transcript.reply("m3", text("Yes."))
    session = read(transcript)
    _, before, after = session.calls
    (whole,), (cleared,) = ([r for message in call.view for r in message.results] for call in (before, after))
    assert (whole.text, cleared.text, cleared.id, cleared.name) == ("Leeks: February.", CLEARED, "t1", "Read")
    assert (session.compactions, after.compaction) == (1, "Claude Code cleared 1 old tool result.")


def test_only_the_persons_words_are_from_the_user(read):
    transcript = Transcript()
    transcript.lines += [{"type": "summary", "summary": "A title", "leafUuid": "x"}] * 30
    transcript.user("Caveat of some kind", isMeta=True)
    transcript.user("<command-name>/model</command-name>")
    transcript.user([text("<system-reminder>Be brief.</system-reminder>")])
    transcript.add("attachment", attachment={"type": "skill_listing", "content": "- prune"})
    transcript.add("attachment", attachment={"type": "hook_system_message", "content": "for the screen"})
    transcript.add("next-years-record", data=[1], message=7)
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 999}}
    transcript.user([picture, text("What is this weed?")])
    transcript.reply("m1", text("Bindweed."))
    session = read(transcript)
    view = session.calls[0].view
    assert [message.origin for message in view] == ["injected"] * 4 + [""]
    assert (view.last.text, view.last.parts[0].kind, session.warnings) == ("What is this weed?", "image", ())


def test_an_absent_parent_is_no_break_in_the_context(read):
    transcript = short_session()
    transcript.lines[0]["parentUuid"] = "in-another-file"
    transcript.user("And kale?", parent="on-a-broken-line")
    transcript.reply("m3", text("April."))
    transcript.user("A new subject.", parent=None)
    transcript.reply("m4", text("Yes?"))
    assert [(call.thread, len(call.view)) for call in read(transcript).calls[2:]] == [
        ("main", 5),
        ("conversation 2", 1),
    ]


def nested(helper):
    keys = ("type", "message", "uuid", "timestamp")
    data = (
        {"type": "agent_progress", "agentId": "a77", "message": {k: line[k] for k in keys}} for line in helper.lines
    )
    return [
        {"type": "progress", "uuid": f"p{n}", "parentUuid": "s1-1", "sessionId": "s1", "data": each}
        for n, each in enumerate(data)
    ]


@pytest.mark.parametrize("where", ["inline", "folder", "beside", "progress", "progress folder", "inline progress"])
def test_a_subagent_is_a_thread_wherever_it_is_written_and_counts_once(read, tmp_path, where):
    transcript, helper = delegating_session()
    if "progress" in where:
        transcript.lines[2:2] = nested(helper)
    if where == "progress folder":
        del transcript.lines[3]  # as in real sessions, a reply's text is only in the subagent's own file
    if where == "inline":
        transcript.lines[2:2] = [line | {"agentId": None} for line in helper.lines]
    elif "inline" in where:
        transcript.lines[2:2] = helper.lines
    if "folder" in where:
        helper.save(tmp_path / "s1" / "subagents" / "agent-a77.jsonl")
    if "beside" in where:
        helper.save(tmp_path / "agent-a77.jsonl")
    stranger = Transcript("x", sessionId="another", isSidechain=True, agentId="a88")
    stranger.reply("x1", text("Not ours."))
    stranger.save(tmp_path / "agent-a88.jsonl")
    calls = read(transcript).calls
    assert [call.thread for call in calls] == ["main", "subagent: Explore", "subagent: Explore", "main"]
    assert texts(calls[2].view) == ["List the tools.", "Looking.", "hoe, rake"]
    assert texts(calls[3].view) == ["Tidy the shed.", "", "A hoe and a rake."]


def test_a_subagents_file_alone_is_the_main_thread(tmp_path):
    assert list(load(delegating_session()[1].save(tmp_path / "agent-a77.jsonl")).threads) == ["main"]


def test_following_takes_in_a_subagents_file_as_it_appears_and_grows(tmp_path):
    transcript, helper = delegating_session()
    loader = Loader(path := transcript.save(tmp_path / "s1.jsonl"))
    loader.poll()
    first, lines = loader.session().calls[0], helper.lines
    for count in range(1, len(lines) + 1):
        helper.lines = lines[:count]
        helper.save(tmp_path / "s1" / "subagents" / "agent-a77.jsonl")
        assert loader.poll() and loader.session().calls[0] is first
    assert len(loader.session().calls) == 4 and outline(loader.session()) == outline(load(path))
