"""Our own trace format, which docs/trace-format.md describes."""
