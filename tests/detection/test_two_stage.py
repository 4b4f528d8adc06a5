"""Boxes with classes. The tests of Faster R-CNN itself need the extra `detection`."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import resnet
from PIL import Image

from skipnb import SkipnbError
from skipnb.datasets import Data, load, objects
from skipnb.detection.precision import precisions_by_class
from skipnb.models.two_stage import TwoStage, faster_rcnn
from skipnb.tasks.objects import Objects
from skipnb.training import Config, Recipe, sweep, train

needs_torchvision = pytest.mark.skipif(not find_spec("torchvision"), reason="no torchvision")
FEW = Data("nuclei-boxes-sample", train=4)
BRIEF = Config(
    faster_rcnn,
    {"imagenet": False, "classes": 1, "width": 8},
    FEW,
    Recipe(epochs=2, batch_size=2, lr=0.001, optimiser="adamw", augment=True),
    measure=("objects",),
)


def cell(name, *corners):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
    return f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"


@pytest.fixture
def smears(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "locate", lambda _: tmp_path)
    cells = {
        "train": cell("WBC", 100, 50, 300, 200) + cell("RBC", 9, 9, 9, 9),
        "val": cell("Platelets", 0, 0, 10, 20) + cell("RBC", 5, 5, 105, 105),
        "test": cell("RBC", 0, 0, 640, 480),
    }
    for folder in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (tmp_path / folder).mkdir(parents=True)
    for name, text in cells.items():
        pixels = np.zeros((480, 640, 3), np.uint8)
        pixels[50:200, 100:300] = 255
        Image.fromarray(pixels).save(tmp_path / f"JPEGImages/{name}.jpg")
        (tmp_path / f"Annotations/{name}.xml").write_text(f"<annotation>{text}</annotation>")
        (tmp_path / f"ImageSets/Main/{name}.txt").write_bytes(f"{name}\r\n".encode())
    return tmp_path


def outline(picture):
    rows, columns = (picture[0] > 0.5).nonzero().T
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_a_smear_and_its_boxes_shrink_together(smears):
    x, y = objects.blood_cells("train")
    assert x.shape == (2, 3, 192, 256) and outline(x[0]) == [40, 20, 120, 80]
    assert y.tolist() == [[[40, 20, 120, 80, 3], [0] * 5], [[0, 0, 4, 8, 1], [2, 2, 42, 42, 2]]]
    assert objects.blood_cells("test")[1].tolist() == [[[0, 0, 256, 192, 2]]]


@pytest.mark.parametrize("text", ["<annotation><obj", cell("Amoeba", 0, 0, 1, 1)])
def test_a_damaged_annotation_is_named(smears, text):
    (smears / "Annotations/val.xml").write_text(text)
    with pytest.raises(SkipnbError, match="val.xml is damaged"):
        objects.blood_cells("train")


def test_boxes_follow_their_picture_through_every_flip(smears):
    data = replace(load(FEW), train_x=(pair := objects.blood_cells("train"))[0], train_y=pair[1])
    task = Objects(data, None, BRIEF.recipe, torch.device("cpu"))
    x, y = task.batch(torch.tensor([[0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]]))
    assert [*map(outline, x)] == y[:, 0, :4].tolist() and len(y[:, 0].unique(dim=0)) == 4
    assert outline(data.train_x[0]) == [40, 20, 120, 80]


def test_the_nuclei_are_brighter_inside_their_boxes():
    data = load("nuclei-boxes-sample")
    for x, y in ((data.train_x[40], data.train_y[40]), (data.test_x[1], data.test_y[1])):
        inside = torch.zeros_like(x[0], dtype=torch.bool)
        for left, top, right, bottom, _ in y.int():
            inside[top:bottom, left:right] = True
        assert x[0, inside].mean() > 2 * x[0, ~inside].mean()


def test_a_box_counts_only_for_its_own_class():
    truths = torch.tensor([[[0, 0, 10, 10, 1], [20, 0, 30, 10, 3], [0, 0, 0, 0, 0.0]]])
    # The first overlaps its object by 0.72. The second is exact, but misnamed.
    found = [torch.tensor([[0, 0, 10, 7.2, 1, 0.5], [20, 0, 30, 10, 1, 0.4]])]
    assert precisions_by_class(found, truths) == {"1": [1] * 5 + [0] * 5, "3": [0] * 10}


def test_a_classifier_is_refused_boxes():
    with pytest.raises(ValueError, match=r"need faster_rcnn\(classes=1\)"):
        train(replace(resnet(), data=FEW, recipe=BRIEF.recipe, measure=()))


@pytest.mark.parametrize("sides", [(100, 128), (128, 48)])
def test_a_picture_that_the_coarsest_map_does_not_tile_is_refused(sides):
    detector = TwoStage(SimpleNamespace(backbone=torch.nn.Identity()), classes=1)
    with pytest.raises(ValueError, match="multiple of 32, not {}×{}".format(*sides)):
        detector(torch.rand(1, 3, *sides))


def test_without_torchvision_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision.models.detection", None)
    with pytest.raises(SkipnbError, match=r"\[detection\]"):
        faster_rcnn()


@needs_torchvision
def test_the_two_halves_give_what_torchvisions_own_forward_pass_gives():
    model, data = BRIEF.build(), load(FEW)
    model.rcnn.transform.min_size = (128,)
    x, y = data.train_x, data.train_y
    real = (rows[rows[:, 4] > 0] for rows in y)
    truths = [{"boxes": rows[:, :4], "labels": rows[:, 4].long()} for rows in real]
    model.rcnn.rpn.register_forward_pre_hook(lambda *_: torch.manual_seed(1) and None)
    theirs = sum(model.rcnn(list(x), truths).values())
    assert model.loss(model(x), y).item() == pytest.approx(theirs.item(), rel=1e-4)

    model.eval()
    with torch.no_grad():
        for own, other in zip(model.objects(model(x)), model.rcnn(list(x)), strict=True):
            assert len(own) > 0
            torch.testing.assert_close(own[:, :4], other["boxes"], atol=1e-2, rtol=0)
            torch.testing.assert_close(own[:, 5], other["scores"], atol=1e-4, rtol=0)


@needs_torchvision
@pytest.mark.parametrize("laterals", [True, False])
def test_only_laterals_let_the_finest_level_see_past_the_last_stage(laterals):
    pyramid = faster_rcnn(imagenet=False, laterals=laterals, width=8).rcnn.backbone
    pyramid.stages[-1].register_forward_hook(lambda _, __, maps: maps.detach())
    finest = pyramid(x := torch.rand(2, 3, 64, 64, requires_grad=True))["4"]
    (gradient,) = torch.autograd.grad(finest.sum(), x, allow_unused=True)
    assert (gradient is not None) == laterals


@needs_torchvision
def test_a_run_that_blows_up_is_a_record_that_says_so():
    assert train(replace(BRIEF, recipe=replace(BRIEF.recipe, lr=1e12))).diverged


@needs_torchvision
def test_a_run_is_repeatable_and_its_error_is_the_measured_map(tmp_path):
    (run,) = sweep([replace(BRIEF, keep_weights=True)], out=tmp_path)
    assert run.curves == train(BRIEF).curves
    precisions = run.measured["objects"]["ap"]["1"]
    assert run.final["test_error"] == pytest.approx(1 - np.mean(precisions), abs=1e-5)
    model = run.model()
    found = model.objects(model(load(FEW).test_x))[0]
    torch.testing.assert_close(
        found, torch.tensor(run.measured["objects"]["found"][0]), atol=0.01, rtol=0
    )
