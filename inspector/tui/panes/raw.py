"""A call's request and response bodies."""

from inspector.tui.panes.scene import Scene
from inspector.tui.widgets.page import Block, Page, Passage
from inspector.tui.widgets.spans import Span
from sessions.diagnosis.descriptions import NOT_RECORDED
from sessions.jsontext import indented
from sessions.providers import request_body, response_body


def page(scene: Scene) -> Page:
    call, run = scene.call, scene.run
    if call.view_missing:
        return Page.saying(NOT_RECORDED, [scene.headline()])
    kind = "simulated" if run.simulated else "as sent" if run.session.exact else "rebuilt from a log, not exact"
    blocks = [_body("request", request_body(call))]
    if (response := response_body(call)) is not None:
        blocks.append(_body("response", response))
    return Page.of(
        blocks,
        [scene.headline(kind, call.envelope.api, call.envelope.url, f"status {call.status}" if call.status else "")],
    )


def _body(label: str, body: object) -> Block:
    text = body if isinstance(body, str) else indented(body).decode()
    return Block([Span(label, "bold")], full=lambda: [Passage(text)], open=True)
