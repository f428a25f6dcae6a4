"""Gemini CLI."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sessions.errors import InputError
from sessions.harnesses.harness import CutMarker, Harness
from sessions.harnesses.launch import Client, Launch, Via, merged, settings_in, table
from sessions.model import ToolResult
from sessions.policies import kinds
from sessions.policies.clues import Clues
from sessions.policies.description import HISTORY_REMEDIES, Knob, Policy, chosen_values
from sessions.policies.mechanisms.auto_compact import AutoCompacting, is_over, summary_remedies
from sessions.policies.mechanisms.caps import head_and_tail
from sessions.policies.settings import Settings
from sessions.remedy import Remedy

_KEPT_SHARE = 0.3
_SHOWN = re.compile(r"Output too large\. Showing first ([\d,]{1,12}) and last ([\d,]{1,12}) characters")

THRESHOLD = Knob(
    "compressionThreshold",
    0.5,
    "The share of the window at which older messages become a summary.",
    "fraction",
    (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    label="compress at",
    remedies=HISTORY_REMEDIES,
)
OUTPUT_CHARS = kinds.result_chars(
    "truncateToolOutputThreshold",
    40_000,
    "A longer shell result keeps its first fifth and its end.",
    label="result chars",
    tools=("run_shell_command",),
)


class GeminiCliCompacting(AutoCompacting):
    opening = "<state_snapshot>\n"
    counts_new = False
    whole_turns = True

    def limit(self, window: int | None) -> int | None:
        return window and int(window * self.settings[THRESHOLD])

    def tail_tokens(self, tokens: int) -> int:
        return int(tokens * _KEPT_SHARE)

    def arriving(self, result: ToolResult) -> ToolResult:
        keep = self.settings[OUTPUT_CHARS]
        if result.name not in OUTPUT_CHARS.tools or not is_over(result, keep):
            return result
        notice = f"Output too large. Showing first {keep // 5:,} and last {keep - keep // 5:,} characters.\n"
        return replace(result, text=notice + head_and_tail(result.text, keep, "\n...\n", head_share=0.2))


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    values: dict[str, Any] = {}
    limits = GeminiCliCompacting.limits(clues)
    if limits and clues.window and int(THRESHOLD.default * clues.window) not in limits:
        shares = (int(limits[-1] / clues.window * 10**digits) / 10**digits for digits in (1, 2, 3, 6))
        values[THRESHOLD.name] = next((share for share in shares if share * clues.window >= limits.start), 1)
    for result in clues.results():
        if shown := _SHOWN.search(result.text, 0, 200):
            values[OUTPUT_CHARS.name] = sum(int(number.replace(",", "") or 0) for number in shown.groups())
    yield values


def _code(settings: Settings) -> str:
    sections = {THRESHOLD.name: "model", OUTPUT_CHARS.name: "tools"}
    chosen = {sections[name]: {name: value} for name, value in chosen_values(settings).items()}
    return f"In .gemini/settings.json: {json.dumps(chosen)}"


POLICY = Policy(
    name="gemini-cli",
    help="shell results are capped as they arrive, and a summary replaces the older part at a limit",
    build=GeminiCliCompacting,
    knobs=(THRESHOLD, OUTPUT_CHARS),
    guess=_guess,
    tuned=(THRESHOLD,),
    code=_code,
    always_on=True,
)


_ADDRESS_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")


def _redirect(launch: Launch, via: Via) -> Launch:
    """Each way of signing in has an address and a variable of its own."""
    home = launch.folder("GEMINI_CLI_HOME", "")
    present = {**_variables_in_file(launch, home), **launch.environment}
    settings = merged(*(settings_in(folder / ".gemini/settings.json") for folder in (home, launch.directory)))
    selected = table(settings, "security", "auth").get("selectedType")
    sign_in = selected or _sign_in_by_variables(present)
    if sign_in == "gemini-api-key" and not selected and launch.values_of("-p", "--prompt"):
        raise InputError(
            "Gemini CLI takes another address only once a way of signing in is selected. Run `gemini` and choose the "
            'API key, or set security.auth.selectedType to "gemini-api-key" in its settings.json'
        )
    if sign_in == "vertex-ai":
        variable = "GOOGLE_VERTEX_BASE_URL"
        default = _vertex_address(present.get("GOOGLE_CLOUD_LOCATION"))
    elif sign_in in ("gemini-api-key", "gateway"):
        variable, default = "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
    else:
        variable, default = "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"
    return launch.with_variables({variable: via(present.get(variable) or default)})


def _sign_in_by_variables(present: dict[str, str]) -> str:
    if present.get("GOOGLE_GENAI_USE_GCA") == "true":
        return "oauth-personal"
    if present.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    return "gemini-api-key" if present.get("GEMINI_API_KEY") or present.get("GOOGLE_GEMINI_BASE_URL") else ""


def _vertex_address(location: str | None) -> str:
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    region = f"{location}-" if location and location.replace("-", "").isalnum() and location != "global" else ""
    return f"https://{region}aiplatform.googleapis.com"


def _variables_in_file(launch: Launch, home: Path) -> dict[str, str]:
    """Those of the nearest .env file. A project that is not trusted must not choose where the user's key goes."""
    from dotenv import dotenv_values

    files = (folder / name for folder in (*launch.folders_upward, home) for name in (".gemini/.env", ".env"))
    file = next((file for file in files if file.is_file()), None)
    if not file:
        return {}
    variables = {name: value for name, value in dotenv_values(file, interpolate=False).items() if value}
    own = [name for name in _ADDRESS_VARIABLES if name in variables and name not in launch.environment]
    if own and file.parent not in (home, home / ".gemini") and not _trusts_folder(launch, home):
        raise InputError(f"{file} sets {own[0]}; first run `gemini` here and trust the folder, or export the variable")
    return variables


def _trusts_folder(launch: Launch, home: Path) -> bool:
    if launch.environment.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    rules = settings_in(home / ".gemini/trustedFolders.json")
    nearest = next((rules[str(folder)] for folder in launch.folders_upward if str(folder) in rules), None)
    return nearest in ("TRUST_FOLDER", "TRUST_PARENT")


HARNESS = Harness(
    name="gemini-cli",
    title="Gemini CLI",
    client=Client("gemini", _redirect),
    formats=("gemini-cli",),
    client_names=("GeminiCLI",),
    prompt_signs=("You are Gemini CLI, ", "You are a specialized Task Routing AI"),
    openings={
        "<state_snapshot>": "summary",
        "<session_context>\nThis is the Gemini CLI": "injected",
        "This is the Gemini CLI. We are setting up the context": "injected",
        "<loaded_context>": "injected",
        "System: Potential loop detected": "injected",
    },
    summary_requests=(
        "distilling chat history into a structured XML <state_snapshot>",
        "generate the <state_snapshot>",
    ),
    side_requests=(
        "You are a specialized Task Routing AI",
        "determine who should logically speak next",
        "conversational AI assistant is stuck in an unproductive",
        "Summarize the user's primary intent or goal in this conversation",
        "Summarize the following tool output to be a maximum of",
        "You are an expert code-editing assistant specializing in debugging",
        "Your task is to analyze a failed edit attempt",
    ),
    cut_markers=(
        CutMarker(r"Output too large\. Showing first [\d,]+ and last [\d,]+ characters", ("start",), own_line=False),
        CutMarker(r"IMPORTANT: The file content has been truncated\.", ("start",), own_line=False),
        CutMarker(r"<tool_output_masked>", ("start",), own_line=False),
    ),
    noise=(r"(?<=Process Group PGID: )\d+", r"(?<=Background PIDs: )[\d, ]+", r"(?<=tool-outputs/)[\w/.-]+"),
    failures=(r"(?m:^Exit Code: -?[1-9]\d*\n(Signal|Background PIDs|Process Group PGID): )",),
    policies=(POLICY,),
    remedies={
        **summary_remedies("GEMINI.md", "/compress or /clear"),
        Remedy.LIGHTER_START: "Shorten any GEMINI.md, and turn off the extensions and MCP servers that you do not use.",
    },
)
