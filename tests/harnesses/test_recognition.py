import pytest

from sessions.chain import EMPTY
from sessions.harnesses.origins import marked, spoken
from sessions.harnesses.recognition import harness_calling, harness_importing, harness_of
from sessions.model import Call, Envelope, Message, Session, Text

REMINDER = "<system-reminder>\nBe brief.\n</system-reminder>"
SUMMARY = "This session is being continued from a previous conversation. Rows were pruned."


def said(*texts, role="user"):
    return marked(Message(role, tuple(map(Text, texts))), {})


def harness_sending(*messages):
    return harness_of(Session(format="wire", calls=(Call(envelope=Envelope("anthropic"), view=EMPTY.plus(messages)),)))


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("claude-cli/2.1.358 (external, cli)", ("claude-code", "2.1.358")),
        ("codex_exec/0.177.4 (Debian 13.0.0; x86_64) xterm/3.1", ("codex", "0.177.4")),
        ("Codex Desktop/0.126.0-alpha.8 (Mac OS 15.1)", ("codex", "0.126.0-alpha.8")),
        ("GeminiCLI-tui/0.72.0/gemini-3-pro (linux; x64)", ("gemini-cli", "0.72.0")),
        ("opencode/1.19.5 ai-sdk/provider-utils/4.0", ("opencode", "1.19.5")),
        ("opencode/my-private-build", ("opencode", "")),
        ("OpenAI/Python 2.1.0", ("", "")),
    ],
)
def test_a_client_is_known_by_its_header(header, named):
    assert harness_calling(header) == named


def test_a_framework_is_known_by_its_import():
    assert harness_importing({"langchain_core": "1.0", "crewai": "2.0"}) == ("crewai", "2.0")
    assert harness_importing({"langchain_core": "1.0", "langchain": "1.2"}) == ("langchain", "1.2")
    assert harness_importing({"numpy": "2"}) == ("", "")


def test_a_harness_is_known_by_its_prompt_or_its_summary():
    assert harness_sending(said("You are Gemini CLI, an agent.", role="system")).name == "gemini-cli"
    assert harness_sending(said(SUMMARY)).name == "claude-code"
    assert harness_sending(said("You are Gemini CLI, are you not?")).name == ""


@pytest.mark.parametrize(
    ("texts", "origin", "words"),
    [
        ([REMINDER], "injected", ""),
        ([REMINDER, "Prune."], "", "Prune."),
        ([f"{REMINDER}\nPrune."], "", f"{REMINDER}\nPrune."),
        ([REMINDER, SUMMARY], "summary", ""),
        ([SUMMARY, "Prune."], "summary", "Prune."),
    ],
)
def test_the_users_words_are_told_from_the_harnesss(texts, origin, words):
    assert (said(*texts).origin, spoken(said(*texts))) == (origin, words)
