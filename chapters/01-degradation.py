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
# Stack more layers, and an ordinary network gets worse, even on the examples that it trains on. It has
# the capacity to do better, but gradient descent cannot find the way. One addition in each block
# removes the problem, and with enough data and training it turns depth into a gain.
#
# In this chapter you will write both networks and their training loop, and see the failure for
# yourself. Then you will test five explanations of it. Start by moving the slider.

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
from functools import cache

import numpy as np
from skipnb import compare, experiments, models, probes
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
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

degradation = experiments.get("degradation")
cifar = degradation.evidence()
DEPTHS = cifar.values("depth")
KINDS = {"none": "plain", "A": "residual"}  # by their shortcut


def draw_depth(depth, split):
    charts = []
    for shortcut, kind in KINDS.items():
        runs, colour = cifar.where(shortcut=shortcut), theme.colour(kind)
        lines = {"8 layers": (runs.where(depth=8), theme.NEUTRAL, "dot")}
        lines[f"{depth} layers"] = runs.where(depth=depth), colour
        training, test = error_curves(lines, y_range=(0, 92))
        charts.append(training if split == "Training" else test)
        charts[-1].title = f"{split} error of the {kind} network"
    return charts


Explorer(
    draw_depth,
    depth=Slider("Depth", DEPTHS, 56),
    split=Choice("Error", ("Training", "Test")),
    caption="Slide from 8 layers to 56, and watch where the curves end. The residual network gains with each step. The plain one "
    "gains a little at 20, and then loses far more. Five seeds, on 50,000 CIFAR-10 photographs shrunk to 16×16. "
    "Guessing would give 90%. A training error here is the mean during an epoch, on randomly shifted images. The "
    "text gives the finished network's, on unshifted ones, which is a few points lower.",
)

# %% [markdown]
# A *plain* network is an ordinary stack of layers. With 20 of them, ours, once trained, gets <data value="degradation/plain-20-train">17.0%</data> of its training
# images wrong. With 56 it gets <data value="degradation/plain-56-train">32.3%</data> wrong. He, Zhang, Ren and Sun (2015a) named this **degradation**.
# <!-- leans on: degradation=holds, degradation/plain-gains-then-loses, degradation/curves-end-a-little-higher -->
#
# The *residual* network, or *ResNet*, has exactly the same parameters. It also has a *shortcut*: a
# wire that carries the input of every two layers around them. At 56 layers its training error is
# <data value="degradation/resnet-56-train">9.6%</data>, the lowest of all. It does best on the test images too.
# <!-- leans on: shortcuts-help=holds, residual-depth-fits=holds, residual-depth-generalises=holds -->
#
# The paper's own evidence came from ImageNet, a million photographs in 1,000 classes. Without
# shortcuts, the deeper network is the worse one. With them, it is better by nearly three percentage
# points (*points*, from here on).
#
# | Error on ImageNet | 18 layers | 34 layers |
# |---|---|---|
# | plain | 27.94% | 28.54% |
# | residual | 27.88% | **25.03%** |
#
# (He et al., 2015a, Table 2: top-1 error on the validation set, with ten crops.
# [Chapter 4](04-bottlenecks.ipynb) explains these terms. The deeper plain network's *training* error was the higher too.)
#
# ## Build both networks
#
# A ResNet has three parts. The *stem* is one convolution. The *body* is a chain of *blocks*, in three
# *stages*. The *head* averages each channel over the image, and feeds one linear layer.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    network_diagram(models.cifar_resnet(20), (3, 32, 32), "ResNet-20"),
    block_diagram(models.cifar_resnet(8, shortcut="none").body[0], "A plain block"),
    block_diagram(models.cifar_resnet(8).body[0], "A residual block"),
    caption="Above, each arc is a shortcut, and the bar under it a block; shapes are channels × height × width. "
    "Take away the arcs, and it is the plain network. Below, one block of each kind. Their first five boxes are the branch.",
)

# %% [markdown]
# A block's two convolutions are its *branch*, $F$. The two kinds of block differ by one addition:
#
# $$\text{plain: } y = \mathrm{ReLU}\big(F(x)\big), \qquad \text{residual: } y = \mathrm{ReLU}\big(F(x) + x\big).$$
#
# Each convolution is followed by *batch normalisation*, or *batch norm*. This shifts and scales every
# channel to mean 0 and variance 1 over the batch. It then applies a learned scale $\gamma$ and shift
# $\beta$. In *evaluation mode* it uses *running statistics*, averages kept during training, in place of
# the batch's.
#
# The second and third stages open by halving the image's side and doubling the channels. There $x$ no
# longer has the shape of $F(x)$. So the shortcut keeps every other pixel, and fills the new channels
# with zeros.

# %%
import copy

import torch
from skipnb import datasets
from torch import nn
from torch.nn.functional import cross_entropy, pad, relu

torch.set_num_threads(1)  # these networks are too small to gain from a second thread


def conv_bn(inputs, outputs, stride=1):
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    nn.init.kaiming_normal_(conv.weight)  # He initialisation, explained below
    return [conv, nn.BatchNorm2d(outputs)]


class BasicBlock(nn.Module):
    def __init__(self, inputs, outputs, residual):
        super().__init__()
        self.residual, self.new_channels = residual, outputs - inputs
        self.stride = 2 if self.new_channels else 1
        self.branch = nn.Sequential(
            *conv_bn(inputs, outputs, self.stride),
            nn.ReLU(),
            *conv_bn(outputs, outputs),
        )

    def forward(self, x):
        y = self.branch(x)
        if self.residual:
            kept = x[:, :, :: self.stride, :: self.stride]
            y = y + pad(kept, (0, 0, 0, 0, 0, self.new_channels))
        return relu(y)


# %% [markdown]
# With $n$ blocks in each stage, there are $6n + 2$ layers with weights. That is why we meet depths such as 8,
# 20, 32 and 56. The *width* is the number of channels in the first stage.


# %%
class ResNet(nn.Module):
    def __init__(self, depth, residual=True, width=8, colours=1):
        super().__init__()
        n = (depth - 2) // 6
        outputs = [width] * n + [2 * width] * n + [4 * width] * n
        shapes = zip([width, *outputs[:-1]], outputs, strict=True)
        self.stem = nn.Sequential(*conv_bn(colours, width), nn.ReLU())
        self.body = nn.Sequential(*(BasicBlock(a, b, residual) for a, b in shapes))
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * width, 10)
        )

    def forward(self, x):  # (N, colours, H, W) -> (N, 10)
        return self.head(self.body(self.stem(x)))


size = sum(p.numel() for p in ResNet(20, width=16, colours=3).parameters())
print(f"ResNet-20 has {size:,} parameters. The paper says 0.27 million.")

# %% [markdown]
# That is the paper's network, whole. Here is a loop to train it: stochastic gradient descent (SGD) with
# momentum. The learning rate rises for the first quarter of the run, then falls to zero. *Weight
# decay* pulls every weight gently towards zero. An *epoch* is one pass over the training set.


# %%
@torch.no_grad()
def error(model, x, y):
    model.eval()
    answers = torch.cat([model(batch).argmax(1) for batch in x.split(256)])
    return (answers != y).float().mean().item()


def train(model, data, epochs=3, rate=0.1, batch_size=64):
    optimiser = torch.optim.SGD(model.parameters(), 0, momentum=0.9, weight_decay=1e-4)
    curves = {"train_error": [], "test_error": []}
    for epoch in range(epochs):
        model.train()
        batches, wrong = torch.randperm(len(data.train_y)).split(batch_size), 0
        for step, batch in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = rate * min(done / 0.25, (1 - done) / 0.75)
            logits, labels = model(data.train_x[batch]), data.train_y[batch]
            optimiser.zero_grad()
            cross_entropy(logits, labels).backward()
            optimiser.step()
            wrong += (logits.argmax(1) != labels).sum().item()
        curves["train_error"].append(wrong / len(data.train_y))
        curves["test_error"].append(error(model, data.test_x, data.test_y))
    return curves


# %% [markdown]
# Every run in this book is this loop, with more options and made faster; later chapters call it as `training.fit`. The data
# here are 4,096 Fashion-MNIST pictures of clothes, shrunk to 14×14 so that training takes seconds.
#
# > **Predict, then run.** Put three networks in order of their final training error: plain with 8
# > layers, plain with 32, and residual with 32.

# %%
sample = datasets.Data("fashion-mnist-sample", size=14)
clothes = datasets.load(sample)

torch.manual_seed(0)
shallow, deep, resnet = ResNet(8, False), ResNet(32, False), ResNet(32, True)
learned = [train(model, clothes) for model in (shallow, deep, resnet)]

# %%
lines = {"plain-8": (learned[0], theme.PLAIN, "dot")}
lines |= {
    "plain-32": (learned[1], theme.PLAIN),
    "residual-32": (learned[2], theme.RESIDUAL),
}
figure(
    *error_curves(lines, y_range=(0, 90)),
    predictions(deep, sample, "What plain-32 answers"),
    predictions(resnet, sample, "What residual-32 answers"),
    caption="Your three networks. One curve stands apart. Below are the first ten test pictures, with "
    "each answer and its probability; a frame marks a mistake. A training error is the mean over an "
    "epoch's batches, so it can lag behind the test error, which is taken at the epoch's end.",
)

# %% [markdown]
# The deep plain network trails far behind both its shallow twin and its residual twin. What is wrong
# with it? There are five obvious suspects.
#
# ## Suspect 1: overfitting
#
# A model *overfits* when it learns its training examples better than it learns the task. Its training
# error is low and its test error is not. So overfitting is a *gap* between two errors. To see one, let
# the shallow network study only 128 pictures, for 40 epochs.

# %%
few = datasets.load(datasets.Data("fashion-mnist-sample", size=14, train=128, test=256))
torch.manual_seed(0)
crammed = train(ResNet(8, False), few, epochs=40)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def both_errors(title, curves):
    epochs = range(1, len(curves["train_error"]) + 1)
    ticks = epochs if len(epochs) < 6 else None
    chart = Chart(title, x="Epoch", y="Error (%)", y_range=(0, 95), x_ticks=ticks)
    chart.line(epochs, 100 * np.array(curves["train_error"]), "training", theme.PLAIN)
    test = 100 * np.array(curves["test_error"])
    return chart.line(epochs, test, "test", theme.PLAIN, dash="dash")


figure(
    both_errors("Overfitting: 8 layers, 128 pictures", crammed),
    both_errors("Degradation: 32 layers, 4,096 pictures", learned[1]),
    caption="Two plain networks with poor test errors, for opposite reasons. In the first the curves "
    "part. In the second they fall together, and slowly.",
)

# %% [markdown]
# More data would help the first network. The second cannot use the data that it has. The same is true
# of the 56-layer plain network in the opening figure: it has almost no gap, with <data value="degradation/plain-56-train">32.3%</data> training error and
# <data value="degradation/plain-56-test">33.9%</data> test error. **It is not overfitting.**
#
# ## Suspect 2: too little capacity
#
# Perhaps a deep plain network cannot express a good solution at all. Its many ReLUs might destroy
# information, whatever the weights.
#
# Write $\mathcal{F}_L$ for the set of all functions that an $L$-layer network can compute. Suppose that
# an added layer can be set to the *identity*, which copies its input. Then a deep network can imitate
# any shallower one, and the sets are **nested**:
#
# $$\mathcal{F}_8 \subseteq \mathcal{F}_{20} \subseteq \mathcal{F}_{32} \subseteq \cdots$$
#
# The best function in a larger set is at least as good as the best in a smaller one. So the lowest
# *possible* training error can only fall with depth.
#
# Can a plain block really copy its input? Let us build one that does. A convolution copies if its
# kernel is 1 at the centre, from each channel to itself, and 0 elsewhere. Batch norm undoes itself if
# $\gamma$ and $\beta$ restore the spread and mean that it removed. ReLU changes nothing, because the
# block's input came out of another ReLU and is not negative.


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
    return block


# Follow each of the shallow network's three blocks with four that only copy: 32 layers in all.
built, blocks = copy.deepcopy(shallow).eval(), []
x = built.stem(clothes.train_x[:512])
for block in built.body:
    x = block(x)
    spares = [BasicBlock(x.shape[1], x.shape[1], residual=False) for _ in range(4)]
    blocks += [block, *(make_identity(spare, x) for spare in spares)]
built.body = nn.Sequential(*blocks)

for name, model in {"plain-8": shallow, "built-32": built, "plain-32": deep}.items():
    wrong = error(model, clothes.train_x[:1024], clothes.train_y[:1024])
    print(f"{name:>8}: {wrong:.1%} of 1,024 training pictures wrong")

# %% [markdown]
# The last two lines are one architecture. It contains a solution as good as the shallow network's, and
# we have just written it down. SGD from a random start fell well short of it. **It is not capacity.** The
# problem is one of *optimisation*: the solution exists, and is not found.
#
# ## Suspect 3: vanishing gradients
#
# This is the answer that most people give, and gradients really can vanish. Take the simplest deep
# network there is: $L$ layers of one weight each, $y = w_L \cdots w_2 w_1 x$. Ask it to copy its input.
# With $x = 1$, the loss is $\tfrac12 (y - 1)^2$. If all the weights start at the same value $w$, then
# $y = w^L$, and the gradient for any one of them is
#
# $$\frac{\partial\, \text{loss}}{\partial w_i} = \underbrace{(w^L - 1)}_{\text{the error}} \times \underbrace{w^{L-1}}_{\text{the other layers}}.$$
#
# Try 20 layers. From $w = 0.5$ the gradient's size is two millionths, so nothing moves: it has
# *vanished*. From $w = 1.5$ it is seven million, so the first step wrecks the network: it has
# *exploded*. Each layer multiplies the gradient by a *gain*, and only a gain near 1 survives being
# raised to the power $L$.
#
# A real layer has a gain too. Let it have width $d$, with $z = Wx$ and $y = \phi(z)$. Backpropagation
# turns the gradient $g_y$ at its output into $g_x = W^\top (\phi'(z) \odot g_y)$, where $\odot$
# multiplies entry by entry. Draw the weights independently, with mean 0 and variance $s^2$, and treat
# them as independent of $g_y$. Each entry of $g_x$ is then a sum of $d$ uncorrelated terms, whose
# variances add:
#
# $$\mathbb{E}\,\|g_x\|^2 = G^2\; \mathbb{E}\,\|g_y\|^2, \qquad G^2 = d\, s^2\; \mathbb{E}\big[\phi'(z)^2\big].$$
#
# So the starting weights should be chosen to make the gain $G$ equal 1. *Xavier* initialisation
# (Glorot and Bengio, 2010) sets $s^2 = 1/d$, which is right if the activation's slope is 1. *He*
# initialisation (He et al., 2015b) sets $s^2 = 2/d$, because half of the ReLUs are off.
#
# | Activation | $\mathbb{E}[\phi'(z)^2]$ | $G$ with Xavier | $G$ with He |
# |---|---|---|---|
# | sigmoid | at most 1/16 | at most 0.25 | at most 0.35 |
# | tanh | below 1; near 1 for small $z$ | a little below 1 | a little above 1 |
# | ReLU | 1/2 | 0.71 | 1 |
#
# > **Predict, then look.** Batch norm holds every layer's signal at the same size, whatever the
# > weights. Will it hold the gradient at the same size too?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
digits = datasets.load(datasets.Data("mnist-sample", flat=True, train=128))


@cache
def draw_gain(**options):
    torch.manual_seed(0)
    networks = [models.plain_mlp(40, **options) for _ in range(3)]
    flows = [probes.flow(net, digits.train_x, digits.train_y) for net in networks]
    signal, gradient = (np.array([f[k] for f in flows]) for k in ("signal", "gradient"))
    gain = np.exp(np.log(gradient[:, 0] / gradient[:, -1]).mean() / 39)
    axes, lowest = {"x": "Layer", "log": "y"}, min(1e-6, gradient.min() / 10)
    forward = Chart("Signal →", y="Root mean square", y_range=(1e-8, 100), **axes)
    backward = Chart("← Gradient", y="Norm", y_range=(lowest, 1e4), **axes)
    return [
        f"On its way back, the gradient is multiplied by G = {gain:.2f} in each layer.",
        forward.seeds(range(1, 41), signal, colour=theme.PLAIN),
        backward.seeds(range(1, 41), gradient, colour=theme.PLAIN),
    ]


Explorer(
    draw_gain,
    activation=Choice(
        "Activation", {"sigmoid": "sigmoid", "tanh": "tanh", "ReLU": "relu"}
    ),
    init=Choice("Initialisation", {"Xavier": "xavier", "He": "he"}),
    batch_norm=Choice("Batch norm", {"off": False, "on": True}),
    caption="An untrained 40-layer plain network, on 128 digits; three seeds. Read the gradient from right to "
    "left: a straight line is a constant gain. Its axis rescales, so count the powers of ten. Compare G with the table, then choose ReLU and turn "
    "batch norm on.",
)

# %% [markdown]
# With sigmoids the gradient loses twenty powers of ten or so. That is one reason why deep networks
# were long thought untrainable. But ReLU with He initialisation cures it, and your networks use both.
# **It is not a vanishing gradient.** With batch norm on, in fact, the gradient *grows* on its way back.
#
# ## Suspect 4: exploding gradients
#
# The growth comes from the mean that batch norm removes. Follow one layer, at the start of training.
#
# 1. A ReLU gets a standard normal input, and keeps its positive half. The output has the mean square $\tfrac12$. Its mean, by one
#    integral, is $1/\sqrt{2\pi}$. Variance is mean square less squared mean, so that is only $\tfrac12-\tfrac1{2\pi}$.
# 2. The next layer sums $d$ such outputs, with weights of variance $s^2$. Over the batch, that sum has the variance
#    $d s^2 \left(\tfrac12-\tfrac1{2\pi}\right)$.
# 3. Batch norm subtracts the mean, and divides by the root of that variance. So it divides the gradient by the same number.
#
# Now take the $G^2$ of a ReLU layer, $d s^2 \cdot \tfrac12$, and divide. For wide layers and large batches,
#
# $$G^2 = \frac{d s^2 \cdot \tfrac12}{d s^2 \left(\tfrac12 - \tfrac1{2\pi}\right)} = \frac{\pi}{\pi - 1}, \qquad G \approx 1.21.$$
#
# The weights' scale cancels, so no choice of $s$ can mend this. Here are the gradients in the networks
# of the opening figure, measured after every epoch.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_gradients(depth, epoch):
    axes = {"x": "Layer", "y": "Norm", "log": "y", "y_range": (3e-3, 300)}
    chart = Chart("The gradient at each block's output", **axes)
    for shortcut, kind in KINDS.items():
        runs = cifar.where(depth=depth, shortcut=shortcut)
        norms = [run.measured["flow"][epoch]["gradient"] for run in runs]
        chart.seeds(range(1, depth, 2), norms, kind, theme.colour(kind))
    return chart


Explorer(
    draw_gradients,
    depth=Slider("Depth", DEPTHS, 56),
    epoch=Slider("Epochs trained", range(25)),
    caption="A line that climbs towards the left is an exploding gradient; one that sank would be a "
    "vanishing one. Slide through the first few epochs. On 128 training images; five seeds.",
)

# %% [markdown]
# This suspect was at the scene. Before training, the 56-layer plain network's gradient is over a
# thousand times larger at the first layer than at the last. The residual network's grows too, but only some thirtyfold. After
# two epochs the plain network's line is no steeper than the residual one's, and still it learns slowly. At no epoch does its gradient vanish.
# <!-- leans on: degradation/gradient-starts-thousandfold, degradation/residual-starts-thirtyfold, degradation/explosion-ends-early, gradient-survives=holds -->
#
# The first huge steps might have done lasting harm. To test that, take the gradient's size out of the
# picture. The *Adam* optimiser divides each weight's step by the recent size of that weight's gradient.
# A gradient a thousand times larger then gives the same step. If size is the culprit, Adam should close
# the gap between 8 layers and 32.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
sgd = experiments.get("degradation-controls").evidence()


def error_by_rate(title, runs):
    rates = sorted(runs.values("lr"))
    axes = {"x": "Highest learning rate", "y": "Training error (%)", "log": "x"}
    chart = Chart(title, y_range=(0, 80), x_ticks=rates, **axes)
    for depth, dash in ((8, "dot"), (32, "solid")):
        errors = [runs.where(depth=depth, lr=lr).final("train_error") for lr in rates]
        style = {"colour": theme.PLAIN, "dash": dash, "marker": "circle"}
        chart.seeds(rates, 100 * np.transpose(errors), f"plain-{depth}", **style)
    return chart


REMEDIES = {"Adam": experiments.get("degradation-adam").evidence()}
REMEDIES["SGD for three times as long"] = sgd.where(epochs=12)
usual = error_by_rate("SGD", sgd.where(epochs=4))
Explorer(
    lambda name: [usual, error_by_rate(name, REMEDIES[name])],
    name=Choice("Remedy", list(REMEDIES)),
    caption="In each panel, compare the lowest point of the solid line with the lowest point of the "
    "dotted one. Means and ranges of five seeds, on the 4,096 pictures of clothes. Four epochs, or twelve in the longer run.",
)

# %% [markdown]
# It does not. With Adam, and the best rate for each depth and seed, the shallow network ends at <data value="degradation/adam-8">12.2%</data> and the deep one at
# <data value="degradation/adam-32">28.8%</data>. That is much the same gap as with SGD. **The gradient does explode, but its size is not the culprit.**
# <!-- leans on: adam-does-not-cure=holds, degradation/adam-keeps-the-gap -->
#
# ## Suspect 5: a poor recipe
#
# The learning rate that suits 8 layers may not suit 32. But the figure above has already given each
# depth its own best rate. Or the deep network may only need more time. Choose the second remedy to see.
#
# After twelve epochs the shallow network is at <data value="degradation/tuned-8-after-12">3.5%</data> and the deep one at <data value="degradation/tuned-32-after-12">13.5%</data>. **It is not the rate, and
# three times the training only narrows the gap.** He et al. also tripled their training, with the same result.
# <!-- leans on: tuning-does-not-cure=holds, patience-does-not-cure=holds -->
#
# In twelve epochs the deep network gets about as far as the shallow one did in four. So it is not
# trapped. It is *slow*, and at any budget that we tried, the shallow one is ahead. What slows it?
#
# ## What is left: a gradient that goes stale
#
# SGD needs more than a gradient of the right size. The gradient at one point must also be a fair guide
# to the loss one step away. We can measure that. Take a network and one fixed batch. Step
# some distance down the gradient, and compute the gradient again. The cosine of the angle between the
# two is 1 if they agree, 0 if they are unrelated, and negative if the step overshot.
#
# > **Predict, then run.** Whose gradient goes stale first? And will that still be so after training?

# %%
from torch.nn.utils import parameters_to_vector, vector_to_parameters

DISTANCES = [1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1]


def agreement(model):
    model = copy.deepcopy(model).train()

    def gradient():
        loss = cross_entropy(model(clothes.train_x[:32]), clothes.train_y[:32])
        return parameters_to_vector(torch.autograd.grad(loss, list(model.parameters())))

    start, first = parameters_to_vector(model.parameters()).detach(), gradient()
    cosines = []
    for distance in DISTANCES:
        vector_to_parameters(
            start - distance * first / first.norm(), model.parameters()
        )
        cosines.append(torch.cosine_similarity(first, gradient(), dim=0).item())
    return cosines


torch.manual_seed(0)
yours = {("plain", 8): shallow, ("plain", 32): deep, ("residual", 32): resnet}
before = {
    (kind, depth): [agreement(ResNet(depth, kind == "residual")) for _ in range(3)]
    for kind, depth in yours
}
after = {name: [agreement(model)] for name, model in yours.items()}


# %%
def staleness(title, agreements):
    chart = Chart(title, x="Distance stepped", y="Cosine", log="x", y_range=(-0.6, 1.1))
    for (kind, depth), cosines in agreements.items():
        style = {"dash": "dot" if depth == 8 else "solid", "marker": "circle"}
        chart.seeds(DISTANCES, cosines, f"{kind}-{depth}", theme.colour(kind), **style)
    return chart


figure(
    staleness("Before training", before),
    staleness("Your networks, after three epochs", after),
    caption="Find where each curve falls through 0.5. The batch never changes, so this is the shape "
    "of the loss itself, not sampling noise. The first panel has three networks of each kind.",
)

# %% [markdown]
# At the start, the shallow network and the deep residual one can step more than 0.1 before their gradient goes stale. The
# deep plain network's is stale about a hundred times sooner. A step short enough to trust achieves
# almost nothing, and a step long enough to matter is taken almost blind.
#
# This is probably the gain of 1.21 seen from the other side. A small change in an early layer grows on
# its way forward, until it flips ReLUs all through the later layers. Adam can rescale a gradient, but
# cannot make it stay true. [Chapter 7](07-branch-scale.ipynb) shows a close relative, the *shattered* gradient.
#
# After training the difference has nearly gone, as the explosion did. So a stale gradient explains a bad *start*, and not by itself why the
# network stays behind. Our best guess is that the blind steps leave it in a poor place, from which the way back is long. If so, the cure is to
# start where no step is blind.
#
# ## The cure: learn the residual
#
# Suppose that the ideal block would compute some function $H(x)$. A plain block must learn all of it. A
# residual block already has $x$, so its branch need only learn the difference:
#
# $$F(x) = H(x) - x.$$
#
# That difference is the **residual**, which gives the network its name. If a block has nothing to add,
# then $H(x) = x$ and the residual is zero. Recall how much care `make_identity` took. A residual block
# copies its input as soon as its last $\gamma$ and $\beta$ are zero (exercise 2).
#
# The chain of single weights shows what this buys. A residual layer is $x + wx$, so the chain computes
# $(1 + w)^L$ in place of $w^L$.


# %%
def draw_chain(layers):
    w = np.linspace(-0.6, 1.4, 401)
    axes = {"x": "Every layer's weight, w", "y": "Loss", "y_range": (-0.03, 1)}
    chart = Chart(f"A chain of {layers} that should copy its input", **axes)
    for kind, gain in (("plain", w), ("residual", 1 + w)):
        loss = np.minimum((gain**layers - 1) ** 2 / 2, 2)
        chart.line(w, loss, kind, theme.colour(kind))
    return chart.points([0, 0], [0.5, 0], "with weights of zero")


Explorer(
    draw_chain,
    layers=Slider("Layers", (2, 5, 10, 20, 50), 20),
    caption="Depth narrows the valley, with a plateau on one side and a cliff on the other. The "
    "shortcut does not change that shape. It moves the valley to where small weights are.",
)

# %% [markdown]
# The two chains can express exactly the same functions. What the shortcut changes is which of them lie
# *near the start*. A deep plain network begins as dozens of random scramblings in a row. A deep residual
# network begins as a running sum, which still contains its input. Your branches start random, not at zero. But batch norm makes each add about the same amount
# to a growing sum, so the tenth changes it far less than the first. Most blocks therefore start close to a copy. [Chapter
# 3](03-residual-algebra.ipynb) works out that sum.
#
# ## Does depth help on new images?
#
# So far we have asked mostly about the training set. In the paper, depth lowers the test error too:
# from 8.75% at 20 layers to 6.97% at 56, on CIFAR-10. Does it in ours? `compare`
# subtracts two errors seed by seed, and gives an interval for the true difference.

# %%
study = experiments.get("degradation")
residual = study.evidence().where(shortcut="A")  # "A" is the shortcut that you built
compare(residual.where(depth=20), residual.where(depth=56), "test_error")

# %% [markdown]
# It does. The deeper ResNet is ahead in every seed, by <data value="degradation/reference-gain">2.0</data> points on average. **With shortcuts, depth is a gain on new images too.**
# <!-- leans on: residual-depth-generalises=holds, degradation/every-seed-gains -->
#
# A smaller experiment would have missed this. We also trained narrower networks, for fewer epochs, on 20,000 images and
# with no *augmentation* (random shifts and flips, which make each pass look new). Watch the answer change as the experiment grows.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def gain_from_depth(title, errors):
    middle = np.mean(errors)
    axes = {"x": "Layers", "y": "Test error (%)", "x_range": (14, 62)}
    chart = Chart(title, x_ticks=(20, 56), y_range=(middle - 3, middle + 3), **axes)
    for pair in errors:
        chart.line((20, 56), pair, colour=theme.RESIDUAL, marker="circle")
    return chart


def by_seed(runs):
    ends = [runs.where(shortcut="A", depth=d).final("test_error") for d in (20, 56)]
    return 100 * np.transpose(ends)


small, large = map(degradation.recorded, ("laptop", "reference"))
as_published = experiments.get("degradation-full-size").recorded("paper", whole=False)
figure(
    gain_from_depth("Ours: 20,000 small images", by_seed(small)),
    gain_from_depth("Ours: 50,000 small images, augmented", by_seed(large)),
    gain_from_depth("Ours: the paper's images and recipe", by_seed(as_published)),
    gain_from_depth("He et al.", [(8.75, 6.97)]),
    caption="ResNets on CIFAR-10. Every panel spans six points, so compare the slopes. A line of ours "
    "is one seed. The first panel is the book's laptop scale (16×16, width 8, 15 epochs); the second its reference "
    "scale, as in the opening figure (16×16, width 16, 24 epochs); the last two have the paper's scale (32×32, width 16, 164 epochs), and the last is its Table 6.",
)

# %% [markdown]
# In the small study the lines slope the wrong way. Its 56-layer ResNet has <data value="degradation/small-resnet-56-train">0.7%</data> training error and <data value="degradation/small-resnet-56-test">40.9%</data> test
# error. *This* network overfits: it had nothing left to fit, and a closer fit is what depth had to offer.
# <!-- leans on: degradation/small-study-slopes-up -->
#
# Keep this figure in mind whenever you read a small experiment, ours included. **An experiment that
# could not have shown an effect is no evidence against it.**
#
# ## At the paper's size
#
# The errors of our opening figure are about twice the paper's. Is that only the small images and the short runs, or is our
# ResNet wrong? And does a plain network still degrade when it has far longer to train? To find out, we trained four networks as the paper says: on 32×32 images, for 64,000 steps. The learning
# rate starts at 0.1, and is divided by ten halfway, and again at three quarters.
# <!-- leans on: degradation/about-twice-the-papers -->

# %%
lines = {}
for kind, shortcut in (("plain", "none"), ("residual", "A")):
    for depth, dash in ((20, "dot"), (56, "solid")):
        runs = as_published.where(shortcut=shortcut, depth=depth)
        lines[f"{kind}, {depth}"] = runs, theme.colour(kind), dash
figure(
    *error_curves(lines, y_range=(0, 30)),
    caption="Read the right-hand ends. Without shortcuts the solid line ends above the dotted one, and with them below it. The rate is cut after "
    "epochs 82 and 123. All are our runs, two seeds each, on CIFAR-10 with shifts and flips, which the training curves include. The early epochs are above the frame.",
)

# %% [markdown]
# | Test error on CIFAR-10, at 32×32 | 20 layers | 56 layers |
# |---|--:|--:|
# | Plain: our two seeds | <data value="degradation/long-plain-20">9.61%, 9.15%</data> | <data value="degradation/long-plain-56">13.31%, 13.98%</data> |
# | Residual: our two seeds | <data value="degradation/long-resnet-20">8.54%, 8.09%</data> | <data value="degradation/long-resnet-56">8.29%, 6.87%</data> |
# | Residual: one more run of ours, on a CPU | <data value="degradation/paper-recipe-test">8.28%</data> | |
# | Residual: ours, with only 11,700 steps | <data value="degradation/full-size-test">9.48%</data> | |
# | Residual: He et al. (2015a, Table 6) | 8.75% | 6.97% |
#
# So the same code comes near the paper's errors, once it is given the paper's images and steps. (The run of 11,700 steps shows how near a short schedule, like yours, gets.) And in both seeds, degradation outlasts seven times the steps of our opening figure. The 56-layer plain network ends with
# <data value="degradation/long-plain-56-train">4.7%</data> of its *training* images wrong, and the 20-layer one with <data value="degradation/long-plain-20-train">0.5%</data>.
# <!-- leans on: degradation/two-long-seeds, degradation/long-runs-rank-as-told -->
#
# Now compare our two ResNet-56s. One matches the paper, and the other is hardly better than a ResNet-20. Their recipe is the same. Either, alone, would have told you a tidy
# story, and that is why this book gives no verdict on fewer than five.
# <!-- leans on: degradation/long-seeds-disagree -->
#
# Look at the cliff, too. For dozens of epochs the test error bounces about and hardly improves. Then the rate is cut, and the mean of the two ResNet-20s
# falls from <data value="degradation/before-the-cut">15.1%</data> to <data value="degradation/after-the-cut">9.2%</data> in one epoch. Large steps keep the weights jumping around a good solution, and small ones let them settle.
# **Compare networks at the end of their schedules, not in the middle.**
#
# ## The claims
#
# Each card sets a claim beside our evidence. Its verdict is computed from the 95% interval across
# seeds: see [how we decide](book/method.md). The four claims under the paper's own recipe wait for three more seeds, which need a GPU.
# <!-- leans on: degradation-at-full-size=not run -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("01-degradation"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That no plain network can be trained deep.** We tried one initialisation and two optimisers. A
#   plain network that starts near the identity does much better (exercise 6).
# - **That the stale gradient is the cause.** We found it in the network that trains badly, and only at the start. Proof
#   would need an experiment that changes this and nothing else.
# - **That the gradient always grows on its way back.** At the paper's size, the plain network's shrinks instead for some of the early epochs, at worst to about a quarter. That is still far from vanishing.
#   <!-- leans on: degradation/long-gradient-shrinks-to-a-quarter -->
# - **That degradation is always this severe.** A short run punishes a slow starter. Under the paper's
#   long recipe it takes more depth to collapse: its 110-layer plain network errs on more than 60% of CIFAR-10.
# - **That rounding plays no part.** In the opening figure, all the 8-layer runs and one seed's 20-layer runs used 32-bit arithmetic. The others
#   used 16-bit, which is faster. Leaving out that seed changes no verdict. The book's manual, under “Speed”, sets the two side by side for residual networks; we have not done that for a plain one.
#   <!-- leans on: degradation/precisions-are-as-told, degradation/verdicts-need-no-mixed-seed -->
#
# ## What to remember
#
# 1. **Degradation is a rise in *training* error with depth.** So it is not overfitting.
# 2. **It is a failure of optimisation.** The deep network contains the shallow one's solution, and
#    gradient descent is too slow to find it.
# 3. **The gradient does not vanish.** With batch norm it starts by exploding, and by going stale within a
#    tiny step. Rescaling it is no cure.
# 4. **A residual block computes $x + F(x)$,** so its branch learns only the change, $H(x) - x$. Copying
#    becomes the easy thing to do, and depth becomes a gain.
# 5. **A small experiment can hide a real effect.** Ask whether it could have shown one.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Why can too little capacity not explain degradation?</summary>
# <p>The deeper network contains the shallower one: its extra layers could copy their input.</p></details>
#
# <details class="skipnb-question"><summary>In a deep plain network with batch norm, does the first layer's gradient start tiny or huge?</summary>
# <p>Huge. It grows on its way back through every layer.</p></details>
#
# <details class="skipnb-question"><summary>A residual block should compute the identity. What must its branch learn?</summary>
# <p>Zero, which is much easier for a stack of layers than a copy is.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-01-degradation.ipynb).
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
# Return the factor by which the gradient of $W$ changes.


# %%
def gradient_factor(c):
    return ...


check(gradient_factor)

# %% [markdown]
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
# as you trained the others. Does it still degrade?
#
# ## References
#
# Degradation, the argument from identity layers and the residual block are from He, Zhang, Ren and
# Sun (2015a). The initialisations are from Glorot and Bengio (2010) and He et al. (2015b), batch
# normalisation from Ioffe and Szegedy (2015), and Adam from Kingma and Ba (2015).
# Details are in the [references](book/references.md).
