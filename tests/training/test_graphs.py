"""The capture's bookkeeping, with CUDA's calls replaced so that it runs anywhere."""

import gc
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from helpers import resnet, trainer


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_warm_up_steps_leave_no_trace_in_the_training(monkeypatch, dtype):
    captured, eager = trainer(resnet(), dtype=dtype), trainer(resnet(), dtype=dtype)
    for name in ("Stream", "current_stream", "default_stream"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: Mock(replay=captured.step))
    collecting = []
    captured.model.register_forward_hook(lambda *_: collecting.append(gc.isenabled()))
    captured.graphed = True

    assert captured.epoch(0) == eager.epoch(0)
    torch.testing.assert_close(captured.state(), eager.state(), rtol=0, atol=0)
    assert collecting[:5] == [True, True, True, False, True]  # off for the capture alone


def test_steps_keep_every_tensor_where_a_graph_expects_it():
    def addresses():
        tensors = [*ours.state().values(), *ours.totals.values(), ours.choices]
        return [t.data_ptr() for t in [*tensors, ours.optimiser.param_groups[0]["lr"]]]

    ours = trainer(resnet(), dtype=torch.float16)
    ours.epoch(0)
    before = addresses()
    ours.epoch(1)
    assert addresses() == before
