"""LlamaIndex."""

from sessions.harnesses.harness import Harness

HARNESS = Harness(
    name="llamaindex",
    title="LlamaIndex",
    modules=("llama_index",),
    generality=1,
    prompt_signs=("You are designed to help with a variety of tasks, from answering questions to providing",),
    summary_requests=("Write a concise summary about the contents of this conversation.",),
    side_requests=("You are a precise fact extraction system", "You are a precise fact condensing system"),
)
