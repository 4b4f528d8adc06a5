import random
from dataclasses import replace

import pytest
from helpers import invented, mlp

from skipnb import experiments
from skipnb.experiments.claims import VERDICTS, Claim, Precondition, error_or_failure, final
from skipnb.experiments.experiment import LONG
from skipnb.training import Records, sweep

CLAIM = Claim(
    id="example",
    experiment=experiments.get("tour"),
    statement="",
    paper="",
    larger=("a", final("train_error", lr=0.1)),
    smaller=("b", final("train_error", lr=0.2)),
)
LEARNED = Precondition(
    "b learned", lambda runs: runs.where(lr=0.2).final("train_error").max() < 0.2
)
FAILS = {"larger": ("a", error_or_failure("train_error", lr=0.1))}


def arms(a, b):
    return Records(
        invented(
            mlp(seed=seed, lr=lr), **({} if e is None else {"train_error": e, "train_loss": e})
        )
        for lr, errors in ((0.1, a), (0.2, b))
        for seed, e in enumerate(errors)
    )


@pytest.mark.parametrize(
    ("changes", "a", "b", "verdict"),
    [
        ({}, [0.5, 0.52, 0.51], [0.1, 0.11, 0.1], "holds"),
        ({}, [0.1, 0.11, 0.1], [0.5, 0.52, 0.51], "reversed"),
        ({}, [0.5, 0.2, 0.3], [0.1, 0.19, 0.29], "inconclusive"),
        ({}, [0.9], [0.1], "inconclusive"),
        ({}, [0.105, 0.106, 0.105], [0.1, 0.1, 0.1], "negligible"),
        ({"smallest": 0.1}, [0.105, 0.106, 0.105], [0.1, 0.1, 0.1], "holds"),
        ({}, [0.5, 0.51, 0.5, 0.5], [0.1, 0.1, 0.11, None], "holds"),
        ({}, [0.5, 0.5, None, None], [0.1, 0.1, 0.1, 0.1], "inconclusive"),
        ({}, [None] * 3, [0.1, 0.11, 0.1], "inconclusive"),
        (FAILS, [None] * 3, [0.1, 0.11, 0.1], "holds"),
        ({"precondition": LEARNED}, [0.5, 0.52, 0.51], [0.1, 0.11, 0.1], "holds"),
        ({"precondition": LEARNED}, [0.9, 0.92, 0.91], [0.8, 0.81, 0.8], "not testable"),
        ({"margin": -1.0}, [0.1, 0.101, 0.1], [0.102, 0.102, 0.103], "holds"),
        ({"margin": -1.0}, [0.1, 0.101, 0.1], [0.132, 0.132, 0.133], "reversed"),
        ({"unit": "ratio"}, [0.505, 0.506, 0.505], [0.5, 0.5, 0.5], "negligible"),
        ({"unit": "ratio"}, [0.5, 0.6, 0.5], [0.1, 0.1, 0.0], "not testable"),
        ({"unit": "ratio", "margin": 2}, [0.9, 0.8, 0.9], [0.001, 0.001, 0.0011], "holds"),
        ({"unit": "ratio", "margin": 2}, [0.9, 0.8, 0.9], [0.1, 0.1, 0.11], "reversed"),
    ],
)
def test_verdicts(changes, a, b, verdict):
    assert replace(CLAIM, **changes).compare(arms(a, b))[1] == verdict


def test_divergences_are_counted_apart():
    ours, _ = CLAIM.compare(arms([0.5, 0.5, 0.5, 0.9], [0.1, 0.1, 0.1, None]))
    assert "a 50.0%, b 10.0%" in ours and "b diverged in 1 of 4 runs" in ours


def test_an_arm_that_mixes_settings_is_a_search_only_if_it_says_so():
    runs = arms([0.5], [0.1])
    with pytest.raises(ValueError, match="differ in lr"):
        final("train_error")(runs)
    assert final("train_error", search=("lr",))(runs) == 0.1


def lenders(study):
    if "laptop" in study.cost:
        return study.recorded()
    if any(config.measure for config in study.configs(study.book_scale)):
        if runs := study.recorded(study.book_scale, whole=False):
            return runs
        live = study.configs("live") if "live" in study.cost else []
        if measuring := [config for config in live if config.measure]:
            return sweep(measuring[:1], jobs=1)
        return experiments.get("degradation").evidence().where(depth=56)
    return experiments.get("degradation").recorded()


def stand_ins(study, scale):
    """A record for each run of the grid, with the numbers of a real run that measured alike."""
    pool, rng = [run for run in lenders(study) if not run.diverged], random.Random(0)
    records = []
    for config in study.configs(scale):
        alike = [run for run in pool if run.config.model == config.model] or pool
        richest = max(len(run.measured) for run in alike)
        lender = rng.choice([run for run in alike if len(run.measured) == richest])
        records.append(replace(lender, config=config, weights=None))
    return Records(records)


def claims_on(study):
    return [claim for claim in experiments.CLAIMS if claim.experiment is study]


STUDIES = [s for s in experiments.EXPERIMENTS.values() if claims_on(s) and s.book_scale in s.cost]


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)
def test_every_claim_reads_every_scale_in_any_order(study):
    assert all(study.book_scale in claim.scales for claim in claims_on(study))
    for scale in study.cost.keys() - {"live"}:
        is_recorded = study.largest_recorded_scale(among=[scale])
        records = study.recorded(scale) if is_recorded else stand_ins(study, scale)
        orders = records[::-1], Records(random.Random(0).sample(list(records), len(records)))
        for claim in (claim for claim in claims_on(study) if scale in claim.scales):
            given = [claim.given.recorded()] if claim.given else []
            unconditional = replace(claim, precondition=None)  # so that its quantities are read
            for version in (claim, unconditional):
                ours, verdict = version.compare(records, *given)
                assert verdict in VERDICTS and "nan" not in ours, claim.id
                for other in orders:
                    reordered = version.compare(other, *(runs[::-1] for runs in given))
                    assert reordered == (ours, verdict), claim.id


def test_a_claim_falls_back_to_the_largest_scale_that_holds_its_arms(tmp_path):
    study = experiments.get("unet-skips")
    for scale in ("laptop", "paper"):
        study.store(scale, tmp_path).add(stand_ins(study, scale))
    window = "window", final("test_error", model="window_classifier")  # not among the paper's runs
    arms = {"larger": window, "smaller": ("no error", lambda runs: 0.0)}
    claim = replace(CLAIM, experiment=study, scales=("laptop",), **arms)
    assert claim.judge(tmp_path)["scale"] == "laptop" != study.largest_recorded_scale(tmp_path)


def test_the_books_cards_and_figures_keep_to_one_scale(tmp_path, monkeypatch):
    study = experiments.get("shortcut-options")
    for scale in (study.book_scale, "paper"):
        study.store(scale, tmp_path).add(stand_ins(study, scale))
    monkeypatch.setattr("skipnb.experiments.experiment.BOOK_RECORDS", tmp_path.resolve())
    assert {claim.judge(tmp_path)["scale"] for claim in claims_on(study)} == {study.book_scale}


def test_a_readers_ledger_reads_none_of_the_books_records(tmp_path):
    claim = next(claim for claim in experiments.CLAIMS if claim.given)
    claim.experiment.store("laptop", tmp_path).add(claim.experiment.recorded())
    assert claim.judge(tmp_path)["verdict"] == "not run"
    claim.given.store("laptop", tmp_path).add(claim.given.recorded())
    ours, _ = claim.compare(claim.experiment.recorded(), claim.given.recorded())
    assert claim.judge(tmp_path)["ours"] == ours


def test_a_part_of_a_grid_decides_nothing(tmp_path):
    tour = experiments.get("tour")
    for record in tour.recorded()[1:]:
        record.save(tour.folder("laptop", tmp_path))
    assert CLAIM.judge(tmp_path)["verdict"] == "not run"


def test_the_ledger_is_computed_from_three_seeds_or_more():
    ledger = [claim.judge() for claim in experiments.CLAIMS]
    assert len({line["id"] for line in ledger}) == len(ledger) >= 6
    for claim, line in zip(experiments.CLAIMS, ledger, strict=True):
        awaits_long_runs = line["verdict"] == "not run" and claim.experiment.book_scale in LONG
        assert awaits_long_runs or line["seeds"] >= 3
        assert line["kind"] == "question" or not line["paper"].startswith("Not ")


def test_the_search_is_equal_for_both_networks_at_every_depth():
    trials = {}
    for c in experiments.get("highway-depth").configs("laptop"):
        trials.setdefault((c.model, c.options["depth"]), []).append(
            (c.seed, c.recipe, c.data, c.options["activation"])
        )
    first, *others = trials.values()
    assert len(others) == 7 and all(other == first for other in others)
