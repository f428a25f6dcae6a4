"""opencode."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.harnesses.harness import CUT, CutMarker, Harness
from sessions.harnesses.launch import Client, Launch, Via, merged, settings_in, table
from sessions.model import Envelope, ToolResult
from sessions.policies import kinds
from sessions.policies.clues import Clues
from sessions.policies.description import Policy
from sessions.policies.mechanisms.auto_compact import AutoCompacting, is_over, summary_remedies
from sessions.policies.settings import Settings
from sessions.remedy import Remedy

_REPLY_TOKENS = 32_000
"""It compacts this far below the limit, or by the request's most output if that is less."""

CONTEXT = kinds.context_limit(
    "limit.context",
    None,
    "It compacts up to 32,000 tokens below this; unset, below the model's window.",
    least_advised=100_000,
)
OUTPUT_BYTES = kinds.result_chars("tool_output.max_bytes", 51_200, "A longer result is cut.", label="result bytes")


class OpencodeCompacting(AutoCompacting):
    counts_new = False

    def limit(self, window: int | None) -> int | None:
        context = self.settings[CONTEXT] or window
        return context and max(1, context - _reserve(self.surroundings.envelope))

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


def _reserve(envelope: Envelope) -> int:
    most = (envelope.fields.get(name) for name in ("max_tokens", "max_output_tokens", "max_completion_tokens"))
    return min([_REPLY_TOKENS, *(tokens for tokens in most if isinstance(tokens, int))])


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    if limits := OpencodeCompacting.limits(clues):
        reserve = _reserve(clues.calls[-1].call.envelope)
        if not (clues.window and OpencodeCompacting.explains(limits, clues.window - reserve)):
            yield {CONTEXT.name: range(limits.start + reserve, limits.stop + reserve)}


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
    build=OpencodeCompacting,
    knobs=(CONTEXT, OUTPUT_BYTES),
    guess=_guess,
    tuned=(CONTEXT,),
    code=_code,
    always_on=True,
)


_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_SDK_VARIABLES = {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/v1", "OPENAI_BASE_URL": "https://api.openai.com/v1"}
_NOT_IN_CATALOGUE = {
    "google": "https://generativelanguage.googleapis.com/v1beta",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "xai": "https://api.x.ai/v1",
}
"""The addresses that only a provider's SDK knows."""


def _redirect(launch: Launch, via: Via) -> Launch:
    """Naming a provider in its config turns that provider on, so only those in use are named."""
    present = launch.environment
    inline = settings_in(present.get(_INLINE_CONFIG, ""))
    config = merged(*map(settings_in, _config_files(launch)), inline)
    catalogue = settings_in(launch.folder("XDG_CACHE_HOME", ".cache") / "opencode/models.json")
    providers = {}
    for name in _providers_in_use(launch, config):
        own = table(config, "provider", name)
        address = table(own, "options").get("baseURL") or own.get("api") or table(catalogue, name).get("api")
        address = re.sub(r"\{env:(\w+)\}", lambda found: present.get(found[1], ""), str(address or ""))
        address = address or _NOT_IN_CATALOGUE.get(name, "")
        if address.startswith("http") and "{" not in address:
            providers[name] = {"options": {"baseURL": via(address)}}
    variables = {name: via(present.get(name) or default) for name, default in _SDK_VARIABLES.items()}
    return launch.with_variables({**variables, _INLINE_CONFIG: json.dumps(merged(inline, {"provider": providers}))})


def _config_files(launch: Launch) -> list[Path]:
    """In the order in which they override one another."""
    names = ("opencode.json", "opencode.jsonc")
    user = launch.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    files = [user / name for name in ("config.json", *names)]
    if given := launch.environment.get("OPENCODE_CONFIG"):
        files.append(launch.directory / given)
    upward = launch.folders_upward
    root = next((depth for depth, folder in enumerate(upward) if (folder / ".git").exists()), len(upward))
    project = upward[root::-1]
    folders = [
        *project,
        *(folder / ".opencode" for folder in project),
        launch.folder("OPENCODE_CONFIG_DIR", ".opencode"),
    ]
    return [*files, *(folder / name for folder in folders for name in names)]


def _providers_in_use(launch: Launch, config: dict[str, Any]) -> list[str]:
    models = [config.get("model"), config.get("small_model"), *(each for _, each in launch.values_of("-m", "--model"))]
    signed_in = settings_in(launch.folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json")
    names = [*table(config, "provider"), *signed_in, *(str(model).partition("/")[0] for model in models if model)]
    return list(dict.fromkeys(names))


HARNESS = Harness(
    name="opencode",
    title="opencode",
    client=Client("opencode", _redirect),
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
    remedies={
        **summary_remedies("AGENTS.md", "/compact or /new"),
        Remedy.LIGHTER_START: "Shorten any AGENTS.md, and turn off the MCP servers that you do not use.",
    },
)
