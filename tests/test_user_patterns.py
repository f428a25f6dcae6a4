import pytest

from sessions import user_patterns
from sessions.errors import InputError
from sessions.user_patterns import UserPattern, phrase_pattern


def test_a_phrase_is_taken_as_it_is_and_a_pattern_is_not():
    assert not phrase_pattern("a.c").search("abc")
    assert [match.span() for match in phrase_pattern("re:A.c", ignore_case=True).finditer("abc a-c")] == [
        (0, 3),
        (4, 7),
    ]


@pytest.mark.parametrize("phrase", ["", "re:", "re:(", "re:a{999999999}", "re:((a{99}){99}){99}"])
def test_refusals(phrase):
    with pytest.raises(InputError):
        phrase_pattern(phrase)


def test_slow_searches_add_up_and_quick_ones_do_not(monkeypatch):
    monkeypatch.setattr(user_patterns, "SECONDS", 0.05)
    quick, slow = UserPattern(r"\d{4}-\w+"), UserPattern(r"(a|aa)+\d")
    assert not any(quick.search("a" * 22) for _ in range(30_000))
    with pytest.raises(InputError, match="takes too long"):
        for _ in range(30_000):
            slow.search("a" * 22)
