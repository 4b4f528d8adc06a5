import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import experiments

QUOTED = {
    "He et al. 2015a": "8.75% 6.97% 27.94% 28.54% 27.88% 25.03% 60%",
    "exercise 4's colleague": "12% 17%",
}


def facts() -> Facts:
    (full,) = evidence("resnet20")
    yield "full-size-test", percent(full.final["test_error"], 2)

    controls = evidence("degradation-controls")
    for depth in (8, 32):
        yield f"tuned-{depth}-after-12", percent(mean(controls, epochs=12, depth=depth))
        yield f"adam-{depth}", percent(mean(evidence("degradation-adam"), depth=depth))

    adam, sgd = (
        mean(runs, depth=32) - mean(runs, depth=8)
        for runs in (evidence("degradation-adam"), controls.where(epochs=4))
    )
    yield "adam-keeps-the-gap", abs(adam - sgd) < 0.03

    reference = experiments.get("degradation").recorded("reference", whole=False)
    larger = reference.where(shortcut="A")
    gain = mean(larger, "test_error", depth=20) - mean(larger, "test_error", depth=56)
    yield "reference-gain", f"{100 * gain:.1f}"
    shown = {run.config.seed for run in reference if run.config.options["depth"] in (20, 56)}
    yield "reference-has-one-seed", shown == {0} and gain > 0
    precisions = {run.environment["precision"] for run in larger.where(depth=20, seed=0)}
    yield (
        "reference-precisions-differ",
        precisions != {run.environment["precision"] for run in larger.where(depth=56, seed=0)},
    )

    cifar = evidence("degradation")
    plain, residual = cifar.where(shortcut="none"), cifar.where(shortcut="A")
    for depth in (8, 56):
        yield f"plain-{depth}-train", percent(mean(plain, depth=depth))
    yield "plain-56-test", percent(mean(plain, "test_error", depth=56))
    yield "resnet-56-train", percent(mean(residual, depth=56))
    yield "resnet-56-test", percent(mean(residual, "test_error", depth=56))

    flows = [run.measured["flow"] for run in plain.where(depth=56)]
    ratios = np.array([[f["gradient"][0] / f["gradient"][-1] for f in flow] for flow in flows])
    yield "gradient-starts-thousandfold", ratios[:, 0].min() > 1000
    yield "gradient-dips-once", (ratios < 1).sum() == 1
