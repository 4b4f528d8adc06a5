# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. DenseNet
#
# **What does concatenating buy over adding, and at what price?**
#
# A residual block adds its result to the stream, and from then on nobody can tell that result from the
# rest. Huang, Liu, van der Maaten and Weinberger (2017) proposed to keep it apart: set the new channels
# *beside* the old ones, and let every later layer read them all. They reported the accuracy of a ResNet
# with a fraction of its parameters. Here are both families, trained with one recipe.

# %% jupyter={"source_hidden": true} tags=["hide-input", "timed"]
import timeit
from itertools import combinations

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
    cost_table,
    figure,
    ledger,
    table,
    theme,
)
from torch import nn
from torch.nn.functional import conv2d
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)
comparison = experiments.get("densenet")
recorded = comparison.evidence()
LINES = {  # the runs on each line, and its style
    "ResNet, deeper": ({"width": 8}, theme.RESIDUAL, "solid", "circle"),
    "ResNet, wider": ({"depth": 14}, theme.RESIDUAL, "dot", "square"),
    "DenseNet-BC": ({"growth_rate": 8}, theme.CONCATENATED, "solid", "diamond"),
}


def step_time(network):
    x = torch.randn(64, 3, 16, 16).to(memory_format=torch.channels_last)
    network = network.to(memory_format=torch.channels_last)
    times = timeit.repeat(lambda: network(x).sum().backward(), number=1, repeat=4)
    return 1000 * min(times)


COSTS = {
    "Parameters (thousands)": lambda network: probes.count_parameters(network) / 1e3,
    "Multiply-adds (millions)": lambda network: (
        probes.count_macs(network, (1, 3, 16, 16)) / 1e6
    ),
    "Time for a step (ms)": step_time,
}
prices = {
    (cost, name): [measure(run.config.build()) for run in recorded.where(seed=0, **arm)]
    for cost, measure in COSTS.items()
    for name, (arm, *_) in LINES.items()
}


def draw_frontier(cost):
    charts = []
    for title, metric in (
        ("Test error", "test_error"),
        ("Training error", "train_error"),
    ):
        chart = Chart(title, x=cost, y="Error (%)", y_range=(30, 50))
        for name, (arm, colour, dash, marker) in LINES.items():
            runs = recorded.where(**arm)
            errors = [
                100 * runs.where(seed=s).final(metric) for s in runs.values("seed")
            ]
            chart.seeds(
                prices[cost, name], errors, name, colour, dash=dash, marker=marker
            )
        charts.append(chart)
    return charts


Explorer(
    draw_frontier,
    cost=Choice(
        "Cost", dict(zip(("parameters", "multiply-adds", "time"), COSTS, strict=True))
    ),
    caption="Lower and further left is better. Change the cost, and watch the DenseNets move to the right. "
    "DenseNets (BC is the economical kind, explained below) of 16, 28 and 40 layers; pre-activation ResNets of 8 to 38 layers at width 8, and of 14 "
    "layers at widths 8 to 16. Five seeds; 20,000 CIFAR-10 images at 16×16 with shifts and flips, five "
    "epochs. The time is for a batch of 64 on one thread, measured when this cell ran.",
)

# %% [markdown]
# Start with parameters. The 28-layer DenseNet has <data value="densenet/dense-28-parameters">47,000</data> of them, and a test error of <data value="densenet/dense-28-test">37.5%</data>. The
# 14-layer ResNet has <data value="densenet/resnet-14-parameters">44,000</data>, and <data value="densenet/resnet-14-test">43.2%</data>. Making that ResNet deeper does not close the gap: in five
# epochs, our thin ResNets gain nothing from more than 14 layers. On this axis the paper's result is
# plain to see.
# <!-- leans on: densenet-saves-parameters=holds, densenet/deeper-resnets-gain-nothing -->
#
# Now switch to multiply-adds. The DenseNets slide to the right, for they do far more arithmetic with
# each weight. They still beat the *deeper* ResNets, and had we stopped there, we would have reported a
# second win. But a baseline that does not improve with size is a weak one, so we added ResNets that
# spend on *width*. At width 16 the error is <data value="densenet/wide-resnet-test">37.8%</data>, which our five seeds cannot tell from the
# DenseNet's. That ResNet has nearly four times the parameters, and a third more multiply-adds.
# <!-- leans on: densenet-saves-work=holds, densenet-beats-wide-resnet=inconclusive, densenet/wide-resnet-costs-more -->
#
# Last, switch to time, which is what you pay for. A few wide convolutions suit a processor better than
# many thin ones with a copy before each, so the wide ResNet gains again. Whether DenseNet is "more
# efficient" depends on what you are short of: storage, arithmetic or hours. The rest of the chapter
# explains why the three come apart, and tests the authors' own explanation of the first.
#
# The training errors, on the right, rank the networks as the test errors do. At our scale the DenseNets
# win by fitting better, not by overfitting less.
# <!-- leans on: densenet/train-ranks-as-test -->
#
# ## Concatenation
#
# A dense layer is the book's usual block with a new merge. (DenseNet's names are one size off ours: its
# *layer* is our block, and its *dense block* is our stage. This chapter uses its names.) Write $[a, b]$
# for two feature maps stacked along their channels:
#
# $$\text{residual: } x_{l+1} = x_l + F_l(x_l), \qquad \text{dense: } x_{l+1} = \big[x_l,\ F_l(x_l)\big].$$
#
# Unrolled, the first is the *sum* of the input and all the branches' outputs, and the second is the
# *list* of them. Each branch puts out only a few channels, typically 12 to 32. That number, $k$, is the
# *growth rate*.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    block_diagram(
        models.preact_resnet(20, block="basic").body[1], "Residual block", channels=True
    ),
    block_diagram(
        models.cifar_densenet(10, bc=False).body[0][0], "Dense layer", channels=True
    ),
    caption="Both take 16 channels. The residual block gives back 16. The dense layer, whose ‖ stands for "
    "concatenation, gives back those 16 and 12 new ones.",
)


# %%
class DenseBlock(nn.Module):
    def __init__(self, channels, growth, layers):
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.BatchNorm2d(c),
                nn.ReLU(),
                nn.Conv2d(c, growth, 3, padding=1, bias=False),
            )
            for c in range(channels, channels + layers * growth, growth)
        )

    def forward(self, x):
        for branch in self.branches:
            x = torch.cat([x, branch(x)], dim=1)
        return x


ours, theirs = DenseBlock(16, 12, layers=4), models.cifar_densenet(16, bc=False).body[0]
for branch, layer in zip(ours.branches, theirs, strict=True):
    branch.load_state_dict(layer.branch.state_dict())
x = torch.randn(2, 16, 8, 8)
assert_close(ours(x), theirs(x))
assert torch.equal(ours(x)[:, :16], x)
print(f"It agrees with skipnb's: 16 channels in, {ours(x).shape[1]} out.")

# %% [markdown]
# The last assertion is the dense version of the direct route. The Jacobian of $[x, F(x)]$ is $I$
# stacked on top of $J$, in rows of their own. The branch could swamp or cancel the $I$ of $I + J$ in
# [chapter 3](03-residual-algebra.ipynb). Here, on the way forward, it cannot touch it: no singular
# value is below 1. On the way back the two routes still add (exercise 3).
#
# ## Addition is a special case
#
# What does the next convolution do with a concatenation? Split its weights by the channels that they
# read, $W = [W_a, W_b]$. Then, writing $*$ for convolution,
#
# $$W * [a, b] = W_a * a + W_b * b, \qquad\text{whereas}\qquad W * (a + b) = W * a + W * b.$$
#
# So concatenation ends in a sum too, only later, and with *separate weights for each source*. Tie the
# weights, $W_a = W_b$, and it is addition.

# %%
a, b = torch.randn(2, 1, 4, 8, 8).double()
w_a, w_b = torch.randn(2, 5, 4, 3, 3).double()
joined = torch.cat([a, b], dim=1)

assert_close(conv2d(joined, torch.cat([w_a, w_b], 1)), conv2d(a, w_a) + conv2d(b, w_b))
assert_close(conv2d(joined, torch.cat([w_a, w_a], 1)), conv2d(a + b, w_a))
print("With tied weights, concatenating is adding.")

# %% [markdown]
# This is exact when a linear layer reads the merge. In the real networks a batch norm and a ReLU come
# first, and $\mathrm{ReLU}(a + b)$ is not $\mathrm{ReLU}(a) + \mathrm{ReLU}(b)$, so a DenseNet is not
# literally a ResNet with its weights set free. The lesson stands all the same. A ResNet decides once,
# when a feature is written, how it mixes with the others. A DenseNet lets every reader decide afresh,
# and pays for that with a set of weights for every pair of writer and reader.
#
# ## What the wiring costs
#
# In a block of $L$ layers with $c_0$ input channels, layer $l$ reads $l$ sources: the input, and the
# $l - 1$ layers before it. That makes $1 + 2 + \cdots + L = L(L+1)/2$ connections, and
#
# $$\sum_{l=1}^{L} 9k\,\big(c_0 + (l-1)k\big) = 9k\Big(L c_0 + k\,\frac{L(L-1)}{2}\Big) \ \text{ weights.}$$
#
# The cost is *quadratic* in depth, where a ResNet's is linear. Two devices keep it down.
#
# - **B, the bottleneck.** As in [chapter 4](04-bottlenecks.ipynb), a 1×1 convolution first narrows the
#   input, here to $4k$ channels. Reading a channel then costs $4k$ weights in place of $9k$, plus a fixed
#   $36k^2$ for the 3×3.
# - **C, compression.** Maps of different sizes cannot be concatenated, so a network has three or four
#   dense blocks, with a *transition* between them: a 1×1 convolution and a pooling. With C, that
#   convolution halves the channels.
#
# > **Predict, then look.** Does the bottleneck always save weights?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def layer_weights(layers, growth, bottleneck):
    inputs = 2 * growth + growth * np.arange(layers)
    return 4 * growth * (inputs + 9 * growth) if bottleneck else 9 * growth * inputs


for bottleneck in (False, True):  # at k = 8, every variant's stem has 2k channels
    block = models.cifar_densenet(40, growth_rate=8, bottleneck=bottleneck).body[0]
    counted = probes.count_macs(block, (1, 16, 1, 1))
    assert counted == layer_weights(len(block), 8, bottleneck).sum()


def draw_wiring(layers, growth):
    wiring = Chart("Who reads whom", x="Layer (0 is the block's input)", y="")
    turn = np.append(np.linspace(0, np.pi, 13), np.nan)
    ends = np.array(list(combinations(range(layers + 1), 2)))
    centre, radius = ends.mean(1)[:, None], np.diff(ends) / 2
    arcs = (centre + radius * np.cos(turn)).ravel(), (radius * np.sin(turn)).ravel()
    wiring.line(*arcs, colour=theme.CONCATENATED, width=1)
    wiring.data[0]["line"]["shape"] = "spline"
    wiring.points(range(layers + 1), np.zeros(layers + 1))
    wiring.layout["yaxis"]["visible"] = False
    wiring.layout["xaxis"] |= {
        "dtick": max(1, layers // 4),
        "showgrid": False,
        "zeroline": False,
    }

    cost, totals = (
        Chart("What each layer costs", x="Layer", y="Weights (thousands)"),
        [],
    )
    for name, dash in (("without B", "dot"), ("with B", "solid")):
        weights = layer_weights(layers, growth, name == "with B")
        style = {"dash": dash, "marker": "circle"}
        cost.line(
            range(1, layers + 1), weights / 1e3, name, theme.CONCATENATED, **style
        )
        totals.append(
            f"{name}, {weights.sum():,} weights and {weights.sum() * 32**2 / 1e6:,.0f} million multiply-adds"
        )
    cost.layout["xaxis"]["dtick"] = max(1, layers // 4)
    return [
        f"{len(ends)} connections; {2 * growth} channels in and {(2 + layers) * growth} out. "
        f"On 32×32 maps: {'; '.join(totals)}.",
        wiring,
        cost,
    ]


Explorer(
    draw_wiring,
    layers=Slider("Layers", (2, 4, 8, 12, 16, 24), 8),
    growth=Slider("Growth rate k", (8, 12, 24, 32), 12),
    caption="One dense block with 2k input channels. Each arc carries features from left to right. Double "
    "the layers, then the growth rate, and watch the totals. Where do the two lines cross?",
)

# %% [markdown]
# The bottleneck pays only from the seventh layer on, once there are more than $7.2k$ channels to read.
# It is a device for long blocks. Here are the four variants at one size, and the published networks.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
dense = models.cifar_densenet
with torch.device("meta"):
    published = {
        "DenseNet-40": (dense(40, bc=False), 32),
        "DenseNet-C-40": (dense(40, bottleneck=False), 32),
        "DenseNet-B-76": (dense(76, compression=1), 32),
        "DenseNet-BC-76": (dense(76), 32),
        "DenseNet-BC-100": (dense(100), 32),
        "ResNet-110": (models.cifar_resnet(110), 32),
    }
    for depth in (121, 169, 201, 161):
        published[f"DenseNet-{depth}, 224×224"] = models.imagenet_densenet(depth), 224
    published["ResNet-50, 224×224"] = models.imagenet_resnet(50), 224
cost_table(
    published,
    caption="The first six are for 32×32 images, with k = 12. The first four all have twelve dense layers a "
    "block; a bottleneck counts twice towards the depth. The ImageNet networks are BC, with k = 32, or 48 "
    "for DenseNet-161.",
)

# %% [markdown]
# Compare DenseNet-BC-100 with ResNet-110: less than half the parameters, and *more* multiply-adds. The
# last column says why. A weight is used once at every pixel. A ResNet keeps three quarters of its
# weights in the last stage, where the maps are small, while a DenseNet has the same growth rate in
# every block and so keeps many of its weights where the maps are large. "Fewer parameters" means a
# smaller file. It does not mean less work.
#
# > **Predict, then run.** The next cell trains a 16-layer DenseNet-BC and an 8-layer ResNet, both of
# > about 20,000 parameters, on the Fashion-MNIST sample. Which has the lower error? Which takes longer?

# %%
live = comparison.run("live")
table(
    [
        {
            "Network": "DenseNet" if "dense" in run.config.model else "ResNet",
            "Parameters": f"{probes.count_parameters(run.config.build()):,}",
            "Test error": f"{run.score('test_error'):.1%}",
            "Seconds": f"{run.seconds:.1f}",
        }
        for run in live
    ]
)

# %% [markdown]
# One seed and two epochs cannot settle a small difference in error; the opening figure is the better
# guide. The difference in time is not small.
#
# ## Are the features really reused?
#
# The authors explain the saving in parameters by *feature reuse*: no layer need recompute, or even pass
# on, what an earlier one has found. Their evidence is a heat map of a trained network, which shows the
# mean absolute weight that each layer gives to each source.
#
# But a weight is only a proxy. A large weight on a nearly constant channel does nothing, and two sources
# may stand in for each other. So we also *cut* each connection in turn, and measure the loss. To cut one,
# we give that one reader the mean of each of the source's channels in place of the channel. Zeros would
# shift the reader's output, and we would be measuring the shift.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
reuse = [run.measured["reuse"] for run in experiments.get("densenet-reuse").evidence()]
connections = np.array(reuse[0]["connections"])
weights = np.array([run["weight"] for run in reuse])
damage = np.array(
    [np.subtract(run["cut_loss"], run["groups"]["none"]["loss"]) for run in reuse]
)


def triangle(title, values, block, name, span):
    cells = np.full((7, 7), np.nan)
    own = connections[:, 0] == block
    cells[connections[own, 1], connections[own, 2]] = values[own]
    chart = Chart(title, x="Reader", y="Source")
    readers = [*"123456", "next"]
    chart.heatmap(cells, name, x=readers, y=["input", *"123456"], span=span)
    chart.layout["xaxis"]["type"] = "category"
    chart.layout["yaxis"] |= {"type": "category", "autorange": "reversed"}
    return chart


def draw_reuse(block, seeds):
    harm = np.log10(damage[list(seeds)].mean(0).clip(1e-3))
    return [
        triangle(
            "Weights",
            weights[list(seeds)].mean(0),
            block,
            "Relative weight",
            (0.5, 1),
        ),
        triangle("Cuts", harm, block, "Rise in loss (log₁₀)", (-3, 0)),
    ]


Explorer(
    draw_reuse,
    block=Choice("Dense block", {"first": 0, "second": 1, "third": 2}),
    seeds=Choice("Seed", {"mean": (0, 1, 2), "0": (0,), "1": (1,), "2": (2,)}),
    caption="A column is one reader (the last is the next transition, or the classifier), and a row one source. "
    "A plain network would have only the diagonal. "
    "Weights are relative to their column's largest. Do the bright cells on the left match those on the right? A 22-layer DenseNet without B or C, k = 8, "
    "trained as in the opening figure; losses on 500 training images.",
)

# %% [markdown]
# The weights look much as the paper describes. Every layer spreads its weight over all its sources.
# In the second and third blocks, the top row, which is the transition's output, gets the least. The
# classifier favours the latest features. But be wary of the first of these. Random weights are
# spread evenly too, and ours have had only five epochs to move: an *untrained* DenseNet's heat map
# would seem to show perfect reuse.
# <!-- leans on: transitions-get-least-weight=holds -->
#
# The cuts tell another story. The row that gets the least weight is the one whose loss hurts *most*,
# partly because it is the widest: the third block's input has 112 channels, where a layer adds 8,
# and a mean over weights hides that. The last column matters too. Between those two edges, most
# connections can be cut, one at a time, at little cost. Are they then unused? Cut many at once.
# <!-- leans on: transitions-get-least-weight=holds, densenet/block-input-is-missed-most -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
GROUPS = {
    "nothing": "none",
    "the lightest quarter": "weakest",
    "the heaviest quarter": "strongest",
    "all of them": "distant",
}
cuts = Chart(
    "Cutting distant connections", x="Training error (%)", y="", x_range=(0, 100)
)
for label, group in GROUPS.items():
    cuts.row(
        label,
        [100 * run["groups"][group]["error"] for run in reuse],
        theme.CONCATENATED,
    )
scatter = Chart(
    "One connection at a time",
    x="Relative weight",
    y="Rise in loss",
    log="y",
)
from_input = connections[:, 1] == 0
for name, chosen, colour, marker in (
    ("from the block's input", from_input, theme.NEUTRAL, "square"),
    ("from a layer", ~from_input, theme.CONCATENATED, "circle"),
):
    harm = damage.mean(0)[chosen]
    scatter.points(weights.mean(0)[chosen], harm, name, colour, marker=marker)
figure(
    cuts,
    scatter,
    caption="A distant connection is any but that from the layer just before. Left: a dot is a seed. "
    "Right: all 84 connections, as means of three seeds.",
)

# %% [markdown]
# They are used. With only the diagonal left, the training error goes from <data value="densenet/intact-train">28.6%</data> to <data value="densenet/distant-cut-train">89.4%</data>, which is
# chance. So features are reused, as the paper says. But after five epochs, our heat map is too flat
# to say *which*. Over the <data value="densenet/connections">84</data> connections, the rank correlation between weight and damage is <data value="densenet/weight-damage-correlation">0.03</data>.
# Cutting the lightest quarter leaves an error of <data value="densenet/weakest-cut-train">80.0%</data>, and the heaviest quarter <data value="densenet/strongest-cut-train">79.5%</data>. The heaviest
# quarter does raise the *loss* more in every seed, but we had fixed the error as the test. Longer
# training might make the weights more telling. Until then, to learn whether a network relies on
# something, remove it and measure.
# <!-- leans on: distant-features-are-used=holds, weights-show-reliance=inconclusive, densenet/distant-cut-at-chance, densenet/strongest-cut-raises-loss-more -->
#
# ## Memory
#
# A block of $L$ layers computes only $Lk$ new channels. But our `DenseBlock` concatenates them afresh for
# every layer, and that layer normalises its own copy. Autograd keeps the concatenated copy and the
# activated one for the backward pass, so memory grows as $L^2$.
#
# Those copies are cheap to make. *Checkpointing* throws them away, keeps only each layer's $k$ new
# channels, and runs the layer again when the backward pass needs it. (Pleiss et al., 2017, repeat only
# the concatenation and the norm, which is cheaper.) The concatenation must happen *inside* the part
# that is run again, or its result is kept after all.


# %%
class ThriftyBlock(DenseBlock):
    def forward(self, x):
        features = [x]
        for branch in self.branches:

            def layer(*features, branch=branch):
                return branch(torch.cat(features, dim=1))

            features.append(checkpoint(layer, *features, use_reentrant=False))
        return torch.cat(features, dim=1)


naive, thrifty = DenseBlock(16, 12, layers=6), ThriftyBlock(16, 12, layers=6)
thrifty.load_state_dict(naive.state_dict())
for block in (naive, thrifty):
    block(x).square().sum().backward()
for first, second in zip(naive.parameters(), thrifty.parameters(), strict=True):
    assert_close(first.grad, second.grad)
print("The gradients are equal.")

LENGTHS, batch = (4, 8, 16, 24, 32), torch.randn(8, 16, 16, 16)
peaks = {
    kind: [probes.peak_memory(kind(16, 12, layers), batch) for layers in LENGTHS]
    for kind in (DenseBlock, ThriftyBlock)
}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
chart = Chart(
    "One forward and backward pass",
    x="Layers in the block",
    y="Peak memory (MB)",
    x_ticks=LENGTHS,
)
summary = []
for name, dash, peak in zip(
    ("naive", "checkpointed"), ("dot", "solid"), peaks.values(), strict=True
):
    chart.line(
        LENGTHS,
        np.array(peak) / 1e6,
        name,
        theme.CONCATENATED,
        dash=dash,
        marker="circle",
    )
    summary.append(f"the {name} block's memory by {peak[4] / peak[2]:.1f}")
figure(
    f"Going from 16 layers to 32 multiplies {', and '.join(summary)}.",
    chart,
    caption="A parabola and a line. The most bytes that PyTorch's tensors held at once, measured just now "
    "for eight 16×16 images and k = 12.",
)

# %% [markdown]
# The price is one more forward pass through each layer. There is also a trap: running a batch norm twice
# updates its running statistics twice. The gradients do not notice, but the evaluation does. Our short
# version falls into it, and `cifar_densenet(..., checkpoint=True)` does not (exercise 5).
#
# ## Paper beside ours
#
# The paper trains on all of CIFAR-10 for 300 epochs, with networks of 0.8 to 27 million parameters.
# Ours have under 0.2 million, and get five epochs. Only the signs of the differences can be compared.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("05-densenet"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That concatenation is what saves parameters.** At equal parameters, our DenseNet is also deeper
#   than the ResNet, and does more arithmetic. A ResNet that kept more of its weights on large maps
#   might do as well. We compared two published designs, not two merges; [chapter 6](06-unet.ipynb)
#   changes the merge within one design.
# - **That a network needs the connections it uses.** A cut shows what *this* trained network relies on. One
#   trained without those connections would arrange itself differently.
# - **How the families compare when trained to the end.** None of our networks has fitted its training set.
#   The paper's argument that fewer parameters overfit less is about a regime that we never reach.
#   <!-- leans on: densenet/none-fits -->
# - **Time on a GPU.** Our times are for one CPU thread, and depend on the library as well as the design.
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/05-densenet.ipynb).
#
# **1. Code.** Return the number of convolution weights in a dense block without bottlenecks, with
# `channels` inputs, growth rate `growth`, and `layers` layers.


# %%
def dense_weights(channels, growth, layers):
    return ...


check(dense_weights)

# %% [markdown]
# **2. Code.** Compute `conv2d(torch.cat(features, 1), weight, padding=1)` without ever concatenating.
# `features` is a list of maps with different numbers of channels.


# %%
def read_separately(features, weight):
    return ...


check(read_separately)

# %% [markdown]
# **3. Derive.** Show that no singular value of the Jacobian of $x \mapsto [x, F(x)]$ is below 1, whatever
# $F$ is. Does it follow that the gradient at a DenseNet's stem cannot vanish?
#
# **4. Derive.** With compression $\theta$ and $n$ layers a block, block $b + 1$ starts with
# $c_{b+1} = \theta\,(c_b + nk)$ channels. What happens to $c_b$ over many blocks, for $\theta = 1$ and for
# $\theta = \tfrac12$?
#
# **5. Experiment.** Run one training step through `cifar_densenet(16)` with and without
# `checkpoint=True`, from the same weights. Compare the gradients, the batch norms' running means, and the
# peak memory. Then predict what `num_batches_tracked` is in this chapter's `thrifty`, and look.
#
# ## References
#
# The architecture, its variants and the heat map are from Huang, Liu, van der Maaten and Weinberger
# (2017), and the checkpointed layer from Pleiss et al. (2017). Details are in the
# [references](book/references.md).
