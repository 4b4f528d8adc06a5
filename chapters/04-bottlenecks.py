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
# Shortcuts explain why 152 layers can be *trained*. They do not explain why they can be *afforded*.
# VGG-19 (Simonyan and Zisserman, 2015), a plain network, was very deep when it appeared in 2014. A year
# later ResNet-152 had eight times its layers, and needed less arithmetic. It shrinks the image early, has
# a tiny head, and does its 3×3 convolutions on a quarter of its channels.
#
# You will learn to price a network in your head, and build ResNet-50 exactly enough to run published
# weights in it. Then you will take apart the most quoted number of the ResNet paper.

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
import numpy as np
import torch
from skipnb import SkipnbError, experiments, models, probes
from skipnb.exercises import check
from skipnb.experiments.bottlenecks import JITTER, ensemble_error
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    figure,
    ledger,
    network_diagram,
    predictions,
    theme,
)

torch.set_num_threads(1)
BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}
BLOCKS |= {101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def costs_by_side(family, depth, groups):
    with torch.device("meta"):  # shapes without numbers, which is enough for counting
        network, x = family(depth), torch.empty(1, 3, 224, 224)
    edges, found = np.cumsum([0, *groups]), []
    stages = [network.body[a:b] for a, b in zip(edges, edges[1:], strict=False)]
    for part in (network.stem, *stages, network.head):
        found.append((probes.count_macs(part, x.shape), probes.count_parameters(part)))
        x = part(x)
    return np.array(found) / (1e9, 1e6)


vgg = np.insert(costs_by_side(models.vgg, 19, [1] * 5)[1:], 5, 0, axis=0)


def draw_costs(depth):
    resnet = costs_by_side(models.imagenet_resnet, depth, BLOCKS[depth])
    sides, charts = ["224", "112", "56", "28", "14", "7", "head"], []
    units = (
        ("Multiply-adds for one image", "Billions", 9),
        ("Parameters", "Millions", 130),
    )
    for (title, unit, top), old, new in zip(units, vgg.T, resnet.T, strict=True):
        chart = Chart(title, x="Side of the maps (pixels)", y=unit, y_range=(0, top))
        chart.bars(sides, old, f"VGG-19: {old.sum():.1f}", theme.PLAIN)
        label = f"ResNet-{depth}: {new.sum():.1f}"
        charts.append(chart.bars(sides, [0, *new], label, theme.RESIDUAL))
    return charts


Explorer(
    draw_costs,
    depth=Slider("ResNet's depth", list(BLOCKS), 152),
    caption="Where each network spends; the legend has the totals. VGG-19 works hard on large maps, and "
    "keeps most of its parameters in its head. Slide the depth: no ResNet does either. (From 50 layers on, the multiply-adds are a little above the "
    "paper's, for a reason that we will come to.)",
)

# %% [markdown]
# The depth was worth having. On ImageNet, every step along that slider lowered the error, from chapter 1's 27.88% at 18 layers.
# The paper's table has VGG-16, which is VGG-19 less three convolutions.
#
# | He et al. (2015a), Tables 1 and 3 | Block | Multiply-adds | Top-1 error |
# |---|---|--:|--:|
# | VGG-16 | plain | 15.3 billion | 28.07% |
# | ResNet-34 | basic | 3.6 billion | 24.52% |
# | ResNet-50 | bottleneck | 3.8 billion | 22.85% |
# | ResNet-101 | bottleneck | 7.6 billion | 21.75% |
# | ResNet-152 | bottleneck | 11.3 billion | **21.43%** |
#
# *Top-1* error is the ordinary kind: the network's first guess is wrong. *Top-5* error allows five guesses. These are
# for the validation set, with ten crops, which we will come to.
#
# ImageNet's pictures are 224 pixels a side, so these ResNets are not quite chapter 1's. The stem shrinks the picture to 56×56, and
# the body has four stages in place of three.
#
# ## The price of a convolution
#
# Take a 3×3 convolution from 64 channels to 64. It has $9 \times 64 \times 64 \approx 37{,}000$ weights. Each is used
# once at every pixel of the output, and one use is a *multiply-add*. On a 56×56 map, that makes 116 million.
#
# In general, a $k \times k$ convolution from $c$ channels to $c'$, with an output of side $s$, takes
#
# $$\underbrace{k^2 \, c \, c'}_{\text{weights}} \times \underbrace{s^2}_{\text{pixels}} \ \text{ multiply-adds.}$$
#
# (The paper calls these "FLOPs". Other authors count the multiplication and the addition apart, and get
# twice the number.)
#
# Two rules follow. **Depth is cheap and width is dear:** twice the layers cost twice as much, but twice the
# channels cost four times as much. And **halving the side pays for doubling the channels.** That is why
# each stage of a ResNet costs about the same for each layer.
#
# **Saving 1: shrink first.** VGG-19 has 256 channels when its maps are 56×56. A ResNet's stem, a strided
# convolution and a pooling, gets there with only 64, and the 3×3 convolutions of its first stage keep to that. With a quarter of the width, a layer costs a
# *sixteenth* as much, and the second rule carries that price through all four stages.
#
# **Saving 2: a small head.** VGG flattens its last map and feeds it to two layers of 4,096 units. The first
# alone has 103 million weights. A ResNet averages each channel over the image, and needs one linear layer.
# This saves parameters but little arithmetic, since a linear layer uses each weight only once.
#
# ## Saving 3: the bottleneck
#
# A stream of only 64 channels cannot carry much. We would like a wide stream, without paying for wide
# 3×3 convolutions. So let the branch *narrow* its input with a 1×1 convolution. Let it do its spatial work on
# the few channels that remain, and then *widen* the result again. This is the **bottleneck** block. Chapter 1's
# block is called *basic*.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
with torch.device("meta"):
    basic, narrowing = (models.imagenet_resnet(depth).body[1] for depth in (34, 50))
figure(
    block_diagram(basic, "Basic: a stream of 64", channels=True),
    block_diagram(narrowing, "Bottleneck: a stream of 256", channels=True),
    network_diagram(models.imagenet_resnet(50), (3, 224, 224), "ResNet-50"),
    caption="Each convolution shows its kernel and the channels that it puts out. The two blocks cost "
    "about the same. In the whole network, a pink arc is a projection, where the shape changes.",
)

# %% [markdown]
# Count the weights, for an inner width $w$:
#
# $$\text{basic: } 9w^2 + 9w^2 = 18w^2, \qquad \text{bottleneck: } 4w^2 + 9w^2 + 4w^2 = 17w^2.$$
#
# For slightly less, the bottleneck has a third layer and a stream four times as wide. A basic block on
# that wide stream would cost seventeen times as much, so nobody could have afforded one. The authors spent the whole saving.
# **The bottleneck buys a wider, deeper network for the same price.** ResNet-50 is ResNet-34 with every block exchanged.
#
# The design leans on the identity shortcut twice over. In a plain network, squeezing 256 channels into 64 would
# discard information for good; here the stream flows past the squeeze. And the wire is free. A projection would
# join the two *wide* ends, and cost $(4w)^2 = 16w^2$, nearly as much as the whole branch.
#
# ## Build ResNet-50

# %%
from torch import nn


def conv_bn(inputs, outputs, size, stride=1):
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return [conv, nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Module):
    def __init__(self, inputs, w, stride):
        super().__init__()
        narrow = conv_bn(inputs, w, 1)
        mix = conv_bn(w, w, 3, stride)
        widen = conv_bn(w, 4 * w, 1)
        self.branch = nn.Sequential(*narrow, nn.ReLU(), *mix, nn.ReLU(), *widen)
        same_shape = inputs == 4 * w and stride == 1
        projection = [] if same_shape else conv_bn(inputs, 4 * w, 1, stride)
        self.shortcut = nn.Sequential(*projection)  # an empty one is the identity

    def forward(self, x):
        return torch.relu(self.branch(x) + self.shortcut(x))


def resnet(stem, blocks, width, classes):
    body, channels = [], width
    for stage, count in enumerate(blocks):
        w = width * 2**stage
        for block in range(count):
            body.append(Bottleneck(channels, w, stride=2 if stage and not block else 1))
            channels = 4 * w
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    return nn.Sequential(*stem, *body, *head)


stem = [*conv_bn(3, 64, 7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]  # 224 -> 56
resnet50 = resnet(stem, blocks=(3, 4, 6, 3), width=64, classes=1000).eval()
print(f"{probes.count_parameters(resnet50):,} parameters")
print(
    f"{probes.count_macs(resnet50, (1, 3, 224, 224)) / 1e9:.1f} billion multiply-adds"
)

# %% [markdown]
# The paper said 3.8 billion, because there are two ResNet-50s in the world. Its *v1* strides in a block's first
# 1×1 convolution, which therefore never looks at three pixels in four. Yours is *v1.5*, which strides in the 3×3,
# as most libraries do. The parameters are the same.
#
# So a matching count is weak evidence that you built the right network. A stronger test is to load someone else's
# trained weights. If a layer is out of place, they will fail to load, or the answers will change. These weights are from the timm
# library (Wightman et al., 2021). The next cell downloads 100 MB, once.

# %%
from skipnb import datasets
from skipnb.files import SAMPLES
from torch.nn.functional import interpolate


def centre_crop(path):
    """As timm does: a shorter side of 235 pixels, then the middle 224×224."""
    image = datasets.read_image(path).expand(3, -1, -1)
    size = [round(side * 235 / min(image.shape[1:])) for side in image.shape[1:]]
    image = interpolate(image[None], size, mode="bicubic", antialias=True)[0]
    top, left = ((side - 224) // 2 for side in size)
    return image[:, top : top + 224, left : left + 224]


photographs = sorted((SAMPLES / "photographs").iterdir())  # add a path of your own
crops = torch.stack([centre_crop(path) for path in photographs])
mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
spread = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)

try:
    published, names = models.pretrained_resnet(50), models.imagenet_classes()
except SkipnbError as error:
    answers = None
    print(f"{error} The rest of the chapter does not need it.")
else:
    tensors = published.state_dict().values()  # in the same order as yours
    resnet50.load_state_dict(dict(zip(resnet50.state_dict(), tensors, strict=True)))
    answers = resnet50((crops - mean) / spread).softmax(1).detach()


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_answer(index):
    picture = Chart.photograph("What the network sees", crops[index])
    if answers is None:
        return picture
    chart = Chart("Its five best guesses", x="Probability (%)", y="", x_range=(-3, 103))
    for probability, label in zip(*answers[index].topk(5), strict=True):
        chart.row(names[label], [100 * probability], theme.RESIDUAL)
    return picture, chart


Explorer(
    draw_answer,
    index=Choice("Photograph", {str(i + 1): i for i in range(len(crops))}),
    caption="Your ResNet-50 at work. ImageNet has no class for a cat as such, only for kinds of cat. "
    "Its headline metric, top-5 error, forgives such doubts by allowing five guesses. Its answer for photograph 3 is simply wrong, and the mistake is the "
    "published weights'. Photographs by Stefan van der "
    "Walt, Rachel Michetti and SpaceX.",
)

# %% [markdown]
# ## What the count leaves out
#
# Training must keep every convolution's output for the backward pass. These *activations* fill most of a GPU's
# memory, and they follow a different rule from the weights: one number for each channel and pixel.
#
# > **Predict, then look.** Double the side of the image. Which of the three costs change, and by what factor?
# > Then do the same for the width.


# %%
def block_costs(w, side):
    """Kernel, inputs and outputs are all that it takes to price a layer."""
    blocks = {
        "basic": [(3, w, w), (3, w, w)],
        "bottleneck": [(1, 4 * w, w), (3, w, w), (1, w, 4 * w)],
    }
    axes = {"x": "", "y": "Multiple", "log": "y", "y_range": (0.007, 100)}
    chart = Chart("One block, as a multiple of ResNet-34's first", **axes).level(1, "")
    first = np.array([18 * 64**2, 18 * 64**2 * 56**2, 2 * 64 * 56**2])
    for (name, layers), colour in zip(
        blocks.items(), (theme.NEUTRAL, theme.RESIDUAL), strict=True
    ):
        weights = sum(k * k * inputs * outputs for k, inputs, outputs in layers)
        activations = sum(outputs * side**2 for *_, outputs in layers)
        costs = [weights, weights * side**2, activations] / first
        chart.bars(["weights", "multiply-adds", "activations"], costs, name, colour)
        chart.data[-1]["texttemplate"] = "%{y:.2~r}"
    return chart


Explorer(
    block_costs,
    w=Slider("Inner width", (32, 64, 128, 256), 64),
    side=Slider("Side of the maps", (14, 28, 56, 112), 56),
    caption="The axis is logarithmic. Look at the last pair of bars. Then go from width 64 and side 56 to 128 and 28, as a "
    "ResNet's next stage does.",
)

# %% [markdown]
# Here is the bottleneck's hidden price: the same arithmetic, but *three times* the activations. A processor must
# fetch, normalise and add every one of those numbers, and we counted none of that. Does a stopwatch notice?

# %% tags=["timed"]
import timeit

took, work, image = {}, {}, torch.zeros(1, 3, 224, 224)
for depth in (34, 50):
    network = models.imagenet_resnet(depth).eval().requires_grad_(False)
    took[depth] = min(timeit.repeat("network(image)", globals=globals(), number=1))
    work[depth] = probes.count_macs(network, image.shape)
print(f"ResNet-50 ÷ ResNet-34, by the count: {work[50] / work[34]:.2f}")
print(f"                       by the clock: {took[50] / took[34]:.2f}")

# %% [markdown]
# On our processor it does. **Count multiply-adds to understand a design, and use a clock to choose one.**
#
# ## Are bottlenecks better?
#
# In the papers, yes. In the table above, ResNet-50 beats ResNet-34 at nearly the same cost. On CIFAR-10, exchanging
# the blocks of a 110-layer network took its error from 6.37% to 5.46% (He et al., 2016; pre-activation, the median of
# five runs).
#
# We compared the two blocks at equal cost, on small CIFAR-10 images. Our bottlenecks did worse, with a test error of <data value="bottlenecks/deepest-bottleneck-test">47.1%</data>
# against <data value="bottlenecks/deepest-basic-test">44.8%</data>. But we trained for only five epochs, and in that time even tripling the number of basic blocks
# gains under a point. Such runs show which block starts learning sooner, and not which ends better. So the
# ledger calls the papers' claim *not testable*. **With full training, the papers' result stands: at equal cost, the bottleneck wins.**
# <!-- leans on: bottleneck-beats-basic=not testable, bottlenecks/depth-gains-under-a-point, bottlenecks/behind-at-every-cost -->
#
# Your code makes small networks too. Train one, for use in the next section. With `augment=True`, each
# picture is shifted a little and mirrored at random.

# %%
from skipnb import training

sample = datasets.Data("fashion-mnist-sample", size=14)
recipe = training.Recipe(epochs=4, batch_size=64, schedule="one-cycle", augment=True)
torch.manual_seed(0)
small = resnet([*conv_bn(1, 8, 3), nn.ReLU()], blocks=(1, 1, 1), width=8, classes=10)
training.fit(small, sample, recipe)
figure(
    predictions(small, sample, "What your 11-layer bottleneck network answers"),
    caption="The first ten test pictures, with each answer and its probability. A frame marks a mistake.",
)

# %% [markdown]
# ## Reading a headline
#
# "ResNet-152 achieves 3.57% error on ImageNet." You will read this often, and it is false. Give the released
# ResNet-152 one crop of each image, as you did above, and its top-5 error is 6.7%. The way from one number to the other
# has three steps, and none of them makes any one network better. (The last number is also from other images, the test set.)
#
# 1. **Ten crops.** Classify the centre and the four corners, each also mirrored. Average the ten answers.
# 2. **Several scales.** A network that ends in an average over the image accepts any size. Run it over the whole image at
#    five sizes, and average again.
# 3. **An ensemble.** Average the answers of several networks that were trained apart.
#
# All three work for one reason. Each view makes partly different mistakes, and averaging cancels some of them. Here is
# the first step, on your network.

# %%
from torch.nn.functional import pad

clothes = datasets.load(sample)
x, y = clothes.test_x, clothes.test_y
padded = pad(x, [1] * 4)
views = [x] + [padded[..., i : i + 14, j : j + 14] for i in (0, 2) for j in (0, 2)]
views += [view.flip(3) for view in views]

with torch.no_grad():
    chances = torch.stack([small.eval()(view).softmax(1) for view in views])
singly = (chances.argmax(2) != y).float().mean(1)  # (10 views,)
together = (chances.mean(0).argmax(1) != y).float().mean()
print(
    f"The centre alone: {singly[0]:.1%} wrong. The average view: {singly.mean():.1%}."
)
print(f"All ten together: {together:.1%}.")

# %% [markdown]
# The ten together should beat the average view. They may not beat the centre, which is the one view that is not shifted, and a
# point either way is within the luck of one small run. So we climbed the whole ladder five times, on CIFAR-10.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
recorded = experiments.get("test-views").evidence()
paper = Chart("The paper: ImageNet", x="Top-5 error (%)", y="", x_range=(0, 8))
RUNGS = {"one crop": 6.7, "ten crops": 5.71, "five scales": 4.49, "ensemble": 3.57}
for rung, published_error in RUNGS.items():
    paper.row(rung, [published_error])

team = Chart(
    "Ours: an ensemble, with ten crops", x="Top-1 error (%)", y="", x_range=(14, 28)
)
MEMBERS = {
    "20 layers": (20, ()),
    "8 layers": (8, ()),
    "20, random scales": (20, JITTER),
}
for member, (depth, zoom) in MEMBERS.items():
    measured = [run.measured["crops"] for run in recorded.where(depth=depth, zoom=zoom)]
    team.row(member, [100 * own["error"]["ten-crops"] for own in measured])
joined = [ensemble_error(recorded.where(seed=s)) for s in recorded.values("seed")]
team.row("all three together", 100 * np.array(joined), theme.RESIDUAL)


def draw_ladder(zoom):
    ours = Chart(
        "Ours: one network, on CIFAR-10", x="Top-1 error (%)", y="", x_range=(14, 28)
    )
    runs = recorded.where(depth=max(recorded.values("depth")), zoom=zoom)
    for rung in list(RUNGS)[:3]:
        errors = [
            run.measured["crops"]["error"][rung.replace(" ", "-")] for run in runs
        ]
        ours.row(rung, 100 * np.array(errors), theme.RESIDUAL)
    return paper, ours, team


Explorer(
    draw_ladder,
    zoom=Choice("Ours was trained at", {"one scale": (), "random scales": JITTER}),
    caption="Compare the steps, not the levels. The paper's first three rows are one ResNet-152 on the "
    "validation set, and its last is six networks on the test set. Our one network is chapter 1's ResNet-20. All of ours trained for 24 "
    "epochs on all of CIFAR-10 at 16×16, and are scored on half of its test images. A dot of ours is a seed.",
)

# %% [markdown]
# Ten crops work for us too. They take the error from <data value="bottlenecks/one-crop-test">17.7%</data> to <data value="bottlenecks/ten-crops-test">16.6%</data>, with the very same weights.
# Five scales then raise it to <data value="bottlenecks/five-scales-test">25.5%</data>! Our network has only ever seen objects at one size, and the paper's was
# trained on images rescaled at random. **Do not expect a view to help unless the network was trained for it.**
# <!-- leans on: ten-crops-help=holds, bottlenecks/scales-hurt-every-fixed-network -->
#
# Switch to the networks that we trained at random scales. Now ten crops help and five scales help more, as in the paper. But the ladder
# starts higher, at <data value="bottlenecks/jittered-one-crop-test">22.9%</data>, and five scales bring it only to <data value="bottlenecks/jittered-five-scales-test">18.5%</data>. That is still behind ten crops of the network that saw one scale. Random scales make the task harder, and our
# network may be too small or too briefly trained for it: its training error rises from <data value="bottlenecks/fixed-train">12.9%</data> to <data value="bottlenecks/jittered-train">19.9%</data>.
# <!-- leans on: bottlenecks/jitter-never-catches-up -->
#
# The last panel joins three of our networks in an ensemble. It beats its *average* member, but two weak members
# keep it from beating its best. Exercise 6 tries an ensemble of equals.
# <!-- leans on: scales-help=holds, ensemble-helps=holds, bottlenecks/mixed-ensemble-trails-its-best -->
#
# So before comparing two error rates, ask four things. Top-1 or top-5? Validation or test? How many
# views? How many networks? For one network, testing harder took the paper's error from 6.7% to 4.49%. That is
# twice what it gained by going from 50 layers to 152: from 6.71% to 5.71% (top-5, ten crops).
#
# ## The claims

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("04-bottlenecks"))

# %% [markdown]
# ## What the evidence does not show
#
# - **Anything of ours about ImageNet.** We counted its networks and ran published weights. We trained
#   none, and three photographs are no evaluation.
# - **That the narrowing itself helps.** A bottleneck network is both deeper and wider than its basic twin. The
#   paper's own reason for the design is training time.
# - **That 4 is the right ratio.** Neither the paper nor we trained another (exercise 4).
#
# ## What to remember
#
# 1. **A convolution costs its weights times its pixels.** Doubling the width costs four times as much, and so does doubling the side.
# 2. **A ResNet is cheap because it shrinks the image first,** and has almost no head.
# 3. **A bottleneck narrows, convolves and widens.** For the same arithmetic it gives a stream four times as wide, and in
#    the papers a lower error. It pays in memory.
# 4. **An error rate belongs to a network *and* a way of testing it.** Crops, scales and ensembles took 6.7% to 3.57%.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>You halve a map's side and double its channels. What happens to a 3×3 layer's cost?</summary>
# <p>Nothing. It has four times the weights, and a quarter of the pixels.</p></details>
#
# <details class="skipnb-question"><summary>What are a bottleneck's two 1×1 layers for?</summary>
# <p>The first narrows the stream, so that the 3×3 is cheap. The second widens it again for the addition.</p></details>
#
# <details class="skipnb-question"><summary>Two papers give different errors for the same trained network. Can both be right?</summary>
# <p>Yes. One may test a single crop, and the other average many crops and scales.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-04-bottlenecks.ipynb).
#
# **1. Derive, then code.** Return the multiply-adds of one bottleneck block with an identity shortcut,
# for an inner `width`, a stream of `expansion` times that, and maps of `side` × `side`.


# %%
def bottleneck_macs(width, expansion, side):
    return ...


check(bottleneck_macs)

# %% [markdown]
# **2. Derive, then code.** A unit's *receptive field* is the side of the input patch that can affect it. It is 3
# after one 3×3 layer, and 5 after two. Return it for a chain of layers, given as `(kernel, stride)` pairs from
# the input onwards. Which widens it more, a basic block or a bottleneck?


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
# Return the cost, in multiply-adds a pixel.


# %%
def narrowed_cost(channels, ratio):
    return ...


check(narrowed_cost)

# %% [markdown]
# **5. Derive.** Explain exactly why v1.5 costs 231,211,008 more multiply-adds than v1, whether it has
# 50, 101 or 152 layers.
#
# **6. Experiment.** `recorded.where(depth=20, zoom=())` gives five networks that differ only in their seed. Use
# `ensemble_error` to find what ensembles of two to five of them give. Is the ensemble better than its *best* member?
#
# ## References
#
# The bottleneck, the ImageNet networks and the ladder are from He, Zhang, Ren and Sun (2015a), the
# comparison on CIFAR-10 from He et al. (2016), VGG from Simonyan and Zisserman (2015), and the
# weights from Wightman, Touvron and Jégou (2021). Details are in the [references](book/references.md).
