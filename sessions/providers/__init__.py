"""Model APIs: their request and response bodies, to and from the shared model."""

from sessions.providers.api import Api
from sessions.providers.bodies import request_body, response_body
from sessions.providers.decoder import Decoder
from sessions.providers.registry import APIS, api_for

__all__ = ["APIS", "Api", "Decoder", "api_for", "request_body", "response_body"]
