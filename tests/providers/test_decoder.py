import json
import math

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.chain import EMPTY, Spliced
from sessions.model import Opaque
from sessions.providers import APIS, Decoder, api_for, request_body
from tests.support.exchanges import API_NAMES, chat_call, exchange

PIXELS = "QUJD" * 1000


def user(text):
    return {"role": "user", "content": text}


def chat(*messages, **fields):
    return json.dumps({"model": "m", **fields, "messages": messages}).encode()


@pytest.mark.parametrize("api", API_NAMES)
def test_a_request_is_read_alike_with_or_without_its_url(api):
    url, request, _, _ = exchange(api)
    assert api_for(url) == api_for("", request) == api
    for body in (request, json.dumps(request, indent=2).encode(), msgspec.Raw(json.dumps(request))):
        call = Decoder().call(body)
        said = [(message.role, message.text) for message in call.view]
        assert said == [("system", "Be brief."), ("user", "Why?"), ("assistant", ""), ("tool", "alpha")]
        assert call.view.last.results[0].name == "read"
        assert [(tool.name, tool.description) for tool in call.envelope.tools] == [("read", "Read a file.")]
        assert json.dumps(request_body(call)) == json.dumps(request)


@pytest.mark.parametrize(
    ("url", "body"),
    [
        ("https://h.example/v1/messages/count_tokens", {"model": "m", "messages": []}),
        ("https://h.example/v1/embeddings", {"model": "m", "input": "x"}),
        ("https://h.example/v1/models/m:countTokens", {"contents": []}),
        ("https://h.example/inbox", {"messages": []}),
        ("https://h.example/v1/models", None),
        ("", {"model": "text-embedding-3-small", "input": "x"}),
    ],
)
def test_other_traffic_is_no_model_call(url, body):
    assert api_for(url, body) is None


def test_the_response_settles_a_request_that_two_apis_would_take():
    request = chat(user("Hi"), max_tokens=5)
    assert Decoder().call(request, {"type": "message", "content": []}).envelope.api == "anthropic"
    assert Decoder().call(request, {"choices": []}).envelope.api == "openai-chat"


def test_a_url_gives_its_model_and_keeps_no_key():
    envelope = Decoder().call({"messages": []}, url="https://u:pw@h.example/model/a.b-v1%3A0/converse?key=k").envelope
    assert (envelope.model, envelope.url) == ("a.b-v1:0", "https://h.example/model/a.b-v1%3A0/converse")


@pytest.mark.parametrize(
    "body", [b"[1]", b"{", b"{}", chat(3), chat({"content": "x"}), b'{"messages": 5}', b'{"messages": "x"}', "text"]
)
def test_a_malformed_request_is_refused(body):
    with pytest.raises((ValueError, TypeError)):
        Decoder().call(body)


def test_interleaved_conversations_each_share_their_chain():
    decoder = Decoder()
    opening = {"role": "system", "content": "Go."}
    firsts = [decoder.call(chat(opening, user(f"task {n}"))) for n in range(300)]
    for n, first in enumerate(firsts):
        second = decoder.call(chat(opening, user(f"task {n}"), user("more")))
        assert second.view.parent is first.view
        assert second.envelope is firsts[0].envelope


def test_items_may_come_as_a_list_or_a_chain():
    decoder, items = Decoder(), [json.dumps(user(text)).encode() for text in "ab"]
    view = decoder.call(chat(user("a"), user("b"))).view
    for given_items in (items, EMPTY.plus(items)):
        assert decoder.call_from_items({"model": "m", "messages": None}, given_items).view is view


def test_a_nested_list_is_not_taken_for_the_messages():
    decoder = Decoder()
    decoder.call(chat(user("a")))
    body = chat(user("b"), metadata={"messages": [user("a")]})
    assert request_body(decoder.call(body)) == json.loads(body)


def test_lone_surrogates_and_nan_are_kept_and_break_no_chain():
    decoder = Decoder()
    first = decoder.call(chat(user("é")))
    body = chat(user("é"), user("\ud83d"), temperature=math.nan)
    second = decoder.call(body)
    assert second.view.parent is first.view
    for call in (second, Decoder().call(body), Decoder().call(json.loads(body))):
        assert json.dumps(request_body(call)).encode() == body


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "", '"messages": [', "}, {", "\udc00", "日本"]), max_size=5), max_size=8
    ),
    st.sampled_from([{}, {"indent": 1}, {"separators": (",", ":")}]),
)
def test_skipping_known_items_never_changes_a_request(conversations, style):
    decoder = Decoder()
    for texts in conversations:
        request = {"messages": [user(text) for text in texts], "model": "m"}
        call = decoder.call(json.dumps(request, **style).encode())
        assert [message.text for message in call.view] == texts
        assert request_body(call) == request


def test_reused_ids_still_name_each_result():
    def asking(*names):
        return {"role": "assistant", "tool_calls": [chat_call("0", name) for name in names]}

    decoder, done = Decoder(), {"role": "tool", "tool_call_id": "0", "content": "done"}
    decoder.call(chat(asking("ls")))
    decoder.call(chat(asking("other")))
    call = decoder.call(chat(asking("ls"), done, asking("cp", "rm"), done, done))
    assert [result.name for message in call.view for result in message.results] == ["ls", "cp", "rm"]


@pytest.mark.parametrize(
    ("api", "block"),
    [
        ("openai-chat", {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}}),
        ("openai-responses", {"type": "input_image", "image_url": f"data:image/png;base64,{PIXELS}"}),
        ("anthropic", {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}}),
        ("gemini", {"inlineData": {"mimeType": "image/png", "data": PIXELS}}),
        ("bedrock-converse", {"image": {"format": "png", "source": {"bytes": PIXELS}}}),
    ],
)
def test_an_image_is_a_labelled_block_that_can_be_sent_again(api, block):
    item = {"role": "user", "parts" if api == "gemini" else "content": [block]}
    message = APIS[api].decode_message(item)
    assert (message.text, message.parts[0].kind, message.parts[0].label) == ("", "image", "image/png, 3 KB")
    assert APIS[api].encode_message(message) == [item]


@pytest.mark.parametrize(
    ("api", "item"),
    [
        ("openai-responses", {"type": "reasoning", "encrypted_content": PIXELS, "summary": []}),
        ("anthropic", {"role": "assistant", "content": [{"type": "redacted_thinking", "data": PIXELS}]}),
        ("gemini", {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}, "thoughtSignature": "QQ"}]}),
    ],
)
def test_encrypted_reasoning_is_never_text(api, item):
    message = APIS[api].decode_message(item)
    assert (message.text, message.parts[0].kind, message.parts[0].readable) == ("", "reasoning", "")
    assert APIS[api].encode_message(message) == [item]


def test_a_cache_marker_changes_the_lifetime_and_not_the_parts():
    def message(**marker):
        image = {"type": "image", "source": {"type": "url", "url": "https://h.example/a.png"}, **marker}
        return APIS["anthropic"].decode_message(user([{"type": "tool_result", "tool_use_id": "1", "content": [image]}]))

    plain, marked = message(), message(cache_control={"type": "ephemeral", "ttl": "1h"})
    assert plain.parts == marked.parts
    assert (plain.cache_seconds, marked.cache_seconds) == (0, 3600)


def test_a_ledger_is_recognised():
    call = Decoder().call(chat(user("Hi"), {"role": "system", "content": "Facts already gathered:\n- [1] f() = 1"}))
    assert call.view.last.origin == "ledger"


class TestPreviousResponse:
    answer = ({"type": "function_call_output", "call_id": "c2", "output": "beta"},)

    def follow_up(self, decoder, **fields):
        request = {"model": "m", "previous_response_id": "r1", "input": list(self.answer), **fields}
        call = decoder.call(request, {"id": "r2", "output": []})
        assert request_body(call) == request
        return call

    def begun(self):
        decoder = Decoder()
        return decoder, decoder.call(*exchange("openai-responses")[1:3])

    def test_the_view_holds_what_the_server_kept(self):
        decoder, first = self.begun()
        call = self.follow_up(decoder, instructions="Be brief.")
        assert call.view.first(4) is first.view
        assert (call.held, len(call.view), call.unrecorded, call.view.last.results[0].name) == (5, 7, "", "read")

    def test_instructions_are_not_inherited(self):
        call = self.follow_up(self.begun()[0])
        assert (call.held, next(iter(call.view)).text) == (5, "Why?")

    def test_a_missing_response_is_named_all_along_its_chain(self):
        decoder = Decoder()
        assert "r1" in self.follow_up(decoder).unrecorded
        assert "r1" in self.follow_up(decoder, previous_response_id="r2").unrecorded

    def test_a_simulated_call_sends_everything(self):
        recorded = self.follow_up(self.begun()[0])
        body = request_body(msgspec.structs.replace(recorded, held=0, recorded=recorded))
        assert "previous_response_id" not in body
        assert len(body["input"]) == 6

    def test_a_compaction_item_marks_only_the_first_call_that_gets_it(self):
        decoder, summary = Decoder(), {"type": "compaction", "encrypted_content": PIXELS}
        calls = [decoder.call({"model": "m", "input": [summary, *[user("go")] * n]}) for n in (1, 2)]
        assert [bool(call.compaction) for call in calls] == [True, False]
        assert isinstance(calls[0].view.parent.last.parts[0], Opaque)


def test_asking_for_a_compaction_is_not_yet_one():
    request = {"model": "m", "input": [{"role": "user", "content": "Hi"}, {"type": "compaction_trigger"}]}
    assert Decoder().call(request, {"output": []}).compaction == ""


def test_tools_defined_in_a_changed_first_item_replace_the_earlier_ones():
    def defining(name):
        return json.dumps({"type": "additional_tools", "tools": [{"type": "function", "name": name}]}).encode()

    items = EMPTY.plus([defining("old"), b'{"role": "user", "content": "Go."}', defining("found")])
    decoder, fields = Decoder(), {"model": "m", "input": None}
    calls = [decoder.call_from_items(fields, each) for each in (items, Spliced(EMPTY.plus([defining("new")]), items))]
    assert [[tool.name for tool in call.envelope.tools] for call in calls] == [["old", "found"], ["new", "found"]]
