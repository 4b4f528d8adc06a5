import pytest
from helpers import ROOT

from skipnb import experiments
from skipnb.datasets import Data, load, load_splits
from skipnb.files import BOOK_RECORDS
from skipnb.segmentation import mask_scores, predict
from skipnb.training.records import record_path

EVERY = experiments.EXPERIMENTS.values()


def test_the_shipped_records_are_exactly_the_grids():
    expected = {
        record_path(experiment.folder(scale, BOOK_RECORDS), record.config)
        for experiment in EVERY
        for scale in {"laptop", experiment.largest_recorded_scale()}
        for record in experiment.recorded(scale)
    }
    assert set(BOOK_RECORDS.rglob("*.json")) == expected


def test_data_stays_under_30_megabytes():
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*")) < 30e6


@pytest.mark.parametrize("experiment", EVERY, ids=lambda e: e.name)
def test_every_scale_has_distinct_runs_and_live_needs_no_download(experiment):
    for scale in experiment.cost:
        configs = experiment.configs(scale)
        assert len({config.name for config in configs}) == len(configs) > 0
        configs[-1].build()
    assert all(config.data.name.endswith("-sample") for config in experiment.configs("live"))


def test_the_shipped_resnet20_loads():
    (record,) = experiments.get("resnet20").recorded()
    assert record.model().stem[1].num_batches_tracked == 30 * 390


def test_the_shipped_highway_networks_read_the_shipped_digits():

    digits = load(Data("mnist-sample", flat=True))
    for record in experiments.get("highway-gates").recorded().where(seed=0):
        wrong = record.model()(digits.test_x).argmax(1) != digits.test_y
        assert wrong.float().mean().item() == pytest.approx(record.final["test_error"], abs=0.02)


def test_the_shipped_segmenters_find_the_shipped_nuclei():
    sample = load_splits("nuclei-sample").test
    for record in experiments.get("unet-nuclei").recorded().where(seed=0):
        mask = predict(record.model(), sample.images[0]).argmax(0)
        iou = record.measured["masks"]["single"]["iou"]
        assert mask_scores(mask, sample.masks[0])["iou"] == pytest.approx(iou, abs=0.05)
