"""Checks a value against a tool's JSON Schema. Its patterns are JavaScript's (ECMA-262), which `re` misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import regress
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import UnknownType
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

_BROKEN_SCHEMA = (regress.RegressError, re.error, Unresolvable, UnknownType, TypeError, AttributeError, UnicodeError)


def schema_faults(schema: dict[str, Any], value: Any) -> list[str]:
    """A line for each way in which the value breaks the schema. One that we cannot apply is left to its server."""
    dialect = _with_ecma_patterns(validator_for(schema, default=Draft202012Validator))
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}  # or "$ref": "#" would change the dialect
    validator = dialect(rules, registry=Registry())  # an empty registry fetches no remote reference
    try:
        return [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(value)]
    except _BROKEN_SCHEMA:
        return []


@cache
def _with_ecma_patterns(dialect: Any) -> Any:
    def additional_properties(validator: Any, rule: Any, value: Any, schema: dict[str, Any]) -> Any:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            value = {key: item for key, item in value.items() if not any(_matches(each, key) for each in patterns)}
        declared = {"properties": schema.get("properties", {})}
        return dialect.VALIDATORS["additionalProperties"](validator, rule, value, declared)

    own = {"pattern": _pattern, "patternProperties": _pattern_properties, "additionalProperties": additional_properties}
    return extend(dialect, own)  # type: ignore[no-untyped-call]


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, rules: dict[str, Any], value: Any, _schema: Any) -> Iterator[ValidationError]:
    if not isinstance(value, dict):
        return
    for pattern, rule in rules.items():
        for key, item in value.items():
            if _matches(pattern, key):
                yield from validator.descend(item, rule, path=key, schema_path=pattern)


def _matches(pattern: str, text: str) -> bool:
    try:
        compiled = regress.Regex(pattern, "u")
    except regress.RegressError:  # Unicode mode refuses needless escapes, which many schemas have
        compiled = regress.Regex(pattern)
    return compiled.find(text) is not None
