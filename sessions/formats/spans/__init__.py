"""OpenTelemetry spans, with GenAI or OpenInference attributes."""

from sessions.formats.spans.reader import SpanReader

__all__ = ["SpanReader"]
