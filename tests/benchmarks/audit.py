"""Time an audit without cuts against one forward and backward pass, on one thread.

python tests/benchmarks/audit.py
"""

import time

import torch

from skipnb import audit
from skipnb.models import cifar_resnet


def fastest(*actions, rounds=3):
    """They take turns, so that a machine whose speed wanders treats them alike."""
    seconds = []
    for action in actions * rounds:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return [min(seconds[place :: len(actions)]) for place in range(len(actions))]


def compare(depth, batch):
    model, x = cifar_resnet(depth), torch.randn(batch, 3, 32, 32)
    step, audited = fastest(lambda: model(x).sum().backward(), lambda: audit(model, x, cuts=False))
    print(
        f"ResNet-{depth}, batch {batch}: pass {step:.2f} s, audit {audited:.2f} s, "
        f"ratio {audited / step:.2f}, {1000 * audited / depth:.1f} ms a layer"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for batch in (2, 8):
        for depth in (110, 1202):
            compare(depth, batch)
