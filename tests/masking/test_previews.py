"""A preview holds a secret whole and recognisable, or not at all."""

import re

import pytest

from sessions.masking import Masker
from sessions.previews import preview, shortened

VALUE = "Zx81Qw7Lm2Kd93Ht65Vb04Nc"
TEXTS = [
    f"Please deploy it with sk-proj-{VALUE} before noon, and tell the team.",
    f'{{"user": "ann", "password": "{VALUE}", "host": "db"}}',
    f"Connect to postgres://app:{VALUE}@db.internal/shop and count the orders.",
    f"db:\n  password: |\n    {VALUE}\n  host: db\n",
    f"-----BEGIN PRIVATE KEY-----\n{'MIIEvQIBADANBg' * 60}\n{VALUE}\n-----END PRIVATE KEY-----\n",
]


def leaks(text):
    return [piece for piece in (VALUE[:3], VALUE[10:14], VALUE[-3:]) if piece in Masker().text(text)]


@pytest.mark.parametrize("text", TEXTS)
def test_no_cut_leaves_part_of_a_secret(text):
    for most in range(1, 90):
        for short in (preview(text, most), shortened(text, most)):
            assert len(short) <= most
            assert not leaks(short), short
    for start in range(max(0, len(text) - 90), len(text)):
        assert not leaks(preview(text, 60, start)), start


def test_a_secret_has_one_number_in_a_text_and_its_previews():
    masked = Masker().data([preview(TEXTS[0], most) for most in range(20, 70)] + [TEXTS[0]])
    assert set(re.findall(r"masked-\d+", " ".join(masked))) == {"masked-1"}


def test_a_secret_that_fits_is_left_to_the_masker():
    assert preview(TEXTS[0], 62) == f"Please deploy it with sk-proj-{VALUE} before…"


def test_other_text_is_only_shortened():
    assert preview("one\n  two three", 20) == "one two three"
    assert preview("one\n  two three", 9) == "one two …"
    assert preview("one two three", 20, start=4) == "…two three"
    assert shortened("one\n  two three", 9) == "one\n  tw…"
    assert shortened("one\n", 9) == "one\n"
