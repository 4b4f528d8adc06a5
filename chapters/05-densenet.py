# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. DenseNet
#
# **What does concatenating buy over adding, and at what price?**
#
# A residual block adds its result to the stream, and from then on nobody can tell that result from the
# rest. A *DenseNet* keeps it apart. It sets the new channels *beside* the old ones, so that every later
# layer can read them all. It needs few parameters, and its authors' reason is that no layer has to copy an old feature.
# But it is not fast, and it is hungry for memory.
#
# You will build one, train it, and cut its connections to see whether it uses them. First, watch what
# "efficient" means. Change the cost on the horizontal axis.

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

# %% jupyter={"source_hidden": true} tags=["hide-input", "timed"]
import timeit

import numpy as np
import torch
from skipnb import experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.densenet import cost_of
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    cost_table,
    error_rows,
    figure,
    ledger,
    network_diagram,
    predictions,
    theme,
)

torch.set_num_threads(1)
recorded = experiments.get("densenet").recorded("laptop")
LINES = {  # the runs on each line, and its style
    "ResNet, deeper": ({"width": 8}, theme.RESIDUAL, "solid", "circle"),
    "ResNet, wider": ({"depth": 14}, theme.RESIDUAL, "dot", "square"),
    "DenseNet": ({"growth_rate": 8}, theme.CONCATENATED, "solid", "diamond"),
}


def step_time(config):
    network = config.build().to(memory_format=torch.channels_last)
    x = torch.randn(64, 3, 16, 16).to(memory_format=torch.channels_last)
    return min(timeit.repeat(lambda: network(x).sum().backward(), number=1, repeat=3))


prices = {
    run.config: cost_of(run.config) | {"seconds a step": step_time(run.config)}
    for run in recorded.where(seed=0)
}


def draw_frontier(cost):
    chart = Chart("Error against cost", x=cost.capitalize(), y="Test error (%)")
    for name, (arm, colour, dash, marker) in LINES.items():
        runs = recorded.where(**arm)
        errors = [100 * runs.where(seed=s).final("test_error") for s in range(5)]
        x = [prices[run.config][cost] for run in runs.where(seed=0)]
        chart.seeds(x, errors, name, colour, dash=dash, marker=marker)
    return chart


Explorer(
    draw_frontier,
    cost=Choice("Cost", ("parameters", "multiply-adds", "seconds a step")),
    caption="Lower and further left is better. Watch the DenseNets lose their lead as you change the "
    "cost. Small networks of three kinds, with one recipe: five epochs on 20,000 CIFAR-10 images at "
    "16×16. Bands span five seeds. The seconds were measured when this cell ran.",
)

# %% [markdown]
# **By parameters, the DenseNets win clearly.** The middle one gets <data value="densenet/dense-28-test">37.5%</data> of the test images wrong. The
# best ResNet of its size gets <data value="densenet/resnet-14-test">43.2%</data> wrong.
# <!-- leans on: densenet-saves-parameters=holds -->
#
# **By arithmetic, the lead shrinks.** That DenseNet still beats every ResNet that does no more work. But a wide
# ResNet with a third more multiply-adds draws level, at <data value="densenet/wide-resnet-test">37.8%</data>. **By the clock, the lead is
# gone**: on our processor, a step of that wide ResNet takes no longer.
# <!-- leans on: densenet-saves-work=holds, densenet-beats-wide-resnet=inconclusive, densenet/wide-resnet-costs-more -->
#
# The first of these is the headline of Huang, Liu, van der Maaten and Weinberger (2017). Their small
# DenseNet matched a 1,001-layer ResNet with a thirteenth of its parameters. Their large one set a record.
# CIFAR-100 is like CIFAR-10, but with a hundred classes and a tenth as many images of each.
#
# | Test error (their Table 2) | Parameters | CIFAR-10 | CIFAR-100 |
# |---|--:|--:|--:|
# | pre-activation ResNet-1001 | 10.2 million | 4.62% | 22.71% |
# | DenseNet-BC-100 | **0.8 million** | 4.51% | 22.27% |
# | DenseNet-BC-190 | 25.6 million | **3.46%** | **17.18%** |
#
# (All with shifts and flips. The DenseNets trained for 300 epochs, and the ResNet for fewer. Its 4.62% is with batches of 64; chapter 3 gave 4.92%, with 128. "BC" is explained below.)
#
# On ImageNet, DenseNet-201 has 20 million parameters and a top-1 error of 22.58%. ResNet-101 has more than
# twice as many, and 23.6%. (Both with one crop of each validation image.)
#
# ## A list in place of a sum
#
# Write $[a, b]$ for two feature maps stacked along their channels. This is *concatenation*. It is the only
# change to the merge:
#
# $$\text{residual: } x_{l+1} = x_l + F_l(x_l), \qquad \text{dense: } x_{l+1} = \big[x_l,\ F_l(x_l)\big].$$
#
# Start from $x$, and call the branches' outputs $f_1$, $f_2$ and $f_3$. After three steps a ResNet holds
# their *sum*, $x + f_1 + f_2 + f_3$. A DenseNet holds their *list*, $[x, f_1, f_2, f_3]$. The list grows, so
# each branch puts out only a few channels. That number, $k$, is the *growth rate*.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    network_diagram(
        models.cifar_densenet(16, bc=False), (3, 32, 32), "A small DenseNet"
    ),
    block_diagram(models.cifar_resnet(8).body[0], "Residual", channels=True),
    block_diagram(
        models.cifar_densenet(7, bc=False).body[0][0], "Dense", channels=True
    ),
    caption="Above, the arcs carry each layer's output to all the later layers of its group: a thick one goes round one "
    "layer, and a thin one round several. Below, both "
    "take 16 channels. The residual block gives back 16. The dense layer gives back those 16, and beside "
    "them (‖) 12 new ones.",
)

# %% [markdown]
# Maps of different sizes cannot be stacked. So the layers come in groups, called *dense blocks*. Between two groups
# stands a *transition*: a 1×1 convolution that mixes the list, and a pooling that halves the side. Its output, with
# however many channels, is the first entry of a new list. (Mind the names. A DenseNet's *layer* is what we have been calling a
# block, and its *dense block* is our stage.)
#
# ## Build it

# %%
from skipnb import datasets, training
from torch import nn


def norm_relu_conv(inputs, outputs, size):
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(), conv)


class DenseBlock(nn.Module):
    def __init__(self, channels, growth, layers):
        super().__init__()
        inputs = [channels + layer * growth for layer in range(layers)]
        self.branches = nn.ModuleList(norm_relu_conv(c, growth, 3) for c in inputs)

    def forward(self, x):
        for branch in self.branches:
            x = torch.cat([x, branch(x)], dim=1)  # (N, c, H, W) -> (N, c + k, H, W)
        return x


def densenet(layers, growth, colours):
    channels, parts = 16, [nn.Conv2d(colours, 16, 3, padding=1, bias=False)]
    for stage in range(3):
        if stage:  # a transition
            parts += [norm_relu_conv(channels, channels, 1), nn.AvgPool2d(2)]
        parts.append(DenseBlock(channels, growth, layers))
        channels += layers * growth
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)
    return nn.Sequential(*parts, nn.BatchNorm2d(channels), nn.ReLU(), *head)


size = probes.count_parameters(densenet(layers=12, growth=12, colours=3))
print(f"DenseNet-40 has {size:,} parameters. The paper says 1.0 million.")

# %% [markdown]
# That is the paper's simplest network, whole. Now train a small one on chapter 1's pictures of clothes.
#
# > **Predict, then run.** Each layer will put out only six channels. Can layers so narrow learn anything?

# %%
sample = datasets.Data("fashion-mnist-sample", size=14)
recipe = training.Recipe(epochs=3, batch_size=64, schedule="one-cycle")
torch.manual_seed(0)
model = densenet(layers=4, growth=6, colours=1)
error = training.fit(model, sample, recipe)["test_error"][-1]
figure(
    predictions(
        model, sample, f"Your DenseNet gets {error:.0%} of the test pictures wrong"
    ),
    caption="The first ten test pictures, with each answer and its probability. A frame marks a mistake.",
)

# %% [markdown]
# They can, because a layer only *writes* six channels. It *reads* everything before it. In a plain
# network, each layer must be wide enough to pass on all that later layers need, as well as its own news.
# Here the passing on is free.
#
# ## Addition is a special case
#
# What does the next convolution do with a list? Take one pixel of one channel. One layer wrote $a$ there, and another $b$. A ResNet
# keeps their sum, and a DenseNet their list. Reading the sum, a weight gives $w(a + b)$. Reading the list, two weights give $w_a a + w_b b$. The reader of the list can
# take $a$ and ignore $b$, or take their difference. The reader of the sum cannot.
#
# The same is true of whole maps. Split the weights by the channels that they read, and write $*$ for convolution:
#
# $$[W_a, W_b] * [a, b] = W_a * a + W_b * b.$$
#
# So concatenation ends in a sum too, only later, and with *separate weights for each source*. Tie the
# weights, $W_a = W_b$, and it is addition.

# %%
from torch.nn.functional import conv2d
from torch.testing import assert_close

a, b = torch.randn(2, 1, 4, 8, 8).double()
w_a, w_b = torch.randn(2, 5, 4, 3, 3).double()
joined = torch.cat([a, b], dim=1)

assert_close(conv2d(joined, torch.cat([w_a, w_b], 1)), conv2d(a, w_a) + conv2d(b, w_b))
assert_close(conv2d(joined, torch.cat([w_a, w_a], 1)), conv2d(a + b, w_a))
print("With tied weights, concatenating is adding.")

# %% [markdown]
# In the real networks a batch norm and a ReLU come before the convolution, so the match is not exact. The
# lesson stands all the same. **A ResNet decides once how a feature mixes with the others. A DenseNet lets
# every reader decide afresh.** It pays with a set of weights for each pair of writer and reader.
#
# ## What the wiring costs
#
# Take a block with 24 input channels and $k = 12$. Its layers read 24, 36, 48, 60, … channels, so each costs
# more than the last. In general, with $c_0$ inputs and $L$ layers of 3×3 convolutions, the block has
#
# $$\sum_{l=1}^{L} 9k\,\big(c_0 + (l-1)k\big) = 9k\Big(L c_0 + k\,\frac{L(L-1)}{2}\Big) \ \text{ weights.}$$
#
# The cost is *quadratic* in depth, where a ResNet's is linear. Two devices keep it down, and a network with
# both is a *DenseNet-BC*.
#
# - **B, the bottleneck.** As in [chapter 4](04-bottlenecks.ipynb), a 1×1 convolution first brings the
#   input to $4k$ channels, which for a long list is a squeeze. Reading a channel then costs $4k$ weights in place of $9k$. The 3×3 adds a
#   fixed $9 \cdot 4k \cdot k = 36k^2$. (Here $k$ is the growth rate, not a kernel's side.)
# - **C, compression.** Each transition halves the number of channels.
#
# > **Predict, then look.** Does the bottleneck always save weights?


# %%
def draw_cost(layers, growth):
    inputs = 2 * growth + growth * np.arange(layers)
    weights = {
        "without B": 9 * growth * inputs,
        "with B": 4 * growth * inputs + 36 * growth**2,
    }
    chart = Chart("What each layer costs", x="Layer", y="Weights")
    chart.layout["yaxis"]["tickformat"] = (
        ","  # plotly's "5k" would read as five times k
    )
    for (name, each), dash in zip(weights.items(), ("dot", "solid"), strict=True):
        label = f"{name}: {each.sum():,} in all"
        chart.line(range(1, layers + 1), each, label, theme.CONCATENATED, dash=dash)
    return chart


Explorer(
    draw_cost,
    layers=Slider("Layers", (6, 12, 24, 48), 12),
    growth=Slider("Growth rate k", (6, 12, 24, 48), 12),
    caption="One dense block, whose input has twice k channels. Do the lines cross, and where? Double the layers, then "
    "the growth rate, and watch the totals.",
)

# %% [markdown]
# The bottleneck saves $5k$ weights for each channel read, and costs $36k^2$. So it pays once a layer reads more than about $7k$
# channels, which here is from the seventh layer on. It is a device for long lists.
#
# ### Few parameters, much work
#
# Why did the opening figure's lead shrink when we counted arithmetic? Compare the first two rows. The table gives costs
# only, not errors.

# %%
with torch.device("meta"):  # shapes without numbers, which is enough for counting
    published = {
        "DenseNet-BC-100, on 32×32": (models.cifar_densenet(100), 32),
        "ResNet-110, on 32×32": (models.cifar_resnet(110), 32),
        "DenseNet-201, on 224×224": (models.imagenet_densenet(201), 224),
        "ResNet-101, on 224×224": (models.imagenet_resnet(101), 224),
    }
cost_table(published, caption="The last column is multiply-adds divided by parameters.")

# %% [markdown]
# The DenseNet has less than half the parameters, and *more* multiply-adds. A weight is used once at every
# pixel, so it costs most where the maps are large. A ResNet keeps three quarters of its weights in its last
# stage, where the maps are small. This DenseNet spreads them much more evenly over its three blocks. The ImageNet
# design gives its later blocks more layers, and so saves arithmetic too.
#
# Time is a third matter. Every layer copies and normalises the whole list, to make just $k$ channels.
# That moves many numbers for little arithmetic. **Fewer parameters means a smaller file. It does not mean
# less work.**
#
# ## Are the features really reused?
#
# The authors explain the saving by *feature reuse*: a layer draws on features made long before it. Their
# evidence is a heat map of a trained network. It shows the mean absolute weight that each layer gives to each source.
# Here is ours, beside a control that the paper lacks.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
converged = experiments.get("densenet-reliance").evidence()
dense_runs = converged.where(chain=False)
reliance = [run.measured["reliance"] for run in dense_runs]
connections = np.array(reliance[0]["connections"])
untrained = probes.connection_weights(dense_runs[0].config.build())
WEIGHTS = {
    "Trained": np.mean([own["weight"] for own in reliance], 0),
    "Untrained": np.array([*untrained.values()]),
}


def draw_reuse(block):
    charts, own = [], connections[:, 0] == block
    for title, weights in WEIGHTS.items():
        cells = np.full((7, 7), np.nan)
        cells[connections[own, 1], connections[own, 2]] = weights[own]
        axes = {"x": [*"123456", "next"], "y": ["input", *"123456"], "span": (0, 1)}
        chart = Chart(title, x="Reader", y="Source")
        chart.heatmap(cells / np.nanmax(cells, 0), "Relative weight", **axes)
        chart.layout["xaxis"]["type"] = "category"
        chart.layout["yaxis"] |= {"type": "category", "autorange": "reversed"}
        charts.append(chart)
    return charts


Explorer(
    draw_reuse,
    block=Choice("Dense block", {"first": 0, "second": 1, "third": 2}, 2),
    caption="A column is one reader, scaled by its largest weight; “next” is the transition or the "
    "classifier. A plain network would have only the diagonal. In the trained network's third block, follow the last column "
    "down. A 22-layer DenseNet with k = 8 and no bottlenecks; 24 epochs on all of CIFAR-10 at 16×16; mean of five seeds.",
)

# %% [markdown]
# The paper's pattern is here. Every layer gives weight to every source. The classifier prefers the latest features. And in the second and third
# blocks, the top row is the faintest: the block's input, which a transition made, gets less weight than the block's own features.
# <!-- leans on: transitions-get-least-weight=holds, densenet/heat-map-is-as-told -->
#
# But the *untrained* network also reads every source, and it has reused nothing. A weight shows that a layer could use a feature, not that it does.
#
# To learn whether a network relies on something, remove it and measure. Call a channel *distant* if it
# comes from any but the layer just before. We will hide a share of each layer's distant channels from that
# layer alone. Two precautions make this fair.
#
# - **Replace a channel by its mean, not by zero.** Zeros would shift the layer's output, and we would be
#   measuring the shift.
# - **Let batch norm use the batch's own statistics.** The stored ones describe the network before the cut.
#
# The code uses a *pre-hook*: a function that PyTorch calls just before a layer runs, and whose result replaces that layer's input.

# %%
import copy
from functools import partial


def hide(channels, conv, inputs):
    x = inputs[0].clone()
    x[:, channels] = x[:, channels].mean((0, 2, 3), keepdim=True)
    return x


@torch.no_grad()
def error_after_cutting(share, largest):
    cut = copy.deepcopy(model).train()  # so that batch norm takes fresh statistics
    for block in (part for part in cut if isinstance(part, DenseBlock)):
        for *_, conv in block.branches[1:]:
            sizes = conv.weight.abs().mean((0, 2, 3))  # one for each channel read
            distant = sizes[: -conv.out_channels]  # the last k are the layer before's
            chosen = distant.topk(round(share * len(distant)), largest=largest).indices
            conv.register_forward_pre_hook(partial(hide, chosen))
    x, y = clothes.test_x[:512], clothes.test_y[:512]
    return 100 * (cut(x).argmax(1) != y).float().mean().item()


clothes, shares = datasets.load(sample), np.linspace(0, 1, 5)
chart = Chart(
    "Cutting your DenseNet",
    x="Distant channels hidden (%)",
    y="Test error (%)",
    x_ticks=100 * shares,
)
for order, dash in (("largest", "solid"), ("smallest", "dot")):
    errors = [error_after_cutting(share, order == "largest") for share in shares]
    style = {"colour": theme.CONCATENATED, "dash": dash, "marker": "circle"}
    chart.line(100 * shares, errors, f"{order} weights first", **style)
figure(
    chart,
    caption="At each share, both lines hide the same number of channels. At 100%, a layer reads only "
    "the one before it, though the transitions and the head still read everything. One network, on 512 pictures.",
)

# %% [markdown]
# With every distant channel hidden, the error more than doubles. But your network trained for only seconds. Here are the five
# networks of the heat map, with a random order as a control. This cut also goes further: the transitions and the classifier lose their distant channels too.
#
# > **Predict, then look.** With a quarter of the distant channels hidden, how much will it matter *which* quarter?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ORDERS = {
    "heaviest": ("largest weights first", "solid", "circle"),
    "random": ("at random", "dash", "square"),
    "lightest": ("smallest weights first", "dot", "diamond"),
}
axes = {"x": "Distant channels hidden (%)", "y": "Test error (%)", "y_range": (0, 100)}
chart = Chart("Cutting well-trained DenseNets", x_ticks=(0, 25, 50, 75, 100), **axes)
hidden = 100 * np.array(reliance[0]["shares"])
for order, (label, dash, marker) in ORDERS.items():
    errors = 100 * np.array([own["error"][order] for own in reliance])
    chart.seeds(hidden, errors, label, theme.CONCATENATED, dash=dash, marker=marker)
figure(
    chart.level(90, "guessing"),
    caption="Compare the three lines at 25%, where each has lost the same number of channels. Five seeds, on 2,048 test images. "
    "After each cut, batch norm's statistics are taken afresh on 256 others.",
)

# %% [markdown]
# With every distant channel hidden, they can only guess, and even a random eighth costs several points. **So a DenseNet does reuse its features.** And the weights do tell which ones matter. From an intact
# <data value="densenet/intact">18.5%</data>, hiding the quarter with the smallest weights raises the error to <data value="densenet/lightest-quarter">21.5%</data>. Hiding the quarter with the largest raises it to <data value="densenet/heaviest-quarter">72.5%</data>.
# The paper's heat map was a fair guide, but it took a cut to know that.
# <!-- leans on: distant-features-are-used=holds, weights-show-reliance=holds, densenet/cut-networks-guess, densenet/an-eighth-costs-points -->
#
# ### Using is not needing
#
# A network that grew up with those connections collapses without them. Would one that never had them do so badly? We trained a *chain*, in which each layer
# reads only the one before it. It has the same 22 layers, widened from 8 channels to 28 so that it has as many parameters.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
rows = {
    "DenseNet": (dense_runs, theme.CONCATENATED),
    "chain": (converged.where(chain=True), theme.PLAIN),
}
figure(
    *error_rows(rows),
    caption="Both were trained from the start, with the heat map's recipe. A dot for each of five seeds, on all the images. "
    "The axis spans only a few points, and guessing would give 90%.",
)

# %% [markdown]
# The chain's test error is <data value="densenet/chain-test">20.0%</data>, against the DenseNet's <data value="densenet/converged-test">17.5%</data>, on all 10,000 test images. The chain also does 1.5 times the arithmetic. So with this recipe, concatenation
# helps, by <data value="densenet/concatenation-gains">2.5</data> points, where the cut might have made you expect seventy. **A cut measures what one network relies on. To learn what a design is
# worth, train a network without it.**
# <!-- leans on: concatenation-beats-chain=holds, densenet/chain-is-as-told -->
#
# ## Memory
#
# A block of $L$ layers computes only $Lk$ new channels. But your `DenseBlock` copies the whole list for
# every layer, and autograd keeps each copy for the backward pass. So memory grows as $L^2$.
#
# Those copies are cheap to make again. *Checkpointing* throws them away, and keeps only each layer's $k$ new
# channels. When the backward pass needs a copy, it runs the layer a second time. The concatenation must
# happen *inside* the part that is repeated, or its result is kept after all.

# %%
from torch.utils.checkpoint import checkpoint


class ThriftyBlock(DenseBlock):
    def forward(self, x):
        features = [x]
        for branch in self.branches:

            def layer(*features, branch=branch):  # still this branch when run again
                return branch(torch.cat(features, dim=1))

            features.append(checkpoint(layer, *features, use_reentrant=False))
        return torch.cat(features, dim=1)


batch = torch.randn(8, 16, 16, 16)
naive, thrifty = DenseBlock(16, 12, layers=6), ThriftyBlock(16, 12, layers=6)
thrifty.load_state_dict(naive.state_dict())
for block in (naive, thrifty):
    block(batch).square().sum().backward()
assert_close(*([p.grad for p in block.parameters()] for block in (naive, thrifty)))
print("The gradients are equal.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
LENGTHS = (4, 8, 16, 24, 32)
memory = Chart("One training step", x="Layers", y="Peak memory (MB)", x_ticks=LENGTHS)
for kind, dash in ((DenseBlock, "dot"), (ThriftyBlock, "solid")):
    peaks = [probes.peak_memory(kind(16, 12, n), batch) / 1e6 for n in LENGTHS]
    memory.line(
        LENGTHS, peaks, kind.__name__, theme.CONCATENATED, dash=dash, marker="circle"
    )
figure(
    memory,
    caption="A parabola and a line. The most bytes that PyTorch's tensors held at once, for one block "
    "with k = 12 and eight 16×16 images.",
)

# %% [markdown]
# The price is one more forward pass through each layer. (Pleiss et al., 2017, repeat only the concatenation
# and the norm, which is cheaper.) There is also a trap. Running a batch norm twice updates its running
# statistics twice, which the gradients do not notice but the evaluation does. Our short version falls into it
# (exercise 5).
#
# ## The claims
#
# The first three cards come from the opening figure. The next two, on CIFAR-100, are not yet recorded. The last four come from the well-trained networks and their chains.
# <!-- leans on: densenet-saves-parameters-on-cifar100=not run -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("05-densenet"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That concatenating beats adding.** At equal parameters, our DenseNet is also deeper than the
#   ResNet, and does more arithmetic. We compared two published designs, not two merges.
#   [Chapter 6](06-unet.ipynb) changes the merge within one design.
# - **How much of the collapse is the layers' own.** The recorded cuts hit the layers, the transitions and the classifier at once.
# - **That reuse is why the DenseNet beats the chain.** The chain is a plain network, and fits its training set worse too. So some of its loss may be the
#   degradation of [chapter 1](01-degradation.ipynb), which a residual shortcut might mend as well. Neither had its learning rate tuned.
#   <!-- leans on: densenet/chain-fits-worse -->
# - **How the families compare when trained to the end.** After five epochs, no network of the opening figure has fitted its
#   training set. The DenseNets lead in training error too. So they win by learning faster, where the paper also argues that they overfit less.
#   <!-- leans on: densenet/none-fits, densenet/train-ranks-as-test -->
# - **Time on a GPU.** Our times are for one CPU thread, and depend on the library as well as the design.
#
# ## What to remember
#
# 1. **A ResNet keeps a sum, and a DenseNet keeps a list.** Addition is concatenation with the readers' weights
#    tied together.
# 2. **Layers that need not pass anything on can be very narrow.** That is the authors' account of why a DenseNet matches
#    a ResNet with a fraction of the parameters.
# 3. **Parameters, multiply-adds, seconds and memory are four different costs.** A DenseNet wins clearly on the first, and often on the second.
#    Without checkpointing, its memory grows as the square of a block's length.
# 4. **To learn what a network uses, cut it. To learn what it needs, train without.** A DenseNet collapses when its distant connections are cut, yet a
#    chain that never had them is only a few points behind.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>A dense block starts with 16 channels, and each layer adds 12. How many does the fifth layer read?</summary>
# <p>64: the 16, and 12 from each of the four layers before it.</p></details>
#
# <details class="skipnb-question"><summary>Why can a DenseNet's layers be so narrow?</summary>
# <p>They need only add new features. The old ones are passed on by concatenation.</p></details>
#
# <details class="skipnb-question"><summary>A network has a third of another's parameters. Is it faster?</summary>
# <p>You cannot tell. Time depends on how often each weight is used, and on how much memory is moved.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-05-densenet.ipynb).
#
# **1. Code.** Return the number of convolution weights in a dense block without bottlenecks, with
# `channels` inputs, growth rate `growth`, and `layers` layers.


# %%
def dense_weights(channels, growth, layers):
    return ...


check(dense_weights)

# %% [markdown]
# **2. Code.** Compute `conv2d(torch.cat(features, 1), weight, padding=1)` without ever concatenating.
# `features` is a list of maps with different numbers of channels.


# %%
def read_separately(features, weight):
    return ...


check(read_separately)

# %% [markdown]
# **3. Derive.** Show that no singular value of the Jacobian of $x \mapsto [x, F(x)]$ is below 1, whatever
# $F$ is. Does it follow that the gradient at a DenseNet's stem cannot vanish?
#
# **4. Derive.** With compression $\theta$ and $n$ layers a block, block $b + 1$ starts with
# $c_{b+1} = \theta\,(c_b + nk)$ channels. What happens to $c_b$ over many blocks, for $\theta = 1$ and for
# $\theta = \tfrac12$?
# Return the number at which it settles for $\theta < 1$.


# %%
def settled_channels(theta, layers, growth):
    return ...


check(settled_channels)

# %% [markdown]
# **5. Experiment.** Run one training step through `cifar_densenet(16)` with and without
# `checkpoint=True`, from the same weights. Compare the gradients, the batch norms' running means, and the
# peak memory. Then predict what `num_batches_tracked` is in this chapter's `thrifty`, and look.
#
# ## References
#
# The architecture, its variants and the heat map are from Huang, Liu, van der Maaten and Weinberger
# (2017), and the checkpointed layer from Pleiss et al. (2017). Details are in the
# [references](book/references.md).
