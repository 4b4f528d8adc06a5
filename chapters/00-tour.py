# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 0. A tour
#
# **What do depth, gate bias and the shortcut do?**
#
# A deep network is one block repeated many times. Whatever a block does to the signal that passes
# through it, shrink it a little or stretch it a little, a hundred blocks do a hundred times over.
# This book is about one small change to the block that decides whether such a stack can learn: a
# *shortcut*, or *skip connection*, which lets the input reach the output without going through the
# block's layers.
#
# The playground below takes five minutes. It shows a network that reads handwritten digits. You
# choose how deep it is and which shortcut its blocks have; everything else stays the same. (In
# JupyterLab, first choose **Run ▸ Run All Cells**. Cells that only draw are folded; click one to
# read it.)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import torch
from skipnb import datasets, experiments, probes, training
from skipnb.exercises import check
from skipnb.experiments.tour import DEPTHS, GATE_BIASES, playground
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    Workbench,
    block_diagram,
    ledger,
    theme,
)

torch.set_num_threads(1)  # these networks are too small to gain from a second thread
recorded = experiments.get("tour").evidence()
digits = datasets.load(recorded[0].config.data)

EQUATIONS = {
    "none": "y = F(x)",
    "identity": "y = F(x) + x",
    "scaled": "y = F(x) + 0.5 x",
    "gated": "y = T·F(x) + (1 − T)·x",
    "projected": "y = F(x) + Px",
}
diagrams = {
    name: block_diagram(playground(2, name).build().body[0], f"One block: {equation}")
    for name, equation in EQUATIONS.items()
}
flows = {
    run.config.name: probes.flow(
        run.config.build(), digits.train_x[:128], digits.train_y[:128]
    )
    for run in recorded.where(seed=0)
}


def by_layer(title, quantity, axis, depth, shortcut, gate_bias):
    sizes = {
        s: flows[playground(depth, s, gate_bias).name][quantity]
        for s in ("none", shortcut)
    }
    every = [size for curve in sizes.values() for size in curve]
    span = (min(every) / 10, max(every) * 10)
    ticks = range(1, depth + 1) if depth <= 5 else None
    chart = Chart(title, x="Layer", y=axis, log="y", y_range=span, x_ticks=ticks)
    for name, curve in reversed(sizes.items()):
        dash = "solid" if name == shortcut else "dot"
        chart.line(range(1, depth + 1), curve, name, theme.colour(name), dash=dash)
    return chart


def describe(depth, shortcut, gate_bias):
    bias = f" (bias {gate_bias})".replace("-", "−") if shortcut == "gated" else ""
    return f"{shortcut}{bias}, {depth} layers"


def draw_playground(depth, gate_bias, shortcut):
    runs = recorded.where(options=playground(depth, shortcut, gate_bias).options)
    losses, name = runs.curves("train_loss"), describe(depth, shortcut, gate_bias)
    curves = Chart(
        "Training curve",
        x="Epoch",
        y="Training loss",
        log="y",
        x_range=(0.8, 8.2),
        y_range=(0.01, 20),
    )
    curves.seeds(
        range(1, losses.shape[1] + 1), losses, shortcut, theme.colour(shortcut)
    )
    if shortcut != "none":
        plain = recorded.where(depth=depth, shortcut="none").curves("train_loss")
        curves.seeds(range(1, 9), plain, "none", theme.PLAIN, dash="dot")
    curves.level(2.303, "guessing")
    for run in bench.runs:
        marker = ("circle", "square", "diamond", "x", "triangle-up")[run.number % 5]
        colour, label = (
            theme.colour(run.state["shortcut"]),
            f"{run.number}: {describe(**run.state)}",
        )
        curves.line(
            range(1, len(run.curve) + 1),
            run.curve,
            label,
            colour,
            marker=marker,
            width=1,
        )

    outcome = (
        f"After 8 epochs it gets {runs.final('train_error').mean():.1%} of the training digits "
        f"wrong, and {runs.final('test_error').mean():.1%} of the test digits."
    )
    if diverged := sum(run.diverged for run in runs):
        outcome = f"{diverged} of {len(runs)} recorded runs diverged: the loss stopped being finite."
    state = (depth, shortcut, gate_bias)
    return [
        f"Shortcut: {name}. {outcome}",
        diagrams[shortcut],
        curves,
        by_layer(
            "Signal, before training →", "signal", "Size of the output (RMS)", *state
        ),
        by_layer(
            "← Gradient, before training", "gradient", "Norm of the gradient", *state
        ),
    ]


def train_playground(run, report):
    # The recorded runs have seeds 0 to 2, so each of yours is a new draw.
    config = playground(**run.state, seed=2 + run.number)
    record = training.train(
        config, progress=False, on_epoch=lambda c: report(c["train_loss"])
    )
    if record and record.diverged:
        raise FloatingPointError("it diverged: the loss stopped being finite.")


bench = Workbench(train_playground)
Explorer(
    draw_playground,
    workbench=bench,
    depth=Slider("Depth", DEPTHS, 100),
    gate_bias=Slider(
        "Gate bias", GATE_BIASES, -6, applies=lambda s: s["shortcut"] == "gated"
    ),
    shortcut=Choice("Shortcut", list(EQUATIONS), "gated"),
    caption="A falling training curve means the network learns; its band spans three recorded runs. "
    "The dotted line is the network without shortcuts, for comparison. The "
    "signal travels from layer 1 to the last, and the gradient back from the last to layer 1: a "
    "level line means that each arrives at the size it set out with. Watch the logarithmic axes, "
    "which rescale. An epoch is one pass over the data; RMS is the root mean square. "
    "The gate bias sets how far the gated shortcut's gate starts open.",
)

# %% [markdown]
# ## Five moves
#
# Before each move, say what you expect. A wrong guess teaches more than a right one.
#
# **1. Choose *none*, and slide the depth from 10 to 100.** This is a *plain* network, the kind
# without shortcuts. At 10 layers it gets <data value="tour/plain-10-train">4.4%</data> of its training digits wrong. At 100 layers, with
# many more parameters, it gets <data value="tour/plain-100-train">82.4%</data> wrong. These are the very examples it was trained on, so it
# has not overfitted them; it has failed to fit them. The effect is called *degradation*. Look at
# the gradient as well. It loses only one power of ten on its whole way back, so the usual
# explanation, that gradients vanish, looks doubtful. [Chapter 1](01-degradation.ipynb) takes up the case.
# <!-- leans on: tour/plain-degrades -->
#
# **2. Stay at 100 layers, and choose *identity*.** Each block now adds its input to its output. This is
# a *residual* block. It has no new parameter, and the error falls to <data value="tour/identity-100-train">17.3%</data>. Now slide back to 20
# layers, where the error is <data value="tour/identity-20-train">0.1%</data>. So the identity is a great help, but it has not made depth free, and
# the lower panels suggest why: each block adds to the signal, nothing takes away, and both signal and
# gradient grow with the length of the stack. Real residual networks keep their branches small, or
# normalise them ([chapter 7](07-branch-scale.ipynb)).
# <!-- leans on: tour/identity-degrades-less -->
#
# **3. At 100 layers, try *scaled*, then *projected*.** Halving the shortcut looks harmless, yet the
# error is back at <data value="tour/scaled-100-train">81.6%</data>. Giving the shortcut a learned matrix looks like a strict improvement, since
# that matrix could learn to be the identity, yet every run diverges. Now try both at 10 layers,
# where they work well. What a block *could* represent and what a stack of them *will* learn are
# different questions, and only depth tells them apart.
# <!-- leans on: identity-beats-scaled=holds, tour/projections-diverge, tour/altered-shortcuts-work-at-10 -->
#
# **4. Choose *gated* at 100 layers, and slide the gate bias from −8 to +2.** This is a *highway*
# block. A learned gate $T$, between 0 and 1, decides how much of the branch to let in and how much
# of the input to carry over. The bias sets where the gate starts: at −8 it is almost shut, so the
# block almost copies its input, and the error is <data value="tour/shut-gates-100-train">6.1%</data>. At −2 the gate is still 88% shut, and the
# network learns nothing at all. See how many powers of ten the signal loses on its way.
# <!-- leans on: tour/leaky-gates-fail -->
#
# **5. Set the bias to −8, and slide the depth.** The training curve hardly moves: 2 layers give <data value="tour/shut-gates-2-train">6.0%</data>,
# and 100 give the same to within the spread of the *seeds*: our three repeats, which differ only in
# their random starting weights and order of batches. Depth has stopped hurting. But ask the next
# question: is it helping? A network of shut gates may be a shallow network with a long corridor
# attached. [Chapter 2](02-highway.ipynb) looks inside a less tightly shut one, and exercise 5 of
# [chapter 10](10-gates-revisited.ipynb) tests one like this.
# <!-- leans on: tour/shut-gates-ignore-depth -->
#
# In JupyterLab, **Train** runs the configuration that you have chosen, on your machine and with a
# new seed. The curve grows by a point each epoch, **Stop** ends the run at the next point, and your
# earlier runs stay in the panel for comparison. See whether your runs land in our band.
#
# ## One block, five ways
#
# All five networks are built of the same three parts. The **branch** $F$ does the work; here it is
# one layer of 50 units, $F(x) = \tanh(Wx + b)$. The **shortcut** offers the input a way around the
# branch. The **merge** joins the two. Written out, the whole playground is this:


# %%
def block(x, branch, shortcut, gate=None, projection=None):
    if shortcut == "none":
        return branch(x)
    if shortcut == "identity":
        return branch(x) + x
    if shortcut == "scaled":
        return branch(x) + 0.5 * x
    if shortcut == "projected":
        return branch(x) + projection(x)
    t = torch.sigmoid(gate(x))  # a linear layer, whose bias is the "gate bias"
    return t * branch(x) + (1 - t) * x


x = torch.randn(8, 50)
for name in EQUATIONS:
    theirs = playground(2, name).build().body[0]  # from skipnb, the book's package
    gate = theirs.merge.transform if name == "gated" else None
    torch.testing.assert_close(
        block(x, theirs.branch, name, gate, theirs.shortcut), theirs(x)
    )
print("All five agree with the blocks in the playground.")

# %% [markdown]
# Why should such small differences matter so much? Follow the part of the input that takes the shortcut
# in every block and never enters a branch: the **direct route**. If each shortcut multiplies by a
# number $\lambda$, then after $L$ blocks that part has been multiplied by
#
# $$\underbrace{\lambda \cdot \lambda \cdots \lambda}_{L\text{ times}} = \lambda^L .$$
#
# Backpropagation runs along the same route in reverse, and picks up the same factor. Throughout the
# book, *depth* counts layers and $L$ counts blocks, which may hold several layers each. Here a network
# of depth 100 has an input layer, the *stem*, and $L = 99$ blocks, and a 99th power is unforgiving:
#
# | Shortcut | $\lambda$ | $\lambda^{99}$ |
# |---|---|---|
# | none | 0 | 0 |
# | scaled | 0.5 | $2 \times 10^{-30}$ |
# | gated, bias −2 | about 0.88 | $3 \times 10^{-6}$ |
# | gated, bias −6 | about 0.9975 | 0.78 |
# | identity | 1 | 1 |
#
# The two rows at the bottom are the two that learn at 100 layers. The projected shortcut has no row,
# because its $\lambda$ is a different random matrix in each block, and their product stretches some
# directions enormously while it crushes others. (The panels average over directions, and hide this.)
# <!-- leans on: tour/tight-gates-learn, tour/identity-degrades-less, tour/leaky-gates-fail, identity-beats-scaled=holds -->
#
# This number describes the direct route only. The panels show the sum over *all* routes, which is
# why the scaled network's gradient is nowhere near $10^{-30}$: it still arrives, but only by way of
# many branches, as in a plain network. So $\lambda^L$ does not rank the failures. At 50 layers the
# scaled network still learns, while the gated one at −2 does not, because it shrinks its branches
# too. What $\lambda^L$ near 1 supplies is a route on which the signal arrives *unchanged*, at any
# depth.
# <!-- leans on: tour/scaled-learns-at-50, tour/leaky-gates-fail -->
#
# ## Paper beside ours
#
# The book's main claims are put to our own runs, and each verdict is computed from them: a claim
# *holds*, it is *reversed*, the effect is surely too small to matter and it is *negligible*, or the
# seeds disagree too much to say and it is *inconclusive*. If our runs could not have shown the
# effect, the claim is *not testable*. The paper's evidence stands beside ours, with its own
# protocol, because the two are rarely the same experiment. Here is the first claim; the
# [ledger](book/ledger.md) has them all.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("00-tour"))

# %% [markdown]
# ## What the playground does not show
#
# It is not a ranking. Every network here got the same short training: 8 passes, or *epochs*, over 4,096
# MNIST digits, by stochastic gradient descent (SGD) with momentum, at a learning rate that rises to
# 0.01 and falls to zero. We call such a set of choices a *recipe*, and this rise and fall of the rate
# *one-cycle*. We chose that rate from three, on the training loss of a few trial runs, as a compromise.
# A network that fails with it may do better with another, and the deep plain one does (exercise 5).
# [Chapter 1](01-degradation.ipynb) tunes its plain networks, and [chapter 2](02-highway.ipynb) gives
# both sides a search.
#
# Nor does it show that depth is useful. Digits are easy, and no network here has a test error much
# below that of the two-layer ones. The playground is about whether a deep network can be *trained*,
# which has to be settled before anyone can ask whether it is worth training.
# <!-- leans on: tour/depth-gains-little -->
#
# ## Exercises
#
# Replace each `...` and run the cell: `check` tells you what is wrong. Worked answers are in the
# [solutions](book/solutions/00-tour.ipynb).
#
# **1. Code.** Write a block whose shortcut is multiplied by any `scale`.


# %%
def scaled_block(x, branch, scale):
    return ...


check(scaled_block)

# %% [markdown]
# **2. Code.** A gate with zero weights and bias $b$ has $T = \sigma(b) = 1/(1 + e^{-b})$. Return the
# factor by which the direct route multiplies the input, after `blocks` such gated blocks.


# %%
def surviving_share(bias, blocks):
    return ...


check(surviving_share)

# %% [markdown]
# **3. Derive.** How close to 1 must a scaled shortcut's $\lambda$ be for half of the input to
# survive 99 blocks? And 999? Find a simple rule for large $L$.
#
# **4. Derive.** Suppose that each branch of a residual network adds a vector whose entries have mean
# square $v$, uncorrelated with the signal so far. How does the signal's root mean square grow with
# the number of blocks? Compare your answer with the playground's signal panel at 100 layers.
#
# **5. Experiment.** Can a smaller learning rate rescue the 100-layer plain network? Take
# `config = playground(100, "none")`, change `config.recipe` with `dataclasses.replace`, and train it
# with `training.train`. Compare the best that you find with the 10-layer plain network.
#
# **6. Experiment.** At 10 layers, the gated network does well with a bias of −6, well with +2, and
# badly with 0. Check this in the playground, and explain why the middle is the worst place to be.
# <!-- leans on: tour/half-open-is-worst -->
#
# ## References
#
# The gated block is from Srivastava, Greff and Schmidhuber (2015a), the identity shortcut from He,
# Zhang, Ren and Sun (2015a), and the comparison with scaled and projected shortcuts from the same
# authors (2016). Details are in the [references](book/references.md). If a word or a symbol slips
# your mind later on, the [glossary](book/glossary.md) has it.
