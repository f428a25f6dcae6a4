"""What a recorded process can tell about itself: its frameworks' versions, and where its keys came from."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection

from .tracefile import system

_MODEL_KEY = re.compile(
    r"((AZURE_)?OPENAI|ANTHROPIC|GEMINI|OPENROUTER|GROQ|MISTRAL|DEEPSEEK|XAI|TOGETHER|FIREWORKS|CEREBRAS)_API_KEY"
)


def version_of(name: str) -> str:
    """The version of an imported module, or "". `importlib.metadata` would read every installed package."""
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    if isinstance(attributes.get("__version__"), str):
        return str(attributes["__version__"])
    try:
        folder = os.path.dirname(attributes["__file__"])
        for _ in name.split("."):
            folder = os.path.dirname(folder)
        entries = system.listdir(folder)
    except (KeyError, TypeError, OSError):
        return ""
    own = re.compile(rf"(\w*{name.replace('.', '_')}\w*)-(.+)\.dist-info", re.IGNORECASE)
    matches = [match for match in map(own.fullmatch, entries) if match]
    return min(matches, key=lambda match: len(match[1]))[2] if matches else ""


def key_variables(keys: Collection[str]) -> list[str]:
    """The names of the environment variables that hold one of these keys, or that of another model provider.

    A script may need the others for a client that it makes and does not use, such as a fallback.
    """
    return sorted(name for name, value in os.environ.items() if value in keys or (value and _MODEL_KEY.fullmatch(name)))
