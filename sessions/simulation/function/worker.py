"""Runs in the user's Python, and imports only the standard library: `python worker.py FILE FUNCTION`.

Each line of input is one call: how many messages of the last history stay, the new ones, and the settings.
Each line of output has the "messages" to send, as positions where they are unchanged, or an "error".
"""

from __future__ import annotations

import faulthandler
import inspect
import json
import os
import socket
import sys
import traceback
import types
from collections.abc import Callable
from itertools import compress, count
from operator import ne
from typing import Any

_ROLES = ("system", "developer", "user", "assistant", "tool")
_MAY_CONNECT = (f"{os.sep}tiktoken{os.sep}load.py", "socketpair")
"""The first fetches its vocabulary once. The second is how asyncio wakes itself on Windows."""
_was_refused = False
"""The user's code has tried to connect, while its file was loaded or since this call began."""


def serve(path: str, name: str) -> None:
    global _was_refused
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    nowhere = os.open(os.devnull, os.O_RDWR)  # the function may print, or ask for input
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    sys.path[0] = os.path.dirname(path)
    _go_offline()
    function, version = None, None
    history: list[Any] = []
    copies: list[Any] = []
    for line in requests:
        request = json.loads(line)
        _was_refused = False
        history[request["known"] :] = request["new"]
        copies[request["known"] :] = _copied(request["new"])
        try:
            if function is None or version != request["version"]:
                faulthandler.dump_traceback_later(request["seconds_to_load"], exit=True)
                function, version = _loaded(path, name), request["version"]
            faulthandler.dump_traceback_later(request["seconds"], exit=True)
            _was_refused = False
            reply = json.dumps({"messages": _sent(function, history, copies, request["settings"])})
        except BaseException as error:
            reply = json.dumps({"error": _described(error, path)})
        faulthandler.cancel_dump_traceback_later()
        print(reply, file=replies, flush=True)


def _go_offline() -> None:
    """A simulation must cost nothing, also if the file starts its agent, or the function asks a model."""
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "connect_ex")):
        setattr(owner, name, _refusing(getattr(owner, name)))


def _refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    def refusing(*arguments: Any, **keywords: Any) -> Any:
        global _was_refused
        places = (frame.filename + frame.name for frame in traceback.extract_stack())
        if any(word in place for place in places for word in _MAY_CONNECT):
            return function(*arguments, **keywords)
        _was_refused = True
        raise ConnectionRefusedError("a simulation is offline")

    return refusing


def _loaded(path: str, name: str) -> Callable[..., Any]:
    """A script that starts its agent fails at the first model call, and by then has defined the function."""
    module = sys.modules["policy"] = types.ModuleType("policy")
    module.__file__ = path
    sys.argv = [path]
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        if not (_was_refused and hasattr(module, name)):
            raise
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise _BadResult(f"the file has no function {name}")
    return function


def _sent(function: Callable[..., Any], history: list[Any], copies: list[Any], settings: dict[str, Any]) -> list[Any]:
    """The function gets the copies. Only those that it changed at an earlier call are made anew."""
    for changed in compress(count(), map(ne, copies, history)):
        copies[changed] = _copied(history[changed])
    numbers = dict(zip(map(id, copies), count()))
    result = function(list(copies), **settings)
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    if not isinstance(result, (list, tuple)):
        raise _BadResult(f"it returned {type(result).__name__}, and not a list of messages")
    sent = []
    for position, message in enumerate(result, 1):
        if not isinstance(message, dict) or message.get("role") not in _ROLES:
            what = "a dict without a known role" if isinstance(message, dict) else type(message).__name__
            raise _BadResult(f"message {position} of its result is {what}, and not a Chat Completions message")
        if message["role"] == "tool" and "tool_call_id" not in message:
            raise _BadResult(f"message {position} of its result has no tool_call_id, so a provider would refuse it")
        number = numbers.get(id(message))
        sent.append(number if number is not None and message == history[number] else message)
    return sent


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {key: each if type(each) is str else _copied(each) for key, each in value.items()}
    return [_copied(each) for each in value] if type(value) is list else value


class _BadResult(Exception):
    pass


def _described(error: BaseException, path: str) -> dict[str, Any]:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    what = str(error) if isinstance(error, _BadResult) else f"{type(error).__name__}: {error}"
    if _was_refused:
        what += " (it tried to use the network, but a simulation is offline)"
    return {"line": lines[-1] if lines else None, "what": what}


if __name__ == "__main__":
    serve(*sys.argv[1:])
