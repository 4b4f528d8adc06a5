# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. Degradation
#
# **Why does a deeper plain network fit its *training* set worse?**
#
# Add layers to a network and you give it more parameters and more ways to combine them. You might
# fear that it will overfit. You would not expect it to get worse at the examples it is trained on.
# Yet here is what happens when we train convolutional networks of four depths to classify the small
# photographs of CIFAR-10.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import copy
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from skipnb import compare, datasets, experiments, models, probes, training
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
from torch.nn.functional import cosine_similarity, cross_entropy, pad, relu
from torch.nn.utils import parameters_to_vector, vector_to_parameters

torch.set_num_threads(1)  # these networks are too small to gain from a second thread
cifar = experiments.get("degradation").evidence()
DEPTHS = cifar.values("depth")
KINDS = {"none": "plain", "A": "residual"}  # by their shortcut


def error_by_depth(title, metric):
    chart = Chart(
        title, x="Depth (layers)", y="Error (%)", y_range=(0, 80), x_ticks=DEPTHS
    )
    for shortcut, kind in KINDS.items():
        errors = [
            100 * cifar.where(depth=d, shortcut=shortcut).final(metric) for d in DEPTHS
        ]
        chart.seeds(
            DEPTHS, np.transpose(errors), kind, theme.colour(kind), marker="circle"
        )
    return chart


figure(
    error_by_depth("On the training images", "train_error"),
    error_by_depth("On the test images", "test_error"),
    caption="Look at the left panel first: the plain network's error on its own training images "
    "rises with depth, and the residual network's falls. Means and ranges of three seeds; 20,000 "
    "CIFAR-10 images at 16×16, 15 epochs. Guessing would give 90%.",
)

# %% [markdown]
# With 8 layers, the *plain* network, an ordinary stack of layers, gets <data value="degradation/plain-8-train">25.0%</data> of its training images
# wrong. With 20 it is no better, and with 56 it gets <data value="degradation/plain-56-train">60.8%</data> wrong. He, Zhang, Ren and Sun (2015a)
# named this **degradation**. The *residual* network has exactly the same parameters, plus a wire
# around every two layers, and at 56 layers its training error is <data value="degradation/resnet-56-train">0.7%</data>.
# <!-- leans on: degradation=holds, shortcuts-help=holds -->
#
# This chapter is a detective story. There are four obvious suspects: overfitting, vanishing gradients,
# a lack of capacity, and a badly chosen training recipe. We will test each one, then look at what is
# left. The whole notebook runs in about a minute.
#
# ## The two networks
#
# Both networks are chains of blocks, and in both the block's *branch* $F$ is two 3×3 convolutions. Each
# convolution is followed by *batch normalisation*, or *batch norm*, which shifts and scales every
# channel to mean 0 and variance 1 over the batch, then applies a learned scale $\gamma$ and shift
# $\beta$. (A trained network runs in *evaluation mode*, where it uses *running statistics*, averages
# kept during training, in place of the batch's.) The two blocks differ by one addition:
#
# $$\text{plain: } y = \mathrm{ReLU}\big(F(x)\big), \qquad \text{residual: } y = \mathrm{ReLU}\big(F(x) + x\big).$$

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    block_diagram(models.cifar_resnet(8, shortcut="none").body[0], "Plain block"),
    block_diagram(models.cifar_resnet(8).body[0], "Residual block"),
    caption="The same layers and the same parameters. The shortcut is only a wire.",
)

# %% [markdown]
# A network starts with one convolution, the *stem*. Three *stages* of $n$ blocks follow, and then the
# *head*: an average over the image, which feeds one linear layer. That makes $6n + 2$ layers with
# weights, hence depths such as 8, 20 and 56. A residual network is a *ResNet*, and ResNet-20 has 20
# layers. Its *width* is the number of channels in the first stage: 16 in the paper, and usually 8 in
# our runs. The second and third stages open by halving the image's side and doubling the channels.
# There $x$ no longer has the shape of $F(x)$, so the shortcut keeps every other pixel and pads the new
# channels with zeros. The paper calls this *option A*. Here is the block in full, checked against the
# one in `skipnb`:


# %%
class BasicBlock(nn.Module):
    def __init__(self, inputs, outputs, residual):
        super().__init__()
        self.residual, self.new_channels = residual, outputs - inputs
        self.stride = 2 if self.new_channels else 1
        self.branch = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, self.stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, x):
        y = self.branch(x)
        if self.residual:
            kept = x[:, :, :: self.stride, :: self.stride]
            y = y + pad(kept, (0, 0, 0, 0, 0, self.new_channels))
        return relu(y)


x = torch.randn(4, 16, 8, 8)
for shortcut, kind in KINDS.items():
    network = models.cifar_resnet(8, shortcut=shortcut)
    for theirs, outputs in zip(network.body[:2], (16, 32), strict=True):
        ours = BasicBlock(16, outputs, residual=kind == "residual")
        ours.load_state_dict(theirs.state_dict())
        torch.testing.assert_close(ours(x), theirs(x))
    size = probes.count_parameters(models.cifar_resnet(56, shortcut=shortcut))
    print(f"The {kind} block agrees. The paper's 56 layers have {size:,} parameters.")

# %% [markdown]
# ## See it happen
#
# The figure above was *recorded* beforehand. The next cell is *live*: it trains four small networks
# from scratch, plain and residual, 8 and 32 layers deep. Their data are 4,096 Fashion-MNIST pictures of
# clothes, shrunk to 14×14, and they get four passes, or *epochs*, over them.
#
# > **Predict, then run.** Put the four in order of their final training error. Is the 32-layer
# > residual network ahead of the 8-layer one, or only ahead of its plain twin?

# %%
live = experiments.get("degradation").run("live")


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def learning_curves(title, runs, metric, y_range):
    """Plain and residual networks in their colours: the shallowest dotted, a deeper one solid."""
    chart = Chart(title, x="Epoch", y="Error (%)", y_range=y_range)
    depths = sorted(runs.values("depth"))
    for shortcut in runs.values("shortcut"):
        for depth in depths:
            curves = 100 * runs.where(depth=depth, shortcut=shortcut).curves(metric)
            name, dash = (
                f"{KINDS[shortcut]}-{depth}",
                "dot" if depth < depths[-1] else "solid",
            )
            chart.seeds(
                range(1, curves.shape[1] + 1),
                curves,
                name,
                theme.colour(shortcut),
                dash=dash,
            )
    chart.layout["xaxis"]["dtick"] = 1 if curves.shape[1] < 6 else None
    return chart


figure(
    learning_curves("Training error", live, "train_error", (0, 90)),
    learning_curves("Test error", live, "test_error", (0, 90)),
    caption="Trained just now, with one seed. One curve stands apart. A point on a training curve is "
    "the mean over that epoch's batches, so it lags behind the test error, taken at the epoch's end.",
)

# %% [markdown]
# Three of the curves end close together, and the deep plain network trails far behind. In so short
# a run the extra layers buy the residual network only a little, but they cost the plain one a
# great deal. Now for the suspects.
#
# ## Suspect 1: overfitting
#
# A model *overfits* when it learns its training examples better than it learns the task. Its
# training error is low, and its test error is not. So overfitting is a *gap* between two errors, and
# no test error alone can diagnose it. To have the real thing for comparison, we provoke it: we give
# the 8-layer network only 128 pictures, and let it study them for 60 epochs.

# %%
shallow_run, deep_run = live.where(shortcut="none")
config = shallow_run.config
cramming = replace(
    config,
    data=replace(config.data, train=128, test=256),
    recipe=replace(config.recipe, epochs=60),
)
overfitted = training.train(cramming)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def both_errors(title, run):
    epochs = range(1, len(run.curves["train_error"]) + 1)
    chart = Chart(title, x="Epoch", y="Error (%)", y_range=(0, 95))
    chart.layout["xaxis"]["dtick"] = 1 if len(epochs) < 6 else None
    for split, name, dash in (("train", "training", "solid"), ("test", "test", "dash")):
        errors = 100 * np.array(run.curves[f"{split}_error"])
        chart.line(epochs, errors, name, theme.PLAIN, dash=dash)
    return chart


figure(
    both_errors("Overfitting: 8 layers, 128 pictures", overfitted),
    both_errors("Degradation: 32 layers, 4,096 pictures", deep_run),
    caption="Two plain networks with poor test errors, for opposite reasons. On the left the curves "
    "part. On the right they stay together, and both stay high.",
)

# %% [markdown]
# The remedies are opposite too. More data or more regularisation helps the network on the left. The
# one on the right cannot use the data that it already has. The opening figure shows both conditions.
# The 56-layer plain network has almost no gap, with <data value="degradation/plain-56-train">60.8%</data> training and <data value="degradation/plain-56-test">62.1%</data> test error. The network
# that overfits there is the *residual* one, with <data value="degradation/resnet-56-train">0.7%</data> and <data value="degradation/resnet-56-test">40.9%</data>. Overfitting is cleared.
#
# ## Suspect 2: vanishing gradients
#
# This is the answer that most people give, and it deserves a careful hearing, because gradients
# really can vanish. Take a fully connected layer of width $d$, with $z = Wx$ and $y = \phi(z)$.
# Backpropagation turns the gradient $g_y$ at its output into the gradient at its input:
#
# $$g_x = W^\top \big(\phi'(z) \odot g_y\big),$$
#
# where $\odot$ multiplies entry by entry. Suppose that the weights are drawn independently, with
# mean 0 and variance $s^2$, and treat them as independent of $g_y$. Each entry of $g_x$ is then a sum
# of $d$ uncorrelated terms, whose variances add:
#
# $$\mathbb{E}\,\|g_x\|^2 = \underbrace{d\, s^2\; \mathbb{E}\big[\phi'(z)^2\big]}_{\text{the layer's gain, } G^2}\; \mathbb{E}\,\|g_y\|^2 .$$
#
# Across $L$ layers the gradient's norm is multiplied by $G^L$, so anything but $G \approx 1$ is
# fatal at depth. *Xavier* initialisation (Glorot and Bengio, 2010) sets $s^2 = 1/d$ for a square
# layer, which is right if the activation's slope is 1. *He* initialisation (He et al., 2015b) sets
# $s^2 = 2/d$, to make up for the half of the ReLUs that are off.
#
# | Activation | $\mathbb{E}[\phi'(z)^2]$ | $G$ with Xavier | $G$ with He |
# |---|---|---|---|
# | sigmoid | at most 1/16 | at most 0.25 | at most 0.35 |
# | tanh | below 1; near 1 for small $z$ | a little below 1 | a little above 1 |
# | ReLU | 1/2 | 0.71 | 1 |
#
# The explorer measures $G$ on real digits.
#
# > **Predict, then look.** Batch normalisation holds every layer's signal at the same size,
# > whatever the weights. Will it hold the gradient at the same size too?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
digits = datasets.load(datasets.Data("mnist-sample", flat=True, train=128))


@cache
def untrained_flows(**options):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        networks = [models.plain_mlp(40, **options) for _ in range(3)]
    return [
        probes.flow(network, digits.train_x, digits.train_y) for network in networks
    ]


def draw_vanishing(**options):
    signal, gradient = (
        np.array([flow[name] for flow in untrained_flows(**options)])
        for name in ("signal", "gradient")
    )
    ratio = np.exp(np.log(gradient[:, 0] / gradient[:, -1]).mean())
    layers = range(1, 41)
    forward = Chart(
        "Signal →",
        x="Layer",
        y="Size of the output (RMS)",
        log="y",
        y_range=(1e-8, 100),
    )
    span = (min(1e-6, gradient.min() / 10), 1e4)
    backward = Chart(
        "← Gradient", x="Layer", y="Norm of the gradient", log="y", y_range=span
    )
    return [
        f"From layer 40 back to layer 1 the gradient is multiplied by {ratio:.2g}. "
        f"That is G = {ratio ** (1 / 39):.2f} a layer.",
        forward.seeds(layers, signal, colour=theme.PLAIN),
        backward.seeds(layers, gradient, colour=theme.PLAIN),
    ]


# Measured now, so that the controls answer at once.
for activation in ("sigmoid", "tanh", "relu"):
    for init in ("xavier", "he"):
        for batch_norm in (False, True):
            untrained_flows(activation=activation, init=init, batch_norm=batch_norm)

Explorer(
    draw_vanishing,
    activation=Choice(
        "Activation", {"sigmoid": "sigmoid", "tanh": "tanh", "ReLU": "relu"}
    ),
    init=Choice("Initialisation", {"Xavier": "xavier", "He": "he"}),
    batch_norm=Choice("Batch normalisation", {"off": False, "on": True}),
    caption="Three untrained 40-layer plain networks, on 128 digits. Read the gradient from right to "
    "left: a straight line on this axis is a constant gain G. Compare the measured G with the table, "
    "then choose ReLU and turn batch normalisation on.",
)

# %% [markdown]
# With sigmoids the gradient loses more than twenty powers of ten, although the signal looks healthy.
# That is the vanishing gradient, and one reason why deep networks were long thought untrainable. ReLU with
# He initialisation cures it.
#
# The surprise is ReLU with batch normalisation: the gradient now *grows* on its way back, by about
# 1.2 a layer. The formula explains this too. At the start, $\gamma=1$ and $\beta=0$, so each ReLU
# gets a standard normal input. Its output has mean square $\tfrac12$ and mean $1/\sqrt{2\pi}$, hence
# variance $\tfrac12-\tfrac1{2\pi}$. The next layer sums $d$ such outputs with random weights. Their
# common mean only gives each unit a constant offset, which normalisation subtracts. It then divides
# by the square root of the variance that is left, $ds^2(\tfrac12-\tfrac1{2\pi})$. The backward pass
# is divided by the same number, so
#
# $$G^2 = \frac{d s^2 \cdot \tfrac12}{d s^2 \left(\tfrac12 - \tfrac1{2\pi}\right)} = \frac{\pi}{\pi - 1}, \qquad G \approx 1.21,$$
#
# whatever the weights' scale, for wide layers and large batches.
#
# Our degraded networks use ReLU, He initialisation and batch normalisation, so their gradients should
# not vanish at the start. They might still do so later. We therefore measured them after every epoch
# of the CIFAR-10 runs.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_gradients(depth, epoch):
    panels = []
    for title, quantity in (
        ("At each block's output", "gradient"),
        ("At each block's weights", "weight_gradient"),
    ):
        chart = Chart(
            title, x="Layer", y="Norm of the gradient", log="y", y_range=(1e-4, 1e3)
        )
        for shortcut, kind in KINDS.items():
            runs = cifar.where(depth=depth, shortcut=shortcut)
            norms = [run.measured["flow"][epoch][quantity] for run in runs]
            chart.seeds(range(1, depth, 2), norms, kind, theme.colour(kind))
        panels.append(chart)
    return panels


Explorer(
    draw_gradients,
    depth=Slider("Depth", DEPTHS, 56),
    epoch=Slider("Epochs trained", range(16)),
    caption="A vanishing gradient would be a line that sinks towards the left. Slide through the "
    "training and look for one. Measured on 128 training images; three seeds.",
)

# %% [markdown]
# There is none to find. Before training, the gradient in the 56-layer plain network is over a
# thousand times *larger* at the first layer than at the last. Within two epochs the slope has
# flattened, and from then on the plain network's gradients are of much the same size as the residual
# network's. At its lowest, over all epochs and seeds, the gradient at the first layer is <data value="degradation/lowest-gradient-ratio">0.94</data> times
# that at the last block. Compare that with the sigmoid's twenty powers of ten. One of these networks
# learns and the other does not, and the size of their gradients cannot tell you which. Vanishing
# gradients are cleared.
# <!-- leans on: degradation/gradient-starts-thousandfold -->
#
# ## Suspect 3: capacity
#
# Perhaps the deep network is simply unable to express a good solution: its many ReLUs might destroy
# information, whatever the weights. He et al. answer with an argument. Take a trained shallow
# network, and insert layers that compute the identity. The result is a deep network with the same
# error, so the best deep network can be no worse than the best shallow one.
#
# That assumes that a plain block *can* compute the identity, ReLUs and normalisation included. Let us
# build one. A convolution copies its input if its kernel is 1 at the centre, from each channel to
# itself, and 0 elsewhere. Batch normalisation undoes itself if $\gamma$ and $\beta$ restore the very
# spread and mean that it removed. And ReLU changes nothing, because the block's input came out of
# another ReLU and is not negative.


# %%
@torch.no_grad()
def make_identity(block, x):
    """Set a plain block to copy its input, of which `x` is a sample."""
    mean, variance = x.mean((0, 2, 3)), x.var((0, 2, 3))
    for layer in block.branch:
        if isinstance(layer, nn.Conv2d):
            nn.init.dirac_(layer.weight)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.copy_(mean)
            layer.running_var.copy_(variance)
            layer.weight.copy_((variance + layer.eps).sqrt())  # γ
            layer.bias.copy_(mean)  # β


@torch.no_grad()
def embed(shallow, deep, x):
    """Each of the shallow network's three blocks opens a stage; the others copy."""
    deep.stem.load_state_dict(shallow.stem.state_dict())
    deep.head.load_state_dict(shallow.head.state_dict())
    x, n = shallow.stem(x), len(deep.body) // 3
    for stage, trained in enumerate(shallow.body):
        first, *others = deep.body[stage * n : (stage + 1) * n]
        first.load_state_dict(trained.state_dict())
        x = trained(x)
        for block in others:
            make_identity(block, x)
    return deep.eval()


clothes = datasets.load(config.data)
shallow = shallow_run.model()
built = embed(shallow, deep_run.config.build(), clothes.train_x[:512])

with torch.no_grad():
    difference = (built(clothes.test_x) - shallow(clothes.test_x)).abs().max()
assert difference < 1e-3
print(f"On 1,024 test pictures, their logits differ by at most {difference:.1e}.")

# %% [markdown]
# The outputs agree to rounding error. The 32-layer plain architecture contains a solution as good as
# the 8-layer network's, and we hold it in our hands. One doubt remains: it might be a solution so
# delicate that SGD would fall out of it. So we train a copy a little further, at a tenth of the
# learning rate, and set all four networks side by side.

# %%
continued = copy.deepcopy(built)
curves = training.fit(continued, clothes, replace(config.recipe, epochs=1, lr=0.01))


# %% jupyter={"source_hidden": true} tags=["hide-input"]
@torch.no_grad()
def training_error(model):
    answers = torch.cat(
        [model(batch).argmax(1) for batch in clothes.train_x.split(256)]
    )
    return f"{(answers != clothes.train_y).float().mean():.1%}"


networks = {
    "8 layers, trained from scratch": shallow,
    "32 layers, built from it": built,
    "32 layers, built, then trained for an epoch": continued,
    "32 layers, trained from scratch": deep_run.model(),
}
table(
    [
        {"Plain network": name, "Training error": training_error(m)}
        for name, m in networks.items()
    ]
)

# %% [markdown]
# The last three rows are one architecture, with one loss. A good solution exists, SGD keeps it when
# it starts there, and SGD from a random start, given the same steps, gets nowhere near it. Capacity
# is cleared, and we have learned what kind of problem this is: one of **optimisation**.
#
# ## Suspect 4: the recipe
#
# An optimisation problem may have a dull cause. The learning rate that suits 8 layers may not suit
# 32, or the deep network may only need more time. A comparison with a badly tuned baseline proves
# nothing, so we gave both plain networks of the live experiment four learning rates, two lengths of
# training, and five seeds.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
controls = experiments.get("degradation-controls").evidence()
RATES = controls.values("lr")


def error_by_rate(epochs):
    chart = Chart(
        f"{epochs} epochs",
        x="Peak learning rate",
        y="Training error (%)",
        log="x",
        y_range=(0, 70),
        x_ticks=RATES,
    )
    for depth, dash in ((8, "dot"), (32, "solid")):
        errors = [
            100 * controls.where(depth=depth, epochs=epochs, lr=lr).final("train_error")
            for lr in RATES
        ]
        chart.seeds(
            RATES,
            np.transpose(errors),
            f"plain-{depth}",
            theme.PLAIN,
            dash=dash,
            marker="circle",
        )
    return chart


figure(
    error_by_rate(4),
    error_by_rate(12),
    caption="In each panel, compare the lowest point of the solid line with the lowest point of the "
    "dotted one. Means and ranges of five seeds, on the Fashion-MNIST sample.",
)

# %% [markdown]
# Each curve has its lowest point inside the range, so the search was wide enough. With each seed at
# its best rate, four epochs give <data value="degradation/tuned-8-after-4">14.6%</data> for 8 layers and <data value="degradation/tuned-32-after-4">28.7%</data> for 32. Twelve epochs give <data value="degradation/tuned-8-after-12">3.5%</data> and
# <data value="degradation/tuned-32-after-12">13.5%</data>. Neither these rates nor three times the training closes the gap.
# <!-- leans on: tuning-does-not-cure=holds, patience-does-not-cure=holds -->
#
# But compare *across* the panels. In twelve epochs the deep network gets about as far as the shallow
# one did in four. So it is not trapped. It is slow, and at any budget that we tried it is behind. He
# et al. guessed as much: they too tripled the training without curing the problem, and conjectured
# that deep plain networks converge exponentially slowly. What slows them?
#
# ## What is left: a gradient that does not keep
#
# We have asked how *large* the gradient is. SGD needs something else as well: that the gradient at
# one point be a fair guide to the ground a step away. We can measure that directly. Take an untrained
# network and one fixed batch, step a distance $\delta$ down the gradient, and compute the gradient
# again. The cosine of the angle between the two is 1 if the advice is unchanged, and 0 if the new
# advice has nothing to do with the old.


# %%
def agreement(model, distances):
    def gradient():
        loss = cross_entropy(model(clothes.train_x[:64]), clothes.train_y[:64])
        return parameters_to_vector(torch.autograd.grad(loss, list(model.parameters())))

    start, here = parameters_to_vector(model.parameters()).detach(), gradient()
    cosines = []
    for distance in distances:
        vector_to_parameters(start - distance * here / here.norm(), model.parameters())
        cosines.append(cosine_similarity(here, gradient(), dim=0).item())
    return cosines


distances = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1]
cosines = {}
for shortcut in KINDS:
    for depth in (8, 56):
        untrained = replace(
            config, options=config.options | {"depth": depth, "shortcut": shortcut}
        )
        cosines[shortcut, depth] = [
            agreement(replace(untrained, seed=seed).build(), distances)
            for seed in range(3)
        ]

# %% jupyter={"source_hidden": true} tags=["hide-input"]
chart = Chart(
    "How far a gradient stays true",
    x="Distance stepped, δ",
    y="Cosine with the first gradient",
    log="x",
)
for (shortcut, depth), values in cosines.items():
    style = {"dash": "dot" if depth == 8 else "solid", "marker": "circle"}
    chart.seeds(
        distances, values, f"{KINDS[shortcut]}-{depth}", theme.colour(shortcut), **style
    )
figure(
    chart,
    caption="Find where each curve falls through 0.5. The batch never changes, so this is the shape "
    "of the loss itself, not sampling noise. Untrained networks, three seeds.",
)

# %% [markdown]
# The shallow networks and the deep residual one can step a distance of about 0.1 before their
# gradient goes stale. The deep plain network's is stale after 0.0001, at least a thousand times
# sooner. Its gradient is large, and correct, and describes a neighbourhood too small to be of use: a
# step that stays inside it achieves almost nothing. A step of 0.1, which is about what SGD takes in
# the shallow networks, spends nearly all its length on ground that the gradient knows nothing about.
#
# A likely cause is the gain of 1.21 a layer, seen from the other side. A gradient that grows on its
# way back means that a small change in an early layer grows on its way forward, until it flips ReLUs
# all through the later layers and the network is a different function. Balduzzi et al. (2017)
# describe a close relative, in which the gradients at neighbouring *inputs* lose all likeness, and
# call such gradients *shattered*.
#
# ## Why a shortcut helps
#
# Think back to `make_identity`. To do nothing, a plain block needed every weight set to one special
# pattern, far from any random start. A residual block does nothing when $F(x) = 0$, which takes only a
# last $\gamma$ and $\beta$ of zero (exercise 2). The two can express much the same functions; what the
# shortcut changes is which of them are *near the start*. A deep plain network begins as dozens of
# random scramblings in a row. A deep residual network begins as nearly a running sum, to which each
# block contributes a share, and the more blocks have contributed, the smaller the next one's share is.
#
# Here is the recorded study in full.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_study(depth):
    runs = training.Records(
        run for run in cifar if run.config.options["depth"] in (8, depth)
    )
    results = (
        f"{kind}-{depth}: {cifar.where(depth=depth, shortcut=s).final('train_error').mean():.1%} "
        f"training, {cifar.where(depth=depth, shortcut=s).final('test_error').mean():.1%} test"
        for s, kind in KINDS.items()
    )
    return [
        f"Final errors of {'; '.join(results)}.",
        learning_curves("Training error", runs, "train_error", (0, 92)),
        learning_curves("Test error", runs, "test_error", (0, 92)),
    ]


Explorer(
    draw_study,
    depth=Slider("Depth", DEPTHS, 56),
    caption="Slide from 8 layers to 56. The 8-layer networks stay behind as dotted lines, and the "
    "two solid lines move away from them in opposite directions, in the first panel. Three seeds; the learning rate rises "
    "to 0.1 over the first quarter of the run, then falls to zero.",
)

# %% [markdown]
# On the training set, the shortcut turns depth from a liability into an asset: the residual
# network's error goes <data value="degradation/resnet-8-train">24.6%</data>, <data value="degradation/resnet-20-train">5.6%</data>, <data value="degradation/resnet-32-train">2.3%</data> and <data value="degradation/resnet-56-train">0.7%</data> as it deepens. At 8 layers, where there is no
# degradation to cure, the shortcut makes no difference.
# <!-- leans on: residual-depth-fits=holds -->
#
# The test panel is more sobering. The residual network's test error does not improve with depth: it is
# <data value="degradation/resnet-20-test">39.2%</data> at 20 layers and <data value="degradation/resnet-56-test">40.9%</data> at 56. The paper reports a gain, and we have failed to reproduce it. The
# likely reason is the gap that we saw earlier: with 20,000 small images and no *augmentation* (random
# shifts and flips, which make each pass look new), the extra fit goes into memorising. A shortcut lets
# the optimiser use a network's capacity. Whether that capacity then generalises is a matter of data and
# regularisation.
# <!-- leans on: residual-depth-generalises=inconclusive -->
#
# Is the deeper network really the worse one, or was it unlucky in its seeds? `compare` subtracts the
# two errors seed by seed, and gives an interval for the true difference.

# %%
residual = cifar.where(shortcut="A")
compare(residual.where(depth=56), residual.where(depth=20), "test_error")

# %% [markdown]
# The interval spans zero, so three seeds cannot say. Every claim in the book is judged in this way:
# see [how we decide](book/method.md).
# <!-- leans on: residual-depth-generalises=inconclusive -->
#
# ## Paper beside ours
#
# Our study is a miniature: a quarter of the pixels, half the channels, two fifths of the images, no
# augmentation, and <data value="degradation/steps">2,340</data> steps where the paper takes 64,000. The *signs* of its differences can be
# compared with the paper's; its error rates cannot. To check that the gap is one of scale and not a
# fault in our code, we also trained the paper's own ResNet-20, at full size and on all of CIFAR-10.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
resnet20 = experiments.get("resnet20")
(full,) = resnet20.evidence()
epochs = range(1, full.config.recipe.epochs + 1)
chart = Chart("Our full-size ResNet-20", x="Epoch", y="Error (%)", y_range=(0, 70))
chart.line(
    epochs,
    100 * np.array(full.curves["train_error"]),
    "training, augmented",
    theme.RESIDUAL,
)
chart.line(
    epochs,
    100 * np.array(full.curves["test_error"]),
    "test",
    theme.RESIDUAL,
    dash="dash",
)
figure(chart, caption="One run, on one CPU core. Its weights ship with the book.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
steps = full.config.recipe.length(50_000)[1]
rows = {
    "Parameters": ("0.27 million", f"{probes.count_parameters(full.model()):,}"),
    "Steps of 128 images": ("64,000", f"{steps:,}"),
    "Learning rate": (
        "0.1, cut tenfold twice",
        f"up to {full.config.recipe.lr}, then down to 0",
    ),
    "Test error": ("8.75%", f"{full.final['test_error']:.2%}"),
}
table(
    [
        {"ResNet-20": name, "He et al., Table 6": a, "Ours": b}
        for name, (a, b) in rows.items()
    ],
    caption="Both use all 50,000 training images, with shifts and flips, momentum 0.9 and weight "
    "decay (a steady pull of the weights towards zero) of 0.0001. The schedule is what differs.",
)

# %% [markdown]
# With less than a fifth of the paper's steps, our test error is <data value="degradation/full-size-test">9.48%</data> against its 8.75%. That is one
# run of each, so the difference has no error bar, and the shorter schedule may well explain it. It is
# nothing like the 30-odd percentage points (*points*, from here on) that separate the miniature from
# the paper.
#
# These are the chapter's claims. Each comparison was fixed before the runs, and each verdict is
# computed from the 95% interval of the difference across seeds. That is why the claim about
# gradients is marked inconclusive: we worded it more strictly than we needed to, as "larger at every
# epoch", and one seed dips just below that once. The four claims under the paper's own recipe wait
# for a GPU.
# <!-- leans on: gradient-survives=inconclusive, degradation/gradient-dips-once, degradation-at-full-size=not run -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("01-degradation"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That no plain network can be trained deep.** We tried one initialisation, one optimiser and a few
#   learning rates, and on CIFAR-10 only one rate. The network that we built by hand is itself a deep
#   plain network that trains well, because of where it starts.
# - **That the stale gradient is the cause.** We measured it in untrained networks of the family that
#   trains badly. That is a suspect with a motive. A conviction needs an intervention that changes this
#   and nothing else; exercise 6 is a first attempt.
# - **That degradation is this severe at full scale.** A short run punishes a slow starter. On ImageNet,
#   a million photographs in 1,000 classes, the paper's plain network goes only from 27.94% error at 18
#   layers to 28.54% at 34 (top-1, validation, ten crops: [chapter 4](04-bottlenecks.ipynb) explains
#   these). Depth does catch up with the full recipe, though: its 110-layer plain network errs on more
#   than 60% of CIFAR-10.
# - **That vanishing gradients are a myth.** You saw one in the explorer. They are a real and different
#   illness, which these networks do not have.
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/01-degradation.ipynb).
#
# **1. Derive, then code.** A leaky ReLU has slope 1 for $z > 0$, and `slope` for $z < 0$. Return the
# standard deviation of the weights that gives a square layer with `fan_in` inputs the gain $G = 1$.


# %%
def leaky_std(fan_in, slope):
    return ...


check(leaky_std)

# %% [markdown]
# **2. Code.** Make a *residual* block compute the identity on inputs that are not negative, in both
# training and evaluation mode, without touching its convolutions. `block.branch[4]` is its last batch
# normalisation. Return the block.


# %%
def silence(block):
    return ...


check(silence)

# %% [markdown]
# **3. Derive.** With batch normalisation, the explorer's Xavier and He settings give the same curves.
# Show that multiplying $W$ by $c > 0$ changes neither the layer's output nor the gradient that it
# passes back, and find what it does to the gradient of $W$ itself. What follows for a layer whose
# weights were thrown far from the origin by one huge early gradient?
#
# **4. Diagnose.** A colleague doubles a network's depth, and its test error rises from 12% to 17%.
# She proposes more dropout. Which one further number do you ask for, and what do you advise in each
# case?
#
# **5. Experiment.** `make_identity` relies on its input not being negative. Feed one of its blocks
# `torch.randn` noise, and say exactly what comes out. Why would the construction fail in a network
# with tanh in place of ReLU, and how could you come close?
#
# **6. Experiment.** Start the 32-layer plain network near the identity, with no trained weights at
# all: apply `nn.init.dirac_` to the convolutions of every block but the first of each stage. Train it
# with `training.fit` and the live recipe. Does it still degrade?
#
# ## References
#
# Degradation, the argument from identity layers and the residual block are from He, Zhang, Ren and
# Sun (2015a). The initialisations are from Glorot and Bengio (2010) and He et al. (2015b), batch
# normalisation from Ioffe and Szegedy (2015), and shattered gradients from Balduzzi et al. (2017).
# Details are in the [references](book/references.md).
