import pytest
import torch
from torch import nn

from skipnb import datasets
from skipnb.tasks.classes import Classification
from skipnb.tasks.zoomed import ZoomedClassification
from skipnb.training import Recipe


def first_batch(task_type, data, **recipe):
    task = task_type(data, nn.Identity(), Recipe(epochs=1, augment=True, **recipe), "cpu")
    return task.batch(task.plan(64, torch.Generator().manual_seed(0))[0])


@pytest.fixture
def data():
    return datasets.load(datasets.Data("fashion-mnist-sample", size=16, train=64))


def test_a_zoom_of_one_gives_the_usual_shifts_and_flips(data):
    zoomed = first_batch(ZoomedClassification, data, zoom=(1, 1))
    torch.testing.assert_close(zoomed, first_batch(Classification, data), atol=1e-5, rtol=0)


def test_a_ramp_is_stretched_by_factors_that_span_the_range(data):
    ramps = datasets.Images(**vars(data) | {"train_x": torch.arange(16.0).expand(64, 1, 16, 16)})
    x, _ = first_batch(ZoomedClassification, ramps, zoom=(0.875, 1.5))
    factors = 1 / (x[:, 0, 8, 8] - x[:, 0, 8, 7]).abs()
    assert 0.874 < factors.min() < 0.95 and 1.4 < factors.max() < 1.501


@pytest.mark.parametrize("zoom", [1.5, (1.5,), (2, 1), (0, 1), (1, float("inf")), ("a", "b")])
def test_a_zoom_that_is_no_range_is_refused(zoom):
    with pytest.raises(ValueError, match="two factors"):
        Recipe(epochs=1, augment=True, zoom=zoom)
