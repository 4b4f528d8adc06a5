"""These need a GPU, and of the test tools only pytest: pytest tests/training/test_gpu.py"""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import pytest
import torch
from helpers import convnet, family, language, mlp, resnet, taught, trainer, unet

from skipnb import tasks
from skipnb.datasets import Data
from skipnb.experiments import EXPERIMENTS
from skipnb.models.beyond.coordinates import coordinate_mlp
from skipnb.models.two_stage import faster_rcnn
from skipnb.tasks import examples_of, task_type
from skipnb.training import Config, Recipe, sweep, train
from skipnb.training.sweeps.jobs import Job

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU")
needs_imaging = pytest.mark.skipif(
    not all(map(find_spec, ("scipy", "PIL", "tifffile"))), reason="masks need the imaging libraries"
)
needs_codecs = pytest.mark.skipif(not find_spec("imagecodecs"), reason="a photograph needs it")
CUDA = torch.device("cuda")
ADAMW = {"optimiser": "adamw", "lr": 0.002}
DETECTOR = replace(unet(), model="detector", options={"depth": 8}, recipe=Recipe(steps=2, tile=16))
SHORT = Recipe(epochs=2, batch_size=64, lr=0.02)
TASKS = {
    "classes": resnet(),
    "classes, AdamW": resnet(**ADAMW, clip=1),
    "zoomed": resnet(augment=True, zoom=(1.0, 1.5)),
    "recomputed": resnet(options={"checkpoint": True}),
    "gates": family("resnet_variant", 8, shortcut="exclusive-gate", width=4),
    "flat": mlp(nesterov=True),
    "rate factor": mlp("scaled_mlp", options={"remedy": "fixup"}),
    "penalty": mlp("gated_mlp", options={"companions": 1}, penalty=0.1, **ADAMW),
    "start": replace(family("transfer_classifier", 8, width=4), start=resnet()),
    "hints": taught("hints", outputs=50),
    "logits": taught("logits"),
    "recurrent": language("recurrent_lm", width=8),
    "LSTM": language("recurrent_lm", width=8, cell="lstm"),
    "transformer": language("transformer_lm", width=8),
    "masks": replace(unet(), options=unet().options | {"dropout": 0}),  # a GPU draws other masks
    "boxes": DETECTOR,
    "regression": Config(
        coordinate_mlp, {"depth": 3}, Data("photograph-sample", train=256, test=64), SHORT
    ),
    "sparse tags": Config(
        "recurrent_lm",
        {"depth": 1, "vocabulary": 10, "width": 8},
        Data("copy-sample", train=256, test=64, size=2),
        SHORT,
    ),
}
NEEDS = {"masks": needs_imaging, "boxes": needs_imaging, "regression": needs_codecs}
OBJECTS = Config(
    faster_rcnn,
    {"imagenet": False, "classes": 1, "width": 8},
    Data("nuclei-boxes-sample", train=4),
    Recipe(epochs=2, batch_size=2, lr=0.001, optimiser="adamw", augment=True),
)
each_device = pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        ("cpu", "bfloat16", 0.05),  # so that the cases themselves are tested everywhere
        pytest.param("cuda", "float32", 0.01, marks=needs_cuda),
        pytest.param("cuda", "bfloat16", 0.05, marks=needs_cuda),
        pytest.param("cuda", "float16", 0.05, marks=needs_cuda),
        pytest.param("mps", "float32", 0.01, marks=needs_mps),
    ],
)


@each_device
@pytest.mark.parametrize(
    "config",
    [pytest.param(c, id=n, marks=NEEDS.get(n, ())) for n, c in TASKS.items()],
)
def test_every_task_and_optimiser_follows_the_cpu(
    monkeypatch, config, device, precision, tolerance
):
    # float16 skips a step whose scaled gradient overflows, and these runs have only a few.
    monkeypatch.setattr(torch.amp, "GradScaler", partial(torch.amp.GradScaler, init_scale=1024.0))
    emulated = device == "cpu" and not torch.ops.mkldnn._is_mkldnn_bf16_supported()
    if emulated and config is TASKS["LSTM"]:
        pytest.skip("oneDNN has no bfloat16 LSTM for this processor")
    ours = train(config, device=device, precision=precision, progress=False)
    theirs = train(config, device="cpu", progress=False)
    for name in ("train_loss", "test_loss"):
        assert ours.curves[name] == pytest.approx(theirs.curves[name], rel=tolerance)


@each_device
@needs_imaging
@pytest.mark.skipif(not find_spec("torchvision"), reason="no torchvision")
def test_faster_rcnn_follows_the_cpu_roughly(device, precision, tolerance):
    """Its loss is over a random sample of the anchors, and a GPU draws another."""
    ours = train(OBJECTS, device=device, precision=precision, progress=False)
    theirs = train(OBJECTS, device="cpu", progress=False)
    assert ours.curves["train_loss"] == pytest.approx(theirs.curves["train_loss"], rel=0.2)


@needs_imaging
@needs_codecs
def test_no_task_is_left_out():
    cases = (task_type(examples_of(c.data), c.build(), c.recipe) for c in TASKS.values())
    kinds = (kind for kind in vars(tasks).values() if isinstance(kind, type))
    every = {kind for kind in kinds if hasattr(kind, "plan")} - {tasks.Task, tasks.Imitation}
    assert every - {*cases} == {tasks.Objects}  # which the test above takes


@each_device
def test_a_stack_and_its_measurements_follow_the_cpu(tmp_path, device, precision, tolerance):
    grid = [replace(mlp(lr=lr), measure=("flow", "gates")) for lr in (0.02, 0.01)]
    ours = sweep(grid, out=tmp_path / "ours", device=device, precision=precision)
    for run, other in zip(ours, sweep(grid, out=tmp_path / "cpu", device="cpu"), strict=True):
        assert run.curves["train_loss"] == pytest.approx(other.curves["train_loss"], rel=tolerance)
        flow, expected = (r.measured["flow"][0]["gradient"] for r in (run, other))
        assert flow == pytest.approx(expected, rel=tolerance)


@needs_cuda
@pytest.mark.filterwarnings("error:These runs cannot share")
def test_runs_that_share_a_gpu_end_as_they_would_alone(tmp_path):
    grid = [resnet(seed, {"depth": depth}) for seed in range(3) for depth in (8, 14)]
    for run in sweep(grid, out=tmp_path, device="cuda", jobs=1):
        alone = train(run.config, device="cuda")
        assert run.curves["train_loss"] == pytest.approx(alone.curves["train_loss"], rel=0.01)


@needs_cuda
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.01), ("bfloat16", 0.05)])
def test_fused_blocks_follow_the_cpu(monkeypatch, precision, tolerance):
    monkeypatch.setattr("skipnb.training.fast.fusion.FUSE_FROM_STEPS", 0)
    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()
    ours = train(resnet(), device="cuda", precision=precision, progress=False)
    assert torch._dynamo.utils.counters["aot_autograd"]["ok"] == 3  # or it fell back
    theirs = train(resnet(), device="cpu", progress=False)
    for name in ("train_loss", "test_loss"):
        assert ours.curves[name] == pytest.approx(theirs.curves[name], rel=tolerance)


@needs_cuda
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_step_never_waits_for_the_gpu(dtype):
    gpu = trainer(convnet(), device=CUDA, dtype=dtype)
    gpu.epoch(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        gpu.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_cuda
def test_a_gpu_run_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("skipnb.training.runs.CHECKPOINT_SECONDS", 0)
    job, checkpoint = Job((resnet(),)), tmp_path / "checkpoint"
    with pytest.raises(ZeroDivisionError):
        job.train("cuda", checkpoint, lambda *_: 1 / 0)
    (resumed,) = job.train("cuda", checkpoint)
    unbroken = train(resnet(), device="cuda")
    assert resumed.final["train_loss"] == pytest.approx(unbroken.final["train_loss"], rel=0.02)


@needs_cuda
@needs_imaging
@needs_codecs
@pytest.mark.filterwarnings("error:These runs cannot share")
@pytest.mark.parametrize("name", [n for n, study in EXPERIMENTS.items() if "live" in study.cost])
def test_every_live_grid_trains_on_a_gpu(tmp_path, name):
    runs = EXPERIMENTS[name].run("live", out=tmp_path, device="cuda", progress=False)
    assert {run.environment["device"] for run in runs} == {"cuda"}
    assert not all(run.diverged for run in runs)
