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
# and gradient descent fails to find it. Ali Mehmeti-Göpel and Wand (2025) argue that there is more to
# it. A residual network has paths of many depths ([chapter 8](08-paths.ipynb)), a plain one has paths
# of one, and they report that the mixture is better *in itself*. This chapter follows their argument,
# repeats their experiment in miniature, and adds a control. We know the paper from summaries, and as
# far as they show, it lacks that control.
#
# The argument starts from something that a residual layer can do and a plain one cannot: keep two
# inputs apart.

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
from itertools import product

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.depth import CONTROLLED, TARGETS, final_napl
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
from torch.nn.functional import conv2d, pad
from torch.testing import assert_close

torch.set_num_threads(1)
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
        chart = Chart(f"{name} layer", x="First output", y="Second output")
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
    caption="Where a square grid of inputs goes under ReLU(Wx + b), and under x + ReLU(Wx + b). The plain "
    "layer flattens part of the square against the axes, and the two marked inputs become one. Then raise the bias.",
)

# %% [markdown]
# ## A plain layer cannot be a residual one
#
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
# - **An activation that merges.** A leaky ReLU or a tanh does not. So the proposition does not strictly
#   cover the networks with learned slopes that we are about to compare.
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
# The shortcut crosses no nonlinearity, so the proposition does not apply, and the sum is a single 3×3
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
gap = (merged(images) - network(images)).abs().max()
print(f"The largest difference in a logit, on {len(images)} images, is {gap:.0e}.")
with torch.device("meta"):
    a2 = models.repvgg()
    sizes = [probes.count_parameters(m) for m in (a2, models.merge_branches(a2))]
print("RepVGG-A2 has {:,} parameters in training, and {:,} merged.".format(*sizes))

# %% jupyter={"source_hidden": true} tags=["hide-input"]
repvgg = experiments.get("repvgg").evidence()
rows = {
    "trained plain": (repvgg.where(branches=False), theme.PLAIN),
    "with branches": (repvgg.where(branches=True), theme.PROJECTED),
}
figure(
    *error_rows(rows),
    caption="Two ways to train the same 13 plain layers. Five seeds; six epochs on 8,192 CIFAR-10 images at 12×12.",
)

# %% [markdown]
# The outputs are equal, up to rounding. So the two rows are the *same architecture*, trained in two
# ways, and any difference between them is due to training alone. Ding et al. train with the branches in
# order to gain accuracy. Any gain of ours is small: the training error falls from <data value="depth/unbranched-train">46.7%</data> to <data value="depth/repvgg-train">44.3%</data>, and the test
# error from <data value="depth/unbranched-test">54.3%</data> to <data value="depth/repvgg-test">53.6%</data>, which five seeds cannot tell from nothing. Thirteen layers with batch norm
# are not hard to train, so there is little for the branches to mend.
# <!-- leans on: mergeable-branches-help=inconclusive -->
#
# ## Shortcuts that change only the function
#
# The other half is harder: to give a network paths of many depths *without* the help in training. The
# paper's idea is to train a plain network first, and grow the shortcuts afterwards, by *partial
# linearisation*. Replace each ReLU by
#
# $$\max(0, z) + a\,\min(0, z),$$
#
# which is a ReLU at $a = 0$ and the identity at $a = 1$. Train on, with a penalty
# $\omega \sum_i |1 - a_i|^{1/2}$, and freeze any $a$ that comes within 0.01 of 1. The square
# root is steepest near 1, so it finishes off a slope that is nearly there, rather than nudging them all
# alike. A channel whose slope is frozen crosses its layer linearly. It is a shortcut, one channel wide.
#
# Do this in two ways, from the same trained network. With one $a$ **for each layer**, whole layers
# turn linear, and what is left is a shallower plain network. With one **for each channel**, some paths
# meet many nonlinearities and others few.
#
# ### Measuring depth
#
# To compare the two fairly, we need them to be equally deep. Follow a path from input to output,
# through one channel in each layer, and count the units on it that are still nonlinear (chapter 8
# counted branches). The *average path length*, APL, is the mean of that count over all paths. Where
# each channel reads all those before it, every channel lies on equally many paths, so each layer simply
# adds its share of nonlinear channels.
#
# With a real shortcut, APL misleads. A branch holds vastly more paths than the one wire beside it, so
# the wire hardly counts. The *normalised* APL, or NAPL, gives the shortcut and the branch a probability
# of one half each. Here is the example of Ali Mehmeti-Göpel and Disselhoff (2022), a shortcut round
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
# The paper varies $\omega$ and sees what depth results. We do that too, below. But to compare at
# *exactly* equal depth, our main study switches the penalty off once the NAPL is down to a target.
#
# > **Predict, then run.** The next cell trains a small plain network with seven ReLUs, and linearises
# > it both ways, to an NAPL of 2. Which has the lower error?

# %%
for run in experiments.get("linearisation").run("live"):
    depths = " → ".join(f"{epoch['napl']:.1f}" for epoch in run.measured["slopes"])
    print(
        f"by {run.config.options['by']}: NAPL {depths}, test error {run.score('test_error'):.1%}"
    )

# %% [markdown]
# That is one seed. The recorded study starts from 14-layer networks, which have 13 ReLUs, on CIFAR-10.
# First, see that the method does what it should.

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
    caption="Two networks made from one, with the same mean depth. By layer, every path has that depth. By "
    "channel, the depths spread out, like those of a ResNet, whose blue it therefore takes.",
)

# %% [markdown]
# ## Is variable depth better?
#
# On ImageNet, starting from RepVGG-A2, the paper finds the channel-wise network the more accurate below
# an NAPL of about 12, and finds the same on CIFAR at lower depths. Here is ours.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
swept = experiments.get("linearisation-sweep").evidence()


def draw_depths(protocol):
    charts = []
    for title, metric, factor in (
        ("Test error (%)", "test_error", 100),
        ("Training loss", "train_loss", 1),
    ):
        charts.append(chart := Chart(title.removesuffix(" (%)"), x="NAPL", y=title))
        for by, colour in GRAINS.items():
            marker = "square" if by == "layer" else "circle"
            if protocol == "target":
                scores = [
                    factor * usual.where(by=by, target=t).final(metric) for t in TARGETS
                ]
                chart.seeds(
                    TARGETS, np.transpose(scores), f"by {by}", colour, marker=marker
                )
            else:
                runs = swept.where(by=by)
                depths = [final_napl(run) for run in runs]
                chart.points(
                    depths,
                    factor * runs.final(metric),
                    f"by {by}",
                    colour,
                    marker=marker,
                )
    return charts


Explorer(
    draw_depths,
    protocol=Choice(
        "Depth set by", {"a target": "target", "the penalty alone": "penalty"}
    ),
    caption="The paper predicts that blue lies below vermilion, at the left. Ten epochs of plain training and "
    "four of linearisation, on 8,192 CIFAR-10 images at 12×12. Four seeds with a target; three, and four "
    "penalties each, without.",
)

# %% [markdown]
# We do not find the paper's result. With a target, the channel-wise networks are no better at any
# depth, and worse from an NAPL of 2, in test error and still more in training loss.
# <!-- leans on: variable-depth-wins=reversed, depth/targets-are-met, depth/layers-ahead-at-every-target -->
#
# Before believing that, we should suspect our own method. The penalty is strong enough to reach an NAPL
# of 1 (that took 0.05 by channel, and 0.2 by layer), and it pulls on every slope at once. When a higher
# target switches it off, the channels that are left may be nearly linear too, so the channel-wise
# network may be shallower than its NAPL says. We therefore added the paper's protocol, in which a
# weaker penalty stays on to the end. Choose *the penalty alone*. The two kinds of point now lie along
# much the same curve. Interpolated to an NAPL of 4, near which few runs landed, the test errors are
# <data value="depth/swept-layer-test">51.5%</data> by layer and <data value="depth/swept-channel-test">51.7%</data> by channel, give or take <data value="depth/swept-give-or-take">2.6</data> points. The reversal may be our doing, and this
# sweep is too coarse to say. But *neither protocol shows the paper's advantage*.
# <!-- leans on: variable-depth-wins=reversed, variable-depth-wins-by-penalty=inconclusive -->
#
# ## The controls
#
# The paper guards against two other explanations, and we repeat both, with the target protocol and its
# doubts.
#
# - **More parameters.** A slope for each channel is more parameters than one for each layer. So our
#   *released* network is linearised by layer, and its surviving layers then get a slope for every
#   channel.
# - **Something other than depth.** If varied depth is the cause, then starting from a ResNet, which has
#   it already, should remove the advantage.
#
# There is a third, which the paper, as far as the summaries show, assumes and does not test: that the
# two extractions are *equally easy to optimise*. They need not be. Switching off a whole layer's
# nonlinearity is a coarse, discrete choice, and a bad early choice cannot be undone. A gap might then
# be one more optimisation effect, the very thing that the method was built to exclude.
#
# So we push the layer-wise network: three times the epochs, AdamW (an optimiser that sizes each
# weight's step by its recent gradients) with a rate that falls along a cosine, and five restarts with
# different orders of batches, of which the lowest training loss wins. And we report the training loss.
# A network that is worse on the test set *and* on the training set has not shown that it generalises
# worse; it may just be fitted less well.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
CONTROLS = {
    "by channel": ("channel", "none", "sgd"),
    "by layer": ("layer", "none", "sgd"),
    "by layer, released": ("released", "none", "sgd"),
    "ResNet, by channel": ("channel", "A", "sgd"),
    "ResNet, by layer": ("layer", "A", "sgd"),
    "by layer, pushed": ("layer", "none", "adamw"),
    "by channel, longer": ("channel", "none", "adamw"),
}
errors, losses = (
    Chart("Test error", x="Error (%)", y=""),
    Chart("Training loss", x="Loss", y=""),
)
for label, (by, shortcut, optimiser) in CONTROLS.items():
    runs = recorded.where(
        target=CONTROLLED, by=by, shortcut=shortcut, optimiser=optimiser
    ).best()
    colour = theme.RESIDUAL if shortcut == "A" else GRAINS.get(by, theme.PLAIN)
    errors.row(label, 100 * runs.final("test_error"), colour)
    losses.row(label, runs.final("train_loss"), colour)
figure(
    errors,
    losses,
    caption="All at an NAPL of 2; a dot is a seed, and blue ones have shortcuts, built in or grown. The last row has the pushed recipe, without the restarts.",
)

# %% [markdown]
# At an NAPL of 2, with a target, the layer-wise network is <data value="depth/layer-lead">1.0</data> points *ahead*, at <data value="depth/layer-test">51.9%</data> against <data value="depth/channel-test">52.9%</data>.
# Releasing its slopes changes nothing (<data value="depth/released-test">51.8%</data>), so their number is not what matters. From a ResNet, the
# layer-wise network is ahead again.
# <!-- leans on: variable-depth-wins=reversed, variable-depth-wins-at-equal-parameters=reversed, depth/layers-ahead-from-resnet -->
#
# So does the gap survive our control? There was none in the paper's direction to begin with, and the
# control makes that plainer. Pushed, the layer-wise network reaches <data value="depth/pushed-layer-test">48.0%</data>, and its training loss falls
# from <data value="depth/layer-loss">1.37</data> to <data value="depth/pushed-layer-loss">1.21</data>. The same recipe, with no restarts, takes the channel-wise one to <data value="depth/pushed-channel-test">49.1%</data>. A better
# optimiser and more time are worth about <data value="depth/gain-from-pushing">4</data> points to either network, which is four times the
# difference between them. Among the five rows here that started plain, the test error follows the
# training loss. At our scale, these comparisons are about how well each network was *fitted*, and say
# nothing of a better way to generalise.
# <!-- leans on: gap-survives-optimisation=reversed, variable-depth-fits-better=reversed, depth/pushing-is-worth-four-leads, depth/error-follows-loss -->
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("09-variable-depth"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That the paper is wrong.** Its network has 25 million parameters and hundreds of channels a layer.
#   Ours has 8 to 32 channels, and gets half of its test images wrong. A mixture of depths may need
#   width, and a harder task, to pay.
# - **That NAPL is the right measure of depth.** It counts a unit with a slope of 0.95 as fully
#   nonlinear, and a path that carries nothing like one that carries much. Two networks of equal NAPL
#   may differ in ways that matter.
# - **That the paper's result would fail our control.** We had no gap for the control to remove. What we
#   can say is that the recipe moved our networks further than the kind of linearisation did, so the
#   control is worth running at full scale.
#   <!-- leans on: variable-depth-wins=reversed, depth/pushing-is-worth-four-leads -->
# - **That RepVGG's branches do nothing but ease the descent.** They leave the family of functions as it
#   was, but may steer training to different members of it.
#
# ## What to remember
#
# 1. **A shortcut changes two things:** how a network trains, and which functions it can compute.
# 2. **RepVGG changes only the training.** Its branches merge into one plain convolution afterwards.
# 3. **Partial linearisation changes only the function.** It gives a trained plain network paths of many
#    depths.
# 4. **Whether such a mixture is better in itself is still open here.** Our networks were far smaller than the
#    paper's.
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
# Ali Mehmeti-Göpel and Disselhoff (2022), and RepVGG is from Ding et al. (2021). Details are in the
# [references](book/references.md).
