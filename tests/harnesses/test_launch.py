"""Each client is pointed at the proxy, in place of the address that it would have called."""

import json
from pathlib import Path

import pytest

from sessions.errors import InputError
from sessions.harnesses.launch import Launch
from sessions.recording.redirection import client_redirect

GATEWAY = "https://gateway.example/v1"
OTHER = "https://other.example/v1"
CLAUDE_AT_GATEWAY = {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}


@pytest.fixture
def redirected(private_home):
    """Starts from the folder `project` in the home. A proxied URL is its upstream's after `via:`."""

    def redirect(*words, files=None, **environment):
        for name, content in (files or {}).items():
            (private_home / name).parent.mkdir(parents=True, exist_ok=True)
            (private_home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        launch = Launch(words, environment, private_home / "project")
        return client_redirect(words[0])(launch, lambda upstream: f"via:{upstream}")

    return redirect


def test_claude_keeps_deferring_its_tools_only_where_it_did(redirected):
    assert redirected("/usr/bin/claude").environment == {
        "ANTHROPIC_BASE_URL": "via:https://api.anthropic.com",
        "ENABLE_TOOL_SEARCH": "true",
    }
    assert redirected("claude", ANTHROPIC_BASE_URL=GATEWAY).environment == {"ANTHROPIC_BASE_URL": f"via:{GATEWAY}"}


def test_claudes_settings_override_the_environment_and_are_overridden_in_turn(redirected):
    files = {".claude/settings.json": CLAUDE_AT_GATEWAY, "project/mine.json": {"env": {"ANTHROPIC_API_KEY": "hush"}}}
    launch = redirected("claude", "--settings", "mine.json", "Hi", files=files, ANTHROPIC_BASE_URL=OTHER)
    *before, path, prompt = launch.words
    assert (before, prompt) == (["claude", "--settings", "mine.json", "--settings"], "Hi")
    assert json.loads(Path(path).read_text())["env"] == {
        "ANTHROPIC_API_KEY": "hush",
        "ANTHROPIC_BASE_URL": f"via:{GATEWAY}",
    }


def test_a_project_chooses_claudes_address_only_once_it_is_trusted(redirected, private_home):
    with pytest.raises(InputError, match="trust the folder"):
        redirected("claude", files={"project/.claude/settings.json": CLAUDE_AT_GATEWAY})
    state = {"projects": {str(private_home / "project"): {"hasTrustDialogAccepted": True}}}
    assert redirected("claude", files={".claude.json": state}).environment["ANTHROPIC_BASE_URL"] == f"via:{GATEWAY}"


PROVIDERS = f'[model_providers.mine]\nbase_url = "{GATEWAY}"\n[profiles.work]\nmodel_provider = "mine"'


@pytest.mark.parametrize(
    ("words", "files", "override"),
    [
        ([], {"auth.json": {"tokens": {}}}, 'openai_base_url="via:https://chatgpt.com/backend-api/codex"'),
        ([], {"auth.json": {"OPENAI_API_KEY": "k"}}, 'openai_base_url="via:https://api.openai.com/v1"'),
        ([], {"config.toml": f'openai_base_url = "{GATEWAY}"'}, f'openai_base_url="via:{GATEWAY}"'),
        (["-c", f"openai_base_url={OTHER}"], {}, f'openai_base_url="via:{OTHER}"'),
        (["exec", "-c", "model_provider=mine"], {"config.toml": PROVIDERS}, f'mine.base_url="via:{GATEWAY}"'),
        (["--profile=work", "-c", "a=1"], {"config.toml": PROVIDERS}, f'mine.base_url="via:{GATEWAY}"'),
    ],
)
def test_codex_gets_one_more_override_after_its_own(redirected, words, files, override):
    launch = redirected("codex", *words, files={f".codex/{name}": content for name, content in files.items()})
    assert launch.words[:-1] == ("codex", *words, "-c")
    assert launch.words[-1].endswith(override)


@pytest.mark.parametrize(
    ("sign_in", "variable", "upstream"),
    [
        ("oauth-personal", "CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"),
        ("gemini-api-key", "GOOGLE_GEMINI_BASE_URL", GATEWAY),
        ("vertex-ai", "GOOGLE_VERTEX_BASE_URL", "https://europe-west4-aiplatform.googleapis.com"),
    ],
)
def test_gemini_has_an_address_for_each_way_of_signing_in(redirected, sign_in, variable, upstream):
    files = {
        ".gemini/settings.json": "// mine\n" + json.dumps({"security": {"auth": {"selectedType": sign_in}}}),
        ".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={GATEWAY}\nGOOGLE_CLOUD_LOCATION=europe-west4",
    }
    assert redirected("gemini", files=files).environment == {variable: f"via:{upstream}"}


def test_opencode_gets_an_address_for_each_provider_in_use(redirected):
    files = {
        ".config/opencode/opencode.json": {"provider": {"local": {"options": {"baseURL": OTHER}}}},
        "project/opencode.jsonc": '{"provider": {"local": {"options": {"baseURL": "{env:MINE}",}}}} // mine',
        ".local/share/opencode/auth.json": {"router": {}},
        ".cache/opencode/models.json": {"router": {"api": OTHER}, "unused": {"api": OTHER}},
    }
    present = redirected("opencode", files=files, MINE=GATEWAY, OPENCODE_CONFIG_CONTENT='{"theme": "x"}').environment
    assert present["ANTHROPIC_BASE_URL"] == "via:https://api.anthropic.com/v1"
    assert json.loads(present["OPENCODE_CONFIG_CONTENT"]) == {
        "theme": "x",
        "provider": {
            "local": {"options": {"baseURL": f"via:{GATEWAY}"}},
            "router": {"options": {"baseURL": f"via:{OTHER}"}},
        },
    }


@pytest.mark.parametrize(
    ("words", "given", "cause"),
    [
        (["claude"], {"CLAUDE_CODE_USE_BEDROCK": "1"}, "calls Bedrock directly"),
        (["claude"], {"files": {".claude/settings.json": "{"}}, "cannot read .*settings.json"),
        (["codex", "-c", "model_provider=ollama"], {}, "no base_url"),
        (["gemini"], {"files": {"project/.env": f"CODE_ASSIST_ENDPOINT={OTHER}"}}, "trust the folder"),
        (["gemini", "-p", "Hi"], {"GEMINI_API_KEY": "k"}, "selectedType"),
    ],
)
def test_an_address_is_never_guessed(redirected, words, given, cause):
    with pytest.raises(InputError, match=cause):
        redirected(*words, **given)
