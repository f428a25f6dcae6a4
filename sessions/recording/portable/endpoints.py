"""Recognising a request to a model by its URL and body."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

_ENDPOINT = re.compile(
    r"(?:/completions|/responses(?:/compact)?|/messages|/(?:api|v\d)/(?:chat|generate)|/invocations"
    r"|/converse(?:-stream)?|/invoke(?:-with-response-stream)?|(?::|%3A)(?:stream)?(?:generateContent|rawPredict)"
    r"|/interactions|/batches|/threads/(?:[^/]+/)?runs)/?$",
    re.IGNORECASE,
)
_SURELY_A_MODEL = re.compile(
    r"/chat/completions|generateContent|/converse|/serving-endpoints/|/model/(?!.*(?:embed|rerank)).+/invoke",
    re.IGNORECASE,
)
_LIKELY_A_MODEL = re.compile(r"/v1/(?:messages|responses(?:/compact)?)$")
_MODEL_SOCKET = re.compile(r"^wss?://[^?]*(?:(?:/v1|/openai|/codex)/(?:realtime|responses)\b|BidiGenerateContent)")
_MODEL_FIELDS = ("model", "anthropic_version", "previous_response_id", "prompt", "inferenceConfig")
_UNREAD = (
    (r"(?<!/chat)/completions$", ("model",), "the API for text completions"),
    (r"/interactions$", ("model", "agent"), "the Interactions API"),
    (r"/v\d/(chat|generate)$", ("model", "preamble", "chat_history"), "Cohere's API"),
    (r"/batches$", ("completion_window", "requests"), "batches"),
    (r"/runs$", ("assistant_id",), "the Assistants API"),
    (r"/model/(?!.*(?:embed|rerank)).+/invoke", ("prompt", "inputText", "message"), "this model's own format"),
)
"""The APIs that have no reader: a path, the fields of which any one confirms it, and a name."""


def is_endpoint(method: str, url: str) -> bool:
    """Whether a request may be a model call. Other services use some of these paths, so ask `is_model_call` too."""
    return method.upper() == "POST" and bool(_ENDPOINT.search(url.partition("?")[0]))


def surely_a_model(url: str) -> bool:
    return bool(_SURELY_A_MODEL.search(url))


def is_model_socket(url: str) -> bool:
    """Whether a websocket at this URL carries model calls."""
    return bool(_MODEL_SOCKET.search(url))


def unread_api(url: str, fields: Collection[str]) -> str:
    """The name of the API, if this is a model call that we cannot read."""
    for path, signs, name in _UNREAD:
        if any(sign in fields for sign in signs) and re.search(path, url.rstrip("/")):
            return name
    return ""


def is_model_call(url: str, fields: Collection[str], list_key: str | None) -> bool:
    """`fields` are the names in the body, and `list_key` is the one that holds a list of messages."""
    if surely_a_model(url):
        return list_key is not None or "contents" in fields
    if "/responses" in url:
        return any(name in fields for name in _MODEL_FIELDS)
    if url.endswith("/api/generate"):
        return "model" in fields and "prompt" in fields
    return list_key == "messages" and any(name in fields for name in _MODEL_FIELDS)


def may_be_model_call(url: str, content: Any) -> bool:
    """For a request to an endpoint that cannot be recorded. Unless its body is text in memory, the address tells."""
    url = url.partition("?")[0]
    if surely_a_model(url):
        return True
    try:
        fields = json.loads(content) if content else None
    except (json.JSONDecodeError, RecursionError):  # a form, perhaps
        return False
    except (UnicodeError, TypeError):  # it is compressed, or a file
        fields = None
    if not isinstance(fields, dict):
        return bool(_LIKELY_A_MODEL.search(url))
    return bool(unread_api(url, fields)) or is_model_call(url, fields, "messages" if "messages" in fields else None)
