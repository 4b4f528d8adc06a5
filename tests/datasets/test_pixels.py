"""What a picture's numbers mean, and how often it is decoded."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skipnb import SkipnbError, experiments
from skipnb.datasets import from_files, load, read_image
from skipnb.datasets.own import folders
from skipnb.training import Config, Recipe, train
from skipnb.training.own.checks import check

NOISE = np.random.default_rng(0).random((10, 12, 12))


def tiffs(root, stack):
    paths = [Path(root, "ab"[n % 2], f"{n}.tif") for n in range(len(stack))]
    for path, pixels in zip(paths, stack, strict=True):
        path.parent.mkdir(exist_ok=True)
        tifffile.imwrite(path, pixels)
    return paths


@given(
    st.sampled_from(["int16", "int32", "uint32", "float32", "float64"]),
    st.sampled_from([1e-6, 0.05, 0.5, 20, 100, 1000]),
    st.booleans(),
)
def test_a_set_has_one_scale(kind, level, negative):
    level = level if "float" in kind else max(level, 20)
    stack = (1 + NOISE) * level * np.resize([1, 10], 10)[:, None, None]
    stack = (stack - (negative and kind[0] != "u") * 5 * level).astype(kind)
    with tempfile.TemporaryDirectory() as root:
        tiffs(root, stack)
        own = from_files(root)
        np.savez(Path(root, "a.npz"), x=stack, y=np.arange(10) % 2)
        assert own.name == from_files(Path(root, "a.npz")).name
    data = load(own)
    read = (torch.cat([data.train_x, data.test_x]) + data.mean).flatten().sort().values
    assert np.corrcoef(read, np.sort(stack, None))[0, 1] > 0.99999


def test_files_that_are_far_off_the_others_scale_are_named(tmp_path):
    tiffs(tmp_path, NOISE * np.resize([1, 255, 255], 10)[:, None, None])
    assert "Are they on one scale?" in str(own := from_files(tmp_path)) and "9.tif" in str(own)
    tifffile.imwrite(tmp_path / "a" / "4.tif", np.where(NOISE[0] < 0.1, -3e38, NOISE[0]))
    with pytest.raises(SkipnbError, match="4.tif has values from -3e"):
        from_files(tmp_path)


def test_a_new_picture_is_put_on_its_training_sets_scale(tmp_path):
    paths = tiffs(tmp_path, (NOISE * np.resize([200, 2000], 10)[:, None, None] - 90).astype("i2"))
    own, options = from_files(tmp_path), {"depth": 8, "in_channels": 1, "num_classes": 2}
    config = Config("cifar_resnet", options, own, Recipe(steps=2, batch_size=4), keep_weights=True)
    record = train(config, progress=False)
    expected = record.model()(load(own).test_x).softmax(1)
    assert (expected[:, None] - record.predict(paths)).abs().amax(2).amin(1).max() < 1e-6


BANDS = (NOISE[:4] * 250).astype(np.uint8)
RED = Image.new("RGB", (16, 16), (200, 0, 0))


def write(*arguments, **options):
    return lambda path: tifffile.imwrite(path, *arguments, **options)


def no_data(value):
    return {"extratags": [(42113, "s", 0, value, True)]}


@pytest.mark.parametrize(
    ("save", "wanted"),
    [
        (write(BANDS[:3], imagej=True, metadata={"axes": "CYX"}), BANDS[:3]),
        (write(BANDS[:3], ome=True, photometric="minisblack", metadata={"axes": "CYX"}), BANDS[:3]),
        (write(BANDS[0], **no_data("255")), BANDS[:1]),
        (RED.convert("LAB").save, np.reshape([200, 0, 0], (3, 1, 1))),
        (write(np.asarray(RED), compression="jpeg"), np.reshape([200, 0, 0], (3, 1, 1))),
        (
            write(np.full((8, 8, 4), (100, 0, 0, 128), np.uint8), extrasamples=["assocalpha"]),
            np.reshape([200, 0, 0], (3, 1, 1)),
        ),
    ],
)
def test_what_a_tiff_says_of_itself_is_used(tmp_path, save, wanted):
    save(tmp_path / "a.tif")
    assert (
        np.abs(255 * read_image(tmp_path / "a.tif").numpy() - wanted).max() < 12
    )  # Lab and JPEG lose a little


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (write(BANDS.transpose(1, 2, 0)), "4 bands"),
        (write(BANDS.transpose(1, 2, 0).astype(np.uint16)), "4 bands"),
        (write(BANDS[:3], imagej=True, metadata={"axes": "ZYX"}), "stack of 3 pages"),
        (write(BANDS[:2], imagej=True, metadata={"axes": "CYX"}), "stack of 2 pages"),
        (write(BANDS, imagej=True, truncate=True, metadata={"axes": "ZYX"}), "stack"),
        (RED.convert("YCbCr").save, "colour space is YCBCR"),
        (write(BANDS[0], photometric="cfa"), "colour space is CFA"),
        (write(np.tri(8, dtype="f4") * -3.4028235e38, **no_data("-3.40282e+38")), "no-data"),
        (write(np.tri(8, dtype="i2") * -9999, **no_data("-9999")), "no-data value, -9999"),
    ],
)
def test_a_tiff_that_is_no_plain_picture_is_refused_by_name(tmp_path, save, message):
    save(tmp_path / "a.tif")
    with pytest.raises(SkipnbError, match=f"a.tif .*{message}"):
        read_image(tmp_path / "a.tif")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPNB_DATA", str(tmp_path / "data"))
    for n in range(6):
        (folder := tmp_path / "set" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 * NOISE[n]).astype(np.uint8)).resize((640, 480)).save(
            folder / f"{n}.jpg"
        )
    return tmp_path / "set"


def test_only_a_changed_photo_or_one_whose_copy_is_damaged_is_decoded_again(photos, monkeypatch):
    first, decoded, read = from_files(photos), [], folders.read_picture
    monkeypatch.setattr(folders, "read_picture", lambda p: decoded.append(p.name) or read(p))
    assert from_files(photos).name == first.name and not decoded
    copy = min((photos.parent / "data/own/decoded").iterdir())
    copy.write_bytes(copy.read_bytes()[:500] + bytes(99) + copy.read_bytes()[599:])
    assert from_files(photos).name == first.name and len(decoded) == 1
    Image.open(photos / "a/0.jpg").rotate(180).save(photos / "a/0.jpg")
    assert from_files(photos).name != first.name and decoded[1:] == ["0.jpg"]


def test_photos_can_be_used_at_a_larger_side(photos):
    small, large = from_files(photos), from_files(photos, side=48)
    assert (small.side, load(large).train_x.shape[2:]) == (32, (48, 48))
    for name in ("degradation", "highway-conv", "densenet"):
        config = experiments.get(name).configs(data=large)[0]
        check(config)
        assert config.data.size == 48
