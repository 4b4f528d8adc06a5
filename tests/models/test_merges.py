import inspect

import pytest
import torch
from torch import nn

from skipnb import models, probes
from skipnb.errors import OptionError
from skipnb.models import Add, Gate
from skipnb.models.needs import needs_of


class Tanh(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.a = nn.Parameter(torch.randn(channels, 1, 1))

    def forward(self, branch, shortcut, x):
        return shortcut + self.a.tanh() * branch


def test_a_readers_merge_is_used_and_leaves_the_other_weights_alone():
    torch.manual_seed(0)
    ours = models.cifar_resnet(8, width=2).state_dict()
    torch.manual_seed(0)
    model = models.cifar_resnet(8, width=2, merge=Tanh)
    assert all(torch.equal(model.state_dict()[name], value) for name, value in ours.items())
    assert [len(block.merge.a) for block in model.body] == [2, 4, 8]
    block, x = model.body[0], torch.randn(2, 2, 4, 4)
    torch.testing.assert_close(block(x), (x + block.merge.a.tanh() * block.branch(x)).relu())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": Tanh, "shortcut": "none"}, "nothing to merge"),
        ({"merge": Tanh(2)}, "instance of Tanh"),
        ({"merge": "add"}, "instance of str"),
        ({"merge": lambda channels: None}, "gave None"),
        ({"merge": Add}, r"merge\(16\) failed"),
    ],
)
def test_a_merge_that_cannot_work_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        models.cifar_resnet(8, **options)


@pytest.mark.parametrize(
    ("options", "t", "c"),
    [
        ({}, 0.25, 0.75),
        ({"carry": models.Scale(-2)}, 0.25, 0.9),
        ({"acts_on": "branch"}, 0.25, 1),
        ({"acts_on": "shortcut"}, 1, 0.75),
        ({"sigmoid": False}, -1.098612, 2.098612),
    ],
)
def test_each_kind_of_gate_weighs_its_two_sides(options, t, c):
    gate, x = Gate(nn.Identity(), **options), -torch.full((2,), 3.0).log()
    merged = gate(torch.tensor([1.0, 0]), torch.tensor([0, 1.0]), x)
    assert merged.tolist() == pytest.approx([t, c], rel=1e-5)
    assert gate.is_highway == (not options)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_densenet_says_whether_it_recomputes(checkpoint):
    asked = needs_of(models.cifar_densenet(10, checkpoint=checkpoint)).values()
    assert any(needs.saves_memory for needs in asked) == checkpoint


@pytest.mark.parametrize("package", [models, probes])
def test_every_public_argument_is_documented(package):
    for name in package.__all__:
        public = getattr(package, name)
        for argument in {*inspect.signature(public).parameters} - {"args", "kwargs"}:
            assert f"    {argument}: " in public.__doc__, (name, argument)
        assert inspect.isclass(public) or "Returns:" in public.__doc__, name
