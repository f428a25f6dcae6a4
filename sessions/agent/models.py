"""The chat models: the agent's own, and the one that writes its summaries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig

from sessions.errors import InputError
from sessions.model import Envelope, Message
from sessions.policies import knobs
from sessions.policies.compactor import Surroundings
from sessions.policies.settings import Settings

_SUMMARY_PROMPT = (
    "Summarise the part of an agent's run that follows, in at most {words} words. The agent will carry on from your "
    "summary alone, so keep what the user asked for or ruled out, what was decided, what failed, and the findings, "
    "with their ids and figures exact. Leave out raw tool output."
)


def chat_model(model: str | BaseChatModel) -> BaseChatModel:
    if not isinstance(model, str):
        return model
    name = model.removeprefix("openai:")
    if not name or (name == model and ":" in name):
        raise InputError(f"{model!r} is not 'openai:NAME'; for another provider, pass a LangChain chat model")

    from langchain_openai import ChatOpenAI
    from openai import OpenAIError

    try:
        return ChatOpenAI(model=name)
    except OpenAIError:
        raise InputError(f"{model} needs an API key; set OPENAI_API_KEY") from None


def model_name(model: BaseChatModel) -> str:
    return str(getattr(model, _name_field(model), ""))


def _name_field(model: BaseChatModel) -> str:
    return next((name for name in ("model_name", "model") if name in type(model).model_fields), "")


class Summariser:
    """Writes each summary once, so a chat that sends its history again at every turn does not pay for it again."""

    def __init__(self, model: BaseChatModel, settings: Settings) -> None:
        name = settings[knobs.SUMMARY_MODEL]
        if name.startswith("openai:"):
            model = chat_model(name)
        elif name and _name_field(model):
            model = model.model_copy(update={_name_field(model): name})
        elif name:
            raise InputError(f"{type(model).__name__} has no model name to change; give summary_model as 'openai:NAME'")
        self._model = model
        self._prompt = _SUMMARY_PROMPT.format(words=max(1, settings[knobs.SUMMARY_TOKENS] * 3 // 4))
        self._written: dict[str, str] = {}

    def write(self, config: RunnableConfig | None, summary: str, messages: Sequence[Message]) -> str:
        """Blocks until the model has answered."""
        text = "\n".join(_transcript(summary, messages))
        if text not in self._written:
            self._written[text] = str(self._model.invoke([("system", self._prompt), ("user", text)], config).text)
        return self._written[text]


class LiveSurroundings(Surroundings):
    """What a policy can ask of a running agent."""

    def __init__(self, envelope: Envelope, summariser: Summariser, config: RunnableConfig | None) -> None:
        self.envelope = envelope
        self._summariser = summariser
        self._config = config

    def summary(self, earlier: str, messages: Sequence[Message], size: int | None = None, cached: int = 0) -> str:
        return self._summariser.write(self._config, earlier, messages)


def _transcript(summary: str, messages: Sequence[Message]) -> Iterator[str]:
    if summary:
        yield f"Summary so far: {summary}"
    for message in messages:
        if message.text:
            yield f"{message.role.title()}: {message.text}"
        for call in message.tool_calls:
            yield f"Called {call.name}({call.arguments})"
