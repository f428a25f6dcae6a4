"""A call's request and response bodies."""

from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Passage
from inspector.tui.widgets.spans import Span
from sessions.diagnosis.descriptions import NOT_RECORDED
from sessions.jsontext import indented
from sessions.providers import request_body, response_body


def page(scene: Scene) -> Page:
    call = scene.call
    if call.view_missing:
        return Page.saying(NOT_RECORDED, [scene.headline()])
    status = f"status {call.status}" if call.status else ""
    blocks = [_body("request", request_body(call))]
    if (response := response_body(call)) is not None:
        blocks.append(_body("response", response))
    return Page(blocks, header=[scene.headline(scene.exactness, call.envelope.api, call.envelope.url, status)])


def _body(label: str, body: object) -> Block:
    text = body if isinstance(body, str) else indented(body).decode()
    return Block([Span(label, "bold")], full=lambda: [Passage(text)], open=True)
