import hashlib
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions.catalog import tokens
from sessions.errors import InputError

BITS = [
    "word",
    "Word",
    "it's",
    "1234",
    " ",
    "  ",
    "\n",
    "\r\n",
    "\n\n",
    "\t",
    "/",
    '"',
    ",",
    ":",
    ";",
    "é",
    "語",
    "\x1c",
    "\x85",
]
ENCODINGS = ["o200k_base", "cl100k_base"]


def whole(text, encoding):
    """The tokenizer's own answer, with no cuts."""
    return tokens._load(encoding)(text)


@pytest.mark.parametrize(("encoding", "size"), [("o200k_base", 8), ("cl100k_base", 9)])
def test_each_vocabulary_gives_its_own_count(encoding, size):
    assert tokens.count("お誕生日おめでとう", encoding) == size
    assert tokens.count("hello world", encoding) == 2
    assert tokens.count("", encoding) == 0


@given(st.randoms(use_true_random=False), st.sets(st.sampled_from(BITS), min_size=2), st.sampled_from(ENCODINGS))
def test_counting_in_chunks_changes_nothing(random, bits, encoding):
    text = "".join(random.choices(sorted(bits), k=600))
    assert tokens.count(text, encoding) == whole(text, encoding)


def test_an_excerpt_of_a_counted_text_is_mostly_remembered():
    text = "".join(f"line {number} of an excerpted log, status={number * 7}\n" for number in range(400))
    tokens.count(text)
    counter = tokens._load("o200k_base")
    before = counter.cache_info().misses
    tokens.count(f' read_log({{"name": "a"}}) = {text[:9000]}… [shortened]')
    assert counter.cache_info().misses - before <= 4


def test_awkward_text_is_counted_in_silence(capfd):
    assert 5000 < tokens.count(" " * 1_000_000) < 20_000
    assert tokens.count("<|endoftext|>") == 7
    assert tokens.count("a \ud800 b") == tokens.count("a \ufffd b")
    assert capfd.readouterr() == ("", "")


def test_an_estimate_is_near_the_count():
    texts = [path.read_text(encoding="utf-8") for path in Path(tokens.__file__).parent.glob("*.py")]
    assert sum(map(tokens.estimate, texts)) == pytest.approx(sum(map(tokens.count, texts)), rel=0.08)
    assert tokens.estimate("a short text") == tokens.count("a short text")


@pytest.mark.parametrize("model", ["gpt-4", "gpt-4-turbo", "gpt-4-1106", "gpt-3.5-turbo-0125", "gpt-35-turbo"])
def test_old_models_use_the_old_vocabulary(model):
    assert tokens.encoding_for(model) == "cl100k_base"


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-4.1-mini", "gpt-4-1-mini", "gpt-5", "claude-sonnet-4-5", ""])
def test_other_models_use_the_new_one(model):
    assert tokens.encoding_for(model) == "o200k_base"


@pytest.mark.parametrize(
    ("encoding", "published"),
    [
        ("o200k_base", "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"),
        ("cl100k_base", "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"),
    ],
)
def test_each_vocabulary_is_the_published_one(encoding, published):
    ranks = msgspec.msgpack.decode((Path(tokens.__file__).with_name("vocabulary") / f"{encoding}.msgpack").read_bytes())
    lines = b"".join(b"%b %d\n" % (b64encode(token), rank) for token, rank in ranks.items())
    assert hashlib.sha256(lines).hexdigest() == published


def test_a_changed_vocabulary_is_refused(tmp_path):
    path = tmp_path / "o200k_base.msgpack"
    path.write_bytes(msgspec.msgpack.encode({b"!": 0}))
    with pytest.raises(InputError, match="reinstall"):
        tokens._ranks(path, 0)


def test_making_a_meter_imports_nothing_slow():
    script = (
        "import sys; from sessions.metering.meter import Meter, Pricing; Meter(Pricing.from_options([], None));"
        "print({'tiktoken', 'genai_prices', 'sessions.providers.registry'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
