# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. Paths
#
# **Is a deep residual network many shallow ones?**
#
# Take a trained network, and remove a layer from the middle. Every later layer was trained to read what
# that one wrote, so you would expect nonsense. Veit, Wilber and Belongie (2016) tried it on a ResNet,
# and almost nothing happened. Here is their experiment, on four networks of ours. Deleting a residual
# block removes its branch and keeps its shortcut; a deleted plain block passes its input on. Any such damage is a *lesion*.
# (The network called stochastic-110 lost blocks during training too. We come to it later.)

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
import copy
import math
import time
from functools import cache
from itertools import product

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.paths import NETWORKS, gradient_shares
from skipnb.views import Chart, Choice, Explorer, error_rows, figure, ledger, theme
from torch import nn
from torch.autograd.functional import jacobian
from torch.testing import assert_close

torch.set_num_threads(1)
recorded = experiments.get("paths").evidence()
STYLES = {
    "plain-20": (theme.PLAIN, "solid"),
    "ResNet-20": (theme.RESIDUAL, "dash"),
    "ResNet-110": (theme.RESIDUAL, "solid"),
    "stochastic-110": (theme.NEUTRAL, "solid"),
}


def measured(name, probe, key):
    """A row for each seed."""
    return np.array(
        [run.measured[probe][key] for run in recorded.where(**NETWORKS[name])]
    )


def draw_single(name):
    charts = []
    for shown in ("plain-20", name):
        errors = 100 * measured(shown, "lesions", "single")
        chart = Chart(shown, x="Block deleted", y="Test error (%)", y_range=(10, 100))
        chart.seeds(
            range(errors.shape[1]), errors, colour=STYLES[shown][0], marker="circle"
        )
        charts.append(
            chart.level(100 * measured(shown, "lesions", "intact").mean(), "")
        )
    return [chart.level(90, "") for chart in charts]


Explorer(
    draw_single,
    name=Choice("Beside the plain network", list(NETWORKS)[1:], "ResNet-110"),
    caption="One block deleted at a time, with no retraining; the lower dotted line is the intact network, and the upper one is guessing. The "
    "gaps are plain blocks that change the shape, and so cannot be left out. Four seeds; width 8, the "
    "ResNets with pre-activation blocks; ten epochs on 4,096 Fashion-MNIST images at 12×12; 512 test images.",
)

# %% [markdown]
# Delete any block of the plain network, and it is all but guessing. Delete a typical block of the ResNet-110,
# and you cannot tell: the median rise in error is <data value="paths/resnet-110-median-rise">0.2</data> points. The three spikes are the first blocks of
# the three stages, two of which change the shape. The very first is the most vital of all, which pulls
# the *mean* rise for blocks that keep their shape up to <data value="paths/resnet-110-mean-rise">1.2</data> points.
# <!-- leans on: one-block-hardly-matters=inconclusive, paths/any-lesion-destroys-plain, paths/stage-starts-are-vital -->
#
# The paper sets 110 residual layers against 15 plain ones. That is not quite fair, since one block is a far smaller part of
# the deeper network. So choose ResNet-20 in the figure. At equal depth, deleting a residual block that keeps its shape costs <data value="paths/resnet-20-mean-rise">12.6</data> points on average,
# and a plain one <data value="paths/plain-20-mean-rise">70.8</data>. The robustness needs the shortcuts *and* the depth. This chapter explains it,
# and follows it to a way of training and a view of what the layers are for.
# <!-- leans on: plain-blocks-are-vital=holds -->
#
# ## Unravelling
#
# Start with linear branches, $F_l(x) = W_l x$. Three blocks give
#
# $$\begin{aligned} (I + W_3)(I + W_2)(I + W_1) = I &+ W_1 + W_2 + W_3 \\ &+ W_2W_1 + W_3W_1 + W_3W_2 \\ &+ W_3W_2W_1. \end{aligned}$$
#
# Each term is a *path*, which [chapter 3](03-residual-algebra.ipynb) called a route: at every block it
# takes either the shortcut or the branch. With $L$ blocks there are $2^L$ paths, and the *length* of
# one is the number of branches that it takes. The direct route has length 0, and a plain network has
# only the last term.
#
# With ReLUs, the output is no longer a sum over paths, since $F(a + b)$ is not $F(a) + F(b)$. But the
# *Jacobian* still is, exactly, with each $W_l$ replaced by the Jacobian $J_l$ of that branch at the
# present input. So whatever we say of paths is literally true of the gradient, and only a way of
# speaking about the output.

# %%
torch.manual_seed(0)
branches = [nn.Sequential(nn.Linear(5, 5), nn.Tanh()) for _ in range(4)]
network = nn.Sequential(*(models.Block(branch, nn.Identity()) for branch in branches))
x = torch.randn(5)

local = [jacobian(branch, network[:place](x)) for place, branch in enumerate(branches)]
total = torch.zeros(5, 5)
for path in product((False, True), repeat=4):
    term = torch.eye(5)
    for taken, matrix in zip(path, local, strict=True):
        term = matrix @ term if taken else term
    total += term
assert_close(total, jacobian(network, x))
print("The Jacobian is the sum of its 16 paths.")

# %% [markdown]
# Deleting a branch removes half of the paths, where a plain network loses its only one. With linear
# branches the rest are unchanged, and with ReLUs nearly so, if the branch was small. But half is still
# a lot, so we must ask which paths matter.
#
# ## Which paths matter?
#
# There are $\binom{L}{k}$ paths of length $k$, so lengths follow a binomial distribution, like the
# heads in $L$ tosses of a coin. A 110-layer ResNet has 54 blocks. Its typical path takes 27 branches,
# and over 95% take between 19 and 35. The path through all 54 is one in $10^{16}$.
#
# But paths do not count equally. If each branch scales the gradient by a factor $r$, those of length
# $k$ together carry
#
# $$\binom{L}{k}\,r^k \;\propto\; \binom{L}{k}\,p^k(1-p)^{L-k}, \qquad p = \frac{r}{1 + r}.$$
#
# That is a binomial again, with a biased coin. Its mean length is $Lr/(1+r)$. So the smaller the branches, the
# shorter the paths that count. With $r = \frac12$, a path that counts takes a third of the branches, not half.
#
# To measure it, we run the whole network forwards. On the way back, we pick $k$ blocks at random, send
# the gradient through the branch alone at those and through the shortcut alone at the rest, and take
# the norm of what arrives. Like Veit et al., we then add those norms up. The vectors themselves mostly cancel, so trust the picture more than its exact lengths.
#
# > **Predict, then look.** Which lengths carry the gradient in our trained ResNet-110?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
LENGTHS, DEEP = np.arange(55), ("ResNet-110", "stochastic-110")
norms = np.array([measured(name, "paths", "mean_norm") for name in DEEP])
NORMS = norms[norms > 0].min(), 10 * norms.max()


def draw_paths(name):
    colour = STYLES[name][0]
    axes = {"y": "Mean gradient norm", "log": "y", "y_range": NORMS}
    one = Chart("One path", x="Length (branches taken)", **axes)
    one.seeds(LENGTHS, measured(name, "paths", "mean_norm"), colour=colour)
    shares = np.array(
        [gradient_shares(run) for run in recorded.where(**NETWORKS[name])]
    )
    every = Chart(
        "All paths of each length", x="Length (branches taken)", y="Share (%)"
    )
    counts = [100 * math.comb(54, k) / 2**54 for k in range(55)]
    every.line(LENGTHS, counts, "of the paths", dash="dot")
    every.seeds(LENGTHS, 100 * shares, "of the summed norms", colour)
    low, high = np.searchsorted(shares.mean(0).cumsum(), [0.025, 0.975])
    few = sum(counts[low : high + 1])
    summary = f"95% of the summed norms come from lengths {low} to {high}, which are {few:.2g}% of the paths."
    return [summary, one, every]


Explorer(
    draw_paths,
    name=Choice("Network", DEEP),
    caption="A straight line on the left is an average factor r for each branch. On the right, that line "
    "times the number of paths. Its spikes are sampling noise. Four seeds, 20 random paths for each length, 32 training images.",
)

# %% [markdown]
# The line on the left is straight: on average, each branch multiplies a path's gradient by a factor $r$ of <data value="paths/branch-factor">0.26</data>,
# which puts the mean length at <data value="paths/mean-length">11</data>. Before training, the factor is <data value="paths/untrained-factor">0.5</data>. So training *halves* it, and
# makes the paths that count shorter still.
# <!-- leans on: paths/training-halves-the-factor -->
#
# The paper finds nearly all of the gradient at lengths 5 to 17, which are 0.45% of the paths. In ours, on other data
# and at half the width, those lengths have <data value="paths/share-of-lengths-5-to-17">97%</data> of the summed norms.
# <!-- leans on: short-paths-carry-the-gradient=holds -->
#
# This suggests why a deletion costs so little, though we have measured gradients and not outputs. A given branch lies on half of *all* the paths, but on only $k/L$ of those of length $k$. Of the paths that
# count here, that is about a fifth.
#
# So the gradient reaches every block, as chapter 3 said, but by going *round* most of the 110 layers,
# and not through them. A long path carries almost nothing, because each branch is small beside its
# shortcut. (The plain network of [chapter 1](01-degradation.ipynb) is another matter: there the one
# long path is all there is, and its gradient did not vanish.) The paper goes on to train with only 23
# random blocks in each batch, and loses nothing by it.
# <!-- leans on: short-paths-carry-the-gradient=holds, gradient-survives=holds -->
#
# Two cautions. A length is a *count* of branches, and they may lie anywhere: the short paths are not
# the early layers, and every block lies on some of them. And, like the paper, we have added up norms,
# whereas gradients are vectors. Norms add only if the vectors all point one way. These do not: our sum is hundreds of times
# the norm of the real gradient. If instead they were all perpendicular, their *squared* norms would add, and the mean length
# would be only <data value="paths/mean-length-by-squares">3.3</data> (exercise 3). Either way, the paths that count are far shorter than the typical
# one.
# <!-- leans on: paths/paths-mostly-cancel -->
#
# ## Break it yourself
#
# If a ResNet behaves like an ensemble of paths, its error should rise smoothly as members are lost. And
# if blocks are small corrections, their order should hardly matter, since to first order
# $(I + J_2)(I + J_1)$ and $(I + J_1)(I + J_2)$ are both $I + J_1 + J_2$.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_damage(kind):
    chart = Chart(
        "Random lesions",
        x="Blocks deleted" if kind == "deleted" else "Pairs swapped",
        y="Test error (%)",
        y_range=(10, 100),
    )
    for name, (colour, dash) in STYLES.items():
        errors = np.c_[
            measured(name, "lesions", "intact"), measured(name, "lesions", kind).mean(2)
        ]
        counts = [0, *measured(name, "lesions", "counts")[0]]
        chart.seeds(counts, 100 * errors, name, colour, dash=dash, marker="circle")
    return chart.level(90, "guessing")


Explorer(
    draw_damage,
    kind=Choice("Lesion", {"delete blocks": "deleted", "swap pairs": "swapped"}),
    caption="Blocks that change the shape are spared, and swaps stay within a stage. Four seeds, with three "
    "random lesions each at every point. The 20-layer networks have only nine blocks.",
)

# %% [markdown]
# The plain network is destroyed by any lesion at all. The ResNet-110 degrades by degrees, from <data value="paths/intact">15%</data>
# intact, on these 512 images, to <data value="paths/ten-deleted">38%</data> with ten blocks gone. The paper's reaches about 20% there, on CIFAR-10. One or two swaps
# cost it almost nothing, but many do, since the second-order terms add up.
# <!-- leans on: paths/any-lesion-destroys-plain, paths/two-swaps-are-cheap -->
#
# ### What did the lesion really take?
#
# A branch adds a mean and a spread to the running sum, the *stream*, besides whatever it has to say about the image. Every later batch norm
# has *stored* the mean and spread that it met in training. Delete the branch, and they all subtract the wrong mean.
# So some of the damage is not lost knowledge, but stale statistics.
#
# To tell the two apart, take the statistics *afresh*: run some images through the damaged network, and store what each
# batch norm now meets. This needs no labels, and changes no weight.
#
# > **Predict, then run.** The next cell deletes a third of the ResNet-110's blocks. How much of the damage will fresh
# > statistics undo?

# %%
clothes = datasets.load(datasets.Data("fashion-mnist-sample", size=12, test=256))
intact = recorded.where(seed=0, **NETWORKS["ResNet-110"])[0].model()
damaged = copy.deepcopy(probes.lesioned(intact, delete=range(2, 54, 3)))


@torch.no_grad()
def error(network):
    wrong = network.eval()(clothes.test_x).argmax(1) != clothes.test_y
    return f"{wrong.float().mean():.0%}"


print(f"intact: {error(intact)}\ndamaged: {error(damaged)}")
torch.optim.swa_utils.update_bn([clothes.train_x[:256]], damaged)
print(f"damaged, with fresh statistics: {error(damaged)}")

# %% [markdown]
# On clothes, nearly all of it. But clothes are easy, and 110 layers have much to spare. Here is the same test on the
# better-trained CIFAR-10 networks of [chapter 1](01-degradation.ipynb).

# %% jupyter={"source_hidden": true} tags=["hide-input"]
CIFAR = {
    "plain-20": {"depth": 20, "shortcut": "none"},
    "ResNet-20": {"depth": 20, "shortcut": "A"},
    "ResNet-56": {"depth": 56, "shortcut": "A", "lr": 0.1},
}
lesions = experiments.get("lesions").evidence()


def both_statistics(title, x, places, errors, name):
    """`errors` is (seeds, places, 2): with stored statistics, then with fresh ones."""
    chart = Chart(title, x=x, y="Test error (%)", y_range=(10, 100))
    colour = theme.colour(CIFAR[name]["shortcut"])
    for which, (label, dash) in enumerate((("stored", "solid"), ("fresh", "dash"))):
        rows = 100 * np.array(errors, float)[..., which]
        style = {"dash": dash, "marker": "circle" if len(places) < 10 else None}
        chart.seeds(places, rows, f"{label} statistics", colour, **style)
    return chart.level(90, "")


def by_count(draws, kind):
    """The sizes of lesion, from none, and the errors as `both_statistics` takes them."""
    counts = sorted(map(int, draws[0][kind]))
    errors = [
        [d["intact"], *(np.mean(d[kind][str(n)], 0) for n in counts)] for d in draws
    ]
    return [0, *counts], np.array(errors)


def draw_statistics(name, kind):
    found = [run.measured["deletions"] for run in lesions.where(**CIFAR[name])]
    errors = [own["single"] for own in found]
    places = range(len(errors[0]))
    single = both_statistics("One at a time", "Block deleted", places, errors, name)
    single.level(100 * np.mean([own["intact"][0] for own in found]), "")
    if "draws" not in found[0]:
        return ["One deletion ruins this network, so we cut no further.", single]
    counts, errors = by_count([own["draws"] for own in found], kind)
    x = "Blocks deleted" if kind == "deleted" else "Pairs swapped"
    return [single, both_statistics("Several at random", x, counts, errors, name)]


Explorer(
    draw_statistics,
    name=Choice("Network", list(CIFAR), "ResNet-56"),
    kind=Choice("At random", {"delete": "deleted", "swap": "swapped"}),
    caption="The gap between the lines is the damage that was only stale statistics. Fresh ones come from a small sample, so they cost "
    "a little when nothing is cut. The dotted lines are guessing and the intact network. Five seeds; 2,048 test images. Plain blocks that change the shape cannot be deleted. "
    "A ResNet has a second panel, on 512 of those images: a point there is the mean of 30 lesions that spare each stage's first block.",
)

# %% [markdown]
# Intact, the ResNet-56 gets <data value="paths/reference-intact">14%</data> of the second panel's images wrong. With ten of its 27 blocks gone, it gets <data value="paths/ten-stored">55%</data>, and with fresh statistics <data value="paths/ten-fresh">29%</data>. So more than
# half of that damage was not lost knowledge. The plain network is another matter. One deletion usually leaves it near guessing,
# fresh statistics or not. **Whenever you cut a network that has batch norms, report both.**
# <!-- leans on: stale-statistics-overstate-damage=holds, plain-damage-outlasts-fresh-statistics=holds, paths/most-damage-is-stale, paths/fresh-statistics-leave-plain-guessing -->
#
# A single block is not quite free here. Leaving aside each stage's first, deleting one costs the ResNet-56 a median of <data value="paths/resnet-56-median-rise">0.8</data> points. But the
# earliest cost far more, which lifts the mean to <data value="paths/resnet-56-inner-rise">1.8</data>, above the one point that our claim allowed. This network is shallower than our ResNet-110 *and* has a harder task, and we have not separated the two.
# <!-- leans on: an-inner-block-hardly-matters=reversed, paths/early-blocks-cost-most -->
#
# ### Your own surgery
#
# The book ships the weights of the four small networks, so you can operate on them. Each stage has a first block that
# changes the shape or follows the stem, and the controls act on the blocks after it.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
few_x, few_y = clothes.test_x[:128], clothes.test_y[:128]
trained = {
    name: recorded.where(seed=0, **arm)[0].model() for name, arm in NETWORKS.items()
}


@cache
@torch.no_grad()
def entering(name, start):
    return trained[name].body[:start](trained[name].stem(few_x))


@cache
@torch.no_grad()
def lesion_error(name, start, delete=(), swap=()):
    damaged = probes.lesioned(trained[name], delete=delete, swap=swap)
    logits = damaged.head(damaged.body[start:](entering(name, start)))
    return 100 * (logits.argmax(1) != few_y).float().mean().item()


def draw_surgery(name, stage, operation):
    total = len(trained[name].body)
    own = list(range(stage * total // 3 + 1, (stage + 1) * total // 3))
    half = len(own) // 2
    delete, swap = {
        "delete one": (own[half : half + 1], []),
        "delete half": (own[::2], []),
        "delete all": (own, []),
        "reverse": ([], list(zip(own[:half], own[::-1], strict=False))),
    }[operation]
    order = np.arange(total, dtype=float)
    order[delete] = np.nan
    for first, second in swap:
        order[[first, second]] = second, first
    chart = Chart(
        "The network after surgery",
        x="Place",
        y="Block that runs there",
        x_range=(-1, total),
    )
    chart.points(range(total), order, colour=STYLES[name][0])
    after, before = (
        lesion_error(name, own[0], tuple(delete), tuple(swap)),
        lesion_error(name, total),
    )
    errors = Chart("Its error", x="", y="Test error (%)", y_range=(0, 100))
    errors.bars(["intact", "after"], [before, after], colour=STYLES[name][0])
    return [f"The error goes from {before:.1f}% to {after:.1f}%.", chart, errors]


Explorer(
    draw_surgery,
    name=Choice("Network", list(NETWORKS), "ResNet-110"),
    stage=Choice("Stage", {"first": 0, "second": 1, "third": 2}, 2),
    operation=Choice(
        "Operation", ("delete one", "delete half", "delete all", "reverse"), "reverse"
    ),
    caption="Computed from the shipped weights on 128 test images, with stored statistics. Which stage "
    "does a network miss least? A wrecked one can do worse than guessing.",
)

# %% [markdown]
# For any other lesion, edit this cell. Blocks count from 0.

# %%
print(error(probes.lesioned(intact, delete=[5, 6, 30], swap=[(40, 50)])))

# %% [markdown]
# ## Stochastic depth
#
# If a trained network can spare a block, why compute them all in training? Huang et al. (2016) drop
# each branch at random, for a whole batch. Early blocks make features that all the rest use, so they
# are dropped least: block $l$ of $L$ survives with probability
#
# $$p_l = 1 - \frac{l}{L}\,(1 - p_L).$$
#
# At test time every branch runs, multiplied by $p_l$, so that it adds what it added on average in
# training.


# %%
def stochastic_block(x, branch, survival, training):
    if not training:
        return x + survival * branch(x)
    return x + branch(x) if torch.rand(()) < survival else x


block = models.preact_resnet(20, block="basic", survival=0.5).body[4]  # l = 5 of 9
x = torch.randn(2, 32, 4, 4)
for training, seed in product((True, False), range(8)):
    torch.manual_seed(seed)
    theirs = block.train(training)(x)
    torch.manual_seed(seed)
    assert_close(stochastic_block(x, block.branch, 1 - 5 / 9 * 0.5, training), theirs)
print("It agrees with skipnb's.")

# %% [markdown]
# Note the `if`. A dropped branch is never computed, forwards or backwards, and that is where the time
# is saved. Many libraries instead multiply the branch by a random mask, one for each *example*. That
# regularises, and saves nothing.
#
# > **Predict, then run.** With $p_L = 0.5$, what share of the time does a training step save?


# %%
def step_time(network, x):
    optimiser = torch.optim.SGD(network.parameters(), lr=0, fused=True)
    start = time.perf_counter()
    optimiser.zero_grad()
    network(x).sum().backward()
    optimiser.step()
    return time.perf_counter() - start


torch.manual_seed(0)
SURVIVALS, batch = (0.2, 0.5, 0.8, 1.0), clothes.train_x[:16]
networks = [
    models.preact_resnet(110, block="basic", width=8, in_channels=1, survival=survival)
    for survival in SURVIVALS
]
rounds = [[step_time(network, batch) for network in networks] for _ in range(16)]
seconds = np.median(rounds[1:], axis=0)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
cost = Chart(
    "Time",
    x="Survival of the last block",
    y="Relative time (%)",
    x_ticks=SURVIVALS,
    y_range=(40, 110),
)
cost.line(
    SURVIVALS,
    100 * seconds / seconds[-1],
    "a step, now",
    theme.RESIDUAL,
    marker="circle",
)
cost.line(
    SURVIVALS,
    [100 * (1 - (1 - p) * 55 / 108) for p in SURVIVALS],
    "blocks run",
    dash="dot",
)
figure(
    cost,
    caption="ResNet-110; a survival of 1 is the ordinary network. The solid line is the median of 15 training steps, timed when "
    "the cell above ran. The dotted one is the share of branches that are computed.",
)

# %% [markdown]
# At $p_L = 0.5$ a quarter of the branches are skipped, and Huang et al. report a like saving in time.
# Expect your own saving to be somewhat smaller, since the stem, the head and the optimiser still run.
#
# ### Does it lower the test error?
#
# Stochastic depth is also a *regulariser*: it makes the training set harder to memorise. In the 500 epochs of Huang et al., it
# lowers the test error from 6.41% to 5.25% (110 layers, augmented CIFAR-10, at the best validation epoch), and it is now a
# standard part of long training recipes.
#
# A regulariser has nothing to do unless the network overfits. So we make one overfit: a ResNet-56, for 60 epochs on only a fifth of CIFAR-10.
#
# > **Predict, then look.** Which will stochastic depth change more, the training error or the test error?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
longer = experiments.get("stochastic-depth").evidence()
DEPTHS = {
    "ordinary": (longer.where(survival=1), theme.RESIDUAL),
    "stochastic": (longer.where(survival=0.5), theme.NEUTRAL),
}
figure(
    *error_rows(DEPTHS, x_range=(0, 32)),
    caption="Compare each row's two errors: the gap between them is the overfitting. Both are measured with every block in place. Pre-activation ResNet-56, "
    "last survival 0.5, the same recipe for both; five seeds; 10,000 training images at 16×16. Guessing would give 90%.",
)

# %% [markdown]
# It does hinder memorising: the training error rises from <data value="paths/ordinary-train">3.0%</data> to <data value="paths/stochastic-train">13.5%</data>. But the gap closes from the wrong side. The test error
# *rises* too, from <data value="paths/ordinary-test">26.2%</data> to <data value="paths/stochastic-test">27.5%</data>, the opposite of what Huang et al. find in far longer runs. **A smaller gap is not the same as a better network.**
# <!-- leans on: stochastic-depth-regularises=reversed -->
#
# Do not conclude that the method fails. It does lower the test *loss*, from <data value="paths/ordinary-loss">0.98</data> to <data value="paths/stochastic-loss">0.83</data>, as happens when a network is less sure of its wrong answers
# (we noticed this after the runs). And a network that is hindered needs longer to fit. Ours had under 5,000 steps, and theirs over thirty times as many. They saw a hint of this
# themselves: on ImageNet, with only 120 epochs, the method was slightly worse. Count on cheaper steps, and *test* for the gain in error.
# <!-- leans on: paths/stochastic-run-is-short -->
#
# ### Does it make blocks easier to spare?
#
# It should, since the network has been losing blocks all its life. Before the runs, we claimed that deleting ten would cost it less, with stored statistics.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_spared(title, which):
    chart = Chart(title, x="Blocks deleted", y="Test error (%)", y_range=(10, 100))
    for name, (runs, colour) in DEPTHS.items():
        draws = [run.measured["deletions"]["draws"] for run in runs]
        counts, errors = by_count(draws, "deleted")
        chart.seeds(counts, 100 * errors[..., which], name, colour, marker="circle")
    return chart.level(90, "guessing")


figure(
    draw_spared("Stored statistics", 0),
    draw_spared("Fresh statistics", 1),
    caption="The same networks and the same lesions in both panels. See which line is on top. Five seeds; 512 test images; "
    "a point is the mean of 30 random lesions that spare each stage's first block.",
)

# %% [markdown]
# With stored statistics, it is the other way round. Deleting ten blocks costs the ordinary network <data value="paths/ordinary-ten-stored">39</data> points, and the stochastic one <data value="paths/stochastic-ten-stored">46</data>.
# With fresh statistics, it is as we expected: <data value="paths/ordinary-ten-fresh">12</data> points against <data value="paths/stochastic-ten-fresh">5</data>.
# <!-- leans on: stochastic-depth-spares-blocks=reversed -->
#
# Think what the network really practised. In training, a batch norm takes its statistics from the batch in front of it, *after* the branches
# have been dropped. So the network met missing blocks at every step, and stale statistics never. That would explain why the practice
# pays only in the right panel. Why it does harm in the left one, we have not tested.
#
# ## Do the blocks refine one estimate?
#
# The textbook story of depth is a hierarchy: edges, then parts, then objects, each layer computing
# *new* features from the last. If that were all, swapping any two blocks would be ruinous. Greff et
# al. (2017) offered another, *unrolled iterative estimation*: all the blocks of a stage work on the
# *same* features. The first makes a rough estimate, and the others refine it. New features appear only
# where the shape changes.
#
# We can test this with *linear probes*. Pool a block's output to about 128 numbers, and fit a linear
# classifier to them. Its error says how easily the label can be read there. Then *borrow* the probe of
# the stage's last block, and use it on the earlier ones. If channel 7 means the same thing throughout
# the stage, the borrowed probe will work. If every block has its own code, it will be guessing.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
probed = experiments.get("block-probes").evidence()
PROBED = CIFAR | {"ResNet-56, untrained": {"lr": 0}}


def draw_probes(name):
    charts = []
    for shown in ("plain-20", name):
        chart = Chart(shown, x="Block", y="The probe's error (%)", y_range=(10, 100))
        runs = probed.where(**PROBED[shown])
        colour = theme.colour(runs[0].config.options["shortcut"])
        for probe, dash in (("own", "solid"), ("borrowed", "dot")):
            errors = 100 * np.array([run.measured["readouts"][probe] for run in runs])
            chart.seeds(range(errors.shape[1]), errors, probe, colour, dash=dash)
        charts.append(chart.level(90, ""))
    return charts


Explorer(
    draw_probes,
    name=Choice("Beside the plain network", list(PROBED)[1:], "ResNet-56"),
    caption="The two lines meet at the end of each stage, where they are the same probe. Look at how they "
    "get there. The level line is guessing. Chapter 1's CIFAR-10 networks, five seeds. Least squares with a small penalty, on "
    "standardised features, fitted on 1,024 held-out images and scored on 1,024 others.",
)

# %% [markdown]
# The solid lines fall: block by block, both networks make the label easier to read. The dotted lines tell them apart.
# In the plain network, the borrowed probe is already guessing when moved back by one block, so each block writes
# a new code. At the same depth, the ResNet-20's is only <data value="paths/resnet-20-borrowing-costs">9.7</data> points worse there than that block's
# own probe (in the last stage). In the ResNet-56, it improves *steadily* through each stage, as it would if one estimate
# were being refined.
# <!-- leans on: blocks-share-features=holds, paths/plain-borrowing-guesses, paths/borrowed-probe-improves-steadily -->
#
# But any running sum approaches its own total, trained or not. So choose the untrained network, which is the control. Its
# dotted line stays high, but it too closes on the solid one by degrees, not in the plain network's single jump. That much comes from the wiring alone. Its solid line *climbs*, from <data value="paths/untrained-first-probe">63%</data> to <data value="paths/untrained-last-probe">80%</data>, as random
# branches bury the picture in noise. **The shortcut makes the blocks share a code, and training makes them improve it.**
# <!-- leans on: refinement-is-learned=holds, paths/untrained-borrowing-improves -->
#
# The fit with the theory is still loose. At the start of the ResNet-56's first two stages, the borrowed probe is wrong more often
# than not, which is a very rough first estimate. And a probe cannot tell an old feature made sharper from a new one written beside it. What we have
# shown is less than the theory says: the code *drifts* in a ResNet, and is *rewritten* by every plain block.
# <!-- leans on: paths/borrowed-probe-starts-wrong -->
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("08-paths"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That a ResNet is an ensemble.** An ensemble's members are trained apart, and their answers are
#   averaged. These paths share all their weights, and pass through the same ReLUs. The title of Veit et
#   al. says "behave like".
# - **That the long paths are useless.** They carry little gradient, which is not the same as adding
#   nothing to the function. [Chapter 9](09-variable-depth.ipynb) asks whether a mixture of lengths is
#   itself worth something.
# - **That deep networks waste their blocks in general.** Clothes are easy, and 110 layers are far more
#   than they need. On CIFAR-10, our ResNet-56 misses its blocks more. The pretrained ResNet-18 of [chapter 13](13-audit.ipynb) has large branches.
# - **How stochastic depth does in a long run,** or with a gentler survival. Huang et al. train for 500 epochs on nearly all of CIFAR-10, and we for 60 on a fifth
#   of it. The ledger also has a ten-epoch trial, with the stochastic-110 of the first figure.
#
# ## What to remember
#
# 1. **$L$ residual blocks unravel into $2^L$ paths.** Most cross about half of the branches.
# 2. **Short paths carry the gradient,** because each branch that a path crosses shrinks it.
# 3. **A residual network misses one block far less than a plain one does,** and a very deep one hardly at all. Stochastic depth makes
#    such deletions part of training. That makes steps cheaper and hinders memorising; it lowered the test error in its authors' long runs, but not in our short ones.
# 4. **A lesion of a ResNet overstates what was lost,** because later batch norms expect the old statistics. Take them afresh.
# 5. **A stage's blocks share one slowly drifting code,** where each plain block writes a new one.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>How many paths run through ten residual blocks?</summary>
# <p>1,024. At each block, a path takes the branch or the shortcut.</p></details>
#
# <details class="skipnb-question"><summary>You delete one branch. What share of all the paths is left?</summary>
# <p>Half. In a plain network, the only path is broken.</p></details>
#
# <details class="skipnb-question"><summary>Most paths are of middling length. Why do shorter ones carry the gradient?</summary>
# <p>Each branch shrinks the gradient, and that outweighs the longer paths' greater number.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-08-paths.ipynb).
#
# **1. Code.** Of the paths of a given `length` through `blocks` blocks, return the share that survives
# when `deleted` of the branches are removed. Which suffer more, long paths or short ones?


# %%
def surviving_paths(blocks, deleted, length):
    return ...


check(surviving_paths)

# %% [markdown]
# **2. Code.** Return the mean number of branches that run in a training step, under the paper's rule,
# when the last of `blocks` has the probability `survival`.


# %%
def expected_blocks(blocks, survival):
    return ...


check(expected_blocks)

# %% [markdown]
# **3. Derive.** Suppose that the paths' gradients are uncorrelated, so that their squared norms add.
# Find the mean length, weighted by squared norm, for $L$ blocks and $r = 1/\sqrt{L}$. What happens as
# $L$ grows?
# Return the mean length for any $r$.


# %%
def mean_path_length(blocks, r):
    return ...


check(mean_path_length)

# %% [markdown]
# **4. Derive.** Show that swapping two neighbouring linear blocks changes their product by
# $W_1W_2 - W_2W_1$. If both have size $r$, how does that compare with deleting one?
#
# **5. Experiment.** Do fresh statistics help as much when the deleted blocks are neighbours?
# Delete all but the first block of ResNet-110's last stage. Then refresh the running
# statistics, by passing training images through the damaged network in training mode, with no gradient
# step. How much of the damage was only stale statistics?
#
# ## References
#
# Paths and lesions are from Veit et al. (2016), stochastic depth from Huang et al. (2016), and
# iterative estimation from Greff et al. (2017). Details are in the [references](book/references.md).
