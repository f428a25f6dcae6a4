"""LlamaIndex."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="llamaindex",
    title="LlamaIndex",
    modules=("llama_index",),
)
