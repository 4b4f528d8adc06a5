"""A picture read from its file gets the answer that it gets as a row of the test set."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import CLOTHES, QUICK, language, mlp, resnet
from PIL import Image

from skipnb import SkipnbError, datasets
from skipnb.files import SAMPLES
from skipnb.training import Config, Record, train
from skipnb.training.storage import tensor_files


def trained(config):
    return train(replace(config, keep_weights=True), progress=False)


def saved(folder, pictures, mode=None):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index}.png" for index in range(len(pictures))]
    for path, pixels in zip(paths, pictures, strict=True):
        Image.fromarray(pixels).convert(mode).save(path)
    return paths


def sample(name):
    with np.load(SAMPLES / f"{name}.npz") as stored:
        return stored["test_images"][:8, 0]


@torch.no_grad()
def in_training(record, count=8):
    return record.model()(datasets.load(record.config.data).test_x[:count]).softmax(1)


@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
@pytest.mark.parametrize(
    "config", [resnet(), mlp(), replace(resnet(), data=replace(CLOTHES, normalise="contrast"))]
)
def test_a_shipped_sample(config, mode, tmp_path):
    record, paths = trained(config), saved(tmp_path, sample(config.data.name), mode)
    torch.testing.assert_close(record.predict(paths), in_training(record))
    torch.testing.assert_close(record.predict(str(paths[0])), in_training(record, 1))


@pytest.mark.parametrize(("shape", "top"), [((9, 12, 3), 255), ((10, 10), 4095)])
def test_the_readers_images_even_once_their_prepared_copy_is_gone(
    shape, top, tmp_path, monkeypatch
):
    rng, paths = np.random.default_rng(0), []
    for name, brightest in (("dark", top // 2), ("light", top)):
        pictures = rng.integers(0, brightest, (25, *shape), np.min_scalar_type(top))
        paths += saved(tmp_path / "pictures" / name, pictures)
    own = datasets.from_files(tmp_path / "pictures")
    options = {"depth": 8, "width": 4, "in_channels": own.channels, "num_classes": 2}
    record = trained(Config("cifar_resnet", options, own, replace(QUICK, batch_size=8)))
    expected = in_training(record, None)
    record.save(tmp_path / "runs")
    monkeypatch.setenv("SKIPNB_DATA", str(tmp_path / "empty"))
    datasets.images._pictures.cache_clear()
    found = Record.load(next((tmp_path / "runs").glob("*.json"))).predict(paths)
    assert (expected[:, None] - found).abs().amax(2).amin(1).max() < 1e-6
    assert expected[:, 0].std() > 0.01


def test_weights_that_do_not_note_their_inputs(tmp_path):
    record, paths = trained(resnet()), saved(tmp_path, sample(CLOTHES.name))
    released = replace(record, weights=tensor_files.pack(record.model().state_dict()))
    assert torch.equal(released.predict(paths), record.predict(paths))


def test_mistakes_are_named(tmp_path):
    record, (path, *_) = trained(mlp()), saved(tmp_path, sample("mnist-sample"))
    (tmp_path / "notes.png").write_text("no picture")
    for attempt, message in [
        (lambda: record.predict([]), "one or more paths"),
        (lambda: record.predict([np.zeros((28, 28))]), "one or more paths"),
        (lambda: record.predict([tmp_path / "gone.png"]), "no file"),
        (lambda: record.predict([path, tmp_path / "notes.png"]), "notes.png"),
        (lambda: train(mlp()).predict([path]), "keep_weights=True"),
        (lambda: trained(mlp(lr=1e12)).predict([path]), "diverged"),
        (lambda: trained(language("recurrent_lm", width=4)).predict([path]), "not classify"),
    ]:
        with pytest.raises(SkipnbError, match=message):
            attempt()
