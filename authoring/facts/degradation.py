import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent

QUOTED = {
    "He et al. 2015a": "8.75% 27.94% 28.54% 60%",
    "exercise 4's colleague": "12% 17%",
}


def facts() -> Facts:
    (full,) = evidence("resnet20")
    yield "full-size-test", percent(full.final["test_error"], 2)

    controls = evidence("degradation-controls")
    for epochs in (4, 12):
        for depth in (8, 32):
            error = mean(controls, epochs=epochs, depth=depth)
            yield f"tuned-{depth}-after-{epochs}", percent(error)

    cifar = evidence("degradation")
    plain, residual = cifar.where(shortcut="none"), cifar.where(shortcut="A")
    yield "steps", f"{cifar[0].config.recipe.length(cifar[0].config.data.train or 50_000)[1]:,}"
    for depth in (8, 56):
        yield f"plain-{depth}-train", percent(mean(plain, depth=depth))
    yield "plain-56-test", percent(mean(plain, "test_error", depth=56))
    for depth in residual.values("depth"):
        yield f"resnet-{depth}-train", percent(mean(residual, depth=depth))
    for depth in (20, 56):
        yield f"resnet-{depth}-test", percent(mean(residual, "test_error", depth=depth))

    flows = [run.measured["flow"] for run in plain.where(depth=56)]
    ratios = np.array([[f["gradient"][0] / f["gradient"][-1] for f in flow] for flow in flows])
    yield "lowest-gradient-ratio", f"{ratios.min():.2f}"
    yield "gradient-starts-thousandfold", ratios[:, 0].min() > 1000
    yield "gradient-dips-once", (ratios < 1).sum() == 1
