"""Model APIs: their request and response bodies, to and from the shared model.

Names are imported when first used, since reading a log needs few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessions.providers.bodies import request_body, response_body
    from sessions.providers.decoder import Decoder
    from sessions.providers.registry import APIS, api_for

__all__ = ["APIS", "Decoder", "api_for", "request_body", "response_body"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sessions.providers' has no attribute {name!r}")
    home = {"APIS": "registry", "api_for": "registry", "Decoder": "decoder"}.get(name, "bodies")
    return getattr(import_module(f"sessions.providers.{home}"), name)
