"""What the reference runs measure for later chapters."""

import copy
import math

import numpy as np
import pytest
import torch
from helpers import resnet
from torch import nn

from skipnb import probes
from skipnb.probes.measurements import deletions, transfer
from skipnb.probes.statistics import with_fresh_statistics


def test_fresh_statistics_are_the_batchs_own_and_leave_the_model_alone():
    model = nn.Sequential(nn.Dropout(), nn.BatchNorm1d(3)).eval()
    x = 5 + 2 * torch.randn(200, 3)
    torch.testing.assert_close(with_fresh_statistics(model, x)(x), (x - x.mean(0)) / x.std(0))
    assert not model[1].running_mean.any()


@pytest.mark.parametrize("shortcut", ["A", "none"])
def test_deletions_agree_with_a_network_cut_by_hand(shortcut, monkeypatch):
    monkeypatch.setattr(deletions, "DRAWS", 2)
    model, x = resnet(options={"depth": 14, "shortcut": shortcut}).build(), torch.randn(64, 1, 8, 8)
    model = with_fresh_statistics(model, x)
    y = model(x).argmax(1)
    measured = deletions.deletions(model, x, y)
    cut = copy.deepcopy(model)
    del cut.body[3]
    errors = [
        (network(x[32:]).argmax(1) != y[32:]).float().mean().item()
        for network in (cut, with_fresh_statistics(cut, x[:32]))
    ]
    assert measured["single"][3] == errors and errors[0] > 0 == measured["intact"][0]
    assert measured["inner"] == [1, 3, 5]
    assert math.isnan(measured["single"][2][0]) == (shortcut == "none") == ("draws" not in measured)
    if shortcut == "A":
        assert [len(draws) for draws in measured["draws"]["deleted"].values()] == [2]
    assert probes.movable_blocks(model, x)[0] == [0, 1]


def test_the_ridge_probe_is_the_one_that_refitting_without_each_example_picks():
    train, test = torch.randn(30, 12).double(), torch.randn(200, 12).double()
    labels = (train[:, :3] + torch.randn(30, 3)).argmax(1)
    x, targets = train.numpy(), np.eye(3)[labels]

    def predict(x, targets, penalty, at):
        centred = x - x.mean(0)
        weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(12), centred.T @ targets)
        return (at - x.mean(0)) @ weights + targets.mean(0)

    def left_out(penalty):
        rest = [(np.delete(x, i, 0), np.delete(targets, i, 0), penalty, x[i]) for i in range(30)]
        return ((np.array([predict(*fit) for fit in rest]) - targets) ** 2).sum()

    unit = ((x - x.mean(0)) ** 2).sum() / 12
    best = min((ridge * unit for ridge in transfer.RIDGES), key=left_out)
    expected = predict(x, targets, best, test.numpy()).argmax(1)
    assert transfer.ridge_guesses(train, labels, test).tolist() == expected.tolist()


def test_transfer_probes_each_stage_and_more_labels_help():
    measured = transfer.transfer(resnet().build(), torch.zeros(1, 1, 8, 8), torch.zeros(1))
    assert np.shape(measured["stored"]) == np.shape(measured["fresh"]) == (3, 3)
    assert 0.1 < measured["pixels"][-1] < measured["pixels"][0] < 0.5
