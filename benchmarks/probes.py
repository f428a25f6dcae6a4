"""Work that needs a process of its own: `python -m benchmarks.probes NAME ARGUMENTS` prints a function's result."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.story import MODEL, Step, Story
from sessions.simulation import simulate


def write(shape: str, story: list[Any], path: str) -> None:
    from benchmarks import inputs

    inputs.write(shape, Story(*story), Path(path))


def setting_changes(path: str) -> dict[str, float]:
    """The seconds that the app's worker takes from each change to the figures of every call."""
    import sessions
    from inspector.tui.workers.precompute import prepare
    from sessions.simulation.choosing import policies

    run, seconds = sessions.load(path), {}
    prepare(run, ())
    simulate(run, {})
    changes: dict[str, dict[str, Any]] = {f"--policy {name}": {"policy": name} for name in policies()}
    changes["--keep-result-chars 5000"] = {"policy": "ledger", "keep_result_chars": 5000}
    changes["--max-tokens 50000"] = {"policy": "ledger", "max_tokens": 50_000}
    changes["--max-result-chars 1000"] = {"max_result_chars": 1000}
    changes["--reuse '*'"] = {"policy": "auto", "reuse_results": ("*",)}
    for flag, change in changes.items():
        started = time.perf_counter()
        prepare(simulate(run, change), ())
        seconds[flag] = time.perf_counter() - started
    return seconds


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
