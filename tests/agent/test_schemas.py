import pytest

from sessions.agent.schemas import schema_faults

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"pattern": r"^\p{Lu}\p{Ll}+$"}, "Émile", "émile"),
        ({"pattern": r"^(?<year>\d{4})$"}, "2024", "٢٠٢٤"),
        ({"pattern": r"^[a-z]+$"}, "abc", "abc\n"),
        ({"pattern": r"^\u{1F600}$"}, "😀", "u"),
        ({"pattern": r"^a\_b$"}, "a_b", "ab"),
        ({"patternProperties": {r"^\p{L}+$": {"type": "integer"}}}, {"é": 1, "2": "x"}, {"é": "x"}),
        ({"patternProperties": {r"^\p{L}+$": {}}, "additionalProperties": False}, {"é": 1}, {"2": 1}),
        ({"propertyNames": {"pattern": r"^\p{L}$"}}, {"é": 1}, {"2": 1}),
        ({"$schema": DRAFT_7, "pattern": r"^\p{L}$", "items": {"$ref": "#"}}, [["é"]], [["2"]]),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(schema, valid, invalid):
    assert schema_faults(schema, valid) == []
    assert len(schema_faults(schema, invalid)) == 1


@pytest.mark.parametrize(
    "schema", [{"pattern": "("}, {"type": "text"}, {"$ref": "#/$defs/gone"}, {"$ref": "urn:other"}]
)
def test_a_schema_that_cannot_be_applied_refuses_nothing(schema):
    assert schema_faults(schema, "anything") == []
