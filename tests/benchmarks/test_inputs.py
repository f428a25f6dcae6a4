"""A benchmark of a file that is read wrongly, or not at all, would measure nothing."""

import pytest
from click.testing import CliRunner

import sessions
from benchmarks import accuracy, inputs, logs
from benchmarks.__main__ import main
from benchmarks.story import Story

SHAPES = [log.__name__ for log in logs.GROWING + logs.REPEATING] + ["requests", "threads"]
SHAPES += [shape for shape in inputs.SHAPES if shape != "folder"]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_generated_input_is_read_whole(shape, tmp_path):
    inputs.write(shape, Story(seed=3, calls=10, chars=200), tmp_path / "trace.jsonl")
    session = sessions.load(tmp_path / "trace.jsonl").session
    assert (len(session.calls), session.warnings) == (10, ())


def test_a_part_can_be_run_alone_on_a_given_file(tmp_path):
    inputs.write("requests", Story(seed=3, calls=10), log := tmp_path / "log.jsonl")
    result = CliRunner().invoke(main, ["size", "--requests", str(log)], catch_exceptions=False)
    assert "| The native trace of the 300 requests | 0.1 MB, 1/" in result.stdout


def test_accuracy_covers_every_call_with_usage(tmp_path):
    inputs.write("wire", Story(seed=3, calls=4), tmp_path / "trace.jsonl")
    assert "| OpenAI Chat Completions | 4 |" in CliRunner().invoke(accuracy.main, [str(tmp_path)]).stdout
