from sessions.diagnosis.findings import find
from sessions.diagnosis.findings.relief import reliefs
from sessions.simulation import simulate
from tests.support.runs import found, logged, session_log


def test_a_pause_is_gone_only_with_a_longer_cache(tmp_path):
    run = logged(tmp_path, session_log([0, 40], [0, 0]))
    (pause,) = find(run)
    assert list(reliefs([pause], simulate(run, pause.changes))) == [("gone", pause.title)]
    assert not list(reliefs([pause], simulate(run, {"policy": "full"})))


def test_a_miss_that_the_best_case_cache_lacks_is_not_cured(tmp_path):
    run = logged(tmp_path, session_log([0, 1, 2], [0, 0, 0]))
    simulation = simulate(run, {"policy": "full"})
    assert found(run, "cache_break") and not found(simulation, "cache_break")
    assert not list(reliefs(found(run, "cache_break"), simulation))
