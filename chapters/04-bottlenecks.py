# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. Bottlenecks
#
# **How can 152 layers cost less than 19?**
#
# VGG-19 (Simonyan and Zisserman, 2015), a plain network, was very deep when it appeared in 2014. A year
# later, ResNet-152 had eight times its layers, and needed less arithmetic and fewer than half the
# parameters. Shortcuts explain why 152 layers can be *trained*. They do not explain why they can be
# *afforded*.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import timeit
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import torch
from skipnb import SkipnbError, datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.bottlenecks import ensemble_error
from skipnb.files import SAMPLES
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    cost_table,
    figure,
    ledger,
    table,
    theme,
)
from torch import nn
from torch.nn.functional import interpolate

torch.set_num_threads(1)
IMAGE = (1, 3, 224, 224)


def hollow(family, depth, **options):
    """A network on the meta device: it has shapes, and no numbers to allocate."""
    with torch.device("meta"):
        return family(depth, **options)


def parts(network, groups):
    """Multiply-adds and parameters of the stem, of each group of blocks, and of the head."""
    edges = np.cumsum([0, *groups])
    stages = [network.body[a:b] for a, b in zip(edges, edges[1:], strict=False)]
    x, found = torch.empty(IMAGE, device="meta"), []
    for part in (network.stem, *stages, network.head):
        found.append((probes.count_macs(part, x.shape), probes.count_parameters(part)))
        x = part(x)
    return np.array(found)


vgg = parts(hollow(models.vgg, 19), [1] * 5)[1:]
resnet = parts(hollow(models.imagenet_resnet, 152), (3, 8, 36, 3))
vgg, resnet = np.insert(vgg, 5, 0, axis=0), np.insert(resnet, 0, 0, axis=0)
SIDES = ["224", "112", "56", "28", "14", "7", "head"]


def by_side(title, column, unit, scale):
    chart = Chart(title, x="Side of the feature map (pixels)", y=unit)
    for name, costs, colour in (
        ("VGG-19", vgg, theme.PLAIN),
        ("ResNet-152", resnet, theme.RESIDUAL),
    ):
        values = costs[:, column] / scale
        chart.bars(SIDES, values, f"{name}: {values.sum():.1f}", colour)
    return chart


figure(
    by_side("Multiply-adds for one image", 0, "Billions", 1e9),
    by_side("Parameters", 1, "Millions", 1e6),
    caption="Where each network spends, counted from the models themselves; the legend has the totals. "
    "VGG-19 works hardest on large feature maps, and keeps most of its parameters in its head. "
    "ResNet-152 does neither.",
)

# %% [markdown]
# The tallest blue bar holds 108 layers, and costs only a quarter more than the four that VGG-19 runs
# on 56×56 maps. There are three reasons, of which the figure shows two. This chapter derives all
# three, asks whether the saving survives a stopwatch, loads real ImageNet weights into the result,
# and ends by taking apart the most quoted number of the ResNet paper.
#
# ## The price of a convolution
#
# A $k \times k$ convolution from $c$ channels to $c'$ has $k^2 c c'$ weights. It uses each of them once
# at every pixel of its output. One use is a *multiply-add*, so an output of side $s$ takes
#
# $$k^2 \, c \, c' \, s^2 \ \text{ multiply-adds.}$$
#
# The ResNet paper calls these "FLOPs". Other authors count the multiplication and the addition
# separately, and get twice the number. Like the paper, we leave out normalisation, ReLU and pooling.
#
# Two things follow from the formula. *Depth is cheap and width is dear*: twice the layers cost twice
# as much, but twice the channels cost four times as much. And halving the side while doubling the
# channels leaves a layer's cost unchanged, while its parameters quadruple. Both networks follow that
# rule for most of their stages. They differ in where they begin.
#
# **Reason 1: shrink first.** VGG-19 has 256 channels on 56×56 maps. A ResNet's stem, a strided
# convolution and a pooling, reaches 56×56 with only 64 channels. With a quarter of the width, a 3×3
# layer there costs a *sixteenth* as much, and the rule carries that price through all four stages.
#
# **Reason 2: a small head.** VGG flattens its last 7×7×512 map and feeds it to two layers of 4,096
# units. The first alone has 103 million weights. A ResNet averages each channel over the image, and
# needs one linear layer. This saves parameters, but hardly any arithmetic, because a fully connected
# layer uses each weight only once.
#
# With these two, ResNet-34 needs 3.7 billion multiply-adds, under a fifth of VGG-19's. Shrinking first
# does most of the work: even 152 layers of its kind would come in just below VGG-19. The third device
# takes them down to 11.5 billion (11.3 in the paper's version, as we shall see).
#
# ## Reason 3: the bottleneck
#
# A stream of only 64 channels cannot carry much. We would like a wide stream, without paying for wide
# 3×3 convolutions. So let the branch *narrow* its input with a 1×1 convolution, do its spatial work on
# the few channels that remain, and *widen* the result again before adding it to the stream.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    block_diagram(
        hollow(models.imagenet_resnet, 34).body[1],
        "Basic: a stream of 64",
        channels=True,
    ),
    block_diagram(
        hollow(models.imagenet_resnet, 50).body[1],
        "Bottleneck: a stream of 256",
        channels=True,
    ),
    caption="Blocks from the first stage of ResNet-34 and of ResNet-50. Each convolution shows its kernel "
    "and the channels that it puts out. The two cost about the same.",
)

# %% [markdown]
# Count the weights, for an inner width $w$ and a stream of $4w$:
#
# $$\text{basic: } 9w^2 + 9w^2 = 18w^2, \qquad \text{bottleneck: } 4w^2 + 9w^2 + 4w^2 = 17w^2.$$
#
# For slightly less, the bottleneck has three layers and a stream four times as wide. A basic block on
# that stream would take $18 \cdot (4w)^2 = 288 w^2$, seventeen times more. Note what the bottleneck is
# *not*: a cheaper replacement for the basic block. ResNet-50 is ResNet-34 with every block exchanged,
# and it costs a little more.
#
# The design leans on the shortcut. In a plain network, squeezing 256 channels into 64 would discard
# information for good. Here the stream flows past the squeeze, and each block only chooses which
# quarter-sized summary of it to work on.


# %%
def conv_bn(inputs, outputs, size):
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return conv, nn.BatchNorm2d(outputs)


class Bottleneck(nn.Module):
    def __init__(self, w):
        super().__init__()
        narrow = conv_bn(4 * w, w, 1)
        mix = conv_bn(w, w, 3)
        widen = conv_bn(w, 4 * w, 1)
        self.branch = nn.Sequential(*narrow, nn.ReLU(), *mix, nn.ReLU(), *widen)

    def forward(self, x):
        return torch.relu(self.branch(x) + x)


ours, theirs = Bottleneck(8), models.imagenet_resnet(50, width=8).body[1]
ours.load_state_dict(theirs.state_dict())
x = torch.randn(2, 32, 7, 7)
torch.testing.assert_close(ours(x), theirs(x))
assert probes.count_macs(ours, (1, 32, 7, 7)) == 17 * 8**2 * 7**2
print("It agrees with skipnb's block, and costs 17w² a pixel.")

# %% [markdown]
# ### Why a projection here is dear
#
# In [chapter 3](03-residual-algebra.ipynb), a 1×1 convolution on the shortcut added an eighteenth to a
# basic block. On a bottleneck it joins the two *wide* ends, and costs $(4w)^2 = 16w^2$: nearly as much
# as the whole branch. The identity is not only the best shortcut, but the reason that the block is cheap.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
cost_table(
    {
        f"ResNet-{depth} {option}": (
            hollow(models.imagenet_resnet, depth, shortcut=option),
            224,
        )
        for depth in (34, 50)
        for option in "ABC"
    },
    caption="From B (project where the shape changes) to C (project everywhere), the basic network grows "
    "by a twentieth and the bottleneck network by more than half. The last column is multiply-adds over parameters.",
)

# %% [markdown]
# ## The whole bill
#
# A ResNet for ImageNet is a stem and four stages, of inner widths 64, 128, 256 and 512. Only the number
# of blocks changes from one to the next. The next cell walks through the layers and adds up four costs.
# *Activations* are the numbers that the convolutions put out, which training must keep for the backward
# pass. The *receptive field* is the side of the input patch that can affect one unit: each layer widens
# it by $k - 1$ steps, and a step is the product of all earlier strides.

# %%
STAGES = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}
STAGES |= {101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def bill(depth, width=64, expansion=4, side=224):
    costs, field, step = defaultdict(Counter), 1, 1

    def conv(part, k, inputs, outputs, stride=1):
        nonlocal side, field, step
        side, field, step = -(-side // stride), field + (k - 1) * step, step * stride
        weights = k * k * inputs * outputs
        costs[part]["parameters"] += weights + 2 * outputs  # batch norm has two
        costs[part]["multiply-adds"] += weights * side**2
        costs[part]["activations"] += outputs * side**2
        costs[part]["field"] = field

    conv("stem", 7, 3, width, stride=2)
    conv("stem", 3, 0, 0, stride=2)  # the pooling: a kernel without weights
    inputs = width
    for stage, blocks in enumerate(STAGES[depth]):
        part, w = f"stage {stage + 1}", width * 2**stage
        outputs = w * expansion if depth >= 50 else w
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            if depth >= 50:
                layers = (1, inputs, w), (3, w, w, stride), (1, w, outputs)
            else:
                layers = (3, inputs, w, stride), (3, w, w)
            for layer in layers:
                conv(part, *layer)
            if stride > 1 or inputs != outputs:
                conv(part, 1, inputs, outputs)  # option B's projection
            inputs = outputs
    costs["head"].update(
        {"parameters": 1000 * (inputs + 1), "multiply-adds": 1000 * inputs}
    )
    return costs


for depth, width, expansion, side in (
    (18, 64, 4, 224),
    (152, 64, 4, 224),
    (50, 32, 2, 99),
):
    total = sum(bill(depth, width, expansion, side).values(), Counter())
    network = hollow(models.imagenet_resnet, depth, width=width, expansion=expansion)
    assert total["parameters"] == probes.count_parameters(network)
    assert total["multiply-adds"] == probes.count_macs(network, (1, 3, side, side))
print("The formula agrees with the built networks, to the last digit.")

# %% [markdown]
# > **Predict, then look.** Double the resolution, from 224 to 448. Which of the four panels change,
# > and by what factor? Then do the same for the width.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
UNITS = {
    "parameters": ("Parameters", "Millions", 1e6),
    "multiply-adds": ("Multiply-adds", "Billions", 1e9),
    "activations": ("Activation memory", "MB an image", 1e6 / 4),
    "field": ("Receptive field", "Pixels", 1),
}


def draw_bill(**settings):
    bills, charts = {"ResNet-50": bill(50), "your choice": bill(**settings)}, []
    for cost, (title, unit, scale) in UNITS.items():
        chart = Chart(title, x="", y=unit)
        chart.layout["height"] = 220
        for (name, costs), colour in zip(
            bills.items(), (theme.NEUTRAL, theme.RESIDUAL), strict=True
        ):
            values = {part: c[cost] / scale for part, c in costs.items() if c[cost]}
            whole = max(values.values()) if cost == "field" else sum(values.values())
            chart.bars(
                values,
                list(values.values()),
                f"{name}: {whole:,.{0 if cost == 'field' else 1}f}",
                colour,
            )
        charts.append(chart)
    return charts


Explorer(
    draw_bill,
    depth=Slider("Depth", STAGES.keys(), 152),
    width=Slider("Width", (32, 64, 128), 64),
    expansion=Slider(
        "Bottleneck ratio", (1, 2, 4, 8), 4, applies=lambda state: state["depth"] >= 50
    ),
    side=Slider("Resolution", (112, 224, 448), 224),
    caption="Your network beside the standard ResNet-50, with the whole network's total in the legend. "
    "The ratio is the stream's width over the inner width; 18 and 34 layers use basic blocks. A block's "
    "parameters grow from stage to stage, and its activations (in float32) shrink.",
)

# %% [markdown]
# Resolution costs arithmetic and memory, fourfold for each doubling, but no parameters. Width costs
# parameters and arithmetic fourfold, and memory twofold. Going from 34 layers to 50 shows the
# bottleneck's hidden price: about the same arithmetic, but *three times* the activations, and half
# the receptive field, since each block now has one 3×3 layer where it had two. The field soon
# exceeds the image itself. That means only that a unit *can* depend on every pixel, not that it
# depends on them equally.
#
# Here are the published networks. There are two ResNet-50s in the world. The paper's *v1* strides in the
# first 1×1 convolution of a stage, whose branch therefore never looks at three pixels in four. Most
# libraries ship *v1.5*, which strides in the 3×3. The parameters are the same, and the arithmetic is not.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
published = {f"VGG-{depth}": (hollow(models.vgg, depth), 224) for depth in (16, 19)}
for depth in STAGES:
    for version in ("v1", "v1.5") if depth >= 50 else ("v1",):
        name = f"ResNet-{depth}" + (f" {version}" if depth >= 50 else "")
        published[name] = hollow(models.imagenet_resnet, depth, version=version), 224
for depth in (164, 1001):
    published[f"pre-activation {depth}, 32×32"] = (
        hollow(models.preact_resnet, depth),
        32,
    )
cost_table(
    published,
    caption="Counted at 224×224, with option B. The paper's 3.8, 7.6 and 11.3 billion for 50, 101 and 152 "
    "layers are the v1 rows. The last two rows are the CIFAR-10 bottleneck networks of He et al. (2016): "
    "a thousand thin layers have fewer parameters than ResNet-18 (the paper's own count is 10.2 million).",
)

# %% [markdown]
# ## Does a stopwatch agree?
#
# Multiply-adds are not seconds. A processor must also fetch each number, and a 1×1 convolution does a
# ninth as much work with each as a 3×3 does. Normalisation, ReLU and addition, which we did not count,
# grow with the activations.
#
# > **Predict, then run.** By the count, ResNet-152 should take 0.59 of VGG-19's time, and ResNet-50
# > 1.12 of ResNet-34's. Will the true ratios be higher or lower?


# %%
@torch.no_grad()
def seconds(network):
    network = network.to_empty(device="cpu").eval()
    for tensor in network.state_dict().values():
        tensor.zero_()  # the values do not affect the time
    return min(timeit.repeat(lambda: network(torch.zeros(IMAGE)), number=1, repeat=2))


networks = {f"ResNet-{d}": hollow(models.imagenet_resnet, d) for d in (18, 34, 50, 152)}
networks["VGG-19"] = hollow(models.vgg, 19)
work = {name: probes.count_macs(network, IMAGE) for name, network in networks.items()}
took = {name: seconds(networks.pop(name)) for name in work}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
chart = Chart("One image, one thread", x="Multiply-adds (billions)", y="Time (ms)")
rate = took["VGG-19"] / work["VGG-19"]
chart.line([0, 20], [0, 20e12 * rate], "at VGG-19's rate", dash="dot", width=1)
for name, marker in zip(
    work, ("circle-open", "circle", "square-open", "square", "diamond"), strict=True
):
    colour = theme.PLAIN if name == "VGG-19" else theme.RESIDUAL
    chart.points([work[name] / 1e9], [1000 * took[name]], name, colour, marker=marker)
figure(
    " ".join(
        f"{a} ÷ {b}: {work[a] / work[b]:.2f} by the count, {took[a] / took[b]:.2f} by the clock."
        for a, b in (("ResNet-152", "VGG-19"), ("ResNet-50", "ResNet-34"))
    ),
    chart,
    caption="Measured when this cell ran, best of two; another machine, or a busy one, will differ. A "
    "point above the dotted line pays more time for each multiply-add than VGG-19 does.",
)

# %% [markdown]
# On our processor the bottleneck networks lie above the line: part of their saving is on paper only.
# Count multiply-adds to understand a design, and use a clock to choose one.
#
# ## Are bottlenecks better, at equal cost?
#
# Since $17w^2 \approx 18w^2$, two networks with the same number of blocks and the same inner width cost
# about the same. He et al. (2016) have such a pair on CIFAR-10, of 110 and 164 layers. We train small
# pairs of the same pre-activation design, first live on Fashion-MNIST.
#
# > **Predict, then run.** Both networks have six blocks. Which learns more in two epochs: 14 layers on
# > a narrow stream, or 20 on a wide one?

# %%
experiment = experiments.get("bottlenecks")
table(experiment.summary(experiment.run("live")))

# %% jupyter={"source_hidden": true} tags=["hide-input"]
recorded = experiment.evidence()
COSTS = {
    "multiply-adds": lambda network: probes.count_macs(network, (1, 3, 16, 16)) / 1e6,
    "parameters": lambda network: probes.count_parameters(network) / 1e3,
}


@cache
def price(cost, block):
    return [
        COSTS[cost](run.config.build()) for run in recorded.where(block=block, seed=0)
    ]


def draw_blocks(cost):
    charts = []
    unit = (
        "Multiply-adds (millions)"
        if cost == "multiply-adds"
        else "Parameters (thousands)"
    )
    for title, metric in (
        ("Training error", "train_error"),
        ("Test error", "test_error"),
    ):
        chart = Chart(title, x=unit, y="Error (%)", y_range=(38, 52))
        for block, dash, marker in (
            ("basic", "dot", "circle"),
            ("bottleneck", "solid", "square"),
        ):
            errors = [
                100 * recorded.where(block=block, seed=s).final(metric)
                for s in range(3)
            ]
            chart.seeds(
                price(cost, block),
                errors,
                block,
                theme.RESIDUAL,
                dash=dash,
                marker=marker,
            )
        charts.append(chart)
    return charts


Explorer(
    draw_blocks,
    cost=Choice("Cost", COSTS.keys()),
    caption="Compare the lines at one cost. The points are 6, 12 and 18 blocks: 14, 26 and 38 layers of "
    "basic blocks, and 20, 38 and 56 of bottlenecks. Three seeds; 20,000 CIFAR-10 images at 16×16 with "
    "shifts and flips, five epochs, inner width 8.",
)

# %% [markdown]
# The live pair is one seed and two epochs, and may go either way. The recorded study did not reproduce
# the paper's gain. At every cost our bottleneck networks are behind on average: in the deepest pair, <data value="bottlenecks/deepest-bottleneck-test">47.1%</data> test
# error against <data value="bottlenecks/deepest-basic-test">44.8%</data>, though with three seeds that gap is inconclusive. They are behind on the training
# images too, which suggests that they are slower to learn, not quicker to overfit. Notice also that neither line falls.
# Five epochs are probably too few for any of these networks to use what it has, and extra capacity,
# whether as depth or as a wide stream, is worth nothing until it is trained. The paper's pair had about
# 164 epochs. "Equal cost" has more than one meaning, and a design that wins at equal cost per step can
# lose at an equal, small number of steps.
# <!-- leans on: bottleneck-beats-basic=inconclusive, bottlenecks/behind-at-every-cost, bottlenecks/depth-gains-under-a-point -->
#
# ## Real weights in our classes
#
# A matching parameter count is weak evidence that we built the right network: v1 and v1.5 share one. A
# stronger test is to load someone else's trained weights, and get their answers. The timm library
# publishes ResNet-18 and ResNet-50 (Wightman et al., 2021), and the book's tests require our logits to
# match timm's within 0.0001. These weights come from a modern recipe, not that of 2015.
#
# The next cell goes online. It downloads 150 MB, once.

# %%
try:
    pretrained = {f"ResNet-{d}": models.pretrained_resnet(d) for d in (18, 50)}
    names = models.imagenet_classes()
except SkipnbError as error:
    pretrained = {}
    print(f"{error} The rest of the chapter does not need it.")


def centre_crop(path):
    """As timm does: a shorter side of 235 pixels, then the middle 224×224."""
    image = datasets.read_image(path).expand(3, -1, -1)
    size = [round(side * 235 / min(image.shape[1:])) for side in image.shape[1:]]
    image = interpolate(image[None], size, mode="bicubic", antialias=True)[0]
    top, left = ((side - 224) // 2 for side in size)
    return image[:, top : top + 224, left : left + 224]


@torch.no_grad()
def top_five(network, image):
    mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    spread = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    best = network((image[None] - mean) / spread)[0].softmax(0).topk(5)
    return [(names[i], p.item()) for p, i in zip(*best, strict=True)]


photographs = sorted((SAMPLES / "photographs").iterdir())
photographs += []  # add one of yours: ["my-dog.jpg"]

# %% jupyter={"source_hidden": true} tags=["hide-input"]
crops = [centre_crop(path) for path in photographs]
pictures = [Chart.photograph("What the network sees", crop) for crop in crops]
answers = {
    n: [top_five(model, crop) for crop in crops] for n, model in pretrained.items()
}


def draw_answer(index, network):
    chart = Chart(
        f"{network}'s five best guesses", x="Probability (%)", y="", x_range=(-3, 103)
    )
    for name, probability in answers[network][index]:
        chart.row(name, [100 * probability], theme.RESIDUAL)
    return [pictures[index], chart]


Explorer(
    draw_answer,
    index=Choice("Photograph", {Path(p).stem: i for i, p in enumerate(photographs)}),
    network=Choice("Network", pretrained.keys(), "ResNet-50"),
    caption="ImageNet has no class for a cat as such, only for kinds of cat, and a photograph may hold "
    "several things. That is why its headline metric, top-5 error, allows five guesses. Photographs by "
    "Stefan van der Walt, Rachel Michetti and SpaceX.",
) if pretrained else figure(
    pictures[0], caption="Without the weights, there is no one to ask what this is."
)

# %% [markdown]
# ## Reading a headline
#
# "ResNet-152 achieves 3.57% error on ImageNet." You will read this often, and it is false. Give the
# released ResNet-152 one crop of each image, as we just did, and its top-5 error is 6.7%. The way from
# one number to the other has three steps, none of which makes any one network better.
#
# 1. **Ten crops.** Classify the centre and the four corners, each also mirrored, and average the ten
#    answers.
# 2. **Several scales.** A network that ends in an average over the image accepts any size. Run it over
#    the whole image at five sizes, and average again.
# 3. **An ensemble.** Average the answers of six separately trained networks.
#
# Each step averages predictions whose mistakes partly differ, and pays for it in arithmetic. We climbed
# the same ladder with the networks above, which make six for each seed.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
STEPS = {"one crop": "one-crop", "ten crops": "ten-crops", "five scales": "five-scales"}
paper = Chart(
    "The paper: ImageNet, ResNet-152", x="Top-5 error (%)", y="", x_range=(0, 8)
)
for step, error in zip([*STEPS, "ensemble"], (6.7, 5.71, 4.49, 3.57), strict=True):
    paper.row(f"{step}: {error}", [error])

seeds = [recorded.where(seed=seed) for seed in recorded.values("seed")]
rungs = {
    step: [
        np.mean([run.measured["views"]["error"][view] for run in runs])
        for runs in seeds
    ]
    for step, view in STEPS.items()
}
rungs["ensemble"] = [ensemble_error(runs) for runs in seeds]
ladder = Chart(
    "Ours: small CIFAR-10 networks", x="Top-1 error (%)", y="", x_range=(40, 56)
)
for step, errors in rungs.items():
    ladder.row(
        f"{step}: {100 * np.mean(errors):.1f}", 100 * np.array(errors), theme.RESIDUAL
    )
figure(
    paper,
    ladder,
    caption="Two ladders on different tasks: compare their steps, not their levels. Left: the released "
    "model, then Tables 3, 4 and 5 of He et al. (2015a). Its first three rows are on the validation set, "
    "and the last on the test set, with six models of which two have 152 layers. Right: the mean of six "
    "networks, then their five-scale ensemble, on 2,500 test images; a dot is a seed.",
)

# %% [markdown]
# Two of the three steps lean the paper's way. Ten crops take our error from <data value="bottlenecks/one-crop-test">45.6%</data> to <data value="bottlenecks/ten-crops-test">44.1%</data>, a gain in
# every seed, though its interval just touches zero, which leaves it inconclusive.
# The ensemble gains <data value="bottlenecks/ensemble-points">3.1</data> points over its members.
# But five scales make things much *worse*, at <data value="bottlenecks/five-scales-test">51.6%</data>. The paper's networks were trained on images of
# many sizes, with the shorter side anywhere from 256 to 480 pixels. Ours saw one size, and were then
# asked about enlarged, blurred images unlike any that they knew. Averaging helps when each view is
# about as good as the others. A test protocol cannot be borrowed without the training that goes with
# it.
# <!-- leans on: ten-crops-help=inconclusive, ensemble-helps=holds, scales-help=reversed, bottlenecks/ten-crops-gain-in-every-seed -->
#
# So before comparing two error rates, ask four things. Top-1 or top-5? Validation or test? How many
# views? How many models? For one model on the validation set, testing harder takes 6.7% to 4.49%,
# while tripling the depth from 50 layers to 152 takes the one-crop error only from 7.8% to 6.7%.
#
# ## Paper beside ours
#
# The first claim compares two designs, and the other three compare ways of testing the same networks.
# Our errors are top-1 on a reduced CIFAR-10, so only the signs of the differences can be compared.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("04-bottlenecks"))

# %% [markdown]
# ## What the evidence does not show
#
# - **Anything of ours about ImageNet.** We counted its networks and ran published weights. We trained
#   none, and three photographs are no evaluation.
# - **That a bottleneck is the better block.** The paper's own reason for it is training time. Our pairs
#   are tiny and briefly trained, and equal in multiply-adds, not in memory or seconds.
#   <!-- leans on: bottleneck-beats-basic=inconclusive -->
# - **That 4 is the right ratio.** Neither the paper nor we trained another.
# - **The memory of a real training step.** The explorer counts the convolutions' outputs. Batch norm and
#   ReLU keep about as much again, and weights, gradients and momentum come on top.
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/04-bottlenecks.ipynb).
#
# **1. Derive, then code.** Return the multiply-adds of one bottleneck block with an identity shortcut,
# for an inner `width`, a stream of `expansion` times that, and maps of `side` × `side`.


# %%
def bottleneck_macs(width, expansion, side):
    return ...


check(bottleneck_macs)

# %% [markdown]
# **2. Code.** Return the receptive field of a chain of layers, given as `(kernel, stride)` pairs from
# the input onwards. Do it without looking back at `bill`.


# %%
def field(layers):
    return ...


check(field)

# %% [markdown]
# **3. Code.** `logits` has the shape members × images × classes. Return the ensemble's class
# probabilities, as this chapter forms them. What would one wildly overconfident member do to a mean of
# logits?


# %%
def ensemble(logits):
    return ...


check(ensemble)

# %% [markdown]
# **4. Derive.** Fix the *stream* at $c$ channels, and let the inner width be $c/r$. What does a block
# cost? At which ratio $r$ do its two 1×1 layers cost as much as its 3×3? At which does a projection
# cost more than the branch?
#
# **5. Derive.** Explain exactly why v1.5 costs 231,211,008 more multiply-adds than v1, whether it has
# 50, 101 or 152 layers.
#
# **6. Experiment.** Our ensemble gained from six members. Using `ensemble_error` on slices of one seed's
# records, find what two, three and four give. Is the ensemble better than its *best* member?
#
# ## References
#
# The bottleneck, the ImageNet networks and the ladder are from He, Zhang, Ren and Sun (2015a), the
# 164- and 1001-layer networks from He et al. (2016), VGG from Simonyan and Zisserman (2015), and the
# weights from Wightman, Touvron and Jégou (2021). Details are in the [references](book/references.md).
