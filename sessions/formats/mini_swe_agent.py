"""mini-swe-agent's trajectories."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from sessions.formats.logged.conversation import COMMANDS_AS_TOOLS, SHELL, Conversation, with_command
from sessions.formats.logged.documents import DocumentReader
from sessions.formats.logged.messages import response_in
from sessions.formats.logged.values import mapping, moment, number, word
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
        commanded = False
        for item in document["messages"]:
            extra, role = mapping(item, "extra"), item.get("role")
            if item.get("object") == "response":
                for piece in item["output"]:
                    conversation.add(piece, **_call_fields(item, extra))
            elif role == "assistant":
                command = _command(item, extra)
                commanded = command is not None
                item = item if command is None else with_command(item, SHELL, command)
                conversation.add(item, **_call_fields(extra.get("response"), extra))
            elif extra.get("interrupt_type") == "FormatError":
                self._refused(conversation, item, extra)
            elif role == "user" and commanded and not extra.get("interrupt_type"):
                conversation.add(item | {"role": "tool"})
                commanded = False
            elif role != "exit":
                conversation.add(item)

    def _refused(self, conversation: Conversation, complaint: Json, extra: Json) -> None:
        """A reply in the wrong format was paid for, but only the complaint about it joins the history."""
        reply = response_in(mapping(extra, "response")).items or response_in(extra.get("model_response")).items
        fields = _call_fields(extra.get("response"), extra)
        conversation.call(conversation.transcript.view, tuple(self.store.view(reply)), **fields)
        conversation.add(complaint, "injected")


def _command(item: Json, extra: Json) -> str | None:
    """The command in a reply's text; "" if it has to be found there, and `None` if there is none to run."""
    if item.get("tool_calls"):
        return None
    if actions := listed(extra.get("actions")):
        return word(mapping(actions[0]), "command")
    return "" if str(item.get("content")).count("```bash") == 1 else None


def _call_fields(body: Any, extra: Json) -> Json:
    response = response_in(mapping(body))
    usage = response.usage
    if usage and usage.cost_usd is None:
        usage = replace(usage, cost_usd=number(extra.get("cost")) or None)
    started = moment(mapping(body).get("created")) or moment(extra.get("timestamp"))
    return {"usage": usage, "model": response.model, "started": started}
