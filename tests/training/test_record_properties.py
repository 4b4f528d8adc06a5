"""Whatever is written reads back, and whatever is read is either sound or refused by name."""

import json
import math
import tempfile
from pathlib import Path

import pytest
from helpers import mlp
from hypothesis import given, settings
from hypothesis import strategies as st

from skipnb import SkipnbError
from skipnb.training import Record, Records
from skipnb.training.storage.record_files import record_path

(STORED,) = Path(__file__).with_name("format-1").glob("*.json")
finite = st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | finite | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


def places(value, path=()):
    children = (
        value if isinstance(value, dict) else range(len(value[:1])) if type(value) is list else ()
    )
    for key in children:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def read(content):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mine.json")).write_bytes(content)
        return Record.load(path)


def sound_or_named(content):
    try:
        record = read(content)
    except SkipnbError as error:
        assert "mine.json" in str(error)
        return
    assert record.config.name and record.seconds + 1
    for metric in record.curves:
        assert Records([record]).curves(metric).dtype.kind in "if"
        assert isinstance(record.score(metric), int | float)


@given(
    st.lists(finite | st.just(math.nan), min_size=1), finite, st.text(), st.integers(0, 2**32 - 1)
)
def test_a_record_reads_back_as_it_was_written(curve, score, text, seed):
    curves, final = {"train_loss": curve}, {"train_loss": score}
    record = Record(mlp(seed=seed), False, curves, final, {text: [score]}, 1.5, {"hardware": text})
    with tempfile.TemporaryDirectory() as folder:
        record.save(folder)
        assert Record.load(record_path(Path(folder), record.config)) == record


@settings(max_examples=600)
@given(st.sampled_from(list(places(json.loads(STORED.read_bytes())))), anything, st.booleans())
def test_any_field_may_be_changed_or_lost(place, value, lost):
    stored = parent = json.loads(STORED.read_bytes())
    for key in place[:-1]:
        parent = parent[key]
    if lost:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    sound_or_named(json.dumps(stored).encode())


@given(st.integers(0, STORED.stat().st_size), st.binary(max_size=3), st.booleans())
def test_any_bytes_may_be_damaged(at, junk, cut):
    whole = STORED.read_bytes()
    sound_or_named(whole[:at] + junk + (b"" if cut else whole[at + len(junk) :]))


@given(st.integers().filter(lambda version: version != 1) | st.text(max_size=3) | st.just(True))
def test_an_unknown_version_is_refused_by_name_whatever_else_it_holds(version):
    with pytest.raises(SkipnbError) as refusal:
        read(json.dumps({"format": version, "news": []}).encode())
    assert f"mine.json has record format {version!r}" in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_survives_a_windows_editor(encoding):
    text = STORED.read_text(encoding="utf-8").replace("\n", "\r\n")
    assert read(text.encode(encoding)) == Record.load(STORED)
