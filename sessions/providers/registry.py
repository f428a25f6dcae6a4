"""The APIs that we read, and how to tell which one an exchange used."""

import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from sessions.providers.anthropic import Anthropic
from sessions.providers.api import Api
from sessions.providers.bedrock import EVENTS, Bedrock
from sessions.providers.chat import ChatCompletions
from sessions.providers.gemini import Gemini
from sessions.providers.ollama import Ollama, OllamaGenerate
from sessions.providers.responses import Responses
from sessions.providers.values import dig, listed, string

APIS: dict[str, Api] = {
    api.name: api
    for api in (ChatCompletions(), Responses(), Anthropic(), Gemini(), Bedrock(), Ollama(), OllamaGenerate())
}

_PATHS = {
    ChatCompletions.name: r"/chat/completions$",
    Responses.name: r"/responses(/compact)?$",
    Anthropic.name: r"/v1/messages$|/publishers/anthropic/.*:(streamR|r)awPredict$",
    Gemini.name: r":(streamG|g)enerateContent$",
    Bedrock.name: r"/model/.+/converse(-stream)?$",
    Ollama.name: r"/api/chat$",
    OllamaGenerate.name: r"/api/generate$",
}
_NO_MODEL_CALL = re.compile(
    r"/(count[_-]tokens(:rawPredict)?|input_tokens|embed|embeddings|moderations|speech|tokenize|batches|threads"
    r"|cachedContents)$|:(countTokens|computeTokens|embedContent|batchEmbedContents)$"
)
_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):|/deployments/([^/]+)/")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "redacted_thinking", "server_tool_use", "compaction")
_CHAT_FIELDS = {"functions", "max_completion_tokens", "stream_options", "response_format", "reasoning_effort", "n"}
_ANTHROPIC_FIELDS = {"system", "anthropic_version", "stop_sequences", "context_management", "output_config"}
_BEDROCK_FIELDS = {"modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields"}


def api_for(url: str, body: Mapping[str, Any] | None = None) -> str | None:
    """The key in `APIS` for a request: by its URL, else by its body's shape. `None` if it is no model call."""
    if body is None:
        return _by_path(_path(url))
    if not isinstance(body, Mapping):
        return None
    signs = (message_sign(item) for item in listed(body.get("messages")))
    return identify(url, body, lambda: next(filter(None, signs), None))


def identify(url: str, fields: Mapping[str, Any], sign: Callable[[], str | None], reply: Any = None) -> str | None:
    """`sign` gives the first `message_sign` among the messages; `reply` is a response's body or first event."""
    path = _path(url)
    if _NO_MODEL_CALL.search(path):
        return None
    name = _by_path(path)
    if name and APIS[name].list_key in fields:
        return name
    if "contents" in fields and (not path or "model" in fields or "generationConfig" in fields):
        return Gemini.name
    if "messages" in fields:
        return _by_reply(reply) or _by_fields(fields) or sign() or _by_model(fields, path)
    if name == Responses.name or "previous_response_id" in fields or _asks_a_model(fields):
        return Responses.name
    return None


def message_sign(item: Any) -> str | None:
    """Which of the three APIs with a list called "messages" this one belongs to, if only one would take it."""
    if not isinstance(item, dict):
        return None
    if item.get("role") in ("system", "developer", "tool", "function") or item.get("tool_calls"):
        return ChatCompletions.name
    for block in listed(item.get("content")):
        if not isinstance(block, dict):
            continue
        if "type" not in block:
            return Bedrock.name
        if block["type"] in _ANTHROPIC_BLOCKS or "source" in block or "signature" in block:
            return Anthropic.name
        if block["type"] in ("image_url", "input_audio", "file"):
            return ChatCompletions.name
    return None


def requested_model(url: str, fields: Mapping[str, Any]) -> str:
    if model := string(fields.get("model") or fields.get("modelId")):
        return model.removeprefix("models/")
    found = _MODEL_IN_PATH.search(_path(url))
    return next(filter(None, found.groups())) if found else ""


def public_url(url: str) -> str:
    """Without the parts that can hold a key."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _path(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/")


def _by_path(path: str) -> str | None:
    if not path or _NO_MODEL_CALL.search(path):
        return None
    return next((name for name, pattern in _PATHS.items() if re.search(pattern, path)), None)


def _by_reply(reply: Any) -> str | None:
    if not isinstance(reply, dict):
        return None
    if "choices" in reply:
        return ChatCompletions.name
    if reply.get("type") in ("message", "message_start", "error") or "stop_reason" in reply:
        return Anthropic.name
    if reply.keys() >= {"message", "done"}:
        return Ollama.name
    return Bedrock.name if "stopReason" in reply or not EVENTS.isdisjoint(reply) else None


def _by_fields(fields: Mapping[str, Any]) -> str | None:
    if fields.keys() & _BEDROCK_FIELDS:
        return Bedrock.name
    tools = listed(fields.get("tools"))
    if any(dig(tool, "function") for tool in tools):
        return ChatCompletions.name
    if any(dig(tool, "input_schema") for tool in tools):
        return Anthropic.name
    if "system" in fields and "model" not in fields and "max_tokens" not in fields:
        return Bedrock.name
    if fields.keys() & _ANTHROPIC_FIELDS:
        return Anthropic.name
    return ChatCompletions.name if fields.keys() & _CHAT_FIELDS else None


def _by_model(fields: Mapping[str, Any], path: str) -> str | None:
    """The last resort for a list of messages that any API would take."""
    model = string(fields.get("model"))
    if "max_tokens" in fields:
        return Anthropic.name if model.startswith("claude") else ChatCompletions.name
    return ChatCompletions.name if model or not path else None


def _asks_a_model(fields: Mapping[str, Any]) -> bool:
    """Embeddings, speech and moderation take an "input" and a "model" too."""
    if "input" not in fields or "model" not in fields or fields.keys() & {"encoding_format", "dimensions", "voice"}:
        return False
    return not re.search("embed|moderation", string(fields["model"]))
