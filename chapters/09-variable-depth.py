# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 9. Variable depth
#
# **Do skips help beyond optimisation?**
#
# So far a shortcut has been an aid to training: the plain network *could* represent a good solution,
# and gradient descent fails to find it. If that is the whole story, a plain network that is given enough help should
# catch up. People have tried hard. They have closed most of the gap, but on large tasks not all of it.
#
# Ali Mehmeti-Göpel and Wand (2025) argue that the rest is not about training at all. A residual network has paths of many depths
# ([chapter 8](08-paths.ipynb)), a plain one has paths of one, and they report that the mixture is better *in itself*. In this
# chapter you will help a plain network to train, and then learn two ways to pull a shortcut's two effects apart.
# (We could read only summaries of their paper, so our version of its method may differ.)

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
import math
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes, training
from skipnb.exercises import check
from skipnb.experiments.depth import TARGETS, final_napl
from skipnb.experiments.variable_depth import weighted_depth
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    error_rows,
    figure,
    ledger,
    theme,
)
from torch import nn
from torch.nn.functional import conv2d, cosine_similarity, leaky_relu, pad
from torch.testing import assert_close

torch.set_num_threads(1)
painters = experiments.arms("tailored-rectifiers")
KINDS = {
    "two layers": theme.NEUTRAL,
    "plain": theme.PLAIN,
    "tailored": theme.PLAIN,
    "residual": theme.RESIDUAL,
}


def draw_gap(metric):
    axes = {"x": "Unexplained variance (%)", "y": "", "x_range": (0, 40)}
    gap = Chart("Painting a photograph", **axes)
    for kind, colour in KINDS.items():
        gap.row(kind, 100 * painters[kind].final(metric), colour)
    return gap


Explorer(
    draw_gap,
    metric=Choice("Pixels", {"held out": "test_error", "training": "train_error"}),
    caption="The networks learn a photograph's colour from a pixel's position, as in chapter 7. The score is the squared "
    "error, as a share of one flat colour's. All but the top row have 48 layers, and “tailored” is a plain network too. Width 32; eight seeds; 2,000 steps of Adam, each at its own rate.",
)

# %% [markdown]
# There is the whole story in small. Forty-eight plain layers leave <data value="depth/plain-48">19.5%</data> of the photograph unexplained. With a better start and a
# better activation, and still no shortcut, they leave <data value="depth/tailored-48">15.3%</data>. The residual network is better again, by about two points.
# <!-- leans on: tailored-rectifiers-help=holds, a-gap-remains=holds, depth/gap-is-two-points -->
#
# Is that last gap something beyond optimisation? Switch to the training pixels. The order is the same, so the residual network may
# simply have fitted better. A gap alone cannot answer our question.
# <!-- leans on: depth/training-keeps-the-order -->
#
# ## Plain networks that do train
#
# Here is what goes wrong in the plain network, even when every layer keeps the size of its signal. A ReLU's output is never
# negative, so two outputs cannot point in opposite directions, and on average they are turned a little towards each other. Two inputs at right angles leave one wide, random layer with a
# cosine of $1/\pi$ between them, and each further layer turns them closer still. In the end the network says nearly the same thing
# of every input, and there is little to learn from.
#
# A *leaky* ReLU, $\max(0, z) + a \min(0, z)$, turns them less. At $a = 1$ it is the identity, and does not turn them at all. So
# choose the slope $a$ for the whole depth: small enough that the network is still nonlinear, and large enough that different inputs can still
# be told apart at the end. With weights that start as rotations, this is the *tailored rectifier* of Zhang, Botev and Martens (2022).


# %%
def cosines(slope, layers=48, width=256):
    torch.manual_seed(0)
    x, found = torch.randn(2, 32, width), []  # 32 pairs of inputs
    for _ in range(layers):
        found.append(cosine_similarity(*x, dim=1).mean().item())
        x = leaky_relu(x @ nn.init.orthogonal_(torch.empty(width, width)), slope)
        x = x / x.std()
    return found


# %% jupyter={"source_hidden": true} tags=["hide-input"]
with_relu = cosines(0)


def draw_cosines(slope):
    chart = Chart("Two inputs, untrained", x="Layer", y="Cosine", y_range=(-0.1, 1.05))
    chart.line(range(48), with_relu, "ReLU", theme.PLAIN)
    chart.line(range(48), cosines(slope), "leaky", theme.PLAIN, dash="dash")
    return chart.line((0, 47), (0.9, 0.9), "the target", dash="dot", width=1.5)


Explorer(
    draw_cosines,
    slope=Slider("Slope", (0.2, 0.4, 0.6, 0.8, 1), 0.4),
    caption="At a cosine of 1, the network cannot tell its inputs apart, so what counts is the gap below 1. Tailoring "
    "picks the slope whose last cosine is near 0.9. With 48 layers, that is about 0.4.",
)

# %% [markdown]
# This is the cure of [chapter 7](07-branch-scale.ipynb) by other means: start each layer close to a linear map. On ImageNet it
# brings plain networks of 50 and 101 layers near to ResNets, and with SGD a small gap remains. Is that last gap only more trouble
# in training? Or can a residual layer *do* something that a plain one cannot?
#
# ## A plain layer cannot be a residual one
#
# A short proof shows that the second answer is at least possible. It will not tell us whether the difference matters.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
W = np.array([[0.8, 0.3], [-0.3, 0.8]])
PAIR = np.array(
    [[-0.4, 0.6], [-1.0, 0.375]]
)  # they differ only along what the first unit reads
ticks, along = np.linspace(-1, 1, 9), np.append(np.linspace(-1, 1, 41), np.nan)
rows = np.array([[a, t] for t in ticks for a in along])
GRID = np.concatenate([rows, rows[:, ::-1]])


def draw_layer(bias):
    charts, gaps = [], []
    for name, colour, shortcut in (
        ("Plain", theme.PLAIN, 0),
        ("Residual", theme.RESIDUAL, 1),
    ):
        grid, pair = (
            shortcut * x + np.maximum(x @ W.T + bias, 0) for x in (GRID, PAIR)
        )
        span = -0.3 - shortcut, 2.4 + shortcut
        chart = Chart(
            f"{name} layer",
            x="First output",
            y="Second output",
            x_range=span,
            y_range=span,
        )
        chart.line(*grid.T, colour=colour, width=1)
        for point, marker in zip(pair, ("circle", "x"), strict=True):
            chart.points(*point[:, None], marker=marker)
            chart.data[-1]["marker"]["size"] = 13
        chart.layout["yaxis"]["scaleanchor"] = "x"
        charts.append(chart)
        gaps.append(f"{np.linalg.norm(pair[0] - pair[1]):.2f} ({name.lower()})")
    return [
        f"Distance between the two marked inputs, afterwards: {' and '.join(gaps)}.",
        *charts,
    ]


Explorer(
    draw_layer,
    bias=Slider("Bias", (-0.5, 0, 0.5, 1.2), 0),
    caption="Where a square grid of inputs goes under ReLU(Wx + b), and under x + ReLU(Wx + b). At a bias of 0, the plain "
    "layer flattens part of the square against the axes, and the two marked inputs become one. Then raise the bias.",
)

# %% [markdown]
# **Proposition.** Let $\phi$ be an activation that takes some value twice, as ReLU does. No layer
# $x \mapsto \phi(Wx + b)$ with a square $W$ is one-to-one on $\mathbb{R}^d$.
#
# *Proof.* If $W$ is singular, two inputs already have the same $Wx$. If not, $Wx + b$ reaches every
# vector, including two that differ in one coordinate only, by two values that $\phi$ does not tell
# apart. Either way, two inputs merge. ∎
#
# No later layer can part them again, so a plain network of constant width is never one-to-one, whatever
# its depth. The layer $x + \mathrm{ReLU}(Wx + b)$ with $W = 0$ and $b = 0$ is the identity, which is.
# So residual networks are not plain networks with their weights written differently. They are another
# family of functions.
#
# Now see where the assumptions end.
#
# - **All of $\mathbb{R}^d$.** Real inputs are bounded. Raise the bias in the figure to 1.2, and no unit
#   is ever off: on that square, the plain layer is linear and loses nothing. That is also how the plain
#   block of [chapter 1](01-degradation.ipynb) could copy its input, which was never negative.
# - **Equal width.** With twice the units, $x = \mathrm{ReLU}(x) - \mathrm{ReLU}(-x)$ carries the input
#   through, as in the looks-linear network of [chapter 7](07-branch-scale.ipynb).
# - **An activation that merges.** A leaky ReLU or a tanh does not. So the proposition cannot explain the tailored
#   network's gap, and does not strictly cover the networks with learned slopes that we are about to compare.
# - **Nothing here is about learning.** A classifier *must* merge inputs in the end. That a family
#   contains some function does not show that it is a useful one, or that training finds it.
#
# So the proposition opens a question, and only an experiment can answer it. The difficulty is that
# whenever we add shortcuts, we also make training easier. We need ways to pull the two apart.
#
# ## Branches that change only the training
#
# One half of that is easy. A RepVGG layer (Ding et al., 2021) has three parallel routes, which its
# authors call branches, and its ReLU comes only after their sum:
#
# $$y = \mathrm{ReLU}\big(\mathrm{BN}(W_{3\times3} * x) + \mathrm{BN}(W_{1\times1} * x) + \mathrm{BN}(x)\big).$$
#
# The shortcut goes round no ReLU, so this is still a plain layer. The sum is a single 3×3
# convolution in disguise. After training, a batch norm is a fixed map
# $z \mapsto \gamma(z - \mu)/s + \beta_\text{BN}$, with $s = \sqrt{\sigma^2 + \epsilon}$, and it folds into the
# kernel before it:
#
# $$W' = \frac{\gamma}{s}\,W, \qquad b' = \beta_\text{BN} - \frac{\gamma\mu}{s}.$$
#
# A 1×1 kernel is a 3×3 one with zeros round it, and the identity is a 1×1 kernel. Add the three.
#
# > **Predict, then run.** The next cell trains a 13-layer RepVGG and merges its branches. Will the
# > outputs be equal, or only close?

# %%
(run,) = experiments.get("repvgg").run("live")
network = run.model()


def folded(kernel, norm):
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return kernel * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale


layer = network.body[1]
(three, norm3), ((one, norm1), (norm0,)) = layer.branch, layer.shortcut
parts = [
    folded(three.weight, norm3),
    folded(pad(one.weight, [1] * 4), norm1),
    folded(pad(torch.eye(8).view(8, 8, 1, 1), [1] * 4), norm0),
]
kernel, bias = (sum(terms) for terms in zip(*parts, strict=True))
x = torch.randn(2, 8, 6, 6)
assert_close(conv2d(x, kernel, bias, padding=1).relu(), layer(x), atol=1e-4, rtol=0)

merged, images = models.merge_branches(network), datasets.load(run.config.data).test_x
assert_close(merged.body[1].branch.weight, kernel)
most = (merged(images) - network(images)).abs().max()
print(f"The largest difference in a logit, on {len(images)} images, is {most:.0e}.")
with torch.device("meta"):
    a2 = models.repvgg()
    sizes = [probes.count_parameters(m) for m in (a2, models.merge_branches(a2))]
print("RepVGG-A2 has {:,} parameters in training, and {:,} merged.".format(*sizes))

# %% jupyter={"source_hidden": true} tags=["hide-input"]
repvgg = experiments.get("repvgg-22").evidence()
rows = {
    "trained plain": (repvgg.where(branches=False), theme.PLAIN),
    "with branches": (repvgg.where(branches=True), theme.PROJECTED),
}
figure(
    *error_rows(rows),
    caption="Two ways to train the same 22 plain layers, as many as RepVGG-A has. Five seeds; 24 epochs on all of CIFAR-10 at 16×16. Guessing would give 90%.",
)

# %% [markdown]
# The outputs are equal, up to rounding. So the two rows are the *same architecture*, trained in two
# ways, and any difference between them is due to training alone. On ImageNet, Ding et al. find a large one: RepVGG-B0 has a
# top-1 accuracy of 75.14% when trained with the branches, and 72.39% without (120 epochs).
#
# We find one too: a test error of <data value="depth/repvgg-test">19.5%</data> with the branches, and <data value="depth/unbranched-test">21.8%</data> without. The training error falls by as much, so the branches helped
# the network to fit. **A shortcut can help without adding any function that the network could not compute before.** Both had the same learning rate, untuned. (The ledger also has a much shorter trial, which could not decide.)
# <!-- leans on: mergeable-branches-help-at-22=holds, mergeable-branches-help=inconclusive, depth/branches-fit-as-much-better -->
#
# ## Shortcuts that change only the function
#
# The other half is harder: to give a network paths of many depths *without* the help in training. The idea of
# Ali Mehmeti-Göpel and Wand, “the paper” from here on, is to train a plain network first, and grow the shortcuts afterwards, by *partial
# linearisation*. Replace each ReLU by a leaky one whose slope is *learned*,
#
# $$\max(0, z) + a\,\min(0, z),$$
#
# which is a ReLU at $a = 0$ and the identity at $a = 1$. Train on, with a penalty
# $\omega \sum_i |1 - a_i|^{1/2}$, whose weight $\omega$ sets how hard the slopes are pulled towards 1. When an $a$ comes within 0.01 of 1, set it to 1 and freeze it. The
# penalty is steepest near 1, so it pulls hardest on a slope that is nearly there, and finishes it
# off. A channel whose slope is frozen still has its weights, but no longer bends anything. It acts like a shortcut round the
# ReLU, one channel wide, though no wire has been added.
#
# Do this in two ways, from the same trained network. With one $a$ **for each layer**, whole layers
# turn linear, and what is left is a shallower plain network. With one **for each channel**, some paths
# meet many nonlinearities and others few.
#
# ### Measuring depth
#
# To compare the two fairly, we need them to be equally deep. Follow a path from input to output,
# through one channel in each layer, and count the units on it that are still nonlinear (chapter 8
# counted branches). The *average path length*, APL, is the mean of that count over all paths. In a plain network,
# each channel reads all of the layer before. So every channel lies on equally many paths, and each layer simply
# adds its share of nonlinear channels.
#
# With a real shortcut, APL misleads. A branch holds vastly more paths than the one wire beside it, so
# the wire hardly counts. The *normalised* APL, or NAPL, gives the shortcut and the branch a probability
# of one half each. Without real shortcuts, the two measures are the same. Here is the example of Ali Mehmeti-Göpel and Disselhoff (2022), a shortcut round
# four layers of four units, with every path listed.


# %%
def paths(nonlinear):
    """The length of every path through layers whose units are 1 (a ReLU) or 0."""
    return np.array([sum(units) for units in product(*nonlinear)])


branch = paths([[1, 1, 1, 1]] * 4)
lengths = np.append(branch, 0)  # the shortcut is one more path
chances = np.append(np.full(len(branch), 0.5 / len(branch)), 0.5)
print(f"{len(lengths)} paths: APL {lengths.mean():.2f}, NAPL {lengths @ chances:.2f}")

# Without shortcuts the two agree. Check skipnb's sum of shares against the listing.
torch.manual_seed(0)
tiny = models.linearised_resnet(8, width=2)
for slopes in tiny.layers():
    slopes.linear.copy_(torch.rand(len(slopes.linear)) < 0.6)
lengths = paths([(~slopes.linear).tolist() for slopes in tiny.layers()])
assert math.isclose(lengths.mean(), tiny.napl())
print(
    f"{len(lengths):,} paths: a mean of {lengths.mean()}, and an NAPL of {tiny.napl()}"
)

# %% [markdown]
# NAPL has a blind spot. It counts a unit with a slope of 0.95 as fully nonlinear, though that unit is nearly a wire. So we also
# give a *weighted depth*, in which each unit counts as $|1 - a|$.
#
# > **Predict, then run.** The next cell trains a small plain network with seven ReLUs. It then linearises it both ways, and
# > switches the penalty off at an NAPL of 2. Will their weighted depths be 2 as well?

# %%
both_ways = experiments.get("linearisation").configs("live")
weighed = [replace(run, measure=("slopes", "weighted-depth")) for run in both_ways]
for run in training.sweep(weighed):
    napl, depth = run.measured["slopes"][-1]["napl"], run.measured["weighted-depth"]
    by = run.config.options["by"]
    print(f"by {by}: NAPL {napl:.1f}, weighted depth {depth['depth']:.1f}")

# %% [markdown]
# They are far smaller. The penalty pulls on every slope, if not equally, so the units that survive are nearly linear too, and not always equally so
# in the two networks. A fair comparison must watch
# both numbers, though the next figure matches only the NAPL. It shows the two kinds of network, made from a small plain one of 14 layers and 13 ReLUs.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
recorded = experiments.get("linearisation").evidence()
usual = recorded.where(shortcut="none", optimiser="sgd")
GRAINS = {"layer": theme.PLAIN, "channel": theme.RESIDUAL}


def draw_lengths(target, seed):
    left = Chart(
        "What is still nonlinear", x="Layer", y="Channels (%)", y_range=(0, 104)
    )
    right = Chart(
        "Path lengths", x="Nonlinear units on the path", y="Paths (%)", y_range=(0, 104)
    )
    for by, colour in GRAINS.items():
        (run,) = usual.where(by=by, target=target, seed=seed)
        shares, histogram = np.array(run.measured["slopes"][-1]["nonlinear"]), [1.0]
        for share in shares:  # each layer is a toss of its own coin
            histogram = np.convolve(histogram, [1 - share, share])
        left.bars(range(1, 14), 100 * shares, f"by {by}", colour)
        right.bars(range(14), 100 * histogram, f"by {by}", colour)
    return [left, right]


Explorer(
    draw_lengths,
    target=Slider("NAPL", TARGETS, 4),
    seed=Choice("Seed", usual.values("seed")),
    caption="Two networks made from one, with the same NAPL. By layer, every path has that depth. By "
    "channel, the depths spread out, like those of a ResNet.",
)

# %% [markdown]
# ## Is variable depth better?
#
# The paper says yes. Starting from RepVGG-A2 on ImageNet, it finds the channel-wise network the more accurate at every NAPL below
# about 12, and finds the same on CIFAR at lower depths. Here is ours: a larger plain network, of 20 layers and width 32.
# As the paper is reported to do, we now leave the penalty on, so that its weight alone decides the depth.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
trial = experiments.get("linearisation-penalties").evidence()
MEASURES = {"NAPL": final_napl, "Weighted depth": weighted_depth}


def draw_trial(measure):
    axes = {"x": measure, "log": "x", "x_ticks": (1, 2, 4, 8, 16), "y_range": (8, 32)}
    charts = []
    for title, metric in (("Training", "train_error"), ("Held out", "test_error")):
        chart = Chart(title, y="Error (%)", **axes)
        for by, marker in zip(GRAINS, ("square", "circle"), strict=True):
            runs = trial.where(by=by)
            points = [(MEASURES[measure](r), 100 * r.score(metric)) for r in runs]
            points = sorted((p for p in points if p[0]), key=lambda p: (p[0], -p[1]))
            chart.line(*np.transpose(points), f"by {by}", GRAINS[by], marker=marker)
        charts.append(chart)
    return charts


Explorer(
    draw_trial,
    measure=Choice("Measure depth by", list(MEASURES)),
    caption="Before you compare the two lines, look at their slope. Each point is one penalty. One seed; 24 epochs of plain training and five of "
    "linearisation, on 45,000 CIFAR-10 images at 16×16; 5,000 more are held out. Guessing would give 90%.",
)

# %% [markdown]
# **First, depth must matter, or the *kind* of depth cannot.** Here it does. The plain network gets <data value="depth/trial-full">16%</data> of the held-out images wrong. At an NAPL of about 1 that
# is <data value="depth/trial-shallow">29%</data>, and with no nonlinear unit left, which is off the chart, <data value="depth/trial-linear">62%</data>.
#
# The check is no formality. The small networks of the figure before fail it: by layer, they get <data value="depth/layer-1-test">53.0%</data> wrong at
# an NAPL of 1 and <data value="depth/layer-8-test">50.7%</data> at 8. So the ledger calls the claims on them *not testable*.
# <!-- leans on: variable-depth-wins=not testable, depth/targets-are-met -->
#
# Now compare the lines on the held-out images. By NAPL they cross: layers are a little ahead at 8, and channels at 3. By weighted depth, channels are level or ahead
# all the way. So the answer may turn on how depth is measured, and neither measure is known to be the right one. At the shallow end, channels have also
# fitted the training images better, so that lead need not be an effect *beyond* optimisation.
# <!-- leans on: depth/lines-cross-by-napl, depth/channels-lead-by-weighted-depth, depth/channels-fit-better-too -->
#
# These gaps are about a point, from one seed, in runs that we made to choose the penalties. They decide nothing. The ledger has a five-seed trial of whether there is
# a gap at all, with its claims fixed in advance. It is not yet complete.
# <!-- leans on: variable-depth-wins-at-width-32=not run, variable-depth-wins-by-weighted-depth=not run -->
#
# A gap, once found, would need three controls. The paper is reported to have the first two. We have
# tried those only on the small networks, where they could show nothing.
#
# - **Equal parameters.** The channel-wise network has more slopes to learn. So also give the surviving layers a slope for every channel.
# - **A test of the cause.** If varied depth is the cause, then starting from a ResNet, which has it already, should remove the advantage.
# - **Equal ease of training.** Switching off a whole layer is a coarse choice, and a bad one cannot be undone. So train the layer-wise network
#   until the two *training* losses match, and only then compare test errors. Otherwise a gap may be one more effect of optimisation, the very thing that the method was built to exclude.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("09-variable-depth"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That the paper is wrong, or right.** Its network has 25 million parameters. Ours has about one million, and we
#   have shown one seed of it.
# - **That tailoring matches shortcuts in general.** Ours is one photograph at one depth, and it changes the weights' start as well
#   as the slope.
# - **That RepVGG's branches do nothing but ease the descent.** They leave the family of functions as it
#   was, but may steer training to different members of it.
#
# ## What to remember
#
# 1. **A deep plain network can be made to train,** if every layer starts close to a linear map.
# 2. **A shortcut changes two things:** how a network trains, and which functions it can compute.
# 3. **RepVGG changes only the training.** Its branches merge into one plain convolution afterwards.
# 4. **Partial linearisation aims to change only the function.** It gives a trained plain network paths of many depths. One paper finds
#    such a mixture better in itself, and we have not yet confirmed or refuted that.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Can a trained RepVGG compute anything that a plain network of its shape cannot?</summary>
# <p>No. Its branches merge exactly into that plain network.</p></details>
#
# <details class="skipnb-question"><summary>Why can a ResNet's shortcut not be merged in the same way?</summary>
# <p>It goes round a ReLU. Only linear branches add up to one convolution.</p></details>
#
# <details class="skipnb-question"><summary>Half of each layer's channels are made linear, in ten layers. How many nonlinearities does a path cross?</summary>
# <p>Five on average, but anything from none to ten.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-09-variable-depth.ipynb).
#
# **1. Code.** Return the 3×3 kernel, of shape channels × channels × 3 × 3, whose convolution with a
# padding of 1 is the identity.


# %%
def identity_kernel(channels):
    return ...


check(identity_kernel)

# %% [markdown]
# **2. Code.** `shares` lists each layer's share of nonlinear channels, in a network without shortcuts.
# Return the standard deviation of its path lengths. When is it zero?


# %%
def depth_spread(shares):
    return ...


check(depth_spread)

# %% [markdown]
# **3. Derive.** Suppose that every entry of $x$ lies between $-M$ and $M$. Write
# $x + \mathrm{ReLU}(Wx + b)$ as one plain ReLU layer of twice the width, followed by a linear map.
# Which channels has partial linearisation, in effect, been applied to?
#
# **4. Derive.** Find the NAPL of an ordinary `cifar_resnet` of depth $6n + 2$, whose blocks have one
# ReLU in the branch and one after the addition. What is it for the pre-activation block, which has both
# in the branch?
# Return the first of the two, with the stem's ReLU counted.


# %%
def resnet_napl(n):
    return ...


check(resnet_napl)

# %% [markdown]
# **5. Experiment.** Compare a RepVGG with its merged copy in *training* mode. Why do they differ? Then
# time both in evaluation mode.
#
# ## References
#
# The proposition and the experiment are from Ali Mehmeti-Göpel and Wand (2025); APL and NAPL are from
# Ali Mehmeti-Göpel and Disselhoff (2022), RepVGG is from Ding et al. (2021), and tailored rectifiers are from Zhang, Botev and Martens (2022). Details are in the
# [references](book/references.md).
