"""ctxinspect's own policies. They suit any run, and `sessions.build_agent` applies them live."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sessions.errors import InputError, suggestion
from sessions.model import Message
from sessions.policies import knobs
from sessions.policies.clues import SEARCH, Clues
from sessions.policies.compactor import Compactor, Full, Setup
from sessions.policies.description import Knob, Policy, keywords
from sessions.policies.facts import WithFacts
from sessions.policies.ledger import guessing
from sessions.policies.ledger.compactors import Auto, Ledger, Scoped
from sessions.policies.mechanisms.clear import ClearingAboveSize, guess_clearing
from sessions.policies.mechanisms.drop import Dropping, guess_by_search
from sessions.policies.mechanisms.summarize import Summarizing
from sessions.policies.offload import FETCH_DEFINITION, OFFLOADED, Offload
from sessions.policies.settings import REUSE, TOOL_KNOBS, Settings
from sessions.policies.sizes import approximate_size
from sessions.policies.wording import SUMMARY

_SUMMARY_TRIGGER = 20_000
"""In place of a trigger of 0, which would pay for a summary at every call."""


class Window(Dropping):
    """The newest steps that fit in `window_messages` messages, and never less than one."""

    pins_question = True

    def start_at_call(self) -> int:
        return min(self.start_within(self.settings[knobs.WINDOW], len), len(self.steps) - 1)


class Recent(Dropping):
    """Only the newest results, once the history is larger than `trigger_tokens`."""

    pins_question = True

    def start_at_call(self) -> int:
        if not self.start:
            size = self.size_from(0) + approximate_size(self.history.pinned, system=True)
            if size <= self.settings[knobs.TRIGGER]:
                return 0
        return self.start_of_newest_results(self.settings[knobs.KEEP_RESULTS])


class Summarize(Summarizing):
    """Whenever the steps in view outgrow `trigger_tokens`, all but the newest results become a summary."""

    pins_question = True
    opening = f"{SUMMARY}:\n"

    def start_at_call(self) -> int:
        if self.size_from(self.start) <= (self.settings[knobs.TRIGGER] or _SUMMARY_TRIGGER):
            return self.start
        return self.start_of_newest_results(self.settings[knobs.KEEP_RESULTS])

    def summary_size(self) -> int:
        return int(self.settings[knobs.SUMMARY_TOKENS])

    def fits(self, recorded: Message) -> bool:
        noted = self.surroundings.noted
        same = (knobs.SUMMARY_TOKENS, knobs.SUMMARY_MODEL)
        return super().fits(recorded) and (not noted or all(noted[knob] == self.settings[knob] for knob in same))


def _clear(setup: Setup) -> Compactor:
    return ClearingAboveSize(setup, setup.settings[knobs.TRIGGER], setup.settings[knobs.KEEP_RESULTS])


def _budget(setup: Setup) -> Compactor:
    from sessions.policies.budget import Budget  # it brings the vocabularies, which no other policy needs

    return Budget(setup)


def _with_facts(build: Callable[[Setup], Compactor]) -> Callable[[Setup], Compactor]:
    return lambda setup: WithFacts(build(setup)) if setup.settings[knobs.KEEP_FACTS] else build(setup)


def _guess_clear(clues: Clues) -> Iterator[dict[str, Any]]:
    if "cleared" in clues.wordings.sentences and clues.compacted:
        keep, trigger = guess_clearing(clues)
        yield {"keep_results": keep}
        yield {"keep_results": keep, "trigger_tokens": trigger}


def _guess_offload(clues: Clues) -> Iterator[dict[str, Any]]:
    if sizes := [len(whole.text) for whole, stub in clues.replaced() if stub.text.startswith(OFFLOADED)]:
        keep, trigger = guess_clearing(clues)
        values = {"keep_results": keep, "keep_result_chars": min(2000, max(0, min(sizes) - 1))}
        yield values
        yield values | {"trigger_tokens": trigger}


def _guess_summarize(clues: Clues) -> Iterator[dict[str, Any]]:
    view = clues.summarised[0].view if clues.summarised else None
    if view and any(message.text.startswith(SUMMARY) for message in view):
        kept = sum(len(message.results) for message in view)
        for keep in range(kept, max(0, kept - 3), -1):
            yield {"keep_results": keep, "trigger_tokens": SEARCH}


def _code(settings: Settings) -> str:
    """For `auto` and `ledger` this is also how Promptise takes them, and it has no `keep_repeats`."""
    chosen = [knob for knob in settings.knobs if settings[knob] != knob.default and knob is not knobs.KEEP_REPEATS]
    named = [] if settings.policy in ("auto", "ledger") else [f"policy={settings.policy!r}"]
    arguments = ", ".join(named + keywords(settings, chosen))
    pattern = 'agent_pattern="managed", ' if settings.policy == "ledger" else ""
    return f"build_agent(..., {pattern}context_compaction=ContextCompaction({arguments}))"


def _own(name: str, help: str, build: Callable[[Setup], Compactor], own: tuple[Knob, ...], **rest: Any) -> Policy:
    off = "build_agent(..., context_compaction=False)"
    build = _with_facts(build) if knobs.KEEP_FACTS in own else build
    return Policy(name=name, help=help, build=build, knobs=own, code=_code, off=off, **rest)


_NOTE = (knobs.HISTORY_MESSAGES, knobs.HISTORY_CHARS)
_LEDGER = (knobs.KEEP_CHARS, REUSE, knobs.KEEP_REPEATS, *_NOTE, knobs.MAX_TOKENS)
_NEWEST = (knobs.KEEP_RESULTS, knobs.TRIGGER)

RECORDED = Policy(name="recorded", help="whatever the run itself sent", build=Full)
FULL = Policy(name="full", help="the whole transcript at every call", build=Full)
OWN_POLICIES = (
    _own(
        "auto",
        "the whole transcript until the threshold, then the ledger",
        Auto,
        (knobs.THRESHOLD, *_LEDGER, knobs.KEEP_FACTS),
        guess=guessing.auto,
        tuned=(knobs.KEEP_CHARS,),
    ),
    _own(
        "ledger",
        "the newest step, and a ledger of earlier results",
        Ledger,
        (*_LEDGER, knobs.KEEP_FACTS),
        guess=guessing.ledger,
        tuned=(knobs.KEEP_CHARS,),
    ),
    _own("scoped", "this question's steps, and a short note of earlier turns", Scoped, _NOTE, guess=guessing.scoped),
    _own(
        "clear",
        "older results are replaced by [cleared]",
        _clear,
        (*_NEWEST, knobs.KEEP_FACTS),
        guess=_guess_clear,
        tuned=_NEWEST,
    ),
    _own(
        "window",
        "the task and the newest messages",
        Window,
        (knobs.WINDOW, knobs.KEEP_FACTS),
        guess=guess_by_search(knobs.WINDOW),
        tuned=(knobs.WINDOW,),
    ),
    _own(
        "offload",
        "large results become an id that the agent can fetch",
        Offload,
        (knobs.KEEP_CHARS, *_NEWEST, knobs.KEEP_FACTS),
        guess=_guess_offload,
        tools=(FETCH_DEFINITION,),
        tuned=(knobs.KEEP_RESULTS,),
    ),
    _own(
        "summarize",
        "older steps become a summary",
        Summarize,
        (*_NEWEST, knobs.SUMMARY_TOKENS, knobs.SUMMARY_MODEL, knobs.KEEP_FACTS),
        guess=_guess_summarize,
        tuned=(knobs.TRIGGER,),
    ),
    _own(
        "facts",
        "the newest steps, and a verbatim list of the task, decisions and failures",
        lambda setup: WithFacts(Recent(setup)),
        _NEWEST,
        tuned=(knobs.KEEP_RESULTS,),
    ),
    _own(
        "budget", "layers trimmed by priority to fit a token budget", _budget, (knobs.THRESHOLD, *_LEDGER, knobs.BUDGET)
    ),
)
GENERAL = {policy.name: policy for policy in (RECORDED, FULL, *OWN_POLICIES)}
"""The policies that belong to no other maker's harness, by name."""


def usual_policy(knob: Knob) -> Policy | None:
    """The first of our policies that has this knob; `None` for a knob that goes with any."""
    if knob is knobs.KEEP_FACTS:  # it was made for what a summary loses
        return GENERAL["summarize"]
    return None if knob in TOOL_KNOBS else next(policy for policy in OWN_POLICIES if knob in policy.knobs)


def with_usual_trigger(settings: Settings) -> Settings:
    is_unset = settings.policy == "summarize" and not settings[knobs.TRIGGER]
    return settings.having({knobs.TRIGGER: _SUMMARY_TRIGGER}) if is_unset else settings


def own_values(fields: Mapping[str, Any]) -> dict[Knob, Any]:
    for name in fields.keys() - knobs.OWN_KNOBS.keys():
        raise InputError(f"there is no setting {name!r}{suggestion(name, knobs.OWN_KNOBS)}")
    return {knobs.OWN_KNOBS[name]: value for name, value in fields.items()}


class ContextCompaction(Settings):
    """One of our own policies, with any of their knobs by name. `enabled=False` turns "auto" into "full"."""

    def __init__(self, *, policy: str = "auto", enabled: bool = True, **fields: Any) -> None:
        if not isinstance(policy, str) or policy not in GENERAL:
            raise InputError(f"there is no policy {policy!r}; choose from {', '.join(GENERAL)}")
        super().__init__(FULL if policy == "auto" and not enabled else GENERAL[policy], own_values(fields))

    def knob(self, name: str) -> Knob | None:
        return knobs.OWN_KNOBS.get(name)
