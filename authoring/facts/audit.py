import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.unet import ARMS

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    rivals = evidence("densenet")
    yield "densenet-test", percent(mean(rivals, "test_error", depth=28))
    yield "equal-resnet-test", percent(mean(rivals, "test_error", depth=14, width=8))

    nuclei = evidence("unet-nuclei").where(border_weight=0)
    for arm in ("all skips", "no skips"):
        scores = [run.measured["masks"]["single"]["iou"] for run in nuclei.where(**ARMS[arm])]
        yield f"{arm.replace(' ', '-')}-iou", percent(np.mean(scores))
