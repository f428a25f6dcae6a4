"""What a coding agent's requests show of it, with no header and no log."""

import pytest

from sessions import api
from sessions.harnesses import harnesses
from tests.support.chats import asks, exchange, result, saved, says, system, user

AGENTS = {
    "claude-code": (
        "You are Claude Code, Anthropic's official CLI",
        "<system-reminder>It is March.</system-reminder>",
        "Please write a 5-10 word title",
        "Your task is to create a detailed summary of the conversation so far.",
    ),
    "codex": (
        "You are Codex, an agent.",
        "<environment_context>It is March.</environment_context>",
        "Generate a concise, single-line task title",
        "You are performing a CONTEXT CHECKPOINT COMPACTION.",
    ),
    "gemini-cli": (
        "You are Gemini CLI, an agent.",
        "<session_context>\nThis is the Gemini CLI. It is March.</session_context>",
        "You are a specialized Task Routing AI",
        "Now generate the <state_snapshot>.",
    ),
    "opencode": (
        "You are OpenCode, an agent.",
        "Continue if you have next steps, or stop and ask for clarification.",
        "You are a title generator. You output ONLY a thread title",
        "Provide a detailed prompt for continuing our conversation above.",
    ),
}


@pytest.mark.parametrize("name", AGENTS)
def test_an_agents_own_text_and_calls_are_told_from_the_users(tmp_path, name):
    prompt, injected, aside, summary_request = AGENTS[name]
    opening = [system(prompt), user(injected), user("What needs water?")]
    history = [*opening, asks("c1", bed=4), result("c1", "Dry.")]
    exchanges = [
        exchange([system(aside), user("What needs water?")], says("Watering"), tools=()),
        exchange(opening, asks("c1", bed=4)),
        exchange(history, says("Bed 4.")),
        exchange([*history, says("Bed 4."), user(summary_request)], says("The user asked about water.")),
    ]
    run = api.load(saved(tmp_path, exchanges))
    assert (run.harness, run.answer) == (harnesses()[name], "Bed 4.")
    assert [call.purpose for call in run.session.calls] == ["side", "step", "step", "summary"]
    assert [message.origin for message in run.session.calls[1].view] == ["", "injected", ""]
