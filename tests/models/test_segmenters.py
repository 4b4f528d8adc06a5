import pickle

import pytest
import torch
from torch import nn

from skipnb import models
from skipnb.probes import count_macs, count_parameters


def test_the_papers_network():
    with torch.device("meta"):
        model = models.unet()
        assert model(torch.empty(1, 1, 572, 572)).shape == (1, 2, 388, 388)
    assert count_parameters(model) == 31_030_658
    assert sum(isinstance(m, nn.Conv2d | nn.ConvTranspose2d) for m in model.modules()) == 23


@pytest.mark.parametrize("size", [(33, 47), (1, 1), (16, 16), (15, 2)])
@pytest.mark.parametrize("options", [{}, {"merge": "add"}, {"cut": (0, 2)}])
def test_the_padded_network_keeps_any_size(size, options):
    model = models.unet(width=2, padding="same", num_classes=3, **options)
    assert pickle.loads(pickle.dumps(model))(torch.randn(2, 1, *size)).shape == (2, 3, *size)


def test_the_unpadded_network_takes_oblongs_and_names_a_size_that_fits():
    model = models.unet(width=1)
    assert model(torch.randn(1, 1, 188, 220)).shape == (1, 2, 4, 36)
    for side, advice in ((200, "Try 204"), (33, "Try 188")):
        with pytest.raises(ValueError, match=advice):
            model(torch.randn(1, 1, 188, side))


def test_every_ablation_has_the_same_weights_and_work():
    def size(**options):
        model = models.unet(width=4, padding="same", **options)
        weights = sum(p.numel() for p in model.parameters() if p.ndim == 4)
        return weights, count_macs(model, (1, 1, 32, 32))

    assert size() == size(merge="add") == size(cut=(1,)) == size(cut=range(4))


def test_a_cut_level_passes_nothing_beside_its_branch():
    for cut, passes in (((), True), ((0,), False)):
        model = models.unet(width=4, levels=2, padding="same", cut=cut).eval()
        nn.init.zeros_(model.body[0].branch[-1].weight)
        first, second = model(torch.randn(2, 1, 8, 8))
        assert torch.equal(first, second) != passes


def test_all_windows_at_once_equal_one_at_a_time():
    model, x = models.window_classifier(width=3), torch.randn(2, 1, 37, 40)
    model(x)  # so that the running statistics are not trivial
    assert model.eval()(x).shape == (2, 2, 5, 8)
    torch.testing.assert_close(model.window_by_window(x), model(x))
