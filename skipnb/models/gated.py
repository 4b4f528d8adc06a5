"""One fully connected branch under many merges, to ask which parts of a highway gate matter."""

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block, Gate, Network, Scale, sigmoid_of
from skipnb.models.layers import linear
from skipnb.models.mlp import dense_layer
from skipnb.models.needs import Needs
from skipnb.models.sizes import limited

MERGES = (
    "learned",
    "frozen",
    "constant",
    "independent",
    "gated-residual",
    "constrained",
    "add",
    "scaled-add",
    "none",
)


class Opening(nn.Module):
    """A layer for a `Gate`: σ(Wx + b). Its penalty is its mean, which favours shut gates."""

    def __init__(self, logits: nn.Linear) -> None:
        super().__init__()
        self.logits = logits

    def forward(self, x: Tensor) -> Tensor:
        return sigmoid_of(self.logits, x)

    def needs(self) -> Needs:
        return Needs(penalty=self.penalty)

    def penalty(self, x: Tensor, targets: Tensor) -> Tensor:
        return self.forward(x).mean()


class ConstrainedOpening(Opening):
    """Ours, inspired by Oyedotun et al. (2018): it cannot shut; its penalty is on its weights."""

    floor = 0.1

    def forward(self, x: Tensor) -> Tensor:
        return self.floor + (1 - self.floor) * super().forward(x)

    def penalty(self, x: Tensor, targets: Tensor) -> Tensor:
        return self.logits.weight.square().sum()


class Companion(nn.Module):
    """Passes its input on. Its penalty is the loss of a classifier there (Lee et al., 2015)."""

    def __init__(self, classifier: nn.Linear) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, x: Tensor) -> Tensor:
        return x

    def needs(self) -> Needs:
        return Needs(penalty=self.penalty)

    def penalty(self, x: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(self.classifier(x), targets)


@limited
def gated_mlp(
    depth: int,
    *,
    merge: str = "learned",
    width: int = 50,
    gate_bias: float = -2.0,
    opening: float = 0.1,
    span: int = 1,
    batch_norm: bool = False,
    companions: int = 0,
    outputs: int = 10,
) -> Network:
    """A fully connected network with a choice of nine merges, to compare gates with sums.

    It is one plain layer, then depth − 1 ReLU layers in blocks. For one seed, every merge has the
    same other weights. In a gated block, `merge.transform(x)` is T itself, and
    `merge.transform.logits` its linear layer.

    Args:
        depth: The number of hidden layers.
        merge: "learned" (the highway gate of Srivastava et al., 2015), "frozen" (one that never
            trains), "constant" (T = `opening`), "independent" (C is learned too), "gated-residual"
            (C = 1), "constrained" (T is at least 0.1), "add" (x + H), "scaled-add" (x + H/depth) or
            "none" (no shortcut).
        width: The units in each hidden layer.
        gate_bias: The transform gates' bias at the start. The lower it is, the more nearly shut
            they are.
        opening: T, for the "constant" merge.
        span: The layers in each block's branch. It must divide depth − 1.
        batch_norm: Whether every layer has batch normalisation.
        companions: Puts a companion classifier (Lee et al., 2015) after every so many blocks; 0 for
            none. A recipe's `penalty` weights their losses.
        outputs: The number of logits.

    Returns:
        A `Network` from (N, 784) rows to (N, outputs) logits.
    """
    require_counts(depth=depth, width=width, span=span, outputs=outputs)
    require_choice("merge", merge, MERGES)
    if (depth - 1) % span:
        raise OptionError(f"The {depth - 1} layers after the first do not make blocks of {span}.")

    def layer(inputs: int = width) -> nn.Sequential:
        return dense_layer(inputs, width, "relu", batch_norm=batch_norm)

    def block(branch: nn.Sequential) -> Block:
        if merge == "constant":
            return Block(branch.append(Scale(opening)), Scale(1 - opening))
        if merge == "scaled-add":
            return Block(branch.append(Scale(1 / depth)), nn.Identity())
        if merge in ("add", "none"):
            return Block(branch, nn.Identity() if merge == "add" else None)
        logits = linear(width, width, bias=gate_bias).requires_grad_(merge != "frozen")
        if merge == "constrained":
            nn.init.zeros_(logits.weight)
        transform = ConstrainedOpening(logits) if merge == "constrained" else Opening(logits)
        carry = Opening(linear(width, width, bias=-gate_bias)) if merge == "independent" else None
        acts_on = "branch" if merge == "gated-residual" else "both"
        return Block(branch, nn.Identity(), Gate(transform, carry, acts_on=acts_on, sigmoid=False))

    # The gates are drawn last, so that for one seed every merge has the same other weights.
    stem, head = layer(784), linear(width, outputs)
    branches = [nn.Sequential(*(layer() for _ in range(span))) for _ in range((depth - 1) // span)]
    body: list[nn.Module] = []
    for place, branch in enumerate(branches, 1):
        body.append(block(branch))
        if companions and place % companions == 0 and place < len(branches):
            body.append(Companion(linear(width, outputs)))
    return Network(stem, body, head)
