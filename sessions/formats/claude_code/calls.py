"""From a session's turns to its calls: named by thread, priced by their usage, and in order of time."""

from sessions.formats.agent_logs import in_order_of_time, rebuilt_envelope
from sessions.formats.claude_code.tree import CallNode, Speaker
from sessions.formats.claude_code.usage import API, billed
from sessions.formats.records import seconds, seconds_between
from sessions.formats.threads.naming import MAIN, Numbering
from sessions.model import Call, Stop

_STOPS: dict[str | None, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_SMALL_WINDOW = 200_000
_COMPACTS_FROM = 150_000
"""In the small window, Claude Code compacts by itself between this size and the window's."""


class SessionCalls:
    """A call is built again only after its turn, its thread's name or its window has changed."""

    def __init__(self) -> None:
        self.turns: dict[str, CallNode] = {}
        """By the id of the reply."""
        self._speakers: dict[Speaker, None] = {}
        self._small_window_models: set[str] = set()

    def add(self, turn: CallNode) -> None:
        self.turns[turn.identity] = turn
        self._speakers[turn.agent] = None

    def note_automatic_compaction(self, agent: Speaker, tokens: int) -> None:
        """It shows that the model ran in the small window, whatever else the model offers."""
        latest = next((turn for turn in reversed(self.turns.values()) if turn.agent is agent), None)
        if latest and _COMPACTS_FROM <= tokens <= _SMALL_WINDOW and latest.model not in self._small_window_models:
            self._small_window_models.add(latest.model)
            self.forget_calls()

    def forget_calls(self) -> None:
        for turn in self.turns.values():
            turn.call = None

    def calls(self) -> list[Call]:
        self._name_threads()
        calls = [turn.call or self._call(turn) for turn in self.turns.values()]
        return in_order_of_time(calls) if len(self._speakers) > 1 else calls

    def _name_threads(self) -> None:
        """A subagent's file that is opened alone has it as the main thread."""
        chief = min(self._speakers, key=lambda agent: (agent.sidechain, agent.purpose != "step"), default=None)
        numbering = Numbering()
        renamed = False
        for agent in sorted(self._speakers, key=lambda agent: agent is not chief):
            name = numbering.name(MAIN if agent is chief or not agent.sidechain else agent.label or "subagent")
            renamed = renamed or agent.name not in ("", name)
            agent.name = name
            if agent is chief:
                agent.parent = None
            elif agent.sidechain and agent.parent is None:
                agent.parent = chief
        if renamed:
            self.forget_calls()

    def _call(self, turn: CallNode) -> Call:
        agent = turn.agent
        usage, passes, service = billed(turn.model, turn.usage, stopped=bool(turn.stop_reason))
        started = seconds(turn.started)
        small = turn.model in self._small_window_models and not (usage and (usage.input_tokens or 0) > _SMALL_WINDOW)
        turn.call = Call(
            envelope=turn.envelope or rebuilt_envelope(API, turn.model, agent.tools),
            view=turn.sent,
            reply=turn.said(),
            model=turn.model,
            usage=usage,
            passes=passes,
            service=service,
            error=turn.error,
            started=started,
            seconds=seconds_between(started, seconds(turn.ended)),
            thread=agent.name,
            purpose=agent.purpose,
            parent=agent.parent.name if agent.parent else "",
            stop=_STOPS.get(turn.stop_reason, ""),
            identity=turn.identity,
            compaction=turn.compaction,
            unsent=turn.messages if turn.view is None else (),
            window=_SMALL_WINDOW if small else None,
        )
        return turn.call
