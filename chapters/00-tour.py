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
# Stack a hundred ordinary layers, and the network struggles to learn even the examples that it is trained
# on. Let each layer's input also go *around* it, and the same hundred layers learn. That way around is
# a **shortcut**, or *skip connection*, and nearly every deep network in use today has them.
#
# By the end of this tour you will have broken a deep network and mended it with one `+`. You will also
# be able to look at a shortcut, and say whether it can carry a signal through a hundred layers.
#
# Start by playing. The network below reads handwritten digits. You choose its depth and its shortcut,
# and everything else stays the same. (In JupyterLab, first choose **Run ▸ Run All Cells**. Cells that
# only draw are folded; click one to read it. `skipnb` is the book's own package.)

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

# %%
from functools import cache

import torch
from skipnb import datasets, experiments, probes, training, views
from skipnb.exercises import check
from skipnb.experiments.tour import DEPTHS, GATE_BIASES, in_browser, playground
from skipnb.views import Chart, Choice, Explorer, Slider, theme
from torch import nn

torch.set_num_threads(1)  # these networks are too small to gain from a second thread
data = datasets.Data("mnist-sample", flat=True)
digits = datasets.load(data)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
recorded = experiments.get("tour").evidence()
EQUATIONS = {
    "none": "y = F(x)",
    "identity": "y = F(x) + x",
    "scaled": "y = F(x) + 0.5 x",
    "gated": "y = T·F(x) + (1 − T)·x",
    "projected": "y = F(x) + Px",
}


@cache
def flow(config):
    return probes.flow(config.build(), digits.train_x[:128], digits.train_y[:128])


def by_layer(title, quantity, axis, depth, shortcut, gate_bias):
    names = (shortcut, "none")
    sizes = {s: flow(playground(depth, s, gate_bias))[quantity] for s in names}
    span = min(map(min, sizes.values())) / 10, max(map(max, sizes.values())) * 10
    ticks = range(1, depth + 1) if depth <= 5 else None
    chart = Chart(title, x="Layer", y=axis, log="y", y_range=span, x_ticks=ticks)
    for name, curve in sizes.items():
        dash = "solid" if name == shortcut else "dot"
        chart.line(range(1, depth + 1), curve, name, theme.colour(name), dash=dash)
    return chart


def describe(depth, shortcut, gate_bias):
    bias = f" (bias {gate_bias})".replace("-", "−") if shortcut == "gated" else ""
    return f"{shortcut}{bias}, {depth} layers"


def draw_playground(depth, gate_bias, shortcut):
    axes = {"log": "y", "x_range": (0.7, 8.3), "y_range": (0.01, 15)}
    curves = Chart("Training curve", x="Epoch", y="Training loss", **axes)
    options = {s: playground(depth, s, gate_bias).options for s in (shortcut, "none")}
    for name in options:
        losses = recorded.where(options=options[name]).curves("train_loss")
        epochs = range(1, losses.shape[1] + 1)
        dash = "solid" if name == shortcut else "dot"
        curves.seeds(epochs, losses, name, theme.colour(name), dash=dash)
    runs, state = (
        recorded.where(options=options[shortcut]),
        (depth, shortcut, gate_bias),
    )
    train, test = runs.final("train_error").mean(), runs.final("test_error").mean()
    outcome = f"It gets {train:.1%} of the training digits wrong, and {test:.1%} of the test digits."
    if diverged := sum(run.diverged for run in runs):
        outcome = (
            f"{diverged} of {len(runs)} runs diverged: the loss stopped being finite."
        )
    block = playground(2, shortcut).build().body[0]
    return [
        f"Shortcut: {describe(*state)}. {outcome}",
        bench.add_to(curves.level(2.303, "guessing"), describe),
        views.block_diagram(block, f"One block: {EQUATIONS[shortcut]}"),
        by_layer("Signal, before training →", "signal", "Root mean square", *state),
        by_layer("← Gradient, before training", "gradient", "Norm", *state),
    ]


def train_playground(run, report):
    config = playground(**run.state, seed=len(recorded.values("seed")) + run.number)
    record = training.train(
        config, progress=False, on_epoch=lambda c: report(c["train_loss"])
    )
    if record and record.diverged:
        raise FloatingPointError("it diverged: the loss stopped being finite.")


bench = views.Workbench(
    train_playground, in_browser=lambda **s: in_browser(**s) | {"label": describe(**s)}
)
Explorer(
    draw_playground,
    workbench=bench,
    depth=Slider("Depth", DEPTHS, 100),
    gate_bias=Slider(
        "Gate bias", GATE_BIASES, -6, applies=lambda s: s["shortcut"] == "gated"
    ),
    shortcut=Choice("Shortcut", list(EQUATIONS), "gated"),
    caption="The further the training curve falls below guessing, the more the network has learned. An epoch is one pass "
    "over the data. Each curve is five recorded runs; it is missing if they diverged. The dotted orange line, “none”, has no shortcuts. Below are the sizes of "
    "the signal (what each layer passes on), which travels from layer 1 to the last, and of the gradient, which travels back. A level line means "
    "that each arrives at the size it set out with. Those two axes rescale as you go.",
)

# %% [markdown]
# ## Five moves
#
# Before each move, say what you expect. A wrong guess teaches more than a right one.
#
# **1. Break it. Choose *none*, and slide the depth from 10 to 100.** A network without shortcuts is
# called *plain*. At 10 layers it gets <data value="tour/plain-10-train">4.3%</data> of its training digits wrong, and at 100 layers <data value="tour/plain-100-train">81.4%</data>.
# This is not overfitting, since these are the very examples that it was trained on. The failure is
# called **degradation**, and [chapter 1](01-degradation.ipynb) hunts down its cause.
# <!-- leans on: thin-plain-degrades=holds -->
#
# **2. Mend it. Stay at 100 layers, and choose *identity*.** Each block now adds its input to its output,
# which makes it a **residual block**. It has no new parameter, yet the error falls to <data value="tour/identity-100-train">18.0%</data>.
# <!-- leans on: identity-beats-none=holds -->
#
# Depth is still not free: with 20 layers, the error is only <data value="tour/identity-20-train">0.1%</data>. The lower panels hint at why. Every
# block adds to the signal, so the signal keeps growing, and so does the gradient on its way back. Real
# residual networks rescale what each block adds to a standard size (*normalise* it), or keep it small ([chapter 7](07-branch-scale.ipynb)).
# <!-- leans on: tour/identity-degrades-less -->
#
# **3. Tamper with it. At 100 layers, try *scaled*, then *projected*.** Halving the shortcut looks
# harmless, but the error is back at <data value="tour/scaled-100-train">81.3%</data>. A learned matrix on the shortcut, a *projection*, looks
# even safer, since it could learn to be the identity. Every run *diverges*: its numbers overflow. The lower panels warn of neither failure: they look no worse than the
# identity's. So size is not all that matters. Now try both at 10 layers,
# where they work well. A shallow network forgives what a deep one does not.
# <!-- leans on: identity-beats-scaled=holds, tour/projections-diverge, tour/altered-shortcuts-work-at-10 -->
#
# **4. Let it choose. Take *gated* at 100 layers, and slide the gate bias.** This is a **highway block**.
# A learned *gate* $T$, between 0 and 1, lets in that share of the layer's work. The rest of the output
# is a copy of the input. A *shut* gate, $T = 0$, blocks the layer and only copies.
# The bias sets where the gate starts. At −6 it is nearly shut, and the error is
# <data value="tour/tight-gates-100-train">7.3%</data>. At −2 it is still 88% shut, yet the network learns nothing. See what has become of the signal.
# <!-- leans on: tight-gates-beat-leaky=holds, tour/leaky-gates-fail -->
#
# **5. Be suspicious. Set the bias to −8, and slide the depth.** The curve hardly moves: 2 layers give
# <data value="tour/shut-gates-2-train">6.0%</data>, and 100 give <data value="tour/shut-gates-100-train">6.1%</data>. Depth has stopped hurting, but is it helping? With its gates
# shut, a deep network may be a shallow one that copies its answer 99 times.
# [Chapter 2](02-highway.ipynb) looks inside trained gates.
# <!-- leans on: tour/shut-gates-ignore-depth -->
#
# Press **Train** to run your chosen network on your own machine. Each press takes a new
# *seed*: new random starting weights, and a new order of batches. Do your curves land near ours?
#
# ## Watch them learn
#
# A curve says *that* a network learns. In [the playground](book/playground.md) you can watch it happen. Two networks
# train side by side in your browser, to tell one arm of a spiral from the other. Each colours the plane with
# its answers. Work through the lessons along the top.

# %%
views.Race()

# %% [markdown]
# ## Build it yourself
#
# Here is the opening figure's whole network, at a depth that fits the page.

# %%
views.figure(
    views.network_diagram(
        playground(10, "identity").build(), (784,), "A residual network of depth 10"
    ),
    caption="The stem turns a digit's 784 pixels into 50 numbers. Each block reworks those 50, and the head "
    "turns them into a score for each of the ten digits. The arcs are the shortcuts: erase them, and you "
    "have the plain network. Depth counts the stem and the blocks.",
)

# %% [markdown]
# A **block** has three parts. The **branch** $F$ does the work; here it is one layer,
# $F(x) = \tanh(Wx + b)$. The **shortcut** takes the input around the branch. The **merge** joins the
# two. All five networks fit in one cell of PyTorch.


# %%
def linear(inputs, outputs, bias=0.0):
    layer = nn.Linear(inputs, outputs, bias=bias is not None)
    nn.init.xavier_normal_(layer.weight)  # so that the signal keeps its strength
    if bias is not None:
        nn.init.constant_(layer.bias, bias)
    return layer


class Block(nn.Module):
    def __init__(self, shortcut, gate_bias):
        super().__init__()
        self.shortcut = shortcut
        self.branch = nn.Sequential(linear(50, 50), nn.Tanh())
        if shortcut == "projected":
            self.projection = linear(50, 50, bias=None)
        if shortcut == "gated":
            self.gate = nn.Sequential(linear(50, 50, gate_bias), nn.Sigmoid())

    def forward(self, x):  # (N, 50) -> (N, 50)
        f = self.branch(x)
        if self.shortcut == "none":
            return f
        if self.shortcut == "identity":
            return f + x
        if self.shortcut == "scaled":
            return f + 0.5 * x
        if self.shortcut == "projected":
            return f + self.projection(x)
        t = self.gate(x)
        return t * f + (1 - t) * x


def network(depth, shortcut, gate_bias=-6):
    stem = nn.Sequential(linear(784, 50), nn.Tanh())  # (N, 784) -> (N, 50)
    blocks = [Block(shortcut, gate_bias) for _ in range(depth - 1)]
    head = linear(50, 10)  # (N, 50) -> (N, 10)
    return nn.Sequential(stem, *blocks, head)


# %% [markdown]
# Is that really what you were playing with? Give it that network's weights, and compare the outputs.

# %%
for shortcut in ("none", "identity", "scaled", "gated", "projected"):
    mine, theirs = network(10, shortcut), playground(10, shortcut).build()
    weights = nn.utils.parameters_to_vector(theirs.parameters())
    nn.utils.vector_to_parameters(weights, mine.parameters())
    torch.testing.assert_close(mine(digits.test_x), theirs(digits.test_x))
print("All five agree.")

# %% [markdown]
# Now train two of them, a hundred layers deep. They start from the same weights and see the same
# batches, so they differ only by `+ x`. `fit` is the usual training loop, which
# [chapter 1](01-degradation.ipynb) writes out in full.
#
# A *recipe* is the set of choices for training. Ours is the opening figure's: 8 epochs of stochastic
# gradient descent with momentum, on 4,096 MNIST digits. The learning rate rises to 0.01 and then falls
# to zero, a schedule called *one-cycle*.
#
# > **Predict, then run.** How many of ten unseen digits will each network read correctly?

# %%
recipe = training.Recipe(epochs=8, lr=0.01, schedule="one-cycle")

readings = []
for shortcut in ("none", "identity"):
    torch.manual_seed(0)
    model = network(100, shortcut)
    error = training.fit(model, data, recipe)["test_error"][-1]
    title = f"Shortcut: {shortcut}. It gets {error:.0%} of all the test digits wrong"
    readings.append(views.predictions(model, data, title))

views.figure(
    *readings,
    caption="The first ten test digits, each above the network's answer and the probability "
    "that it gives that answer. A frame marks a mistake. One run of each network.",
)

# %% [markdown]
# The plain network gives much the same answer, whatever it is shown. The residual one is far from
# perfect, but it is reading. Now add `"gated"` to the loop, and see whether it reads better still.
#
# ## Why so small a change matters
#
# Follow the part of the input that takes every shortcut and never enters a branch. We call its path
# the **direct route**. Suppose that each shortcut multiplies by a number $\lambda$. Halving, for
# instance, leaves $\tfrac12$ after one block, $\tfrac14$ after two, and about a thousandth after ten.
# After $L$ blocks, what is left is
#
# $$\underbrace{\lambda \cdot \lambda \cdots \lambda}_{L\text{ times}} = \lambda^L .$$
#
# Backpropagation runs along the same route in reverse, so that part of the gradient picks up the same factor. (The opening
# figure cannot show this, since it draws all the routes together.)
# A gate is a shortcut with $\lambda = 1 - T$, and at the start $T$ is about the sigmoid of its bias.


# %%
def draw_route(bias):
    carried = 1 - torch.tensor(bias).sigmoid().item()
    chart = Chart("The direct route", x="Blocks passed", y="Share of the input left")
    for name, factor in {"identity": 1, "gated": carried, "scaled": 0.5}.items():
        left = [factor**blocks for blocks in range(100)]
        chart.line(range(100), left, f"{name}, λ = {factor:.4g}", theme.colour(name))
    return chart


Explorer(
    draw_route,
    bias=Slider("Starting bias", GATE_BIASES, -2),
    caption="At a bias of −2 the gate loses only an eighth in each block, and almost "
    "nothing is left after 40. Slide to −6, and most of the input arrives.",
)

# %% [markdown]
# Our network of depth 100 has $L = 99$ blocks, and a 99th power is unforgiving. Compare it with what
# you saw in the opening figure:
#
# | Shortcut | $\lambda$ | $\lambda^{99}$ | Training error |
# |---|--:|--:|--:|
# | none | 0 | 0 | <data value="tour/plain-100-train">81.4%</data> |
# | scaled | 0.5 | $2 \times 10^{-30}$ | <data value="tour/scaled-100-train">81.3%</data> |
# | gated, bias −2 | 0.88 | $3 \times 10^{-6}$ | <data value="tour/leaky-gates-100-train">88.9%</data> |
# | gated, bias −6 | 0.9975 | 0.78 | <data value="tour/tight-gates-100-train">7.3%</data> |
# | identity | 1 | 1 | <data value="tour/identity-100-train">18.0%</data> |
#
# At this depth, the networks that learn are those whose direct route survives. A leaky gate has the worst of it: it loses
# that route, and also shrinks every branch to an eighth.
#
# A projection has no row, because its
# $\lambda$ is a different random matrix in each block. The product of 99 such matrices stretches a few
# directions and crushes the rest. A small change to all 99 also compounds, and no tanh bounds the result, as one does in the plain network. That is
# probably why their training diverges.
# <!-- leans on: identity-beats-none=holds, identity-beats-scaled=holds, tight-gates-beat-leaky=holds -->
#
# The direct route is not the only route. In the plain network a gradient still reaches layer 1, by way
# of all 99 branches, and it is not even very small. But 99 random layers have scrambled it. What the direct route adds is a signal that arrives
# *unchanged*. [Chapter 3](03-residual-algebra.ipynb) makes that precise.
# <!-- leans on: tour/plain-gradient-arrives -->
#
# ## Is this only true of a toy?
#
# No. He, Zhang, Ren and Sun (2016) tried the same five shortcuts in a convolutional network of 110
# layers, on the photographs of CIFAR-10. These are their test errors, each the median of five runs:
#
# | identity | gated, bias −6 | projected | gated, bias 0 to −5 | scaled | none |
# |:-:|:-:|:-:|:-:|:-:|:-:|
# | 6.61% | 8.70% | 12.22% | over 20% | over 20% | over 20% |
#
# Their network normalises its branches, and there the bare identity beats everything else. So take
# the lesson from our toy, but not the ranking. All our networks share one learning rate, which we
# chose from three in a few trial runs, and the deep plain one does better with another (exercise 5).
# Digits are also so easy that depth gains almost nothing on test images. They show which
# deep networks can be *trained*. [Chapter 1](01-degradation.ipynb) asks what depth is worth.
# <!-- leans on: tour/depth-gains-little -->
#
# Each chapter puts its main *claims* to the test like this, with the paper's evidence beside ours.
# A program computes each verdict from our recorded runs. A *precondition* checks first that those runs could have shown the
# effect. The *scale* names their size: a *laptop* study is quick, and a *reference* one has longer runs, or more seeds. A *difference* is the first number minus the
# second. [How we decide](book/method.md) explains
# the verdicts, and the [ledger](book/ledger.md) lists them all.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
views.ledger(experiments.judged("00-tour"))

# %% [markdown]
# ## What to remember
#
# 1. **A deeper plain network can fit its own training set worse.** That is degradation, not overfitting.
# 2. **A shortcut lets a deep network train.** The residual block, $y = F(x) + x$, needs no new parameter.
# 3. **Whatever a shortcut does, it does once in every block.** A factor $\lambda$ becomes $\lambda^L$, so
#    keep the shortcut at the identity, and start a gate nearly shut.
# 4. **A network that trains may not be using its depth.** Always compare it with a shallow one.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>A 100-layer network has a higher training error than a 10-layer one. Is it overfitting?</summary>
# <p>No. An overfitted network fits its training set <i>better</i>. This is degradation.</p></details>
#
# <details class="skipnb-question"><summary>A shortcut keeps 0.9 of its input. About how much crosses 50 blocks?</summary>
# <p>One part in two hundred, since the factor applies 50 times.</p></details>
#
# <details class="skipnb-question"><summary>Should a deep network's gates start open, half open or nearly shut?</summary>
# <p>Nearly shut. Each block then starts close to the identity.</p></details>
#
# ## Exercises
#
# Replace each `...` with your answer, and run the cell.
# Worked answers are in the [solutions](book/solutions/solutions-00-tour.ipynb).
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
# Return the exact $\lambda$ for any number of `blocks`.


# %%
def halving_scale(blocks):
    return ...


check(halving_scale)

# %% [markdown]
# **4. Derive.** Suppose that each branch of a residual network adds a vector whose entries have mean
# square $v$, uncorrelated with the signal so far. How does the signal's root mean square grow with
# the number of blocks? Compare your answer with the opening figure's signal panel at 100 layers.
# Return it, if the signal starts with the mean square `m`.


# %%
def signal_rms(m, v, blocks):
    return ...


check(signal_rms)

# %% [markdown]
# **5. Experiment.** Can a smaller learning rate rescue the 100-layer plain network? Take
# `config = playground(100, "none")`, change `config.recipe` with `dataclasses.replace`, and train it
# with `training.train`. Compare the best that you find with the 10-layer plain network.
#
# **6. Experiment.** At 10 layers, the gated network does well with a bias of −6, well with +2, and
# badly with 0. Check this in the opening figure, and explain why the middle is the worst place to be.
# <!-- leans on: tour/half-open-is-worst -->
#
# ## References
#
# The gated block is from Srivastava, Greff and Schmidhuber (2015a), the identity shortcut from He,
# Zhang, Ren and Sun (2015a), and the comparison with scaled and projected shortcuts from the same
# authors (2016). Details are in the [references](book/references.md). If a word or a symbol slips
# your mind later on, the [glossary](book/glossary.md) has it.
