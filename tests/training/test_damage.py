"""Stored work is whole, or is named; and there is room for it before it is begun."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import DIGITS, mlp, resnet
from hypothesis import given
from hypothesis import strategies as st

from skipnb import SkipnbError, experiments
from skipnb.datasets import Data
from skipnb.training import Config, Recipe, Record, train
from skipnb.training.storage import tensor_files
from skipnb.training.storage.record_files import record_path
from skipnb.training.storage.room import room_for

TENSORS = {"a": torch.arange(1.0, 9), "b": torch.tensor(3), "c": torch.ones(2, 2).bfloat16()}
NOTES = {"epoch": 2, "curves": [{"loss": [0.5, 0.25]}]}
PACKED = tensor_files.pack(TENSORS, **NOTES)


@given(st.integers(0, len(PACKED) - 1), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_damaged_checkpoint_is_named_or_unharmed(at, junk, zeroed_tail):
    rest = bytes(len(PACKED) - at) if zeroed_tail else junk + PACKED[at + len(junk) :]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "checkpoint")).write_bytes(PACKED[:at] + rest)
        try:
            tensors, notes = tensor_files.unpack(path)
        except SkipnbError as error:
            assert str(path) in str(error)
        else:
            torch.testing.assert_close(tensors, TENSORS, rtol=0, atol=0)
            assert notes.items() >= NOTES.items()


def test_a_record_that_lost_any_part_is_named_or_still_serves(tmp_path):
    config = replace(mlp(), measure=("flow",))
    train(config, progress=False).save(tmp_path)
    text, refused = (path := record_path(tmp_path, config)).read_text(), 0
    for field in ("curves", "final", "measured", "config"):
        for part in json.loads(text)[field]:
            stored = json.loads(text)
            del stored[field][part]
            path.write_text(json.dumps(stored))
            try:
                record = Record.load(path)
            except SkipnbError as error:
                refused += str(path) in str(error)
            else:
                assert field == "config" and record.measured["flow"], part
    assert refused >= 4 + 4 + 1


def test_another_networks_weights_are_named(tmp_path):
    record = train(replace(mlp(), keep_weights=True), progress=False)
    (path := tmp_path / "a.safetensors").write_bytes(PACKED)
    with pytest.raises(SkipnbError, match="a.safetensors does not fit"):
        replace(record, weights=path).model()


def stored_size(record, folder):
    record.save(folder)
    return sum(path.stat().st_size for path in folder.glob(f"{record.config.name}.*"))


@pytest.mark.parametrize(
    "config",
    [
        replace(
            resnet(options={"num_classes": 99}),
            data=Data("mnist-sample", size=8, train=64),
            measure=("crops",),
        ),
        Config(
            "plain_mlp",
            {"depth": 60, "width": 4},
            replace(DIGITS, train=8),
            Recipe(epochs=60, batch_size=8, lr=1e-4),
            measure=("flow",),
            keep_weights=True,
        ),
    ],
)
def test_the_room_kept_for_a_large_record_holds_it_without_great_waste(config, tmp_path):
    size = stored_size(train(config, progress=False), tmp_path)
    assert (
        1 << 16
        < size
        <= room_for(config, config.recipe.epochs, weights=config.keep_weights)
        < 8 * size
    )


def test_there_would_have_been_room_for_each_of_the_books_records(tmp_path):
    for study in (s for s in experiments.EXPERIMENTS.values() if s.book_scale in s.cost):
        records = study.recorded(study.book_scale, whole=False)
        offline = [record for record in records if not record.config.options.get("imagenet")]
        record = max(offline, key=lambda record: len(str(record.measured)), default=None)
        # These need the full sets, or torchvision.
        if record and not {"views", "crops", "objects"} & {*record.measured}:
            size = stored_size(replace(record, weights=None), tmp_path)
            assert size <= room_for(record.config, len(record.curves["test_loss"]), weights=False)
