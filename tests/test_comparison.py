import json
import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import invented, mlp
from scipy import stats

from authoring.simulation import simulated
from skipnb import compare
from skipnb.training import Records


def arm(errors, first_seed=0, **recipe):
    return Records(
        invented(mlp(seed=seed, **recipe), **({} if error is None else {"test_error": error}))
        for seed, error in enumerate(errors, first_seed)
    )


def test_the_same_seeds_give_scipys_paired_interval_in_any_order():
    a, b = np.random.default_rng(0).random((2, 5))
    result = compare(arm(a), arm(b, lr=1)[::-1])
    assert result.interval == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert result.difference == pytest.approx(a.mean() - b.mean())


def test_other_seeds_give_welchs():
    rng = np.random.default_rng(0)
    a, b = rng.random(4), rng.random(7) / 3
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert compare(arm(a), arm(b, 10)).interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [
        ([0.05, 0.06, 0.05], "larger"),
        ([-0.05, -0.06, -0.05], "smaller"),
        ([0.004, 0.005, 0.004], "negligible"),  # real, and too small to matter
        ([0, 0, 0], "negligible"),
        ([0.05, -0.05, 0.01], "undecided"),
        ([0.5], "undecided"),
    ],
)
def test_verdicts(gaps, verdict):
    assert compare(arm(0.2 + np.array(gaps)), arm([0.2] * len(gaps))).verdict == verdict


def test_a_diverged_run_is_counted_and_costs_only_its_seed():
    result = compare(arm([0.3, 0.31, 0.3, None], lr=1), arm([0.2, 0.2, 0.21, 0.9]))
    assert (result.verdict, result.diverged) == ("larger", (1, 0))
    assert result.difference == pytest.approx(0.1) and "lr=1 diverged in 1 of 4" in repr(result)


@pytest.mark.parametrize("errors", [[0.1, 0.1, None, None], [None] * 4])
def test_a_few_survivors_decide_nothing(errors):
    result = compare(arm(errors, lr=1), arm([0.5] * 4))
    assert (result.verdict, result.interval) == ("undecided", (-math.inf, math.inf))
    assert "nan" not in repr(result) and result.figure().panels()


def test_it_draws_every_seed():
    a, b = [0.3, 0.32, 0.31], [0.2, 0.21, 0.24]
    _, runs, gap = map(json.loads, compare(arm(a, lr=1), arm(b)).figure().panels())
    drawn = [trace["x"] for panel in (runs, gap) for trace in panel["plot"]["data"]]
    assert all(dots in drawn for dots in ([30, 32, 31], [20, 21, 24], [10, 11, 7]))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: compare([*arm([0.1]), *arm([0.1], 1, lr=1)], arm([0.1])), "of a differ in lr"),
        (lambda: compare(arm([0.1]), [*arm([0.1]), *arm([0.1])]), "b holds a seed twice"),
        (lambda: compare(arm([]), arm([0.1])), "must be the records"),
        (lambda: compare([0.1, 0.2], arm([0.1])), "must be the records"),
        (lambda: compare(arm([0.1]), arm([0.1]), "accuracy"), "Unknown metric"),
        (lambda: compare(arm([0.1]), arm([0.1]), smallest=-1), "smallest must be"),
        (lambda: compare(arm([0.1]), arm([0.1]), smallest=1), "fractions.*give 0.01"),
    ],
)
def test_bad_arms_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_runs_that_differ_only_in_what_they_keep_are_one_arm():
    first, second = arm([0.3, 0.31])
    kept = replace(first, config=replace(first.config, keep_weights=True, measure=("flow",)))
    assert compare(Records([kept, second]), arm([0.1, 0.1])).verdict == "larger"


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize(
    "design", [{}, {"paired": False}, {"noise": "standard_exponential"}], ids=str
)
def test_the_interval_covers_the_truth_19_times_in_20(seeds, design):
    covered = [
        low < 0.7 < high for low, high in (c.interval for c in simulated(0.7, seeds, **design))
    ]
    assert 0.935 < np.mean(covered) < 0.975


@pytest.mark.parametrize(("effect", "seeds"), [(1, 5), (1, 10), (2, 4), (3.3, 3)])
def test_the_power_is_that_of_the_noncentral_t(effect, seeds):
    expected = stats.nct(seeds - 1, effect * math.sqrt(seeds)).sf(stats.t(seeds - 1).ppf(0.975))
    found = np.mean([c.verdict == "larger" for c in simulated(effect, seeds)])
    assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("smallest", [0.5, 1])
def test_the_rule_for_seeds_finds_the_smallest_effect_and_rarely_dismisses_it(smallest):
    seeds = math.ceil(8 / smallest**2 + 2)
    verdicts = [c.verdict for c in simulated(smallest, seeds, smallest=smallest)]
    assert verdicts.count("larger") / 2000 > 0.74 and verdicts.count("negligible") / 2000 < 0.035
