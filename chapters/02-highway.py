# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. Highway networks
#
# **What does a learned gate buy, and what do trained gates do?**
#
# [Chapter 1](01-degradation.ipynb) found that a deep plain network could do as well as a shallow one,
# if only its spare layers would copy their input, and that SGD is slow to find any such solution. In
# May 2015, seven months before ResNet, Srivastava, Greff and Schmidhuber proposed a layer for which
# copying is easy: it has a *gate*, and when the gate is shut the input passes straight through. They
# wrote two papers on it (2015a, 2015b), and "the paper" means the second. Here is our version of their
# main experiment.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
from functools import cache

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    figure,
    ledger,
    table,
    theme,
)
from torch import nn

torch.set_num_threads(1)  # these networks are too small to gain from a second thread
search = experiments.get("highway-depth").evidence()
DEPTHS = search.values("depth")
KINDS = {"plain_mlp": "plain", "highway_mlp": "highway"}

chart = Chart(
    "The best fit that a search finds",
    x="Depth (layers)",
    y="Training loss",
    log="xy",
    y_range=(1e-3, 9),
    x_ticks=DEPTHS,
)
for model, kind in KINDS.items():
    losses = [
        search.where(model=model, depth=depth).best().final("train_loss")
        for depth in DEPTHS
    ]
    chart.seeds(DEPTHS, np.transpose(losses), kind, theme.colour(kind), marker="circle")
figure(
    chart.level(2.303, "guessing"),
    caption="Compare the slopes. Each point is the best of 16 trials on 10,000 MNIST digits; the "
    "line and band are the geometric mean and range of five such searches.",
)

# %% [markdown]
# At 10 layers the two kinds of network fit equally well. Going on to 100 layers multiplies the plain
# network's loss by about <data value="highway/plain-loss-growth">80</data>, and the highway network's by <data value="highway/highway-loss-growth">1.3</data>. This chapter derives the layer, finds
# the one setting on which that result depends, and then asks what all those layers are doing.
# <!-- leans on: depth-hurts-plain-more=holds, highway/equal-at-10 -->
#
# ## From the LSTM's gate to a layer
#
# The idea came from recurrent networks, which had met the problem earlier. A recurrent network that
# reads a hundred words is, once unrolled, a hundred layers deep. The *long short-term memory*, or LSTM,
# copes by keeping a memory cell $c$ that is not rewritten at each step, only edited:
#
# $$c_t = i_t \odot \tilde c_t + f_t \odot c_{t-1}.$$
#
# Here $\tilde c_t$ is new content, and $\odot$ multiplies entry by entry. The *input gate* $i_t$ and
# the *forget gate* $f_t$ are vectors of numbers between 0 and 1, computed by small sigmoid layers. With
# $i = 0$ and $f = 1$ the cell keeps its value for as long as it likes, and the gradient travels back
# just as far. [Chapter 11](11-sequences.ipynb) measures that.
#
# Now read "layer" for "time step". The old cell is the layer's input $x$. The new content is an
# ordinary layer, $H(x) = \phi(W_H x + b_H)$, with an activation $\phi$; this is the branch that
# earlier chapters called $F$. The two gates get new names, *transform* and *carry*:
#
# $$y = T(x) \odot H(x) + C(x) \odot x,$$
#
# $$T(x) = \sigma(W_T x + b_T), \qquad C(x) = \sigma(W_C x + b_C).$$
#
# That is the general highway layer, with **independent** gates. The papers' experiments all use the
# **coupled** form, $C = 1 - T$, which saves a matrix:
#
# $$y = T \odot H + (1 - T) \odot x = x + T \odot (H - x).$$
#
# Each unit moves a fraction $T$ of the way from its old value to a proposed new one. $T = 1$ is a
# plain layer, and $T = 0$ is a wire. The choice is made afresh for every unit and every example.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    block_diagram(models.highway_mlp(2).body[0], "Coupled: C = 1 − T"),
    block_diagram(
        models.highway_mlp(2, coupled=False).body[0], "Independent: C has its own layer"
    ),
    caption="The branch H is on the left, the gate in the middle and the shortcut on the right. "
    "Unlike a residual block's, this shortcut passes through a multiplication.",
)


# %%
class Highway(nn.Module):
    def __init__(self, width, gate_bias):
        super().__init__()
        self.h = nn.Linear(width, width)
        self.t = nn.Linear(width, width)
        # A negative bias makes the layer start by copying.
        nn.init.constant_(self.t.bias, gate_bias)

    def forward(self, x):
        h, t = torch.tanh(self.h(x)), torch.sigmoid(self.t(x))
        return t * h + (1 - t) * x


theirs = models.highway_mlp(2, activation="tanh").body[0]
ours = Highway(50, gate_bias=-2)
ours.h.load_state_dict(theirs.branch[0].state_dict())
ours.t.load_state_dict(theirs.merge.transform.state_dict())
x = torch.randn(8, 50)
torch.testing.assert_close(ours(x), theirs(x))
print(f"It agrees with skipnb's, and has {probes.count_parameters(ours):,} parameters.")

# %% [markdown]
# Coupling has a price and a benefit. The output always lies between $x$ and $H(x)$, so it cannot grow
# by piling up, as the residual signal did in the [tour](00-tour.ipynb). But the layer cannot write
# without erasing. A residual block, $y = H(x) + x$, needs $T = C = 1$, which only independent gates
# can reach. It is *not* the coupled layer with $T = \tfrac12$, for that halves the shortcut.
#
# ## The Jacobian
#
# Backpropagation multiplies the gradient by each layer's Jacobian, the matrix of derivatives
# $\partial y_i / \partial x_j$. In $y = x + T \odot (H - x)$ the input appears in three roles: as
# itself, inside $H$, and inside $T$. The product rule gives a term for each:
#
# $$\frac{\partial y}{\partial x} = \underbrace{\operatorname{diag}(1 - T)}_{\text{carry}} + \underbrace{\operatorname{diag}(T)\, J_H}_{\text{branch}} + \underbrace{\operatorname{diag}(H - x)\, J_T}_{\text{gate}},$$
#
# where $J_H = \operatorname{diag}(\phi')\, W_H$ and, since $\sigma' = \sigma(1 - \sigma)$,
# $J_T = \operatorname{diag}\big(T \odot (1 - T)\big)\, W_T$. Summaries often stop after two terms, as
# if the gate were a constant. Autograd can referee.


# %%
def jacobian_terms(layer, x):
    h, t = torch.tanh(layer.h(x)), torch.sigmoid(layer.t(x))
    return {
        "carry": torch.diag(1 - t),
        "branch": torch.diag(t * (1 - h**2)) @ layer.h.weight,
        "gate": torch.diag((h - x) * t * (1 - t)) @ layer.t.weight,
    }


x = torch.randn(50, generator=torch.Generator().manual_seed(0))
terms, truth = jacobian_terms(ours, x), torch.func.jacrev(ours)(x)
torch.testing.assert_close(sum(terms.values()), truth)
assert not torch.allclose(terms["carry"] + terms["branch"], truth, atol=1e-3)
print("Three terms agree with autograd. Two do not.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
biases, sizes = np.arange(-10, 6.1, 0.5), {"carry": [], "branch": [], "gate": []}
with torch.random.fork_rng(devices=[]), torch.no_grad():
    torch.manual_seed(0)
    layer, inputs = Highway(50, 0), torch.randn(16, 50)
    for linear in (layer.h, layer.t):
        nn.init.xavier_normal_(linear.weight)
    for bias in biases:
        nn.init.constant_(layer.t.bias, bias)
        batch = torch.vmap(lambda x: jacobian_terms(layer, x))(inputs)
        for name, term in batch.items():
            sizes[name].append((term.square().sum((1, 2)).mean() / 50).sqrt().item())

chart = Chart("The three terms", x="Gate bias", y="Size (the identity has size 1)")
for name, dash in (("carry", "solid"), ("branch", "dash"), ("gate", "dot")):
    chart.line(biases, sizes[name], name, theme.HIGHWAY, dash=dash)
figure(
    chart,
    caption="At the left the Jacobian is the identity; at the right it is a plain layer's. With a "
    "negative bias, the forgotten gate term is about as large as the branch term. Size is the Frobenius "
    "norm over √50, for an untrained layer on standard normal inputs.",
)

# %% [markdown]
# As the gate shuts, the branch and gate terms fade together and leave the identity, so the gradient
# passes through untouched. Notice the cost. The gradients of the layer's *own* weights carry the same
# factor $T$, so a layer that is nearly shut also learns slowly.
#
# ## Changing width
#
# The formula adds $x$ to $H(x)$ entry by entry, so the two must have the same size. Where a network has
# to change width, something must give. One can pad or subsample $x$, as option A did in [chapter
# 1](01-degradation.ipynb). Or one can use a plain layer at that point, and resume the highway after it.
# The papers do the second.

# %%
narrowing = nn.Sequential(
    nn.Linear(784, 50), nn.Tanh(),  # plain: 784 → 50
    *[Highway(50, -2) for _ in range(4)],
    nn.Linear(50, 20), nn.Tanh(),  # plain: 50 → 20
    *[Highway(20, -2) for _ in range(4)],
    nn.Linear(20, 10),
)  # fmt: skip
print(tuple(narrowing(torch.randn(3, 784)).shape))

# %% [markdown]
# Every route through this network crosses the plain layers, so with all its gates shut it is an
# ordinary network with two hidden layers. A few such interruptions do no harm, since a shallow plain
# network trains well. The MNIST networks below have just one, at the input: "depth 100" means one
# plain layer and 99 highway layers, and then the classifier.
#
# ## The gate bias
#
# At the start of training, $W_T x$ is scattered around zero, so the gates sit near $\sigma(b_T)$ and
# the bias $b_T$ decides how much is carried. The direct route through $L$ layers multiplies the
# signal, and the gradient, by about
#
# $$\big(1 - \sigma(b_T)\big)^L = \big(1 + e^{b_T}\big)^{-L} \approx \exp\big(-L\, e^{b_T}\big),$$
#
# where the last step needs $b_T$ well below zero. The route survives while $L\, e^{b_T}$ is not much
# more than 1, that is, while $b_T \lesssim -\ln L$. Each doubling of depth asks for a bias about 0.7
# lower.
#
# > **Predict, then look.** With a bias of −2, each layer carries 88% of its input. Up to what depth
# > will that do? And is there such a thing as too negative?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
grid = experiments.get("highway-bias").evidence()
BIASES = sorted(grid.values("gate_bias"))


def draw_bias(depth, gate_bias):
    runs = grid.where(depth=depth, gate_bias=gate_bias)
    losses, span = runs.curves("train_loss"), (0.005, 9)
    curves = Chart(
        "Training curve",
        x="Epoch",
        y="Training loss",
        log="y",
        x_range=(0.8, 10.2),
        y_range=span,
    )
    curves.seeds(range(1, losses.shape[1] + 1), losses, "highway", theme.HIGHWAY)
    finals = Chart(
        f"Every bias, at depth {depth}", x="Gate bias", y="Final training loss", log="y",
        x_range=(-10.5, 2.5), y_range=span, x_ticks=BIASES,
    )  # fmt: skip
    every = [
        grid.where(depth=depth, gate_bias=bias).final("train_loss") for bias in BIASES
    ]
    finals.seeds(BIASES, np.transpose(every), "", theme.HIGHWAY, marker="circle")
    lost = [
        b for b, losses in zip(BIASES, every, strict=True) if np.isinf(losses).any()
    ]
    finals.points(lost, [6] * len(lost), "a seed diverged", theme.HIGHWAY, marker="x")
    finals.line([gate_bias] * 2, span, "the chosen bias", width=1)
    share = (1 + np.exp(gate_bias)) ** -(depth - 1)
    return [
        f"The direct route starts by keeping about {share:.2g} of the signal. "
        f"{sum(run.diverged for run in runs)} of {len(runs)} runs diverged.",
        curves.level(2.303, "guessing"),
        finals.level(2.303, "guessing"),
    ]


Explorer(
    draw_bias,
    depth=Slider("Depth", DEPTHS, 50),
    gate_bias=Slider("Gate bias", BIASES, -4),
    caption="Increase the depth, and watch the cliff in the second panel move to the left. "
    "ReLU networks, 10,000 digits, one learning rate, three seeds.",
)

# %% [markdown]
# A bias of −2 is fine at 10 and 20 layers. At 50 every seed diverges, and at 100 none learns. The
# rule of thumb put the limit for those two depths near −3.9 and −4.6, and indeed −4 works at 50
# layers and is beginning to strain at 100. At 10 layers even an open gate will do, since a plain
# network of that depth trains well. It may seem odd that a fading route ends in an explosion. But a
# ReLU branch has no bound, so if training enlarges the branches to make up for the loss, every layer
# can multiply the signal. Treat the limit as a guide that depends on the recipe: the paper does
# train 50 layers from −2.
# <!-- leans on: gates-must-start-shut=holds, highway/minus-2-suits-10-and-20, highway/minus-2-diverges-at-50, highway/minus-2-fails-at-100, highway/minus-4-strains-at-100, highway/open-gates-suit-10 -->
#
# The other end has no cliff, only a plateau. With a bias of −10, the training loss is between <data value="highway/plateau-lowest-loss">0.05</data>
# and <data value="highway/plateau-highest-loss">0.06</data> at every depth. That should make you suspicious: such a layer starts about 0.005% open, so
# these are in effect four copies of one shallow network. The shallower networks do better with their
# gates more open: <data value="highway/10-from-minus-2-loss">0.020</data> at 10 layers, from −2. At 50 and 100 layers, in these ten epochs, no bias
# does noticeably better than the plateau. Too high a bias ruins the training, while too low a bias
# merely leaves the depth unused.
# <!-- leans on: highway/only-shallow-beat-plateau -->
#
# ## The depth experiment
#
# To compare two architectures fairly, two things must be equal. The first is **size**. A highway
# layer has two matrices, so it costs about twice as much as a plain layer of the same width. The
# papers therefore set highway layers of width 50, with 5,100 parameters each, against plain layers
# of width 71, with 5,112.
#
# The second is **effort**. Either network can be made to look bad with the wrong learning rate, so
# neither gets one chosen by us. Both get the same random *trials*: a learning rate between 0.0003 and
# 0.3, a momentum between 0.5 and 0.95, a decay of the rate, and ReLU or tanh. A highway trial also
# draws a gate bias between −10 and −1. Each network is then represented by its best trial. "Best"
# means the lowest training loss, because the question is about optimisation. The live version has
# four trials, with ReLU, and four short epochs.
#
# > **Predict, then run.** Which network fits better at 10 layers? Which at 100?

# %%
experiment = experiments.get("highway-depth")
live = experiment.run("live")
table(experiment.summary(live), caption="The best of four trials, on 4,096 digits.")

# %% [markdown]
# At 10 layers there is little to choose between them, and at 100 only one of them learns. But four
# trials are a thin search. The recorded version has 16 trials, half with each activation, and ten epochs over 10,000 digits.
# Since a search is itself a matter of luck, we repeated the whole search five times. That makes <data value="highway/networks-searched">640</data>
# networks.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
@cache
def macs_per_epoch(model, depth):
    """In billions. The backward pass costs about twice the forward pass."""
    network = search.where(model=model, depth=depth)[0].config.build()
    return 3 * probes.count_macs(network, (78 * 128, 784)) / 1e9


arms = {
    (model, depth): search.where(model=model, depth=depth)
    for model in KINDS
    for depth in DEPTHS
}
costs = {arm: macs_per_epoch(*arm) for arm in arms}


def draw_search(depth, activation, by_cost):
    span = (1e-3, 9)
    axis = {"x": "Epoch", "log": "y"}
    if by_cost:
        axis = {"x": "Multiply-adds (billions)", "log": "xy", "x_range": (2, 200)}
        axis["x_ticks"] = (2, 5, 10, 20, 50, 100, 200)
    curves = Chart("The best of each search", y="Training loss", y_range=span, **axis)
    trials = Chart(
        "Every trial",
        x="Learning rate",
        y="Final training loss",
        log="xy",
        y_range=span,
        x_ticks=(0.001, 0.01, 0.1),
    )
    notes = []
    for (model, kind), marker in zip(KINDS.items(), ("x", "circle"), strict=True):
        runs = arms[model, depth].where(
            **({"activation": activation} if activation else {})
        )
        x = np.arange(1, 11) * (costs[model, depth] if by_cost else 1)
        curves.seeds(x, runs.best().curves("train_loss"), kind, theme.colour(kind))
        rates = [run.config.recipe.lr for run in runs]
        trials.points(
            rates, runs.final("train_loss"), kind, theme.colour(kind), marker=marker
        )
        notes.append(
            f"{sum(run.diverged for run in runs)} of {len(runs)} {kind} trials"
        )
    return [
        f"Diverged, and so missing from the second panel: {' and '.join(notes)}.",
        curves,
        trials,
    ]


Explorer(
    draw_search,
    depth=Slider("Depth", DEPTHS, 100),
    activation=Choice("Activation", {"either": None, "ReLU": "relu", "tanh": "tanh"}),
    by_cost=Choice("Loss by", {"epoch": False, "multiply-adds": True}),
    caption="The first panel shows the winners, and the second what they were chosen from. The "
    "best trials lie inside the range of rates, so the search was wide enough.",
)

# %% [markdown]
# Move the depth from 10 to 100, and watch the second panel. The plain network's trough rises,
# narrows, and slides towards small learning rates: the deeper it is, the more gently it must be
# handled, and the less it learns. At 100 layers its best trials leave <data value="highway/plain-100-train">24.0%</data> of the training digits
# wrong. The highway network can still take a rate ten times as high, and its best trials leave <data value="highway/highway-100-train">0.5%</data>
# wrong. What depth changes for it is the bias that it needs: the five winners at 100 layers all
# started between <data value="highway/highest-winning-bias">−6.8</data> and <data value="highway/lowest-winning-bias">−9.5</data>.
# <!-- leans on: depth-hurts-plain-more=holds, highway/highway-takes-tenfold-rate -->
#
# The activations matter, and in opposite ways, which is a reason to search over them. From 20 layers
# on, every plain winner uses tanh. Every highway winner uses ReLU. Had we fixed ReLU for both, as
# the live version does, we would have flattered the highway network.
# <!-- leans on: highway/plain-winners-use-tanh, highway/highway-winners-use-relu -->
#
# Now plot the loss by *multiply-adds*, the number of times that a weight is used ([chapter
# 4](04-bottlenecks.ipynb) counts them). The layers were matched in size (the plain network's input
# layer is somewhat larger), so at any one depth the comparison hardly changes. What changes is the
# comparison across depths: the 100-layer highway network reaches about the same loss as the 10-layer
# one, for six times the arithmetic.
#
# ## Inside a trained network
#
# A hundred layers that train as well as ten may be ten layers and ninety wires. To find out, we
# follow the paper and open up a 50-layer network, trained for 20 epochs on all of MNIST. The paper
# starts its biases at −2. Ours diverge from there, as you saw above, so we trained three seeds from
# −4 and three from −3. One of the latter diverged too. The other five reach a test error near <data value="highway/fifty-layers-test">3%</data>,
# and the explorer shows the first seed of each kind.
# <!-- leans on: highway/minus-2-diverges-at-50, highway/one-from-minus-3-diverges -->
#
# The first explorer describes the network: the bias of each of its 49 × 50 gates, and each gate's
# opening averaged over many digits. The second follows one digit of your choice through it.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
inside = experiments.get("highway-gates").evidence()
# The sample's mean image differs a little from that of all MNIST, which these networks were given.
digits = datasets.load(datasets.Data("mnist-sample", flat=True, test=1024))
STARTS, LAYERS = sorted(inside.values("gate_bias")), range(1, 50)
activity = {
    run.config.options["gate_bias"]: probes.gate_activity(run.model(), digits.test_x)
    for run in inside.where(seed=0)
}


def layer_map(title, values, name, **style):
    chart = Chart(title, x="Highway layer", y="Unit")
    return chart.heatmap(values.T, name, x=LAYERS, y=range(1, 51), **style)


def draw_network(start):
    seen = activity[start]
    return [
        layer_map("Gate biases, less their start", seen["bias"] - start, "change"),
        layer_map(
            "Mean gates, over 1,024 digits", seen["gate"].mean(1), "T", span=(0, 1)
        ),
    ]


Explorer(
    draw_network,
    start=Choice("Starting bias", STARTS),
    caption="One cell is one gate, and the signal runs from left to right. Read the scale of the "
    "first map. In the second, bright means open.",
)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_inside(start, digit, writer):
    seen = activity[start]
    example = (digits.test_y == digit).nonzero()[writer].item()
    gates, outputs = seen["gate"][:, example], seen["output"][:, example]
    picture = Chart.picture(
        "The chosen digit",
        (digits.test_x[example] + digits.mean).view(28, 28).round(decimals=1),
    )
    change = Chart(
        "How much each layer changes it", x="Highway layer", y="‖y − x‖ ÷ ‖x‖"
    )
    change.line(
        LAYERS[1:],
        outputs.diff(dim=0).norm(dim=1) / outputs[:-1].norm(dim=1),
        colour=theme.HIGHWAY,
    )
    return [
        f"For this digit, {(gates > 0.5).float().mean():.1%} of the gates are more than half open, "
        f"and {(gates < 0.1).float().mean():.1%} are less than a tenth open.",
        layer_map("Gates for the chosen digit", gates, "T", span=(0, 1)),
        layer_map("Block outputs for the chosen digit", outputs, "y"),
        picture,
        change,
    ]


Explorer(
    draw_inside,
    start=Choice("Starting bias", STARTS),
    digit=Slider("Digit", range(10), 7),
    writer=Choice("Example", {"first": 0, "second": 1}),
    caption="One digit's passage through the same network. In the output "
    "map, a horizontal stripe is a value being carried from layer to layer. Change the digit, and "
    "see which gates change with it.",
)

# %% [markdown]
# Three things stand out. First, **the biases have hardly moved**: read the scale of the first map.
# Most have drifted down, the direction that the paper reports, but by hundredths at most. A gate
# opens in our networks because of its weights, when $W_T x$ is large enough to outweigh the bias.
# <!-- leans on: biases-fall=negligible, highway/biases-sink-by-hundredths -->
#
# Second, **the gates are sparse and selective**. For any one digit most are nearly shut and a few
# percent are wide open, and they are not the same few from digit to digit. A gate that is bright for
# your digit may be dark in the mean. The gate is acting as a switch that the input throws, not as a
# fixed discount.
#
# Third, **the outputs form stripes**. A unit takes a value and keeps it for ten or twenty layers,
# until some gate opens and overwrites it. These are the highways of the name. The paper finds that
# the outputs change mainly in the first 15 layers or so. We do not: in the last panel, layers all
# along our network make changes of a similar size.
#
# ### Lesions
#
# A picture of gates shows activity, not importance. For importance, break something. A *lesion*
# forces one layer's gates shut, so that it copies its input, and measures what the network then gets
# wrong. Since a shut layer is a wire, this is the same as leaving the layer out:


# %%
@torch.no_grad()
def error_without(network, lesioned, x, y):
    x = network.stem(x)
    for index, layer in enumerate(network.body):
        if index not in lesioned:
            x = layer(x)
    return (network.head(x).argmax(1) != y).float().mean().item()


network = inside.where(gate_bias=-4, seed=0)[0].model()
x, y = digits.train_x[:1000], digits.train_y[:1000]
one_at_a_time = probes.lesion_losses(network, x, y)["error"]
assert error_without(network, {0}, x, y) == one_at_a_time[0]

# %% jupyter={"source_hidden": true} tags=["hide-input"]
lesions = {
    "none": (),
    "layer 1": {0},
    "layer 30": {29},
    "layers 15 to 45": range(14, 45),
    "all 49": range(49),
}
table(
    [
        {"Shut": name, "Error": f"{error_without(network, shut, x, y):.1%}"}
        for name, shut in lesions.items()
    ],
    caption="One network (starting bias −4), on 1,000 of its training digits.",
)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_lesions(start):
    runs = inside.where(gate_bias=start)
    measured = [run.measured["gates"] for run in runs if not run.diverged]
    errors = Chart(
        "One layer shut at a time", x="Highway layer", y="Training error (%)"
    )
    errors.seeds(
        LAYERS,
        [100 * np.array(m["lesion_error"]) for m in measured],
        colour=theme.HIGHWAY,
    )
    intact = 100 * np.mean([m["intact_error"] for m in measured])
    errors.line([1, 49], [intact] * 2, "no layer shut", dash="dot", width=1)
    opening = Chart("How far each layer is open", x="Highway layer", y="Mean gate, T")
    opening.seeds(LAYERS, [m["mean_gate"] for m in measured], colour=theme.HIGHWAY)
    for chart in (errors, opening):
        chart.layout["yaxis"]["rangemode"] = "tozero"
    lost = len(runs) - len(measured)
    note = (
        f"{lost} more diverged, and has no gates to measure."
        if lost
        else "None diverged."
    )
    return [f"{len(measured)} trained networks. {note}", errors, opening]


Explorer(
    draw_lesions,
    start=Choice("Starting bias", STARTS),
    caption="Which layers does the network miss? Note the scale of the error axis. Means and ranges, on "
    "10,000 training digits.",
)

# %% [markdown]
# The network survives every lesion. In the three networks started at −4, the training error is <data value="highway/intact-train">0.4%</data>,
# and no single lesion raises it above <data value="highway/worst-lesion-from-minus-4">5.3%</data>. The two started at −3 use their layers more, and their
# worst lesion gives <data value="highway/worst-lesion-from-minus-3">11.2%</data>. Compare a plain network, in which every layer is a link in the only
# chain. The damage comes early: from −4, shutting one of the first ten layers gives <data value="highway/early-lesion">2.0%</data> on average,
# and one of layers 15 to 45 gives <data value="highway/late-lesion">0.7%</data>. That leans the way of the paper, which concludes that about
# 60% of the layers are idle on MNIST.
# <!-- leans on: early-layers-matter=holds, highway/minus-4-agrees, highway/one-from-minus-3-diverges -->
#
# The table adds two cautions. Layers that are not missed singly are missed together: shut all of 15
# to 45, and the error multiplies several times. And with all 49 shut, the network still gets most
# digits right, on its one plain layer and its classifier. So this network is neither a shallow one
# with a corridor attached nor a chain of fifty essential steps. It is a shallow network with many
# small corrections. The 100-layer winners of the search started with their gates shut much tighter.
# We have not opened them, and they may well be mostly corridor.
#
# ## Convolutional highways
#
# Nothing in the layer needs $H$ and $T$ to be fully connected. Make both 3×3 convolutions, padded to
# keep the image's size, and there is a gate for every channel at every pixel. The authors' 19-layer
# network for CIFAR-10 has three stages, with max-pooling between them. Each stage is one plain
# convolution, which changes the width, and then four or five highway layers. A 1×1 convolution, an
# average over the image and a linear layer finish it.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
convnet = models.highway_convnet()
parts = {
    "plain 3×3, 4 highway; 32 channels at 32×32": [convnet.stem, convnet.body[:4]],
    "plain 3×3, 5 highway; 80 channels at 16×16": [convnet.body[4:10]],
    "plain 3×3, 5 highway; 128 channels at 8×8": [convnet.body[10:]],
    "1×1 to 100 channels, average, linear": [convnet.head],
    "all 19 layers": [convnet],
}
assert probes.count_parameters(convnet) == 2_256_838
table(
    [
        {"Part": part, "Parameters": f"{sum(map(probes.count_parameters, modules)):,}"}
        for part, modules in parts.items()
    ],
    caption=f"This is the released network; the paper gives 2.3 million for its sibling with a fully connected head. One image takes "
    f"{probes.count_macs(convnet, (1, 3, 32, 32)) / 1e6:.0f} million multiply-adds.",
)

# %% [markdown]
# Its recipe runs for 200,000 steps, which needs a GPU. We keep all 19 layers but make them narrow,
# and train on Fashion-MNIST at 14×14. The rival is a plain network, √2 times as wide so that the
# sizes match. Neither has batch normalisation.
#
# > **Predict, then run.** On digits, the plain network was only a little behind at 20 layers. Will gates help
# > here, at 19?

# %%
convolutional = experiments.get("highway-conv")
live_pair = convolutional.run("live")


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def conv_curves(title, runs):
    chart = Chart(
        title, x="Epoch", y="Test error (%)", y_range=(0, 90), x_ticks=range(1, 6)
    )
    for gated, kind in ((False, "plain"), (True, "highway")):
        errors = 100 * runs.where(gated=gated).best().curves("test_error")
        chart.seeds(
            range(1, errors.shape[1] + 1),
            errors,
            kind,
            theme.colour(kind),
            marker="circle",
        )
    return chart


figure(
    conv_curves("Live: one seed, one rate", live_pair),
    conv_curves("Recorded: three seeds, best of three rates", convolutional.evidence()),
    caption="Small 19-layer convolutional networks of equal size. The live pair has 4,096 pictures "
    "and the recorded runs 10,000; their rate is chosen by training loss.",
)

# %% [markdown]
# Do not judge by the live pair. Without normalisation, a plain network of this depth is fragile: with
# one untuned rate it may stall at guessing, as it did on one of our machines, and make the gates look
# miraculous. In the recorded runs, where each side gets a choice of rates, both networks learn, and the
# highway network ends a little ahead: <data value="highway/conv-highway-test">17.9%</data> test error against <data value="highway/conv-plain-test">19.6%</data>. Three seeds are too few to be
# sure of so small a gap, and the ledger calls it inconclusive. This search was also thin: ReLU only,
# and three rates, with half of the winners at an end of the range.
# <!-- leans on: gates-help-convolutions=inconclusive, highway/half-of-conv-winners-at-an-end -->
#
# ## Paper beside ours
#
# The paper's depth experiment gives each network 100 trials on MNIST, and reports training loss
# only. Ours has 16 trials, a sixth of the digits and ten epochs. The comparisons below were fixed
# before the recorded runs. A run that diverged is left out and counted, except in the claim about the
# starting bias. That one asks whether a network trains at all, so there such a run is 100% wrong.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("02-highway"))

# %% [markdown]
# The central result replicates: depth hurts the plain network far more. Two stronger statements are
# left open. Our ratio at 100 layers is <data value="highway/loss-ratio-at-100">63</data>, with an interval that reaches well to either side of the
# paper's 100. And we cannot certify that depth costs the highway network less than one point of
# error. In four of our five searches it costs under a tenth of a point; in the fifth, whose only
# fast ReLU trials drew biases too high for 100 layers, it costs <data value="highway/worst-search-points">1.8</data> points. We report the test that
# we fixed in advance. A wider search would probably settle both.
# <!-- leans on: depth-hurts-plain-more=holds, highway-hundredfold=inconclusive, highway-depth-independent=inconclusive, highway/depth-is-free-in-four-searches -->
#
# The two claims about trained gates were fixed on the networks started at −3, as nearest to the
# paper's. One seed diverged, so both verdicts rest on the other two. Early lesions do cost more. The
# biases fall, but by a negligible amount. The three networks started at −4 agree on both, but we
# looked at those afterwards, so they earn no verdict.
# <!-- leans on: early-layers-matter=holds, biases-fall=negligible, highway/one-from-minus-3-diverges, highway/minus-4-agrees -->
#
# ## What the evidence does not show
#
# - **That depth helps.** MNIST does not need 100 layers. The experiment shows that gates make depth
#   *far less harmful*, which is a claim about optimisation.
#   <!-- leans on: depth-hurts-plain-more=holds, highway-depth-independent=inconclusive -->
# - **That the gate has to be learned.** Our highway networks differ from the plain ones both in having
#   a learned gate and in starting close to the identity. A constant gate would have only the second of
#   these (exercise 6, and [chapter 10](10-gates-revisited.ipynb)).
# - **That coupled gates are better than independent ones.** The two highway papers tried only coupled
#   gates, and so did this chapter's runs. [Chapter 10](10-gates-revisited.ipynb) tries both.
# - **That idle layers are free.** A shut gate discards the branch's result after it has been computed.
#   The multiply-adds are spent either way, though [chapter 10](10-gates-revisited.ipynb) tries to save
#   them.
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/02-highway.ipynb).
#
# **1. Derive, then code.** Find the Jacobian of the layer with independent gates,
# $y = T \odot H + C \odot x$, where $H$ uses tanh and $C = \sigma(W_C x + b_C)$. You are given the
# vectors `x`, `h`, `t` and `c`, and the three weight matrices.


# %%
def independent_jacobian(x, h, t, c, w_h, w_t, w_c):
    return ...


check(independent_jacobian)

# %% [markdown]
# **2. Derive, then code.** Return the gate bias at which the direct route through `layers` layers
# keeps exactly `share` of the signal, taking $W_T = 0$.


# %%
def bias_for(layers, share):
    return ...


check(bias_for)

# %% [markdown]
# **3. Code.** Return the width of the plain layer whose number of parameters, biases included, is
# nearest to that of a coupled highway layer of the given width.


# %%
def plain_width(highway_width):
    return ...


check(plain_width)

# %% [markdown]
# **4. Derive.** Show that in a coupled network with $H = \tanh(\cdot)$, an input with entries in
# $[-1, 1]$ stays in that range at any depth. Does the same hold with independent gates? And does the
# argument protect a coupled network that uses ReLU?
#
# **5. Experiment.** Shut the layers of the trained 50-layer network cumulatively: first the one that
# is missed least, then the next, and so on. How many can go before the error doubles? Use training
# digits to choose the order, and test digits to judge it.
#
# **6. Experiment.** Does the gate need to look at its input? Train a 50-layer highway network with a
# bias of −4. Then train one whose gates are constant: set every $W_T$ to zero, and freeze $W_T$ and
# $b_T$. Compare their training losses, with each other and with that of a network with no highway
# layers at all.
#
# ## References
#
# Highway networks are from Srivastava, Greff and Schmidhuber: an extended abstract (2015a), and the
# full paper (2015b), whose results we quote. The LSTM is from Hochreiter and Schmidhuber (1997), and
# its forget gate from Gers, Schmidhuber and Cummins (2000). Details are in the
# [references](book/references.md).
