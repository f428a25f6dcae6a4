"""mini-swe-agent's trajectories."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.conversation import LoggedConversation, with_command
from sessions.formats.logged.documents import DocumentReader
from sessions.formats.logged.messages import messages_of, response_in
from sessions.formats.logged.values import mapping, moment, number, word
from sessions.formats.text_actions import COMMANDS_AS_TOOLS, SHELL, shell_blocks
from sessions.model import Usage
from sessions.providers.values import Json, listed


class MiniSweAgentReader(DocumentReader):
    name = "mini-swe-agent"
    limits = ("Tool definitions and retried requests are not recorded.", COMMANDS_AS_TOOLS)

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        run = mapping(sample[0])
        marked = word(run, "trajectory_format").startswith("mini-swe-agent")
        return "messages" in run and (marked or "model_stats" in mapping(run, "info"))

    def read(self, document: Json) -> None:
        model = word(mapping(document, "info", "config", "model"), "model_name")
        conversation = self.begin(self.store.envelope(model), word(document, "instance_id"))
        if cost := number(mapping(document, "info", "model_stats").get("instance_cost")):
            self.totals.append(Usage(cost_usd=cost))
        self.exit_status = word(mapping(document, "info"), "exit_status")
        for position, item in enumerate(document["messages"], 1):
            with self.part(f"message {position}"):
                self._add(conversation, item)

    def _add(self, conversation: LoggedConversation, item: Json) -> None:
        extra = mapping(item, "extra")
        role = item.get("role")
        view = conversation.transcript.view
        if item.get("object") == "response":
            for piece in item["output"]:
                conversation.add(piece, **_call_fields(item, extra))
        elif role == "assistant":
            command = _command(item, extra)
            item = item if command is None else with_command(item, SHELL, command)
            conversation.add(item, **_call_fields(extra.get("response"), extra))
        elif extra.get("interrupt_type") == "FormatError":
            self._refused(conversation, item, extra)
        elif role == "user" and view and view.last.role == "assistant" and not extra.get("interrupt_type"):
            if view.last.tool_calls:
                conversation.add(item | {"role": "tool"})
            else:
                conversation.add(item, "injected")  # a complaint about the reply's format
        elif role != "exit":
            conversation.add(item)

    def _refused(self, conversation: LoggedConversation, complaint: Json, extra: Json) -> None:
        """A reply in the wrong format was paid for, but only the complaint about it joins the history."""
        reply = response_in(mapping(extra, "response")).items or response_in(extra.get("model_response")).items
        fields = _call_fields(extra.get("response"), extra)
        conversation.call(conversation.transcript.view, tuple(self.store.view(reply)), **fields)
        conversation.add(complaint, "injected")


def _command(item: Json, extra: Json) -> str | None:
    """The command in a reply's text; `None` if there is none to run."""
    if item.get("tool_calls"):
        return None
    if actions := listed(extra.get("actions")):
        return word(mapping(actions[0]), "command")
    blocks = shell_blocks("\n".join(message.text for message in messages_of(item)))
    return blocks[0].code if len(blocks) == 1 else None


def _call_fields(body: Any, extra: Json) -> Json:
    response = response_in(mapping(body))
    usage = response.usage
    if usage and usage.cost_usd is None:
        usage = replace(usage, cost_usd=number(extra.get("cost")) or None)
    started = moment(mapping(body).get("created")) or moment(extra.get("timestamp"))
    return {"usage": usage, "model": response.model, "started": started}
