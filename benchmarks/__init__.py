"""Measures ctxinspect as users meet it. Run `python -m benchmarks --help`; docs/speed.md has the method."""
