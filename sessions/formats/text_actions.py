"""Some agents act by writing code or a command in their text, and get the output as a user's message.

Such an action is made a tool call, and the output its result. Each message keeps the JSON that was sent.
"""

import json
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sessions.chain import Rewriter
from sessions.model import TEXT_ACTION_ID, Call, Message, Opaque, Part, Session, Text, ToolCall, ToolResult, View

SHELL = "bash"
COMMANDS_AS_TOOLS = (
    "Where the agent wrote a command in its text and got the output as a user message, "
    "the two are shown as a tool call and its result."
)

_OUTPUT = re.compile(
    r"\s*(\[?((command|code|tool|shell|terminal)[ _])?(observation|output|result|stdout|stderr)( ?:|\])"
    r"|<(observation|returncode|output|exception|stdout|(tool_|execution_)?result|tool_(response|output))>"
    r'|\{\s*"(returncode|exit_code|stdout)"|(exit|return)[ _]?code:? ?-?\d|execution (logs|result)|call id: )',
    re.IGNORECASE,
)
_FENCE = re.compile(r"```(?P<language>[\w-]*)[ \t]*\r?\n(?P<code>.*?)\r?\n[ \t]*```", re.DOTALL)
_TAGGED = re.compile(r"<(?P<language>code|execute(_\w+)?)>\s*(?P<code>.*?)\s*(</(?P=language)>|\Z)", re.DOTALL)
_SHELLS = re.compile(r"bash|^(sh|shell|zsh)$")
_SHELL_FENCE = re.compile(r"```(bash|sh)|\b(bash|shell) (code )?block")
_PYTHONS = re.compile(r"python|^(py|code|execute|tool_code)$")
_FINISH = re.compile(r"\bfinal_answer\(|_FINAL_OUTPUT\b")


class Action(NamedTuple):
    tool: str
    code: str
    start: int
    end: int
    """Where it stands in the text, with its fence or tags."""


def fenced(text: str) -> Iterator[Action]:
    """Every fenced block, with its language in place of a tool."""
    return (Action(match["language"], match["code"].strip(), *match.span()) for match in _FENCE.finditer(text))


def shell_blocks(text: str) -> list[Action]:
    return [block._replace(tool=SHELL) for block in fenced(text) if _SHELLS.search(block.tool)]


class TextActions:
    """For one growing trace. Nothing changes until an action is answered as a program would answer it."""

    def __init__(self) -> None:
        self._tool: str | None = None
        """The tool that the agent's actions were found to be for; "" if each names its own."""
        self._looked_at = 0
        self._calls: dict[Call, Call] = {}
        self._messages: dict[tuple[Message, ToolCall | None], Message] = {}
        self._views = Rewriter(self._in_view)

    def read(self, session: Session) -> Session:
        for call in session.calls[self._looked_at :]:
            if self._tool is None and not call.view_missing:
                self._tool = _answered_tool(call.view.halves[1])
        self._looked_at = len(session.calls)
        if self._tool is None:
            return session
        self._calls = {call: self._calls.get(call) or self._rewritten(call) for call in session.calls}
        limits = session.limits if COMMANDS_AS_TOOLS in session.limits else (*session.limits, COMMANDS_AS_TOOLS)
        return replace(session, calls=tuple(self._calls[call] for call in session.calls), limits=limits)

    def _rewritten(self, call: Call) -> Call:
        reply = call.reply if call.tool_calls else tuple(self._message(message, None) for message in call.reply)
        return replace(call, view=self._views(call.view), reply=reply)

    def _in_view(self, before: View, message: Message) -> Message:
        asked = before.last.tool_calls if before and message.role == "user" else []
        return self._message(message, asked[0] if asked else None)

    def _message(self, message: Message, asked: ToolCall | None) -> Message:
        if (message, asked) not in self._messages:
            rewritten = message
            if asked and not message.generated:
                media = tuple(part for part in message.parts if isinstance(part, Opaque))
                result = ToolResult(asked.id, asked.name, message.text, media=media)
                rewritten = replace(message, role="tool", parts=(result,), origin="")
            elif message.role == "assistant" and (parts := _acting(message, self._tool)):
                rewritten = replace(message, parts=parts)
            self._messages[message, asked] = rewritten
        return self._messages[message, asked]


def _answered_tool(view: View) -> str | None:
    """The tool for which the view's last reply wrote an action, if its output follows."""
    if view.size < 2 or view.last.role != "user" or view.parent.last.role != "assistant":
        return None
    if not (_OUTPUT.match(view.last.text) or _acts_as_told(view)) or not (parts := _acting(view.parent.last, None)):
        return None
    tool = next(part.name for part in parts if isinstance(part, ToolCall))
    return tool if tool in (SHELL, "python") else ""


def _acts_as_told(view: View) -> bool:
    """Whether the last two replies each end in a shell block, as the system prompt shows. Their output may be bare."""
    latest = view.since(max(0, view.size - 4))
    if [message.role for message in latest] != ["assistant", "user"] * 2:
        return False
    if not all(_ends_in_command(reply.text) for reply in latest[::2]):
        return False
    prompt = view.first(1).last
    return prompt.role == "system" and bool(_SHELL_FENCE.search(prompt.text))


def _ends_in_command(text: str) -> bool:
    return text.rstrip().endswith("```") and [block.end for block in shell_blocks(text)] == [len(text.rstrip())]


def _acting(message: Message, tool: str | None) -> tuple[Part, ...]:
    """The parts of a reply with its action as a tool call; none if it has no action, or one that ends the run."""
    if message.tool_calls:
        return ()
    from sessions.formats.logged.messages import spelt_calls  # few traces get this far

    others = [part for part in message.parts if not isinstance(part, Text)]
    text, spelt = spelt_calls(message.text)
    if not (action := _action(text, tool)):
        return (*others, Text(text), *spelt) if spelt and not tool else ()
    if _FINISH.search(action.code):
        return ()
    # The id comes from the content, so that the reply and every view that holds it agree on it.
    id = f"{TEXT_ACTION_ID}{zlib.crc32(action.code.encode(errors='replace')):08x}"
    arguments = json.dumps({"command": action.code}, ensure_ascii=False) if action.tool == SHELL else action.code
    rest = text[: action.start] + message.text[action.end :]
    return *others, Text(rest), ToolCall(id, action.tool, arguments)


def _action(text: str, tool: str | None) -> Action | None:
    """The text's action for this tool, or for any. A reply with two shell blocks is not run."""
    tagged = [Action(match["language"], match["code"], *match.span()) for match in _TAGGED.finditer(text)]
    blocks = [*tagged, *fenced(text)]
    shell = [block._replace(tool=SHELL) for block in blocks if _SHELLS.search(block.tool)]
    python = [block._replace(tool="python") for block in blocks if _PYTHONS.search(block.tool)]
    if tool in (SHELL, None) and len(shell) == 1:
        return shell[0]
    return python[0] if python and tool in ("python", None) else None
