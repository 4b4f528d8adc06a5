import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.densenet import cost_of

QUOTED = {
    "He et al. 2016": "4.92%",
    "Huang et al. 2017": "4.62% 22.71% 4.51% 22.27% 3.46% 17.18% 22.58%",
    "the released ResNet-101": "23.6%",
}


def facts() -> Facts:
    runs = evidence("densenet")
    arms = {
        "dense-28": runs.where(depth=28),
        "resnet-14": runs.where(depth=14, width=8),
        "wide-resnet": runs.where(width=16),
    }
    test = {name: mean(arm, "test_error") for name, arm in arms.items()}
    for name, error in test.items():
        yield f"{name}-test", percent(error)

    wide, dense = (cost_of(arms[name][0].config) for name in ("wide-resnet", "dense-28"))
    yield "wide-resnet-costs-more", 1.25 < wide["multiply-adds"] / dense["multiply-adds"] < 1.4

    trains, tests = (
        [mean(runs, metric, options=run.config.options) for run in runs.where(seed=0)]
        for metric in ("train_error", "test_error")
    )
    yield "train-ranks-as-test", (np.argsort(trains) == np.argsort(tests)).all()
    yield "none-fits", min(trains) > 0.1
