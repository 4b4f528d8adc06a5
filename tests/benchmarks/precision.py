"""Does training in bfloat16 change an error by a point? Needs CIFAR-10, and resumes.

    python tests/benchmarks/precision.py DIR

Five seeds of two residual networks: the reference recipe at 8 layers, and the laptop one at
56. A run that the book has recorded in the precision that is wanted is not trained again.
"""

import sys
from dataclasses import replace
from pathlib import Path

from skipnb import compare
from skipnb.experiments.degradation import DEGRADATION
from skipnb.files import BOOK_RECORDS
from skipnb.training import Records, sweep


def runs(scale, depth, precision, out):
    wanted = {"depth": depth, "shortcut": "A"}.items()
    first = next(c for c in DEGRADATION.configs(scale) if wanted <= c.options.items())
    configs = [replace(first, seed=seed) for seed in range(5)]
    found = map(DEGRADATION.store(scale, BOOK_RECORDS).find, configs)
    kept = [run for run in found if run and run.environment["precision"] == precision]
    lacking = [c.training for c in configs if c not in [run.config for run in kept]]
    return Records([*kept, *sweep(lacking, out=out / precision, precision=precision)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for scale, depth in (("reference", 8), ("laptop", 56)):
        short, full = (runs(scale, depth, p, Path(sys.argv[1])) for p in ("bfloat16", "float32"))
        for metric in ("train_error", "test_error"):
            print(f"ResNet-{depth}, {scale} scale, a in bfloat16. {compare(short, full, metric)}")
