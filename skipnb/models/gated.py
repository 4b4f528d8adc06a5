"""One fully connected branch under many merges, to ask which parts of a highway gate matter."""

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models import blocks
from skipnb.models.blocks import Block, Network, Scale
from skipnb.models.layers import linear
from skipnb.models.mlp import dense_layer
from skipnb.models.needs import Needs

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
    """T(x) = σ(Wx + b), or 0 where that is below `threshold`. Its penalty is its mean."""

    threshold = 0.0

    def __init__(self, logits: nn.Linear) -> None:
        super().__init__()
        self.logits = logits

    def forward(self, x: Tensor) -> Tensor:
        t = blocks.opening(self.logits, x)
        return t * (t >= self.threshold) if self.threshold else t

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


class Blend(nn.Module):
    """H·T + x·C, where C is 1 − T if `coupled`, or else its own gate, or else 1."""

    def __init__(self, transform: Opening, carry: Opening | None, *, coupled: bool) -> None:
        super().__init__()
        self.transform, self.carry, self.coupled = transform, carry, coupled

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        t = self.transform(x)
        if self.coupled:
            return shortcut + t * (branch - shortcut)
        return branch * t + (shortcut if self.carry is None else shortcut * self.carry(x))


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
    """One plain layer, then depth − 1 ReLU layers in blocks of `span`, each with this `merge`.

    "learned" is the highway gate, "frozen" one that never trains, and "constant" has T = `opening`.
    "independent" learns C too, "gated-residual" has C = 1, and "scaled-add" is x + H/depth.
    `companions` puts a companion classifier after every so many blocks.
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
        coupled = merge not in ("independent", "gated-residual")
        return Block(branch, nn.Identity(), Blend(transform, carry, coupled=coupled))

    # The gates are drawn last, so that for one seed every merge has the same other weights.
    stem, head = layer(784), linear(width, outputs)
    branches = [nn.Sequential(*(layer() for _ in range(span))) for _ in range((depth - 1) // span)]
    body: list[nn.Module] = []
    for place, branch in enumerate(branches, 1):
        body.append(block(branch))
        if companions and place % companions == 0 and place < len(branches):
            body.append(Companion(linear(width, outputs)))
    return Network(stem, body, head)
