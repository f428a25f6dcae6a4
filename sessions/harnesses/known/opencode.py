"""opencode."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from sessions.harnesses.harness import CUT, CutMarker, Harness
from sessions.model import ToolResult
from sessions.policies import sizes
from sessions.policies.clues import Clues
from sessions.policies.description import CHARS, HISTORY_REMEDIES, RESULT_REMEDIES, TOKENS, Knob, Policy
from sessions.policies.mechanisms.auto_compact import AutoCompacting, is_over
from sessions.policies.settings import Settings

_REPLY_TOKENS = 32_000
"""It compacts this far below the limit, or by the model's most output if that is less."""

CONTEXT = Knob(
    "limit.context",
    None,
    "It compacts 32,000 tokens below this; unset, below the model's window.",
    steps=tuple(step for step in TOKENS if step > _REPLY_TOKENS),
    optional=True,
    remedies=HISTORY_REMEDIES,
    counts=sizes.approximate,
    least_advised=100_000,
)
OUTPUT_BYTES = Knob(
    "tool_output.max_bytes",
    51_200,
    "A longer result is cut.",
    steps=CHARS,
    label="result bytes",
    remedies=RESULT_REMEDIES,
    characters=1,
)


class Compacting(AutoCompacting):
    counts_new = False

    def limit(self, window: int | None) -> int | None:
        context = self.settings[CONTEXT] or window
        return context and max(1, context - _REPLY_TOKENS)

    def arriving(self, result: ToolResult) -> ToolResult:
        keep = self.settings[OUTPUT_BYTES]
        if not is_over(result, keep):
            return result
        if result.name == "bash":
            return replace(
                result, text=f"...output truncated...\n\nFull output saved to: a file\n\n{result.text[-keep:]}"
            )
        marker = f"...{len(result.text) - keep} bytes truncated...\n\nThe tool call succeeded, and its output was cut."
        return replace(result, text=f"{result.text[:keep]}\n\n{marker}")


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    values: dict[str, Any] = {}
    limits = Compacting.limits(clues)
    if limits and not (clues.window and Compacting.is_due(limits[-1], clues.window - _REPLY_TOKENS)):
        values[CONTEXT.name] = range(max(CONTEXT.steps[0], limits.start + _REPLY_TOKENS), limits.stop + _REPLY_TOKENS)
    yield values


def _code(settings: Settings) -> str:
    configuration: dict[str, Any] = {}
    if context := settings[CONTEXT]:
        configuration["provider"] = {"PROVIDER": {"models": {"MODEL": {"limit": {"context": context}}}}}
    if settings[OUTPUT_BYTES] != OUTPUT_BYTES.default:
        configuration["tool_output"] = {"max_bytes": settings[OUTPUT_BYTES]}
    return f"In opencode.json: {json.dumps(configuration)}"


POLICY = Policy(
    name="opencode",
    help="results are capped as they arrive, and a summary replaces the conversation at a limit",
    build=Compacting,
    knobs=(CONTEXT, OUTPUT_BYTES),
    guess=_guess,
    tuned=(CONTEXT,),
    code=_code,
    always_on=True,
)


HARNESS = Harness(
    name="opencode",
    title="opencode",
    client_names=("opencode",),
    prompt_signs=("You are OpenCode, ", "You are opencode, ", "You output ONLY a thread title"),
    openings={"Continue if you have next steps, or stop and ask for clarification": "injected"},
    summary_requests=(
        "You are a context summarization agent",
        "Provide a detailed prompt for continuing our conversation above",
    ),
    side_requests=("You are a title generator. You output ONLY a thread title",),
    cut_markers=(
        CutMarker(r"\.\.\.output truncated\.\.\.(?=\s+Full output saved to: )", ("start",)),
        CutMarker(rf"\.\.\.{CUT} (?P<unit>line|byte)s truncated\.\.\.(?=\s+The tool call succeeded)", ("start", "end")),
        CutMarker(r"\(Output capped at \d+ ?KB\. Showing lines", ("end",)),
    ),
    noise=(r"(?<=tool-output/)\w+", r'(?<=<task id=")\w+'),
    failures=(r"<shell_metadata>\n\w+ tool terminated command after exceeding timeout",),
    policies=(POLICY,),
)
