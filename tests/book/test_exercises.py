import ast
import math

import pytest
import torch
from helpers import ROOT
from torch import nn

from skipnb.exercises import CHECKS, check


def functions(folder):
    """The exercises' functions as the notebooks in `folder` define them."""
    found = {"torch": torch, "nn": nn, "math": math}
    for path in (ROOT / folder).glob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and node.name in CHECKS:
                exec(ast.unparse(node), found)
    return found


def zero(block, *names):
    for name in names:
        nn.init.zeros_(block.branch.get_parameter(name))
    return block


def constant_gates(x, h, t, c, w_h, w_t, w_c):
    return c.diag() + (t * (1 - h**2)).diag() @ w_h


def padded(x):
    return nn.functional.pad(x, (0, 0, 0, 0, 0, 2))


def unscaled_divergence(student, teacher, temperature):
    q, p = (student / temperature).log_softmax(1), (teacher / temperature).softmax(1)
    return nn.functional.kl_div(q, p, reduction="batchmean")


def unclamped_overlap(a, b):
    shared = math.prod(min(a[i + 2], b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    return shared / (sum((x[2] - x[0]) * (x[3] - x[1]) for x in (a, b)) - shared)


WRONG = [
    ("scaled_block", lambda x, branch, scale: scale * branch(x) + x, "scaled the branch"),
    ("scaled_block", lambda x, branch, scale: x[0], "has shape"),
    ("surviving_share", lambda b, n: 1 / (1 + math.exp(b)), "one block's share"),
    ("surviving_share", lambda b, n: n / 0, "raised ZeroDivisionError"),
    ("leaky_std", lambda n, a: 2 / (1 + a * a) / n, "the variance"),
    ("leaky_std", lambda n, a: math.sqrt(2 / n), "right for ReLU"),
    ("silence", lambda block: zero(block, "4.weight"), "both terms must vanish"),
    ("silence", lambda block: zero(block, "3.weight", "4.weight", "4.bias"), "no gradient"),
    ("independent_jacobian", constant_gates, "gates depend on x"),
    ("bias_for", lambda n, s: -math.log(s ** (-1 / n) - 1), "sign is wrong"),
    ("bias_for", lambda n, s: -math.log(n), "should be 0.5"),
    ("plain_width", lambda width: 2 * width, "square of the width"),
    ("original_jacobian", lambda x, w: torch.eye(len(x)) + w, "before the ReLU"),
    ("branch_scale", lambda blocks, growth: growth ** (1 / blocks) - 1, "1 + β², not"),
    ("pooled_shortcut", lambda x, channels: padded(nn.AvgPool2d(2)(x)), "5×7 pixels"),
    ("bottleneck_macs", lambda w, e, side: (2 * e + 9) * w * w, "counts the weights"),
    ("field", lambda layers: 1 + sum(k - 1 for k, _ in layers), "Earlier strides"),
    ("ensemble", lambda logits: logits.mean(0).softmax(1), "averages the logits"),
    ("dense_weights", lambda c, k, n: 9 * k * (n * c + k * n * (n + 1) // 2), "first layer"),
    ("read_separately", lambda maps, w: torch.conv2d(torch.cat(maps, 1), w), "has shape"),
    ("output_side", lambda side, levels: side - 8 * levels - 4, "worth two"),
    ("iou", lambda a, b: (a & b).sum() / (a | b).sum(), "0 ÷ 0"),
    ("fixup_factor", lambda blocks, layers: blocks**-0.5, "right for two layers"),
    ("filter_normalised", lambda d, w: d * w.norm() / d.norm(), "whole layer's norm"),
    ("surviving_paths", lambda n, d, k: 2**-d, "all lengths together"),
    ("expected_blocks", lambda n, p: n * (1 + p) / 2, "may be dropped too"),
    (
        "identity_kernel",
        lambda c: nn.functional.pad(torch.ones(c, c, 1, 1), [1] * 4),
        "own channel",
    ),
    ("depth_spread", lambda shares: sum(s * (1 - s) for s in shares), "the variance"),
    ("deepened_bias", lambda bias, factor: bias - math.log(factor), "very small openings"),
    ("soft_loss", unscaled_divergence, "square of the temperature"),
    ("half_life", lambda bias: 1 / math.log(1 + math.exp(-bias)), "fall to 1/e"),
    ("tied_parameters", lambda v, w, d: v * w + v + d * (4 * w * w + 2 * w), "first layer reads"),
    ("box_overlap", unclamped_overlap, "two negative sides"),
    ("survivors", lambda o, limit: [i for i in range(4) if (o[:i, i] <= limit).all()], "itself"),
    ("gradient_share", lambda f, x, g: (g @ f.weight).norm() / (g + g @ f.weight).norm(), "sum of"),
    ("reopened", lambda gate, t: (nn.init.constant_(gate.bias, t), gate)[1], "a logit"),
    ("median_turn", lambda a, b: torch.cosine_similarity(a, b).acos().median(), "radians"),
    ("logit_shares", lambda terms, u: terms @ u, "norm is missing"),
]


@pytest.mark.parametrize("name", CHECKS)
def test_the_starter_is_not_attempted_and_the_solution_is_correct(name):
    assert check(functions("chapters")[name]).status == "not attempted"
    assert check(functions("book/solutions")[name]).status == "correct"
    assert name in {wrong for wrong, _, _ in WRONG}


@pytest.mark.parametrize(("name", "answer", "hint"), WRONG)
def test_a_plausible_mistake_is_explained(name, answer, hint):
    answer.__name__ = name
    result = check(answer)
    assert result.status == "not yet" and hint in result.message
