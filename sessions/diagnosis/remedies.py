"""A remedy in the words and settings of the run's own harness."""

import math
import shlex
from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple

from sessions.analysis.facts import in_view, needed
from sessions.analysis.inspection import Inspection
from sessions.analysis.items import TrackedItem
from sessions.policies.description import Knob, Policy
from sessions.policies.own import FULL, RECORDED
from sessions.policies.settings import TOOL_CAPS, Settings
from sessions.remedy import Remedy
from sessions.simulation import detected, settings_of, simulate
from sessions.simulation.choosing import function_pattern, installed_policies, recorded_script
from sessions.simulation.detection import is_exact
from sessions.simulation.generous import ceiling, generous, input_limit, is_far_from_limit, rounded_down
from sessions.words import listed

_EARLIER_SHARE = 0.6
"""The share of its largest call at which a run that grew too large should compact."""
_CAP_SHARES = (0.5, 0.75)
"""How much of the heaviest result a cap may keep, in the order tried. A model reads more than it quotes."""
_LEAST_CAP_SAVING = 0.01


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
    if remedy is Remedy.CAP_RESULTS:
        return _harmless_cap(run, present, item, general) if item and item.tool else Fix(general)
    fix = _changing(run, remedy, general, present, _remedied(run, present, remedy, item), grave)
    if remedy in _KEEPING_MORE and not run.simulated and (own := own_function_advice(run)):
        return Fix(f"{fix.text} {own}", fix.changes)
    return fix


def _changing(run: Inspection, remedy: Remedy, general: str, present: Settings, wanted: Settings, grave: bool) -> Fix:
    """The fix that leads from the present settings to the wanted ones."""
    if wanted == present:
        return Fix(general)
    policy = wanted.description
    moved = [knob for knob in wanted.knobs if wanted[knob] != present[knob]]
    changes = {"policy": policy.name} | {knob.name: wanted[knob] for knob in moved}
    if policy is not present.description and policy.code:
        return Fix(f"{general} In {run.harness.title}: {policy.code(wanted)}", changes)
    if not moved:
        return Fix(general, changes)
    if not grave and any(present[knob] != settings_of(run.recorded)[knob] for knob in moved):
        return Fix("This comes with the settings that you are trying; `tune` weighs it against what they gain.")
    moves = _joined([_move(knob, present[knob], wanted[knob], not is_exact(run, knob)) for knob in moved])
    text = _in_words(run, remedy, general, policy, moves)
    if not grave and remedy is Remedy.COMPACT_EARLIER:
        text += " That is a first try; `tune` finds the value that loses few facts."
    return Fix(text, changes)


def _in_words(run: Inspection, remedy: Remedy, general: str, policy: Policy, moves: str) -> str:
    if remedy in _KEEPING_MORE and not policy.always_on and is_far_from_limit(run):
        moves += ", or turn compaction off, since the whole history easily fits"
    if not is_theirs(run, policy):
        return f"{general} The run behaves like the {policy.name} policy; in its terms, {moves}."
    text = f"{moves[0].upper()}{moves[1:]}."
    if remedy is Remedy.KEEP_INSTRUCTIONS:
        text += f" To be safe in a longer run: {general[0].lower()}{general[1:]}"
    return text


def _harmless_cap(run: Inspection, present: Settings, item: TrackedItem, general: str) -> Fix:
    """A cap is advised only if, in a simulation, it saves input and hides no needed fact that is now in view."""
    seen = list(compress(needed(run), in_view(run, needed(run))))
    knobs = _serving(run, present, Remedy.CAP_RESULTS, item)
    for share in _CAP_SHARES:
        characters = share * len(item.text)
        value = rounded_down(characters / knobs[0].characters) if knobs else 0
        if knobs and knobs[0].steps[0] <= value < (present[knobs[0]] or math.inf):
            wanted = present.having({knobs[0]: value})
            fix = _changing(run, Remedy.CAP_RESULTS, general, present, wanted, grave=False)
        else:  # the harness has no limit that goes so low, so what if the tool itself returned less?
            caps = {**dict(present[TOOL_CAPS]), item.tool: rounded_down(characters)}
            wanted = settings_of(run).having({TOOL_CAPS: caps})
            fix = Fix(f"{general} Try {caps[item.tool]:,} characters at most.", {TOOL_CAPS.name: wanted[TOOL_CAPS]})
        if not fix.changes:
            return fix
        capped = simulate(run, wanted)
        saving = 1 - capped.totals.input_tokens / run.totals.input_tokens
        if saving < _LEAST_CAP_SAVING:
            return Fix(general)
        if all(in_view(capped, seen)):
            outcome = f"In a simulation, this saves {saving:.0%} of the input and hides no fact that the run used."
            return Fix(" ".join([fix.text, outcome, *version_caveats(run, wanted)]), fix.changes)
    return Fix(f"{general} In a simulation, merely cutting the result short hides facts that the run used.")


def version_caveats(run: Inspection, settings: Settings) -> list[str]:
    """How the knobs that differ from the recording's may act otherwise in its version of the harness."""
    recorded, caveats = settings_of(run.recorded), run.harness.caveats
    moved = [knob.name for knob in settings.knobs if knob.name in caveats and settings[knob] != recorded[knob]]
    return [text for name in moved if (text := caveats[name](run.session.harness_version))]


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
    return policy in (*run.harness.policies, *installed_policies()) or bool(policy.serves or policy.source)


def own_function_advice(run: Inspection) -> str:
    """How to try the user's own compaction here; empty unless the run was compacted by code that may be theirs."""
    if run.harness.name and not recorded_script(run.session):
        return ""
    if not detected(run).compacted or is_theirs(run, settings_in_force(run.recorded).description):
        return ""
    policy = shlex.quote(function_pattern(run.session))
    return (
        f"To simulate and tune your own function, name it with --policy {policy}; "
        "it is given Chat Completions dicts, and its keyword parameters become settings."
    )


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


def _remedied(run: Inspection, present: Settings, remedy: Remedy, item: TrackedItem | None) -> Settings:
    """The present settings if none carries the remedy out."""
    if remedy is Remedy.COMPACT_EARLIER:
        return _compacting_earlier(run, present)
    knobs = _serving(run, present, remedy, item)
    if remedy in _KEEPING_MORE:
        return _keeping_more(run, present, knobs)
    if not knobs:
        return present
    knob = knobs[0]
    if remedy is Remedy.LONGER_CACHE:
        return present.having({knob: knob.steps[-1]})
    if remedy is Remedy.STOP_REUSE:
        others = [tool for tool in run.tools_called if present.reuses(tool) and item and tool != item.tool]
        return present.having({knob: others})
    return present.having({knob: 2 * present[knob]}) if present[knob] else present  # a result's limit is raised


def _serving(run: Inspection, present: Settings, remedy: Remedy, item: TrackedItem | None) -> list[Knob]:
    """The knobs for a remedy. Those that go with any policy are real only where the harness takes our own policies."""
    takes_ours = any(knob.flag for policy in run.harness.policies for knob in policy.knobs)
    knobs = present.knobs if takes_ours else present.description.knobs
    tool = item.tool if item else None
    return [knob for knob in knobs if remedy in knob.remedies and (not knob.tools or tool in knob.tools)]


def _keeping_more(run: Inspection, present: Settings, knobs: list[Knob]) -> Settings:
    """The tuned knobs, and those that serve the remedy, as high as the window allows. None is lowered."""
    limit, policy = input_limit(run), present.description
    sized = [knob for knob in (*policy.tuned, *knobs) if knob.counts or knob.characters or knob.billed]
    ceilings = {knob: ceiling(run, present, knob, limit) for knob in sized if present[knob] is not None}
    raised = {knob: value for knob, value in ceilings.items() if value > present[knob]}
    return present.having({**policy.safeguards, **raised})


def _compacting_earlier(run: Inspection, present: Settings) -> Settings:
    if present.description in (FULL, RECORDED):
        usable = (policy for policy in run.harness.policies if policy.tuned and policy.is_offered)
        first = next(usable, None)
        return generous(run, present.under(first), input_limit(run)) if first else present
    lower = generous(run, present, min(input_limit(run), run.totals.peak_input_tokens), _EARLIER_SHARE)
    return present.having({knob: lower[knob] for knob in keeping_more_at(present, lower)})


def keeping_more_at(settings: Settings, others: Settings) -> list[Knob]:
    """The tuned numbers at which the first settings keep more than the others. One that is unset keeps all."""
    numbers = settings.description.tuned_numbers
    return [knob for knob in numbers if settings[knob] is None or settings[knob] > others[knob]]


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
    return f"unset {knob.name}" if new is None else f"set {knob.name} to {value_in_words(new)}"


def value_in_words(value: Any) -> str:
    if value is None:
        return "nothing"
    if type(value) is int:
        return f"{value:,}"
    return repr(list(value) if isinstance(value, tuple) else value)
