"""The tuner's advice in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sessions.analysis.inspection import Inspection
from sessions.analysis.totals import known_sum
from sessions.diagnosis.findings import Finding, find, problems
from sessions.diagnosis.findings.caching import cache_breaks
from sessions.diagnosis.remedies import (
    general_words,
    is_theirs,
    own_function_advice,
    settings_in_force,
    value_in_words,
)
from sessions.diagnosis.tuning.judging import Candidate, Judge, curable_problems
from sessions.diagnosis.tuning.search import Search
from sessions.policies.own import FULL
from sessions.policies.settings import TOOL_CAPS, Settings
from sessions.remedy import Remedy
from sessions.simulation import Simulation, detected
from sessions.words import counted, dollars, listed


def advice_for(judge: Judge, search: Search, best: Candidate) -> str:
    return " ".join(filter(None, [*_advice(judge, search, best), _own_function(judge, search)]))


def _advice(judge: Judge, search: Search, best: Candidate) -> Iterator[str]:
    recorded, runs = judge.recorded, judge.runs
    subject = "the run keeps" if len(runs) == 1 else f"the {len(runs):,} runs keep"
    yield search.unlike_recording
    if search.is_idle:
        yield "Here it changes no message, so there is nothing to tune. Have it take dicts, or --set it to keep less."
        return
    if best is recorded:
        yield from _keep_what_you_have(judge, search)
        return
    yield _change(judge, best)
    if best is search.cure():
        yield from _cures(judge, best)
    yield _agent(runs[0])
    yield (
        f"With it {subject} {_facts(best)} for {_expense(best)}; "
        f"as recorded, {recorded.kept:,} for {_recorded_expense(judge)}."
    )
    if len(runs) == 1 and search.failed and runs[0].answer is None:
        yield "Both are for the work up to where the run stopped; one that finishes does more, and costs more."
    if search.failed and best in search.roomy and best.settings.description is not FULL:
        limit = "--max-input" if judge.wishes.max_input else "the window"
        yield f"A run that goes wrong shows only part of what it needs, so this is the most that fits {limit}."
    elif best.kept < recorded.kept:
        yield f"A summary would have to carry {counted(recorded.kept - best.kept, 'more fact')}."
    if best.untested or (best in search.lean and best.input_tokens < recorded.input_tokens):
        yield "A trace shows only what the model quoted or fetched again; watch whatever else must stay."
    elif not search.troubled:
        yield from _untested_saving(judge, search, best)


def _agent(run: Inspection) -> str:
    """Whose settings the advice is for, where that may not be every agent's."""
    if not (thread := detected(run).agent):
        return ""
    tools = Counter(use.call.name for use in run.transcript(thread).tool_uses)
    calling = f", which calls {listed([name for name, _ in tools.most_common(2)])}" if tools else ""
    return f'Change the agent of "{thread}"{calling}; the figures are for changing every agent alike.'


def _untested_saving(judge: Judge, search: Search, best: Candidate) -> Iterator[str]:
    saving = search.saving(untested=True)
    if saving and saving.expense < best.expense:
        live = "" if saving.first_change is None else f", or rerun with it and --live-from {saving.first_change + 1}"
        yield (
            f"Untested: {_values(saving, judge.recorded)} would take {_expense(saving)}, but it hides what the model "
            f"may have used without quoting it. To test it, --watch what must stay in view{live}."
        )


def _own_function(judge: Judge, search: Search) -> str:
    policy = search.present.description
    return "" if policy is FULL or policy.source else own_function_advice(judge.runs[0])


def _values(candidate: Candidate, recorded: Candidate) -> str:
    settings = candidate.settings
    if caps := caps_in_words(candidate, recorded):
        return f"having {caps}"
    tuned = [knob for knob in settings.description.tuned_numbers if settings[knob] is not None]
    knobs = [knob for knob in settings.knobs if knob not in tuned and settings[knob] != recorded.settings[knob]]
    return f"{candidate.policy} with {listed([f'{knob.name}={settings[knob]}' for knob in (*tuned, *knobs)])}"


def caps_in_words(candidate: Candidate, recorded: Candidate) -> str:
    """What the tools would return, if nothing else is changed."""
    caps, before = candidate.settings[TOOL_CAPS], recorded.settings
    if not caps or candidate.settings != before.having({TOOL_CAPS: caps}):
        return ""
    return listed([f"{tool} return at most {chars:,} characters" for tool, chars in caps])


def _cures(judge: Judge, best: Candidate) -> Iterator[str]:
    """What the advice cures is read off its simulation, and so is what it does not."""
    troubled = [run for run, own in zip(judge.runs, judge.problems, strict=True) if own]
    simulations = (Simulation(run, best.settings) for run in troubled)
    remaining = {each.cause: each for simulation in simulations for each in curable_problems(simulation)}
    found = [each for own in judge.problems for each in own]
    if cured := [each for each in found if each.cause not in remaining]:
        yield f"That cures {_titles(cured)}."
    elif not found and not best.unwatched:
        yield f"That cures {_trouble(judge)}."
    else:
        yield "That is the best that its settings can do."
    if left := next(iter(remaining.values()), None):
        assert left.remedy
        yield f"It would still have {_titles([left])}. {general_words(judge.runs[0], left.remedy)}"
    elif best.unwatched:
        yield "A watched phrase would still be lost."


def _titles(findings: Sequence[Finding]) -> str:
    titles = Counter(finding.title for finding in findings)
    return listed([f'"{title}"' for title, _ in titles.most_common(2)])


def _change(judge: Judge, best: Candidate) -> str:
    run, policy = judge.runs[0], best.settings.description
    present = settings_in_force(run)
    if policy.source:  # the user says that this is what the run had
        present = Settings(policy)
    if caps := caps_in_words(best, judge.recorded):
        return f"Have {caps}."
    if policy is FULL:
        return "Turn compaction off."
    same = policy is present.description
    moved = [
        knob for knob in policy.knobs if best.settings[knob] != present[knob] or (not same and knob in policy.tuned)
    ]
    values = listed([f"{knob.name} to {value_in_words(best.settings[knob])} {knob.unit}".rstrip() for knob in moved])
    if not same:
        lacking = "" if is_theirs(run, policy) else ", which you would have to write"
        return f"Use {policy.name}{lacking}: {policy.help}. Set {values}."
    if not is_theirs(run, policy):
        return f"The run behaves like the {policy.name} policy. In its terms, set {values or 'nothing else'}."
    return f"Set {values}." if values else f"Use {policy.name} throughout."


def _keep_what_you_have(judge: Judge, search: Search) -> Iterator[str]:
    run, recorded = judge.runs[0], judge.recorded
    if search.troubled and len(judge.runs) == 1:
        yield f"No value of its settings cures {_trouble(judge)}."
        first = next(iter(judge.problems[0] or problems(run)), None)
        yield general_words(run, first.remedy) if first and first.remedy else "Have the tools return less."
    elif len(judge.runs) == 1 and problems(run):
        first = find(run)[0]
        yield f'Keep your settings, and first fix "{first.title}", which is no matter of compaction. {first.fix}'
    else:
        yield "Keep what you have: nothing tried is known to save enough without losing a needed fact."
    yield f"As recorded: {_facts(recorded)} for {_recorded_expense(judge)}."
    if not (search.troubled or problems(run)):
        yield from _untested_saving(judge, search, recorded)
        if (longer := search.longer_cache()) and any(each.remedy is Remedy.LONGER_CACHE for each in cache_breaks(run)):
            yield f"A longer cache would miss less after pauses, but its writes cost more: {_expense(longer)} in all."
    if len(judge.runs) == 1 and not search.troubled and run.transcript(run.main).compacted and not judge.wishes.watch:
        yield "If the agent forgot something, watch its words."
    if not search.policies and not judge.wishes.all_policies:
        yours = "Try" if _own_function(judge, search) else "Name yours with --policy FILE.py:FUNCTION, or try"
        yield f"No settings of this harness are known. {yours} --all-policies."


def _trouble(judge: Judge) -> str:
    if found := [finding for own in judge.problems for finding in own]:
        return _titles(found)
    if judge.recorded.unwatched:
        return "the loss of a watched phrase"
    return f"the call of {judge.recorded.peak:,} tokens, which is over the limit"


def _facts(candidate: Candidate) -> str:
    return f"{candidate.kept:,} of {counted(candidate.needed, 'needed fact')}"


def _recorded_expense(judge: Judge) -> str:
    cost = real_cost(judge.runs, judge.recorded)
    return _expense(judge.recorded) + (f" with the best-case cache (really {cost})" if cost else "")


def real_cost(runs: Sequence[Inspection], recorded: Candidate) -> str:
    """What the runs' reports say that they cost; empty if the best-case cache comes to the same."""
    cost = dollars(known_sum(run.totals.cost_usd for run in runs), recorded.cost_is_floor)
    return "" if cost == dollars(recorded.cost_usd, recorded.cost_is_floor) else cost


def _expense(candidate: Candidate) -> str:
    if candidate.cost_usd is None:
        return f"{candidate.input_tokens:,} input tokens"
    return dollars(candidate.cost_usd, candidate.cost_is_floor)
