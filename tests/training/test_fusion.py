"""Which blocks are compiled, with a stand-in for the compiler so that it runs anywhere."""

from functools import partial

import pytest
import torch

from skipnb.models import cifar_resnet
from skipnb.training.fast.fusion import fused


@pytest.fixture
def compile_with(monkeypatch):
    torch.compiler.reset()
    yield lambda backend: monkeypatch.setattr(
        torch, "compile", partial(torch.compile, backend=backend)
    )
    torch.compiler.reset()


def test_each_shape_is_compiled_once_and_the_model_is_left_ordinary(compile_with):
    graphs = []
    compile_with(lambda graph, _: graphs.append(graph) or graph)
    x = torch.randn(2, 3, 8, 8)
    for depth, shortcut in [(14, "A"), (14, "none"), (32, "A")]:
        model = cifar_resnet(depth, shortcut=shortcut, width=2)
        with fused(model):
            logits = model(x)
        assert torch.equal(logits, model(x))
        model(x[:1])  # another shape, which must not be compiled now
    assert len(graphs) == 2 * 5  # three stages, and the two steps between them


def test_without_a_compiler_the_blocks_run_as_they_are(compile_with):
    compile_with(lambda *_: 1 / 0)
    model, x = cifar_resnet(8, width=2), torch.randn(2, 3, 8, 8)
    with fused(model):
        logits = model(x)
    assert torch.equal(logits, model(x))
