"""A log that holds each message once: each reply stands for a call, whose view is whatever precedes it."""

from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.messages import messages_of, response_in
from sessions.formats.logged.transcript import GrowingView, MessagePool
from sessions.formats.logged.values import first, mapping, moment
from sessions.formats.text_actions import SHELL, fenced
from sessions.model import Call, Envelope, Message, Origin, View
from sessions.providers.values import Json, string


class LoggedConversation:
    def __init__(self, store: MessagePool, envelope: Envelope, thread: str = "") -> None:
        self.transcript = GrowingView(store)
        self.envelope = envelope
        self.thread = thread
        self.calls: list[Call] = []
        self._store = store

    def add(self, item: Json, origin: Origin = "", **call_fields: Any) -> None:
        """Add an unwrapped item. If the model wrote it, these fields overrule what it says about its call."""
        for message in messages_of(item, origin):
            continues = self.transcript.continued_by(item)
            self.transcript.add(message, continues=continues)
            before = self.transcript.view.parent
            added = self.transcript.view.last
            latest = self.calls[-1] if self.calls else None
            if added.role == "tool" and latest and not origin:
                self.calls[-1] = replace(latest, unsent=(*latest.unsent, added))
            elif added.role != "assistant" or origin:
                continue
            elif latest and latest.view is before and continues:
                self.calls[-1] = replace(latest, reply=(added,))
            else:
                about = response_in(item)
                started = moment(first(item, "timestamp", "created_at", "created"))
                fields: Json = {"usage": about.usage, "model": about.model, "started": started} | call_fields
                self.call(before, (added,), **fields)

    def call(self, view: View, reply: tuple[Message, ...], model: str = "", **fields: Any) -> None:
        if self.calls and (latest := self.calls[-1]).unsent and not fields.get("compaction"):
            self.calls[-1] = replace(latest, unsent=())
        if model and not self.envelope.model:
            self.envelope = self._store.envelope(model, [tool.raw.decode() for tool in self.envelope.tools])
        model = model or self.envelope.model
        self.calls.append(
            Call(envelope=self.envelope, view=view, reply=reply, model=model, thread=self.thread, **fields)
        )


def with_command(item: Json, tool: str, command: str = "") -> Json:
    """The assistant's item with its command moved out of the text and into a tool call.

    The command is the one given, else the text's last fenced block, else the whole text.
    """
    content = item.get("content")
    if isinstance(content, list):
        content = "\n".join(string(block.get("text")) for block in content)
    text = string(content)
    rest, command = _parted(text, command.strip())
    if tool != SHELL and command.split()[:1] == [tool]:
        command = command.removeprefix(tool).lstrip()
    call = {"name": tool, "arguments": command if mapping(command) and command == text else {"command": command}}
    return item | {"content": rest.strip(), "tool_calls": [call]}


def _parted(text: str, command: str) -> tuple[str, str]:
    """The text without the command and its fence, and the command."""
    if blocks := [block for block in fenced(text) if block.code == command or not command]:
        return text[: blocks[-1].start] + text[blocks[-1].end :], blocks[-1].code
    if not command:
        return "", text
    before, _, after = text.rpartition(command)
    if "```" in before and after.lstrip().startswith("```"):  # it holds fences itself
        return before.rpartition("```")[0] + after.lstrip()[3:], command
    return before + after, command
