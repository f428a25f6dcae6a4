import random
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import sample_runs
from inspector.cli import main
from inspector.workshop.catalog import built_in, locate
from inspector.workshop.checking import Exercise, Traces, prepare
from inspector.workshop.figures import FIGURES
from inspector.workshop.lesson import LessonError, parse, read
from sessions.errors import InputError
from tests.support.lessons import SMALL, written

GUIDE = Path(__file__).parents[2] / "docs" / "lessons.md"


def workshop(*words):
    return CliRunner().invoke(main, ["workshop", *map(str, words)])


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("---\ntitle", "title", 1, "begins with a header"),
        ("title: My lesson\n", "", 1, "needs a title"),
        ("trace: default", "trace: gone.jsonl", 3, "neither a file"),
        ("trace: default", "trace: -", 3, "neither a file"),
        ("trace: default", "trace: mine.md", 3, "mine.md"),
        ("{calls}", "{cals}", 6, "did you mean 'calls'"),
        ("{calls}", "{calls", 6, "braces"),
        ("{calls}", "{__import__('os').getcwd()}", 6, "there is no figure"),
        ("{calls}", "{input at 16}", 6, "no call 16; the trace has 15"),
        ("{calls}", "{calls / stale}", 6, "divides by zero"),
        ("{calls}", '{chars "read_log(nope)"}', 6, "read_log(auth)"),
        ("{calls}", '{state "never said" at 3}', 6, "nowhere in this trace"),
        ("{calls}", "{first-compaction in full}", 6, "no value"),
        ("## Count\n", "", 11, "needs a heading"),
        ("find: input", "fnd: input", 13, "did you mean 'find'"),
        ("find: input", "find: messages", 13, "needs 'at'"),
        ("find: input", "find: policy", 13, "a typed answer is a number"),
        ("find: input", "find: input\nguess: peak", 13, "only one of"),
        ("find: input", "find: input\nclaim: calls < 3", 14, "not true"),
        ("find: input", "find: input\nshow: pane mop", 14, "did you mean 'map'"),
        ("find: input", 'find: input\nshow: watch "re:("', 14, "regular expression"),
        ("find: input", "find: choice\nchoice: A | calls > 1\nchoice: B | calls > 2", 15, "2 are"),
        ("hint: Look at the top.\n", "", 12, "needs a hint"),
        ("top.\n```", "top.", 12, "not closed"),
        ("## Change", "## Count", 19, "an earlier step"),
        ('"full"', '"ful"', 24, "did you mean 'full'"),
        ('policy now = "full"', "calls > 1", 24, "already so"),
        ("--policy full", "--policy clear", 25, "does not meet"),
        ("--policy full", "--threshold 0", 25, "from 1 up"),
        ("--policy full", "--help", 25, "No such option"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, old, new, line, cause):
    path = written(tmp_path, SMALL.replace(old, new))
    result = workshop(path)
    assert result.exit_code == 2 and not result.stdout
    assert result.stderr.startswith(f"ctxinspect: {path}, line {line}: ") and cause in result.stderr


def test_a_file_as_windows_saves_it_is_the_same_lesson(tmp_path):
    clean = workshop(written(tmp_path)).stdout
    (tmp_path / "mine.md").write_bytes(b"\xef\xbb\xbf\r\n\r\n" + SMALL.replace("\n", " \r\n").encode())
    assert workshop(tmp_path / "mine.md").stdout == clean and "Answer: 158,865" in clean
    assert workshop(written(tmp_path, SMALL.replace(" ", "\N{NO-BREAK SPACE}"))).stdout == clean
    (tmp_path / "mine.md").write_bytes(SMALL.replace("So many", "Très").encode("cp1252"))
    assert "line 17: this is not UTF-8" in workshop(tmp_path / "mine.md").stderr


def test_answers_follow_the_trace_when_it_is_recorded_again(tmp_path):
    path = written(tmp_path, SMALL.replace("trace: default", "trace: my run.jsonl"))
    for sample in ("default", "lean"):
        shutil.copy(sample_runs.TRACES[sample].path, tmp_path / "my run.jsonl")
        total = Traces(tmp_path).run(sample).totals.input_tokens
        assert prepare(read(path))[1].answer.amount == total


def test_a_lessons_text_cannot_act_on_the_terminal(tmp_path):
    printed = workshop(written(tmp_path, SMALL.replace("So many", "\x1b]0;x\x07 {{so}}"))).stdout
    assert "\x1b" not in printed and "{so}" in printed


@pytest.mark.parametrize(
    ("figure", "right", "wrong"),
    [
        ("input", ["158865", "158,865", "159k", "0.16M", "158,865 tokens"], ["150k", "158"]),
        ("first-reread", ["7", "call 7", " #7 "], ["8", "7.1"]),
        ("cost", ["$0.0326", ".033"], ["0.04"]),
        ("rereads of calls", ["33", "33%"], ["30"]),
        ("calls / rereads", ["3", "3×", "3 times"], ["4"]),
    ],
)
def test_answers_are_read_as_people_type_them(tmp_path, figure, right, wrong):
    exercise = prepare(read(written(tmp_path, SMALL.replace("find: input", f"find: {figure}"))))[1]
    assert [typed for typed in right + wrong if exercise.is_right(exercise.understood(typed))] == right
    for typed in ("", "many", "nan", "1e999"):
        with pytest.raises(InputError):
            exercise.understood(typed)


def test_the_command_lists_and_finds_lessons():
    lines = workshop("--list").stdout.splitlines()
    assert len(lines) == 13 and workshop().stdout.splitlines() == lines
    assert all(locate(line.split()[0]) == locate(line.split()[1]) for line in lines)
    assert workshop(2).stdout.startswith("# Lesson 2: Compaction, and the re-read loop")
    assert "there is no lesson '14'" in workshop(14).stderr
    assert "cannot read missing.md" in workshop("missing.md").stderr


def test_the_released_names_still_open():
    names = ["growth", "ledger", "reread", "reuse", "lean", "parallel", "cache", "cost", "survive", "budget"]
    for number, name in enumerate(names, 1):
        assert locate(name) == locate(f"{number:02}-{name}") == built_in()["reread" if name == "ledger" else name]


def test_handouts_come_with_and_without_answers():
    questions, answers = (workshop("reread", "--handout", kind).stdout for kind in ("questions", "answers"))
    assert "Answer: 7" in answers and "Hint:" in answers and "## Takeaway" in answers
    assert "Which call is the first" in questions and not re.search("Answer:|Hint:|One way|Takeaway", questions)
    assert len(re.findall("(?m)^# ", workshop("--handout", "questions").stdout)) == len(built_in())


def test_a_seed_orders_the_mysteries_and_keeps_each_together():
    def order(seed):
        return tuple(step.trace.it for step in read(locate("mystery"), seed).tasks)

    assert order(3) == order(3) and len({order(seed) for seed in range(8)}) > 3
    assert all(order(seed)[::2] == order(seed)[1::2] for seed in range(8))


def test_the_check_says_whether_the_machine_is_ready(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.workshop.readiness.built_in", lambda: {"mine": written(tmp_path)})
    assert (workshop("--check").exit_code, workshop("--check").stdout.splitlines()[-1]) == (0, "Ready.")
    monkeypatch.setenv("XDG_STATE_HOME", str(written(tmp_path)))
    failed = workshop("--check")
    assert failed.exit_code == 1 and "FAIL  progress can be saved" in failed.stdout


def test_the_guide_has_a_working_example_and_every_figure(tmp_path):
    guide = GUIDE.read_text(encoding="utf-8")
    assert len(prepare(read(written(tmp_path, re.search(r"````markdown\n(.*?)````", guide, re.DOTALL)[1])))) > 2
    assert [name for name in FIGURES if not re.search(f"`{re.escape(name)}[` ]", guide)] == []


def test_a_mangled_lesson_gives_a_lesson_or_our_own_error(tmp_path):
    chance, traces, outcomes = random.Random(7), Traces(tmp_path), set()
    sources = [re.split(r"(\s+|[{}])", path.read_text(encoding="utf-8")) for path in built_in().values()]
    odd = [*FIGURES, *'"{}|-/=<0:\0\n', "of", "at", "in", "now", "with", "1.5", "9" * 20, "--cap", "```", "##", "---"]
    for _ in range(400):
        pieces = list(chance.choice(sources))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(pieces))
            pieces[at : at + chance.randint(0, 2)] = [chance.choice(chance.choice([odd, pieces]))]
        try:
            Exercise(chance.choice(parse("".join(pieces), tmp_path / "a.md").steps), traces)
            outcomes.add("lesson")
        except LessonError as error:
            assert re.match(r".*a\.md, line \d+: ", str(error))
            outcomes.add("error")
    assert outcomes == {"lesson", "error"}
