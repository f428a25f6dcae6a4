"""Opening, following and exporting."""

import sys

import pytest

from sample_runs import TRACES
from sessions.recording.launcher import Recording
from sessions.recording.running import RunningMarker
from tests.support.chats import run, saved
from tests.support.claude_code import short_session, text
from tests.support.logs import Rollout, uuid7
from tests.support.screens import opened, requests_trace, until

SECRET = "ghp_" + "Zq7Lm2Xv9Kd4Rt6Wy1Bn8Cs3Hf5Jp0Ga2Ue7"


async def test_following_a_file_as_it_appears_grows_and_is_cut_short(tmp_path):
    path = tmp_path / "live.jsonl"
    async with opened(path, follow=True) as user:
        assert "Waiting for the first model call" in user.screen
        requests_trace(path, ["a", "b"])
        await until(user, lambda: user.state.inspection and user.state.call == 2)
        await user.press("k")
        requests_trace(path, ["a", "b", "c", "d"])
        await until(user, lambda: "5 calls" in user.screen)
        assert user.state.call == 1
        await user.press("G")
        requests_trace(path, [], task="Another run.")
        await until(user, lambda: "Another run." in user.screen)
        path.unlink()
        await user.press("j", "tab")
        assert "● live" in user.screen


async def test_a_script_that_makes_no_call_shows_its_output(tmp_path):
    recording = Recording(
        ["-c", "print('\\x1b[31mno key\\x1b[0m'); exit(3)"], tmp_path / "t.jsonl", python=sys.executable
    )
    async with opened(recording.path, live=recording) as user:
        await until(user, lambda: "NO MODEL CALL WAS RECORDED" in user.screen)
        assert "exit status 3" in user.words
        assert user.words.endswith(" no key")


async def test_a_script_that_fails_before_any_call_has_its_last_words_in_place_of_the_calls(tmp_path):
    recording = Recording(["-c", "import no_such_package"], tmp_path / "t.jsonl", python=sys.executable)
    async with opened(recording.path, (80, 24), live=recording) as user:
        await until(user, lambda: "The script ended with status 1." in user.screen)
        assert "No module named 'no_such_package'" in "".join(user.screen.splitlines()[:10])


async def test_an_unreadable_file_ends_the_app_with_the_reason(tmp_path):
    (path := tmp_path / "notes.txt").write_text("not a trace\n")
    async with opened(path) as user:
        assert "notes.txt" in str(user.app.refusal)


async def test_the_picker_lists_a_folder_and_the_samples(tmp_path):
    requests_trace(tmp_path / "mine.jsonl", ["a", "b"])
    (tmp_path / "package.json").write_text('{"name": "x"}')
    async with opened(tmp_path, (100, 24)) as user:
        await until(user, lambda: "3 calls" in user.screen and "package.json" not in user.screen)
        assert "Samples" in user.screen
        await user.press("enter")
        assert user.state.inspection.session.path.endswith("mine.jsonl")


async def test_exports_mask_secrets_and_replace_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trace = requests_trace(tmp_path / "t.jsonl", ["x" * 50 + f"={SECRET} " * 6], task=f"Use {SECRET} today.")
    async with opened(trace, (80, 24)) as user:
        await user.press("j", "e", "enter")
        await user.type("t.jsonl")
        assert "already exists" in user.screen
        await user.type("t.html")
        assert "Saved t.html, with 1 secret masked." in user.screen
        await user.press("enter")
        assert user.app.clipboard == f"{(tmp_path / 't.html').as_uri()}#call-2"
        for pane in ("results", "raw", "map", "facts"):
            await user.set(pane=pane)
            if pane == "results":
                await user.press("enter", "G", "enter")
            assert SECRET[4:10] in user.screen, pane
            await user.press("e", "j", "enter")
            await user.type(f"{pane}.svg")
            await until(user, (tmp_path / f"{pane}.svg").exists)
            assert SECRET[4:10] in user.screen
    for path in tmp_path.glob("*.*"):
        if path != trace:
            text = path.read_text()
            assert not [n for n in range(4, len(SECRET) - 5) if SECRET[n : n + 6] in text], path.name
    assert "http" not in (tmp_path / "map.svg").read_text().split("<style>")[1]


async def test_a_chat_loop_is_typed_to_under_its_output(tmp_path):
    code = "import sys\nprint(input('you> ').upper())\nprint(len(sys.stdin.read()), 'left')"
    recording = Recording(["-c", code], tmp_path / "t.jsonl", python=sys.executable)
    async with opened(recording.path, live=recording) as user:
        await until(user, lambda: user.app.inspector.typing.has_focus)
        await user.pilot.press(*"quiet", "enter")
        await until(user, lambda: "QUIET" in user.words)
        await user.press("ctrl+d")
        await until(user, lambda: "exit status 0" in user.words)
        assert "0 left" in user.words and not user.app.inspector.typing.display


async def test_the_picker_puts_a_running_trace_first_and_follows_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    marker = RunningMarker(going := saved(tmp_path / "runs", run(), "going.jsonl"))
    saved(tmp_path / "runs", run(tag="b"), "later.jsonl")
    saved(tmp_path / "runs", [{"type": "summary", "summary": "Leeks", "leafUuid": "x"}], "callless.jsonl")
    async with opened(tmp_path / "runs") as user:
        await until(user, lambda: "later.jsonl" in user.screen and "callless" not in user.screen)
        assert user.screen.index("going.jsonl  ● live") < user.screen.index("later.jsonl")
        await user.press("enter")
        saved(going.parent, run(steps=5), going.name)
        await until(user, lambda: "5 calls" in user.screen and "● live" in user.screen)
        marker.remove()
        await until(user, lambda: "● live" not in user.screen)


async def test_the_picker_adds_up_runs_and_opens_one_at_a_finding(tmp_path):
    for name in ("refunds-timestamp", "lean"):
        (tmp_path / f"{name}.jsonl").write_bytes(TRACES[name].path.read_bytes())
    async with opened(tmp_path) as user:
        await user.press("a")
        await until(user, lambda: "2 runs (1 with a problem)" in user.screen)
        assert "minor there" in user.screen
        cause = user.app.screen.result["causes"][0]
        await user.press("j", "j", "enter")
        assert user.state.inspection.session.path.endswith("refunds-timestamp.jsonl")
        assert user.state.call == cause["runs"][0]["call"] - 1


async def test_the_link_to_an_exported_page_opens_at_the_finding_on_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened("default") as user:
        await user.press("f", "j", "enter", "e", "enter", "enter", "enter")
        assert user.app.clipboard.endswith("default-masked.html#finding-2")


async def test_a_call_that_left_the_file_while_a_dialog_was_open_gives_way_to_the_last(tmp_path):
    async with opened(requests_trace(tmp_path / "live.jsonl", ["a", "b", "c"]), follow=True) as user:
        await user.press("colon")
        requests_trace(tmp_path / "live.jsonl", ["x"], task="Another run.")
        await until(user, lambda: len(user.state.snapshot.session.calls) == 2)
        await user.type("4")
        assert user.state.call == 1


@pytest.mark.parametrize("again", ["logs", "link", "logs/../logs", "backup"])
async def test_the_picker_counts_no_call_in_a_file_that_it_no_longer_lists(tmp_path, monkeypatch, again):
    monkeypatch.chdir(tmp_path)
    for folder in ("logs", "backup"):
        short_session().save(tmp_path / folder / "s1.jsonl")
    (tmp_path / "link").symlink_to("logs")
    async with opened(tmp_path / "logs") as user:
        for folder in (again, str(tmp_path / "logs")):
            await user.press("o")
            await user.type(folder)
            row = next(line for line in user.screen.splitlines() if "s1.jsonl" in line)
            assert "2 calls" in row and "another file" not in user.screen


async def test_the_picker_gives_a_fork_its_copied_calls_where_it_is_listed_alone(tmp_path):
    session = short_session()
    session.save(tmp_path / "s1.jsonl")
    session.user("And onions?")
    session.reply("m3", text("In March."))
    session.save(tmp_path / "forks/s2.jsonl")
    async with opened(tmp_path) as user:
        assert "2 calls counted in another file" in user.screen
        await user.press("o")
        await user.type(str(tmp_path / "forks"))
        assert "3 calls" in user.screen and "another file" not in user.screen


async def test_the_picker_names_a_fork_by_its_own_question(tmp_path):
    for time, question in ((50, "Count the hoes."), (60, "Count the rakes.")):
        fork = Rollout(time=time, forked_from_id=uuid7(1))
        fork.add("session_meta", id=uuid7(1))
        fork.turn("Tidy the shed.")
        fork.say("assistant", "It is tidy.")
        fork.turn(question, time=time)
        fork.say("assistant", "Two.")
        fork.count(time)
        saved(tmp_path, fork.lines, f"rollout-{uuid7(time)}.jsonl")
    async with opened(tmp_path) as user:
        assert "Count the hoes." in user.screen and "Count the rakes." in user.screen
    async with opened(tmp_path, (80, 24)) as user:
        assert f"{uuid7(50)[-12:]}.jsonl" in user.screen
