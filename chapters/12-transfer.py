# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12. Transfer
#
# **Do the features carry to other tasks?**
#
# The ResNet paper ends with a result of a different kind. The authors took an object detector, swapped
# the network inside it for theirs, and it became much better. That helped to make "a ResNet backbone"
# the default in computer vision. It suggests that the network had learned something about *images*, and
# not just about a thousand labels.
#
# In this chapter you will reuse a trained network on a new task, give that test the controls that it needs, and
# meet the skips inside a detector. To begin, take the CIFAR-10 networks of [chapter 1](01-degradation.ipynb), cut off their
# classifiers, and keep the rest, the *backbone*. Here is how well a linear classifier tells clothes apart from their features.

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
from skipnb import SkipnbError, datasets, experiments, models
from skipnb.datasets.beyond.painting import photograph
from skipnb.detection import average_precision, box_iou
from skipnb.exercises import check
from skipnb.views import Chart, Choice, Explorer, Slider, figure, ledger, theme
from torch import nn
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, interpolate
from torch.testing import assert_close

torch.set_num_threads(1)
frozen = experiments.get("frozen-features").evidence()
STAGES = (1, 2, 3)
FROZEN = {
    "plain": {"shortcut": "none"},
    "residual": {"shortcut": "A", "lr": 0.1},
    "residual, untrained": {"lr": 0},
}


def draw_transfer(depth, labels):
    chart = Chart(
        f"Frozen backbones of {depth} layers",
        x="Stage whose output is read",
        y="Error on clothes (%)",
        x_ticks=STAGES,
        y_range=(0, 68),
    )
    for kind, arm in FROZEN.items():
        runs = frozen.where(depth=depth, **arm)
        found = [run.measured["transfer"] for run in runs]
        place = found[0]["labels"].index(labels)
        errors = 100 * np.array([own["stored"] for own in found])[..., place]
        chart.seeds(STAGES, errors, kind, theme.colour(kind), marker="circle")
    pixels = [100 * found[0]["pixels"][place]] * 3
    return chart.line(STAGES, pixels, "raw pixels", dash="dot", width=1.5)


Explorer(
    draw_transfer,
    depth=Choice("Layers", (20, 56), 56),
    labels=Slider("Labelled clothes", (256, 1024, 4096), 1024),
    caption="Above the dotted line, a backbone is worse than none. The trained ones had 24 epochs on all of "
    "CIFAR-10 at 16×16. The classifier learns from as many Fashion-MNIST images as the slider says, and is tested on others. Five seeds.",
)

# %% [markdown]
# The ResNet has never seen a sleeve, and yet its features beat the raw pixels at every stage. With 1,024 labels, the
# second stage of ResNet-56 gives an error of <data value="transfer/resnet-56-stage-2">15.6%</data>, against the pixels' <data value="transfer/pixels">20.5%</data>. That is owed to
# training, since the same network with its random starting weights gives <data value="transfer/untrained-56-stage-2">26.8%</data>. The last stage is less useful, perhaps because it
# has specialised in frogs and lorries.
# <!-- leans on: resnet-features-beat-pixels=holds, resnet-features-beat-untrained=holds, transfer/resnets-beat-pixels, transfer/last-stage-is-worst -->
#
# Now choose 20 layers. The plain network matches the ResNet at the first stage, and then falls behind. At 56 layers it ends at <data value="transfer/plain-56-stage-3">54.5%</data>, which is
# worse than the pixels, and worse than the untrained ResNet. The stale batch statistics of [chapter 8](08-paths.ipynb) are not to blame: taken afresh on clothes, they give <data value="transfer/plain-56-fresh">52.8%</data>.
# <!-- leans on: shortcuts-keep-features-at-56=holds, transfer/plain-starts-as-well, transfer/plain-56-loses-to-untrained -->
#
# One reason may be that this network trained badly: on CIFAR-10 it gets <data value="degradation/plain-56-test">33.9%</data> wrong, and the ResNet <data value="degradation/resnet-56-test">15.6%</data>. Another, which we have not tested, is that a plain layer passes on only what its own task
# needs, where a shortcut passes on the rest too.
#
# ## Two ways to reuse a network
#
# A **linear probe**, like those of [chapter 8](08-paths.ipynb), freezes the backbone, and trains only a
# new last layer. It asks what the features *are*: can the new classes be separated by a plane?
# **Fine-tuning** trains everything. It asks what they are worth as a *starting point*. It usually scores better, and
# it can hide a poor backbone by repairing it.
#
# A probe needs no training loop. Compute the features once, as the rows of a matrix $X$. Write each label as a row of $Y$, with a 1
# for its class and 0 elsewhere. The weights that bring $XW$ nearest to $Y$, with a penalty $\lambda$ on their size, solve
# $(X^\top X + \lambda I)\,W = X^\top Y$. The code centres each feature first, and measures $\lambda$ in units of the mean diagonal entry of $X^\top X$.
# We choose the penalty on a quarter of the training pictures, kept aside.

# %%
clothes = datasets.load(datasets.Data("fashion-mnist-sample", train=512, test=512))


def least_squares(x, y, new_x, new_y, penalty):
    x, new_x = x - x.mean(0), new_x - x.mean(0)
    products = x.T @ x
    products += penalty * products.diag().mean() * torch.eye(len(products))
    weights = torch.linalg.solve(products, x.T @ torch.eye(10)[y])
    return ((new_x @ weights).argmax(1) != new_y).float().mean()


@torch.no_grad()
def probe_error(features):
    x, y = features(clothes.train_x), clothes.train_y
    penalties, fitted, aside = (
        (0.01, 0.1, 1, 10),
        (x[:384], y[:384]),
        (x[384:], y[384:]),
    )
    errors = [least_squares(*fitted, *aside, penalty) for penalty in penalties]
    penalty = penalties[np.argmin(errors)]  # each probe gets its own
    return least_squares(x, y, features(clothes.test_x), clothes.test_y, penalty)


def second_stage(resnet18):
    def features(x):
        x = interpolate(x, size=48, mode="bilinear")  # it is used to larger pictures,
        x = x.expand(-1, 3, -1, -1)  # and to colour
        maps = resnet18.body[:4](resnet18.stem(x))  # two stages, of two blocks each
        return adaptive_avg_pool2d(maps, 2).flatten(1)

    return features


# %% [markdown]
# > **Predict, then run.** The next cell probes the raw pixels, a ResNet-18 with *random* weights, and one trained on
# > ImageNet's million photographs. Put them in order. It downloads 47 MB, once.

# %%
torch.manual_seed(0)
print(f"raw pixels: {probe_error(nn.Flatten()):.1%}")
print(f"random: {probe_error(second_stage(models.imagenet_resnet(18).eval())):.1%}")
try:
    print(f"ImageNet: {probe_error(second_stage(models.pretrained_resnet(18))):.1%}")
except SkipnbError as error:
    print(f"{error} The rest of the chapter does not need it.")

# %% [markdown]
# Expect the pixels and the random network to be close, and ImageNet's features to be ahead of both. The first two are the controls that every transfer result needs. On centred pictures of clothes, the pixels are hard
# to beat. And a random network is no blank: its convolutions and ReLUs already measure edges and textures of a sort.
# What pretraining is worth is its lead over the *better* of the two. Here is the same test, recorded at every stage and with more labels.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
resnet18s = experiments.get("imagenet-features").evidence()


def draw_imagenet(labels):
    stages = (1, 2, 3, 4)
    axes = {"x": "Stage whose output is read", "y": "Error on clothes (%)"}
    chart = Chart("A frozen ResNet-18", x_ticks=stages, y_range=(0, 32), **axes)
    arms = {"ImageNet": (True, theme.RESIDUAL), "untrained": (False, theme.NEUTRAL)}
    for name, (imagenet, colour) in arms.items():
        found = [run.measured["transfer"] for run in resnet18s.where(imagenet=imagenet)]
        place = found[0]["labels"].index(labels)
        errors = 100 * np.array([own["stored"] for own in found])[..., place]
        chart.seeds(stages, errors, name, colour, marker="circle")
    pixels = [100 * found[0]["pixels"][place]] * 4
    return chart.line(stages, pixels, "raw pixels", dash="dot", width=1.5)


Explorer(
    draw_imagenet,
    labels=Slider("Labelled clothes", (256, 1024, 4096), 1024),
    caption="Slide to 256 labels: ImageNet's lead over the untrained network grows in the first three stages. There is one ImageNet network, and five untrained "
    "ones; 1,024 test pictures. The clothes are 28×28 here, and were 16×16 in the opening figure, so the pixels score a little differently.",
)

# %% [markdown]
# With 1,024 labels, ImageNet's first stage gives <data value="transfer/imagenet-stage-1">12.5%</data>, far below the pixels' <data value="transfer/full-size-pixels">22.1%</data>. But the *untrained* first stage
# already gives <data value="transfer/random-stage-1">16.3%</data>. On so simple a task, more than half of that lead needs no training at all. Pretraining adds
# about four points in each of the first three stages.
# <!-- leans on: imagenet-features-beat-untrained=holds, transfer/imagenet-adds-four-points, transfer/random-gives-over-half, transfer/few-labels-widen-the-lead -->
#
# In the last stage it adds nothing. That stage was trained to tell one dog from another in large photographs, and of our pictures it sees
# a map of just 2×2. **The less your images are like the backbone's own, the more you should try its early stages.**
# <!-- leans on: transfer/imagenets-last-stage-adds-nothing -->
#
# One control is not enough. In an earlier study of ours, backbones trained for only six epochs beat a random one
# handsomely. But every one of them lost to the pixels, so that lead showed nothing.
# <!-- leans on: transfer/short-backbones-lose-to-pixels -->
#
# ## From labels to boxes
#
# A *detector* must say where each object is, as a box, and give a *score* for how sure it is. The one in the ResNet paper
# is Faster R-CNN (Ren et al., 2015), which has three parts.
#
# 1. The **backbone** turns the image into a map of features, once.
# 2. A **region proposal network** slides over that map. At each place it has a few *anchor* boxes of
#    fixed shapes, and for each it predicts whether an object is there, and how to move the anchor's
#    sides to fit.
# 3. For each of the best few hundred proposals, a **box head** cuts that region out of the map,
#    resamples it to a fixed size, names its class, and corrects the box again.
#
# The last two only read what the first provides, so backbones can be swapped while the method stays the
# same.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def outlines(chosen):
    x1, y1, x2, y2 = (chosen - 0.5).T
    gap = torch.full_like(x1, torch.nan)
    corners = (x1, x2, x2, x1, x1, gap), (y1, y1, y2, y2, y1, gap)
    return (torch.stack(side, 1).flatten() for side in corners)


scene = datasets.load("nuclei-boxes-sample").test_x[0, :1]
scene = (32 * scene).round() / 32  # with fewer greys, the page is lighter


def draw_anchors(stride):
    cells = interpolate(avg_pool2d(scene[None], stride), scale_factor=stride)[0]
    halves = 2 * stride * torch.tensor([[2, 0.5], [1, 1], [0.5, 2]]).sqrt()
    centre = torch.tensor([128, 96])
    anchors = outlines(torch.cat([centre - halves, centre + halves], 1))
    view = Chart.photograph("The three anchors at one place", scene)
    places = f"The picture at this map's {256 // stride}×{192 // stride} places"
    return view.line(*anchors, "", theme.MISSED), Chart.photograph(places, cells)


Explorer(
    draw_anchors,
    stride=Slider("Pixels between places", (4, 8, 16, 32), 8),
    caption="Cell nuclei (Caicedo et al., 2019), and the anchors that our detector will use on each of a ResNet's four maps. A fine "
    "map gets small anchors. Which map suits a nucleus? The second panel shows only how coarse a map is: "
    "a real one holds many channels at each place.",
)

# %% [markdown]
# ### The skips in a detector
#
# A detector wants two things from its map, and a backbone offers them in different places. The last stage knows best *what*
# is there, but it is coarse: in a ResNet-50, one place for every 32×32 pixels. The first stage knows *where*, and little else.
#
# A *feature pyramid* (Lin et al., 2017) joins them. Start from the coarsest map. Double its size, and add the backbone's own
# map of that size, through a 1×1 convolution that matches the channels. Repeat. With $C_k$ for the output of stage $k$,
#
# $$P_k = \mathrm{up}(P_{k+1}) + W_k\,C_k.$$
#
# The second term is called a *lateral connection*, and you have met it before. It is the long skip of the
# [U-Net](06-unet.ipynb), with a sum in place of the concatenation.


# %%
class Pyramid(nn.Module):
    def __init__(self, channels, width):
        super().__init__()
        self.laterals = nn.ModuleList(nn.Conv2d(c, width, 1) for c in channels)

    def forward(self, stages, skips=True):  # the backbone's maps, from fine to coarse
        *finer, top = (w(c) for w, c in zip(self.laterals, stages, strict=True))
        levels = [top]
        for lateral in reversed(finer):
            up = interpolate(levels[0], size=lateral.shape[2:])
            levels.insert(0, up + lateral if skips else up)
        return levels


# %% jupyter={"source_hidden": true} tags=["hide-input"]
backbone = experiments.get("degradation").evidence().where(keep_weights=True)[0].model()
cat = adaptive_avg_pool2d(photograph(), (48, 72))
torch.manual_seed(0)
with torch.no_grad():
    stem = backbone.stem((cat[None] - cat.mean()) / cat.std())
    maps = [backbone.body[:end](stem) for end in (3, 6, 9)]
    maps = [m / m.std() for m in maps]
    pyramid = Pyramid((16, 32, 64), width=3)
    finest = {skips: pyramid(maps, skips)[0][0] for skips in (False, True)}


def enlarged(title, image):
    return Chart.photograph(title, interpolate(image[None], scale_factor=5)[0])


def as_colours(level):
    return (0.5 + (level - level.mean((1, 2), True)) / (5 * level.std())).clamp(0, 1)


figure(
    enlarged("The input", cat),
    enlarged("With laterals", as_colours(finest[True])),
    enlarged("Without them", as_colours(finest[False])),
    caption="The finest level of your pyramid, over chapter 1's trained ResNet-20. Its three channels are drawn as "
    "colours. The laterals are untrained, so look at the detail, and not at the hues.",
)

# %% [markdown]
# Without laterals, the finest level is only the coarsest one enlarged, and later layers must guess where the edges were. The real pyramid also smooths each level with a 3×3
# convolution, and looks for small objects on the fine levels and large ones on the coarse.
#
# Lin et al. tried removing the laterals. On COCO, a benchmark of everyday scenes, their proposals then found 46.1% of the true boxes in
# place of 56.3%. Nearly all of the loss was in small and medium objects (Table 1: ResNet-50, 1,000 proposals an image, averaged over ten standards for how closely a box must fit).
#
# ### Faster R-CNN itself
#
# We gave torchvision's Faster R-CNN the ImageNet ResNet-18 of your probe, with a pyramid on it. Then we fine-tuned the whole
# on the top of [chapter 6](06-unet.ipynb)'s picture of nuclei, once with laterals and once without. Both have the same anchors, on maps of the same four sizes. It is tested on the strip at the bottom, of which our figure shows one piece.
#
# Many proposals report the same nucleus. So a last step, *non-maximum suppression*, goes through the boxes from the best score
# down, and drops each that overlaps one already kept (exercise 2).

# %%
TRAIN = False  # True trains both here: a few minutes, and needs torchvision
study = experiments.get("faster-rcnn-nuclei")
detectors = study.run("laptop") if TRAIN else study.recorded("laptop")

nuclei = datasets.load("nuclei-boxes-sample")
picture, truth = nuclei.test_x[0], nuclei.test_y[0]
truth = truth[truth[:, 4] > 0, :4]  # a row of class 0 is padding
found = {}
for run in detectors:
    rows = torch.tensor(run.measured["objects"]["found"][0])
    found[run.config.setting("laterals")] = rows[:, :4], rows[:, 5]

boxes, scores = found[True]
print(f"{len(truth)} nuclei, and {len(boxes)} boxes.")
print(f"The best, x₁ y₁ x₂ y₂ = {boxes[0].int().tolist()}, scores {scores[0]:.2f}.")

# %% [markdown]
# ### Scoring boxes
#
# A box is *right* if its intersection over union (the IoU of chapter 6) with a true box reaches some
# bar, and no better-scored box has claimed that one already. Go down the list in order of score. At
# each point, *precision* is the share of the boxes so far that are right, and *recall* is the share of
# the true objects found. Say that there are two objects, and the boxes are right, wrong and right. The precision is then 1 when half of the objects are
# found, and 2/3 when all are. *Average precision* (AP) is the mean over all recalls, here $(1 + 2/3)/2$. At each recall it takes the best precision that is
# reached there or later. By convention, it uses 101 evenly spaced recalls.


# %%
def precision_and_recall(boxes, truth, bar):
    """The boxes come in order of score."""
    overlaps, right = box_iou(boxes, truth), []
    for row in overlaps:
        right.append(bool(row.max() >= bar))
        if right[-1]:
            overlaps[:, row.argmax()] = -1  # that nucleus is taken
    found = np.cumsum(right)
    return found / np.arange(1, len(found) + 1), found / len(truth), right


def ap(boxes, bar):
    precision, recall, _ = precision_and_recall(boxes, truth, bar)
    levels = np.linspace(0, 1, 101)
    return np.mean([precision[recall >= level].max(initial=0) for level in levels])


for bar in (0.5, 0.75):
    assert_close(ap(boxes, bar), average_precision([(boxes, scores)], [truth], bar))
print("It agrees with skipnb's, which the book's tests hold to pycocotools.")

# %% [markdown]
# > **Predict, then look.** A nucleus is about 26 pixels across, and the backbone's last stage has one place for every 32.
# > What will the boxes look like without laterals?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_boxes(laterals, bar, least):
    boxes, scores = found[laterals]
    precision, recall, right = precision_and_recall(boxes, truth, bar)
    right, shown = torch.tensor(right), scores >= least
    view = Chart.photograph("Nuclei that it has not seen", scene)
    view.line(*outlines(truth), "label", theme.MISSED, width=1)
    view.line(*outlines(boxes[shown & right]), "hit", "silver", width=2)
    view.line(*outlines(boxes[shown & ~right]), "miss", theme.WRONG, dash="dot")
    axes = {"x_range": (0, 102), "y_range": (0, 104)}
    curve = Chart("Down the list of boxes", x="Recall (%)", y="Precision (%)", **axes)
    x, y = 100 * recall, 100 * precision
    last = slice(max(0, int(shown.sum()) - 1), int(shown.sum()))
    curve.line(x, y).points(x, y, "after each box")
    curve.points(x[last], y[last], "the boxes shown", theme.RESIDUAL, marker="square")
    return [
        f"On this piece of the strip, AP at an IoU of {bar} is {ap(boxes, bar):.1%}.",
        view,
        curve,
    ]


Explorer(
    draw_boxes,
    laterals=Choice("Pyramid", {"with laterals": True, "without": False}),
    bar=Slider("IoU needed", (0.5, 0.75, 0.9), 0.5),
    least=Slider("Lowest score shown", (0.3, 0.9), 0.3),
    caption="Yellow boxes are the labels, and the others are the detector's. Take the laterals away, and its boxes pile up on "
    "two bright clumps, and most nuclei get no hit. The lowest score moves you along the curve, and "
    "leaves AP as it is. The IoU changes the curve: the same boxes turn from hits to misses. One run each.",
)

# %% [markdown]
# Over the whole test strip, and at an IoU of 0.5, AP is <data value="transfer/nuclei-with-laterals">90%</data> with laterals and <data value="transfer/nuclei-without">7%</data> without. The coarse map
# gives little hint of where in its 32×32 square a nucleus lies, and in the time allowed that network does not even fit its training pictures. So part of the gap may be slow
# training, and not lost position.
# <!-- leans on: transfer/cut-detector-underfits -->
#
# ### Three sizes of cell
#
# The nuclei are one picture, one seed and one size of object. Blood smears make a fairer test, for they hold three kinds of cell. At our
# scale, a platelet is about 16 pixels across, a red cell 41 and a white cell 73. We trained on 292 pictures for eight epochs, with and without laterals, and from ImageNet's
# weights or from random ones. Each of the four detectors had its learning rate tuned on training pictures kept aside, and was then trained with five seeds.
#
# With several classes, the mean of their APs is the *mAP*. The
# PASCAL VOC benchmark reports it at a bar of 0.5, which mostly asks whether objects were *found*. Its
# successor, COCO, averages it over ten bars from 0.5 to 0.95, which also asks how well they were
# *outlined*. The second number is never the larger, and usually much smaller, so never compare one with
# the other.
#
# > **Predict, then look.** Which will cost more, losing the laterals or losing ImageNet? And which kind of cell will suffer?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
smears = experiments.arms("faster-rcnn")
PYRAMIDS = {
    "with laterals": ("", theme.RESIDUAL),
    "without": (", no laterals", theme.PLAIN),
}


def draw_cells(bars):
    charts = []
    for start in ("ImageNet", "random"):
        axes = {"x": "Cells, from small to large", "y": "AP (%)", "y_range": (-3, 103)}
        chart = Chart(f"From {start} weights", x_ticks=(1, 2, 3), **axes)
        chart.layout["xaxis"]["ticktext"] = ["platelets", "red", "white"]
        for name, (cut, colour) in PYRAMIDS.items():
            by_kind = [run.measured["objects"]["ap"] for run in smears[start + cut]]
            aps = np.array([[own[kind][:bars] for kind in "123"] for own in by_kind])
            chart.seeds((1, 2, 3), 100 * aps.mean(2), name, colour, marker="circle")
        charts.append(chart)
    return charts


Explorer(
    draw_cells,
    bars=Choice("IoU needed", {"0.5 to 0.95": 10, "0.5": 1}),
    caption="The two panels are nearly alike, and the two lines are not. Without laterals, almost no platelet is found. Now ask only for an "
    "IoU of 0.5. The white cells' gap all but closes: they are still found, and only outlined worse. Five seeds, on the 72 test pictures "
    "of the BCCD data set.",
)

# %% [markdown]
# From ImageNet's weights, and over the ten bars, the mAP is <data value="transfer/blood-full">57.9%</data> with laterals and <data value="transfer/blood-cut">35.1%</data> without. The smaller the cell, the more
# it loses: <data value="transfer/blood-white-loses">9</data> points for white cells, <data value="transfer/blood-red-loses">17</data> for red, and <data value="transfer/blood-platelet-loses">42</data> for platelets. A white cell covers several places of the coarsest map, and a platelet a quarter of one.
# On COCO itself the pattern is the same, though far milder: 4.5 points on small objects and 0.5 on large ones (Lin et al., Table 2).
# <!-- leans on: laterals-help-detection=holds, laterals-help-small-objects-most=holds, transfer/blood-no-platelets, transfer/blood-white-still-found -->
#
# Pretraining matters much less than the laterals. From random weights the mAP is <data value="transfer/blood-random">55.9%</data>, only <data value="transfer/blood-imagenet-adds">2.0</data> points behind. Without laterals, the random start is even
# ahead, at <data value="transfer/blood-random-cut">37.4%</data>. We had not predicted that, and have not tested why. One guess: such a detector reads only the last stage, and on clothes that stage of ImageNet's network gave no lead either.
# <!-- leans on: imagenet-helps-detection=holds, transfer/blood-random-leads-when-cut, transfer/imagenets-last-stage-adds-nothing -->
#
# ## The paper's 28%
#
# Here is what He et al. (2015a) found, with Faster R-CNN and fine-tuned ImageNet backbones (their
# Tables 7 and 8). The pyramid had not yet been invented.
#
# | Test | VGG-16 | ResNet-101 | Gain in points | Relative gain |
# |---|---|---|---|---|
# | VOC 2007 test, mAP at 0.5 | 73.2 | 76.4 | 3.2 | 4% |
# | VOC 2012 test, mAP at 0.5 | 70.4 | 73.8 | 3.4 | 5% |
# | COCO validation, mAP at 0.5 | 41.5 | 48.4 | 6.9 | 17% |
# | COCO validation, mAP over 0.5 to 0.95 | 21.2 | 27.2 | 6.0 | 28% |
#
# The abstract's "28%" is the last cell: 6.0 points, divided by 21.2. It is a large and real gain. It is
# also the largest of the four ratios, because it has the smallest denominator; the row above gains more
# points. When you meet a relative gain, ask for the two numbers.
#
# And notice what was compared. ResNet-101 differs from VGG-16 in its shortcuts, but also in having six
# times the layers, batch normalisation, bottlenecks, and a better ImageNet score. The table shows that
# the *whole backbone* is better. To credit the shortcuts, we would need a plain network of equal depth.
# This chapter's first figure makes that comparison, but only for classification, and it cannot tell better features from better training.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("12-transfer"))

# %% [markdown]
# ## What the evidence does not show
#
# - **Why the ResNet's features transfer better than the plain network's.** It may be only that the plain network of 56 layers learned its own task less well. At 20 layers
#   the two are closer on CIFAR-10, and a gap on clothes remains.
#   <!-- leans on: shortcuts-keep-features-at-20=holds -->
# - **What laterals and pretraining are worth in general.** Stained cells on a pale ground are easy to learn from scratch, and everyday scenes are not.
#   Our runs are short, and the detectors without laterals fit their training pictures worse too, so longer runs might narrow the gap. The three kinds of cell also differ in more than size. The test pictures hold only about 70 platelets and 70 white cells, and the rates were tuned on one seed.
#   <!-- leans on: transfer/blood-cut-fits-worse -->
# - **That a ResNet is a better backbone for detection than a plain network.** We have no plain network trained on ImageNet. One card above sets ResNet-38 against plain-14,
#   as frozen CIFAR-10 backbones of a small detector. Their depths differ, and the test was too weak to decide.
#   <!-- leans on: residual-backbone-detects-better=inconclusive -->
#
# ## The ladder of evidence
#
# The case for skip connections rests on three kinds of result, and the book has now met each. They
# answer different questions, and it is easy to take one for another.
#
# | Kind | Example | It can show | It cannot show |
# |---|---|---|---|
# | A matched comparison | plain against residual, all else equal ([chapter 1](01-degradation.ipynb)) | that this change *caused* this difference, under this recipe | that the difference survives another recipe or scale |
# | A benchmark | 3.57% top-5 error on ImageNet, by an ensemble of six ([chapter 4](04-bottlenecks.ipynb)) | that a whole system reaches a level, on data that its makers did not choose | which part of the system did it |
# | A transfer result | the 28% on COCO | that the gain is not peculiar to one data set's labels | what in the backbone brought it about |
#
# Going down the table, the result matters more and explains less. The ResNet paper persuaded because it
# has all three, and they agree.
#
# None of them shows *why*. That takes a mechanism, and an experiment that could have refuted it: the
# gradients that turned out not to vanish in [chapter 1](01-degradation.ipynb), the lesions of [chapter
# 8](08-paths.ipynb), the frozen gates of [chapter 10](10-gates-revisited.ipynb). And none shows
# that a design is *necessary*. A failed baseline is a fact about the ways that were tried.
# <!-- leans on: gradient-survives=holds -->
#
# Nor can any of them tell you whether the skips in *your* network are doing what you think. That is the
# [next chapter](13-audit.ipynb).
#
# ## What to remember
#
# 1. **A ResNet's features carry to other tasks.** To see by how much, beat both the raw pixels and a random network.
# 2. **A feature pyramid's lateral connections are skips.** They give a detector *where* beside *what*, which matters most for
#    small objects. On blood cells they were worth far more than pretraining.
# 3. **Average precision scores a ranking of boxes,** at a stated overlap. Of a gain in it, ask what the percentage is
#    relative to.
# 4. **A matched comparison, a benchmark and a transfer result answer different questions.** None of them says
#    why.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Two boxes of equal size share half of their area. What is their IoU?</summary>
# <p>One third. The union is one and a half boxes.</p></details>
#
# <details class="skipnb-question"><summary>A score rises from 40 to 50. Is the gain 10 or 25?</summary>
# <p>Both: 10 points, which is 25 per cent of the old score.</p></details>
#
# <details class="skipnb-question"><summary>A residual network tops a benchmark. Does that show that its shortcuts did it?</summary>
# <p>No. That takes a matched comparison, with only the shortcuts changed.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-12-transfer.ipynb).
#
# **1. Code.** Return the IoU of two boxes, each a list $[x_1, y_1, x_2, y_2]$.


# %%
def box_overlap(a, b):
    return ...


check(box_overlap)

# %% [markdown]
# **2. Code.** `overlaps` is the matrix of IoUs between boxes that are sorted from the best score down.
# Return the indices of those that survive non-maximum suppression, where an overlap above `limit` is a
# clash.


# %%
def survivors(overlaps, limit):
    return ...


check(survivors)

# %% [markdown]
# **3. Derive.** A square box of side $s$ is predicted at the right size, but $d$ pixels off in both
# directions. Find the IoU. For a nucleus of 12 pixels, how many of COCO's ten bars does an error of one
# pixel pass? And for an object of 120?
# Return the IoU, for $s$ = `side` and $d$ = `offset`.


# %%
def shifted_iou(side, offset):
    return ...


check(shifted_iou)

# %% [markdown]
# **4. Derive.** A classifier's accuracy goes from 90% to 95%. Give the gain in points, the relative
# gain in accuracy, and the relative fall in error. Which would you put in an abstract, and which should
# you?
# Return the three as percentages, for accuracies such as `before=90` and `after=95`.


# %%
def three_gains(before, after):
    return ...


check(three_gains)

# %% [markdown]
# **5. Experiment.** Can a detector raise its AP by adding worthless boxes? Append a thousand random
# boxes to a list of good ones, first with the lowest scores and then with the highest.
#
# ## References
#
# The detection results are from He et al. (2015a), Faster R-CNN from Ren et al. (2015), the pyramid from Lin et al. (2017), and the
# averaged mAP from the challenge on the COCO data set of Lin et al. (2014). The small detector of the
# ledger follows Tian et al. (2019). Details are in the [references](book/references.md).
