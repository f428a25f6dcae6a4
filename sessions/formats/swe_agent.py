"""SWE-agent's trajectories."""

from collections.abc import Iterator, Sequence
from typing import Any

from sessions.formats.logged.conversation import LoggedConversation, with_command
from sessions.formats.logged.documents import DocumentReader
from sessions.formats.logged.transcript import GrowingView
from sessions.formats.logged.values import mapping, number, word
from sessions.formats.text_actions import COMMANDS_AS_TOOLS, SHELL
from sessions.model import Origin, Usage, View
from sessions.providers.values import Json, listed

_COMMANDS = {
    *("open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "str_replace_editor"),
    *("search_dir", "search_file", "find_file", "filemap", "submit"),
}


class SweAgentReader(DocumentReader):
    name = "swe-agent"
    limits = (
        "Usage is recorded for the whole run only. Tool definitions and times are not recorded.",
        "Files whose steps have no query or messages hold the history before old output was elided from it.",
        COMMANDS_AS_TOOLS,
    )

    @classmethod
    def recognises(cls, sample: Sequence[Any]) -> bool:
        run = mapping(sample[0])
        return any(
            isinstance(attempt.get("trajectory"), list) and attempt.keys() & {"history", "environment"}
            for attempt in map(mapping, [run, *listed(run.get("attempts"))])
        )

    def read(self, document: Json) -> None:
        for attempt in document.get("attempts") or [document]:
            model = word(mapping(attempt, "replay_config", "agent", "model"), "name")
            conversation = self.begin(self.store.envelope("" if model == "replay" else model), "attempt")
            self._steps(conversation, attempt)
            self.exit_status = word(mapping(attempt, "info"), "exit_status")
            stats = mapping(attempt, "info", "model_stats")
            sent, received, cost = (
                number(stats.get(key)) for key in ("tokens_sent", "tokens_received", "instance_cost")
            )
            if sent:  # a replay writes zeros
                self.totals.append(Usage(int(sent), output_tokens=int(received or 0) or None, cost_usd=cost or None))

    def _steps(self, conversation: LoggedConversation, run: Json) -> None:
        """The history gives each reply. A step that says what was sent for it overrules the history's view."""
        history = LoggedConversation(self.store, conversation.envelope)
        items = [item for item in run.get("history") or () if not _is_exit(item.get("content"))]
        for item, origin in _items(items):
            history.add(item, origin)
        steps = [step for step in run["trajectory"] if not _is_exit(step.get("response"))]
        if not steps:
            conversation.calls = history.calls
        previous = None
        for step, (turn, kept) in zip(steps, _turns(steps, items), strict=True):
            query = [item for item in step.get("query") or () if item]
            if "query" in step and not query:
                continue  # the harness ended the run in the model's name
            sent = query or previous
            previous = step.get("messages")
            logged = history.calls[turn] if turn < len(history.calls) else None
            view = logged.view if logged else history.transcript.view
            if sent:
                view = self._view(sent)
            if kept and logged:
                conversation.call(view, logged.reply, view_missing=not view, unsent=logged.unsent)
            else:
                reply = self.store.view([{"role": "assistant", "content": step.get("response")}])
                conversation.call(view, tuple(reply), view_missing=not view)

    def _view(self, messages: list[Json]) -> View:
        transcript = GrowingView(self.store)
        for item, origin in _items(messages):
            transcript.extend([item], origin)
        return transcript.view


def _turns(steps: list[Json], history: list[Json]) -> Iterator[tuple[int, bool]]:
    """For each step, how many replies the history has before it, and whether it has the step's own.

    A step whose reply had to be asked for again is not in the history.
    """
    replies = [item for item in history if item["role"] == "assistant" and not item.get("is_demo")]
    turn = 0
    for step in steps:
        kept = len(steps) == len(replies) or (turn < len(replies) and _action(step) == _action(replies[turn]))
        yield turn, kept
        turn += kept


def _is_exit(text: Any) -> bool:
    """Whether the harness wrote it in the model's name, as it ended the run."""
    return isinstance(text, str) and text.startswith("Exit due to ")


def _action(item: Json) -> str:
    return word(item, "action").strip()


def _items(messages: Sequence[Json]) -> Iterator[tuple[Json, Origin]]:
    commanded = False
    for item in messages:
        origin: Origin = "injected" if item.get("is_demo") else ""
        if commanded and item["role"] == "user":
            item = item | {"role": "tool"}
        action = _action(item)
        commanded = item["role"] == "assistant" and bool(action) and not item.get("tool_calls")
        yield with_command(item, _tool(action), action) if commanded else item, origin


def _tool(action: str) -> str:
    """SWE-agent's own commands are tools; anything else goes to the shell."""
    name = action.split(maxsplit=1)[0]
    return name if name in _COMMANDS else SHELL
