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
# [Chapter 1](01-degradation.ipynb) found that a deep plain network would do well if only its spare
# layers would copy their input. A *highway* layer makes copying easy. It has a *gate*, and when the gate
# is shut the input passes straight through. Start the gates nearly shut, and a hundred layers train almost
# as readily as ten.
#
# In this chapter you will build a highway network, and work out how far shut its gates must start. Then
# you will look inside a trained one, to see what its layers are doing.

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
from skipnb import experiments, models, probes
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Explorer,
    Slider,
    block_diagram,
    error_curves,
    figure,
    ledger,
    network_diagram,
    predictions,
    theme,
)

search = experiments.get("highway-depth").evidence()
DEPTHS = search.values("depth")
LOSS = {"y": "Training loss", "y_range": (1e-3, 9)}


def draw_depth(depth):
    best = Chart("At its best settings", x="Epoch", log="y", **LOSS)
    every = Chart("Every setting tried", x="Learning rate", log="xy", **LOSS)
    for kind, marker in (("highway", "circle"), ("plain", "x")):
        runs, colour = (
            search.where(model=f"{kind}_mlp", depth=depth),
            theme.colour(kind),
        )
        best.seeds(range(1, 11), runs.best().curves("train_loss"), kind, colour)
        rates = [run.config.recipe.lr for run in runs]
        every.points(rates, runs.final("train_loss"), kind, colour, marker=marker)
    return best.level(2.303, "guessing"), every


Explorer(
    draw_depth,
    depth=Slider("Depth", DEPTHS, 100),
    caption="Slide from 10 layers to 100: the plain network's curve lifts far more. Each network was tried "
    "with many random settings, on 10,000 MNIST digits, and that search was made five times. The first panel "
    "has the five winners. The second has every trial that did not overflow; those in its top row only guess.",
)

# %% [markdown]
# At 10 layers both networks learn nearly every training digit. Going on to 100 multiplies the plain network's loss by
# about <data value="highway/plain-loss-growth">80</data>, and the highway network's by <data value="highway/highway-loss-growth">5</data>.
# <!-- leans on: depth-hurts-plain-more=holds, highway/both-fit-at-10 -->
#
# This is our version of the main experiment of Srivastava, Greff and Schmidhuber (2015b), "the paper"
# in this chapter. At 100 layers, their highway network's training loss was over a hundred times lower
# than the plain one's (MNIST, the best of 100 trials each). They proposed the layer in May 2015, seven
# months before ResNet.
#
# ## The layer
#
# Take one unit, which holds the value $x = 2$. An ordinary layer, $H$, proposes to replace it with 10.
# A gate $T$, between 0 and 1, decides how far to go:
#
# $$y = T \cdot H + (1 - T) \cdot x.$$
#
# With $T = 1$ the output is 10, as in a plain layer. With $T = 0$ it is 2, and the layer is a wire. With
# $T = 0.25$ it is 4, a quarter of the way.
#
# A highway layer does this for every unit, and *computes* each gate from the input:
#
# $$H(x) = \phi(W_H x + b_H), \qquad T(x) = \sigma(W_T x + b_T), \qquad y = T \odot H + (1 - T) \odot x.$$
#
# Here $\phi$ is an activation, $\sigma$ is the sigmoid, and $\odot$ multiplies entry by entry. $T$ is the
# *transform gate*, and $H$ is the branch that chapter 1 called $F$. (There, $H$ was the whole block. We follow each paper.) The factor $1 - T$ is the *carry
# gate*, $C$. The two are *coupled*: to write something new, a unit must erase as much of the old.
#
# The design is borrowed from the *long short-term memory*, or LSTM, which uses gates to carry a value
# through many steps of time ([chapter 11](11-sequences.ipynb)). Read "layer" for "time step", and you
# have a highway.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    block_diagram(
        models.highway_mlp(2, activation="tanh").body[0], "One highway layer"
    ),
    network_diagram(models.highway_mlp(20), (784,), "A 20-layer network"),
    caption="In the layer, the branch H is on the left, the gate in the middle and the shortcut on the "
    "right. Unlike a residual block's, this shortcut passes through a multiplication. In the network, "
    "each bar under an arc is one such layer.",
)

# %% [markdown]
# ## Build it
#
# The formula mixes $x$ and $H(x)$ entry by entry, so a highway layer cannot change the width. The
# network therefore opens with one plain layer, from 784 pixels to 50 units. "Depth 50" means that
# layer and 49 highway layers, followed by the classifier.

# %%
import torch
from skipnb import datasets, training
from torch import nn

torch.set_num_threads(1)  # these networks are too small to gain from a second thread


def dense(inputs, outputs, bias=0.0):
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_normal_(layer.weight)
    nn.init.constant_(layer.bias, bias)
    return layer


class Highway(nn.Module):
    def __init__(self, width, gate_bias):
        super().__init__()
        self.h = dense(width, width)
        self.t = dense(width, width, gate_bias)  # a negative bias starts the gate shut

    def forward(self, x):
        h, t = torch.tanh(self.h(x)), torch.sigmoid(self.t(x))
        return t * h + (1 - t) * x


class HighwayNetwork(nn.Module):
    def __init__(self, depth, gate_bias, width=50):
        super().__init__()
        self.stem = nn.Sequential(dense(784, width), nn.Tanh())
        self.body = nn.Sequential(
            *(Highway(width, gate_bias) for _ in range(depth - 1))
        )
        self.head = dense(width, 10)

    def forward(self, x):  # (N, 784) -> (N, 10)
        return self.head(self.body(self.stem(x)))


# %% [markdown]
# `training.fit` is chapter 1's loop, and a `Recipe` holds its settings. We train the same 50 layers
# twice. The only difference is the *gate bias*, $b_T$, that they start from.
#
# > **Predict, then run.** A bias of 0 starts each gate half open. A bias of −4 starts it about one
# > fiftieth open. Which network learns?

# %%
sample = datasets.Data("mnist-sample", flat=True)
digits = datasets.load(sample)
recipe = training.Recipe(epochs=4, lr=0.03, schedule="one-cycle")

networks, learned = {}, {}
for bias in (0, -4):
    torch.manual_seed(0)
    networks[bias] = HighwayNetwork(50, bias)
    learned[bias] = training.fit(networks[bias], digits, recipe)

# %%
lines = {"bias 0": (learned[0], theme.HIGHWAY, "dot")}
lines["bias −4"] = learned[-4], theme.HIGHWAY
figure(
    *error_curves(lines, y_range=(0, 95)),
    predictions(networks[0], sample, "What it answers, started from bias 0"),
    predictions(networks[-4], sample, "What it answers, started from bias −4"),
    caption="Your two networks, on 4,096 digits. Below are the first ten test digits, with each answer "
    "and its probability; a frame marks a mistake.",
)

# %% [markdown]
# Having gates is not enough. In a deep network, they must start shut.
#
# ## The gate bias
#
# How far shut? Follow the *direct route*: the path that takes every shortcut and no branch. Each layer multiplies it
# by $1 - T$. At the start of training $W_T x$ is scattered around zero, so $T$ is near $\sigma(b_T)$.
#
# With a bias of 0, each of your 49 layers passes on one half, and $2^{-49}$ is nothing. With a bias of
# −4, each passes on 0.982, and $0.982^{49} \approx 0.41$. In general, $L$ layers keep
#
# $$\big(1 - \sigma(b_T)\big)^L = \big(1 + e^{b_T}\big)^{-L} \approx \exp\big(-L\, e^{b_T}\big),$$
#
# where the last step needs $b_T$ well below zero. The route survives while $L\, e^{b_T}$ is not much more
# than 1. That gives a rule of thumb:
#
# $$b_T \lesssim -\ln L.$$
#
# The next figure tests it, on networks with ReLU in place of your tanh. Once the direct route is lost, the branches alone
# set the signal's size. ReLU has no upper bound, so such a run can *diverge*:
# its numbers grow until they overflow.
#
# > **Predict, then look.** Up to what depth will a bias of −2 do? And can a bias be too negative?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
grid = experiments.get("highway-bias").evidence()


def draw_bias(depth, gate_bias):
    curves = Chart("Every seed's curve", x="Epoch", log="y", x_range=(0, 11), **LOSS)
    for losses in grid.where(depth=depth, gate_bias=gate_bias).curves("train_loss"):
        epochs = range(1, len(losses) + 1)
        curves.line(epochs, losses, "", theme.HIGHWAY, marker="circle", width=1)
    ticks = grid.values("gate_bias")
    finals = Chart(
        "Every bias, at the end", x="Gate bias", log="y", x_ticks=ticks, **LOSS
    )
    runs = grid.where(depth=depth)
    biases = np.array([run.config.options["gate_bias"] for run in runs])
    lost = biases[[run.diverged for run in runs]]
    finals.points(biases, runs.final("train_loss"), "a seed", theme.HIGHWAY)
    finals.points(lost, [6] * len(lost), "diverged", theme.HIGHWAY, marker="x")
    finals.line([-np.log(depth)] * 2, LOSS["y_range"], "the rule", dash="dash", width=1)
    count = f"From this bias, {sum(lost == gate_bias)} of {sum(biases == gate_bias)}"
    note = f"{count} runs diverged. A curve stops where its loss overflows."
    return note, curves.level(2.303, "guessing"), finals.level(2.303, "")


Explorer(
    draw_bias,
    depth=Slider("Depth", DEPTHS, 50),
    gate_bias=Slider("Gate bias", sorted(grid.values("gate_bias")), -4),
    caption="Start at 10 layers, and increase the depth. A cliff appears in the second panel, and moves left. Beyond "
    "it, runs diverge, which a cross at the top marks, or stay at guessing. At 20 layers a few still get through. ReLU networks on 10,000 digits, with one learning rate.",
)

# %% [markdown]
# At 10 layers every bias works, and open gates fit best. A bias of −2 is still fine at 20 layers, and fails at 50 and 100. The rule puts the limit for those
# two near −3.9 and −4.6. Indeed −4 works at 50 layers, and begins to strain at 100. Treat the rule as a
# guide. It is too cautious at 20 layers, and the paper even trains 50 from −2, with its own recipe.
# <!-- leans on: gates-must-start-shut=holds, highway/open-gates-suit-10, highway/minus-2-suits-10-and-20, highway/minus-2-fails-at-50-and-100, highway/minus-4-strains-at-100 -->
#
# On the negative side there is no cliff, only a plateau. From −10, every depth ends at nearly the same
# loss. That should make you suspicious. Those gates are almost sealed, so each network is in effect its
# one plain layer. (That layer fits far better with a tuned recipe, as you will see.) **In a deep network, too high a bias ruins the training. Too low a bias leaves the depth unused.**
# <!-- leans on: highway/plateau-is-level -->
#
# ## The gradient through a gate
#
# Backpropagation multiplies the gradient by each layer's *Jacobian*, the matrix of derivatives
# $\partial y_i / \partial x_j$. Write the layer as $y = x + T \odot (H - x)$. The input appears in three
# roles: as itself, inside $H$, and inside $T$. The product rule gives a term for each:
#
# $$\frac{\partial y}{\partial x} = \underbrace{\operatorname{diag}(1 - T)}_{\text{carry}} + \underbrace{\operatorname{diag}(T)\, J_H}_{\text{branch}} + \underbrace{\operatorname{diag}(H - x)\, J_T}_{\text{gate}}.$$
#
# Here $J_H = \operatorname{diag}(\phi')\, W_H$. Since $\sigma' = \sigma(1 - \sigma)$, the gate has
# $J_T = \operatorname{diag}\big(T \odot (1 - T)\big)\, W_T$. Many summaries stop after two terms, as if
# the gate were a constant. Autograd can referee.


# %%
def jacobian_terms(layer, x):
    h, t = torch.tanh(layer.h(x)), torch.sigmoid(layer.t(x))
    return {
        "carry": torch.diag(1 - t),
        "branch": torch.diag(t * (1 - h**2)) @ layer.h.weight,
        "gate": torch.diag((h - x) * t * (1 - t)) @ layer.t.weight,
    }


print("The size of each term, where the identity matrix has size 1:")
for start in (4, 0, -4):
    torch.manual_seed(0)
    layer, vector = Highway(50, start), torch.randn(50)
    terms = jacobian_terms(layer, vector)
    torch.testing.assert_close(sum(terms.values()), torch.func.jacrev(layer)(vector))
    sizes = (f"{name} {term.norm() / 50**0.5:.2f}" for name, term in terms.items())
    print(f"bias {start:>2}:", ", ".join(sizes))

# %% [markdown]
# The three terms add up to autograd's answer. With an open gate, the branch term dominates, as in a
# plain layer. With a shut gate only the carry is left, so the gradient passes through untouched.
#
# Notice the cost. The gradients of the layer's *own* weights carry the same small factor $T$. So a
# layer that is nearly shut also learns slowly.
#
# ## A fair race
#
# The opening figure compares two architectures, and such a comparison is easy to rig. Two things must be
# equal.
#
# The first is **size**. A highway layer has two matrices, so it costs twice as much as a plain layer of
# the same width. The paper therefore sets highway layers of width 50 against plain layers of width 71.
#
# The second is **effort**. Any network looks bad at the wrong learning rate. So each gets the same
# *trials*, and is judged by its best. Here is a search in miniature.


# %%
def plain_network(depth, width=71):
    layers = [dense(784, width), nn.Tanh()]
    for _ in range(depth - 1):
        layers += [dense(width, width), nn.Tanh()]
    return nn.Sequential(*layers, dense(width, 10))


def trial(build, rate):
    torch.manual_seed(0)
    brief = training.Recipe(epochs=2, lr=rate, schedule="one-cycle")
    return training.fit(build(), digits, brief, progress=False)["train_loss"][-1]


runners = {
    "plain-50": lambda: plain_network(50),
    "highway-50": lambda: HighwayNetwork(50, gate_bias=-4),
}
for name, build in runners.items():
    results = (f"{trial(build, rate):.2f} at {rate}" for rate in (0.003, 0.03, 0.3))
    print(f"{name:>10} has a loss of", ", ".join(results))

# %% [markdown]
# The two networks want different rates, so any single rate would have been unfair to one of them. The
# opening figure's trials also draw a momentum, a decay of the rate, ReLU or tanh, and a gate bias between
# −10 and −1.
#
# Go back to its second panel, and follow the lowest crosses as the depth grows. The deeper a plain
# network is, the more gently it must be trained, and the less it learns. At 100 layers its best trials
# leave <data value="highway/plain-100-train">16.2%</data> of the training digits wrong. The highway network can take a rate ten times as high, and its
# best trials leave <data value="highway/highway-100-train">0.4%</data> wrong.
# <!-- leans on: depth-hurts-plain-more=holds, highway/highway-takes-tenfold-rate -->
#
# The activation mattered too. The deep plain networks do best with tanh, and the highway networks nearly
# always with ReLU. Had we fixed ReLU for both, we would have flattered the highway.
# <!-- leans on: highway/plain-winners-use-tanh, highway/one-highway-winner-uses-tanh -->
#
# ## Do the layers do anything?
#
# A hundred layers that train well may be one layer and ninety-nine wires. So the race needs a third
# runner: the same network with no highway layers at all, given the same search.

# %%
fits = Chart("The best fit of each search", x="Training loss", y="", log="x")
gating = Chart("How far the winners' gates are open", x="Mean gate (%)", y="")

alone = experiments.get("highway-one-layer").evidence().best()
fits.row("one layer", alone.final("train_loss"), theme.NEUTRAL)
gating.row("one layer", [])
for depth in DEPTHS:
    winners = search.where(model="highway_mlp", depth=depth).best()
    means = [100 * np.mean(run.measured["openings"]["mean_gate"]) for run in winners]
    fits.row(f"highway-{depth}", winners.final("train_loss"), theme.HIGHWAY)
    gating.row(f"highway-{depth}", means, theme.HIGHWAY)
winners = search.where(model="plain_mlp", depth=100).best()
fits.row("plain-100", winners.final("train_loss"), theme.PLAIN)
figure(
    fits,
    gating.row("plain-100", []),
    caption="Look for a row that is clearly to the left of one layer's. A dot is the "
    "winner of one search. The first and last networks have no gates.",
)

# %% [markdown]
# No depth clearly beats the single layer, and the deepest is worse. One layer reaches a loss of <data value="highway/one-layer-loss">0.003</data>, and a hundred highway layers only
# <data value="highway/highway-100-loss">0.017</data>. Their test errors are within half a point. These digits do not need depth, so the experiment shows
# that **in a highway network, depth is nearly harmless**. It does not show that it is useful.
# [Chapter 10](10-gates-revisited.ipynb) does that, on a task that needs depth.
# <!-- leans on: highway-100-beats-one-layer=reversed, highway-10-beats-one-layer=inconclusive, highway/test-errors-agree -->
#
# The second panel shows which deep networks won the search. The winners' gates are <data value="highway/open-at-10">11%</data> open at 10 layers, and
# <data value="highway/open-at-100">2%</data> open at 100. The more layers there are, the less each one does. The search chose their starting
# biases, so the gates may simply have started that way.
#
# Little is not nothing, though. To see what a nearly shut layer does, read its gates. Here are those of your
# own network.


# %%
@torch.no_grad()
def gates_of(network, x):
    x, gates = network.stem(x), []
    for layer in network.body:
        gates.append(torch.sigmoid(layer.t(x)))
        x = layer(x)
    return torch.stack(gates)  # (layers, N, width)


gates = gates_of(networks[-4], digits.test_x)
print(f"The mean gate is {gates.mean():.3f} open, and the widest {gates.max():.2f}.")

# %% [markdown]
# After four short epochs they are still nearly shut. They need not stay so. The next figure
# follows one digit through a 50-layer network that uses ReLU, and had 20 epochs on all 60,000 digits. The code calls it `trained`.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
inside = experiments.get("highway-gates")
trained = inside.recorded("laptop").where(gate_bias=-4, seed=0)[0].model()
seen, LAYERS = probes.gate_activity(trained, digits.test_x), range(1, 50)


def layer_map(title, values, name, **style):
    chart = Chart(title, x="Highway layer", y="Unit")
    return chart.heatmap(values.T, name, x=LAYERS, y=range(1, 51), **style)


def draw_inside(digit):
    example = (digits.test_y == digit).nonzero()[0].item()
    opened, outputs = seen["gate"][:, example], seen["output"][:, example]
    pixels = (digits.test_x[example] + digits.mean).view(28, 28).round(decimals=1)
    return [
        f"{(opened > 0.5).float().mean():.1%} of its gates are more than half open.",
        Chart.picture("The digit", pixels),
        layer_map("Its gates", opened, "T", span=(0, 1)),
        layer_map("Each layer's output", outputs, "y"),
        layer_map("All digits' mean gates", seen["gate"].mean(1), "T", span=(0, 1)),
    ]


Explorer(
    draw_inside,
    digit=Slider("Digit", range(10), 7),
    caption="One cell is one unit of one layer, and the signal runs from left to right. A bright gate "
    "is open. Change the digit, and see which gates change with it. The network started from bias −4.",
)

# %% [markdown]
# **The gates are sparse, and they depend on the input.** For any one digit most are shut and a few are
# wide open. They are not the same few from digit to digit. In the last panel, their mean over all digits, hardly any gate is bright. A gate is a switch that the input throws.
#
# **The outputs form stripes.** A unit takes a value and keeps it for many layers, until some gate opens
# and overwrites it. These are the highways of the name.
#
# The gates open through their weights, not their biases. The paper reports that most biases fall further
# in training. Ours fall too, but by a negligible amount.
# <!-- leans on: biases-fall=negligible, highway/biases-sink -->
#
# ### Lesions
#
# A picture of gates shows activity. To learn about importance, break something. A *lesion* forces one
# layer's gates shut. A shut layer is a wire, so this is the same as leaving the layer out.


# %%
@torch.no_grad()
def error_without(network, shut):
    x = network.stem(digits.train_x)
    for number, layer in enumerate(network.body, 1):
        if number not in shut:
            x = layer(x)
    return (network.head(x).argmax(1) != digits.train_y).float().mean().item()


lesions = {"nothing": [], "layer 1": [1], "layer 30": [30]}
lesions |= {"layers 15 to 45": range(15, 46), "all 49": range(1, 50)}
for name, shut in lesions.items():
    print(f"With {name} shut: {error_without(trained, shut):.1%} wrong")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
measured = [run.measured["gates"] for run in inside.evidence() if not run.diverged]
errors = Chart("One layer shut at a time", x="Highway layer", y="Training error (%)")
opening = Chart("How far each layer is open", x="Highway layer", y="Mean gate (%)")
for panel, name in ((errors, "lesion_error"), (opening, "mean_gate")):
    panel.seeds(LAYERS, [100 * np.array(m[name]) for m in measured], "", theme.HIGHWAY)
figure(
    errors.level(100 * np.mean([m["intact_error"] for m in measured]), ""),
    opening.level(100 / (1 + np.exp(4)), "σ(−4)"),
    caption="Which layers does a network miss? The first panel's dotted line is the "
    f"intact error, and the second's is about where the gates started. {len(measured)} networks trained like that one, "
    "not counting any that diverged, scored on 10,000 of their training digits.",
)

# %% [markdown]
# The network survives every single lesion, where a plain network would lose a link of its only chain.
# Now and then a network depends on one late layer, but on average the early ones matter most. Shutting one of the first ten gives <data value="highway/early-lesion">1.9%</data> error on average, and one of
# layers 15 to 45 gives <data value="highway/late-lesion">0.8%</data>, against <data value="highway/intact">0.5%</data> intact. The paper finds the same, and calls about 60% of the layers idle on MNIST.
# <!-- leans on: early-layers-matter=holds, highway/a-late-layer-can-matter -->
#
# But layers that are not missed singly are missed together, as your cell shows. So this network is not a
# chain of fifty essential steps, and not one layer with a corridor attached. It has spread its work
# over a few early layers and many small corrections. It has come to rely on them, though the task does not need them.
#
# ## Highways on images
#
# Make $H$ and $T$ convolutions, and there is a gate for every channel at every pixel. Plain layers
# change the width between the stages.


# %%
class ConvHighway(Highway):
    def __init__(self, channels, gate_bias):
        super().__init__(channels, gate_bias)
        self.h = nn.Conv2d(channels, channels, 3, padding=1)
        self.t = nn.Conv2d(channels, channels, 3, padding=1)
        nn.init.constant_(self.t.bias, gate_bias)


print(ConvHighway(32, gate_bias=-2)(torch.zeros(1, 32, 16, 16)).shape)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    network_diagram(models.highway_convnet(), (3, 32, 32), "A highway for CIFAR-10"),
    caption="The authors' 19-layer network. A transition pools, then widens. The head holds the last two layers.",
)

# %% [markdown]
# On CIFAR-10, the paper's 19-layer highway network reached 7.54% test error. The best thin plain network
# of that depth had reached 8.39%, and had needed a second network to teach it. Our own miniature, on
# Fashion-MNIST, leans the same way, but three seeds cannot confirm so small a gap.
# <!-- leans on: gates-help-convolutions=inconclusive, highway/conv-highway-leads -->
#
# Seven months later, ResNet-110 reached 6.43% with no gates at all. (Both figures are the best of five
# runs, with augmentation. The ResNet also had batch norm.) Write a highway layer with both its gates, $y = T \odot H + C \odot x$. A residual
# block, $y = H + x$, is the case $T = C = 1$. Coupled gates can never reach that setting, since to open the
# branch they must close the shortcut. [Chapter 3](03-residual-algebra.ipynb) shows what that costs.
#
# ## The claims
#
# Our search has <data value="highway/trials">32</data> trials where the paper's has 100, and a sixth of its digits. That is enough for the
# central result: at 100 layers, the highway network's training error is within a point of its error at 10. Its
# loss is <data value="highway/lead-at-100">35</data> times lower than the plain network's, and five searches can neither confirm nor exclude the paper's
# factor of a hundred. The cards below leave out runs that diverged, and say how many. The one that compares biases of −8
# and −2 is the exception: it counts such a run as 100% wrong.
# <!-- leans on: depth-hurts-plain-more=holds, highway-hundredfold=inconclusive, highway-depth-independent=holds -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("02-highway"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That the gate has to be learned.** Our highway networks have a learned gate, and they also start
#   close to the identity. A constant gate would have only the second of these (exercise 6).
# - **That coupled gates are best.** The carry gate could have weights of its own (exercise 1). The paper
#   tried only coupled gates. [Chapter 10](10-gates-revisited.ipynb) tries others.
# - **That the last small cost of depth is unavoidable.** Good settings are rarer at depth. Of all five searches, <data value="highway/good-trials-at-10">23</data> trials ended
#   below a loss of 0.05 at 10 layers, and <data value="highway/good-trials-at-100">11</data> at 100. A longer search might close the gap.
# - **That idle layers are free.** A shut gate discards the branch's result after it has been computed.
#
# ## What to remember
#
# 1. **A highway layer blends its input with a proposal:** $y = T \odot H + (1 - T) \odot x$. A shut gate
#    makes it a wire, for the signal and for the gradient.
# 2. **In a deep network the gates must start shut,** and the deeper, the more so: $b_T \lesssim -\ln L$.
# 3. **Gates take away most of the cost of depth.** Whether depth then helps depends on the task, so always
#    race against a shallow network too.
# 4. **Trained gates are sparse and depend on the input.** Most layers make small corrections, and the network
#    survives the loss of any one.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>What does a highway layer compute when T = 0?</summary>
# <p>Its input, unchanged. The gradient passes back unchanged too.</p></details>
#
# <details class="skipnb-question"><summary>You make a highway network ten times as deep. How should the gate bias change?</summary>
# <p>It should fall by about ln 10, which is 2.3.</p></details>
#
# <details class="skipnb-question"><summary>A 100-layer highway network trains well. Does it use 100 layers?</summary>
# <p>Not necessarily. With its gates shut it is a shallow network, so compare it with one.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-02-highway.ipynb).
#
# **1. Derive, then code.** With *independent* gates, the layer is $y = T \odot H + C \odot x$, where
# $C = \sigma(W_C x + b_C)$ has weights of its own. Find its Jacobian, if $H$ uses tanh. You are given the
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
