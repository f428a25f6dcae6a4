from sessions.formats import load
from sessions.providers import request_body
from tests.support.chats import run, saved


def test_pairs_and_bare_requests_mix(tmp_path):
    first, second, third = run()
    session = load(saved(tmp_path, [first, second["request"], dict(reversed(third.items()))]))
    assert (session.format, session.exact, list(session.threads)) == ("wire", True, ["main"])
    assert [request_body(call) for call in session.calls] == [each["request"] for each in run()]
    assert [call.usage and call.usage.input_tokens for call in session.calls] == [200, None, 600]


def test_a_pair_may_have_other_members_first(tmp_path):
    records = [{"model": "gpt-4o-mini", "tools": 2} | each for each in run()]
    assert [call.usage.input_tokens for call in load(saved(tmp_path, records)).calls] == [200, 400, 600]


def test_the_url_and_status_are_used(tmp_path):
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent?key=secret"
    request = {"contents": [{"role": "user", "parts": [{"text": "Dry soil?"}]}]}
    (call,) = load(saved(tmp_path, [{"url": url, "status": 503, "request": request, "response": None}])).calls
    assert (call.model, call.error, call.envelope.url) == ("gemini-2.5-flash", "HTTP 503", url.partition("?")[0])


def test_an_exports_notes_are_kept(tmp_path):
    first, second = run(steps=2)
    notes = {"started": 1.8e9, "thread": "planner", "compaction": "Cleared."}
    noted, other = load(saved(tmp_path, [first | notes, second | {"started": "noon", "thread": 7}])).calls
    assert (noted.started, noted.thread, noted.compaction) == tuple(notes.values())
    assert (other.started, other.thread) == (None, "main")


def test_one_request_saved_by_itself(tmp_path):
    (call,) = load(saved(tmp_path, [run()[2]["request"]])).calls
    assert (len(call.view), call.reply) == (6, ())


def test_a_known_list_outside_the_request_is_not_taken_for_its_messages(tmp_path):
    first, second, third = run()
    echo = {"echo": {"messages": second["request"]["messages"]}}
    records = [first, second, echo | third, third]
    calls = load(saved(tmp_path, records)).calls
    assert [request_body(call) for call in calls] == [each["request"] for each in records]
