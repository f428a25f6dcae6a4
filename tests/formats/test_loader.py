import gc
import gzip
import io
import json
import lzma
import os
import threading
from importlib import metadata
from typing import ClassVar

import pytest

from sessions.errors import TraceError
from sessions.formats import Loader, load
from sessions.formats.loading import packing, source
from sessions.formats.reader import Reader
from tests.support.chats import jsonl, outline, run, saved
from tests.support.claude_code import short_session

try:
    from compression import zstd
except ImportError:
    from backports import zstd

RECORDS = {"wire": run(), "claude-code": short_session().lines}


def pretty(value):
    return json.dumps(value, indent=2, ensure_ascii=False).encode()


SAVINGS = {
    "bom": lambda records: b"\xef\xbb\xbf" + jsonl(records),
    "bom on every line": lambda records: b"".join(b"\xef\xbb\xbf" + jsonl([record]) for record in records),
    "utf-16": lambda records: jsonl(records).decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda records: jsonl(records).decode().encode("utf-16-be"),
    "crlf": lambda records: jsonl(records).replace(b"\n", b"\r\n"),
    "cr": lambda records: jsonl(records).replace(b"\n", b"\r"),
    "blank lines": lambda records: b"\n \n" + jsonl(records).replace(b"\n", b"\n\t\n\n"),
    "no last newline": lambda records: jsonl(records)[:-1],
    "no newlines": lambda records: jsonl(records).replace(b"\n", b""),
    "gzip": lambda records: gzip.compress(jsonl(records)),
    "zstd": lambda records: zstd.compress(jsonl(records)),
    "zstd frames": lambda records: b"".join(zstd.compress(jsonl([record])) for record in records),
    "xz": lambda records: lzma.compress(jsonl(records)),
    "gzip members": lambda records: b"".join(gzip.compress(jsonl([record])) for record in records),
    "gzipped utf-16 array": lambda records: gzip.compress(pretty(records).decode().encode("utf-16")),
    "array": lambda records: json.dumps(records).encode() + b"\n",
    "array of lines": lambda records: b"[" + jsonl(records)[:-1].replace(b"\n", b",\n") + b"]\n",
    "pretty array": pretty,
    "jq": lambda records: b"\n".join(map(pretty, records)) + b"\n",
}


@pytest.mark.parametrize("format", RECORDS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_session(tmp_path, format, saving):
    clean = load(saved(tmp_path, RECORDS[format]))
    session = load(saved(tmp_path, SAVINGS[saving](RECORDS[format]), "saved.txt"))
    assert (session.format, session.warnings) == (format, ())
    assert outline(session) == outline(clean) != []


@pytest.mark.parametrize("saving", ["crlf", "gzip", "pretty array"])
def test_standard_input(tmp_path, monkeypatch, saving):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVINGS[saving](run()))))
    assert outline(load("-")) == outline(load(saved(tmp_path, run())))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_given_by_name(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[jsonl(run())], daemon=True).start()
    assert len(load(pipe).calls) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"\xef\xbb\xbf \n\n", "it is empty"),
        (b"[]", "it is empty"),
        (b"name,bed\nleek,3\n", "line 1 is not valid JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0", "line 1 is not UTF-8"),
        (b"\x28\xb5\x2f\xfdnot zstd at all", "zstd data is"),
        (b"\xfd7zXZ\x00not xz at all", "xz data is damaged"),
        (b"\x1f\x8bnot gzip at all", "gzip data is damaged"),
        (b'{"name": "leek"}\n', "not in a trace format"),
        (b"[1, 2]", "is not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
    ],
)
def test_what_is_no_trace_is_one_error_that_names_the_file(tmp_path, content, cause):
    path = saved(tmp_path, content)
    with pytest.raises(TraceError, match=cause) as refusal:
        load(path)
    assert str(refusal.value).startswith(f"{path}: ")


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(TraceError, match=r"absent\.jsonl: No such file"):
        load(tmp_path / "absent.jsonl")
    with pytest.raises(TraceError, match="folder"):
        Loader(tmp_path).poll()


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_RECORD_BYTES", 2**20)
    monkeypatch.setattr(packing, "MAX_UNPACKED_BYTES", 2**21)
    with pytest.raises(TraceError, match="line 4 is longer than the limit of 1 MiB"):
        load(saved(tmp_path, jsonl(run()) + b"x" * 2**21))
    with pytest.raises(TraceError, match="over 1 MiB"):
        load(saved(tmp_path, pretty(run() * 1000)))
    with pytest.raises(TraceError, match="unpacks to more than the limit of 2 MiB"):
        load(saved(tmp_path, gzip.compress(b"\n" * 2**25, 9)))


def test_a_long_load_goes_a_step_at_a_time_and_keeps_its_calls(tmp_path):
    loader = Loader(saved(tmp_path, run(steps=40)), follow=False)
    steps, calls = [loader.progress], ()
    while loader.progress < 1:
        loader.poll(0)
        earlier, calls = calls, loader.session().calls
        assert calls[: len(earlier)] == earlier
        steps.append(loader.progress)
    assert (len(calls), steps[0]) == (40, 0)
    assert steps == sorted(steps) and len(set(steps)) > 10
    assert gc.isenabled()


@pytest.mark.parametrize("format", RECORDS)
def test_following_a_file_that_is_written_in_scraps(tmp_path, format):
    path, data = tmp_path / "live.jsonl", jsonl(RECORDS[format])
    loader = Loader(path)
    assert not loader.poll() and loader.session().calls == ()
    for at in range(0, len(data), 7):
        with path.open("ab") as file:
            file.write(data[at : at + 7])
        loader.poll()
        assert loader.session().warnings == ()
    assert outline(loader.session()) == outline(load(path))
    assert not loader.poll()


def test_half_a_line_becomes_a_warning_when_following_ends(tmp_path):
    loader = Loader(saved(tmp_path, jsonl(run())[:-30]))
    loader.poll()
    assert loader.session().warnings == ()
    loader.follow = False
    assert loader.session().warnings == ("line 3 is cut short and was skipped",)


def test_a_followed_file_is_cut_replaced_and_deleted(tmp_path):
    path = saved(tmp_path, run(steps=4))
    loader = Loader(path)

    def after(content):
        path.write_bytes(content)
        assert loader.poll()
        return loader.session()

    assert len(after(jsonl(run(steps=4))).calls) == 4
    assert len(after(jsonl(run(steps=4)[:2])).calls) == 2
    assert outline(after(jsonl(run("Other?", steps=6, tag="b")))) == outline(load(path))
    assert after(b"").calls == ()
    assert "not a trace" in after(b"plain words\n").warnings[0]
    assert after(pretty(RECORDS["claude-code"])).format == "claude-code"
    path.unlink()
    assert not loader.poll() and len(loader.session().calls) == 2
    assert len(after(gzip.compress(jsonl(run()))).calls) == 3


class DiaryReader(Reader):
    name = "diary"
    limits: ClassVar = ("It has no calls.",)

    @classmethod
    def recognises(cls, sample):
        return "diary" in sample[0]

    def feed(self, record, line):
        self.warnings.append(f"saw line {line}")

    def calls(self):
        return []


def test_another_package_adds_a_reader(tmp_path, monkeypatch):
    package = tmp_path / "diary-1.0.dist-info"
    saved(package, b"Name: diary\nVersion: 1.0\n", "METADATA")
    saved(package, f"[ctxinspect.readers]\ndiary = {__name__}:DiaryReader\n".encode(), "entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    assert metadata.version("diary") == "1.0"
    session = load(saved(tmp_path, [{"diary": 1}, {"diary": 2}]))
    assert (session.format, session.limits) == ("diary", DiaryReader.limits)
    assert session.warnings == ("saw line 1", "saw line 2")
