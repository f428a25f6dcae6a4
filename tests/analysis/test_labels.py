import json

import pytest

from sessions.analysis.labels import describe
from sessions.model import ToolCall

KEY = "sk-proj-" + "Qw8rT5yU2iO9pA4sD7fG1hJ6kL3zX0cV" * 2


@pytest.mark.parametrize(
    ("tool", "arguments", "label"),
    [
        ("read_log", {"name": "auth", "verbose": True}, "read_log(auth)"),
        ("shell", {"command": ["bash", "-lc", "git status"], "workdir": "/p"}, "shell(git status)"),
        ("exec", 'await tools.exec_command({cmd: "ls -a"})', "exec(ls -a)"),
        (
            "Read",
            {"file_path": "/home/dev/work/shop/src/api/cart.py", "offset": 10, "limit": 5},
            "Read(…/api/cart.py:10-14)",
        ),
        (
            "Read",
            {"file_path": "C:\\" + "long folder\\" * 9 + "token.py"},
            "Read(…/" + "long folder\\" * 4 + "token.py)",
        ),
        ("Edit", {"old": "a" * 99, "file_path": "b.py"}, "Edit(b.py, " + "a" * 53 + "…)"),
        ("login", {"user": "ann", "password": "Tr0ub4dor&3xyz"}, "login(ann, …)"),
        ("bash", {"command": f"curl -H 'Authorization: Bearer {KEY}'"}, "bash(curl -H 'Authorization: Bearer …')"),
        ("", "", "unknown tool()"),
    ],
)
def test_describe(tool, arguments, label):
    assert describe(ToolCall("", tool, arguments if isinstance(arguments, str) else json.dumps(arguments))) == label
