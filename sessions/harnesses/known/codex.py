"""Codex CLI."""

import json
import re

from sessions.harnesses.harness import CUT, TOTAL, CutMarker, Harness
from sessions.model import ToolCall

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


HARNESS = Harness(
    name="codex",
    title="Codex",
    formats=("codex",),
    client_names=("codex",),
    prompt_signs=("You are Codex, ", "running in the Codex CLI", "<permissions instructions>\nFilesystem sandboxing"),
    openings={
        "Another language model started to solve this problem": "summary",
        **dict.fromkeys(_INJECTED, "injected"),
    },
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
)
