"""Reading the values that several formats' records spell alike."""

from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from sessions import jsontext

T = TypeVar("T")

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def decoded(decoder: "msgspec.json.Decoder[T]", record: bytes) -> T:
    """The record as the decoder's type, also if it holds a lone surrogate or NaN, which msgspec's parser refuses."""
    try:
        return decoder.decode(record)
    except msgspec.DecodeError:
        value: T = msgspec.convert(jsontext.loads(record), decoder.type, strict=decoder.strict)
        return value


def members(value: Any) -> dict[str, Any]:
    """An object's members, left unparsed where that is possible. `member_value` gives the value of one."""
    if isinstance(value, (bytes, msgspec.Raw)):
        try:
            return _members(value)
        except msgspec.DecodeError:
            value = jsontext.loads(value)
    return {**(value or {})}


def apart(value: Any, *names: str) -> dict[str, Any]:
    """An object's members, parsed but for those with these names, which may be large."""
    return {name: member if name in names else member_value(member) for name, member in members(value).items()}


def member_value(member: Any) -> Any:
    return jsontext.loads(member) if isinstance(member, msgspec.Raw) else member


def unknown_type(what: str, kind: Any) -> ValueError:
    """For a record that holds something of the run under a type that does not say so."""
    return ValueError(f"{what} has the unknown type {kind!r}")


def seconds_between(started: float | None, ended: float | None) -> float | None:
    """The seconds between two times; unknown if either is, or if the clock did not move on."""
    return ended - started if started and ended and ended > started else None


def seconds(stamp: Any) -> float | None:
    """An ISO 8601 time as seconds since the epoch, taking it for UTC if it names no zone."""
    try:
        time = datetime.fromisoformat(stamp)
    except (TypeError, ValueError):
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
