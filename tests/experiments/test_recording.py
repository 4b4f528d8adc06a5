import os
import re
import time
from dataclasses import replace

from helpers import mlp, numbers, python, resnet, toy_study

from skipnb import commands
from skipnb.cli import main
from skipnb.experiments.recording import missing, record
from skipnb.training import train
from skipnb.training.sweeps.jobs import Job

GRID = [resnet(seed, {"depth": depth}) for depth in (8, 14) for seed in range(3)]


def test_whole_comparisons_come_first_and_sittings_add_up(tmp_path):
    study = toy_study(GRID)
    order = [job.configs[0] for job, _ in missing(study, "laptop", tmp_path)]
    assert [(c.seed, c.options["depth"]) for c in order[:3]] == [(0, 14), (0, 8), (1, 14)]
    (untimed,) = record([study], "laptop", tmp_path, seconds=0)
    assert "6 of 6 runs are left" in untimed and "takes a moment" in untimed

    study.store("laptop", tmp_path).add(
        replace(train(config), seconds=600 if config.options["depth"] == 8 else 1200)
        for config in order[:3]
    )
    (line,) = record([study], "laptop", tmp_path, seconds=0, jobs=1)
    assert "3 of 6 runs are left, and 1 of 3 seeds are whole" in line and "about 40 min" in line
    assert record([study], "laptop", tmp_path, jobs=1) == ["toy: all 6 runs are recorded."]
    assert numbers(study.recorded(root=tmp_path)) == numbers(map(train, GRID))


def test_a_short_run_is_not_taken_to_time_a_long_one(tmp_path):
    short, long = resnet(epochs=1), resnet(epochs=100)
    study = toy_study([short, long])
    study.store("laptop", tmp_path).add([train(short)])
    (line,) = record([study], "laptop", tmp_path, seconds=0)
    assert "1 of 2 runs are left" in line and "Too few have been timed" in line


def test_a_sitting_ends_on_time_and_the_next_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    study = toy_study([resnet(epochs=100_000)])
    ((job, store),) = missing(study, "laptop", tmp_path)
    monkeypatch.setattr("skipnb.training.runs.CHECKPOINT_SECONDS", 0)

    def first_epoch():
        try:
            job.complete(store, "cpu", lambda _, epoch: {}[epoch])
        except KeyError as stopped:
            return stopped.args[0]

    assert first_epoch() == 1
    start = time.monotonic()
    (line,) = record([study], "laptop", tmp_path, seconds=3)
    assert time.monotonic() - start < 60  # the run itself would take an hour
    assert re.search(r"1 of 1 runs are left.* need about [\d.]+ (min|hours)", line)
    assert first_epoch() >= 2  # so the worker has let go of the lock, too


def test_two_studies_in_one_sitting_train_their_common_run_once(tmp_path, monkeypatch):
    trained, train_job = [], Job.train
    monkeypatch.setattr(Job, "train", lambda j, *rest: trained.append(j) or train_job(j, *rest))
    studies = [toy_study([mlp(), resnet()], "first"), toy_study([resnet()], "second")]
    lines = record(studies, "reference", tmp_path, jobs=1)
    assert len(trained) == 2 and all("are recorded" in line for line in lines)


def test_the_command_says_what_is_left(tmp_path, capsys):
    assert (
        main(["record", "tour", "--scale", "live", "--minutes", "0", "--out", str(tmp_path)]) == 0
    )
    assert "tour: 5 of 5 runs are left" in capsys.readouterr().out


def test_the_command_keeps_some_of_its_minutes_for_stopping(tmp_path, monkeypatch):
    given = {}
    monkeypatch.setattr(commands, "record", lambda *_, **options: given.update(options) or [])
    monkeypatch.setattr(time, "process_time", lambda: 4)  # as if Python had taken so long to start
    main(["record", "tour", "--scale", "live", "--minutes", "2", "--out", str(tmp_path)])
    assert 100 < given["seconds"] < 116


def test_a_report_needs_no_data_set(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("SKIPNB_DATA", str(tmp_path / "nothing"))
    assert main(["record", "--scale", "reference", "--minutes", "0", "--out", str(tmp_path)]) == 0
    assert "degradation: 30 of 30 runs are left" in capsys.readouterr().out


def test_the_commands_need_no_large_library_but_torch_numpy_and_safetensors(tmp_path):
    """Workers included: they find these stand-ins on the path too."""
    absent = (
        "scipy PIL skimage tifffile imagecodecs huggingface_hub IPython plotly ipywidgets psutil"
    )
    for name in absent.split():
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    bare = os.environ | {"PYTHONPATH": str(tmp_path)}
    for command in ("record resnet20 hyper-connections --scale live --jobs 2", "run resnet20"):
        done = python("-m", "skipnb", *command.split(), "--out", tmp_path / "out", env=bare)
        assert done.returncode == 0, done.stdout
    assert len(list(tmp_path.glob("out/*/live/*.json"))) == 4
