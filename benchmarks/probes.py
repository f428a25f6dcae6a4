"""Work that needs a process of its own: `python -m benchmarks.probes NAME ARGUMENTS` prints a function's result."""

import hashlib
import json
import sys
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.bench import ROOT
from benchmarks.story import MODEL, Json, Step, Story, tokens

_USERS_FUNCTION = "def newest(messages, keep=30):\n    return messages[:2] + messages[2:][-keep:]\n"
_VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"
"""Never fetched: tiktoken finds a cached vocabulary by the hash of its address."""
_ROOM = 50_000
"""The tokens that a policy is set to keep."""


def write(shape: str, story: list[Any], path: str) -> None:
    from benchmarks import inputs

    inputs.write(shape, Story(*story), Path(path))


def write_vocabularies(folder: str) -> None:
    """The ones that ctxinspect ships, as tiktoken keeps them once it has downloaded them."""
    import msgspec

    for packed in (ROOT / "sessions" / "catalog" / "vocabulary").glob("*.msgpack"):
        name = hashlib.sha1(_VOCABULARY_URL.format(packed.stem).encode()).hexdigest()
        ranks = msgspec.msgpack.decode(packed.read_bytes()).items()
        Path(folder, name).write_bytes(b"".join(b"%b %d\n" % (b64encode(token), rank) for token, rank in ranks))


def policy_changes(path: str) -> dict[str, float]:
    """By policy, the seconds from a change to the figures of every call: the worse of its defaults and of `_ROOM`."""
    import sessions
    from inspector.tui.workers.precompute import prepare
    from sessions.policies.settings import Settings
    from sessions.simulation.choosing import policies, policy_named
    from sessions.simulation.generous import generous

    Path("mine.py").write_text(_USERS_FUNCTION)
    run = sessions.load(path)
    prepare(sessions.simulate(run, policy="mine.py:newest"), ())  # starts the function's process
    seconds: dict[str, float] = {}
    for name in [*policies(), "mine.py:newest"]:
        usual = Settings(policy_named(name))
        if knob := usual.knob("per_turn"):  # the story has one turn, so it would never act
            usual = usual.having({knob: True})
        for settings in (usual, generous(run, usual, _ROOM)):
            started = time.perf_counter()
            prepare(sessions.simulate(run, settings), ())
            seconds[name] = max(seconds.get(name, 0), time.perf_counter() - started)
    return seconds


def ledger_agent(api: str, seed: int, calls: int) -> None:
    """An agent to record, which keeps the opening of each result in its system prompt. Its model is in this process."""
    import httpx2

    story, ledger, newest = Story(seed, calls, chars=2000), "Ledger of earlier results:\n", list[Json]()
    answers: list[Json] = []
    with httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=answers.pop()))) as client:
        for step in story:
            said, results = _spelled(api, step)
            history = [story.opening[1], *newest]
            usage = {"input_tokens": len(ledger) // 3 + tokens(history), "output_tokens": tokens(said)}
            if api == "messages":
                request = {"model": "claude-sonnet-4-5", "max_tokens": 999, "system": ledger, "messages": history}
                answers.append({"type": "message", **said[0], "usage": usage})
            else:
                request = {"model": MODEL, "instructions": ledger, "input": history}
                answers.append({"object": "response", "status": "completed", "output": said, "usage": usage})
            client.post(f"http://127.0.0.1/v1/{api}", json=request)
            newest = said + results
            ledger += "".join(f"- {f.tool}({json.dumps(f.arguments)}) -> {f.result[:300]}\n" for f in step.fetches)


def _spelled(api: str, step: Step) -> tuple[list[Json], list[Json]]:
    """A step's reply and results, as Anthropic's API or the Responses API has them."""
    if api == "messages":
        uses = [{"type": "tool_use", "id": f.id, "name": f.tool, "input": f.arguments} for f in step.fetches]
        results = [{"type": "tool_result", "tool_use_id": f.id, "content": f.result} for f in step.fetches]
        return [{"role": "assistant", "content": uses}], [{"role": "user", "content": results}]
    return (
        [
            {"type": "function_call", "call_id": f.id, "name": f.tool, "arguments": json.dumps(f.arguments)}
            for f in step.fetches
        ],
        [{"type": "function_call_output", "call_id": f.id, "output": f.result} for f in step.fetches],
    )


class _Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        from benchmarks.logs import response

        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(response(Step(1, "Done.", []), 100_000)).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


def round_trip(seed: int, size: int, calls: int) -> float:
    """The median seconds of a call to a model on loopback, as a conversation grows past `size` bytes."""
    import httpx2

    server = HTTPServer(("127.0.0.1", 0), _Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    story, seconds = Story(seed, 10**6, chars=1000), list[float]()
    history = story.opening
    with httpx2.Client(base_url=f"http://127.0.0.1:{server.server_port}", trust_env=False) as client:
        for step in story:
            history += step.messages
            if len(body := json.dumps({"model": MODEL, "messages": history}).encode()) >= size:
                started = time.perf_counter()
                client.post("/v1/chat/completions", content=body)
                seconds.append(time.perf_counter() - started)
            if len(seconds) == calls:
                break
    return median(seconds)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
