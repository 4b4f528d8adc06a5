"""A small causal transformer, whose residual stream can be built in seven ways."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.hyper import Join, Split, hyper_block
from skipnb.models.scaled import Multiplier
from skipnb.models.sizes import limited

STREAMS = ("none", "post-ln", "pre-ln", "rezero", "layerscale", "hyper", "doubly-stochastic")


class Embedding(nn.Module):
    def __init__(self, vocabulary: int, context: int, width: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.randn(context, width))

    def forward(self, codes: Tensor) -> Tensor:
        if (length := codes.shape[1]) > len(self.positions):
            raise OptionError(f"The context is {len(self.positions)} codes, and this has {length}.")
        return (self.tokens(codes) + self.positions[:length]) / 2**0.5


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.read, self.write = (
            heads,
            nn.Linear(width, 3 * width),
            nn.Linear(width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.read(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.write(mixed.transpose(1, 2).flatten(2))


@limited
def transformer_lm(
    depth: int,
    *,
    vocabulary: int,
    stream: str = "pre-ln",
    width: int = 32,
    heads: int = 2,
    context: int = 32,
    streams: int = 4,
) -> Network:
    """A small causal transformer, with a choice of how its blocks join the stream.

    Args:
        depth: The number of layers, each an attention block and a feed-forward block.
        vocabulary: The number of different tokens.
        stream: "none" (LN(F(x))), "post-ln", "pre-ln", "rezero" (no norm inside), "layerscale"
            (from 0.1), or static hyper-connections: "hyper" or "doubly-stochastic".
        width: The size of the residual stream.
        heads: The number of attention heads, which must divide `width`.
        context: The longest sequence that it can read.
        streams: How many copies of the stream hyper-connections keep.

    Returns:
        A `Network` from (N, T) token indices to logits for the token after each.
    """
    require_counts(depth=depth, vocabulary=vocabulary, width=width, heads=heads)
    require_counts(context=context, streams=streams)
    require_choice("stream", stream, STREAMS)
    if width % heads:
        raise OptionError(f"A width of {width} does not divide among {heads} heads.")
    widened = stream in ("hyper", "doubly-stochastic")

    def block(place: int) -> Block:
        f: nn.Module = Attention(width, heads) if place % 2 == 0 else _feed_forward(width)
        if stream in ("none", "post-ln"):
            return Block(f, None if stream == "none" else nn.Identity(), after=nn.LayerNorm(width))
        if stream == "rezero":
            return Block(nn.Sequential(f, Multiplier(0)), nn.Identity())
        branch = nn.Sequential(nn.LayerNorm(width), f)
        if widened:
            return hyper_block(branch, place, streams, constrained=stream != "hyper")
        if stream == "layerscale":
            branch.append(Multiplier(0.1, width))
        return Block(branch, nn.Identity())

    stem = nn.Sequential(Embedding(vocabulary, context, width))
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))
    if widened:
        stem.append(Split(streams))
        head.insert(0, Join())
    return Network(stem, [block(place) for place in range(2 * depth)], head)


def _feed_forward(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
