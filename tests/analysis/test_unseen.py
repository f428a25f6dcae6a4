"""What the model did not get is never called seen."""

import pytest
from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.formats.loading.loader import load
from tests.support.chats import asks, exchange, result, saved, system, user


def reading(tmp_path, inputs, exact=True, reasoning=0):
    """A run that reads a page of about 2,000 tokens at each step, and reports these inputs."""
    history, exchanges = [system(), user("Find the code.")], []
    for n, reported in enumerate(inputs):
        exchanges.append(exchange(history, reply := asks(f"call_{n}", page=n)))
        details = {"reasoning_tokens": reasoning}
        exchanges[-1]["response"]["usage"] |= {"prompt_tokens": reported, "completion_tokens_details": details}
        history = [*history, reply, result(f"call_{n}", f"PAGE-{n} " + "leek bean kale 7 " * 330)]
    return Inspection(replace(load(saved(tmp_path, exchanges)), exact=exact))


def test_a_server_that_cuts_the_request(tmp_path):
    run = reading(tmp_path, [60, 2060, 4060, 4096, 4096])
    assert {index: loss.kind for index, loss in run.unseen_losses.items()} == {3: "server", 4: "server"}
    assert 3000 < run.unseen_losses[4].tokens < 4500
    assert run.watch("PAGE-0") == ["not yet", "seen", "seen", "unsure", "unsure"]
    assert run.watch("PAGE-2") == ["not yet"] * 3 + ["seen", "unsure"]
    assert run.lost("Find the code") == [3, 4]


def test_a_tracers_log_of_a_server_that_cuts_the_request(tmp_path):
    run = reading(tmp_path, [60, 2060, 4060, 4095, 4095], exact=False)
    assert run.watch("PAGE-0") == ["not yet", "seen", "seen", "unsure", "unsure"]
    assert reading(tmp_path, [60, 2060, 4060, 4200, 4300], exact=False).unseen_losses == {}


@pytest.mark.parametrize("inputs", [[60, 2060, 4060, 6060], [600, 1600, 2600, 3600], [10, 10, 10, 10]])
def test_another_tokenizer_or_a_placeholder_is_no_cut(tmp_path, inputs):
    assert reading(tmp_path, inputs).unseen_losses == {}


def test_a_log_whose_context_shrank(tmp_path):
    run = reading(tmp_path, [50_000, 52_000, 30_000, 32_000], exact=False)
    assert run.unseen_losses == {2: ("log", 52_000, 30_000)}
    assert run.watch("PAGE-0") == ["not yet", "seen", "unsure", "unsure"]
    assert run.lost("PAGE-1") == run.lost("allotment") == []


def test_dropped_reasoning_is_no_loss(tmp_path):
    assert reading(tmp_path, [50_000, 62_000, 44_000], exact=False, reasoning=10_000).unseen_losses == {}


def test_a_pattern_that_backtracks_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("sessions.user_patterns.SECONDS", 0.05)
    with pytest.raises(InputError, match="takes too long"):
        reading(tmp_path, [60, 2060]).watch(r"re:(\w+\s?|\w\w)+\d\d\d")
