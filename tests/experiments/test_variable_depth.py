import math

import pytest
from helpers import invented, mlp

from skipnb.experiments.variable_depth import error_at
from skipnb.training import Records

# Each run's seed stands in for its depth.
RUNS = Records(
    invented(mlp(seed=depth, lr=lr), test_error=error)
    for depth, lr, error in ((8, 0.1, 0.1), (0, 0.1, 0.9), (2, 0.1, 0.2), (2, 0.2, 0.4))
)


@pytest.mark.parametrize(("depth", "error"), [(2, 0.3), (4, 0.2), (8, 0.1)])
def test_errors_are_read_off_a_logarithmic_axis_and_ties_are_averaged(depth, error):
    assert error_at(RUNS, lambda run: run.config.seed, depth) == pytest.approx(error)


@pytest.mark.parametrize("depth", [1, 9])
def test_nothing_is_extrapolated_or_read_from_a_linear_network(depth):
    assert math.isnan(error_at(RUNS, lambda run: run.config.seed, depth))
