"""Rebuilds the calls of one Gemini CLI chat from the records of its file."""

from msgspec.structs import replace

from sessions.chain import EMPTY
from sessions.formats.agent_logs import rebuilt_envelope, stopping_error
from sessions.formats.gemini_cli.history import API, ChatHistory
from sessions.formats.records import seconds, seconds_between, unknown_type
from sessions.model import Call, Usage, View
from sessions.providers import APIS
from sessions.providers.values import Json
from sessions.words import counted

_USAGE_FIELDS = {
    "input": "promptTokenCount",
    "cached": "cachedContentTokenCount",
    "output": "candidatesTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
}
_MASKED = "<tool_output_masked>"


class GeminiChat:
    """Its calls have no thread yet; the reader names them."""

    def __init__(self) -> None:
        self.session_id = ""
        self.subagents: dict[str, str] = {}
        """By the id of each subagent that it started, the kind of agent."""
        self.stopped_by = ""
        self._history = ChatHistory()
        self._calls: dict[str, Call] = {}
        """By the id of the reply's entry."""
        self._latest: Json | None = None
        """The entry of the last call's reply, which is written again as its tools run."""
        self._changed = False
        """A record has come since the last call was brought up to date."""
        self._asked_at: float | None = None

    def take(self, record: Json) -> None:
        self._changed = True
        if "$rewindTo" in record:
            self._history.rewind_to(record["$rewindTo"])
        elif "$patch" in record:
            self._history.patch(record["$patch"])
        elif "id" in record:
            self._take_entry(record)
        else:
            self._take_details(record.get("$set", record))

    def calls(self) -> list[Call]:
        if self._latest and self._changed:
            self._complete(self._latest, sent_on=False)
            self._changed = False
        return list(self._calls.values())

    def _take_details(self, details: Json) -> None:
        """Older versions save the whole chat as one such record."""
        self.session_id = self.session_id or str(details.get("sessionId") or "")
        if "messages" in details:
            self._history.keep(())
            for entry in details["messages"]:
                self._take_entry(entry)

    def _take_entry(self, entry: Json) -> None:
        name = entry["id"]
        kind = entry["type"]
        if kind == "gemini":
            self._check(entry)
            if _is_reply(entry) and name not in self._calls:
                self._begin_call(entry)
            elif self._latest and self._latest["id"] == name:
                self._latest |= entry
        elif kind == "error":
            self.stopped_by = stopping_error(entry.get("content"))
        elif kind != "user" and (entry.get("tokens") or isinstance(entry.get("content"), list)):
            raise unknown_type("a message", kind)
        self._history.put(entry)
        for step in (entry, *(entry.get("toolCalls") or ())):
            self._asked_at = seconds(step.get("timestamp")) or self._asked_at
            if agent_id := step.get("agentId"):
                self.subagents[str(agent_id)] = str((step.get("args") or {}).get("agent_name") or step["name"])

    def _check(self, entry: Json) -> None:
        """A malformed reply must fail on its own line, and not later when its call is completed."""
        self._history.reply(entry)
        _usage(entry)

    def _begin_call(self, entry: Json) -> None:
        earlier = self._complete(self._latest, sent_on=True).view if self._latest else EMPTY
        view = self._history.view(earlier)
        model = str(entry.get("model") or "")
        started = self._asked_at
        ended = seconds(entry.get("timestamp"))
        self._calls[entry["id"]] = Call(
            envelope=rebuilt_envelope(API, model),
            view=view,
            model=model,
            usage=_usage(entry),
            started=started or ended,
            seconds=seconds_between(started, ended),
            identity=str(entry["id"]),
            compaction=_compaction(earlier, view) if earlier else "",
        )
        self._latest = {**entry}
        self.stopped_by = ""

    def _complete(self, entry: Json, sent_on: bool) -> Call:
        """Give a call its reply and usage as they stand now. Its results are unsent until another call follows."""
        name = entry["id"]
        unsent = () if sent_on else self._history.results_after(name)
        call = replace(self._calls[name], reply=self._history.reply(entry), usage=_usage(entry), unsent=unsent)
        self._calls[name] = call
        return call


def _is_reply(entry: Json) -> bool:
    """Gemini CLI also writes entries in the model's name itself, as after a summary."""
    has_model_output = "tokens" in entry or "thoughts" in entry
    return bool(entry.get("tokens") or (entry.get("model") and has_model_output))


def _usage(entry: Json) -> Usage | None:
    if not (tokens := entry.get("tokens")):
        return None
    return APIS[API].decode_usage({field: tokens.get(name) for name, field in _USAGE_FIELDS.items()})


def _compaction(earlier: View, view: View) -> str:
    _, removed, added = view.diff(earlier)
    if not removed:
        return ""
    old = set(removed)
    new = [message for message in added if message not in old]
    if any(message.origin == "summary" for message in new):
        return f"Gemini CLI replaced {counted(len(old - set(added)), 'message')} with a summary."
    masked = sum(result.text.startswith(_MASKED) for message in new for result in message.results)
    masked -= sum(result.text.startswith(_MASKED) for message in old - set(added) for result in message.results)
    return f"Gemini CLI masked {counted(masked, 'old tool result')}." if masked > 0 else ""
