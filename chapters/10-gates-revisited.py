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
# **What did the highway papers leave untested?**
#
# [Chapter 2](02-highway.ipynb) showed that highway networks train at depths where plain ones fail. But
# a highway layer changes several things at once. It adds a shortcut, it makes the branch small, it lets
# that smallness be learned, and it lets it depend on the input. The papers did not ask which of these
# mattered, and later work (He et al., 2016; Greff et al., 2017) tested only some. This chapter asks
# that and five other questions, and ends with advice.
#
# Here are nine networks with the same branches and, for each seed, the same starting weights. Only the
# merge differs.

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
import timeit

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.gates import MERGES, bias_constant, highest_biases
from skipnb.experiments.rivals import GATINGS, METHODS
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    error_rows,
    figure,
    ledger,
    table,
    theme,
)
from torch.testing import assert_close

torch.set_num_threads(1)
variants = experiments.get("gate-variants").evidence()
COLOURS = {
    "none": theme.PLAIN,
    "constant": theme.SCALED,
    "add": theme.RESIDUAL,
    "scaled-add": theme.RESIDUAL,
}


def both_errors(records, arms, span=(8, 104)):
    """A row for each arm, and a dot for each seed's best learning rate."""
    rows = {}
    for name, arm in arms.items():
        best = records.where(**arm).best()
        rows[name] = best, COLOURS.get(best[0].config.setting("merge"), theme.HIGHWAY)
    return error_rows(rows, log="x", x_range=span, x_ticks=(5, 10, 20, 50, 100))


Explorer(
    lambda depth, norm: both_errors(
        variants.where(depth=depth, batch_norm=norm), MERGES
    ),
    depth=Slider("Depth", variants.values("depth"), 40),
    norm=Choice("Batch norm", {"without": False, "with": True}),
    caption="Fully connected ReLU networks of width 50; three epochs on 6,144 Fashion-MNIST images. A dot is "
    "a seed, with the best of three learning rates by training loss. Gate biases start at −1 − ln(depth). A constant gate is orange, since it scales the shortcut. "
    "A seed that diverged at every rate is drawn at 100%.",
)

# %% [markdown]
# ## Must the gate be learned?
#
# All nine are special cases of $y = T \odot H(x) + C \odot x$.
#
# | Merge | $T$ | $C$ | What it tests |
# |---|---|---|---|
# | learned | $\sigma(W_T x + b)$ | $1 - T$ | the highway layer |
# | frozen | the same, never trained | $1 - T$ | learning the gate |
# | constant | 0.1 or 0.5 | $1 - T$ | depending on the input |
# | independent | learned | its own gate | the coupling |
# | gated residual | learned | 1 | gating the shortcut |
# | addition | 1, or 1 ÷ depth | 1 | having a gate at all |
# | plain | 1 | 0 | having a shortcut |


# %%
def merged(name, h, x, t):
    transform, carry = {
        "learned": (t, 1 - t),
        "constant": (0.1, 0.9),
        "gated-residual": (t, 1),
        "add": (1, 1),
    }[name]
    return transform * h + carry * x


x = torch.randn(4, 50)
for name in ("learned", "constant", "gated-residual", "add"):
    block = models.gated_mlp(2, merge=name).body[0]
    t = block.merge.transform(x) if hasattr(block.merge, "transform") else 0
    assert_close(merged(name, block.branch[0](x), x, t), block(x))
print("They agree with skipnb's.")

# %% [markdown]
# Go back to the figure. At four layers the merge hardly matters. At forty, without batch norm, the nine
# fall into two groups. Four of them train: the learned, frozen and independent gates, and the *scaled
# addition*, whose branch is divided by the depth (unlike the tour's *scaled*, its shortcut is
# untouched). Their test errors are all between 16% and 17%.
# <!-- leans on: gates/four-merges-lead -->
#
# So **we see no gain from learning the gate**, though three seeds could hide one of <data value="gates/gain-that-seeds-could-hide">6</data> points. Frozen
# gates give <data value="gates/frozen-40-test">16.7%</data>, and learned ones <data value="gates/learned-40-test">16.5%</data>. Nor do we see one from having a gate at all, since the
# scaled addition gives <data value="gates/scaled-addition-40-test">16.4%</data>. All four start with a *small branch*, a $T$ of 1/40 or less. A constant
# gate of 0.1 is fine at twelve layers and poor at forty, where it carries only $0.9^{39}$, under 2%, of
# the input. A constant 0.5 does not learn at all.
# <!-- leans on: learning-the-gate-helps=inconclusive, gates-beat-scaled-addition=inconclusive, gates/half-open-guesses -->
#
# A small start is not enough, for the gated residual has one too, and diverges, as does unscaled
# addition. Both are handicapped here. These branches end in a ReLU, unlike a ResNet's, so with $C = 1$
# they only ever add to the stream. A coupled gate *averages* $H$ and $x$, and takes away as it gives.
# <!-- leans on: gates/whole-shortcuts-diverge -->
#
# Now switch batch norm on. It bounds the branch, and the gated residual joins the leaders. Unscaled
# addition trains too, to <data value="gates/normed-addition-40-test">22.3%</data>, but would still be better with a smaller branch. What batch norm does
# not rescue is a halved shortcut: the constant 0.5 is about as bad as none. The training errors tell
# the same story throughout, so these are differences in fitting, not in generalisation.
# <!-- leans on: half-open-fails=holds, gates/norm-rescues-gated-residual, gates/norm-leaves-half-open-plain -->
#
# ## A rule for the gate bias
#
# The highway papers found the bias by random search. [Chapter 2](02-highway.ipynb) derived a rule of
# thumb, $b \lesssim -\ln L$, and here we put it to the test. Recall that at the start, each gate is
# open by about $\sigma(b)$, so the share of the input that is carried through all $L$ layers is
#
# $$\big(1 - \sigma(b)\big)^L = \big(1 + e^{b}\big)^{-L} \approx \exp\!\big(-L\,e^{b}\big).$$
#
# Too small a share, and the network starts as a plain one. Too near 1, and the gates are so shut that
# the branches get no gradient. Whatever the best share is, keeping it as the depth changes means
# keeping $L e^b$ fixed:
#
# $$b = c - \ln L.$$
#
# Double the depth, and lower the bias by 0.7. That is a prediction with a slope of −1, and one constant
# to be fitted.
#
# > **Predict, then look.** The papers suggest biases of −1, −2 and −3 at about 10, 20 and 30
# > convolutional layers. That is a straight line in $L$, not in $\ln L$. Which will the data follow?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
fitting = experiments.get("bias-rule-fit").evidence()
constant = bias_constant(fitting)
DEPTHS, BIASES = fitting.values("depth"), fitting.values("gate_bias")


def mean_loss(runs):
    """Geometric, over seeds. A diverged run counts as guessing."""
    return np.exp(np.log(runs.final("train_loss").clip(max=math.log(10))).mean())


grid = Chart("Training loss", x="Depth", y="Gate bias")
losses = [
    [mean_loss(fitting.where(depth=d, gate_bias=b)) for d in DEPTHS] for b in BIASES
]
grid.heatmap(
    losses,
    "Loss",
    x=map(str, DEPTHS),
    y=BIASES,
    span=(np.min(losses), 0.4),
    colours="Cividis",
)
grid.data[0]["texttemplate"] = "%{z:.2f}"
grid.layout["xaxis"]["type"] = "category"
rule = Chart("The highest good bias", x="Depth", y="Gate bias", log="x", x_ticks=DEPTHS)
rule.seeds(DEPTHS, highest_biases(fitting), "measured", theme.HIGHWAY, marker="circle")
rule.line(DEPTHS, constant - np.log(DEPTHS), "the rule", dash="dot")
figure(
    f"The rule: b = −{-constant:.1f} − ln L.",
    grid,
    rule,
    caption="Highway networks with ReLU; five seeds, three epochs on 6,144 MNIST images at one learning rate. "
    "A loss of 2.30 is guessing, or divergence. A bias is good if its loss is at most 1.25 times that seed's lowest, over all depths.",
)

# %% [markdown]
# We had hoped for a best bias in the middle, but the table shows chapter 2's plateau again. From 16
# layers on, the loss is lowest at the lowest bias that we tried. Shutting the gates costs nothing here,
# because one layer is enough for this task in so short a run. The bias has a *ceiling*, and no floor
# that we can see. So, having seen this, we fitted the ceiling: the highest bias whose loss is at most
# 1.25 times the best.
# <!-- leans on: gates/lowest-bias-is-best -->
#
# The ceiling falls with depth, and ever more slowly, as a logarithm does and a straight line in $L$
# does not. It falls faster than we derived at first, by <data value="gates/ceiling-falls-8-to-16">3.1</data> from 8 layers to 16, since a shallow
# network can train with hardly any carry. From 64 to 128 it falls by <data value="gates/ceiling-falls-64-to-128">0.7</data>, though there it is close to
# the edge of our grid. So the data do not confirm our slope of −1, and what we can offer is a safe
# bound, not a fit. Keeping the derived slope, and taking the largest constant that stays under the
# ceiling at every depth, gives
#
# $$b = -2 - \ln L.$$
#
# The chapter's other studies were defined before this one was run, with biases one or two units above
# this.
# <!-- leans on: bias-falls-with-depth=holds, gates/ceiling-falls-ever-more-slowly, gates/constant-is-minus-2 -->
#
# A rule that is fitted and tested on the same runs proves little. So we took it, unchanged, to another
# data set, to two new depths, and to two more activations, ELU and GELU, which are smooth relatives of
# ReLU.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
testing = experiments.get("bias-rule-test").evidence()


def draw_transfer(depth):
    chart = Chart(
        f"{depth} layers, on Fashion-MNIST",
        x="Gate bias",
        y="Test error (%)",
        log="y",
        y_range=(14, 105),
        x_ticks=BIASES,
    )
    chart.layout["yaxis"]["tickvals"] = [15, 20, 30, 50, 100]
    for activation, dash, marker in (
        ("relu", "solid", "circle"),
        ("elu", "dash", "square"),
        ("gelu", "dot", "diamond"),
    ):
        runs = testing.where(depth=depth, activation=activation)
        errors = [100 * runs.where(gate_bias=b).final("test_error") for b in BIASES]
        chart.seeds(
            BIASES,
            np.transpose(errors),
            activation,
            theme.HIGHWAY,
            dash=dash,
            marker=marker,
        )
    return chart.line(
        [constant - math.log(depth)] * 2, [14, 105], "the rule", width=1.5
    )


Explorer(
    draw_transfer,
    depth=Slider("Depth", testing.values("depth"), 96),
    caption="Three seeds; a diverged run is drawn at 100%. Does the grey line fall on the flat part, and how far is it from the cliff?",
)

# %% [markdown]
# It carries over. The three activations give nearly the same curve, and the rule lands on its flat
# part, two and a half units or more from the cliff. At 24 layers it gives about −5, within half a point
# of the best bias. At 96 it gives about −7, which is just what a search picks. That second success is a
# cheap one, since −7 is also the end of our grid. The useful finding is the shape: on these tasks
# erring low costs almost nothing, and erring high costs everything. The papers' −2, suggested for 20
# convolutional layers, is already over the edge for our 24 fully connected ones.
# <!-- leans on: bias-rule-transfers=holds, gates/rule-is-far-from-cliff, gates/rule-is-near-best, gates/minus-2-is-over-the-edge -->
#
# ## Can closed gates save work?
#
# [Chapter 2](02-highway.ipynb) found that trained gates are mostly shut for any one example. Where
# $T = 0$, that unit of $H$ need not be computed. So treat every gate below some threshold as exactly
# zero. To encourage it, we can add the mean opening of each layer's gates to the loss, as a penalty.
#
# Do the arithmetic first. To know that a gate is shut, we must compute it, and $T$ costs as much as
# $H$. So even with every gate shut, a highway layer saves only *half* of its multiply-adds, and then
# costs just what a plain layer does.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
sparse = experiments.get("sparse-gates").evidence()
chart = Chart(
    "Thresholding the gates",
    x="Multiply-adds skipped (%)",
    y="Test error (%)",
    x_range=(-1, 51),
)
for penalty, dash, marker in (
    (0, "solid", "circle"),
    (0.1, "dash", "square"),
    (1, "dot", "diamond"),
):
    runs = [run.measured["thresholds"] for run in sparse.where(penalty=penalty)]
    skipped = 50 * np.mean([run["shut"] for run in runs], axis=0)
    errors = 100 * np.array([run["error"] for run in runs])
    chart.seeds(
        skipped, errors, f"penalty {penalty}", theme.HIGHWAY, dash=dash, marker=marker
    )
figure(
    chart,
    caption="Each marker is a threshold, from 0 to 0.5; the saving is that of the highway layers. Twenty layers, five seeds, six epochs on Fashion-MNIST.",
)

# %% [markdown]
# On paper it works. With no penalty, a threshold of 0.1 shuts <data value="gates/penalty-0-shut">71%</data> of the gates, and the error goes from
# <data value="gates/unthresholded-test">15.6%</data> to <data value="gates/penalty-0-test">16.1%</data>. (They started at about 0.05, so much of this sparsity was put there by us, and not
# learned.) With a penalty of 0.1, it shuts <data value="gates/penalty-0.1-shut">80%</data>, at <data value="gates/penalty-0.1-test">15.7%</data>. With a penalty of 1, it shuts <data value="gates/penalty-1-shut">98%</data>, at
# <data value="gates/penalty-1-test">15.7%</data>, which should make you suspicious. A network that does as well with nearly all of its gates
# shut had little use for those layers.
# <!-- leans on: shut-gates-are-free=holds -->
#
# > **Predict, then run.** The next cell trains one such network, and really skips the shut units, for
# > one image at a time. How much faster is it?

# %%
(run,) = experiments.get("sparse-gates").run("live")
network, clothes = run.model(), datasets.load(run.config.data)
layers = [(b.merge.transform.logits, b.branch[0][0]) for b in network.body]


def dense(x, threshold):
    for gate, branch in layers:
        t = gate(x).sigmoid()
        x = x + t * (t >= threshold) * (branch(x).relu() - x)
    return x


def skipping(x, threshold):
    for gate, branch in layers:
        t = gate(x).sigmoid()
        (units,) = (t >= threshold).nonzero(as_tuple=True)
        if len(units):
            h = (branch.weight[units] @ x + branch.bias[units]).relu()
            x = x.index_add(0, units, t[units] * (h - x[units]))
    return x


inputs = network.stem(clothes.test_x[:32]).detach()
assert_close(torch.stack([skipping(x, 0.1) for x in inputs]), dense(inputs, 0.1))


# %% jupyter={"source_hidden": true} tags=["hide-input", "timed"]
@torch.no_grad()
def timed_row(threshold):
    ways = {
        "Skipping": lambda: [skipping(x, threshold) for x in inputs],
        "Not skipping": lambda: [dense(x, threshold) for x in inputs],
        "As one batch": lambda: dense(inputs, threshold),
    }
    result = probes.thresholded(network, clothes.test_x, clothes.test_y, threshold)
    row = {
        "Threshold": threshold,
        "Gates shut": f"{np.mean(result['shut']):.0%}",
        "Test error": f"{result['error']:.1%}",
    }
    return row | {
        name: f"{1000 * min(timeit.repeat(way, number=1, repeat=4)):.1f} ms"
        for name, way in ways.items()
    }


table(
    [timed_row(threshold) for threshold in (0.01, 0.1, 0.3, 0.6)],
    caption="The time for 32 images to cross the highway layers, measured just now on one thread.",
)

# %% [markdown]
# Unless nearly every gate is shut, it is not faster. Finding the open units, gathering their rows and
# scattering the results takes more calls than the small product that it avoids, and each call has a
# fixed price. Meanwhile the ordinary way, on a whole batch, is many times quicker than either, and
# batches defeat skipping, because each example opens different gates. Wider layers would shift the
# balance, but the lesson of [chapter 4](04-bottlenecks.ipynb) holds: multiply-adds are not time. To
# save time, a gate must be cheap, and must switch off something large (exercise 4).
#
# ## Deep or wide, for the same parameters?
#
# In the papers' depth experiment, a deeper network is also a larger one. Here each network has 100,000
# parameters, so it pays for depth with width.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
budget = experiments.get("fixed-budget").evidence()
charts, depths = [], budget.values("depth")
for title, metric in (
    ("On the training images", "train_error"),
    ("On the test images", "test_error"),
):
    charts.append(
        chart := Chart(
            title, x="Depth", y="Error (%)", log="xy", x_ticks=depths, y_range=(9, 100)
        )
    )
    chart.layout["yaxis"]["tickvals"] = [10, 15, 20, 30, 50, 100]
    for model in ("plain_mlp", "highway_mlp"):
        errors = [
            100 * budget.where(model=model, depth=d).best().final(metric)
            for d in depths
        ]
        chart.seeds(
            depths,
            np.transpose(errors),
            model[:-4],
            theme.colour(model),
            marker="circle",
        )
widths = [
    budget.where(model="highway_mlp", depth=d)[0].config.options["width"]
    for d in depths
]
figure(
    *charts,
    caption=f"The highway networks' widths fall from {widths[0]} to {widths[-1]}. Five seeds, each with the "
    "best of three rates; three epochs on Fashion-MNIST.",
)

# %% [markdown]
# The plain network gets steadily worse with depth. The highway network stays almost level, but it does
# not get *better*: <data value="gates/budget-highway-2-test">15.4%</data> at two layers, and <data value="gates/budget-highway-20-test">15.9%</data> at twenty. The difference is negligible, since its whole interval
# lies within one point. For these images and this much training,
# depth buys nothing that width does not. Gates removed the penalty for depth, and that is all that they
# promised. Whether depth is worth having is a fact about the task.
# <!-- leans on: depth-pays-at-fixed-size=negligible, gates/budget-plain-worsens -->
#
# ## The older ways
#
# Two earlier ways to train a deep, thin network both leave it plain, and change the loss so that the
# gradient has less far to go.
#
# **Companion losses** (Lee et al., 2015) attach small classifiers to hidden layers during training, and
# add their losses to the main one. Each is a shortcut *to the loss*.
#
# **FitNets** (Romero et al., 2015) first train a shallow, wide *teacher*. The first half of the student
# is then trained, through a small extra layer (ours is linear), to predict the teacher's hidden layer:
# the *hints*. Last, the whole student is trained on the labels and by *distillation*, which means
# matching the teacher's probabilities after both are softened by a temperature $\tau$:
#
# $$\mathcal{L} = \text{cross-entropy} + \tau^2\,\mathrm{KL}\big(\mathrm{softmax}(z_\text{teacher}/\tau)\ \big\|\ \mathrm{softmax}(z/\tau)\big).$$
#
# Here $\mathrm{KL}(p\,\|\,q) = \sum_i p_i \ln(p_i/q_i)$, which is zero when the two agree. The highway
# papers set their results beside the FitNets' published ones. But a FitNet trains three times over, and
# that comparison does not match the cost. We give every method about the same multiply-adds in all,
# teacher included.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
thin = experiments.get("thin-networks").evidence()


def stages(config):
    earlier = {
        c.name: c
        for part in (config.teacher, config.start)
        if part
        for c in stages(part)
    }
    return [*earlier.values(), config]


def cost(config):
    """Billions of multiply-adds: a backward pass costs two forward ones, and a teacher answers once a stage."""
    total = 0
    for stage in stages(config):
        total += 3 * stage.recipe.epochs * probes.count_macs(stage.build(), (1, 784))
        total += (
            probes.count_macs(stage.teacher.build(), (1, 784)) if stage.teacher else 0
        )
    return total * config.data.train / 1e9


costs = {name: cost(thin.where(**arm)[0].config) for name, arm in METHODS.items()}
figure(
    "Billions of multiply-adds in training: "
    + ", ".join(f"{name} {c:.1f}" for name, c in costs.items())
    + ".",
    *both_errors(thin, METHODS, span=(2.5, 104)),
    caption="Forty layers and about 107,000 parameters each. Twelve epochs, or three for the teacher and then "
    "nine (distillation), or three, three and seven (FitNet). Three seeds, each with the best of four rates.",
)

# %% [markdown]
# The gates come first in every seed, with a mean test error of <data value="gates/thin-highway-test">14.3%</data>. (The highway network may bypass its layers,
# which the others may not, and a two-layer network needed only three epochs to reach <data value="gates/budget-plain-2-test">16%</data> in the last
# section.) Companion losses help the plain network in every seed, from <data value="gates/thin-plain-test">31.3%</data> to <data value="gates/thin-companion-losses-test">23.9%</data>. We see no help from the teacher:
# distillation gives <data value="gates/thin-distillation-test">44.4%</data>, and the FitNet <data value="gates/thin-fitnet-test">43.0%</data>, with so wide a spread between seeds that both of our
# claims about it are inconclusive.
# <!-- leans on: hints-help=inconclusive, gates-beat-hints=inconclusive, gates/highway-leads-every-seed, gates/companions-help-every-seed -->
#
# Do not read that as a refutation of FitNets. Our student is twice as deep as theirs, the hints reach
# only its first half, and the teacher's share of the cost leaves it fewer epochs. A baseline that comes
# out worse than doing nothing is more likely to be badly tuned than useless. What the comparison does
# show is a difference in *effort*: the highway network needed one stage and one number, its bias, and
# the FitNet has three stages, each with settings to get wrong.
#
# ## Gates that may not shut
#
# Oyedotun et al. (2018) see a danger in what we have just been exploiting. A layer whose gates shut is
# a layer that is not there, so a highway network may be far shallower than it looks. They use few
# gates, each round a block of many layers, and constrain them. We could not check their equations, so
# what follows is **our own version, inspired by theirs**: three gates, each over ten layers; gate
# weights that start at zero and are penalised for leaving it; and the opening remapped to
# $0.1 + 0.9\,\sigma(\cdot)$, so that it cannot close.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
constrained = experiments.get("constrained-gates").evidence()
openings = {
    name: np.mean(
        [
            run.measured["thresholds"]["opening"]
            for run in constrained.where(**arm).best()
        ]
    )
    for name, arm in GATINGS.items()
    if name != "no gates"
}
figure(
    "Mean opening after training: "
    + ", ".join(f"{t:.2f} with {name}" for name, t in openings.items())
    + ".",
    *both_errors(constrained, GATINGS),
    caption="Thirty-one layers, with batch norm. Five seeds, each with the better of two rates.",
)

# %% [markdown]
# The constrained gates end further open, but only because they began so: no network's mean opening
# moved much. It does not help. Thirty ordinary gates give <data value="gates/30-gates-test">16.5%</data>, three give <data value="gates/3-gates-test">18.3%</data>, and three
# constrained ones <data value="gates/3-constrained-gates-test">21.2%</data>. The errors follow the starting openings, as the bias study would predict, so
# we cannot separate the constraint from the start. In a short run on an easy task, being effectively
# shallow is an advantage. The argument of Oyedotun et al. is about long training on harder images,
# where a network might want its depth and fail to open its gates. This result is about our version, at
# our scale, and does not test theirs.
# <!-- leans on: constraints-help=reversed -->
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("10-gates-revisited"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That gates are useless where depth is needed.** Two layers solve these tasks about as well as
#   forty. So our runs test which merges *do no harm* at depth, and cannot reward one for making good
#   use of it.
#   <!-- leans on: depth-pays-at-fixed-size=negligible -->
# - **What happens in long runs.** Most of these lasted 144 steps. A gate that starts nearly shut learns
#   slowly, and so does the branch behind it.
# - **That the constant in our rule is universal.** The argument gives the slope. The constant was
#   fitted at one learning rate, one width and one length of run.
# - **How FitNets do at their best.** Theirs were convolutional, with another activation and a schedule
#   for the teacher's weight. We tuned only the last stage's learning rate.
#
# ## Advice
#
# 1. **Start with addition, and make the branch small**. Dividing it by the depth matched a learned
#    gate, as far as three seeds can tell, with half the weights in each layer. Batch norm alone did not. [Chapter
#    7](07-branch-scale.ipynb) has the scales for branches that end in a linear layer.
#    <!-- leans on: gates-beat-scaled-addition=inconclusive -->
# 2. **Use a gate when the choice should depend on the input**, as in a recurrent network that must
#    decide what to forget ([chapter 11](11-sequences.ipynb) shows the gradient that this saves, though
#    its task is too short for gates to pay). With a bounded branch, such as a tanh, a coupled gate also
#    keeps the state bounded.
# 3. **Treat $-2 - \ln L$ as a ceiling on its bias**, for $L$ gated layers in a row. Lower cost nothing
#    on this chapter's tasks, which need no depth. Where the branches must work, even the ceiling is
#    costly: in the short runs of [chapter 3](03-residual-algebra.ipynb), gates started at −6, against a
#    ceiling of −5.3, gave a test error of <data value="gates/shut-convolutional-gates-test">65.1%</data> against addition's <data value="gates/convolutional-addition-test">48.6%</data>. With 54 blocks, whose ceiling
#    is −6, He et al. (2016) failed from −5, and got 8.70% from −6 and 9.81% from −7 (CIFAR-10, median
#    of five). So go no lower than you must.
#    <!-- leans on: gates/constant-is-minus-2, gates/lowest-bias-is-best, gates/shut-convolutional-gates-cost -->
# 4. **Avoid a constant below 1 on the shortcut**, for it compounds. At forty layers, batch norm mostly
#    rescued 0.9, and nothing rescued 0.5.
#    <!-- leans on: half-open-fails=holds, gates/norm-leaves-half-open-plain -->
# 5. **Do not expect speed** from gates that shut single units.
# 6. **Train the shallow network too.** If it does as well, your deep one is a shallow one with
#    overheads. The [audit](13-audit.ipynb) will show you which layers are idle.
#
# ## What to remember
#
# 1. **A learned gate must beat a cheap rival:** addition, with a small branch.
# 2. **Twice the depth needs half the opening.** So lower the gate bias by $\ln L$.
# 3. **Shut gates save no time** unless whole layers shut together.
# 4. **A task that needs no depth cannot reward a gate.** Train the shallow network too.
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
# <p>Only whether it does harm. It has no chance to help.</p></details>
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
