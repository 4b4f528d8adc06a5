"""Every shipped network still gives what its record says."""

import json
from dataclasses import replace

import pytest
from experiments.shipped_weights import OUTPUTS, SHIPPED, assert_gives_its_record, outputs

from skipnb import experiments
from skipnb.datasets import Data, load, load_splits
from skipnb.segmentation import mask_scores, predict


def trained_on(name):
    records = [record for record in SHIPPED if record.config.data.name == name]
    assert records
    return pytest.mark.parametrize("record", records, ids=lambda record: record.config.name)


@pytest.mark.parametrize("record", SHIPPED, ids=lambda record: record.config.name)
def test_it_answers_as_it_did_when_it_was_checked_on_the_full_set(record):
    noted = json.loads(OUTPUTS.read_bytes())[record.weights.stem]
    assert outputs(record) == pytest.approx(noted, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("scale", "steps"), [("laptop", 30 * 390), ("paper", 64_000)])
def test_the_resnet20_has_taken_all_its_steps(scale, steps):
    (record,) = experiments.get("resnet20").recorded(scale)
    assert record.model().stem[1].num_batches_tracked == steps


@trained_on("text-sample")
def test_a_language_model_gives_its_test_scores(record):
    assert_gives_its_record(record, record.config.data, "test")


@trained_on("photograph-sample")
def test_a_painter_gives_its_test_scores(record):
    assert_gives_its_record(record, record.config.data, "test")


@trained_on("fashion-mnist")
def test_a_network_trained_on_the_samples_images_gives_its_training_scores(record):
    sample = replace(record.config.data, name="fashion-mnist-sample", test=None)
    assert_gives_its_record(record, sample, "train")


@trained_on("mnist")
def test_a_highway_network_reads_the_shipped_digits(record):
    digits = load(Data("mnist-sample", flat=True))
    wrong = record.model()(digits.test_x).argmax(1) != digits.test_y
    assert wrong.float().mean().item() == pytest.approx(record.final["test_error"], abs=0.02)


@trained_on("dsb2018")
def test_a_segmenter_finds_the_shipped_nuclei(record):
    sample = load_splits("nuclei-sample").test
    mask = predict(record.model(), sample.images[0]).argmax(0)
    iou = record.measured["masks"]["single"]["iou"]
    assert mask_scores(mask, sample.masks[0])["iou"] == pytest.approx(iou, abs=0.05)
