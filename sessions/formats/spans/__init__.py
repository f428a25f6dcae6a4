"""OpenTelemetry spans, with GenAI or OpenInference attributes."""
