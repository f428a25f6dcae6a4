"""One installed file gives a harness its flags, panel, detection, advice and fixes."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from inspector.cli import main
from tests.support.agents import exchanges, reading, write
from tests.support.screens import opened


def forget_the_harnesses():
    for name, module in list(sys.modules.items()):
        if name.startswith(("sessions.harnesses", "sessions.simulation.choosing")):
            for cached in vars(module).values():
                getattr(cached, "cache_clear", lambda: None)()


AS_A_POLICY = pytest.mark.parametrize(
    "trace", ["[ctxinspect.policies]\nforget = acme:POLICY\n"], indirect=True, ids=[""]
)


@pytest.fixture
def trace(request, tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("acme.py"), tmp_path)
    (package := tmp_path / "acme-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        getattr(request, "param", "[ctxinspect.harnesses]\nacme = acme:HARNESS\n")
    )
    monkeypatch.syspath_prepend(tmp_path)
    forget_the_harnesses()
    yield write(tmp_path / "run.jsonl", exchanges(reading("abcabcabcabc"), policy="acme.forget", memory=2))
    monkeypatch.undo()
    forget_the_harnesses()


def printed(*words):
    return json.loads(CliRunner().invoke(main, [*map(str, words), "--json"]).stdout)


def test_it_is_detected_and_its_knob_is_in_the_flags_the_fix_and_the_advice(trace):
    report = printed("report", trace)
    assert {"name": "acme", "policy": "acme.forget", "settings": {"memory": 2}}.items() <= report["harness"].items()
    assert report["findings"][0]["fix"].startswith("Raise memory from 2 to ")
    assert printed("report", trace, "--set", "memory=3")["calls"][-1]["messages"] == 8
    tuning = printed("tune", trace)
    assert tuning["code"] == {"Acme": f"acme.Agent(memory={tuning['best']['settings']['memory']})"}


@AS_A_POLICY
@pytest.mark.parametrize("flags", [[], ["--harness", "pydantic-ai"]])
def test_a_policy_of_no_harness_is_detected_in_any(trace, flags):
    report = printed("report", trace, *flags)
    assert report["harness"]["policy"] == "acme.forget"
    assert report["findings"][0]["fix"].startswith("Raise memory from 2 to ")


@AS_A_POLICY
def test_a_policy_of_no_harness_is_searched_and_advised_with_its_code(trace):
    write(trace, exchanges(reading("abcabcabcabc"), policy="clear", keep_results=2, trigger_tokens=0))
    tuning = printed("tune", trace, "--policy", "acme.forget")
    assert tuning["advice"].startswith("Use acme.forget: ")
    assert list(tuning["code"].values()) == [f"acme.Agent(memory={tuning['best']['settings']['memory']})"]
    widened = printed("tune", trace, "--all-policies")
    assert "acme.forget" in [each["policy"] for each in widened["candidates"]]


async def test_the_panel_opens_on_its_knob(trace):
    async with opened(trace) as user:
        assert "acme.forget" in user.screen
        await user.press("s", "j", "right")
        assert user.state.inspection.settings.values() == {"memory": 3}
