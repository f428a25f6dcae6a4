import pytest

from sessions.catalog.listings import listing_of


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "ctxinspect" / "prices"


def looked_up(model, url=""):
    listing_of.cache_clear()
    return listing_of(model, url)


def test_a_kept_listing_is_the_same_and_a_damaged_one_is_looked_up_again(folder):
    fresh = looked_up("deepseek-chat")
    assert fresh
    assert looked_up("deepseek-chat") == fresh
    [kept] = folder.iterdir()
    kept.write_bytes(kept.read_bytes()[:40])
    assert looked_up("deepseek-chat") == fresh


def test_prices_are_known_where_they_cannot_be_kept(folder):
    folder.parent.write_text("not a folder")
    assert looked_up("gpt-5").window == 400_000


def test_every_local_gateway_shares_one_listing(folder):
    assert looked_up("gpt-5", "http://127.0.0.1:4000/v1") == looked_up("gpt-5", "http://localhost:50123/v1")
    assert len(list(folder.iterdir())) == 1
