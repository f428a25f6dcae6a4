import os

import pytest

from sessions.aside import Aside, shared_out

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_nothing_is_forked_unless_the_program_allows_it():
    assert Aside(os.getpid).result() is None


def test_the_work_is_done_in_another_process(may_fork):
    assert Aside(os.getpid).result() not in (None, os.getpid())


@pytest.mark.parametrize("work", [lambda: 1 / 0, lambda: os._exit(9), lambda: lambda: "does not pickle"])
def test_failed_work_is_left_to_the_caller_in_silence(may_fork, capfd, work):
    assert Aside(work).result() is None
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("count", [0, 1, 2, 7, 100])
def test_shares_come_back_whole_and_in_order(may_fork, monkeypatch, count):
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    results = shared_out(lambda share: [(item, os.getpid()) for item in share], range(count), 3)
    assert [item for item, _ in results] == list(range(count))
    assert len({process for _, process in results}) == min(count, 3)


def test_a_share_whose_process_dies_is_done_here(may_fork):
    here = os.getpid()
    assert shared_out(lambda share: list(share) if os.getpid() == here else os._exit(9), "abcd", 2) == list("abcd")


def test_work_aside_can_be_shared_out_in_turn(may_fork):
    processes = Aside(lambda: shared_out(lambda _: [os.getpid()], "ab", 2)).result()
    assert len({os.getpid(), *processes}) == 3
