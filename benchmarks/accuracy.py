"""`python -m benchmarks.accuracy FOLDER...`: the token formulas against the input that providers billed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import click

from sessions.catalog import tokens
from sessions.errors import TraceError
from sessions.formats import load
from sessions.metering.blocks import BlockCounter
from sessions.metering.counter import TokenCounter
from sessions.metering.formulas import formula_for
from sessions.metering.steps import BilledSizes
from sessions.model import Call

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
    calls = [call for folder in folders for call in _calls(folder)]
    click.echo("\n".join([*_formulas(calls), "", *_sampling(calls)]))


def _calls(folder: Path) -> Iterator[Call]:
    for path in sorted(folder.rglob("*.jsonl")):
        try:
            yield from load(path).calls
        except TraceError as error:
            click.echo(error, err=True)


def _formulas(calls: Iterable[Call]) -> Iterator[str]:
    """Over the requests that the file holds whole and as text."""
    pairs = {api: list[tuple[int, int]]() for api in _NAMES}
    for call in calls:
        billed, api = call.usage and call.usage.input_tokens, call.envelope.api
        formula = formula_for(call.model or call.envelope.model, api)
        count = TokenCounter(BlockCounter(formula), BilledSizes(keeps_reasoning=False)).count(call)
        if billed and count.complete and not (call.error or call.passes):
            foreign = api.startswith("openai") and urlsplit(call.envelope.url).hostname not in ("api.openai.com", None)
            pairs["" if foreign else api].append((abs(count.total - billed), billed))
    yield "| API | Calls | Exact | Within 2% or 5 tokens | Median error |\n|---|--:|--:|--:|--:|"
    for api, own in pairs.items():
        if own:
            exact = sum(not miss for miss, _ in own) / len(own)
            near = sum(miss <= max(5, 0.02 * billed) for miss, billed in own) / len(own)
            error = median(miss / billed for miss, billed in own)
            yield f"| {_NAMES[api]} | {len(own)} | {exact:.0%} | {near:.0%} | {error:.1%} |"


def _sampling(calls: Iterable[Call]) -> Iterator[str]:
    texts = {result.text for call in calls for message in call.view for result in message.results}
    if pairs := [(tokens.estimate(text), tokens.count(text)) for text in texts if len(text) > tokens.SAMPLED_FROM]:
        errors = sorted(abs(estimate / count - 1) for estimate, count in pairs)
        estimated, counted = map(sum, zip(*pairs, strict=True))
        yield (
            f"Sampling {len(pairs):,} long results: median error {median(errors):.1%}, 95th percentile "
            f"{errors[len(errors) * 95 // 100]:.0%}, error of their sum {abs(estimated / counted - 1):.1%}."
        )


if __name__ == "__main__":
    main()
