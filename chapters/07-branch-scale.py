# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. The scale of the branch
#
# **How large should the branch be, and what reaches 10,000 layers?**
#
# [Chapter 3](03-residual-algebra.ipynb) left a warning: with a perfect shortcut and a branch as strong
# as its input, a residual network explodes. Every very deep residual network that works has some device
# to keep its branches small. In this chapter you will work out how small, and meet the three kinds of device.
#
# Here are networks that differ only in that device; the next sections explain each name. Their task needs depth: given a pixel's position in a photograph,
# they must *paint* it, by answering with its colour.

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
import torch
from skipnb import datasets, experiments, models
from skipnb.exercises import check
from skipnb.experiments.scale import ARMS, rough_share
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
from torch.testing import assert_close

torch.set_num_threads(1)
clothes = datasets.load(datasets.Data("fashion-mnist-sample", flat=True))
images = clothes.train_x[:128]
painters = experiments.arms("small-branches")
UNEXPLAINED = "Unexplained variance (%)"
GROWTH = {  # of the mean square, after n blocks
    "none": lambda n, total: 2.0**n,
    "× 0.3": lambda n, total: 1.09**n,
    "× 0.1": lambda n, total: 1.01**n,
    "÷ √L": lambda n, total: (1 + 1 / total) ** n,
    "batch norm": lambda n, total: 1.0 + n,
}


@cache
@torch.no_grad()
def growth(remedy, blocks):
    runs = []
    for seed in range(3):
        torch.manual_seed(seed)
        network = models.scaled_mlp(2 * blocks + 2, **ARMS[remedy])
        x = network.stem(images)
        x = x / x.square().mean().sqrt()
        sizes = [1.0]
        for block in network.body:
            x = block(x)
            sizes.append(x.double().square().mean().item())
        runs.append(sizes)
    return runs


def draw_growth(remedy, blocks):
    places = np.arange(blocks + 1)
    derived = GROWTH.get(remedy, lambda n, total: 1.0 + 0 * n)(places, blocks)
    top = max(100, 3 * derived[-1], 3 * np.max(growth(remedy, blocks)))
    start = Chart(
        "Before training",
        x="Block",
        y="Mean square of the stream",
        log="y",
        y_range=(0.3, top),
    )
    start.seeds(places, growth(remedy, blocks), "measured", theme.RESIDUAL)
    start.line(places, derived, "derived", dash="dot")
    after = Chart("Trained, with 32 blocks", x=UNEXPLAINED, y="", x_range=(0, 104))
    for name in (*ARMS, "ReZero, slow α", "two blocks", "no blocks"):
        errors = 100 * painters[name].final("test_error").clip(max=1)
        after.row(name, errors, theme.RESIDUAL if name == remedy else theme.NEUTRAL)
    return [start, after]


Explorer(
    draw_growth,
    remedy=Choice("Remedy", list(ARMS)),
    blocks=Slider("Blocks L", (8, 32, 64), 32),
    caption="Fully connected residual networks, two layers a block; “none” is no remedy. Left: three untrained "
    "networks; watch the axis. Right: the squared error on held-out pixels, as a share of one flat colour's. Six seeds; 1,000 "
    "steps of SGD, each remedy at its best rate on validation pixels. “Two blocks” has ÷ √L, and “slow α” is explained below. A run that diverged is drawn at 100%.",
)

# %% [markdown]
# With no remedy, 32 blocks multiply the stream's mean square by billions, and training diverges at every rate that we tried.
# With any remedy the same network trains, and with most it paints better than two blocks do. The shortcut was never the whole story.
# <!-- leans on: scaling-rescues-painting=holds, scale/no-remedy-diverges, scale/most-beat-two-blocks -->
#
# ## Why the mean square doubles
#
# Take a block $x_{l+1} = x_l + F(x_l)$, and write $v_l$ for the mean square of the entries of $x_l$,
# averaged over the random weights. Then
#
# $$v_{l+1} = v_l + 2\,\mathbb{E}[x_l\,F(x_l)] + \mathbb{E}[F(x_l)^2].$$
#
# The middle term is zero, because the branch's last weights are as likely to have one sign as the
# other. And He initialisation ([chapter 1](01-degradation.ipynb)) is designed to make a stack of ReLU
# layers *preserve* the mean square, so the last term is $v_l$. Hence $v_{l+1} = 2v_l$, and
# $v_L = 2^L v_0$. The rule that keeps a plain network steady is the very thing that blows up a residual
# one.


# %%
def block(x, scale):
    width = x.shape[1]
    first, second = torch.randn(2, width, width) * (2 / width) ** 0.5
    return x + scale * (x.relu() @ first).relu() @ second


torch.manual_seed(0)
for scale in (1.0, 0.3):
    x = torch.randn(256, 512)
    for _ in range(10):
        x = block(x, scale)
    derived = (1 + scale**2) ** 10
    print(f"scale {scale}: measured {x.square().mean():.1f}, derived {derived:.1f}")

# %% [markdown]
# The agreement is rough, since each network is one draw of a product of random factors, and it is
# rougher for the narrow networks of the figure. A *size* is the root of a mean square, so block $l$ reads an input of size $2^{l/2}$.
# The gradient grows in the same way on its way back, and arrives at size $2^{(L-l)/2}$. A weight's gradient is the product of the two.
# So in every block it is about $2^{L/2}$ times too large, and a first step at any ordinary rate destroys the network.
#
# ## Three kinds of remedy
#
# **Shrink the branch by a fixed factor.** With $x + \beta F(x)$, each block multiplies $v$ by
# $1 + \beta^2$, so
#
# $$v_L = (1 + \beta^2)^L\,v_0 \approx e^{\beta^2 L}\,v_0.$$
#
# What matters is $\beta^2 L$. A constant only postpones the explosion: $\beta = 0.3$ keeps the growth below $e$ for ten
# blocks or so, and $\beta = 0.1$ for a hundred. With $\beta = 1/\sqrt{L}$ the growth is less than $e$
# at any depth. The square root is that of a random walk: $L$ independent steps of length $1/\sqrt{L}$
# go a distance of about 1.
#
# **Normalise.** A batch norm in the branch, at either end, fixes the size of its output, however large
# the stream has become. Each block then *adds* 1 in place of doubling, and $v_l = 1 + l$. Relative to
# the stream, the branch of block $l$ has a size of $1/\sqrt{l}$. So batch normalisation is a branch
# scale in disguise, and its growth is linear, not exponential (De and Smith, 2020). This is why the
# ResNets of 2015 worked without anyone choosing a $\beta$.
#
# **Start at zero.** If every branch starts by putting out nothing, the network starts as the identity,
# at any depth. There are three well-known ways to do it.
#
# - *Zeroed γ.* End the branch with a batch norm, and start its scale $\gamma$ at 0.
# - *ReZero* and *SkipInit*, proposed separately. Drop the norms, and use $x + \alpha F(x)$ with a
#   learned number $\alpha$ that starts at 0 (Bachlechner et al., 2020; De and Smith, 2020).
# - *Fixup.* Drop the norms, and start the branch's last weights at 0 (Zhang et al., 2019).
#
# Only *one* factor in the branch may be zero. The gradient of each factor is proportional to the
# others, so with two zeros neither would ever move.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *(
        block_diagram(models.scaled_mlp(4, remedy=remedy).body[0], title)
        for title, remedy in (
            ("Normalise", "batch-norm"),
            ("Start at zero: ReZero", "rezero"),
        )
    ),
    caption="Two of the remedies. The shortcut is the same bare wire in all of them: within a block, a remedy acts on the "
    "branch alone. A fixed factor β would stand where ReZero has its α.",
)

# %% [markdown]
# ## Fixup's three rules
#
# A quiet start is not enough, for the network must also survive its first step. Every branch sees the
# same stream and the same gradient, so all $L$ of their outputs move in the *same* direction. Their updates
# add up like $L$, not like $\sqrt{L}$. To keep the total fixed, each must be of size $1/L$.
#
# A fixed factor $\beta$ does this by acting twice: once on the branch's gradient, and again on its output. So $\beta = 1/\sqrt{L}$ gives updates
# of size $1/L$. Fixup gets the same from its starting weights alone.
#
# Take a branch $W_2\,\mathrm{ReLU}(W_1 x)$ with $W_2 = 0$, and let $h = \mathrm{ReLU}(W_1 x)$. A step
# at rate $\eta$, with the gradient $g$ at the output, makes $W_2 = -\eta\, g h^\top$. The branch then
# puts out $-\eta \|h\|^2 g$. So we need $\|h\|^2 \propto 1/L$, which means scaling $W_1$ by
# $1/\sqrt{L}$. That is the heart of Fixup, whose full recipe is:
#
# 1. Start the classifier, and each branch's last layer, at zero.
# 2. Use He initialisation elsewhere, but multiply the weights inside a branch of $m$ layers by
#    $L^{-1/(2m-2)}$.
# 3. Give each branch a scalar multiplier that starts at 1, and put a scalar bias that starts at 0
#    before each layer and each activation. These stand in for the scale and shift of the missing batch
#    norms. The authors' code trains them at a tenth of the rate.
#
# Is the zero classifier a second zero? No: it is outside the branches, and gets its gradient from the
# features that the shortcuts deliver. It moves first, and the branches follow on the second step.


# %%
class FixupBlock(nn.Module):
    def __init__(self, width, blocks):
        super().__init__()
        scale = (2 / width) ** 0.5 / blocks**0.5  # rule 2, for m = 2
        self.first = nn.Parameter(scale * torch.randn(width, width))
        self.last = nn.Parameter(torch.zeros(width, width))  # rule 1
        self.biases = nn.Parameter(torch.zeros(4))  # rule 3
        self.multiplier = nn.Parameter(torch.ones(1))

    def forward(self, x):
        a, b, c, d = self.biases
        h = ((x + a).relu() + b) @ self.first.T
        return x + self.multiplier * (((h + c).relu() + d) @ self.last.T)


ours, theirs = FixupBlock(64, 16), models.scaled_mlp(34, remedy="fixup").body[0]
x = torch.randn(8, 64)
assert_close(ours(x), x)
assert_close(ours.first.std(), theirs.branch[3].weight.std(), rtol=0.1, atol=0)
for weight in ours.parameters():
    nn.init.normal_(weight, std=0.2)
a, b, c, d = ours.biases[:, None]
weights = a, b, ours.first, c, d, ours.last, ours.multiplier
theirs.load_state_dict(dict(zip(theirs.state_dict(), weights, strict=True)))
assert_close(ours(x), theirs(x))
print("It starts as the identity, and agrees with skipnb's.")

# %% [markdown]
# > **Predict, then run.** Leave out rule 2. The network still starts as the identity. How does the
# > effect of its first step depend on its depth?


# %%
def first_step(blocks, rule_two):
    torch.manual_seed(0)
    body = nn.Sequential(
        *(FixupBlock(32, blocks if rule_two else 1) for _ in range(blocks))
    )
    x, target = torch.randn(2, 64, 32)
    (body(x) - target).square().mean().backward()
    torch.optim.SGD(body.parameters(), lr=0.01).step()
    return ((body(x) - x).norm() / x.norm()).item()


table(
    [
        {
            "Blocks": blocks,
            "Change, with rule 2": f"{first_step(blocks, True):.3f}",
            "Without": f"{first_step(blocks, False):.3f}",
        }
        for blocks in (1, 10, 100, 1000)
    ]
)

# %% [markdown]
# Without rule 2, the first step's effect grows in proportion to the depth, and at 1,000 blocks it is as
# large as the signal itself. With it, depth makes no difference. That is the property that lets one
# learning rate serve every depth.
#
# ## Do the remedies differ?
#
# Less than they differ from having none. Look again at the right of the first figure. Batch norm leaves <data value="scale/batch-norm">25.7%</data> of the
# photograph unexplained, and the plain factor $1/\sqrt{L}$ leaves <data value="scale/root">26.2%</data>. Six seeds cannot tell them apart.
# <!-- leans on: scaling-paints-like-batch-norm=inconclusive -->
#
# Fixup does better than either, at <data value="scale/fixup">19.8%</data>, and ReZero is close behind, if its $\alpha$ learns slowly (we will see why). So **depth does not need normalisation.** Here the noise of a batch's
# statistics is probably a handicap, since a painter must be exact.
# <!-- leans on: fixup-paints-like-batch-norm=holds, rezero-paints-like-batch-norm=holds, scale/fixup-is-best -->
#
# Those are the results at each remedy's best rate. Now see all the rates that we tried.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
search = experiments.get("small-branches-rates").evidence().where(blocks=32)
rates = search.values("lr")
searched = ARMS | {"ReZero, slow α": {"remedy": "slow-rezero"}}
by_rate = [
    [
        100 * search.where(lr=lr, **arm).final("test_error").clip(max=1).mean()
        for lr in rates
    ]
    for arm in searched.values()
]
grid = Chart("Unexplained variance, by rate", x="Peak learning rate", y="")
grid.heatmap(
    by_rate, "%", x=map(str, rates), y=searched, span=(15, 100), colours="Cividis"
)
grid.data[0]["texttemplate"] = "%{z:.0f}"
grid.layout["xaxis"]["type"] = "category"
grid.layout["yaxis"] |= {"type": "category", "autorange": "reversed"}
figure(
    grid,
    caption="Darker is better, and 100 means that training failed. How wide is each row's dark stretch? 32 blocks; "
    "means of two seeds, on validation pixels.",
)

# %% [markdown]
# **What batch norm buys is a wide choice of rate.** It does about equally well over a hundredfold range. A small factor, or Fixup, needs a rate near
# the top of what it can bear, because a small branch also gets a small gradient.
# <!-- leans on: scale/batch-norm-takes-any-rate, scale/small-branches-want-high-rates -->
#
# ReZero has a trap of its own. Its $\alpha$ is one number that multiplies a whole branch, so every unit pulls on it, and it can overshoot. Fixup gives such scalars a tenth of
# the rate. We tried both ways on twenty seeds. At a rate of 0.3, ReZero diverged in <data value="scale/rezero-failures">18</data> of them, and with a slow $\alpha$ in <data value="scale/slow-rezero-failures">0</data>.
# <!-- leans on: slow-alpha-steadies-rezero=holds -->
#
# The constant factor began as a bug report. Szegedy et al. (2016) found that a very wide Inception network with shortcuts could *die*: its last layer came to put out
# only zeros. Multiplying each branch by 0.1 to 0.3 cured it. We see the same in miniature, over sixteen seeds. Call a channel *dead* if it puts out zero for every image. With 1,152 filters,
# <data value="scale/wide-dead">42%</data> of the last layer's channels die, and with a factor of 0.1 none do.
# <!-- leans on: wide-blocks-die-more=holds, scaling-saves-channels=holds, scale/none-die-when-scaled -->
#
# ## Extreme depth
#
# Three papers each report an extreme depth: 900 highway layers (an unfinished run, with no accuracy given), 1,202 residual ones, and 10,000 with Fixup. We trained all three, as thin as our processor required.
#
# Such a result needs a control that is easy to forget. Every remedy makes a deep network *start* nearer to a shallow one, and it may simply stay so. So we also train each network with *no
# body*: only its first and last layers.
#
# > **Predict, then look.** Will 10,000 layers beat no body at all?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
EXTREMES = {
    "highway-900-controlled": {
        "plain, 900": ({"model": "plain_mlp"}, theme.PLAIN),
        "highway, 900": ({"gate_bias": -10}, theme.HIGHWAY),
        "no body": ({"depth": 1}, theme.NEUTRAL),
    },
    "resnet-1202-controlled": {
        "1,202, usual start": ({"branches": "usual"}, theme.RESIDUAL),
        "1,202, zeroed": ({"depth": 1202, "branches": "zeroed"}, theme.RESIDUAL),
        "110, zeroed": ({"depth": 110}, theme.RESIDUAL),
        "no body": ({"branches": "absent"}, theme.NEUTRAL),
    },
    "fixup-10000-controlled": {
        "no remedy, 10,000": ({"remedy": "none"}, theme.RESIDUAL),
        "Fixup, 10,000": ({"blocks": 4999, "remedy": "fixup"}, theme.RESIDUAL),
        "no body": ({"blocks": 0}, theme.NEUTRAL),
    },
}
extremes = {name: experiments.get(name).evidence() for name in EXTREMES}


def draw_extreme(name):
    rows = {
        label: (extremes[name].where(**arm), colour)
        for label, (arm, colour) in EXTREMES[name].items()
    }
    return error_rows(rows, x_range=(-4, 104))


Explorer(
    draw_extreme,
    name=Choice(
        "Layers",
        dict(zip(("900", "1,202", "10,000"), EXTREMES, strict=True)),
        "fixup-10000-controlled",
    ),
    caption="Five seeds. Guessing gives 90%, and a run that diverged is drawn at 100%. The 900 layers are 50 wide, and take 192 steps on 8,192 "
    "MNIST images. The 1,202 are convolutions 8 wide, and take 200 steps on 256 Fashion-MNIST images at 8×8. The 10,000 are 16 wide, and "
    "take 48 steps on 2,048 MNIST images.",
)

# %% [markdown]
# **10,000 layers train, and add nothing** in our 48 steps. With no remedy they learn nothing at all. With Fixup they reach a test error of <data value="scale/fixup-10000-test">16.8%</data>. But the
# network with no body reaches <data value="scale/no-blocks-test">16.5%</data>. Fixup was designed to make depth harmless, and it has.
# <!-- leans on: fixup-10000-is-stable=holds, fixup-10000-beats-no-body=negligible -->
#
# **900 highway layers also train, and also add nothing.** The plain network guesses, and the highway network matches its own first layer. That is no surprise:
# from a gate bias of −10 ([chapter 2](02-highway.ipynb)), the
# openings of all 899 gates add up to about 0.04.
# <!-- leans on: highway-900-is-stable=holds, highway-900-beats-no-body=negligible -->
#
# **1,202 layers fit better than no body, if they start quietly.** With batch norm alone, they still miss <data value="scale/usual-1202-train">23.8%</data> of their training images. Start each branch's last
# layer at zero, and they miss <data value="scale/zeroed-1202-train">3.5%</data>. With no body, it is <data value="scale/no-body-train">18.6%</data>. So at this depth, and in so few steps, batch norm is not remedy enough.
# <!-- leans on: zeroed-branches-fit-sooner=holds, zeroed-1202-fits=holds -->
#
# Now turn to test errors. There, even the quiet 1,202 layers are no better than 110. He et al. (2015a) found them worse, at 7.93% against 6.61% on CIFAR-10 (one run against a mean of five), and blamed overfitting. Our five seeds
# lean the same way, and do not settle it. But our 1,202 layers also *fit* worse than 110, so here slow training may be the cause.
# <!-- leans on: zeroed-1202-tests-worse=inconclusive, scale/1202-leans-worse, scale/1202-fits-worse -->
#
# ## Does training keep the branches small?
#
# He et al. (2015a) measured each layer's *response*: the standard deviation of its output after batch
# normalisation, before any ReLU or addition. Every response starts at 1, so any difference is learned.
# They found that a ResNet's responses are generally smaller than a plain network's, and smaller still in
# a deeper ResNet. Here are those of chapter 1's reference networks.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
reference = experiments.get("responses").evidence()
responses = Chart(
    "Trained responses",
    x="Layer, by size of response",
    y="Standard deviation",
    y_range=(0, 1.15),
)
for kind, shortcut in (("plain", "none"), ("residual", "A")):
    for layers, dash in ((20, "dot"), (56, "solid")):
        trained = reference.where(depth=layers, shortcut=shortcut)
        ranked = [sorted(run.measured["responses"]["std"])[::-1] for run in trained]
        label = f"{kind}-{layers}"
        responses.seeds(
            range(1, layers - 1), ranked, label, theme.colour(kind), dash=dash
        )
figure(
    responses.level(1, "untrained"),
    caption="The layers inside blocks, from the strongest to the weakest. All of CIFAR-10 at "
    "16×16, augmented, 24 epochs with weight decay; five seeds.",
)

# %% [markdown]
# Training turns every layer down, and a deeper network further, as in the paper. The ResNet's mean response is
# <data value="scale/resnet-20-response">0.43</data> at 20 layers and <data value="scale/resnet-56-response">0.27</data> at 56.
# <!-- leans on: scale/every-response-falls, deeper-responses-smaller=holds -->
#
# The paper's other finding does not appear. At 56 layers, our plain network's mean is the smaller, at <data value="scale/plain-56-response">0.24</data>. So a small response is no proof
# that a layer does little. In a plain network the next batch norm undoes any common scale, so the loss has no reason to resist weight decay. Ours is five
# times the paper's, which may be why we disagree.
# <!-- leans on: residual-responses-smaller=reversed -->
#
# ## Shattered gradients
#
# A small branch keeps the Jacobian tame at *one* input. Balduzzi et al. (2017) asked how it changes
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
            # The first call's statistics are kept, and used ever after.
            first_seen = h.detach().mean(0), h.detach().std(0)
            mean, spread = self.statistics.setdefault(index, first_seen)
            h = self.layer(h, (h - mean) / spread if self.normalise else h, w)
        return h @ self.readout


def looks_linear(h, z, w):
    rotation = torch.linalg.qr(w).Q  # w, with its columns made orthonormal
    return torch.cat([z.relu(), (-z).relu()], 1) @ torch.cat([rotation, -rotation])


LAYERS = {  # from the stream h, its normalised copy z, and the weights w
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
# apart. We choose a rotation for its $W$. A product of ordinary random matrices squashes most directions, and a product of rotations does not.
#
# The second panel below is the *autocorrelation*: the correlation between the slope at one input and the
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
    colour = theme.RESIDUAL if "residual" in kind else theme.PLAIN
    rows = slopes(kind, depth, normalise)
    trace = Chart(
        "One network's slope", x="Input", y="Slope (standardised)", y_range=(-7, 7)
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
    "try the other three at 50. Untrained, 128 units wide; the second panel has three networks.",
)

# %% [markdown]
# With few layers, the slope wanders like a random walk: each kink nudges it, and neighbours stay
# alike. By 20 plain layers it is white noise, and the gradient at one input says nothing about the
# next. This is *shattering*, and no measurement of the gradient's size would reveal it.
#
# Shortcuts slow this down. At 50 layers the residual network is rough, but neighbours are still alike. With a small branch it keeps nearly all
# of its structure. The looks-linear network keeps neighbours alike too, without any shortcut. Its only kinks are the first layer's, which the
# normalisations magnify. What the two cures share is a start near a *linear* map.
#
# Turn the normalisation off, and the plain network shatters far more slowly. That is no cure. More and more of its units now stay on, or stay
# off, over the whole range, so its depth does little. A test of shattering needs the normalisation, which real deep networks have.
#
# ## The shape of the loss
#
# Li et al. (2018) made the most reproduced picture in this subject: a crumpled landscape without
# shortcuts, and a smooth bowl with them. To draw it, take trained weights $\theta$ and two random
# directions $d_1$ and $d_2$, and plot the training loss at $\theta + s\,d_1 + t\,d_2$.
#
# There is a trap. A batch norm undoes the scale of the weights before it, so a network with ten times
# the weights computes the same function, and looks ten times flatter along the same direction. *Filter
# normalisation* removes this: each filter of a direction is rescaled to the norm of the filter that it
# disturbs (exercise 2). Then $s = 1$ means "as much noise as signal" in every filter of every network.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
surfaces = experiments.get("loss-surfaces").evidence()


def draw_surfaces(depth, seed):
    charts, shares = [], []
    for name, shortcut in (("Plain", "none"), ("Residual", "A")):
        (run,) = surfaces.where(depth=depth, shortcut=shortcut, seed=seed)
        steps, loss = run.measured["surface"]["steps"], run.measured["surface"]["loss"]
        chart = Chart(f"{name}, {depth} layers", x="Along d₂", y="Along d₁")
        charts.append(
            chart.heatmap(
                np.log10(loss), "Loss (log₁₀)", x=steps, y=steps, span=(-0.6, 4)
            )
        )
        chart.data[0] |= {
            "type": "contour",
            "contours": {"start": -0.6, "end": 4, "size": 0.25},
            "line": {"width": 0.4},
        }
        chart.data[0]["colorbar"]["dtick"] = 1
        shares.append(f"{rough_share(run):.0%} ({name.lower()})")
    return [f"Rows and columns with a peak: {' and '.join(shares)}.", *charts]


Explorer(
    draw_surfaces,
    depth=Slider("Depth", surfaces.values("depth"), 56),
    seed=Choice("Seed", surfaces.values("seed")),
    caption="The trained network is at the centre, and yellow is 4 or more. A straight line across a bowl has no "
    "peak. 21×21 points; the loss is on 128 training images. Width 8, four epochs on the Fashion-MNIST sample.",
)

# %% [markdown]
# At 8 layers, both networks sit in much the same bowl. At 56, the residual network still does, while
# the plain one has a wide, uneven floor between steep walls. Its ripples are too shallow for the colours. To count them, walk along each row and column of the
# grid of losses. Does it have a peak, a point above both its neighbours? A convex loss never does. Over five seeds, the answer is yes for <data value="scale/plain-56-rough">71.0%</data> of the plain
# network's, and <data value="scale/residual-56-rough">0.5%</data> of the residual one's. So the paper's contrast appears, even at our size.
# <!-- leans on: shortcuts-smooth-the-slice=holds -->
#
# Be careful what you read into such a picture. It is two directions out of some hundred thousand, and
# *random* ones, which in so many dimensions are almost orthogonal to the path that training takes. A
# bump in a slice proves that the loss is not convex. A bowl proves nothing, because the curvature along
# a random direction is an *average* over all directions, and a few negative ones are lost in it:

# %%
torch.manual_seed(0)
curvatures = torch.ones(10_000)
curvatures[:100] = -5  # a saddle, with a hundred steep ways down
directions = nn.functional.normalize(torch.randn(1000, 10_000))
seen = directions.square() @ curvatures
print(f"Curvature along 1,000 random directions: {seen.min():.2f} to {seen.max():.2f}")

# %% [markdown]
# Every one of those random slices through the saddle is a perfect bowl.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("07-branch-scale"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That Fixup is the best remedy.** We painted one photograph, with fully connected networks. On images, and in long runs, batch norm is
#   hard to beat.
# - **That our dead channels are Szegedy et al.'s.** Ours die within 192 steps, and theirs died after tens of thousands.
# - **That extreme depth can never help.** Our runs were short, thin, and on easy images.
# - **That the networks which failed cannot be trained.** The extreme networks had one learning rate each. A plain
#   network with a cleverer start, such as the looks-linear one
#   above, might go much deeper than ours.
# - **That a rough surface causes the failure.** The deep plain network's slice is drawn round a poor
#   solution, and the residual one's round a good one. The picture may be a symptom.
#
# ## What to remember
#
# 1. **A full-sized branch doubles the mean square in every block.** A perfect shortcut does not prevent that.
# 2. **Every remedy makes the branch small beside the stream.** A scale, a start at zero and batch norm all
#    let a deep network begin as a shallow one.
# 3. **A fixed scale must fall with depth, as $1/\sqrt{L}$.** That holds the stream steady, and gives each block's update a size of $1/L$.
#    A constant only postpones the explosion.
# 4. **Stable is not the same as useful.** To show that 10,000 layers help, beat the same network with no body.
# 5. **Size is not all that can go wrong.** With batch norm, a deep plain network's gradient *shatters*: it differs wildly between similar inputs.
#    A start near a linear map holds that off.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Each branch is as strong as its input. How much does the mean square grow in ten blocks?</summary>
# <p>About a thousandfold, since it doubles in each.</p></details>
#
# <details class="skipnb-question"><summary>You scale the branches by 1/√L. About how much does the mean square grow in all?</summary>
# <p>By a factor of about e, whatever the depth.</p></details>
#
# <details class="skipnb-question"><summary>A branch ends in a layer of zeros. Is it stuck there?</summary>
# <p>No. That layer's input is not zero, so it gets a gradient.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-07-branch-scale.ipynb).
#
# **1. Code.** Return Fixup's factor for a network of `blocks` branches with `layers` layers each.
# Before you use the formula, derive it: the $m - 1$ layers that are not zero must together scale $h$ by
# $1/\sqrt{L}$.


# %%
def fixup_factor(blocks, layers):
    return ...


check(fixup_factor)

# %% [markdown]
# **2. Code.** Return `direction`, with each filter rescaled to the norm of the same filter of `weight`.
# Both have the shape outputs × inputs × height × width.


# %%
def filter_normalised(direction, weight):
    return ...


check(filter_normalised)

# %% [markdown]
# **3. Derive.** Another remedy divides the whole sum: $x_{l+1} = (x_l + F(x_l))/\sqrt{2}$. Show that it
# keeps $v_l$ constant. What is its direct route after $L$ blocks, and would you use it?
# Return the direct route's factor.


# %%
def divided_route(blocks):
    return ...


check(divided_route)

# %% [markdown]
# **4. Derive.** Suppose that all $L$ branches put out the *same* vector, of mean square 1, as they tend
# to after a first step. How does the stream grow with $\beta = 1/\sqrt{L}$? What $\beta$ would hold it
# steady?
# Return the mean square of all that they add, for any $\beta$.


# %%
def aligned_mean_square(blocks, beta):
    return ...


check(aligned_mean_square)

# %% [markdown]
# **5. Experiment.** The constant 0.1 was enough for 64 blocks. Predict the number of blocks at which it
# multiplies the mean square by a million, and measure it with `scaled_mlp(..., remedy="constant")`.
# Return your prediction for any constant `beta` and any `growth`.


# %%
def blocks_until(beta, growth):
    return ...


check(blocks_until)

# %% [markdown]
# ## References
#
# The constant scale is from Szegedy et al. (2016), Fixup from Zhang et al. (2019), SkipInit and the
# account of batch normalisation from De and Smith (2020), and ReZero from Bachlechner et al. (2020).
# The deep networks follow Srivastava et al. (2015a) and He et al. (2015a), and the surfaces Li et al.
# (2018). The responses follow He et al. (2015a), and shattering Balduzzi et al. (2017). Details are in the [references](book/references.md).
