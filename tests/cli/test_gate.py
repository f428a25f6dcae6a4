"""The gate that docs/ci.md describes: a committed trace answers the agent, and `check` judges what it was sent."""

import os
import subprocess
import sys

from tests.support.model_server import ModelServer

AGENT = """
from openai import OpenAI

messages = [{"role": "user", "content": "Why did the shop go down?"}]
while True:
    reply = OpenAI().chat.completions.create(model="gpt-5-mini", messages=messages).choices[0].message
    if not reply.tool_calls:
        break
    log = "all is well\\n" * 50 + "pool exhausted"
    messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": log[:LIMIT]}]
"""


def test_a_change_that_loses_context_fails_the_gate_with_no_key(tmp_path):
    keyless = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}

    def ctxinspect(*words, **variables):
        command = [sys.executable, "-m", "inspector", *words]
        return subprocess.run(command, cwd=tmp_path, env=keyless | variables, capture_output=True, text=True)

    def run_agent(limit, trace, *flags, **variables):
        (tmp_path / "agent.py").write_text(AGENT.replace("LIMIT", str(limit)))
        done = ctxinspect("run", "--no-tui", "--python", sys.executable, "-o", trace, *flags, "agent.py", **variables)
        assert done.returncode == 0, done.stderr

    with ModelServer([{"tool_calls": [{"name": "read_log", "arguments": {}}]}, "The pool ran out."]) as server:
        run_agent(1000, "good.jsonl", OPENAI_API_KEY="made-up", OPENAI_BASE_URL=server.url)
        assert ctxinspect("export", "good.jsonl", "-o", "committed.jsonl").returncode == 0
        for limit, status in ((1000, 0), (100, 1)):
            run_agent(limit, f"{limit}.jsonl", "--replies", "committed.jsonl", OPENAI_BASE_URL=server.url)
            verdict = ctxinspect(
                "check", f"{limit}.jsonl", "--require", "pool exhausted", "--baseline", "committed.jsonl"
            )
            assert verdict.returncode == status, verdict.stdout
        assert len(server.requests) == 2
