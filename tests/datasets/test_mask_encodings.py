"""One set of labels, under any names and in any encoding, with unlabelled pixels."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skipnb import SkipnbError, models, segmentation, training
from skipnb.datasets import Splits, load_segmentation

VOID = 255
PALETTE = np.random.default_rng(1).integers(1, 255, (256, 3), np.uint8)


def indexed(labels, path, palette=PALETTE):
    picture = Image.fromarray(labels)
    picture.putpalette(palette.ravel().tolist())
    picture.save(path + ".png")


ENCODINGS = {  # how it is written, and what marks the unlabelled
    "grey": (lambda m, p: Image.fromarray(m).save(p + ".png"), VOID),
    "grey as RGB": (lambda m, p: Image.fromarray(m).convert("RGB").save(p + ".bmp"), VOID),
    "GIF": (lambda m, p: Image.fromarray(m).save(p + ".gif"), VOID),
    "16 bits": (lambda m, p: Image.fromarray(m.astype("u2")).save(p + ".png"), VOID),
    "signed": (lambda m, p: tifffile.imwrite(p + ".tif", m.astype("i1").astype("i2")), -1),
    "floats": (lambda m, p: tifffile.imwrite(p + ".tif", m.astype("f4")), VOID),
    "palette": (indexed, VOID),
    "black void": (lambda m, p: indexed(m, p, PALETTE * (np.arange(256) < VOID)[:, None]), VOID),
    "TIFF palette": (
        lambda m, p: tifffile.imwrite(p + ".tif", m, colormap=PALETTE.T.astype("u2") * 257),
        VOID,
    ),
}
NAMES = [
    ("{}", "{}"),
    ("{}", "{}_mask"),
    ("{}", "{}.png"),
    ("IMG_{}", "img_{}"),
    ("ce\u0301lula {}", "seg-c\u00e9lula {}"),
    ("img{}", "mask{}"),
    ("{}_training", "{}_manual1"),
    ("city_{}_leftImg8bit", "city_{}_gtFine_labelIds"),
]


def written(root, masks, save=ENCODINGS["grey"][0], names=NAMES[0], numbers=range(99)):
    folders = Path(root, "images"), Path(root, "masks")
    for folder in folders:
        folder.mkdir(exist_ok=True)
    for number, mask in zip(numbers, masks, strict=False):
        Image.fromarray(mask.astype(np.uint8)).save(folders[0] / f"{names[0].format(number)}.png")
        save(mask, str(folders[1] / names[1].format(number)))
    return folders


@given(
    st.integers(0, 999),
    st.sets(st.integers(1, 31), min_size=1, max_size=5),
    st.sampled_from(list(ENCODINGS)),
    st.sampled_from(NAMES),
    st.sets(st.sampled_from([1, 2, 10, 11, 12, 21, 101]), min_size=1, max_size=4),
    st.booleans(),
)
def test_any_encoding_and_naming_gives_the_labels(seed, classes, encoding, names, numbers, void):
    values = np.array([0, *classes, *[VOID] * void], np.uint8)
    masks, (save, mark) = (
        np.random.default_rng(seed).choice(values, (4, 12, 12)),
        ENCODINGS[encoding],
    )
    with tempfile.TemporaryDirectory() as root:
        folders = written(root, masks, save, names, sorted(numbers))
        if void:
            with pytest.raises(SkipnbError, match="ambiguous.*ignore="):
                load_segmentation(*folders)
        pairs = load_segmentation(*folders, ignore=mark if void else None)
        again = load_segmentation(*folders, classes=pairs.classes)
    assert len(pairs) == len(numbers) and pairs.num_classes == max(classes) + 1
    for image, mask, same in zip(pairs.images, pairs.masks, again.masks, strict=True):
        labels = (255 * image[0]).round()  # each image is a picture of its own labels
        assert torch.equal(mask, labels.where(labels != VOID, -100).long()) and mask.equal(same)


def test_a_palette_may_have_many_classes_or_be_named_by_its_colours(tmp_path):
    labels = np.arange(144, dtype=np.uint8).reshape(1, 12, 12)
    assert np.array_equal(load_segmentation(*written(tmp_path, labels, indexed)).masks, labels)
    by_colour = {tuple(PALETTE[0].tolist()): 1, tuple(PALETTE[1].tolist()): 0}
    pairs = load_segmentation(*written(tmp_path, labels % 2, indexed), classes=by_colour)
    assert np.array_equal(pairs.masks, 1 - labels % 2)


@pytest.mark.parametrize("convert", [Image.Image.quantize, lambda picture: picture.convert("P")])
def test_a_palette_that_a_program_made_up_counts_by_its_colours(tmp_path, convert):
    colours = np.array([(0, 0, 0), (255, 0, 0), (0, 255, 0)], np.uint8)
    masks = np.stack([np.tri(12, dtype=np.uint8), 2 * np.tri(12, dtype=np.uint8)])
    folders = written(
        tmp_path, masks, lambda m, p: convert(Image.fromarray(colours[m])).save(p + ".png")
    )
    assert np.array_equal(load_segmentation(*folders).masks, masks)


def test_numbers_are_not_cut_in_two_to_make_a_pair(tmp_path):
    folders = written(tmp_path, np.zeros((3, 8, 8), np.uint8), names=("{}", "1{}"))
    with pytest.raises(SkipnbError, match="0.png, .*1.png, .*2.png has no mask"):
        load_segmentation(*folders)


def test_a_no_data_value_never_becomes_a_class(tmp_path):
    def save(mask, path):
        tifffile.imwrite(path + ".tif", mask, extratags=[(42113, "s", 0, "255", True)])

    with pytest.raises(SkipnbError, match="0.tif marks no data: give ignore=255"):
        load_segmentation(*written(tmp_path, [255 * np.tri(9, dtype=np.uint8)], save))


def test_numbered_objects_that_touch_stay_apart(tmp_path):
    objects = np.pad(
        np.arange(301, 307, dtype=np.uint16).reshape(2, 3).repeat(6, 0).repeat(6, 1), 2
    )
    folders = written(tmp_path, [objects], ENCODINGS["16 bits"][0])
    (mask,) = load_segmentation(*folders, classes="objects").masks
    assert segmentation.mask_scores(mask, mask)["true_objects"] == 6 and mask.sum() == 10 * 14


def test_what_is_guessed_for_unlabelled_pixels_changes_no_score():
    true = np.zeros((8, 8), int)
    true[:4, :4], true[:, 6:] = 1, -100
    guess = (true > 0).astype(int)
    guess[0, 0], guess[:, 7] = 0, 1
    scores = segmentation.mask_scores(guess, true)
    assert scores == segmentation.mask_scores(guess[:, :6], true[:, :6])
    assert (scores["iou"], scores["pixel_error"]) == (15 / 16, 1 / 48)
    weights = segmentation.weight_map(true)
    assert not weights[:, 6:].any() and weights[:, :6].equal(segmentation.weight_map(true[:, :6]))


def test_training_leaves_unlabelled_pixels_out(tmp_path):
    """Most bright pixels are unlabelled, so as background they would outvote the rest."""
    rng = np.random.default_rng(0)
    bright = rng.random((2, 16, 16)) < 0.5
    hidden = bright & (rng.random(bright.shape) < 0.8)
    folders = written(tmp_path, np.where(hidden, VOID, bright).astype(np.uint8))
    pairs = load_segmentation(*folders, ignore=VOID)
    pairs.images[:] = torch.tensor(bright[:, None]).float()
    model, recipe = torch.nn.Conv2d(1, 2, 1), training.Recipe(steps=30, batch_size=4, tile=16)
    curves = training.fit(model, pairs, recipe, progress=False)
    assert curves["test_error"][-1] == 0 and "255 → unlabelled" in repr(pairs)
    logits = model(segmentation.standardised(pairs.images[1])[None])
    loss = torch.nn.functional.cross_entropy(logits, pairs.masks[1][None])
    assert curves["test_loss"][-1] == pytest.approx(loss.item(), rel=1e-3)
    with pytest.raises(SkipnbError, match="cannot leave unlabelled pixels out"):
        training.fit(models.detector(8, in_channels=1), Splits(pairs, pairs), recipe)
