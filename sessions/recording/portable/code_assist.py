"""Google's Code Assist API, which serves a Google login. It wraps Gemini's bodies, so the trace gets what is inside."""

import json
import re
from typing import Any

_METHOD = re.compile(r"/v1internal(?=:(?:streamG|g)enerateContent)")
_EVENT = re.compile(rb"(?m)^data: ?(\{.*\})(?=\r?$)")


def plain_request(url: str, content: bytes) -> tuple[str, bytes]:
    """The URL and body as Gemini's own API would have them. Those of any other API stay as they are."""
    wrapper = _parsed(content) if _METHOD.search(url) else {}
    if "request" not in wrapper:
        return url, content
    return _METHOD.sub(lambda found: f"{found[0]}/models/{wrapper.get('model')}", url), _inside(content, "request")


def plain_reply(url: str, content: bytes) -> bytes:
    if not _METHOD.search(url):
        return content
    return _EVENT.sub(lambda event: b"data: " + _inside(event[1], "response"), _inside(content, "response"))


def _inside(content: bytes, field: str) -> bytes:
    wrapper = _parsed(content)
    return json.dumps(wrapper[field]).encode() if field in wrapper else content


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
