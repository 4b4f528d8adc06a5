# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. Gates revisited
#
# **When does a gate earn its parameters?**
#
# [Chapter 2](02-highway.ipynb) showed that gates let a deep network train. But its digits were so easy
# that one layer did as well, so the gates could only do no harm. Here we give them a task that needs
# depth, and take them apart. You will learn which parts of a gate matter, how to set its bias, and when a
# plain sum will do.
#
# The task is to *paint*. A network is given the position of a pixel, and must answer with its colour.
# Every network in this figure has the same number of weights, so the deeper ones are narrower.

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

import numpy as np
import torch
from skipnb import datasets, experiments
from skipnb.datasets.beyond.painting import as_picture, photograph, positions
from skipnb.exercises import check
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

torch.set_num_threads(1)
painters, cat = experiments.arms("painting"), datasets.load("photograph-sample")
nearest = cat.train_y[torch.cdist(cat.test_x, cat.train_x).argmin(1)]
copying = 100 * (nearest - cat.test_y).square().mean() / cat.test_y.var(0).mean()
DEPTHS, UNEXPLAINED = (2, 5, 12, 30), "Unexplained variance (%)"


def errors(runs):
    return 100 * runs.final("test_error").clip(max=1)


def painting(arm):
    run = painters[arm][0]
    title = f"{arm.capitalize()} layers: {run.score('test_error'):.0%} (one seed)"
    return Chart.photograph(title, as_picture(run.model()(positions())))


by_depth = Chart(
    "On held-out pixels", x="Depth", y=UNEXPLAINED, log="x", x_ticks=DEPTHS
)
for kind, depths in (("plain", DEPTHS), ("highway", DEPTHS), ("residual", DEPTHS[1:])):
    scores = np.transpose([errors(painters[f"{kind}, {d}"]) for d in depths])
    by_depth.seeds(depths, scores, kind, theme.colour(kind), marker="circle")
by_depth.line((2, 30), [copying] * 2, "copy the nearest pixel", dash="dot", width=1.5)
by_depth.layout["yaxis"]["rangemode"] = "tozero"
Explorer(
    lambda depth: [
        painting(f"plain, {depth}"),
        painting(f"highway, {depth}"),
        Chart.photograph("The photograph", photograph()),
        by_depth,
    ],
    depth=Slider("Depth", DEPTHS, 30),
    caption="Watch the eyes and the nose as you change the depth. Each picture is the first of eight seeds, and its title "
    "gives the variance that it leaves unexplained. The chart and the text use all eight. “Residual” has sums in place of gates. 21,000 parameters; 2,000 steps of Adam on four fifths of the pixels, each network at the rate "
    "that suited it on validation pixels. One flat colour would leave 100% unexplained.",
)

# %% [markdown]
# The score is the *unexplained variance*: the squared error on pixels that the network never saw, as a share
# of that of one flat colour. Here depth pays. Two plain layers leave <data value="gates/plain-2">24.1%</data> unexplained, and twelve highway
# layers with the same number of weights leave <data value="gates/highway-12">10.7%</data>.
# <!-- leans on: depth-pays-at-fixed-size=holds -->
#
# Twelve plain layers do nearly as well, so up to there the gain is mostly from depth, not gates. At thirty the
# plain network has degraded, to <data value="gates/plain-30">19.3%</data>, and the highway network only to <data value="gates/highway-30">13.5%</data>. Both are then very narrow.
# <!-- leans on: gates-rescue-30-layers=holds, gates/plain-is-close-at-12 -->
#
# ## Why painting needs depth
#
# A ReLU network is piecewise linear: it cuts the picture into patches, and within a patch the colour changes at a
# steady rate. More detail takes more patches. Their borders are *creases*, where some ReLU switches on. A unit in the first layer adds
# one crease. A unit in a later layer does far more, because its crease is repeated in every fold of the layers before.
#
# Here is the simplest case. Two ReLUs make a tent, which folds the interval from 0 to 1 in half. Feed
# the tent to itself, and count the straight pieces.


# %%
def tent(x):
    return 2 * x.relu() - 4 * (x - 0.5).relu()


folded = torch.linspace(0, 1, 2**12 + 1)
for layers in range(1, 7):
    folded = tent(folded)
    pieces = 1 + (folded.diff().sign().diff() != 0).sum()
    print(f"depth {layers}, {2 * layers:2} units: {pieces} pieces")

# %% [markdown]
# One layer of twelve units could make thirteen pieces at most. Six layers of two make 64. Training
# does not find folds as tidy as these, but they show what depth has to offer.
#
# ## Build a painter
#
# The network is chapter 2's, with two inputs and three outputs. Its first layer has random biases, which
# scatter the first creases over the picture.


# %%
class HighwayLayer(nn.Module):
    def __init__(self, width, bias):
        super().__init__()
        self.branch, self.gate = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.kaiming_normal_(self.branch.weight)
        nn.init.constant_(self.gate.bias, bias)

    def forward(self, x):
        t = self.gate(x).sigmoid()
        return t * self.branch(x).relu() + (1 - t) * x


def painter(depth, width, bias):
    stem = nn.Linear(2, width)
    nn.init.normal_(stem.weight)
    nn.init.uniform_(stem.bias, -1, 1)
    body = [HighwayLayer(width, bias) for _ in range(depth - 1)]
    return nn.Sequential(stem, nn.ReLU(), *body, nn.Linear(width, 3))


def paint(network, steps=500, rate=0.03):
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for step in range(steps):
        done = (
            step + 0.5
        ) / steps  # the rate rises for a quarter of the run, then falls
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.25, (1 - done) / 0.75)
        batch = torch.randint(len(cat.train_x), (256,))
        loss = (network(cat.train_x[batch]) - cat.train_y[batch]).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    missed = (network(cat.test_x) - cat.test_y).square().mean()
    return (missed / cat.test_y.var(0).mean()).item()


# %% [markdown]
# > **Predict, then run.** The next cell trains two painters of eight layers for a few seconds. One starts
# > with its gates nearly shut, and one with them shut tight. On digits, either would have trained. Will both
# > here?

# %%
pictures = []
for bias in (-3, -12):
    torch.manual_seed(0)
    network = painter(depth=8, width=30, bias=bias)
    title = f"Bias −{-bias}: {paint(network):.0%} unexplained"
    pictures.append(Chart.photograph(title, as_picture(network(positions()))))
figure(*pictures, caption="Your painters, after 500 steps. One seed.")

# %% [markdown]
# A gate that is shut tight leaves its branch out of the picture, and is slow to open. Where depth is
# needed, that shows.
#
# ## Which parts of a gate matter?
#
# A highway layer changes several things at once. It adds a shortcut, it makes the branch small, it lets that
# smallness depend on the input, and it lets it be learned. We take these away in turn, at twelve layers, where the plain network still trains. So the
# question is what makes a shortcut *cost* nothing, or gain a little, and not what rescues a deep network. All are
# cases of
#
# $$y = T \odot H(x) + C \odot x.$$
#
# Here $\odot$ multiplies entry by entry. $T$ is the *transform* gate and $C$ the *carry* gate, and they are *coupled* if $C = 1 - T$.
#
# | Network | $T$ | $C$ | What it lacks |
# |---|---|---|---|
# | highway | $\sigma(W_T x + b)$ | $1 - T$ | nothing |
# | gated residual | the same | 1 | a gate on the shortcut |
# | frozen gates | the same, never trained | $1 - T$ | learning the gate |
# | constant gates | $\sigma(b)$ | $1 - T$ | learning, and depending on the input |
# | residual | $1/\sqrt{L}$ | 1 | a gate; its ReLU comes first, as in [chapter 7](07-branch-scale.ipynb) |
# | plain | 1 | 0 | a shortcut |

# %% jupyter={"source_hidden": true} tags=["hide-input"]
KINDS = {
    "highway": theme.HIGHWAY,
    "gated residual": theme.HIGHWAY,
    "frozen gates": theme.HIGHWAY,
    "constant gates": theme.SCALED,
    "residual": theme.RESIDUAL,
    "plain": theme.PLAIN,
}
parts = Chart("Twelve layers, and two", x=UNEXPLAINED, y="")
for kind, colour in KINDS.items():
    parts.row(kind, errors(painters[f"{kind}, 12"]), colour)
parts.row("two plain layers", errors(painters["plain, 2"]))
parts.layout["xaxis"]["rangemode"] = "tozero"
Explorer(
    lambda kind: [parts, painting(f"{kind}, 12")],
    kind=Choice("Painter", ("frozen gates", "highway", "residual", "plain")),
    caption="Further left is better, and a dot is a seed; the picture is the first seed's. All have 21,000 parameters, frozen ones included. So "
    "at twelve layers, those without gate weights are wider: 43 units against 30. Gates start at a bias of −3.5. Each has its own learning rate.",
)

# %% [markdown]
# **A gate that starts shut must be able to open.** Frozen gates leave <data value="gates/frozen-gates-12">29.0%</data>, and constant ones <data value="gates/constant-gates-12">22.5%</data>, which is about what two
# layers do. (The frozen gates' mean is raised by two bad seeds.) Both start with a small branch, as the highway network does. The difference is that their gates
# must stay small, and in 2,000 steps the branches' weights do not grow enough to make up for it.
# <!-- leans on: learning-the-gate-helps=holds, gates-beat-constants=holds, gates/constants-are-like-two-layers, gates/two-frozen-seeds-are-bad -->
#
# **A sum is not far behind.** The residual network leaves <data value="gates/residual-12">13.3%</data>, against the highway's <data value="gates/highway-12">10.7%</data>. So here the gate
# beats the sum, by a little. A gate can do two things that a sum cannot. It can
# switch a branch on in one part of the picture only, and it can erase part of the stream.
# <!-- leans on: gates-beat-scaled-addition=holds -->
#
# **A gate on the branch alone does less well.** With no carry gate, <data value="gates/gated-residual-12">15.3%</data> is left. That network cannot erase. But it also
# cannot subtract, since it adds what a ReLU gives it, which is never negative. These runs do not say which lack matters.
# <!-- leans on: gating-the-shortcut-helps=holds -->
#
# And note the plain network, at <data value="gates/plain-12">11.7%</data>. With Adam and a tuned rate, twelve layers are too few to need a shortcut at all.
# <!-- leans on: gates/plain-is-close-at-12 -->
#
# ### Was the constant gate given a fair chance?
#
# It was open by only a thirtieth, which suits a gate that can open later. A gate that cannot learn deserves an opening of
# its own. So we tried five more, each at its best rate.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
openings = experiments.arms("painting-openings")
wider = Chart("Twelve layers, with constant gates", x=UNEXPLAINED, y="")
constants = [painters["constant gates, 12"], *list(openings.values())[1:]]
for runs in constants:
    share = 1 / (1 + np.exp(-runs[0].config.options["gate_bias"]))
    wider.row(f"{share:.0%} open", errors(runs), theme.SCALED)
wider.row("plain", errors(painters["plain, 12"]), theme.PLAIN)
wider.row("learned gates", errors(openings["learned"]), theme.HIGHWAY)
wider.layout["xaxis"]["rangemode"] = "tozero"
figure(
    wider,
    caption="Read downwards, and watch the gap to the learned gates narrow, though not steadily. A dot is a seed.",
)

# %% [markdown]
# Most of the gap goes. We chose an opening on validation pixels, with one seed: <data value="gates/chosen-opening">73%</data>, from a bias of 1. It leaves <data value="gates/chosen-constant">14.5%</data>, which is still clearly behind the learned
# gates. With hindsight the widest does better, at <data value="gates/widest-constant">11.9%</data>, and it is all but the plain network. So at this depth, learning a gate is worth
# only about a point more than the best constant.
# **A control needs as much tuning as the design that it is meant to test.**
# <!-- leans on: gates-beat-the-best-constant=holds, gates/validation-chose-the-claims-constant, gates/widest-constant-is-a-point-behind -->
#
# ## A rule for the gate bias
#
# At the start, each gate is open by about $\sigma(b)$. So the share of the input that is carried through
# all $L$ layers is
#
# $$\big(1 - \sigma(b)\big)^L = \big(1 + e^{b}\big)^{-L} \approx \exp\!\big(-L\,e^{b}\big).$$
#
# If that share is tiny, the network starts as a plain one. If it is nearly 1, the branches hardly count.
# Whatever the best share is, keeping it at another depth means keeping $L e^b$ fixed:
#
# $$b = c - \ln L.$$
#
# Twice the depth needs half the opening. A search on MNIST, the experiment `bias-rule-fit`, gave
# $c = -2$. That makes −4 for 8 layers, and −6 for 48. Does it carry over to painting?
# <!-- leans on: gates/constant-is-minus-2 -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
biased, BIASES, charts = experiments.arms("painting-bias"), (-9, -6, -4, -2, 0), []
for depth in (8, 48):
    chart = Chart(
        f"{depth} layers", x="Gate bias", y=UNEXPLAINED, log="y", x_ticks=BIASES
    )
    chart.layout["yaxis"]["tickvals"] = [15, 20, 30, 50, 100]
    scores = np.transpose([errors(biased[f"{depth} layers from {b}"]) for b in BIASES])
    chart.seeds(BIASES, scores, "highway", theme.HIGHWAY, marker="circle")
    chart.line(
        [-2 - math.log(depth)] * 2, [14, 100], "the rule", dash="dash", width=1.5
    )
    charts.append(
        chart.line((-9, 0), (100, 100), "one flat colour", dash="dot", width=1.5)
    )
figure(
    *charts,
    caption="Is the upright line in the valley? The vertical axis is logarithmic, and the text quotes ordinary means. Six seeds; width 20; 1,000 steps, each point at its own "
    "learning rate. A run that does worse than one flat colour counts as 100%.",
)

# %% [markdown]
# At 48 layers there is a valley, with a wall on each side. Too high a bias is fatal in a deep network: from 0, the 48 layers leave
# <data value="gates/bias-48-at-0">58.8%</data> unexplained, against <data value="gates/bias-48-at-6">17.9%</data> by the rule. With 8 layers that same bias does little harm, and the wall on the
# right is out of sight. So this wall moves with depth.
# <!-- leans on: open-gates-cost-at-depth=holds, gates/zero-is-harmless-at-8 -->
#
# Too low a bias costs as well, as your own painter showed. At 8 layers, −9 leaves <data value="gates/bias-8-at-9">29.1%</data> against the rule's <data value="gates/bias-8-at-4">22.1%</data>.
# An easy task hides this wall, because it does not miss the branches.
# <!-- leans on: shut-gates-cost=holds -->
#
# Between the walls the floor is wide. The rule lands on it, and the lowest mean is at a bias two higher: −2 at 8 layers and −4 at 48. That shift is about the $\ln 6$ that the rule predicts. But even $b = -2$ at both depths does
# as well as the rule, as far as six seeds can tell. In chapter 2 that bias ruined 50 layers, but there we had SGD at one rate, and here
# Adam at a tuned one. So the rule is a safe guess, not a sharp one: anything from $-2 - \ln L$ to $-\ln L$ will do. This chapter's other
# painters start in the middle.
# <!-- leans on: gates/best-is-two-above-the-rule, the-rule-beats-minus-2-when-deep=inconclusive, the-rule-beats-minus-2-when-shallow=inconclusive -->
#
# ## Can shut gates save work?
#
# Where $T = 0$, that unit of $H$ need not be computed. Trained gates are mostly near zero, so why not treat
# every gate below some threshold as shut?
#
# Do the arithmetic first. To know that a gate is shut we must compute it, and $T$ costs as much as $H$. So
# even with every gate shut, a highway layer saves only half of its multiply-adds. Now see the price.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
shutting = [run.measured["shutting"] for run in painters["highway, 12"]]
skipped = 50 * np.mean([run["shut"] for run in shutting], 0)
cost = Chart("Twelve highway layers", x="Multiply-adds skipped (%)", y=UNEXPLAINED)
scores = [100 * np.array(run["error"]) for run in shutting]
cost.seeds(skipped, scores, "thresholded", theme.HIGHWAY, marker="circle")
figure(
    cost.line(
        skipped[[0, -1]],
        [errors(painters["plain, 2"]).mean()] * 2,
        "two plain layers",
        dash="dot",
        width=1.5,
    ),
    caption="The markers are thresholds of 0, 0.003, 0.01, 0.03, 0.1 and 0.2, with no further training. Eight seeds.",
)

# %% [markdown]
# Gates below 0.01 can go at almost no cost, which skips about a quarter of the work. Past that the price climbs: a threshold of
# 0.1 skips <data value="gates/skipped">40%</data>, and raises the unexplained variance to <data value="gates/thresholded">16.8%</data>.
# <!-- leans on: gates/a-quarter-is-free -->
#
# And even the free part would not become time. Each pixel shuts different units, and a processor is fast only on whole
# matrices. To save time, a gate must be cheap, and must switch off something large (exercise 4).
# <!-- leans on: shutting-gates-costs=holds -->
#
# ## The older ways
#
# Before gates, there were two ways to train a deep, thin network. Both leave it plain, and change the loss
# so that the gradient has less far to go.
#
# **Companion losses** (Lee et al., 2015) attach small classifiers to hidden layers, and add their losses
# to the main one. Each is a shortcut *to the loss*.
#
# **FitNets** (Romero et al., 2015) first train a shallow, wide *teacher*. The deep network is its *student*. The first half of the student
# then learns to predict the outputs of the teacher's hidden layer, called *hints*, through a spare linear layer that matches the widths. Last, the whole student learns from the
# labels and by *distillation*, which means matching the teacher's probabilities. Both are first softened
# by a temperature $\tau$:
#
# $$\mathcal{L} = \text{cross-entropy} + \tau^2\,\mathrm{KL}\big(\mathrm{softmax}(z_\text{teacher}/\tau)\ \big\|\ \mathrm{softmax}(z/\tau)\big).$$
#
# Here $\mathrm{KL}(p\,\|\,q) = \sum_i p_i \ln(p_i/q_i)$, which is zero when the two agree. At 19 layers on
# CIFAR-10, a FitNet's test error was 8.39%. A highway network of that size reached 7.72%, with no teacher
# (Srivastava et al., 2015b; the mean of five runs). These methods need classes, so we use Fashion-MNIST's clothes.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
COLOURS = {"one layer": theme.NEUTRAL, "highway": theme.HIGHWAY}
methods = experiments.arms("fitnets").items()
figure(
    *error_rows(
        {m: (runs, COLOURS.get(m, theme.PLAIN)) for m, runs in methods},
        x_ticks=range(10, 60, 5),
    ),
    caption="Nineteen fully connected layers and about 29,000 parameters, beside the first layer alone. Ten "
    "seeds; six epochs on 20,000 Fashion-MNIST images. The teacher's weights, and the training before the "
    "last stage, are not counted. Each method's rate was tuned, and so was that of the hints.",
)

# %% [markdown]
# Companion losses help, and so does distillation, with hints or without. The plain network gets <data value="gates/thin-plain">24.0%</data> of the test images wrong, and as a FitNet <data value="gates/thin-fitnet">15.5%</data>. The highway
# network is a point better again, as in the paper, and it needed one stage of training where the FitNet needed three.
# <!-- leans on: hints-help=holds, gates-beat-hints=holds, gates/older-ways-help -->
#
# Now read the top row. One layer does as well as any of them. On clothes, these methods compete to undo the harm of depth,
# and that is all that this figure can show.
# <!-- leans on: gates/one-layer-is-enough -->
#
# A later idea forbids the gates to shut, so that no layer can drop out (Oyedotun et al., 2018). The
# experiment `constrained-gates` has our own version, but on a task too easy to test it.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("10-gates-revisited"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That gates beat sums in general.** This is one photograph, and one way of scaling the sum. On images, [chapter
#   3](03-residual-algebra.ipynb) finds the identity hard to beat, and [chapter 15](15-beyond-images.ipynb) tries five more tasks.
# - **That this is a good way to store a picture.** Copying the nearest pixel does about as well as our best painter.
#   Practical ones feed the position through sines first, and need less depth.
#   <!-- leans on: gates/copying-rivals-the-best -->
# - **What happens in long runs.** Given time, a branch behind a small gate may grow to make up for it.
#
# ## What to remember
#
# 1. **Test a gate on a task that needs depth.** An easy task can show that it undoes depth's harm, but not that the layers are of use.
# 2. **A gate that starts shut must learn to open.** Frozen, it is just a small branch. But a constant gate that is wide open does nearly as well, so tune the control too.
# 3. **Its cheap rival is a scaled sum,** which is not far behind. At a dozen layers, so is a plain network.
# 4. **A deeper network needs a lower bias,** and $-2 - \ln L$ is safe. Far too high is fatal, and far too low wastes the depth.
# 5. **Shut gates save no time** unless whole layers shut together.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Every gate is fixed at one half. What is the direct route through 20 layers?</summary>
# <p>About one millionth.</p></details>
#
# <details class="skipnb-question"><summary>Nine gates in ten are shut. Is the layer ten times as fast?</summary>
# <p>No. The gates must still be computed, and dense arithmetic cannot skip scattered units.</p></details>
#
# <details class="skipnb-question"><summary>Two layers solve a task. What can forty layers on it tell you about a gate?</summary>
# <p>Only whether it keeps the extra layers from doing harm. They have no chance to help.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-10-gates-revisited.ipynb).
#
# **1. Code.** A network trains well with the gate bias `bias`, and you make it `factor` times as deep.
# Return the bias that keeps its whole carried share *exactly* the same.


# %%
def deepened_bias(bias, factor):
    return ...


check(deepened_bias)

# %% [markdown]
# **2. Code.** Return the distillation term of the loss above, from two batches of logits, as a mean
# over the batch.


# %%
def soft_loss(student, teacher, temperature):
    return ...


check(soft_loss)

# %% [markdown]
# **3. Derive.** [Chapter 7](07-branch-scale.ipynb) scaled a residual branch by $1/\sqrt{L}$, and our
# rule opens a gate by about $1/L$. Find two reasons for the difference. (Look at the shortcut, and at
# the mean of a ReLU.)
#
# **4. Derive.** Give each layer a single gate for all its $d$ units. What share of a plain layer's
# multiply-adds does it cost if the gate is shut for a share $s$ of the examples? Why would it be easier
# to turn into time?
# Return the share, for $d$ = `units` and $s$ = `shut`.


# %%
def gated_cost(units, shut):
    return ...


check(gated_cost)

# %% [markdown]
# **5. Experiment.** Is a deep highway network with a very low bias anything more than its first layer?
# Train `highway_mlp(50)` with biases of −3 and −10 on the MNIST sample, delete all their highway
# layers, and measure what each loses.
#
# ## References
#
# Highway networks are from Srivastava et al. (2015a, 2015b), FitNets from Romero et al. (2015),
# distillation from Hinton et al. (2015), companion losses from Lee et al. (2015), and the idea of
# constrained gates from Oyedotun et al. (2018). He et al. (2016) and Greff et al. (2017) compare other
# merges. Details are in the [references](book/references.md).
