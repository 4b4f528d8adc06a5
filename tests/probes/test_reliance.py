import pytest
import torch
from torch import nn

from skipnb import models, probes
from skipnb.probes.measurements.reliance import lowest, reliance
from skipnb.probes.reuse import channel_weights, with_cuts
from skipnb.probes.statistics import with_fresh_statistics


def densenet(**options):
    torch.manual_seed(0)
    return models.cifar_densenet(10, growth_rate=4, bc=False, **options).eval()


def test_every_order_cuts_each_reader_the_same_number_of_distant_channels():
    weights = channel_weights(densenet())
    for ranks in (weights, {connection: -w for connection, w in weights.items()}):
        cuts = [connection for connection, _ in lowest(ranks, 0.25) if connection[0] == 0]
        # The second layer has 16 distant channels, and the transition 16 + 4.
        assert [sum(c[2] == reader for c in cuts) for reader in range(3)] == [0, 4, 5]
        assert all(source < reader for _, source, reader in cuts)


def test_the_lightest_channels_are_those_without_weight_and_cutting_them_changes_nothing():
    model, x = densenet(), torch.randn(8, 3, 8, 8)
    nn.init.zeros_(model.body[0][1].branch[-1].weight[:, 3:7])
    weights = channel_weights(model)
    own = {connection: w for connection, w in weights.items() if connection[::2] == (0, 1)}
    assert sorted(part.start for _, part in lowest(own, 0.25)) == [3, 4, 5, 6]
    assert torch.equal(with_cuts(model, lowest(own, 0.25))(x), model(x))
    assert not torch.equal(with_cuts(model, lowest(own, 0.5))(x), model(x))


def test_the_orders_agree_when_nothing_or_everything_is_cut():
    model, x = densenet(), torch.randn(64, 3, 8, 8)
    y = with_fresh_statistics(model, x[:32])(x).argmax(1)
    errors = reliance(model, x, y)["error"].values()
    assert {curve[0] for curve in errors} == {0} and len({curve[-1] for curve in errors}) == 1
    assert all(curve[-1] > 0 for curve in errors)


def test_a_chain_has_the_parameters_of_its_plain_layers():
    def layer(inputs, outputs, size):
        return 2 * inputs + size * size * inputs * outputs

    stem, head = 3 * 16 * 9, 2 * 4 + 4 * 10 + 10
    body = layer(16, 4, 3) + 5 * layer(4, 4, 3) + 2 * layer(4, 4, 1)
    assert probes.count_parameters(densenet(chain=True)) == stem + body + head
    with pytest.raises(ValueError, match="no checkpoint"):
        densenet(chain=True, checkpoint=True)
