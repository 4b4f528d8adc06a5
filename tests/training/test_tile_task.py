from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from helpers import CLOTHES, CPU, numbers, unet
from torch import nn

from skipnb import models
from skipnb.datasets import Segmentation, Splits
from skipnb.segmentation import displacement, predict, standardised
from skipnb.tasks.masks import Tiles
from skipnb.training import Recipe, Record, fit, train
from skipnb.training.own.checks import check


def thresholded(*sizes):
    """Smooth images whose mask is simply where they are bright."""
    images = [F.interpolate(torch.randn(1, 1, 6, 6), size, mode="bicubic")[0] for size in sizes]
    masks = [(standardised(image)[0] > 0).long() for image in images]
    return Segmentation(images, masks, [""] * len(sizes))


def batch(data, padding="same", **recipe):
    model = models.unet(width=1, levels=1, padding=padding)
    task = Tiles(Splits(data, data), model, Recipe(epochs=1, tile=12, **recipe), CPU)
    choices = task.plan(64, torch.Generator().manual_seed(0))[0]
    return choices, *task.batch(choices)


@pytest.mark.parametrize(("padding", "margin"), [("same", 0), ("valid", 8)])
def test_masks_follow_their_images_through_turns_and_mirrors(padding, margin):
    _, x, y = batch(thresholded((33, 47), (9, 20), (40, 5)), padding, augment=True)
    assert torch.equal(x[:, 0, margin : margin + 12, margin : margin + 12] > 0, y[:, 0] == 1)


def test_deformed_tiles_are_those_of_grid_sample():
    data = thresholded((30, 30))
    choices, x, y = batch(data, elastic=3)
    grid = torch.stack(torch.meshgrid(*[torch.arange(12.0)] * 2, indexing="ij"))
    grid = grid + choices[:, 1:3, None, None] + displacement(choices[:, 6:].view(-1, 2, 3, 3), 12)
    grid = grid.flip(1).permute(0, 2, 3, 1) * 2 / 29 - 1

    def sampled(picture, mode):
        return F.grid_sample(picture.expand(64, 1, -1, -1), grid, mode, "reflection", True)

    torch.testing.assert_close(x, sampled(standardised(data.images[0]), "bilinear"))
    assert (y[:, :1] != sampled(data.masks[0].float(), "nearest")).float().mean() < 1e-3


def test_resampling_moves_a_whole_tile_by_under_half_a_pixel_and_leaves_its_mask():
    ramp = torch.arange(400.0).expand(1, 30, 400)
    data = Segmentation([ramp], [torch.randint(2, (30, 400))], [""])
    (choices, x, y), (_, moved, moved_y) = batch(data), batch(data, resample=True)
    inside = (choices[:, 2] > 0) & (choices[:, 2] < 387)
    shifts = ((moved - x) * ramp.std(correction=0))[inside].flatten(1)
    assert shifts.std(1).max() < 1e-3 and 0.4 < shifts.abs().max() < 0.501
    assert torch.equal(y, moved_y)


def test_fit_learns_from_images_of_mixed_odd_sizes():
    model = models.unet(width=4, levels=1, padding="same", batch_norm=True, dropout=0)
    recipe = Recipe(epochs=1, batch_size=16, tile=9, schedule="one-cycle", border_weight=2)
    curves = fit(model, thresholded((33, 47), (21, 20), (40, 15)), recipe, progress=False)
    assert curves["test_error"][-1] < 0.1


def test_a_plain_module_is_trained_and_tiled_exactly():
    model = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Conv2d(4, 2, 1))
    data = thresholded((33, 47), (21, 20), (40, 15))
    curves = fit(model, data, Recipe(epochs=1, batch_size=16, tile=9), progress=False)
    assert curves["test_error"][-1] < 0.1 and not model.training
    mirrored = F.pad(standardised(data.images[0]), [1] * 4, "reflect")
    whole = model(mirrored[None])[0, :, 1:-1, 1:-1].softmax(0)
    torch.testing.assert_close(predict(model, data.images[0], tile=16), whole)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Conv2d(1, 2, 3), "Pad its convolutions"),
        (nn.Conv2d(1, 1, 1), "gives 1 class"),
        (nn.Conv2d(3, 2, 1), "takes 3 channel"),
        (nn.Linear(4, 2), "with a Conv2d"),
    ],
)
def test_a_plain_module_that_cannot_label_these_pixels_is_told_why(model, message):
    with pytest.raises(ValueError, match=message):
        fit(model, thresholded((20, 20), (20, 20)), Recipe(epochs=1), progress=False)


def test_a_segmentation_record_repeats_and_reads_back(tmp_path):
    record = train(replace(unet(), measure=("masks",), keep_weights=True), progress=False)
    assert record.measured["masks"]["single"]["pixel_error"] == record.final["test_error"]
    record.save(tmp_path)
    again = Record.load(next(tmp_path.glob("*.json")))
    assert numbers([again]) == numbers([train(record.config, progress=False)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"options": {"in_channels": 3, "width": 1}}, "need in_channels=1"),
        ({"model": "cifar_resnet", "options": {"depth": 8, "in_channels": 1}}, "Masks need a"),
        ({"data": CLOTHES}, "has no masks"),
        ({"measure": ("flow",)}, "does not apply"),
    ],
)
def test_a_mismatch_is_caught_before_training(change, message):
    with pytest.raises(ValueError, match=message):
        check(replace(unet(), **change))
