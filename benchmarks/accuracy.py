"""`python -m benchmarks.accuracy FOLDER...`: the token formulas against the input that providers billed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import click
from msgspec.structs import replace

from sessions.analysis.inspection import Inspection
from sessions.catalog import tokens
from sessions.errors import TraceError
from sessions.formats import load
from sessions.metering.bills import reported_input
from sessions.metering.blocks import BlockCounter
from sessions.metering.cache import fit
from sessions.metering.counter import TokenCounter
from sessions.metering.formulas import formula_for
from sessions.metering.meter import Meter
from sessions.metering.steps import BilledSizes
from sessions.model import Call, Session

_NAMES = {
    "openai-chat": "OpenAI Chat Completions",
    "openai-responses": "OpenAI Responses",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "bedrock-converse": "Bedrock Converse",
    "": "Other hosts, through OpenAI's APIs",
}


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    """Print the accuracy figures of docs/figures.md for the traces in these folders."""
    sessions = [session for folder in folders for session in _sessions(folder)]
    calls = [call for session in sessions for call in session.calls]
    sent = [call for session in sessions if session.exact for call in session.calls]
    click.echo("\n".join([*_formulas(sent), "", *_sampling(calls), *_hidden_steps(sessions), *_cache_fit(sessions)]))


def _sessions(folder: Path) -> Iterator[Session]:
    for path in sorted(folder.rglob("*.jsonl*")):
        try:
            yield load(path)
        except TraceError as error:
            click.echo(error, err=True)


def _formulas(calls: Iterable[Call]) -> Iterator[str]:
    """Over the requests that the file holds whole and as text."""
    pairs = {api: list[tuple[int, int]]() for api in _NAMES}
    for call in calls:
        billed, api = call.usage and call.usage.input_tokens, call.envelope.api
        if not (billed and call.envelope.fields):
            continue
        formula = formula_for(call.model or call.envelope.model, api)
        count = TokenCounter(BlockCounter(formula), BilledSizes(keeps_reasoning=False)).count(call)
        if count.complete and not (call.error or call.passes):
            foreign = api.startswith("openai") and urlsplit(call.envelope.url).hostname not in ("api.openai.com", None)
            pairs["" if foreign or api not in pairs else api].append((abs(count.total - billed), billed))
    yield "| API | Calls | Exact | Within 2% or 5 tokens | Median error |\n|---|--:|--:|--:|--:|"
    for api, own in pairs.items():
        if own:
            exact = sum(not miss for miss, _ in own) / len(own)
            near = sum(miss <= max(5, 0.02 * billed) for miss, billed in own) / len(own)
            error = median(miss / billed for miss, billed in own)
            yield f"| {_NAMES[api]} | {len(own)} | {exact:.0%} | {near:.0%} | {error:.1%} |"


def _sampling(calls: Iterable[Call]) -> Iterator[str]:
    messages = {message for call in calls for message in call.view}
    texts = {result.text for message in messages for result in message.results}
    if pairs := [(tokens.estimate(text), tokens.count(text)) for text in texts if len(text) > tokens.SAMPLED_FROM]:
        errors = sorted(abs(estimate / count - 1) for estimate, count in pairs)
        estimated, counted = map(sum, zip(*pairs, strict=True))
        yield (
            f"Sampling {len(pairs):,} long results: median error {median(errors):.1%}, 95th percentile "
            f"{errors[len(errors) * 95 // 100]:.0%}, error of their sum {abs(estimated / counted - 1):.1%}."
        )


def _hidden_steps(sessions: Iterable[Session]) -> Iterator[str]:
    """Hide the usage of every fifth call, and compare the estimate of its step with what was billed."""
    pairs = []
    for session in sessions:
        for thread in session.threads.values():
            calls = [replace(call, usage=None) if at % 5 == 4 else call for at, call in enumerate(thread.calls)]
            figures = Meter().for_recording(replace(session, calls=tuple(calls))).measure(calls)
            for at in range(4, len(calls), 5):
                before = reported_input(calls[at - 1])
                billed = reported_input(thread.calls[at]) - before
                if before and billed >= 500 and not calls[at].view.diff(calls[at - 1].view).removed:
                    pairs.append((figures[at].input_tokens - before, billed))
    if pairs:
        error = median(abs(estimated / billed - 1) for estimated, billed in pairs)
        yield f"Estimating {len(pairs):,} steps of 500 tokens or more without their usage: median error {error:.1%}."


def _cache_fit(sessions: Iterable[Session]) -> Iterator[str]:
    fits = [fitted for session in sessions if (fitted := fit(session.calls, Inspection(session).figures))]
    if calls := sum(fitted.calls for fitted in fits):
        close = sum(fitted.close for fitted in fits)
        yield f"Cache reads modelled within 5% of the input: {close / calls:.1%} of {calls:,} calls."


if __name__ == "__main__":
    main()
