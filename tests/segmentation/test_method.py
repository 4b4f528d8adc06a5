from itertools import combinations

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from scipy import ndimage

from skipnb import SkipnbError, models
from skipnb.datasets import read_image
from skipnb.segmentation import mask_scores, predict, standardised, weight_map, write_masks


def small(padding="same", **options):
    return models.unet(width=4, levels=2, padding=padding, **options).eval()


@pytest.mark.parametrize("size", [(45, 70), (3, 1)])
@pytest.mark.parametrize(
    "build", [small, lambda: small("valid"), lambda: models.window_classifier(width=2).eval()]
)
def test_tiled_equals_the_whole_mirrored_image(build, size):
    model, image = build(), torch.rand(1, *size)
    around = [(model.context, model.context + model.output_side(n) - n) for n in size]
    mirrored = np.pad(standardised(image).numpy(), [(0, 0), *around], "reflect")
    whole = model(torch.tensor(mirrored)[None])[0].softmax(0)
    edge = model.context if model.padded else 0
    whole = whole[:, edge : edge + size[0], edge : edge + size[1]]
    for tile in (7, 16, 500):
        torch.testing.assert_close(predict(model, image, tile=tile), whole)


def test_averaging_over_rotations_turns_with_the_image_at_any_tile():
    model, image = small(), torch.rand(1, 24, 40)
    turned = predict(model, image.rot90(1, (1, 2)), rotations=True, tile=8)
    torch.testing.assert_close(turned.rot90(-1, (1, 2)), predict(model, image, rotations=True))
    assert not torch.allclose(predict(model, image), predict(model, image, rotations=True))


def test_predicting_leaves_the_model_alone_and_ignores_exposure():
    model, image = small(batch_norm=True).train(), torch.rand(1, 9, 9)
    torch.testing.assert_close(predict(model, image), predict(model, 0.06 * image + 0.1))
    assert model.training and model.stem[1].num_batches_tracked == 0
    assert predict(model, torch.zeros(1, 9, 9)).isfinite().all()
    with pytest.raises(ValueError, match="1 × height × width"):
        predict(model, torch.rand(3, 9, 9))


def test_the_weight_map_is_the_papers_formula():
    mask = F.max_pool2d((torch.rand(1, 60, 50) < 0.005).float(), 3, 1, 1)[0].long()
    objects, count = ndimage.label(mask)
    pixels = torch.cartesian_prod(torch.arange(60.0), torch.arange(50.0))
    distances = [
        torch.cdist(pixels, pixels[objects.ravel() == n + 1]).amin(1) for n in range(count)
    ]
    gap = torch.stack(distances).sort(0).values[:2].sum(0).view(60, 50)
    border = (mask == 0) * 7 * torch.exp(-(gap**2) / (2 * 3**2))
    assert border.max() > 1
    balanced = weight_map(mask, w0=0)
    torch.testing.assert_close(
        weight_map(mask, w0=7, sigma=3) - balanced, border, atol=1e-3, rtol=0
    )
    torch.testing.assert_close(balanced[mask == 0].sum(), balanced[mask == 1].sum())
    assert torch.equal(weight_map(torch.zeros(4, 4)), torch.ones(4, 4))


def test_scores_of_a_merger_worked_by_hand():
    true = torch.tensor([[1, 1, 0, 1, 1, 1, 0, 0, 1, 1, 0, 1]])
    guess = torch.tensor([[1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 0, 0]])

    def together(mask):
        objects = ndimage.label(mask)[0][true > 0]
        return {(i, j) for (i, a), (j, b) in combinations(enumerate(objects), 2) if a == b}

    a, b = together(true), together(guess)
    assert mask_scores(guess, true) == pytest.approx(
        {
            "iou": 7 / 9,
            "background_iou": 3 / 5,
            "pixel_error": 2 / 12,
            "rand_error": 1 - 2 * len(a & b) / (len(a) + len(b)),
            "objects": 2,
            "true_objects": 4,
            "merged": 2,
            "split": 0,
        }
    )


def test_an_object_in_three_pieces_is_one_split_and_a_speck_beside_it_is_none():
    true = torch.tensor([[1, 1, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0]])
    guess = torch.tensor([[1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 0, 1]])
    scores = mask_scores(guess, true)
    assert (scores["split"], scores["merged"], scores["objects"]) == (1, 0, 6)


def test_empty_full_and_one_pixel_masks_give_finite_scores():
    masks = [torch.zeros(3, 3), torch.ones(3, 3), F.pad(torch.ones(1, 1), [1] * 4)]
    for true in masks:
        assert all(np.isfinite(list(mask_scores(guess, true).values())).all() for guess in masks)
        perfect = mask_scores(true, true)
        assert (perfect["iou"], perfect["rand_error"], perfect["merged"]) == (1, 0, 0)


@pytest.mark.parametrize(("classes", "step"), [(2, 255), (3, 1)])
def test_written_masks_are_the_predictions_and_replace_nothing(tmp_path, classes, step):
    model = small(in_channels=3, num_classes=classes)
    model.head.bias.data.zero_()
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(0, 256, (33, 47, 3), np.uint8)).save(tmp_path / "a.tif")
    Image.fromarray(rng.integers(0, 4096, (20, 9), np.uint16)).save(tmp_path / "b.png")
    written = write_masks(model, tmp_path, tmp_path / "out", tile=16)
    for source, target in zip(("a.tif", "b.png"), written, strict=True):
        wanted = predict(model, read_image(tmp_path / source).expand(3, -1, -1)).argmax(0)
        assert np.array_equal(Image.open(target), step * wanted)
    with pytest.raises(SkipnbError, match="a.png exists"):
        write_masks(model, tmp_path, tmp_path / "out")
    with pytest.raises(SkipnbError, match="would replace the images"):
        write_masks(model, tmp_path, tmp_path, overwrite=True)
    with pytest.raises(SkipnbError, match="a.tif is in colour"):
        write_masks(small(), tmp_path, tmp_path / "grey")
    model.head.bias.data.fill_(torch.nan)
    with pytest.raises(SkipnbError, match="answers NaN"):
        write_masks(model, tmp_path, tmp_path / "diverged")
