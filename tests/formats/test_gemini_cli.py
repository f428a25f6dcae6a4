import json

import pytest

from sessions.analysis.inspection import Inspection
from sessions.formats import load
from sessions.formats.loading.listing import find_runs
from sessions.formats.loading.loader import Loader
from tests.support.chats import jsonl, saved
from tests.support.gemini_cli import SESSION, ChatFile, response, short_chat


def texts(messages):
    return [message.text for message in messages if message.text and message.origin != "injected"]


@pytest.mark.parametrize("results_apart", [True, False])
def test_a_reply_that_is_written_three_times_is_one_call_with_one_result(tmp_path, results_apart):
    session = load(short_chat(results_apart).save(tmp_path))
    first, second = session.calls
    assert (session.format, Inspection(session).harness.name, session.warnings) == ("gemini-cli", "gemini-cli", ())
    assert [message.origin for message in first.view] == ["injected", ""]
    assert [(call.name, json.loads(call.arguments)) for call in first.tool_calls] == [
        ("read_file", {"file_path": "r1.md"})
    ]
    reply, result = second.view.diff(first.view).added
    assert ((reply,), result.text, first.unsent) == (first.reply, "Leeks, in bed 4.", ())
    assert (second.usage.input_tokens, second.usage.cache_read_tokens, second.usage.output_tokens) == (140, 70, 10)
    assert second.reply[0].parts[0].readable == "Beds\nOne is sown."


def test_an_older_chat_is_one_document(tmp_path):
    header, *entries = short_chat(results_apart=False).lines
    document = header | {"messages": list({entry["id"]: entry for entry in entries}.values())}
    session = load(saved(tmp_path, json.dumps(document, indent=2).encode(), "session.json"))
    assert [texts(call.view) for call in session.calls] == [["What is sown?"], ["What is sown?", "Leeks, in bed 4."]]


def test_resuming_rewrites_replies_and_changes_nothing(tmp_path):
    chat = short_chat()
    call = {"functionCall": {"id": "r1-call", "name": "read_file", "args": {"file_path": "r1.md"}}}
    updates = [{"id": "r1", "content": [call | {"thoughtSignature": "c2ln"}]}, {"id": "r2", "content": ["Leeks."]}]
    chat.lines += [{"$set": {"sessionId": SESSION}}, {"$patch": {"updates": updates}}]
    chat.user("u2", "Where?")
    chat.reply("r3", "Bed 4.", 160)
    session = load(chat.save(tmp_path))
    _, second, third = session.calls
    assert third.view.first(second.view.size) is second.view
    assert (third.view.since(second.view.size)[0], session.compactions) == (second.reply[0], 0)


@pytest.mark.parametrize("how", ["$patch", "$set"])
def test_a_summary_replaces_the_history_and_the_calls_stay(tmp_path, how):
    chat = short_chat()
    summary = "<scratchpad>Hm.</scratchpad>\n<state_snapshot>Leeks are sown.</state_snapshot>"
    chat.user("s1", summary)
    chat.entry("s2", "gemini", [{"text": "Got it."}])
    if how == "$patch":
        chat.lines.append({"$patch": {"removeIds": ["u1", "r1", "r1-result", "r2"]}})
    else:
        chat.lines[-2:] = [{"$set": {"messages": [chat.lines[1], *chat.lines[-2:]]}}]
    chat.user("u2", "Where?")
    chat.reply("r3", "I do not know.", 90)
    session = load(chat.save(tmp_path))
    assert [call.usage.input_tokens for call in session.calls] == [100, 140, 90]
    last = session.calls[-1]
    assert [message.origin for message in last.view] == ["injected", "summary", "", ""]
    assert (session.compactions, last.compaction) == (1, "Gemini CLI replaced 3 messages with a summary.")
    assert Inspection(session).watch("bed 4") == ["not yet", "seen", "gone"]


def test_a_masked_result_is_a_compaction(tmp_path):
    chat = short_chat()
    masked = response("r1-call", "<tool_output_masked>\nLee\n</tool_output_masked>")
    chat.lines.append({"$patch": {"id": "r1-result", "content": [masked]}})
    chat.user("u2", "Where?")
    chat.reply("r3", "I do not know.", 150)
    _, second, third = load(chat.save(tmp_path)).calls
    assert "Leeks, in bed 4." in texts(second.view) and "Leeks, in bed 4." not in texts(third.view)
    assert third.compaction == "Gemini CLI masked 1 old tool result."


def test_a_rewind_takes_messages_back_but_not_their_cost(tmp_path):
    chat = short_chat()
    chat.lines.append({"$rewindTo": "u1"})
    chat.entry("n1", "info", "Rewound.")
    chat.user("u2", "What is ripe?")
    chat.read("r3", 101, "Nothing.")
    chat.entry("n2", "error", "[API Error: quota]")
    session = load(chat.save(tmp_path))
    assert (len(session.calls), session.compactions, session.stopped_by) == (3, 0, "an error: [API Error: quota]")
    assert (texts(session.calls[-1].view), texts(session.calls[-1].unsent)) == (["What is ripe?"], ["Nothing."])


def test_a_subagents_file_joins_its_session_and_its_absence_is_said(tmp_path):
    chat = ChatFile()
    chat.user("u1", "Count the beds.")
    chat.read("r1", 100, "Four.", agentId="a7", args={"agent_name": "counter"})
    chat.lines[-1]["timestamp"] = "2026-03-02T10:02:00Z"
    chat.minute = 2
    chat.reply("r2", "Four.", 120)
    path = chat.save(tmp_path)
    assert load(path).missing == (f"the totals are short: 1 subagent file is missing ({SESSION}/a7.jsonl)",)
    helper = ChatFile("a7", minute=1)
    helper.user("h1", "Count them.")
    helper.reply("h2", "Four.", 50)
    helper.save(tmp_path, f"{SESSION}/a7.jsonl")
    session = load(path)
    threads = [(call.thread, call.parent) for call in session.calls]
    assert (threads, session.missing) == ([("main", ""), ("subagent: counter", "main"), ("main", "")], ())
    assert [run.path for run in find_runs([tmp_path]).runs] == [path]
    (link := tmp_path / "link").symlink_to(tmp_path)
    assert [run.path for run in find_runs([link, path]).runs] == [path]


@pytest.mark.parametrize("kind", ["user", "gemini", "oracle"])
def test_a_malformed_entry_costs_only_its_own_line(tmp_path, kind):
    chat = short_chat()
    chat.lines.insert(3, {"id": "bad", "type": kind, "content": [7], "tokens": {"input": 1}})
    session = load(chat.save(tmp_path))
    assert len(session.calls) == 2 and session.warnings[0].startswith("line 4 is not a valid gemini-cli record")


def test_a_chat_that_is_followed_ends_as_one_read_whole(tmp_path):
    path, lines = tmp_path / "chat.jsonl", short_chat().lines
    loader = Loader(path)
    for line in lines:
        with path.open("ab") as file:
            file.write(jsonl([line]))
        loader.poll()
        followed = loader.session()

    def spelled(session):
        return [[message.parts for message in (*call.view, *call.reply, *call.unsent)] for call in session.calls]

    assert spelled(followed) == spelled(load(path))
