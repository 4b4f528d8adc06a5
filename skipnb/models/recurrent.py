"""Language models that carry a state through time. They map N×T codes to N×T×vocabulary logits."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Network
from skipnb.models.sizes import limited

CELLS = ("highway", "ungated", "lstm")


class DeepTransition(nn.Module):
    """Each time step passes the state through `depth` layers. Only the first sees the input.

    With gates, it is the recurrent highway network of Zilly et al. (2016).
    """

    def __init__(
        self, inputs: int, width: int, depth: int, gate_bias: float | None, dropout: float
    ) -> None:
        super().__init__()
        self.width, self.gated, self.dropout = width, gate_bias is not None, dropout
        outputs = 2 * width if self.gated else width  # h, then t
        self.entry = nn.Linear(inputs, outputs, bias=False)
        self.layers = nn.ModuleList()
        for _ in range(depth):
            self.layers.append(layer := nn.Linear(width, outputs))
            nn.init.orthogonal_(layer.weight[:width])
            nn.init.zeros_(layer.bias)
            nn.init.constant_(layer.bias[width:], gate_bias or 0)

    def forward(self, x: Tensor) -> Tensor:
        state, states = x.new_zeros(len(x), self.width), []
        masks = F.dropout(x.new_ones(len(self.layers), *state.shape), self.dropout, self.training)
        for entering in self.entry(x).unbind(1):
            for place, (layer, mask) in enumerate(zip(self.layers, masks, strict=True)):
                z = layer(state * mask if self.dropout else state)
                z = z if place else z + entering
                if self.gated:
                    h, t = z.to(state.dtype).chunk(2, 1)  # float32, even in mixed precision
                    state = state + t.sigmoid() * (h.tanh() - state)
                else:
                    state = z.tanh()
            states.append(state)
        return torch.stack(states, 1)


class Lstm(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int, forget_bias: float) -> None:
        super().__init__()
        self.layers = nn.LSTM(inputs, width, depth, batch_first=True)
        for name, bias in self.layers.named_parameters():
            if name.startswith("bias"):  # torch keeps two, and orders the gates i, f, g, o
                nn.init.constant_(bias[width : 2 * width], forget_bias / 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


class SequenceDropout(nn.Dropout):
    """Variational dropout (Gal and Ghahramani, 2016): one mask for all of a sequence's steps."""

    def forward(self, x: Tensor) -> Tensor:
        return x * super().forward(torch.ones_like(x[:, :1])) if self.p else x


@limited
def recurrent_lm(
    depth: int,
    *,
    vocabulary: int,
    cell: str = "highway",
    width: int = 128,
    embedding: int | None = None,
    gate_bias: float = -2.0,
    dropout: float = 0.0,
    tied: bool = False,
) -> Network:
    """A recurrent language model, such as the recurrent highway network (Zilly et al., 2017).

    Args:
        depth: The recurrence depth of a "highway" or "ungated" cell, or the number of "lstm"
            layers.
        vocabulary: The number of different tokens.
        cell: "highway", "ungated" or "lstm".
        width: The size of the state.
        embedding: The size of a token's vector; by default `width`.
        gate_bias: The transform gates' first bias. An LSTM's forget gate is a carry gate, so its
            bias starts at minus this.
        dropout: Variational: on inputs and outputs, and on the state in all but the LSTM.
        tied: Use the embedding's weights as the classifier's. It must then be `width` wide.

    Returns:
        A `Network` from (N, T) token indices to logits for the token after each.
    """
    embedding = embedding or width
    require_counts(depth=depth, vocabulary=vocabulary, width=width, embedding=embedding)
    require_choice("cell", cell, CELLS)
    if tied and embedding != width:
        raise OptionError(f"Tied weights need embedding = width, not {embedding} and {width}.")
    core: nn.Module
    if cell == "lstm":
        core = Lstm(embedding, width, depth, -gate_bias)
    else:
        bias = gate_bias if cell == "highway" else None
        core = DeepTransition(embedding, width, depth, bias, dropout)
    stem, head = nn.Embedding(vocabulary, embedding), nn.Linear(width, vocabulary)
    if tied:
        stem.weight = head.weight
    return Network(stem, [SequenceDropout(dropout), core, SequenceDropout(dropout)], head)
