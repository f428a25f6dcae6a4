"""The description of a harness: the program around the model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from sessions.model import Origin, ToolCall

if TYPE_CHECKING:
    from sessions.harnesses.launch import Client
    from sessions.policies.description import Policy
    from sessions.remedy import Remedy

Place = Literal["start", "middle", "end"]

_NUMBER = r"\d[\d,]{0,14}"
CUT = f"(?P<cut>{_NUMBER})"
TOTAL = f"(?P<total>{_NUMBER})"


class CutMarker(Struct, frozen=True):
    """What a harness writes into a tool result that it has cut."""

    pattern: str
    """It should begin with fixed text, which makes the search quick. It may hold `CUT`, `TOTAL` and a group `unit`."""
    places: tuple[Place, ...]
    """Where in a result it counts. An agent that reads code or logs can quote any marker."""
    own_line: bool = True


class FileRange(NamedTuple):
    """The lines of a file that a tool call reads, counted from 1."""

    path: str
    first: int = 1
    last: int | None = None
    """`None` for the end of the file."""


class StartPart(NamedTuple):
    """Something that a harness loads before the conversation, and that its user can make smaller."""

    pattern: str
    """How its text begins."""
    name: str
    fix: str
    """A sentence without its full stop."""


class Backend(Struct, frozen=True):
    """A service of the harness's maker that stands in for a provider's API, for users who log in."""

    host: str
    path: str
    key_variable: str
    """Where its client looks for a key, without a login."""
    names_tier: bool = True
    """Its replies say truly which class of service they got."""


class Harness(Struct, frozen=True, kw_only=True, eq=False):
    """All that is known of one harness. Whatever is left out gets the general behaviour."""

    name: str
    """As `--harness` takes it."""
    title: str

    client: Client | None = None
    """How `run` records it, if it is a program of its own."""
    backend: Backend | None = None

    # How to recognise it
    formats: tuple[str, ...] = ()
    """The trace formats that only it writes."""
    modules: tuple[str, ...] = ()
    """Python modules whose import shows that a recorded process uses it."""
    generality: int = 0
    """Above 0 for a framework that others are built on or import. Of several imported, the lowest made the run."""
    client_names: tuple[str, ...] = ()
    """How its User-Agent header begins."""
    prompt_signs: tuple[str, ...] = ()
    """Phrases that only its system prompt holds."""

    # The text that it writes
    openings: Mapping[str, Origin] = {}
    """How the messages that it writes itself begin, and what each one is.

    Injected text that opens with a whole tag must end with one too, or else the user's words follow it.
    """
    start_parts: tuple[StartPart, ...] = ()
    summary_requests: tuple[str, ...] = ()
    """Phrases of the prompt with which it asks a model for a summary."""
    empty_summaries: Mapping[str, str] = {}
    """What it sends in place of a summary that it could not write, each with a sentence on why."""
    side_requests: tuple[str, ...] = ()
    """Phrases of the prompts of its other calls that are no step of the agent: a title, a router, a probe."""
    task_openings: tuple[str, ...] = ()
    """How a message between its agents begins when it gives a subagent its task."""
    request_headings: tuple[str, ...] = ()
    """The lines after which the user's words begin, in a text that it opens with context of its own."""
    calls_heading: str = ""
    """The words after which it writes a list of tool calls into the assistant's text."""
    result_openings: tuple[str, ...] = ()
    """How a user's message begins in which it answers a tool call."""
    cut_markers: tuple[CutMarker, ...] = ()
    cut_notices: tuple[str, ...] = ()
    """Patterns for what it says after a cut result, outside it. Each has a group `path`, and is else as a marker's."""

    # Its tools
    noise: tuple[str, ...] = ()
    """Patterns for the parts of a tool result that differ every time, such as timings. Each sets its own flags."""
    failures: tuple[str, ...] = ()
    """Patterns that mark a tool result as a failure, such as a non-zero exit status."""
    shell_command: Callable[[ToolCall], str | None] | None = None
    """The command that a call to one of its own tools runs, without any wrapper."""

    # Its settings
    policies: tuple[Policy, ...] = ()
    ceiling: Policy | None = None
    """A rule that it applies to a long history before any policy, and that no setting governs."""
    most_results: int | None = None
    """How many of the newest results it counts towards a threshold, and can reuse."""
    caveats: Mapping[str, Callable[[str], str]] = {}
    """By a knob's name: given a run's version, how the real setting may differ from its simulation, if at all."""
    remedies: Mapping[Remedy, str] = {}
    """Its own words for the remedies that no knob of its policies serves."""


UNKNOWN = Harness(name="", title="")
