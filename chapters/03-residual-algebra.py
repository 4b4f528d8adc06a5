# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. Residual algebra
#
# **What does $x + F(x)$ do to signals and gradients, and what spoils it?**
#
# A bare wire seems too simple to be the best design. A shortcut could learn a linear map, or carry a
# gate as in [chapter 2](02-highway.ipynb), or fade a little so that old signals make room for new
# ones. Several of these include the wire as a special case, so they can express at least as much. He,
# Zhang, Ren and Sun (2016) tried them, and so did we.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
from functools import cache
from math import prod

import numpy as np
import torch
from skipnb import experiments, models, probes
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    error_rows,
    figure,
    ledger,
    table,
    theme,
)
from torch import nn
from torch.autograd.functional import jacobian
from torch.testing import assert_close

torch.set_num_threads(1)
ablations = experiments.get("shortcut-ablations").evidence()
ALTERATIONS = {
    "identity": {"shortcut": "identity"},
    "shortcut × 0.5": {"shortcut": "scaled"},
    "both × 0.5": {"shortcut": "both-scaled"},
    "highway gate, 0": {"shortcut": "exclusive-gate", "gate_bias": 0},
    "highway gate, −6": {"shortcut": "exclusive-gate", "gate_bias": -6},
    "shortcut gate, 0": {"shortcut": "shortcut-gate", "gate_bias": 0},
    "shortcut gate, −6": {"shortcut": "shortcut-gate", "gate_bias": -6},
    "1×1 convolution": {"shortcut": "projected"},
    "dropout": {"shortcut": "dropout"},
}


rows = {
    name: (ablations.where(**arm), theme.colour(arm["shortcut"]))
    for name, arm in ALTERATIONS.items()
}
figure(
    *error_rows(rows, x_range=(0, 100)),
    caption="Nine 56-layer networks that differ only in their shortcut; a gate's number is its starting "
    "bias. Compare each row with the top one. A dot is a seed, and a tick the mean of three. 10,000 "
    "CIFAR-10 images at 16×16, six epochs; guessing would give 90%.",
)

# %% [markdown]
# In the rows, *both × 0.5* is $(x + F)/2$, and the *highway gate* is chapter 2's. The *shortcut gate*
# is $F + (1 - T)\,x$, so that a negative bias leaves both shortcut and branch open. *Dropout* zeroes a
# random half of the shortcut's entries, and doubles the rest.
#
# With batch normalisation to restrain the branches, which the tour lacked, nothing beats the wire. It
# leaves <data value="algebra/identity-train">36.0%</data> of the training images wrong, and seven of the eight alternatives leave more than 60%.
# The one that comes close is a gate set so that it does almost nothing. These are training errors, so
# the fault lies in optimisation, as it did in [chapter 1](01-degradation.ipynb). This chapter works out
# the few lines of algebra that explain the figure, and then finds the limits of what they promise.
# <!-- leans on: algebra/identity-fits-best, algebra/seven-alternatives-above-60, algebra/open-gate-comes-close -->
#
# ## From one number to a matrix
#
# Begin with a network one unit wide. A plain layer is $y = f(x)$, and a residual one is
# $y = x + f(x)$, with slope $1 + f'(x)$. By the chain rule, $L$ layers have the slope
#
# $$\text{plain: } \prod_{l} f_l', \qquad \text{residual: } \prod_{l} \big(1 + f_l'\big).$$
#
# Suppose that each $f_l'$ is $+0.1$ or $-0.1$, half of each. Fifty plain layers have a slope of size
# $10^{-50}$. Fifty residual layers have $(1.1 \times 0.9)^{25} \approx 0.78$. A plain layer must be
# tuned to a slope near 1. A residual layer gets there by being *small*, which is far easier to arrange.
#
# With vectors, a slope becomes the *Jacobian*, the matrix of $\partial y_i / \partial x_j$. If the
# branch $F$ has the Jacobian $J$, the block has $I + J$, and a chain of blocks has their product:
#
# $$\frac{\partial x_L}{\partial x_0} = (I + J_{L-1}) \cdots (I + J_1)(I + J_0) = I + \sum_l J_l + \sum_{k > l} J_k J_l + \cdots$$
#
# Each term is a route through the network, which takes some branches and skips the rest. A plain
# network has only the last and longest route. We will trust no formula in this chapter until autograd
# agrees with it, so here are four small branches to try them on.

# %%
torch.manual_seed(0)
branches = [nn.Sequential(nn.Linear(5, 5), nn.Tanh()).double() for _ in range(4)]
x0, identity = torch.randn(5).double(), torch.eye(5).double()


def states(x, scales=(1, 1, 1, 1)):
    """The input of every block, then the output of the last."""
    xs = [x]
    for branch, scale in zip(branches, scales, strict=True):
        xs.append(scale * xs[-1] + branch(xs[-1]))
    return xs


product = identity
for branch, x in zip(branches, states(x0), strict=False):
    product = (identity + jacobian(branch, x)) @ product

network = nn.Sequential(*(models.Block(f, nn.Identity()) for f in branches))
assert_close(product, jacobian(network, x0))
print("The product of the (I + J) is the Jacobian of skipnb's residual network.")

# %% [markdown]
# ## The unrolled sum
#
# Substitute each block into the next, and the nesting turns into a sum:
#
# $$x_L = x_l + \sum_{i=l}^{L-1} F_i(x_i).$$
#
# Every later state is an earlier one *plus* corrections. Think of $x$ as a shared notepad, the
# *residual stream*, which each branch reads and adds to, and which nobody copies out afresh. Now take
# the gradient of a loss $\mathcal{L}$, written as a row:
#
# $$\frac{\partial \mathcal{L}}{\partial x_l} = \frac{\partial \mathcal{L}}{\partial x_L} \Big( I + \frac{\partial}{\partial x_l} \sum_{i=l}^{L-1} F_i(x_i) \Big).$$
#
# The first term hands the output's gradient to block $l$ untouched, however many blocks lie between.
# This is the [tour's](00-tour.ipynb) *direct route*.
#
# Let each shortcut multiply by a number $\lambda_i$, so that $x_{i+1} = \lambda_i x_i + F_i(x_i)$. The
# same substitution gives
#
# $$x_L = \Big(\prod_{i=l}^{L-1} \lambda_i\Big) x_l + \sum_{i=l}^{L-1} \Big(\prod_{j=i+1}^{L-1} \lambda_j\Big) F_i(x_i),$$
#
# and the direct route carries $\prod \lambda_i$ of the gradient. Over the 27 blocks of our 56-layer
# networks, $\lambda = 0.5$ leaves $7 \times 10^{-9}$, and even $0.9$ leaves 6%. To isolate that
# route in autograd, we detach the branches.


# %%
def unrolled(x, scales, keep=lambda correction: correction):
    xs = states(x, scales)
    corrections = [prod(scales[i + 1 :]) * f(xs[i]) for i, f in enumerate(branches)]
    return prod(scales) * x + keep(sum(corrections))


for scales in ((1, 1, 1, 1), (0.5, 0.9, 1.2, 0.5)):
    blocks = map(models.Block, branches, map(models.Scale, scales))
    network = nn.Sequential(*blocks)
    assert_close(unrolled(x0, scales), network(x0))

    whole = jacobian(lambda x, s=scales: unrolled(x, s), x0)
    direct = jacobian(lambda x, s=scales: unrolled(x, s, torch.Tensor.detach), x0)
    assert_close(whole, jacobian(network, x0))
    assert_close(direct, prod(scales) * identity)
    print(f"Scales {scales}: the direct route is {direct[0, 0]:.2f} × I.")

# %% [markdown]
# A *projection* shortcut, $x_{i+1} = P_i x_i + F_i(x_i)$, puts matrices where the $\lambda_i$ stood.
# Its direct route is $P_{L-1} \cdots P_l$, which is a deep plain network with no activations. Choosing
# each $P$ to preserve length *on average* does not save it. The *singular values* of a matrix are the
# factors by which it stretches each of a set of perpendicular directions, and in a product of random
# matrices they drift exponentially far apart.

# %%
torch.manual_seed(0)
projections = [nn.Linear(32, 32, bias=False).double() for _ in range(27)]
route = torch.eye(32).double()
for projection in projections:
    nn.init.normal_(projection.weight, std=32**-0.5)
    route = projection.weight.detach() @ route

assert_close(route, jacobian(nn.Sequential(*projections), torch.randn(32).double()))
stretch = torch.linalg.svdvals(route)
print(f"Largest singular value {stretch[0]:.1f}, median {stretch.median():.0e}.")
print(f"{(stretch > 0.1).sum()} of 32 directions keep a tenth of their length.")

# %% [markdown]
# The identity would have kept all 32. A projection *could* learn to be the identity, but the gradient
# that would teach it must come down this very route.
#
# ## What the shortcut does not promise
#
# It is often said that the $I$ in $I + J$ stops gradients from vanishing or exploding. The algebra
# promises less: a term in a sum can be swamped by the others, or cancelled by them. The explorer uses
# linear blocks $x \mapsto \lambda x + \beta W x$, so that the Jacobian is the same at every input. From
# here on $\beta$ is the *branch scale*, not batch norm's shift. If $W$ is random, with variance $1/d$
# at width $d$, then $x$ and $Wx$ are uncorrelated and equally long on average, and each block
# multiplies the mean squared length by $\lambda^2 + \beta^2$.
#
# > **Predict, then look.** With a perfect identity shortcut and a branch as strong as its input
# > ($\lambda = \beta = 1$), what do 64 blocks do to the length of a gradient?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
BLOCKS = (1, 2, 4, 8, 16, 32, 64)


@cache
def spectra(shortcut, branch, opposed):
    """The singular values after each number of blocks."""
    random, chain, found = np.random.default_rng(0), np.eye(32), {}
    for depth in range(1, BLOCKS[-1] + 1):
        weights = random.normal(size=(32, 32)) / 32**0.5
        if opposed:
            weights = -np.diag(np.linspace(0, 1, 32))
        chain = (shortcut * np.eye(32) + branch * weights) @ chain
        if depth in BLOCKS:
            values = np.linalg.svd(chain, compute_uv=False)
            found[depth] = np.where(values > 1e-14 * values[0], values, np.nan)
    return found


def draw_spectrum(blocks, shortcut, branch, opposed):
    found = spectra(shortcut, branch, opposed)
    colour = theme.colour({0: "plain", 1: "residual"}.get(shortcut, "scaled"))
    axes = {"y": "Stretch", "log": "y", "y_range": (1e-12, 1e12)}
    spectrum = Chart("All 32 singular values", x="Direction, by rank", **axes)
    spectrum.points(range(1, 33), found[blocks].clip(2e-12, 5e11), colour=colour)
    growth = Chart("Their root mean square", x="Blocks", **axes)
    sizes = [np.sqrt(np.nansum(found[n] ** 2) / 32) for n in BLOCKS]
    growth.line(BLOCKS, sizes, "measured", colour, marker="circle")
    if not opposed:
        theory = [(shortcut**2 + branch**2) ** (n / 2) for n in BLOCKS]
        growth.line(BLOCKS, theory, "√(λ² + β²) a block", dash="dot")
    healthy = np.sum((found[blocks] > 0.1) & (found[blocks] < 10))
    return [
        f"At depth {blocks}, {healthy} of 32 directions are stretched by between 0.1 and 10.",
        spectrum.level(1, "unchanged"),
        growth,
    ]


Explorer(
    draw_spectrum,
    blocks=Slider("Blocks", BLOCKS[::2], 64),
    shortcut=Slider("Shortcut scale λ", (0, 0.5, 0.9, 1, 1.1), 1),
    branch=Slider("Branch scale β", (0.03, 0.1, 0.3, 1), 0.1),
    opposed=Choice("Branch", {"random": False, "opposing": True}),
    caption="The end-to-end Jacobian at width 32; a flat row of dots at 1 is the ideal. Raise β to 1; "
    "then set λ to 0, the plain network; then return to λ = 1 and choose the opposing branch, whose W is "
    "diagonal with entries from 0 to −1. Dots beyond the frame sit at its edge, and those lost in "
    "rounding (under 10⁻¹⁴ of the largest) are left out.",
)

# %% [markdown]
# Four cases are worth keeping.
#
# - **Identity shortcut, small branch.** Every direction survives. This is the regime that the popular
#   story describes, and it needs *both* conditions.
# - **Identity shortcut, full-sized branch.** The squared length doubles with each block, so 64 blocks
#   stretch by about $2^{32}$, four thousand million. A residual network can explode. Real ones escape
#   because batch normalisation fixes the size of each branch's output while the stream grows, so that
#   later branches are small *relative to the stream* ([chapter 7](07-branch-scale.ipynb)).
# - **No shortcut, $\beta = 1$.** The average is not far from right, yet a few directions carry all of
#   it. A healthy gradient *norm*, which [chapter 1](01-degradation.ipynb) measured in the degraded
#   network, can hide the loss of nearly every direction.
# - **An opposing branch.** Where $J = -I$, the block has $I + J = 0$. Random weights are most unlikely
#   to do this, but training may, and it gives a residual network a way to erase what it no longer
#   needs.
#
# ## Is a residual block a highway block?
#
# Writing $F$ for its $H$, the general highway layer is $y = T \odot F(x) + C \odot x$, and a residual
# block is the case $T = C = 1$. The highway networks of [chapter 2](02-highway.ipynb) *couple* their
# gates, $C = 1 - T$, so they cannot reach it. It is tempting to think that $T = 0.5$ comes to the same
# thing, since branch and shortcut then count equally. But that is half a residual block, and the half
# applies to the shortcut too: it is $\lambda = 0.5$.


# %%
def constant(logit):
    gate = nn.Linear(5, 5).double()
    nn.init.zeros_(gate.weight)
    nn.init.constant_(gate.bias, logit)
    return gate


def route_of(*gates):
    """The Jacobian of 27 blocks whose branch is constant: the direct route alone."""
    block = models.Block(constant(0), nn.Identity(), models.Gate(*gates))
    return jacobian(nn.Sequential(*[block] * 27), x0)[0, 0].item()


branch = branches[0]
both_open = models.Block(branch, nn.Identity(), models.Gate(constant(40), constant(40)))
half_open = models.Block(branch, nn.Identity(), models.Gate(constant(0)))
assert_close(both_open(x0), x0 + branch(x0))
assert_close(half_open(x0), (x0 + branch(x0)) / 2)
print(f"T = C = 1:   {route_of(constant(40), constant(40)):.2g} of the gradient")
print(f"T = C = 0.5: {route_of(constant(0)):.2g}")

# %% [markdown]
# A coupled gate faces a dilemma that addition does not: to open the shortcut it must shut the branch.
#
# ## Spoiling the shortcut
#
# We can now explain most of the opening figure with one question: how much of the direct route is
# left? The next cell trains three 32-layer networks, which have 15 blocks, for two epochs on the
# Fashion-MNIST sample.
#
# > **Predict, then run.** One has identity shortcuts, one halves shortcut and branch alike, and one
# > has a learned 1×1 convolution on every shortcut. The last has the most parameters. Rank them.

# %%
experiment = experiments.get("shortcut-ablations")
table(
    [
        {
            "Shortcut": run.config.options["shortcut"],
            "Training error": f"{run.score('train_error'):.1%}",
            "Test error": f"{run.score('test_error'):.1%}",
        }
        for run in experiment.run("live")
    ]
)

# %% [markdown]
# The identity wins, and by a wide margin even at this depth. Now step through the recorded study.
# For each block, work out its direct route before you look at its curve.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
PUBLISHED = ("6.61", "above 20", "12.35", "above 20", "8.70", "12.86", "6.91", "12.22")
PUBLISHED = dict(zip(ALTERATIONS, [*PUBLISHED, "above 20"], strict=True))


def draw_alteration(name):
    arm, epochs = ALTERATIONS[name], range(1, 7)
    chart = Chart("Training error", x="Epoch", y="Error (%)", y_range=(20, 95))
    for label in dict.fromkeys(["identity", name]):
        runs = ablations.where(**ALTERATIONS[label])
        colour = theme.colour(ALTERATIONS[label]["shortcut"])
        chart.seeds(epochs, 100 * runs.curves("train_error"), label, colour)
    return [
        f"Our test error: {ablations.where(**arm).final('test_error').mean():.1%}. "
        f"The paper's, with its far longer recipe: {PUBLISHED[name]}%.",
        block_diagram(models.resnet_variant(8, **arm).body[0], name),
        chart,
    ]


Explorer(
    draw_alteration,
    name=Choice("Shortcut", list(ALTERATIONS), "highway gate, −6"),
    caption="Each altered block, and its learning curve beside the identity's. The paper's errors are "
    "from Table 1 of He et al. (2016): ResNet-110 on all of CIFAR-10, augmented, 64,000 steps, median of "
    "five runs. Compare their order with ours, not their size.",
)

# %% [markdown]
# Most of the figure follows from the product $\prod \lambda_i$. A gate with bias 0 starts at one
# half, so both such gates begin as a halved shortcut, and all four halved networks end near 70%. (In
# the paper's long runs two of the four partly recover, which the product does not predict.) Dropout
# is the identity only on average, and leaves the network at chance (exercise 4). The shortcut gate
# with bias −6 passes 99.75% at each block, and does about as well as the wire: <data value="algebra/open-shortcut-gate-test">48.9%</data> test error
# against <data value="algebra/identity-test">48.6%</data>.
# <!-- leans on: identity-beats-halving=holds, identity-beats-dropout=holds, open-shortcut-gate-wins=holds, algebra/halved-end-near-70, algebra/dropout-at-chance, algebra/open-gate-comes-close -->
#
# One row needs more than the direct route. The *highway* gate with bias −6 has the same open
# shortcut, yet it reaches only <data value="algebra/shut-highway-gate-test">65.1%</data>. This is the dilemma of the coupled gate: its branches are
# multiplied by 0.0025, and their gradients with them, so in six epochs they hardly begin to work.
# The paper's 64,000 steps presumably give those gates time to open, and there this network is only
# two points behind. A good block needs an open shortcut *and* an open branch.
# <!-- leans on: identity-beats-gating=holds -->
#
# ## When the shape changes: options A, B and C
#
# Twice in our networks, a block halves the image's side and doubles the channels. No identity exists
# between tensors of different shapes, so there the shortcut *must* do something. He et al. (2015a) offer
# three options:
#
# - **A** keeps every other pixel, and appends channels of zeros. It has no parameters.
# - **B** uses a 1×1 convolution of stride 2 at those two blocks, and the identity elsewhere.
# - **C** uses a 1×1 convolution at every block. It is the "1×1 convolution" row above.
#
# Like every convolution in these networks, a projection is followed by batch normalisation. Both kinds
# of shortcut must agree with the branch about odd sizes. A padded 3×3 convolution of stride 2 turns a
# side of $s$ into $\lceil s/2 \rceil$, and so do a slice and a 1×1 convolution. Pooling by 2 would give
# $\lfloor s/2 \rfloor$, and crash.

# %%
torch.manual_seed(0)
x = torch.rand(1, 4, 7, 5)
shortcut = models.cifar_resnet(8, width=4, shortcut="A").body[1].shortcut
assert_close(shortcut(x), torch.cat([x, torch.zeros_like(x)], 1)[:, :, ::2, ::2])

for option in "ABC":
    boundary = models.cifar_resnet(8, width=4, shortcut=option).body[1]
    print(f"Option {option}: {tuple(x.shape)} → {tuple(boundary(x).shape)}")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
options = experiments.get("shortcut-options").evidence()
DEPTHS = options.values("depth")
OPTIONS = {"plain": "none", "A": "A", "B": "B", "C": "C"}


def side_by_side(channels):
    """One sheet, with a gap between the channels and four to a row."""
    framed = nn.functional.pad(channels, (0, 1, 0, 1), value=float("nan"))
    return torch.cat([torch.cat(list(row), 1) for row in framed.split(4)])


def tensor_chart(title, channels):
    sheet = side_by_side(channels.detach())
    chart = Chart(title, x="", y="").heatmap(
        sheet, "value", span=(-1, 1), colours="RdBu"
    )
    chart.layout["height"] = 170
    return chart.without_axes()


ramp = torch.linspace(0.1, 1, 8).expand(8, 8)
ring = ((ramp - 0.55).hypot(ramp.T - 0.55) < 0.4).float()
stripes = (torch.arange(8) % 2).float().expand(8, 8)
patterns = torch.stack([ramp, ramp.T, ring, stripes])


def draw_boundary(option):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        body = models.cifar_resnet(8, width=4, shortcut=option).body.eval()
    ordinary, boundary = body[:2]
    return [
        block_diagram(ordinary, "Inside a stage"),
        block_diagram(boundary, "At a stage boundary"),
        tensor_chart("Into the boundary: 4 channels of 8×8", patterns),
        tensor_chart(
            "Out of its shortcut: 8 of 4×4", boundary.shortcut(patterns[None])[0]
        ),
    ]


Explorer(
    draw_boundary,
    option=Choice("Option", ["A", "B", "C"]),
    caption="Option A copies the old channels and leaves the new ones empty; an untrained projection "
    "mixes them all. Both read only one pixel in four, which is why the stripes of the fourth channel "
    "vanish. B and C differ only inside a stage.",
)

# %% [markdown]
# A projection from $c$ channels to $c'$ has $cc'$ weights, where a 3×3 convolution has $9cc'$. Beside
# a branch of two such convolutions it adds about an eighteenth. B pays that twice and C at every block,
# so neither is dear. Do they help?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
@cache
def cost(depth, option):
    model = options.where(depth=depth, shortcut=option)[0].config.build()
    return probes.count_parameters(model), probes.count_macs(model, (1, 3, 16, 16))


def draw_options(option, depth):
    curves = Chart("Training error", x="Epoch", y="Error (%)", y_range=(20, 92))
    finals = Chart(
        f"Test error at {depth} layers", x="Error (%)", y="", x_range=(30, 92)
    )
    for name, shortcut in OPTIONS.items():
        runs, colour = (
            options.where(depth=depth, shortcut=shortcut),
            theme.colour(shortcut),
        )
        finals.row(name, 100 * runs.final("test_error"), colour)
        if shortcut in ("none", option):
            curves.seeds(range(1, 7), 100 * runs.curves("train_error"), name, colour)
    (size, work), (plain_size, plain_work) = cost(depth, option), cost(depth, "none")
    return [
        f"Option {option} at {depth} layers: {size:,} parameters and {work:,} multiply-adds an image, "
        f"which is {size / plain_size - 1:.1%} and {work / plain_work - 1:.1%} more than plain.",
        curves,
        finals,
    ]


for depth in DEPTHS:  # counted now, so that the controls answer at once
    for option in OPTIONS.values():
        cost(depth, option)

Explorer(
    draw_options,
    option=Choice("Option", ["A", "B", "C"], "C"),
    depth=Slider("Depth", DEPTHS, 56),
    caption="Keep option C, and slide the depth down to 8: watch it leave the plain network and join the others. Three seeds, with the "
    "data and recipe of the opening figure.",
)

# %% [markdown]
# At 8 layers the choice makes no difference, and neither does having a shortcut at all. At 20, A and
# B both average <data value="algebra/option-a-20-test">46.1%</data>, and the seeds vary too much to confirm or rule out the half point by which B
# won on ImageNet. Option C falls
# behind as the depth grows, to <data value="algebra/option-c-56-test">65.3%</data> at 56 layers against A's <data value="algebra/option-a-56-test">48.6%</data>. Even B's two projections slow
# it down there: its training error is <data value="algebra/option-b-56-train">44.8%</data>, and A's <data value="algebra/option-a-56-train">36.0%</data>.
# <!-- leans on: projection-beats-padding=inconclusive, identity-beats-projection=holds, algebra/options-tie-at-8, algebra/a-and-b-tie-at-20, algebra/b-fits-worse-at-56 -->
#
# That may look like a contradiction of the 2015 paper, where C was the *best* option, at 24.19% against
# 24.52% for B and 25.03% for A (ResNet-34, top-1 on the ImageNet validation set, with the ten crops of
# [chapter 4](04-bottlenecks.ipynb)). But that network has 16 blocks. With 54, on CIFAR-10, the same
# authors found that C nearly doubles the error. A product's faults grow with the number of its factors
# (exercise 6 finds two in each of C's), so a design that wins at one depth can lose at another.
#
# ## Two different blocks
#
# So far we have cheated. The unrolled sum needs $x_{l+1} = x_l + F(x_l)$, but the block of 2015, which
# every network above used, is $x_{l+1} = \mathrm{ReLU}\big(x_l + F(x_l)\big)$. That ReLU stands *on* the
# direct route. Its Jacobian is $D(I + J)$, where $D$ is diagonal, with a 0 for each unit that is off.
# The damage is limited, because $x_l$ is already non-negative, and a unit goes off only if the branch
# subtracts more than the stream holds. But a unit that is off in any one block has lost its direct
# route.
#
# The *pre-activation* block of 2016 moves the batch normalisation and ReLU to the front of the
# branch, and leaves the addition last. With nothing after the addition, the sum is exact. In
# evaluation mode, we can check both statements on the five blocks of a stage:

# %%
for order in ("original", "full-preactivation"):
    torch.manual_seed(0)
    stage = models.resnet_variant(32, order=order, width=4).body[:5].eval()
    start = x = torch.rand(1, 4, 6, 6)
    corrections = 0
    for block in stage:
        corrections, x = corrections + block.branch(x), block(x)
    exact = torch.allclose(x, start + corrections, atol=1e-4)
    print(f"{order}: the output is the input plus the branches' sum: {exact}")

# %% [markdown]
# He et al. (2016) compare five orders of the same layers, and two are instructive mistakes. *Batch norm
# after the addition* rescales the whole stream and centres it on zero, so that the ReLU after it
# switches off about half of the units in every block, and cuts their direct route. *ReLU before the
# addition* leaves the shortcut clean, but a branch can then only ever add, so the stream can only grow.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
orders = experiments.get("activation-orders").evidence()
ORDERS = {
    "original": "original",
    "norm after addition": "bn-after-addition",
    "ReLU before addition": "relu-before-addition",
    "ReLU first": "relu-preactivation",
    "full pre-activation": "full-preactivation",
}


def draw_order(order, depth, metric):
    chart = Chart(f"{depth} layers", x="Error (%)", y="", x_range=(20, 92))
    for name, other in ORDERS.items():
        errors = 100 * orders.where(depth=depth, order=other).final(metric)
        chart.row(name, errors, theme.RESIDUAL if other == order else theme.NEUTRAL)
    block = models.resnet_variant(20, order=order, width=1).body[1]
    return [block_diagram(block, "The block"), chart]


Explorer(
    draw_order,
    order=Choice("Order", ORDERS, "full-preactivation"),
    depth=Choice("Depth", orders.values("depth"), 110),
    metric=Choice("Images", {"test": "test_error", "training": "train_error"}),
    caption="Look at what stands below the plus sign, then switch between the depths. For one seed, all "
    "five orders start from the same weights. Three seeds; width 8, with the opening figure's recipe.",
)

# %% [markdown]
# At 20 layers four of the orders tie, between <data value="algebra/four-orders-20-lowest-test">46%</data> and <data value="algebra/four-orders-20-highest-test">47%</data>, and even the misplaced batch norm costs
# only <data value="algebra/late-norm-20-points">3.2</data> points. At 110 they part. The misplaced batch norm gives <data value="algebra/bn-after-addition-110-test">82.5%</data>, not far from guessing.
# The other four stand in the paper's order, except for the middle two, which it finds nearly tied:
# full pre-activation <data value="algebra/full-preactivation-110-test">47.0%</data>, ReLU first <data value="algebra/relu-preactivation-110-test">50.2%</data>, the original <data value="algebra/original-110-test">51.4%</data>, and ReLU before the addition
# <data value="algebra/relu-before-addition-110-test">54.3%</data>. With three seeds, though, the two gaps among them that we set out to test both fall just
# short of significance, and the ledger says so.
# <!-- leans on: late-normalisation-hurts=holds, preactivation-wins=inconclusive, one-signed-branch-hurts=inconclusive, algebra/four-orders-tie-at-20, algebra/orders-rank-at-110 -->
#
# Notice that going from 20 layers to 110 *hurts* the original block here: its training error rises
# from <data value="algebra/original-20-train">32.9%</data> to <data value="algebra/original-110-train">42.8%</data>. With full pre-activation it goes from <data value="algebra/full-preactivation-20-train">35.5%</data> to <data value="algebra/full-preactivation-110-train">32.8%</data>. In a short run, a little
# degradation survives even in a residual network. A clean direct route alone is no cure, since ReLU
# before the addition has one and degrades more.
# <!-- leans on: algebra/original-degrades, algebra/one-signed-degrades-more -->
#
# ## Are the branches small?
#
# The algebra favoured small branches, and the very name *residual* says that a block should learn only
# a small correction. He et al. (2015a) checked by measuring each layer's *response*: the standard
# deviation of its output after batch normalisation, before any ReLU or addition. Every response starts
# at 1, so any difference is learned.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_responses(depth, ranked):
    x = "Layer, by size of response" if ranked else "Layer, from the input"
    chart = Chart("Trained responses", x=x, y="Standard deviation", y_range=(0.7, 1.5))
    means = []
    for name, shortcut in (("plain", "none"), ("residual", "A")):
        runs = options.where(depth=depth, shortcut=shortcut)
        sizes = np.array([run.measured["responses"]["std"] for run in runs])
        sizes = -np.sort(-sizes) if ranked else sizes
        chart.seeds(range(1, depth - 1), sizes, f"{name}-{depth}", theme.colour(name))
        means.append(f"{name} {sizes.mean():.2f}")
    return [f"Mean response: {', '.join(means)}.", chart.level(1, "untrained")]


Explorer(
    draw_responses,
    depth=Slider("Depth", DEPTHS, 56),
    ranked=Choice("Layers", {"in order": False, "ranked": True}),
    caption="Does the blue line lie below the vermilion one, and sink as the depth grows? The layers "
    "inside blocks, on 1,000 training images; three seeds. At 56 layers, one plain seed leaves the frame.",
)

# %% [markdown]
# Only faintly. Six epochs move few responses far from 1. The zigzag is the clearest sign: it is the
# *second* layer of each residual branch, the one that writes to the stream, that training turns
# down. At 20 layers those average <data value="algebra/residual-20-second-response">0.86</data>, where the plain network's average <data value="algebra/plain-20-second-response">0.98</data>. But we see no sign
# that the responses shrink from 20 layers to 56, as they do in the paper. And the plain network's high mean at 56
# comes from the early layers of one seed, in a network that has barely learned. Neither of the
# paper's two observations is confirmed at our scale.
# <!-- leans on: residual-responses-smaller=inconclusive, deeper-responses-smaller=inconclusive, algebra/one-plain-seed-responds-strongly -->
#
# ## Shattered gradients
#
# Singular values describe the Jacobian at *one* input. Balduzzi et al. (2017) asked how it changes
# from one input to the next. SGD averages gradients over a batch, which helps only if similar inputs
# have similar gradients. To see whether they do, give an untrained network a single number as its
# input, and plot the slope of its output.
#
# A ReLU network is piecewise linear, so that slope is constant until some unit switches on or off. The
# effect needs many switches *within the plotted range*, and a careless set-up has none. With the usual
# zero biases, $f(cx) = c f(x)$ for every $c > 0$: the network has one kink, at zero, at any depth. So
# our first layer has random biases. Later layers are normalised over the 256 inputs, as batch
# normalisation would do, which moves each unit's threshold into the midst of its own values. We then
# hold those statistics fixed, so that the network is an ordinary function of one number.


# %%
class Line(nn.Module):
    """A network from one number to one number, in double precision."""

    def __init__(self, depth, layer, normalise=True, width=128):
        super().__init__()
        self.layer, self.normalise, self.statistics = layer, normalise, {}
        self.slopes, self.biases, self.readout = torch.randn(3, width).double()
        self.weights = torch.randn(depth, width, width).double() * (2 / width) ** 0.5

    def forward(self, x):
        h = (x[:, None] * self.slopes + self.biases).relu() @ self.weights[0]
        for index, w in enumerate(self.weights[1:]):
            first_seen = h.detach().mean(0), h.detach().std(0)
            mean, spread = self.statistics.setdefault(index, first_seen)
            h = self.layer(h, (h - mean) / spread if self.normalise else h, w)
        return h @ self.readout


def looks_linear(h, z, w):
    rotation = torch.linalg.qr(w).Q
    return torch.cat([z.relu(), (-z).relu()], 1) @ torch.cat([rotation, -rotation])


LAYERS = {
    "plain": lambda h, z, w: z.relu() @ w,
    "residual": lambda h, z, w: h + z.relu() @ w,
    "residual, β = 0.1": lambda h, z, w: h + 0.1 * z.relu() @ w,
    "looks-linear": looks_linear,
}
inputs = torch.linspace(-2, 2, 256).double()


def slope(network):
    x = inputs.clone().requires_grad_()
    return torch.autograd.grad(network(x).sum(), x)[0]


for name, layer in LAYERS.items():
    torch.manual_seed(0)
    network = Line(50, layer)
    exact = slope(network)
    finite = (network(inputs + 1e-10) - network(inputs - 1e-10)) / 2e-10
    agree = (finite - exact).abs() < 1e-3 * exact.abs().mean()
    assert agree.float().mean() > 0.95  # a difference may straddle a kink
    print(f"{name}: finite differences agree at {agree.sum()} of 256 inputs.")

# %% [markdown]
# The last network has no shortcut. It feeds each layer both $\mathrm{ReLU}(z)$ and
# $\mathrm{ReLU}(-z)$, with weights that start as $W$ and $-W$. Since
# $\mathrm{ReLU}(z) - \mathrm{ReLU}(-z) = z$, it *looks linear* until training moves the two copies
# apart. Its $W$ is a rotation, since we have seen what a product of random matrices does.
#
# The right panel below is the *autocorrelation*: the correlation between the slope at one input and the
# slope so many inputs further on.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
LAGS = range(21)


@cache
def slopes(kind, depth, normalise):
    """Standardised, for three networks."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        found = [slope(Line(depth, LAYERS[kind], normalise)) for _ in range(3)]
    return np.array([((s - s.mean()) / s.std(correction=0)).numpy() for s in found])


def autocorrelation(rows):
    return np.transpose(
        [(rows[:, lag:] * rows[:, : 256 - lag]).sum(1) / 256 for lag in LAGS]
    )


def draw_shattering(kind, depth, normalise):
    colour = theme.colour(kind.split(",")[0])
    rows = slopes(kind, depth, normalise)
    trace = Chart(
        "One network's slope", x="Input", y="Slope (standardised)", y_range=(-5, 5)
    )
    likeness = Chart(
        "Autocorrelation", x="Inputs apart", y="Correlation", y_range=(-0.5, 1.05)
    )
    likeness.seeds(LAGS, autocorrelation(rows), kind, colour)
    likeness.line(
        LAGS, autocorrelation(slopes("plain", 1, True)).mean(0), "one layer", dash="dot"
    )
    return [
        f"Neighbouring slopes have a correlation of {autocorrelation(rows)[:, 1].mean():.2f}.",
        trace.line(inputs, rows[0], colour=colour, width=1.2),
        likeness,
    ]


Explorer(
    draw_shattering,
    kind=Choice("Network", LAYERS.keys()),
    depth=Slider("Depth", (2, 5, 20, 50), 50),
    normalise=Choice("Normalisation", {"on": True, "off": False}),
    caption="Slide the plain network from 2 layers to 50, and watch a wandering line become noise. Then "
    "try the other three at 50. Untrained, 128 units wide; the band is the range of three networks.",
)

# %% [markdown]
# With few layers, the slope wanders like a random walk: each kink nudges it, and neighbours stay
# alike. By 20 plain layers it is white noise, and the gradient at one input says nothing about the
# next. This is *shattering*, and no measurement of the gradient's size would reveal it. The residual
# network of 50 layers keeps much of its structure, and with a small branch it keeps nearly all. The
# looks-linear network is as smooth at 50 layers as at one, without any shortcut. What the two cures
# share is a start near a *linear* map. Turn the normalisation off and the plain network shatters far
# more slowly, because more and more of its units stay on, or stay off, over the whole range. It then
# does no worse than the residual one, which is another way to miss the effect.
#
# ## Paper beside ours
#
# Our networks see a fifth of the images at a quarter of the pixels, for <data value="algebra/steps">936</data> steps of 64 images where
# the papers take 64,000 of 128. Only the signs of the differences can be compared.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("03-residual-algebra"))

# %% [markdown]
# ## What the evidence does not show
#
# - **How the networks would end.** Six epochs measure how readily a network starts to learn. That
#   magnifies the cost of a bad shortcut, and cannot resolve the few tenths of a point that separate the
#   good ones in the papers.
# - **That each alteration had its best chance.** All got the one recipe, as in the paper, which also
#   searched the gate's bias where we tried two. Another rate or bias might narrow a gap.
# - **That the direct route does the learning.** It crosses no weights, so it trains none by itself. It
#   delivers a usable gradient to each branch, and a usable input.
# - **That shattering causes degradation.** We saw it in untrained networks with one input. It fits the
#   stale gradients of [chapter 1](01-degradation.ipynb), but we did not train the looks-linear network.
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/03-residual-algebra.ipynb).
#
# **1. Derive, then code.** Return the Jacobian of the 2015 block, $y = \mathrm{ReLU}(x + Wx)$, at the
# vector `x`, without autograd.


# %%
def original_jacobian(x, w):
    return ...


check(original_jacobian)

# %% [markdown]
# **2. Derive, then code.** With identity shortcuts and random linear branches, which branch scale
# $\beta$ makes `blocks` blocks multiply the mean *squared* length by exactly `growth`? How does it fall
# with depth?


# %%
def branch_scale(blocks, growth):
    return ...


check(branch_scale)

# %% [markdown]
# **3. Code.** Option A throws away three pixels in four. Write a shortcut without parameters that
# averages each 2×2 patch instead, then appends zeros up to `channels`. It must fit the branch at odd
# sizes too, where a patch at the edge has fewer pixels to average.


# %%
def pooled_shortcut(x, channels):
    return ...


check(pooled_shortcut)

# %% [markdown]
# **4. Derive.** Dropout on the shortcut keeps each entry with probability ½ and doubles what it keeps,
# so its mean is the identity. Find the mean and the variance of one entry's direct route through 27
# blocks, and the chance that it is not zero.
#
# **5. Derive.** If every $J_l$ stretches no vector by more than $\varepsilon < 1$, bound the singular
# values of $\prod (I + J_l)$ from above and below. Which $\varepsilon$ keeps both bounds away from 0 and
# infinity at every depth? Why does exercise 2 allow much more?
#
# **6. Experiment.** Is option C's failure owed to the random start of its projections? Set each
# square one to the identity with `nn.init.dirac_`, and train the live 32-layer network with
# `training.fit`. Then find what else on that shortcut is not the identity, and remove that too.
#
# ## References
#
# The options and the layer responses are from He, Zhang, Ren and Sun (2015a); the unrolled sum, the
# altered shortcuts and the five orders from He et al. (2016); shattering and the looks-linear start
# from Balduzzi et al. (2017). Details are in the [references](book/references.md).
