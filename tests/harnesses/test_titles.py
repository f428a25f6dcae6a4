import pytest

from sessions.analysis.overview import overview
from sessions.analysis.turns import RunShape
from sessions.metering.prices import Pricing
from tests.support.logs import Rollout
from tests.support.runs import logged


@pytest.mark.parametrize(
    "context",
    [
        "\n# Files mentioned by the user:\n\n## bed.png: /plots/bed.png\n\n## My request for Codex:\n",
        "# Context from my IDE setup:\n\n## Active file: seeds.md\n\n## My request:\n",
        "",
    ],
)
def test_a_run_and_its_turns_go_by_the_users_own_words(tmp_path, context):
    rollout = Rollout()
    rollout.turn(f"{context}What grows here?")
    wrapper = ("<image name=[Image #1]>", "</image>")
    rollout.lines[-2]["payload"]["content"] += [{"type": "input_text", "text": text} for text in wrapper]
    rollout.say("assistant", "Leeks.")
    rollout.count(100)
    run = logged(tmp_path, rollout.lines)
    assert overview(tmp_path / "log.jsonl", Pricing()).prompt == "What grows here?"
    assert [turn.prompt for turn in run.kept(RunShape).turns[run.main]] == ["What grows here?"]
