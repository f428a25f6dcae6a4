"""One call's messages as text."""

from collections.abc import Iterator

from click import style
from msgspec.structs import asdict

from inspector.reports.wording import NOT_RECORDED, results_by_tool
from inspector.text import one_line, printable
from sessions.analysis.inspection import Inspection
from sessions.model import Message, Opaque, ToolCall, ToolResult
from sessions.words import counted


def messages(inspection: Inspection, index: int) -> Iterator[str]:
    session, meter = inspection.session, inspection.meter
    call, figures = session.calls[index], inspection.figures[index]
    kind = "simulated" if inspection.simulated else "as sent" if session.exact else "rebuilt from a log"
    heading = [f"call {index + 1} of {len(session.calls)}", call.model, kind]
    size = f"{figures.input_tokens:,} input tokens ({inspection.label(figures.source)})"
    heading.append("input unknown" if figures.input_unknown else size)
    yield style(one_line(" · ".join(filter(None, heading))), bold=True)
    if parts := [f"{name.replace('_', ' ')} {size:,}" for name, size in asdict(figures.composition).items() if size]:
        yield printable(f"Made of {', '.join(parts)}. {results_by_tool(inspection, index)}".rstrip())
    if call.view_missing:
        yield NOT_RECORDED
    if call.unrecorded:
        yield printable(call.unrecorded)
    if tools := call.envelope.tools:
        yield _rule("tool definitions", counted(meter.tool_tokens(call), "token"))
        yield from (one_line(f"{tool.name}: {tool.description}") for tool in tools)
    for number, message in enumerate(call.view, 1):
        role = f"{message.role} ({message.origin})" if message.origin else message.role
        size = "a preview" if call.view_missing else counted(meter.message_tokens(call, message), "token")
        yield _rule(f"[{number}] {role}", size)
        yield from _parts(message)
    if call.reply or call.error:
        yield _rule("recorded reply" if inspection.simulated else "reply")
        yield from (line for message in call.reply for line in _parts(message))
        if call.error:
            yield printable(f"failed: {call.error}")


def _rule(*words: str) -> str:
    return "\n" + style(f"── {' · '.join(words)}", fg="cyan", bold=True)


def _parts(message: Message) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, ToolCall):
            yield printable(f"→ {part.name} {part.arguments}")
        elif isinstance(part, ToolResult):
            yield printable(f"← {part.name or 'unknown tool'}{' (failed)' * part.failed}\n{part.text}")
            yield from map(_block, part.media)
        else:
            yield _block(part) if isinstance(part, Opaque) else printable(part.text)


def _block(part: Opaque) -> str:
    return printable(f"[{part.kind}: {part.label}] {part.readable}".rstrip())
