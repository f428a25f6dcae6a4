import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sessions import HTTPServerSpec, InputError, StdioServerSpec
from sessions.agent import servers
from tests.agent import plain_server
from tests.support.live_agent import agent_for, ask, asks, results, together
from tests.support.model_server import ModelServer

SCRIPT = Path(__file__).with_name("toy_server.py")
TOY = StdioServerSpec(command=sys.executable, args=[SCRIPT], env={"FLAVOUR": "lemon"})


async def test_a_stdio_server_answers_and_ends_when_another_task_shuts_it_down():
    step = together(asks("whoami"), asks("add", a=2, b=3), asks("add", a="x"), asks("refuse"), asks("picture"))
    with ModelServer([step, "Done."]) as model:
        agent = await asyncio.create_task(agent_for(model, servers={"toy": TOY}))
        await agent.ainvoke({"messages": ["Go."]})
        await asyncio.gather(agent.shutdown(), agent.shutdown())
    who, total, invalid, refused, picture = results(model.requests[1])
    pid, flavour = who.split("\n")
    assert (flavour, total, picture) == ("lemon", "5", "[image image/png]")
    assert invalid.startswith("Invalid arguments for tool 'add':\n$.a: 'x' is not of type 'integer'")
    assert refused.endswith("the shelf is empty")
    assert model.requests[0]["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a", "b"],
    }
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)
    with pytest.raises(InputError, match="shut down"):
        await agent.ainvoke({"messages": ["Again."]})


async def test_a_server_that_dies_gives_the_model_errors():
    with ModelServer([asks("crash"), asks("add", a=1, b=1), "It broke."]) as model:
        assert (await ask(model, servers={"toy": TOY}))[-1].content == "It broke."
    assert [text.startswith("Error: ") for text in results(model.requests[2])] == [True, True]


async def test_streamable_http_sends_its_headers_and_keeps_keys_out_of_errors():
    with socket.create_server(("127.0.0.1", 0)) as listener, ModelServer([asks("add", a=4, b=5), "9"]) as model:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        child = subprocess.Popen([sys.executable, SCRIPT, str(listener.fileno())], pass_fds=[listener.fileno()])
        try:
            await ask(model, servers={"toy": HTTPServerSpec(url, headers={"x-pass": "open"})})
            with pytest.raises(InputError, match=r"'toy' \(http://.*/mcp\) did not start: ") as refusal:
                await ask(model, servers={"toy": HTTPServerSpec(f"{url}?key=hush")})
        finally:
            child.kill()
            child.wait()
    assert results(model.requests[1]) == ["9"]
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (StdioServerSpec("no-such-program"), "No such file"),
        (StdioServerSpec(sys.executable, ["-c", "raise SystemExit(3)"]), "it ended before it answered"),
    ],
)
async def test_a_server_that_fails_to_start_is_named(spec, cause):
    with ModelServer([]) as model, pytest.raises(InputError, match=f"server 'bad' .* did not start: .*{cause}"):
        await ask(model, servers={"bad": spec})


async def test_a_silent_server_is_given_up_and_ended(monkeypatch, tmp_path):
    monkeypatch.setattr(servers, "START_SECONDS", 0.5)
    code = f"import os, sys; open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); sys.stdin.read()"
    with ModelServer([]) as model, pytest.raises(InputError, match="no answer in"):
        await ask(model, servers={"mute": StdioServerSpec(sys.executable, ["-c", code])})
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def plain(**options):
    return {"plain": StdioServerSpec(sys.executable, [plain_server.__file__], **options)}


async def test_patterns_are_javascripts_in_arguments_and_in_results():
    with ModelServer([together(asks("greet", name="Zoë"), asks("greet", name="R2"), asks("misspell")), "Hi."]) as model:
        await ask(model, servers=plain())
    valid, invalid, misspelled = results(model.requests[1])
    assert json.loads(valid) == {"name": "Zoë"}
    assert invalid.startswith("Invalid arguments for tool 'greet':\n$.name: 'R2' does not match")
    assert misspelled.startswith('{"name":"R2"}\nThis result breaks the tool\'s output schema:\n$.name:')


async def test_every_tool_gets_a_name_that_openai_accepts_and_is_reached_by_it():
    with ModelServer(["Nothing to do."]) as model:
        await ask(model, servers=plain())
    names = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert names[3:5] == ["files_read", "files_list"]

    with ModelServer([together(*map(asks, names[2:7])), "Done."]) as model:
        await ask(model, servers=plain())
    assert results(model.requests[1]) == [f"ran {tool['name']}" for tool in plain_server.TOOLS[2:7]]


async def test_a_hung_tool_becomes_a_result_and_the_server_stays_usable():
    with ModelServer([asks("hang"), asks("files_list"), "It hung."]) as model:
        await ask(model, servers=plain(timeout=2))
    assert results(model.requests[2]) == [
        "Error: The tool timed out: it gave no result in 2 seconds.",
        "ran files.list",
    ]


async def test_structured_content_is_kept_beside_a_text_that_does_not_hold_it():
    with ModelServer([asks("weather"), "Mild."]) as model:
        await ask(model, servers=plain())
    assert results(model.requests[1]) == ['See the data.\n{"celsius":21}']
