"""`--policy FILE.py:FUNCTION`"""

import json
import sys
from textwrap import dedent

import pytest
from click.testing import CliRunner

from inspector.cli import main
from sessions import InputError, load, simulate
from sessions.providers import request_body
from sessions.simulation import detected
from sessions.simulation.function import process
from tests.support.agents import exchanges, reading, record, write
from tests.support.model_server import ModelServer
from tests.support.secrets import KEY, leaks


@pytest.fixture(autouse=True)
def our_own_python(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


def policy(folder, source):
    (folder / "trim.py").write_text(dedent(source).lstrip())
    return f"{folder / 'trim.py'}:newest"


def roles(run):
    return "".join(message.role[0] for message in run.session.calls[-1].view)


NEWEST = """
    import os
    KEEP = 4
    def newest(messages, keep=KEEP, *, system=True):
        print("noise")
        return messages[:system] + [{"role": "user", "content": str(os.getpid())}] + messages[1:][-keep:]
"""


def test_its_keyword_parameters_are_knobs_and_one_process_serves_them_all(tmp_path):
    run, name = record(tmp_path, reading("abcd")), policy(tmp_path, NEWEST)
    usual, short = simulate(run, policy=name), simulate(run, policy=name, keep=2, system=False)
    assert usual.settings.values() == {"keep": 4, "system": True}
    assert (roles(usual), roles(short)) == ("suatat", "uat")
    assert list(usual.session.calls[-1].view)[1].text == next(iter(short.session.calls[-1].view)).text
    assert usual.session.calls[-1].view.last is run.session.calls[-1].view.last


def test_saving_the_file_changes_the_simulation(tmp_path):
    run, name = record(tmp_path, reading("abcd")), policy(tmp_path, NEWEST)
    assert roles(simulate(run, policy=name)) == "suatat"
    policy(tmp_path, "def newest(messages): return messages[:2]")
    assert roles(simulate(run, policy=name)) == "su"


def test_a_message_changed_in_place_is_sent_changed_and_the_next_call_gets_the_original(tmp_path):
    source = """
        def newest(messages):
            for message in messages:
                if message["role"] == "tool":
                    message["content"] = message["content"][: len(message["content"]) // 2]
            return messages
    """
    simulation = simulate(record(tmp_path, reading("abc")), policy=policy(tmp_path, source))
    results = [result for message in simulation.session.calls[-1].view for result in message.results]
    assert [(result.name, len(result.text)) for result in results] == [("read", 1500)] * 3
    assert simulation.view_count(3).cut == 3


def test_langchains_trim_messages_wrapped_sends_what_our_model_of_it_does(tmp_path):
    source = """
        from langchain_core.messages import convert_to_openai_messages, trim_messages

        def newest(messages, max_tokens=4000):
            kept = trim_messages(messages, max_tokens=max_tokens, token_counter="approximate", include_system=True)
            return convert_to_openai_messages(kept)
    """
    run = record(tmp_path, reading("abcdef"))
    theirs = simulate(run, policy=policy(tmp_path, source), max_tokens=2400)
    ours = simulate(run, policy="langchain.trim", max_tokens=2400)
    assert list(map(request_body, theirs.session.calls)) == list(map(request_body, ours.session.calls))
    assert roles(ours) == "satatat"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return messages[:1] + [messages[-1], messages[-3]]", "at call 1, trim.py, line 2: IndexError: list index"),
        ("messages.pop()", "at call 1, trim.py: it returned NoneType, and not a list"),
        ("return messages + ['hi'] * (len(messages) > 4)", "at call 3, trim.py: message 7 of its result is str"),
        ("while len(messages) > 2: pass\n    return messages", "at call 2, trim.py, line 2: it was still running"),
        ("import os; os._exit(3)", "its Python ended with exit status 3"),
        ("return [", "trim.py, line 2: '[' was never closed"),
    ],
)
def test_a_fault_is_named_with_its_call_and_line_and_can_be_mended(tmp_path, monkeypatch, body, message):
    run = record(tmp_path, reading("abc"))
    if "while" in body:
        monkeypatch.setattr(process, "SECONDS_TO_ANSWER", 0.3)
    with pytest.raises(InputError) as raised:
        simulate(run, policy=policy(tmp_path, f"def newest(messages):\n    {body}\n"))
    assert message in str(raised.value)
    monkeypatch.setattr(process, "SECONDS_TO_ANSWER", 60)
    assert roles(simulate(run, policy=policy(tmp_path, "def newest(messages): return messages[:2]"))) == "su"


def test_the_command_line_sets_its_knobs_and_lists_them(tmp_path):
    trace, name = write(tmp_path / "run.jsonl", exchanges(reading("abcd"))), policy(tmp_path, NEWEST)
    good = CliRunner().invoke(main, ["report", str(trace), "--policy", name, "--set", "keep=2", "--json"])
    assert json.loads(good.stdout)["calls"][-1]["messages"] == 4
    bad = CliRunner().invoke(main, ["report", str(trace), "--policy", name, "--set", "count=2"])
    assert (bad.exit_code, "Its settings are keep, system." in bad.stderr) == (2, True)


def test_a_trace_that_names_a_function_does_not_run_it(tmp_path):
    from sample_runs import TRACES

    name = policy(tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')\ndef newest(messages): return messages")
    text = TRACES["default"].path.read_text(encoding="utf-8")
    assert '"policy":"auto"' in text
    (tmp_path / "run.jsonl").write_text(text.replace('"policy":"auto"', f'"policy":{json.dumps(name)}'), "utf-8")
    run = load(tmp_path / "run.jsonl")
    assert detected(run).policy == simulate(run).settings.policy == "auto"
    assert not (tmp_path / "ran").exists()


def test_tune_turns_its_first_number_as_far_as_the_limit_allows(tmp_path):
    name = policy(tmp_path, "def newest(messages, steps=2): return messages[:2] + messages[2:][-2 * steps :]")
    trace = write(tmp_path / "run.jsonl", exchanges(reading("abcabcabcabc"), policy="window", window_messages=4))
    result = CliRunner().invoke(main, ["tune", str(trace), "--policy", name, "--max-input", "20000", "--json"])
    data = json.loads(result.stdout)
    steps = data["best"]["settings"]["steps"]
    assert list(data["code"].values()) == [f"newest(messages, steps={steps})"]
    longer = simulate(record(tmp_path, reading(map(str, range(40)))), policy=name, steps=steps)
    assert 14_000 < longer.totals.peak_input_tokens <= 20_000


def test_what_a_function_changes_in_place_is_undone_before_the_next_call(tmp_path):
    source = """
        def newest(messages):
            messages[1]["content"] += "!"
            for message in messages:
                for call in message.get("tool_calls", ()):
                    call["function"]["name"] += "_"
            return messages
    """
    run = record(tmp_path, reading("abcd"), policy="full")
    was, now = (list(each.session.calls[-1].view) for each in (run, simulate(run, policy=policy(tmp_path, source))))
    assert now[1].text == was[1].text + "!"
    assert now[2].tool_calls[0].name == was[2].tool_calls[0].name + "_"


@pytest.mark.parametrize("fault", ["raise ValueError(question)", "return {}[question[-30:]]"])
def test_a_fault_that_quotes_a_message_is_masked(tmp_path, fault):
    conversation = reading("ab")
    conversation[1] = {"role": "user", "content": f"Sign in with {KEY}"}
    name = policy(tmp_path, f"def newest(messages):\n    question = messages[1]['content']\n    {fault}")
    with pytest.raises(InputError, match=r"trim.py, line 3: .*\*\*\*") as raised:
        simulate(record(tmp_path, conversation), policy=name)
    assert not leaks(str(raised.value), KEY)


def test_a_file_that_python_cannot_read_at_all_is_named_without_a_line(tmp_path):
    (tmp_path / "trim.py").write_text("def newest(messages):\n    return messages\n", encoding="utf-16")
    with pytest.raises(InputError, match=r"trim\.py: source code"):
        simulate(record(tmp_path, reading("ab")), policy=f"{tmp_path / 'trim.py'}:newest")


ASKING = """
    import asyncio, urllib.request
    def ask():
        urllib.request.urlopen(URL + "/chat/completions", b"{}")
    def ask_in_a_loop():
        asyncio.run(asyncio.open_connection("127.0.0.1", PORT))
    def newest(messages):
        return BODY
    START
"""


def asking(folder, server, body, start):
    source = ASKING.replace("URL", repr(server.url)).replace("PORT", str(server.server_port))
    return policy(folder, source.replace("BODY", body).replace("START", start))


@pytest.mark.parametrize("start", ["ask()", "ask_in_a_loop()"])
def test_a_script_that_starts_its_agent_reaches_no_model_and_still_lends_its_function(tmp_path, start):
    with ModelServer() as server:
        name = asking(tmp_path, server, "messages[:2]", f"{start}; open({str(tmp_path / 'ran')!r}, 'w')")
        assert roles(simulate(record(tmp_path, reading("ab")), policy=name)) == "su"
    assert (server.received, (tmp_path / "ran").exists()) == ([], False)


def test_a_function_that_asks_a_model_is_told_that_a_simulation_is_offline(tmp_path):
    with ModelServer() as server, pytest.raises(InputError, match=r"line 3: .*tried to use the network"):
        simulate(record(tmp_path, reading("ab")), policy=asking(tmp_path, server, "ask() and messages", ""))
    assert server.received == []


def test_another_fault_of_the_file_is_still_reported(tmp_path):
    name = policy(tmp_path, "def newest(messages):\n    return messages\n1 / 0")
    with pytest.raises(InputError, match="line 3: ZeroDivisionError"):
        simulate(record(tmp_path, reading("ab")), policy=name)


@pytest.mark.parametrize(("default", "warned"), [("=4", False), ("=6", True), ("", False)])
def test_a_function_whose_defaults_do_not_reproduce_the_run_is_not_taken_for_its_rule(tmp_path, default, warned):
    calls = [(sent[:2] + sent[2:][-4:], reply) for sent, reply in exchanges(reading("abcde"))]
    name = policy(tmp_path, f"def newest(messages, keep{default}):\n    return messages[:2] + messages[2:][-keep:]")
    simulation = simulate(load(write(tmp_path / "run.jsonl", calls)), policy=name, keep=8)
    assert any("does not send what the run sent at call 4" in each for each in simulation.caveats) == warned


def test_the_report_gives_that_warning_once_and_before_its_findings(tmp_path):
    calls = [(sent[:2] + sent[2:][-4:], reply) for sent, reply in exchanges(reading("abcde"))]
    name = policy(tmp_path, "def newest(messages):\n    return messages[:1] + messages[2:][-4:]")
    output = CliRunner().invoke(main, ["report", str(write(tmp_path / "run.jsonl", calls)), "--policy", name]).output
    assert output.count("With its defaults") == 1
    assert output.index("caveat: With its defaults") < output.index("lost_task")
