"""Search for the cheapest settings that keep what a run needed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sessions.analysis.facts import in_view, needed
from sessions.analysis.inspection import Inspection
from sessions.errors import InputError
from sessions.metering.figures import Figures
from sessions.model import View
from sessions.policies.settings import KNOBS, Settings
from sessions.simulation import Simulation, settings_of, simulate
from sessions.words import counted, dollars

HEADROOM = 1.25
"""An advised size or count is this much above the least that worked, since the next run will differ."""
UNFINISHED_HEADROOM = 3
"""For counts, when the run stopped before its answer and so never showed how many steps it needs."""
WINDOW_SHARE = 0.9
MOST_LOSSY = 8

_LEAST = {"keep_results": 3, "window_messages": 6, "keep_result_chars": 400}
"""A model reads more than it quotes, so no run is evidence for less than this."""
_STOPS = {knob.field: knob.stops for knob in KNOBS}


@dataclass(frozen=True)
class Candidate:
    """Figures leave out the re-reads that these settings make needless, and assume the best-case cache."""

    settings: Settings
    flags: list[str]
    cost_usd: float | None
    input_tokens: int
    cached_tokens: int
    peak: int
    kept: int
    needed: int
    fits: bool
    """Every call leaves a tenth of the model's window free."""

    @property
    def ok(self) -> bool:
        return self.fits and self.kept == self.needed

    @property
    def expense(self) -> float:
        """The cost; without a price, tokens with cached ones at a tenth."""
        return self.input_tokens - 0.9 * self.cached_tokens if self.cost_usd is None else self.cost_usd


@dataclass(frozen=True)
class Tuning:
    best: Candidate
    recorded: Candidate
    candidates: list[Candidate]
    """The best; the others that keep everything, cheapest first; then the cheapest way to keep each lesser number."""
    advice: str

    @property
    def listed(self) -> list[Candidate]:
        """The candidates, with the recording second."""
        others = (each for each in self.candidates[1:] if each.settings != self.recorded.settings)
        return [self.best, *([self.recorded] if self.recorded is not self.best else []), *others]


def tune(run: Inspection, watch: Sequence[str] = (), progress: Callable[[int, int], object] | None = None) -> Tuning:
    recorded = run.recorded
    if not any(not call.view_missing for call in recorded.session.calls):
        raise InputError(f"{recorded.session.path}: the trace holds no messages, so there is nothing to tune")
    search = _Search(recorded, watch)
    as_recorded = search.judge(settings_of(recorded))
    advisable = [search.judge(replace(settings_of(recorded), policy="full", keep_facts=False))]
    families = list(_families(recorded, advisable[0].peak))
    for done, (settings, field) in enumerate(families):
        if progress:
            progress(done, len(families))
        advisable.append(search.least(settings, field))
    if progress:
        progress(len(families), len(families))
    if as_recorded.ok and recorded.answer is not None:
        advisable.insert(1, as_recorded)

    # The first of equals wins, and a saving under 1% is none, so compaction has to earn its place.
    top = max((candidate.fits, candidate.kept) for candidate in advisable)
    equals = [candidate for candidate in advisable if (candidate.fits, candidate.kept) == top]
    cheapest = min(candidate.expense for candidate in equals)
    best = next(candidate for candidate in equals if candidate.expense <= cheapest * 1.01)
    # Of settings that send the same, such as all that never start to compact, the plainest stands for the rest.
    shown = {(c.input_tokens, c.expense, c.kept): c for c in [*search.failed(), *reversed(advisable), best]}
    ranked = sorted(shown.values(), key=lambda c: (c is not best, not c.fits, -c.kept, c.expense))
    lossy: dict[int, Candidate] = {}
    for candidate in ranked[1:]:
        if not candidate.ok and len(lossy) < MOST_LOSSY:
            lossy.setdefault(candidate.kept, candidate)
    candidates = [best, *(candidate for candidate in ranked[1:] if candidate.ok), *lossy.values()]
    return Tuning(best, as_recorded, candidates, _advice(best, as_recorded, advisable[0], recorded.answer is not None))


def _families(recorded: Inspection, peak: int) -> Iterator[tuple[Settings, str]]:
    """Starting points, each with the one field to search: more of it never loses a fact."""
    base = replace(settings_of(recorded), max_tokens=None, keep_facts=False, trigger_tokens=0)
    results = max(len(recorded.transcript(name).tool_uses) for name in recorded.session.threads)
    window = min((figures.window for figures in recorded.figures if figures.window), default=peak)
    half = max(1000, round(min(peak, window) // 2, -3))
    yield replace(base, policy="ledger"), "keep_result_chars"
    for threshold in sorted({6, min(50, max(6, results // 2))}):
        yield replace(base, policy="auto", after_tool_results=threshold), "keep_result_chars"
    for trigger in (0, half):
        yield replace(base, policy="clear", trigger_tokens=trigger), "keep_results"
    yield replace(base, policy="clear", keep_facts=True), "keep_results"
    yield replace(base, policy="offload", keep_result_chars=2000), "keep_results"
    yield replace(base, policy="window"), "window_messages"
    yield replace(base, policy="facts"), "keep_results"
    yield replace(base, policy="summarize", trigger_tokens=half, keep_facts=True), "keep_results"


class _Search:
    def __init__(self, recorded: Inspection, watch: Sequence[str]) -> None:
        self._recorded, self._watch = recorded, watch
        for phrase in watch:
            if set(recorded.watch(phrase)) == {"not yet"}:
                raise InputError(f"{phrase!r} is nowhere in this trace, so no setting can keep it in view")
        self._facts = needed(recorded)
        self._judged: dict[Settings, Candidate] = {}

    def least(self, settings: Settings, field: str) -> Candidate:
        """The least value of a field that keeps everything, plus headroom; failing that, the most that fits."""
        stops = self._useful_stops(field)

        def at(value: int) -> Candidate:
            return self.judge(replace(settings, **{field: value}))  # type: ignore[arg-type]

        found = bisect_left(stops, True, key=lambda value: at(value).kept == at(value).needed or not at(value).fits)
        if found == len(stops):
            return at(stops[-1])
        if not at(stops[found]).fits:
            return at(stops[max(0, found - 1)])
        unfinished = self._recorded.answer is None and field != "keep_result_chars"
        wanted = max(stops[found] * (UNFINISHED_HEADROOM if unfinished else HEADROOM), _LEAST.get(field, 0))
        roomy = at(next((stop for stop in _STOPS[field] if stop >= wanted), round(wanted)))
        return roomy if roomy.fits else at(stops[found])

    def _useful_stops(self, field: str) -> list[int]:
        """Values up to the first that changes nothing more in this run."""
        threads = self._recorded.session.threads
        if field == "keep_result_chars":
            most = max((len(item.text) for name in threads for item in self._recorded.items(name).all), default=0)
        else:
            most = max(len(at_call.history) for name in threads for at_call in self._recorded.transcript(name).at_calls)
        stops = [stop for stop in _STOPS[field] if stop]
        stops = [*stops[: bisect_left(stops, most) + 1], *([most] if most > stops[-1] else [])]
        if field != "keep_result_chars" and self._too_long:  # the longer a sliding window, the slower to simulate
            size = len if field == "window_messages" else _results_at_most
            del stops[max(1, bisect_left(stops, min(map(size, self._too_long)))) :]
        return stops

    @cached_property
    def _too_long(self) -> list[View]:
        """Each thread's first history that does not fit. No setting that keeps all of one can."""
        full = simulate(self._recorded, {"policy": "full", "keep_facts": False})
        firsts = (
            next((i for i in own.indexes if not _fits(full.figures[i])), None) for own in full.session.threads.values()
        )
        return [full.session.calls[index].view for index in firsts if index is not None]

    def failed(self) -> list[Candidate]:
        return [candidate for candidate in self._judged.values() if not candidate.ok]

    def judge(self, settings: Settings) -> Candidate:
        if settings not in self._judged:
            simulation = simulate(self._recorded, settings)
            totals, kept = simulation.totals_without_needless, list(self._kept(simulation))
            self._judged[settings] = Candidate(
                settings=settings,
                flags=settings.flags(settings_of(self._recorded)),
                cost_usd=totals.modelled_cost_usd,
                input_tokens=totals.input_tokens,
                cached_tokens=totals.cache_read_tokens,
                peak=totals.peak_input_tokens,
                kept=sum(kept),
                needed=len(kept),
                fits=all(map(_fits, simulation.figures)),
            )
        return self._judged[settings]

    def _kept(self, simulation: Simulation) -> Iterator[bool]:
        yield from in_view(simulation, self._facts)
        for phrase in self._watch:
            yield not simulation.lost(phrase)


def _fits(figures: Figures) -> bool:
    return not figures.window or figures.input_tokens <= figures.window * WINDOW_SHARE


def _results_at_most(history: View) -> int:
    """Some policies count a step without results as one."""
    return sum(len(message.results) or not message.tool_calls for message in history)


def _advice(best: Candidate, recorded: Candidate, full: Candidate, answered: bool) -> str:
    def expense(candidate: Candidate) -> str:
        return f"{candidate.input_tokens:,} input tokens" if candidate.cost_usd is None else dollars(candidate.cost_usd)

    keeps = f"keeps {best.kept:,} of {counted(best.needed, 'needed fact')}"
    if best.settings == recorded.settings and best.settings.policy != "full":
        opening = f"The recorded settings are already the best found: the run {keeps} for {expense(best)}."
    elif best.settings.policy == "full":
        opening = f"No compaction is best for this run. Sending everything {keeps} for {expense(best)}."
    else:
        opening = f"Use {' '.join(best.flags)}. It {keeps} for {expense(best)}."
    sentences = [opening]
    if not best.fits:
        sentences.append("No setting tried leaves a tenth of the model's window free; have the tools return less.")
    elif not best.ok:
        sentences.append("No setting tried both fits the window and keeps them all.")
    if best.settings != recorded.settings:
        cheaper = "is cheaper, but " * (recorded.expense < best.expense)
        sentences.append(f"As recorded, the run {cheaper}keeps {recorded.kept:,} for {expense(recorded)}.")
    if best is not full and full.settings != recorded.settings:
        sentences.append(f"Without compaction it {f'takes {expense(full)}' if full.fits else 'outgrows the window'}.")
    if best is not full and best.input_tokens < full.input_tokens:
        sentences.append("A trace shows only what the model quoted or fetched again; watch whatever else must stay.")
    if not answered:
        sentences.append("This run never answered, so one that does may take more steps and cost more.")
    return " ".join(sentences)
