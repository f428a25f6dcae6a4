"""A remedy in the words and settings of the run's own harness."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.policies.description import Knob, Policy
from sessions.policies.own import FULL, RECORDED
from sessions.policies.settings import TOOL_CAPS, Settings
from sessions.remedy import Remedy
from sessions.simulation import detected, settings_of
from sessions.simulation.detection import is_exact
from sessions.simulation.generous import ceiling, generous, input_limit, is_far_from_limit, rounded_down
from sessions.words import listed

_EARLIER_SHARE = 0.6
"""The share of its largest call at which a run that grew too large should compact."""


class Fix(NamedTuple):
    text: str
    changes: Mapping[str, Any] = {}
    """The settings that try it in a simulation; empty if it is no matter of settings."""


def fix_for(
    run: Inspection, remedy: Remedy, item: TrackedItem | None = None, advice: str = "", grave: bool = True
) -> Fix:
    """`item` is the result that the harm concerned. `advice` stands in for the remedy's general words.

    Harm that is not `grave` is a matter of degree, which only the tuner can weigh.
    """
    general = general_words(run, remedy, advice)
    if remedy not in _SETTABLE:
        return Fix(general)
    present = settings_in_force(run)
    wanted = _remedied(run, present, remedy, item)
    if wanted is None or wanted == present:
        return Fix(general, _tool_cap(item) if remedy is Remedy.CAP_RESULTS else {})
    policy = wanted.description
    moved = [knob for knob in wanted.knobs if wanted[knob] != present[knob]]
    changes = {"policy": policy.name} | {knob.name: wanted[knob] for knob in moved}
    if policy is not present.description and policy.code:
        return Fix(f"{general} In {run.harness.title}: {policy.code(wanted)}", changes)
    if not moved:
        return Fix(general, changes)
    if not grave and any(present[knob] != settings_of(run.recorded)[knob] for knob in moved):
        return Fix("This comes with the settings that you are trying; `tune` weighs it against what they gain.")
    return Fix(_in_words(run, remedy, general, present, wanted, grave), changes)


def _in_words(run: Inspection, remedy: Remedy, general: str, present: Settings, wanted: Settings, grave: bool) -> str:
    policy = wanted.description
    moved = (knob for knob in wanted.knobs if wanted[knob] != present[knob])
    moves = _joined([_move(knob, present[knob], wanted[knob], not is_exact(run, knob)) for knob in moved])
    if remedy in _KEEPING_MORE and not policy.always_on and is_far_from_limit(run):
        moves += ", or turn compaction off, since the whole history easily fits"
    if not is_theirs(run, policy):
        text = f"{general} The run behaves like the {policy.name} policy; in its terms, {moves}."
    else:
        text = f"{moves[0].upper()}{moves[1:]}."
        if remedy is Remedy.KEEP_INSTRUCTIONS:
            text += f" To be safe in a longer run: {general[0].lower()}{general[1:]}"
    if not grave and remedy is Remedy.COMPACT_EARLIER:
        text += " That is a first try; `tune` finds the value that loses few facts."
    elif remedy is Remedy.CAP_RESULTS:
        text += " Simulate that first, since the model may have needed what it cuts."
    return text


def general_words(run: Inspection, remedy: Remedy, advice: str = "") -> str:
    """The remedy with no setting or value."""
    return run.harness.remedies.get(remedy) or advice or remedy.value


def settings_in_force(run: Inspection) -> Settings:
    """The run's settings, or where no policy reproduces it, those that come nearest."""
    settings = settings_of(run)
    closest = detected(run).closest if settings.description is RECORDED else None
    return settings.under(closest) if closest else settings


def is_theirs(run: Inspection, policy: Policy) -> bool:
    """Whether the user can set this policy's knobs by their names, and does not just have a rule like it."""
    return policy in run.harness.policies or bool(policy.serves or policy.source)


def code_for(run: Inspection, settings: Settings) -> str:
    """The settings as code or configuration for the run's harness; empty if that has no such thing."""
    policy = settings.description
    if policy is FULL:
        present = settings_in_force(run).description
        return present.off if is_theirs(run, present) else ""
    return policy.code(settings) if policy.code and is_theirs(run, policy) else ""


_KEEPING_MORE = {
    *(Remedy.KEEP_MORE_HISTORY, Remedy.KEEP_TASK, Remedy.KEEP_INSTRUCTIONS, Remedy.KEEP_PAIRS),
    *(Remedy.COMPACT_LESS, Remedy.KEEP_MORE_OF_EACH_RESULT),
}
_SETTABLE = {
    *_KEEPING_MORE,
    *(Remedy.COMPACT_EARLIER, Remedy.CAP_RESULTS, Remedy.RAISE_RESULT_LIMIT, Remedy.STOP_REUSE, Remedy.LONGER_CACHE),
}


def _remedied(run: Inspection, present: Settings, remedy: Remedy, item: TrackedItem | None) -> Settings | None:
    if remedy is Remedy.COMPACT_EARLIER:
        return _compacting_earlier(run, present)
    policy = present.description
    knobs = [knob for knob in present.knobs if remedy in knob.remedies and _applies(run, policy, knob, item)]
    if remedy in _KEEPING_MORE:
        return _keeping_more(run, present, knobs)
    if not knobs:
        return None
    knob = knobs[0]
    if remedy is Remedy.LONGER_CACHE:
        return present.having({knob: knob.steps[-1]})
    if remedy is Remedy.STOP_REUSE:
        others = [tool for tool in run.tools_called if present.reuses(tool) and item and tool != item.tool]
        return present.having({knob: others})
    if remedy is Remedy.RAISE_RESULT_LIMIT:
        return present.having({knob: 2 * present[knob]}) if present[knob] else None
    half = rounded_down(len(item.text) / knob.characters / 2) if item else 0
    return present.having({knob: half}) if knob.steps[0] <= half < (present[knob] or math.inf) else None


def _applies(run: Inspection, policy: Policy, knob: Knob, item: TrackedItem | None) -> bool:
    """The knobs that go with any policy are real settings only where the harness takes our own policies."""
    takes_ours = any(own.flag for each in run.harness.policies for own in each.knobs)
    if knob not in policy.knobs and not takes_ours:
        return False
    return not knob.tools or (item is not None and item.tool in knob.tools)


def _keeping_more(run: Inspection, present: Settings, knobs: list[Knob]) -> Settings:
    """The tuned knobs, and those that serve the remedy, as high as the window allows. None is lowered."""
    limit, policy = input_limit(run), present.description
    sized = [knob for knob in (*policy.tuned, *knobs) if knob.counts or knob.characters or knob.billed]
    ceilings = {knob: ceiling(run, present, knob, limit) for knob in sized if present[knob] is not None}
    raised = {knob: value for knob, value in ceilings.items() if value > present[knob]}
    return present.having({**policy.safeguards, **raised})


def _compacting_earlier(run: Inspection, present: Settings) -> Settings | None:
    if present.description in (FULL, RECORDED):
        usable = (policy for policy in run.harness.policies if policy.tuned and policy.is_offered)
        if (first := next(usable, None)) is None:
            return None
        return generous(run, present.under(first), input_limit(run))
    lower = generous(run, present, min(input_limit(run), run.totals.peak_input_tokens), _EARLIER_SHARE)
    numbers = present.description.tuned_numbers
    return present.having({knob: lower[knob] for knob in numbers if lower[knob] < (present[knob] or math.inf)})


def _tool_cap(item: TrackedItem | None) -> dict[str, Any]:
    """What if the tool returned half as much?"""
    if item is None or not item.tool:
        return {}
    return {TOOL_CAPS.name: ((item.tool, max(1, rounded_down(len(item.text) / 2))),)}


def _joined(moves: list[str]) -> str:
    """With a verb that they all share said once."""
    verb = moves[0].partition(" ")[0]
    if all(move.startswith(verb) for move in moves):
        return listed([moves[0], *(move.removeprefix(f"{verb} ") for move in moves[1:])])
    return listed(moves)


def _move(knob: Knob, old: Any, new: Any, bounded: bool) -> str:
    """`bounded`: the trace does not show the old value exactly."""
    if type(old) is int and type(new) is int:
        start = "" if bounded else f" from {old:,}"
        return f"{'raise' if new > old else 'lower'} {knob.name}{start} to {new:,} {knob.unit}".rstrip()
    if new is None:
        return f"unset {knob.name}"
    if type(new) is int:
        return f"set {knob.name} to {new:,}"
    return f"set {knob.name} to {list(new) if isinstance(new, tuple) else new!r}"
