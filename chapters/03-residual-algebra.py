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
# A bare wire seems too simple to be the best shortcut. It could learn a linear map, or carry a gate, or
# fade a little to make room for new signals. Yet each of these makes a deep ResNet worse. A few lines of
# algebra show why: the wire gives the gradient a route that crosses no weights, and anything placed on
# that route is applied once in every block.
#
# In this chapter you will derive that route, and learn to predict from a block's diagram whether it will
# train. Then you will build the block that puts nothing on the route.

# %% jupyter={"source_hidden": true} tags=["remove-cell", "setup"]
# Finds the book's package, for a notebook that is opened alone.
try:
    import skipnb
except ModuleNotFoundError:
    raise ModuleNotFoundError(
        "This notebook needs skipnb. Run `%pip install PATH` in a cell, where PATH is "
        "the book's folder or its wheel. In Colab, upload the wheel first."
    ) from None
if (_found := getattr(skipnb, "__version__", "0.1.0")) != "0.2.0":
    print(f"This notebook was written for skipnb 0.2.0, and you have {_found}.")
    print("If yours is older and a cell fails, upgrade it.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import numpy as np
from skipnb import experiments, models
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    error_curves,
    error_rows,
    figure,
    ledger,
    network_diagram,
    predictions,
    theme,
)

ablations = experiments.get("shortcut-ablations").evidence()
ALTERED = {
    "shortcut × 0.5": {"shortcut": "scaled"},
    "both × 0.5": {"shortcut": "both-scaled"},
    "highway gate, 0": {"shortcut": "exclusive-gate", "gate_bias": 0},
    "highway gate, −6": {"shortcut": "exclusive-gate", "gate_bias": -6},
    "shortcut gate, 0": {"shortcut": "shortcut-gate", "gate_bias": 0},
    "shortcut gate, −6": {"shortcut": "shortcut-gate", "gate_bias": -6},
    "1×1 convolution": {"shortcut": "projected"},
    "dropout": {"shortcut": "dropout"},
}


def draw_altered(name):
    arm = ALTERED[name]
    lines = {"identity": (ablations.where(shortcut="identity"), theme.RESIDUAL)}
    lines[name] = ablations.where(**arm), theme.colour(arm["shortcut"])
    block = models.resnet_variant(8, **arm).body[0]
    return block_diagram(block, "The block"), error_curves(lines, y_range=(20, 95))[0]


Explorer(
    draw_altered,
    name=Choice("Shortcut", list(ALTERED)),
    caption="Try to beat the blue line. These 56-layer networks differ only in how shortcut and "
    "branch are joined; a gate's number is its starting bias. Five seeds, on "
    "10,000 CIFAR-10 images at 16×16. Guessing would give 90%.",
)

# %% [markdown]
# Nothing beats the *identity* shortcut, the bare wire. In its last epoch it gets <data value="algebra/identity-train">40.9%</data> of the training images wrong, and
# seven of the eight alternatives get more than 60% wrong. The one that comes close, *shortcut gate, −6*, leaves the branch whole and
# the shortcut almost whole. We explain the others below.
# <!-- leans on: algebra/identity-fits-best, algebra/seven-alternatives-above-60, algebra/open-gate-comes-close -->
#
# He, Zhang, Ren and Sun (2016) found the same at full scale: all of their altered shortcuts lost to the
# identity. By cleaning the route further, they took a 1,001-layer ResNet from 7.61% test error to
# **4.92%** (CIFAR-10, augmented, 64,000 steps, median of five runs).
#
# ## One unit wide
#
# Begin with a network one unit wide. A plain layer is $y = f(x)$, with slope $f'$. A residual layer is
# $y = x + f(x)$, with slope $1 + f'$. By the chain rule, the slopes of a chain multiply.
#
# Suppose that each $f'$ is $+0.1$ or $-0.1$, half of each. Fifty plain layers then have a slope of size
# $10^{-50}$. Fifty residual layers have $(1.1 \times 0.9)^{25} \approx 0.78$. A plain layer must be *tuned*
# to a slope near 1. A residual layer gets there by being *small*, which is far easier to arrange.
#
# Now multiply out two residual layers:
#
# $$(1 + f_2')(1 + f_1') = 1 + f_1' + f_2' + f_2' f_1'.$$
#
# Each term is one route through the network. The last takes both branches, and is all that a plain
# network has. The first takes both shortcuts. That is the **direct route**, and it contains no weights.
#
# ## The unrolled sum
#
# The same holds for vectors. Substitute each block $x_{l+1} = x_l + F_l(x_l)$ into the next, and the
# nesting turns into a sum:
#
# $$x_L = x_l + \sum_{i=l}^{L-1} F_i(x_i).$$
#
# Every later state is an earlier one *plus* corrections. This running sum is called the **residual
# stream**. Each branch reads it and adds to it, and nothing ever replaces it.
#
# Differentiate, and the gradient of a loss $\mathcal{L}$ at block $l$ is
#
# $$\frac{\partial \mathcal{L}}{\partial x_l} = \frac{\partial \mathcal{L}}{\partial x_L} \Big( I + \frac{\partial}{\partial x_l} \sum_{i=l}^{L-1} F_i(x_i) \Big).$$
#
# The identity matrix $I$ is the direct route. It hands the output's gradient to block $l$ untouched,
# however many blocks lie between.
#
# Another way to write this uses each branch's *Jacobian* $J_i$, the matrix of its derivatives. A block has
# the Jacobian $I + J_i$, and a chain has their product. Autograd can check both forms.

# %%
import torch
from skipnb import datasets, training
from torch import nn
from torch.autograd.functional import jacobian
from torch.nn.functional import pad
from torch.testing import assert_close

torch.set_num_threads(1)  # these networks are too small to gain from a second thread
torch.manual_seed(0)
branches = [nn.Sequential(nn.Linear(5, 5), nn.Tanh()) for _ in range(4)]


def states(x):
    """The input of every block, then the output of the last."""
    xs = [x]
    for branch in branches:
        xs.append(xs[-1] + branch(xs[-1]))
    return xs


first, *_, last = xs = states(torch.randn(5))
corrections, product = 0, torch.eye(5)
for branch, x in zip(branches, xs[:-1], strict=True):
    corrections = corrections + branch(x)
    product = (torch.eye(5) + jacobian(branch, x)) @ product

assert_close(last, first + corrections)
assert_close(product, jacobian(lambda x: states(x)[-1], first))
print("The output is the sum, and its Jacobian is the product of the (I + J).")

# %% [markdown]
# ## What spoils the route
#
# Let each shortcut multiply by a number $\lambda$, so that $x_{l+1} = \lambda x_l + F_l(x_l)$. The direct
# route through $L$ blocks now carries $\lambda^L$ of the gradient. Our 56-layer networks have 27 blocks. With
# $\lambda = 0.9$ that leaves 6%, and with $\lambda = 0.5$ it leaves seven billionths.
#
# So ask one question of any shortcut: **what is left after applying it 27 times?** We can put that
# question to autograd, with no branches and no training. A matrix's *singular values* are the factors by
# which it stretches each of a set of perpendicular directions. A good route has all of them near 1.


# %%
def random_matrix():
    layer = nn.Linear(32, 32, bias=False)
    nn.init.normal_(layer.weight, std=32**-0.5)  # keeps lengths, on average
    return layer


shortcuts = {
    "identity": nn.Identity,
    "× 0.5": lambda: models.Scale(0.5),
    "× (1 − σ(−6))": lambda: models.Scale(0.9975),
    "dropout": lambda: nn.Dropout(0.5),
    "random matrix": random_matrix,
}
torch.manual_seed(0)
for name, make in shortcuts.items():
    route = nn.Sequential(*(make() for _ in range(27)))
    stretch = torch.linalg.svdvals(jacobian(route, torch.randn(32)))
    print(f"{name:>14}: {(stretch > 0.1).sum():>2} of 32 directions keep a tenth")

# %% [markdown]
# A random matrix keeps lengths *on average*, and still loses most directions. It stretches a few and squashes the others, and after 27 in a
# row only the few are left. It could learn to be the
# identity, but until then it spoils the gradient that would teach it. Dropout is the identity
# on average too, but almost no entry survives 27 coin tosses (exercise 4).
#
# This short cell predicts most of the opening figure. Here it is in full, beside the paper's results.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
arms = {"identity": {"shortcut": "identity"}} | ALTERED
PUBLISHED = (6.61, None, 12.35, None, 8.70, 12.86, 6.91, 12.22, None)
ours = Chart("Ours: 56 layers, 6 epochs", x="Test error (%)", y="", x_range=(40, 95))
theirs = Chart("He et al.: 110 layers", x="Test error (%)", y="", x_range=(5, 21))
for published, label in sorted(
    zip(PUBLISHED, arms, strict=True), key=lambda row: row[0] or 20
):
    colour = theme.colour(arms[label]["shortcut"])
    ours.row(label, 100 * ablations.where(**arms[label]).final("test_error"), colour)
    theirs.row(label, [published or 20], colour)
    theirs.data[-1]["marker"]["symbol"] = "circle" if published else "triangle-right"
figure(
    ours,
    theirs,
    caption="The rows are in the paper's order. The top two lead in ours as well, and our short runs hardly tell "
    "the next six apart. A dot of ours is a seed, and a triangle means “over 20%”. Theirs are from "
    "Table 1 (2016): all of CIFAR-10, augmented, 64,000 steps, the median of five runs.",
)

# %% [markdown]
# *Both × 0.5* is $(x + F)/2$. The *highway gate* is chapter 2's, and the *shortcut gate* is
# $F + (1 - T)\,x$. Either gate starts at one half if its bias is 0. So four of these rows begin as a halved
# shortcut, and ours all end near 70%. In the paper's long runs, two of the four reach 12 or 13% and two fail outright. So a lost direct route is
# not always fatal, and the algebra does not say which will recover. The shortcut gate with bias −6 starts as almost a wire, and does
# about as well as one.
# <!-- leans on: identity-beats-halving=holds, identity-beats-dropout=holds, open-shortcut-gate-wins=holds, algebra/halved-end-near-70, algebra/open-gate-comes-close -->
#
# One row needs more than the direct route. The *highway* gate with bias −6 leaves its shortcut just as whole, but
# it multiplies its branch by 0.0025. On chapter 2's digits that did no harm, since they needed no depth. These images do, and in our six epochs
# those branches hardly begin to work. This is the dilemma of the coupled gate: it can open its branch only
# by closing its shortcut. **With addition, using the branch does not weaken the shortcut.**
#
# ### Give the gate time
#
# Six epochs are hardly fair to a gate that starts shut. In the paper's long run it ends only two points behind, at 8.70%
# against 6.61%. So we trained it again, as chapter 1 trained its ResNet-56: twice as wide, on all the images, and for ten times the steps.
#
# > **Predict, then look.** Will the gates open? And if they do, will the network catch up?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
longer = experiments.get("gated-shortcut").evidence()
gated = longer.where(shortcut="exclusive-gate")
lines = {"identity": (longer.where(shortcut="A"), theme.RESIDUAL)}
lines["highway gate, −6"] = gated, theme.HIGHWAY
openings = [run.measured["openings"]["mean_gate"] for run in gated]
gates = Chart("The gates, after training", x="Block", y="Mean of T", y_range=(0, 1))
figure(
    *error_curves(lines, y_range=(0, 90)),
    gates.seeds(range(1, 28), openings, "", theme.HIGHWAY, marker="circle"),
    caption="The gated network starts far behind, with every T near 0.0025. Five seeds of 56 "
    "layers, on all of CIFAR-10 at 16×16, with shifts and flips. Guessing would give 90%.",
)

# %% [markdown]
# The gates do open, and the network makes up most of the lost ground. It ends at <data value="algebra/long-gated-test">16.9%</data> test error, against <data value="algebra/long-identity-test">15.6%</data> for the
# wire. It is not overfitting, for it is behind on the training images too. As in the paper, the gate nearly catches up, but not quite.
# <!-- leans on: identity-beats-gating=holds, algebra/gated-fits-worse, algebra/ten-times-the-steps -->
#
# It is tempting to say that the gates *learned* to open. But our recipe has *weight decay*, which pulls every parameter a little
# towards zero at each step, and the bias of −6 is a parameter. Thousands of small pulls add up. Put a lone bias through the same training, with no gradient from any loss.

# %%
reference = gated[0].config.recipe
_, steps = reference.length(50_000)
bias = torch.tensor(-6.0, requires_grad=True)
bias.grad = torch.zeros(())  # so that only the weight decay moves it
optimiser = torch.optim.SGD([bias], momentum=0.9, nesterov=True, weight_decay=5e-4)
for step in range(steps):
    optimiser.param_groups[0]["lr"] = reference.rate(step, steps)
    optimiser.step()
print(f"After {steps:,} steps the bias is {bias:.2f}, so T = {bias.sigmoid():.2f}.")

# %% [markdown]
# Weight decay alone opens a gate to <data value="algebra/opened-by-decay">0.36</data>, and the trained gates average <data value="algebra/mean-opening">0.30</data>. So the last panel is no evidence
# that the network chose to open them. **Before you read meaning into a trained value, ask where it would have drifted anyway.**
# <!-- leans on: algebra/decay-explains-the-opening -->
#
# Gates that far open leave about 0.7 of each shortcut, and $0.7^{27}$ is next to nothing. Why is this network not ruined? Probably because it lost
# its route slowly, while the branches learned to carry the signal. The route seems to matter most at the start, when they cannot.
#
# ## When the shape must change
#
# Twice in a ResNet, a block halves the image's side and doubles the channels. There is no identity between
# tensors of different shapes, so those two shortcuts must do something. He et al. (2015a) offer three
# options. A *projection* is a 1×1 convolution, followed here by batch norm.
#
# - **A** keeps every other pixel, and appends channels of zeros. You built it in chapter 1.
# - **B** uses a projection at those two blocks, and the identity elsewhere.
# - **C** uses a projection at every block.
#
# > **Predict, then look.** Option C has the most parameters. At which depths will it be ahead?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
options = experiments.get("shortcut-options").recorded("laptop")


def draw_option(option, depth):
    rows = {o: (options.where(depth=depth, shortcut=o), theme.colour(o)) for o in "ABC"}
    rows["plain"] = options.where(depth=depth, shortcut="none"), theme.PLAIN
    network = models.cifar_resnet(depth, shortcut=option, width=8)
    whole = network_diagram(network, (3, 16, 16), f"Option {option}")
    return whole, *error_rows(rows, x_range=(25, 90))


Explorer(
    draw_option,
    option=Choice("Option", ["A", "B", "C"], "B"),
    depth=Slider("Depth", options.values("depth"), 20),
    caption="A pink arc is a projection. Slide the depth from 8 to 56, and watch C "
    "fall behind A and B, towards the plain network. A dot is a seed; the data and recipe are the opening figure's.",
)

# %% [markdown]
# At 8 layers the choice makes no difference. By 20, C is already behind in our runs. At 56 its test error is
# <data value="algebra/option-c-56-test">65.3%</data>, against <data value="algebra/option-a-56-test">48.6%</data> for A. B, with only two projections, stays close to A.
# <!-- leans on: identity-beats-projection=holds, algebra/options-tie-at-8, algebra/c-trails-at-20, algebra/b-stays-close -->
#
# Larger, longer runs are more forgiving. Here are the 20-layer networks again, at chapter 1's width and with its recipe.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
finished = experiments.get("shortcut-options").evidence()
rows = {o: (finished.where(shortcut=o), theme.colour(o)) for o in "ABC"}
rows["plain"] = finished.where(shortcut="none"), theme.PLAIN
figure(
    *error_rows(rows, x_range=(12, 22)),
    caption="Compare the gaps among A, B and C with the gap to the plain network. The axis spans only ten points, "
    "and guessing would give 90%. Five seeds; width 16; 24 epochs on all of CIFAR-10 at 16×16, with shifts and flips.",
)

# %% [markdown]
# Any of the three shortcuts is worth three points of test error or more, and they lie within a point of each other. Option A has no parameters, and loses
# nothing by it. **The gain comes from the shortcut, and not from the weights on it.**
# <!-- leans on: projection-beats-padding=negligible, more-projections-help=negligible, algebra/any-option-gains-three-points, algebra/options-within-a-point, algebra/a-loses-nothing -->
#
# He et al. drew the same lesson from ImageNet. There, at 34 layers, the order was C, B, A, but again within a point: 24.19%,
# 24.52% and 25.03% (top-1 validation error, over ten crops of each image: see [chapter 4](04-bottlenecks.ipynb)). Their deeper networks took B, and most ResNets since have followed.
# C is the one to avoid in a deep network. At 110 layers it nearly doubled their error on CIFAR-10, even in a long run: that is the “1×1 convolution” row above.
#
# ## What follows the addition
#
# So far we have cheated. The unrolled sum needs $x_{l+1} = x_l + F(x_l)$. But chapter 1's block is
# $x_{l+1} = \mathrm{ReLU}\big(x_l + F(x_l)\big)$, and that ReLU stands *on* the direct route. A unit that it
# switches off, in any one block, loses its route. The stream is mostly positive, so one block switches off few units. But the losses
# add up with depth.
#
# Whatever follows the addition acts on the shortcut too, once in every block. So put nothing there. The
# **pre-activation** block moves each batch norm and ReLU in front of its convolution, and leaves the
# addition last. One final batch norm and ReLU go into the head.


# %%
def activated_conv(inputs, outputs, stride=1):
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return [nn.BatchNorm2d(inputs), nn.ReLU(), conv]


class PreActivationBlock(nn.Module):
    def __init__(self, inputs, outputs, scale):
        super().__init__()
        self.scale, self.new_channels = scale, outputs - inputs
        self.stride = 2 if self.new_channels else 1
        self.branch = nn.Sequential(
            *activated_conv(inputs, outputs, self.stride),
            *activated_conv(outputs, outputs),
        )

    def forward(self, x):
        kept = x[:, :, :: self.stride, :: self.stride]
        shortcut = pad(kept, (0, 0, 0, 0, 0, self.new_channels))
        return self.scale * shortcut + self.branch(x)  # and nothing after it


def pre_activation_resnet(depth, scale=1.0, width=8):
    n = (depth - 2) // 6
    outputs = [width] * n + [2 * width] * n + [4 * width] * n
    shapes = zip([width, *outputs[:-1]], outputs, strict=True)
    return nn.Sequential(
        nn.Conv2d(1, width, 3, padding=1, bias=False),
        *(PreActivationBlock(a, b, scale) for a, b in shapes),
        nn.BatchNorm2d(4 * width),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, 10),
    )


# %% [markdown]
# We have left in a `scale`, the $\lambda$ of the algebra, so that you can spoil the route yourself.
#
# > **Predict, then run.** This network has 15 blocks. How much of the direct route does $\lambda = 0.5$
# > leave? Change it to 0.9 afterwards, and run again.

# %%
sample = datasets.Data("fashion-mnist-sample", size=14)
recipe = training.Recipe(epochs=2, batch_size=64, lr=0.1, schedule="one-cycle")

networks, learned = {}, {}
for scale in (1, 0.5):
    torch.manual_seed(0)
    networks[scale] = pre_activation_resnet(32, scale)
    learned[scale] = training.fit(networks[scale], sample, recipe)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
colours = {s: theme.RESIDUAL if s == 1 else theme.SCALED for s in networks}
figure(
    *error_curves(
        {f"λ = {s}": (learned[s], colours[s]) for s in networks}, y_range=(0, 90)
    ),
    *(predictions(net, sample, f"Answers with λ = {s}") for s, net in networks.items()),
    caption="Your two 32-layer networks, after two epochs on 4,096 pictures of clothes. "
    "Below are the first ten test pictures; a frame marks a mistake.",
)

# %% [markdown]
# Halving leaves a thirty-thousandth of the route, and the network learns more slowly. It is not ruined, since at
# this depth the branches can still carry a useful gradient by themselves. With the 27 blocks of the opening figure,
# they hardly can.
#
# ### Five orders
#
# He et al. (2016) compared five orders of the same layers. Two of them are instructive mistakes. *Batch
# norm after the addition* centres the whole stream on zero, so the next ReLU cuts the route of about half
# of the units, in every block. *ReLU before the addition* leaves the route clean, but then a branch's output is never negative, so it can only
# raise the stream. A clean route is needed, but not enough: the branch must also be free to subtract. (*ReLU first* is halfway to
# pre-activation: it moves the ReLU in front of the convolution, and leaves the batch norm behind it.)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
orders = experiments.get("activation-orders").evidence()
ORDERS = {
    "original": "original",
    "norm after addition": "bn-after-addition",
    "ReLU before addition": "relu-before-addition",
    "ReLU first": "relu-preactivation",
    "pre-activation": "full-preactivation",
}


def draw_order(order, depth):
    chart = Chart(f"{depth} layers", x="Test error (%)", y="", x_range=(40, 92))
    for label, other in ORDERS.items():
        errors = 100 * orders.where(depth=depth, order=other).final("test_error")
        chart.row(label, errors, theme.RESIDUAL if other == order else theme.NEUTRAL)
    block = models.resnet_variant(20, order=order, width=1).body[1]
    return block_diagram(block, "The block"), chart


Explorer(
    draw_order,
    order=Choice("Order", ORDERS, "full-preactivation"),
    depth=Choice("Depth", orders.values("depth"), 110),
    caption="Look at what stands below the plus sign, then switch between the depths. "
    "A dot is a seed; the data and recipe are the opening figure's.",
)

# %% [markdown]
# At 20 layers the order hardly matters. At 110, both mistakes show. The misplaced batch norm is ruinous, and a branch that can
# only add raises the error from <data value="algebra/original-110-test">50.4%</data> to <data value="algebra/relu-before-addition-110-test">58.0%</data>.
# <!-- leans on: late-normalisation-hurts=holds, one-signed-branch-hurts=holds, algebra/orders-near-at-20 -->
#
# Pre-activation does best, at <data value="algebra/full-preactivation-110-test">47.5%</data>. The paper's order is the same, except for a near tie between
# the original and ReLU first; its two mistakes cost 1.2 and 1.6 points. In six epochs none of them gains from the extra depth, but pre-activation loses least.
# <!-- leans on: preactivation-wins=holds, algebra/preactivation-leads, algebra/orders-rank, algebra/no-order-gains-from-depth -->
#
# The paper's lead grows with depth too. At 110 layers it is a quarter of a point, 6.37% against 6.61%. At
# 1,001 layers it is the gap of nearly three points with which this chapter began. Today's transformers keep
# their stream clean in the same way ([chapter 11](11-sequences.ipynb)).
#
# ## What a clean route does not promise
#
# It is often said that the $I$ in $I + J$ stops gradients from vanishing or exploding. The algebra promises
# less, because one term of a sum can be swamped by the others.
#
# Take linear blocks, $x \mapsto \lambda x + \beta W x$, where $\beta$ is the *branch scale* (not batch norm's shift). Let $W$ be random,
# and keep lengths on average. Then $x$ and $Wx$ are nearly perpendicular. By Pythagoras, each block multiplies
# the squared length by about $\lambda^2 + \beta^2$.


# %%
def stretches(blocks, shortcut, branch):
    """The singular values of the whole chain's Jacobian, at width 32."""
    random, chain = np.random.default_rng(0), np.eye(32)
    for _ in range(blocks):
        weights = random.normal(size=(32, 32)) / 32**0.5
        chain = (shortcut * np.eye(32) + branch * weights) @ chain
    return np.linalg.svd(chain, compute_uv=False)


# %% [markdown]
# > **Predict, then look.** With a perfect shortcut and a branch as strong as its input
# > ($\lambda = \beta = 1$), what do 64 blocks do to a gradient?


# %%
def draw_spectrum(blocks, shortcut, branch):
    values = stretches(blocks, shortcut, branch)
    values = values[values > 1e-14 * values[0]]
    ranks, off = np.arange(1, len(values) + 1), values < 1e-12
    axes = {"y": "Stretch", "log": "y", "y_range": (1e-13, 1e13), "x_range": (0, 33)}
    chart = Chart("The singular values", x="Direction, by rank", **axes)
    colour = theme.colour({0: "plain", 1: "residual"}.get(shortcut, "scaled"))
    chart.points(ranks, values.clip(1e-12, 1e12), "", colour)
    chart.data[-1]["marker"]["symbol"] = np.where(
        off, "triangle-down", "circle"
    ).tolist()
    return chart.level(1, "")


Explorer(
    draw_spectrum,
    blocks=Slider("Blocks", (1, 4, 16, 64), 64),
    shortcut=Slider("Shortcut scale λ", (0, 0.5, 0.9, 1, 1.1), 1),
    branch=Slider("Branch scale β", (0.03, 0.1, 0.3, 1), 0.1),
    caption="A flat row of dots at 1 is the ideal. Raise β to 1; then set λ to 0, the "
    "plain network. A triangle stands for a value below the frame, and values lost in rounding "
    "are left out.",
)

# %% [markdown]
# - **Identity shortcut, small branch.** Every direction survives. This is the popular story, and it needs
#   *both* conditions.
# - **Identity shortcut, full-sized branch.** The squared length doubles in each block, so a residual network
#   can explode, even while some directions shrink. Real ones, like yours, escape because batch norm fixes the size of each branch's output while the stream
#   grows. [Chapter 7](07-branch-scale.ipynb) is about this.
# - **No shortcut, full-sized branch.** The largest stretch looks healthy, yet nearly every other direction is lost. So a
#   gradient of the right *size* can still be of little use. In [chapter 1](01-degradation.ipynb) too, mending its size was no cure.
#
# ## The claims
#
# Our images have a quarter of the pixels. The two claims that compare options at 20 layers, and the one on the highway gate, rest on runs of <data value="algebra/long-steps">9,360</data> steps. The others see a fifth of the images,
# for <data value="algebra/steps">936</data> steps where the papers take 64,000. So do not compare the sizes of our differences with theirs. Some seeds trained with 16-bit arithmetic, which is faster, and some with 32-bit.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("03-residual-algebra"))

# %% [markdown]
# ## What the evidence does not show
#
# - **How the other alterations would end.** Six epochs measure how readily a network starts to learn. That magnifies
#   the cost of a bad shortcut, as the highway gate showed.
# - **That the options are exactly equal.** We count less than a point as negligible, and the paper's gaps on ImageNet are smaller than that.
# - **What the gates would do unaided.** We have no run in which their biases are spared the weight decay, and we do not know whether the paper's were.
# - **That each alteration had its best chance.** All got one recipe, as in the paper. Another rate or bias
#   might narrow a gap.
# - **That the direct route does the learning.** It crosses no weights, so it trains none. It delivers a usable
#   input and a usable gradient to each branch.
#
# ## What to remember
#
# 1. **A residual network is a running sum.** Each branch reads the stream and adds to it.
# 2. **The direct route carries the gradient untouched,** except where the shape changes. It is the $I$ in $I + J$.
# 3. **Anything on the route is applied once in every block.** Scales, gates, projections and dropout all
#    compound with depth. Project only where the shape changes.
# 4. **What follows the addition is on the route too.** Pre-activation leaves nothing there.
# 5. **The branch must start small beside the stream,** or a residual network explodes. Batch norm sees to that for the later
#    blocks, by holding their branches at one size while the stream grows.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Which is safe to scale by one half in every block: the shortcut or the branch?</summary>
# <p>The branch. A factor on the shortcut compounds, and erases the direct route.</p></details>
#
# <details class="skipnb-question"><summary>A projection can learn the identity. Why not put one on every shortcut?</summary>
# <p>It starts as a random matrix, and the direct route becomes a long product of them.</p></details>
#
# <details class="skipnb-question"><summary>What does pre-activation take off the direct route?</summary>
# <p>The ReLU that followed each addition.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-03-residual-algebra.ipynb).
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
# Return the variance for any number of `blocks`.


# %%
def route_variance(blocks):
    return ...


check(route_variance)

# %% [markdown]
# **5. Derive.** If every $J_l$ stretches no vector by more than $\varepsilon < 1$, bound the singular
# values of $\prod (I + J_l)$ from above and below. Which $\varepsilon$ keeps both bounds away from 0 and
# infinity at every depth? Why does exercise 2 allow much more?
# Return the two bounds, the lower first.


# %%
def singular_bounds(epsilon, blocks):
    return ...


check(singular_bounds)

# %% [markdown]
# **6. Experiment.** Is option C's failure owed to the random start of its projections? Set each
# square one to the identity with `nn.init.dirac_`, in `models.cifar_resnet(32, shortcut="C", width=8,
# in_channels=1)`, and train it with this chapter's `sample` and `recipe`. Then find what else on that shortcut is not the identity, and remove that too.
#
# ## References
#
# The options are from He, Zhang, Ren and Sun (2015a); the unrolled sum, the altered shortcuts and the
# five orders from He et al. (2016). Details are in the [references](book/references.md).
