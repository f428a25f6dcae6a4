import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.catalog.tokens import count
from sessions.formats import load
from sessions.metering.definitions import Style, tools_section
from sessions.metering.meter import Meter
from tests.support.chats import saved, says, system, user
from tests.support.metered import Run, prose, step, tool


def measured(messages, body=None, **run):
    return Meter().measure([Run(**run).send(messages, body)])[0]


def size(*arguments, **run):
    return measured(*arguments, **run).input_tokens


def section(*tools, **style):
    return tools_section(Run().send([user("hi")], {"tools": list(tools)}).envelope.tools, Style(**style))


@pytest.mark.parametrize(("model", "opening"), [("gpt-4o", 3), ("gpt-5-mini", 2), ("o3", 2)])
def test_each_message_has_four_tokens_around_it(model, opening):
    figures = measured([system("Be brief."), user("Name a river.")], model=model)
    assert figures.input_tokens == opening + 4 + count("Be brief.") + 4 + count("Name a river.")
    assert figures.source == "counted"


def test_text_parts_are_joined_and_a_name_is_counted():
    parts = [{"type": "text", "text": "One."}, {"type": "text", "text": "\nTwo."}]
    assert size([user(parts)]) == size([user("One.\n\nTwo.")])
    assert size([{**user("hi"), "name": "guest"}]) == size([user("hi")]) + count("guest") + 1


def test_tools_are_written_as_typescript():
    unit = {"enum": ["m", "km"], "default": "m"}
    stops = {"type": "array", "items": {"type": "integer"}, "description": "Where to halt"}
    assert section(tool("walk", unit=unit, stops=stops), tool("rest")) == (
        "# Tools\n\n## functions\n\nnamespace functions {\n\n"
        '// Does walk.\ntype walk = (_: {\nunit?: "m" | "km", // default: m\n'
        "// Where to halt\nstops?: number[],\n}) => any;\n\n"
        "// Does rest.\ntype rest = () => any;\n\n} // namespace functions"
    )
    assert "(_: { to?: string | null })" in section(tool("go", to={"type": ["string", "null"]}), inline_objects=True)


def test_references_are_expanded_but_not_for_ever():
    tree = tool("plant", root={"$ref": "#/$defs/N0"})
    tree["function"]["parameters"]["$defs"] = {
        f"N{n}": {"properties": {f"to{m}": {"$ref": f"#/$defs/N{m}"} for m in range(12)}} for n in range(12)
    }
    assert 1000 < len(section(tree)) < 1_000_000


KEYS = st.sampled_from(["type", "properties", "items", "anyOf", "enum", "$ref", "required", "description", "default"])
LEAVES = st.none() | st.integers() | st.sampled_from(["object", "array", "#/properties", "\ud800"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_any_schema_can_be_counted(schema):
    body = {"tools": [tool("odd", value=schema)], "response_format": {"json_schema": {"schema": schema}}}
    assert measured([user("hi")], body).composition.tools > 80


def test_tools_join_the_system_message():
    figures = measured([system("Be brief."), user("hi")], {"tools": [tool("rest")]})
    prompt = "Be brief.\n\n" + section(tool("rest"))
    assert figures.input_tokens == 2 + 80 + 4 + count(prompt) + 4 + count("hi")
    assert figures.composition.system == 4 + count("Be brief.")


def test_a_tool_call_and_its_result_are_addressed_by_name():
    added = size([user("hi"), *step("read", "Done")]) - size([user("hi")])
    assert added == 2 * (4 + count("functions.read")) + 9 + count('{"path":"a"}') + count("Done")


def test_parallel_calls_count_as_one_before_gpt_5():
    calls = step("read", "")[0]["tool_calls"] + step("list", "", "c2")[0]["tool_calls"]
    added = size([user("hi"), {"role": "assistant", "tool_calls": calls}], model="gpt-4o") - size(
        [user("hi")], model="gpt-4o"
    )
    use = '{"recipient_name":"functions.%s","parameters":{"path":"a"}}'
    assert added == 4 + 5 + count(f'{{"tool_uses":[{use % "read"},{use % "list"}]}}')


def test_claude_is_estimated_with_its_overheads():
    claude = {"model": "claude-sonnet-4-5", "api": "anthropic"}
    plain = measured([user(prose(1000))], **claude)
    assert (plain.input_tokens, plain.source) == (7 + round(1.09 * count(prose(1000))), "estimated")
    tools = {"tools": [{"name": "rest", "input_schema": {"type": "object"}}]}
    assert 497 < measured([user("hi")], tools, **claude).composition.tools < 540
    forced = {**tools, "tool_choice": {"type": "any"}}
    assert size([user("hi")], forced, **claude) == size([user("hi")], tools, **claude) + 94


def test_claude_is_not_sent_what_came_before_a_compaction():
    compacted = [user(prose(5000)), says([{"type": "compaction", "content": prose(100)}]), user("Go on.")]
    composition = measured(compacted, model="claude-sonnet-4-6", api="anthropic").composition
    assert composition.conversation < 20 < composition.ledger < 200


def test_reasoning_counts_until_the_user_speaks_again():
    items = [user("hi"), {"type": "reasoning", "summary": [], "encrypted_content": "x" * 7200}]
    assert measured(items, api="responses").composition.unrecorded == pytest.approx(1000, abs=20)
    assert measured([*items, says("Hello."), user("Again.")], api="responses").composition.unrecorded == 0


@pytest.mark.parametrize(
    ("messages", "body", "model"),
    [
        ([user("hi")], {}, "llama-3.3-70b"),
        ([user([{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}])], {}, "gpt-5"),
        ([user("hi")], {"previous_response_id": "resp_elsewhere"}, "gpt-5"),
        ([user("hi")], {"tools": [{"type": "web_search"}]}, "gpt-5"),
    ],
)
def test_what_cannot_be_counted_whole_is_an_estimate(messages, body, model):
    assert measured(messages, body, model=model, api="responses").source == "estimated"


def test_deferred_tools_are_not_in_the_prompt_and_a_namespaces_tools_are():
    def size(*tools):
        return Meter().input_tokens(Run("gpt-5.4", "responses").send([user("Hi")], {"tools": list(tools)}))

    near, far = ({"type": "function", "name": name, "description": prose(300)} for name in ("near", "far"))
    assert size(near, far | {"defer_loading": True}) == size(near)
    assert size({"type": "namespace", "name": "maps", "tools": [near, far]}) == size(near, far) > size(near) + 300


def test_an_action_written_as_text_counts_as_the_text_that_was_sent(tmp_path):
    messages = [user("Is it dry?"), says("I will look.\n```bash\ncat soil.txt\n```"), user("Observation: 12% water")]
    [call] = load(saved(tmp_path, [{"model": "gpt-4o", "messages": messages}])).calls
    assert call.view.last.role == "tool"
    assert Meter().input_tokens(call) == measured(messages, model="gpt-4o").input_tokens
