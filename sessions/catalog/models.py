"""The names of models."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import urlsplit

BEDROCK_VENDOR = r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|qwen|openai|google|ai21)\."
RELEASE_DATE = r"[-@]20\d\d-?\d\d-?\d\d"
_DECORATION = re.compile(
    rf"^(?:(?:openai|anthropic|google|azure)\w*:|{BEDROCK_VENDOR})"
    rf"|(?:{RELEASE_DATE}|-latest|-preview(?:-\d\d-\d+)?|-00\d|-v\d(?=[:@])|:\d|@\w*|\[1m\])+$"
)
_LOCAL_PORTS = (":11434", ":1234")
"""Ollama's and LM Studio's."""
_LOCAL_PREFIX = re.compile(r"(ollama(_chat)?|lm_?studio|hosted_vllm)[/:]")
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|host\.docker\.internal)(:\d+)?$")
_OPEN_WEIGHTS = re.compile(r"gpt-oss|llama|qwen|gemma|mixtral|deepseek-r1|\b\d+b\b")


@lru_cache(maxsize=4096)
def plain_name(model: str) -> str:
    """A model's name without its host's prefix and its release's date, so that equal names mean one model."""
    name = model.strip().lower().rpartition("/")[2]
    if re.match(BEDROCK_VENDOR, name):
        name = re.sub(r"-v\d(:\w+)*$", "", name)
    return _DECORATION.sub("", name).replace(".", "-")


@lru_cache(maxsize=1024)
def runs_locally(model: str, url: str) -> bool:
    """Whether the user's own machine serves the model. A closed model on a local address is behind a gateway."""
    name = model.lower()
    address = urlsplit(url).netloc
    if address.endswith(_LOCAL_PORTS) or _LOCAL_PREFIX.match(name):
        return True
    return is_loopback(url) and bool(_OPEN_WEIGHTS.search(name))


def is_loopback(url: str) -> bool:
    return bool(_LOOPBACK.match(urlsplit(url).netloc))
