import json
import random
import subprocess

import pytest

from sessions.harnesses.actions import action_of
from sessions.harnesses.shell import files_printed
from sessions.model import ToolCall


def call(tool, **arguments):
    return ToolCall("1", tool, json.dumps(arguments))


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        ("cat a.py 'my b.py'", [("a.py", 1, None), ("my b.py", 1, None)]),
        ("sed -n '10,40p' a.py 2>/dev/null", [("a.py", 10, 40)]),
        ("sed -n '1,5p;9,$p' a.py", [("a.py", 1, 5), ("a.py", 9, None)]),
        ("cd src && nl -ba ./a.py | sed -n 20,30p", [("src/a.py", 20, 30)]),
        ("head -n 5 a.py; head -7 b.py\nhead c.py", [("a.py", 1, 5), ("b.py", 1, 7), ("c.py", 1, 10)]),
        ("tail -n +20 a.py | head -5", [("a.py", 20, 24)]),
        ("tail -n 20 a.py", []),
        ("head -c 20 a.py", []),
        ("cat a.py | grep x", []),
        ("git log | head -5", []),
        ("cat a.py > b.py", []),
        ("cat <<EOF\ncat a.py\nEOF", []),
        ("sed -i 's/a/b/' a.py", []),
        ("sed -n '/def/p' a.py", []),
        ("cat 'a.py", []),
    ],
)
def test_the_lines_that_a_command_prints(command, reads):
    assert list(action_of(call("bash", command=command)).reads) == reads


def test_pipelines_print_the_lines_that_a_shell_prints(tmp_path):
    (tmp_path / "f").write_text("".join(f"{number}\n" for number in range(1, 61)))
    dice = random.Random(1)
    for _ in range(30):
        numbers = [sorted((dice.randint(1, 30), dice.randint(1, 30))) for _ in range(3)]
        steps = [dice.choice([f"sed -n {a},{b}p", f"head -n {b}", f"tail -n +{a}", "cat"]) for a, b in numbers]
        command = " | ".join([f"{steps[0]} f", *steps[1:]])
        printed = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout
        claimed = [line for read in files_printed(command) for line in range(read.first, (read.last or 60) + 1)]
        assert claimed == list(map(int, printed.split())), command


@pytest.mark.parametrize(
    ("used", "read"),
    [
        (call("Read", file_path="/p/a.py", offset=10, limit="5"), ("/p/a.py", 10, 14)),
        (call("read_file", path="a.py", start_line=3, end_line=8), ("a.py", 3, 8)),
        (call("str_replace_editor", command="view", path="a.py", view_range=[4, -1]), ("a.py", 4, None)),
        (call("exec_command", cmd="cat a.py", workdir="/p"), ("/p/a.py", 1, None)),
        (call("str_replace_editor", command="create", path="view"), None),
        (call("read_pdf", path="a.pdf", page=2), None),
        (call("write_file", path="a.py"), None),
    ],
)
def test_the_lines_that_a_tool_reads(used, read):
    assert list(action_of(used).reads) == ([read] if read else [])


def test_a_command_is_given_without_its_wrapper():
    assert action_of(call("shell", command=["bash", "-lc", "make test"])).command == "make test"
    assert action_of(call("shell", command=["ls", "a b"])).command == "ls 'a b'"
    assert action_of(call("Bash", command="/bin/zsh -lc 'go vet'")).command == "go vet"
    assert action_of(call("editor", command="view")).command is None
    script = ToolCall(
        "1", "exec", r"""await tools.exec_command({cmd: "cat \"a b\""}); tools.exec_command({cmd:'ls'})"""
    )
    assert action_of(script).command == 'cat "a b"\nls'
    assert action_of(script).reads == (("a b", 1, None),)
