import pytest
from helpers import ROOT

from skipnb import experiments
from skipnb.files import BOOK_RECORDS
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.training.sweeps.store import names

EVERY = experiments.EXPERIMENTS.values()


def test_the_book_holds_the_grids_runs_packed_and_nothing_else():
    found, weights = {}, set()
    for study in EVERY:
        for scale in study.cost:
            store = study.store(scale, BOOK_RECORDS)
            records = [record for record in map(store.find, study.configs(scale)) if record]
            found[store.folder] = len(records)
            weights |= {record.weights for record in records if record.weights}
            assert scale != "laptop" or len(records) == len(study.configs(scale))
    folders = [*BOOK_RECORDS.glob("*/*/"), *found]
    folders = [folder for folder in folders if folder.parent.name != "shared"]
    assert {f: len(names(f)) for f in folders} == found
    assert weights == set(BOOK_RECORDS.glob("*/*/*.safetensors"))
    assert not list(BOOK_RECORDS.glob("*/*/*.json")), "run: python run.py sync"


def test_the_manual_says_what_each_measurement_holds():
    page = (ROOT / "book/manual/records.md").read_text(encoding="utf-8")
    assert not [name for name in MEASUREMENTS if f"| `{name}` |" not in page]


def test_data_stays_under_25_megabytes():
    files = (path for path in (ROOT / "data").rglob("*") if "shared" not in path.parts[-3:])
    assert sum(path.stat().st_size for path in files if path.is_file()) < 25e6


@pytest.mark.parametrize("experiment", EVERY, ids=lambda e: e.name)
def test_every_scale_has_distinct_runs_and_live_needs_no_download(experiment):
    for scale in experiment.cost:
        configs = experiment.configs(scale)
        assert len({config.name for config in configs}) == len(configs) > 0
        if not str(configs[-1].model).startswith("faster_rcnn"):  # which needs torchvision
            configs[-1].build()
        assert scale != "live" or all(config.data.name.endswith("-sample") for config in configs)
