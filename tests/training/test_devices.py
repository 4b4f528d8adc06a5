import pytest
import torch
from helpers import mlp, resnet, toy_study, trainer
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from skipnb import models, probes
from skipnb.datasets.images import _pictures
from skipnb.experiments.experiment import SCALES
from skipnb.experiments.verification import verify
from skipnb.training.fast.devices import image_layout, pick_device, training_dtype

CUDA = torch.device("cuda")
CASES = [[resnet()], [resnet(options={"checkpoint": True})], [mlp()], [mlp(), mlp(lr=0.01)]]


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "cpu"), (False, False, "cpu")]
)
def test_cuda_is_picked_unasked_and_mps_is_not(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setenv("SKIPNB_DEVICE", "cpu")
    assert (pick_device().type, pick_device("auto").type) == ("cpu", chosen)
    monkeypatch.delenv("SKIPNB_DEVICE")
    assert pick_device().type == chosen


@pytest.mark.parametrize(
    ("card", "dtype"), [(9, torch.bfloat16), (7, torch.float16), (6, torch.float32)]
)
def test_precision_suits_the_card(monkeypatch, card, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (card, 0))
    assert training_dtype(CUDA) == dtype


@pytest.mark.parametrize("configs", CASES)
def test_an_epoch_makes_no_float64_which_mps_lacks(configs):
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **(options or {}))
            seen.update(t.dtype for t in tree_leaves(result) if isinstance(t, torch.Tensor))
            return result

    _pictures.cache_clear()  # so that loading is watched too, whichever tests ran before
    with Watch():
        trainer(*configs).epoch(0)
    assert torch.float32 in seen and torch.float64 not in seen


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_only_long_runs_are_mixed_and_only_on_a_cpu_that_has_it(
    monkeypatch, tmp_path, native, dtype
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    study = toy_study([resnet()])
    used = {s: study.run(s, out=tmp_path / s)[0].environment["precision"] for s in SCALES}
    long = str(dtype).removeprefix("torch.")
    assert used == {"live": "float32", "laptop": "float32", "reference": long, "paper": long}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_verify_keeps_the_recorded_precision(tmp_path, precision):
    study = toy_study([resnet()])
    study.run("reference", out=tmp_path, precision=precision)
    result = verify(study, root=tmp_path)
    assert result.identical and result.repeated.environment["precision"] == precision


def test_float32_is_not_rounded_to_tf32_and_the_setting_is_put_back():
    ours, seen = trainer(resnet()), set()
    before = torch.backends.cudnn.conv.fp32_precision
    ours.model.register_forward_hook(lambda *_: seen.add(torch.backends.cudnn.conv.fp32_precision))
    ours.epoch(0)
    assert seen == {"ieee"} and torch.backends.cudnn.conv.fp32_precision == before != "ieee"


@pytest.mark.parametrize("shortcut", ["exclusive-gate", "shortcut-gate"])
def test_a_nearly_shut_gate_stays_ajar_in_bfloat16(shortcut):
    merge = models.resnet_variant(8, shortcut=shortcut, gate_bias=-6).body[0].merge
    x = torch.randn(4, 16, 8, 8).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        carried = merge(torch.zeros_like(x), torch.ones_like(x), x)
    assert (carried < 1).all()
    torch.testing.assert_close(carried, 1 - merge.transform(x.float()).sigmoid())


def test_flow_moves_only_single_numbers_off_the_device(monkeypatch):
    moved, cpu = [], torch.Tensor.cpu
    monkeypatch.setattr(torch.Tensor, "cpu", lambda t: moved.append(t.numel()) or cpu(t))
    sizes = probes.flow(resnet().build(), torch.randn(4, 1, 8, 8), torch.arange(4))
    assert min(sizes["gradient"]) > 0 and max(moved, default=1) == 1


@pytest.mark.parametrize(
    ("width", "shortcut", "layout"),
    [
        (4, "B", torch.contiguous_format),
        (4, "A", torch.channels_last),
        (8, "B", torch.channels_last),
    ],
)
def test_a_narrow_strided_projection_is_kept_from_channels_last(width, shortcut, layout):
    network = models.cifar_resnet(8, width=width, shortcut=shortcut)
    assert image_layout(torch.device("cpu"), network) == layout
