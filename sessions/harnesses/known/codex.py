"""Codex CLI."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sessions.errors import InputError
from sessions.harnesses.harness import CUT, TOTAL, Backend, CutMarker, Harness, StartPart
from sessions.harnesses.launch import Client, Launch, Via, merged, settings_in, table
from sessions.model import ToolCall, ToolResult
from sessions.policies import kinds
from sessions.policies.clues import Clues
from sessions.policies.description import Policy, chosen_values
from sessions.policies.mechanisms.auto_compact import AutoCompacting, is_over, summary_remedies
from sessions.policies.mechanisms.caps import head_and_tail
from sessions.remedy import Remedy

_BACKEND = Backend("chatgpt.com", "/backend-api/codex", "OPENAI_API_KEY", names_tier=False)
_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>\n\n",
    "<user_shell_command>",
    "<user_action>\n  <context>",
    "<skill>\n<name>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<hook_prompt",
    "<recommended_plugins>",
    "<goal_context>",
    "<codex_internal_context",
    "<image name=[Image #",
    "</image>",
)
_SCRIPTED_COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)


def _scripted_command(call: ToolCall) -> str | None:
    """The `exec` tool takes JavaScript, which runs each command as `tools.exec_command({cmd: "…"})`."""
    if call.name != "exec" or not re.search(r"\btools\.(exec|shell)_command\(", call.arguments):
        return None
    return "\n".join(_unescaped(match[2]) for match in _SCRIPTED_COMMAND.finditer(call.arguments)) or None


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"', strict=False))
    except ValueError:  # it has quotation marks or escapes that only JavaScript allows
        return literal


_WINDOW_SHARE = 0.9
_CHARS_PER_LIMIT_TOKEN = 4.8
"""Four characters to a token, and a fifth more as slack."""

COMPACT_LIMIT = kinds.context_limit(
    "model_auto_compact_token_limit",
    None,
    "The size at which it compacts; unset, nine tenths of the window.",
    label="compact at",
    least_advised=50_000,
)
OUTPUT_LIMIT = kinds.result_tokens(
    "tool_output_token_limit", 10_000, "A longer result loses its middle.", label="result tokens"
)


class CodexCompacting(AutoCompacting):
    opening = "Another language model started to solve this problem, and left this summary:\n"
    spares_questions = True

    def limit(self, window: int | None) -> int | None:
        return min(filter(None, (window and int(window * _WINDOW_SHARE), self.settings[COMPACT_LIMIT])), default=None)

    def arriving(self, result: ToolResult) -> ToolResult:
        keep = int(self.settings[OUTPUT_LIMIT] * _CHARS_PER_LIMIT_TOKEN)
        if not is_over(result, keep):
            return result
        marker = f"…{(len(result.text) - keep) // 4} tokens truncated…"
        return replace(result, text=head_and_tail(result.text, keep, marker))


def _guess(clues: Clues) -> Iterator[dict[str, Any]]:
    values: dict[str, Any] = {}
    limits = CodexCompacting.limits(clues)
    if limits and not (clues.window and CodexCompacting.explains(limits, int(clues.window * _WINDOW_SHARE))):
        values[COMPACT_LIMIT.name] = limits
    lengths = [len(result.text) for result in clues.results()]
    cut = [len(result.text) for result in clues.results() if " tokens truncated…" in result.text]
    tokens = int(round(max(lengths, default=0) / _CHARS_PER_LIMIT_TOKEN, -2))
    if len(cut) > 1 and min(cut) > 0.98 * max(lengths) and OUTPUT_LIMIT.steps[0] <= tokens < 0.8 * OUTPUT_LIMIT.default:
        values[OUTPUT_LIMIT.name] = tokens
    yield values


POLICY = Policy(
    name="codex",
    help="results are capped as they arrive, and a summary replaces all but the user's words at a limit",
    build=CodexCompacting,
    knobs=(COMPACT_LIMIT, OUTPUT_LIMIT),
    guess=_guess,
    tuned=(COMPACT_LIMIT,),
    code=lambda settings: "\n".join(
        ["# In ~/.codex/config.toml", *(f"{name} = {value}" for name, value in chosen_values(settings).items())]
    ),
    always_on=True,
)


def _redirect(launch: Launch, via: Via) -> Launch:
    """Its address is in config.toml, which `-c` overrides."""
    config = _config(launch)
    provider = str(config.get("model_provider", "openai"))
    if provider == "openai":
        key = "openai_base_url"
        upstream = config.get(key) or _address_of_login(launch)
    else:
        key = f"model_providers.{provider}.base_url"
        upstream = table(config, "model_providers", provider).get("base_url")
    if not upstream or "--oss" in launch.words:
        raise InputError(
            "Codex's provider has no base_url in config.toml, so its calls cannot be recorded. Give it one, or run "
            "Codex by itself; `ctxinspect` opens its log"
        )
    return launch.with_last_option("-c", f"{key}={json.dumps(via(str(upstream)))}", "--config")


def _config(launch: Launch) -> dict[str, Any]:
    home = launch.folder("CODEX_HOME", ".codex")
    overrides = merged(*(_override(text) for _, text in launch.values_of("-c", "--config")))
    base = {} if "--ignore-user-config" in launch.words else settings_in(home / "config.toml")
    config = merged(base, overrides)
    named = launch.values_of("-p", "--profile")
    profile = named[-1][1] if named else config.get("profile")
    if not profile:
        return config
    return merged(config, table(config, "profiles", profile), settings_in(home / f"{profile}.config.toml"), overrides)


def _override(text: str) -> dict[str, Any]:
    """`-c KEY=VALUE` as settings. A value that is not TOML is a string."""
    import tomllib

    key, _, value = text.partition("=")
    for line in (text, f"{key}={json.dumps(value.strip())}"):
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(line)
    return {}


def _address_of_login(launch: Launch) -> str:
    login = settings_in(launch.folder("CODEX_HOME", ".codex") / "auth.json")
    has_own_key = launch.environment.get("CODEX_API_KEY") and "exec" in launch.words
    if has_own_key or (login.get("OPENAI_API_KEY") and login.get("auth_mode") != "chatgpt"):
        return "https://api.openai.com/v1"
    return f"https://{_BACKEND.host}{_BACKEND.path}"


HARNESS = Harness(
    name="codex",
    title="Codex",
    client=Client("codex", _redirect),
    backend=_BACKEND,
    formats=("codex",),
    client_names=("codex",),
    prompt_signs=("You are Codex, ", "running in the Codex CLI", "<permissions instructions>\nFilesystem sandboxing"),
    openings={
        "Another language model started to solve this problem": "summary",
        **dict.fromkeys(_INJECTED, "injected"),
    },
    request_headings=("## My request for Codex:", "## My request:"),
    start_parts=(
        StartPart(r"# AGENTS\.md instructions|<user_instructions>", "AGENTS.md", "Shorten AGENTS.md"),
        StartPart("<skills_instructions>", "the list of skills", "Turn off the skills that you do not use"),
    ),
    task_openings=("Message Type: NEW_TASK",),
    summary_requests=("You are performing a CONTEXT CHECKPOINT COMPACTION",),
    side_requests=(
        "Generate a concise, single-line task title",
        "You are judging one planned coding-agent action",
        "You are a Memory Writing Agent",
    ),
    noise=(
        r"(?m:^Chunk ID: \w+$)",
        r"(?m:^Wall time:? [\d.]+ seconds$)",
        r"(?m:^Original token count: \d+$)",
        r'"(duration|wall_time)_seconds": ?[\d.]+',
        r'"chunk_id": ?"\w+"',
    ),
    failures=(
        r"(?m:^Wall time: [\d.]+ seconds\nProcess exited with code -?[1-9])",
        r"\AExit code: -?[1-9]",
        r"\AScript failed\n",
        r'"metadata": ?\{"exit_code": ?-?[1-9]',
        r"\A(apply_patch verification|exec_command|write_stdin) failed",
    ),
    shell_command=_scripted_command,
    cut_markers=(
        CutMarker(rf"…{CUT} (?P<unit>token|char)s truncated…", ("middle",), own_line=False),
        CutMarker(rf"Warning: truncated output \(original (?P<unit>token) count: {TOTAL}\)", ("start",)),
        CutMarker(rf"\[\.\.\. omitted {CUT} of [\d,]+ (?P<unit>line)s \.\.\.\]", ("middle",)),
    ),
    policies=(POLICY,),
    remedies={
        **summary_remedies("AGENTS.md", "/compact or /new"),
        Remedy.LIGHTER_START: "Turn off the MCP servers and plugins that you do not use.",
    },
)
