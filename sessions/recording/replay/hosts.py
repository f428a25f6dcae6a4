"""Which addresses are a provider's, and the placeholders that let its client start without a key."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from sessions.harnesses.registry import backends
from sessions.model import Envelope, Session

PLACEHOLDER_KEY = "ctxinspect-placeholder-key"

_KEY_VARIABLES = {
    r"api\.openai\.com": "OPENAI_API_KEY",
    r".+\.(openai|cognitiveservices|services\.ai)\.azure\.com": "AZURE_OPENAI_API_KEY",
    r"api\.anthropic\.com": "ANTHROPIC_API_KEY",
    r"generativelanguage\.googleapis\.com": "GEMINI_API_KEY",
    r"(.+[.-])?aiplatform(\..+)?\.googleapis\.com": "",
    r"bedrock(-agent)?-(runtime|mantle).*\.(amazonaws\.com|api\.aws)": "",
    r"openrouter\.ai": "OPENROUTER_API_KEY",
    r"api\.groq\.com": "GROQ_API_KEY",
    r"api\.mistral\.ai": "MISTRAL_API_KEY",
    r"api\.deepseek\.com": "DEEPSEEK_API_KEY",
    r"api\.x\.ai": "XAI_API_KEY",
    r"api\.together\.(xyz|ai)": "TOGETHER_API_KEY",
    r"api\.fireworks\.ai": "FIREWORKS_API_KEY",
    r"api\.cerebras\.ai": "CEREBRAS_API_KEY",
    r"api\.cohere\.(com|ai)": "COHERE_API_KEY",
    r"router\.huggingface\.co": "",
    **{re.escape(backend.host): backend.key_variable for backend in backends()},
}
"""The providers' hosts, and the variable in which each one's key is usually kept."""
_HOSTS = re.compile("|".join(f"(?:{host})" for host in _KEY_VARIABLES))
_API_VARIABLES = {
    "openai-chat": "OPENAI_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GOOGLE_API_KEY",
}
_BASE_URL = re.compile(r"(\w+_)?(OPENAI|ANTHROPIC|GEMINI|BEDROCK|OLLAMA)_(BASE_URL|API_BASE|ENDPOINT|HOST|RUNTIME)")
_KEY_NAME = re.compile(r"\w*(KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|_PAT)\w*", re.IGNORECASE)
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_AWS_SOURCES = ("AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


class Addresses:
    """The well-known providers, and wherever this script's models are or were."""

    def __init__(self, session: Session, environment: Mapping[str, str]) -> None:
        self._own: set[tuple[str, int]] = set()
        for url in {call.envelope.url for call in session.calls}:
            self.add(url)
        for name, url in environment.items():
            if _BASE_URL.fullmatch(name):
                self.add(url if "//" in url else f"//{url}")

    def add(self, url: str) -> None:
        if address := _address(url):
            self._own.add(address)

    def __contains__(self, url: str) -> bool:
        address = _address(url)
        return bool(address and (address in self._own or _HOSTS.fullmatch(address[0])))


def placeholder_keys(session: Session, environment: Mapping[str, str]) -> dict[str, str]:
    """Values for the missing variables from which the recorded providers' clients take their keys."""
    envelopes = {call.envelope for call in session.calls}
    names = {name for name in session.script.key_variables if _KEY_NAME.fullmatch(name)}
    names |= {name for envelope in envelopes for name in _usual_variables(envelope) if name}
    placeholders = dict.fromkeys(sorted(names), PLACEHOLDER_KEY)
    bedrock = [each.url for each in envelopes if each.api == "bedrock-converse" or "/model/" in each.url]
    if bedrock:
        placeholders |= _aws_placeholders(bedrock[0], environment)
    return {name: value for name, value in placeholders.items() if not environment.get(name)}


def _aws_placeholders(url: str, environment: Mapping[str, str]) -> dict[str, str]:
    """None where the AWS client has credentials of its own to find."""
    if any(map(environment.get, _AWS_SOURCES)) or Path("~/.aws").expanduser().exists():
        return {}
    named = re.search(r"bedrock-runtime\.([\w-]+)\.", url)
    region = environment.get("AWS_REGION") or (named[1] if named else "us-east-1")
    return dict.fromkeys(_AWS_KEYS, PLACEHOLDER_KEY) | {"AWS_DEFAULT_REGION": region}


def _usual_variables(envelope: Envelope) -> list[str]:
    host, _ = _address(envelope.url) or ("", 0)
    by_host = [name for pattern, name in _KEY_VARIABLES.items() if re.fullmatch(pattern, host)]
    return [_API_VARIABLES.get(envelope.api, ""), *by_host]


def _address(url: str) -> tuple[str, int] | None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if host := parts.hostname:
            port = parts.port or (80 if parts.scheme in ("http", "ws") else 443)
            return _LOOPBACK[0] if host in _LOOPBACK else host, port
    return None
