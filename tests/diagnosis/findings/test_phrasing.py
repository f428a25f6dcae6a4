from sessions.diagnosis.findings.phrasing import quoted_at, some

SECRET = "QX7" * 12


def test_a_quotation_is_of_the_line_at_a_position():
    text = "First line.\nSecond line.\n" + "word " * 40 + "the end"
    assert quoted_at(text, 15) == "“Second line.”"
    assert quoted_at(text, len(text) - 3) == "“…word word word the end”"


def test_no_line_of_a_private_key_is_quoted():
    key = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----"
    assert "QX7" not in quoted_at(key, 110)


def test_a_long_list_is_summed_up():
    assert some(list("abcdef"), "tool") == "a, b, c and 3 other tools"
