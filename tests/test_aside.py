import os

import pytest

from sessions.aside import Aside

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_nothing_is_forked_unless_the_program_allows_it():
    assert Aside(os.getpid).result() is None


def test_the_work_is_done_in_another_process(may_fork):
    assert Aside(os.getpid).result() not in (None, os.getpid())


@pytest.mark.parametrize("work", [lambda: 1 / 0, lambda: os._exit(9), lambda: lambda: "does not pickle"])
def test_failed_work_is_left_to_the_caller_in_silence(may_fork, capfd, work):
    assert Aside(work).result() is None
    assert capfd.readouterr() == ("", "")
