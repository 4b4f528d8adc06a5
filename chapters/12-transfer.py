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
# We trained four small networks on CIFAR-10, cut off their classifiers, and kept the rest, the
# *backbone*. Here is what each is worth on a task that it has never seen: Fashion-MNIST, with only
# 1,024 labels.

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
from skipnb import datasets, experiments, models
from skipnb.detection import average_precision, box_iou, boxes_of, detect
from skipnb.exercises import check
from skipnb.experiments.transfer import BACKBONES
from skipnb.views import Chart, Choice, Explorer, Slider, figure, ledger, theme
from torch import nn
from torch.testing import assert_close

torch.set_num_threads(1)
transfer = experiments.get("transfer").evidence()


def colour(arm):
    return theme.colour(arm["shortcut"]) if arm["pretrained"] else theme.NEUTRAL


def draw_transfer(frozen):
    source = Chart(
        "On CIFAR-10, where it was trained", x="Test error (%)", y="", x_range=(40, 80)
    )
    target = Chart("On Fashion-MNIST", x="Test error (%)", y="", x_range=(15, 65))
    for name, arm in BACKBONES.items():
        runs = transfer.where(frozen=True, **arm)
        own = [
            100 * run.measured["start"]["test_error"] for run in runs if run.measured
        ]
        source.row(name, own or [np.nan], colour(arm))
        target.row(
            name,
            100 * transfer.where(frozen=frozen, **arm).best().final("test_error"),
            colour(arm),
        )
    return [source, target]


Explorer(
    draw_transfer,
    frozen=Choice("Backbone", {"frozen": True, "fine-tuned": False}),
    caption="Is the order on the right the order on the left? A dot is a seed. Width 8; six epochs on 10,240 grey "
    "CIFAR-10 images at 16×16, then 25 for a probe, or five of fine-tuning at the better of two rates. The random backbone never saw CIFAR-10.",
)

# %% [markdown]
# Something does carry over. Frozen, the ResNet-14 gives an error of <data value="transfer/resnet-14-frozen">30.2%</data> on clothes, where the same
# network with random weights gives <data value="transfer/random-resnet-14-frozen">44.8%</data>. The backbones that did better on CIFAR-10 do better here, in
# the same order. And degradation is inherited: the 38-layer plain network, which never fitted its own
# task, gives <data value="transfer/plain-38-frozen">52.7%</data>. Its features are worse than an *untrained* ResNet's, while the ResNet of that depth
# gives <data value="transfer/resnet-38-frozen">31.7%</data>. Depth itself has bought nothing, in so short a training.
# <!-- leans on: trained-features-transfer=holds, residual-features-transfer-better=holds, transfer/order-carries-over, transfer/plain-38-trails-random -->
#
# Now let the backbones go on learning. Every error falls, and the differences shrink. The trained
# ResNet-14 reaches <data value="transfer/resnet-14-tuned">18.2%</data> and the random one <data value="transfer/random-resnet-14-tuned">19.6%</data>, which three seeds cannot tell apart. Only the deep
# plain network stays far behind, since it is as hard to train on clothes as it was on frogs. So the
# answer to "do the features transfer?" depends on how you ask.
# <!-- leans on: pretraining-survives-fine-tuning=inconclusive, transfer/tuning-helps-all, transfer/plain-38-stays-behind -->
#
# ## Two ways to reuse a network
#
# A **linear probe**, like those of [chapter 8](08-paths.ipynb), freezes the backbone, and trains only a
# new last layer. It asks what the features *are*: can the new classes be separated by a plane?
# **Fine-tuning** trains everything. It asks what they are worth as a *starting point*, and it can hide
# a poor backbone by repairing it.
#
# A probe is simple enough to write out. Compute the features once, and fit a linear map to the labels
# by least squares.


# %%
def probe_error(backbone, data):
    def features(x):
        pooled = backbone(x).mean((2, 3))
        return torch.cat([pooled, torch.ones(len(x), 1)], dim=1).double()

    with torch.no_grad():
        train, test = features(data.train_x), features(data.test_x)
    targets = torch.eye(10).double()[data.train_y]
    weights = torch.linalg.lstsq(train, targets, driver="gelsd").solution
    return ((test @ weights).argmax(1) != data.test_y).float().mean()


clothes = datasets.load(datasets.Data("fashion-mnist-sample", size=16, train=1024))
torch.manual_seed(0)
network = models.cifar_resnet(8, width=8, in_channels=1)
untrained = nn.Sequential(network.stem, network.body).eval()
print(f"An untrained ResNet-8: {probe_error(untrained, clothes):.1%}")
torch.optim.swa_utils.update_bn(clothes.train_x.split(256), untrained)
print(f"With batch statistics from the clothes: {probe_error(untrained, clothes):.1%}")
pixels = nn.Sequential(nn.Flatten(), nn.Unflatten(1, (-1, 1, 1)))
print(f"The raw pixels: {probe_error(pixels, clothes):.1%}")

# %% [markdown]
# These are two controls that every transfer result needs. A *random* network is no blank: its
# convolutions and ReLUs already measure edges and textures of a sort. And on centred pictures of
# clothes, a probe on the raw pixels is hard to beat. It has 256 numbers to work with, and knows where
# each one is. Our backbones give it 32, averaged over the whole image.
#
# The raw pixels beat every frozen backbone in the opening figure. Keep that in mind whenever a transfer
# result comes with no such baseline.
#
# The first two lines show how much a control can depend on a detail. A batch norm's running statistics
# are not weights, but they belong to the old data, and an untrained network has none. In our recorded
# runs, "frozen" fixes the weights and lets the statistics follow the new images, for every backbone
# alike. For this random network, that turns out to be the *worse* choice, by about ten points. So the
# gain from training in the opening figure is against one random control, and a better one might leave
# only a third of it.
#
# > **Predict, then run.** The next cell trains a ResNet-8 on handwritten *digits*, freezes it, and
# > probes it on clothes. Will it beat a random backbone?

# %%
for run in experiments.get("transfer").run("live"):
    name = "trained on digits" if run.config.start else "random"
    print(f"{name}: {run.score('test_error'):.1%}")

# %% [markdown]
# One seed settles nothing, but expect a gain of a few points, less than CIFAR-10 gave. Strokes of a pen
# may have less to teach about sleeves and soles than photographs do.
#
# ## From labels to boxes
#
# A *detector* must say where each object is, as a box, and how sure it is. The one in the ResNet paper
# is Faster R-CNN (Ren et al., 2015), which has three parts.
#
# 1. The **backbone** turns the image into a map of features, once.
# 2. A **region proposal network** slides over that map. At each place it has a few *anchor* boxes of
#    fixed shapes, and for each it predicts whether an object is there, and how to move the anchor's
#    sides to fit.
# 3. For each of the best few hundred proposals, a **second stage** cuts that region out of the map,
#    resamples it to a fixed size, names its class, and corrects the box again.
#
# The last two only read what the first provides, so backbones can be swapped while the method stays the
# same.
#
# Our objects are the nuclei of [chapter 6](06-unet.ipynb). They have one class and similar sizes, so we
# need only something like part 2, and no anchors. Our head is one 3×3 layer and an output. At every
# fourth pixel it predicts the distances to the four sides of the nucleus that the pixel lies in, and a
# score for how central it is. Many pixels then report the same nucleus, so *non-maximum suppression*
# goes through the boxes from the best score down, and drops each that overlaps one already kept
# (exercise 2).
#
# The next cell trains that head on the top of the shipped image, over the frozen digit backbone, and
# tests it on the bottom.

# %%
run, _ = experiments.get("detection").run("live")
nuclei = datasets.load_splits("nuclei-sample").test
image, truth = nuclei.images[0], boxes_of(nuclei.masks[0])
boxes, scores = detect(run.model(), image)
print(f"{len(truth)} nuclei, and {len(boxes)} boxes")

# %% [markdown]
# ### Scoring boxes
#
# A box is *right* if its intersection over union (the IoU of chapter 6) with a true box reaches some
# bar, and no better-scored box has claimed that one already. Go down the list in order of score. At
# each point, *precision* is the share of the boxes so far that are right, and *recall* is the share of
# the true objects found. *Average precision* (AP) is the area under that curve, after each precision is
# raised to the best that is reached at any higher recall.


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


def ap(bar):
    precision, recall, _ = precision_and_recall(boxes, truth, bar)
    levels = np.linspace(0, 1, 101)
    return np.mean([precision[recall >= level].max(initial=0) for level in levels])


for bar in (0.5, 0.75):
    assert_close(ap(bar), average_precision([(boxes, scores)], [truth], bar))
print("It agrees with skipnb's, which the book's tests hold to pycocotools.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
picture = (image / image.quantile(0.995))[:, :, :256]


def outlines(chosen):
    x1, y1, x2, y2 = (chosen[chosen[:, 0] < 256] - 0.5).T
    gap = torch.full_like(x1, torch.nan)
    corners = (x1, x2, x2, x1, x1, gap), (y1, y1, y2, y2, y1, gap)
    return (
        torch.stack(side, 1).flatten().clamp(-0.5, limit - 0.5)
        for side, limit in zip(corners, picture.shape[:0:-1], strict=True)
    )


def draw_boxes(bar, least):
    precision, recall, right = precision_and_recall(boxes, truth, bar)
    right, shown = torch.tensor(right), scores >= least
    view = Chart.photograph("The left half of the test strip", picture)
    view.line(*outlines(truth), "true", theme.MISSED, width=1)
    view.line(*outlines(boxes[shown & right]), "right", "silver", width=2)
    view.line(
        *outlines(boxes[shown & ~right]), "wrong", theme.WRONG, dash="dot", width=1.5
    )
    curve = Chart(
        "The whole strip",
        x="Recall (%)",
        y="Precision (%)",
        x_range=(0, 102),
        y_range=(0, 104),
    )
    curve.line(100 * recall, 100 * precision)
    last = slice(max(0, int(shown.sum()) - 1), int(shown.sum()))
    curve.points(
        100 * recall[last], 100 * precision[last], "the boxes shown", theme.RESIDUAL
    )
    return [f"AP at an IoU of {bar}: {ap(bar):.1%}.", view, curve]


Explorer(
    draw_boxes,
    bar=Slider("IoU needed", (0.5, 0.6, 0.75), 0.5),
    least=Slider("Lowest score shown", (0.1, 0.25, 0.4), 0.25),
    caption="The score moves you along the curve, and leaves AP as it is. The bar changes the curve: the same "
    "boxes turn from right to wrong.",
)

# %% [markdown]
# With several classes, the mean of their APs is the *mAP*; with our one class the two are the same. The
# PASCAL VOC benchmark reports it at a bar of 0.5, which mostly asks whether objects were *found*. Its
# successor, COCO, averages it over ten bars from 0.5 to 0.95, which also asks how well they were
# *outlined*. The second number is never the larger, and usually much smaller, so never compare one with
# the other.
#
# ### Five backbones, one head
#
# > **Predict, then look.** The backbones were trained on aeroplanes and frogs, 16 pixels across. Will
# > that help to find nuclei?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
detection = experiments.get("detection").evidence()
charts = []
for title, bars in (("At an IoU of 0.5", slice(1)), ("Over 0.5 to 0.95", slice(None))):
    charts.append(chart := Chart(title, x="mAP (%)", y=""))
    for name, arm in BACKBONES.items():
        precisions = [
            100 * np.mean(run.measured["boxes"]["ap"][bars])
            for run in detection.where(**arm)
        ]
        chart.row(name, precisions, colour(arm))
figure(
    *charts,
    caption="Higher is better. Frozen backbones; the head gets 512 steps on tiles from 40 DSB 2018 images, and is "
    "scored on 30 others. The true boxes are those of the masks' connected objects. A dot is a seed.",
)

# %% [markdown]
# A little. Training lifts the ResNet-14's mAP from <data value="transfer/random-resnet-14-map">12.6%</data> to <data value="transfer/resnet-14-map">16.7%</data>, over the ten bars. The comparison
# most like the paper's sets a deeper residual backbone against a shallower plain one: ResNet-38 scores
# <data value="transfer/resnet-38-map">17.1%</data> and plain-14 <data value="transfer/plain-14-map">15.5%</data>. In the paper's style, that is a relative gain of <data value="transfer/relative-gain">10%</data>. With our three seeds,
# it is inconclusive.
# <!-- leans on: pretraining-helps-detection=holds, residual-backbone-detects-better=inconclusive -->
#
# The matched comparison is the clear one. At the same depth of 38, the plain backbone scores <data value="transfer/plain-38-map">3.1%</data>.
# Probably 38 barely trained plain layers scramble the image, while shortcuts keep some of it. At 14
# layers, where the plain network trains, the gap is <data value="transfer/map-gap-at-14">1.2</data> points.
# <!-- leans on: shortcuts-help-detection=holds -->
#
# ## The paper's 28%
#
# Here is what He et al. (2015a) found, with Faster R-CNN and fine-tuned ImageNet backbones (their
# Tables 7 and 8).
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
# the *whole backbone* is better. To credit the shortcuts, we need a plain network of equal depth, like
# our plain-38.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("12-transfer"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That pretraining is worth little.** Ours saw ten thousand tiny grey pictures for six epochs.
#   ImageNet has a hundred times as many, and a thousand classes that force finer features.
# - **That residual features are better in kind.** Plain-14 and ResNet-38 nearly tie on CIFAR-10, yet
#   differ on clothes. That is a hint, but they also differ in depth, and in how well they fitted their
#   training set.
#   <!-- leans on: transfer/tie-breaks-on-clothes -->
# - **How a real detector would do.** Ours has a frozen backbone, one scale and one class, and the
#   nuclei are bright blobs on a dark ground.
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
# 8](08-paths.ipynb), the harder-trained control of [chapter 9](09-variable-depth.ipynb). And none shows
# that a design is *necessary*. A failed baseline is a fact about the ways that were tried.
# <!-- leans on: degradation/gradient-dips-once -->
#
# Nor can any of them tell you whether the skips in *your* network are doing what you think. That is the
# [next chapter](13-audit.ipynb).
#
# ## What to remember
#
# 1. **Features can be reused frozen, or fine-tuned.** Frozen ones test what was learned, and fine-tuned ones
#    what it is a good start for.
# 2. **Average precision scores a ranking of boxes,** at a stated overlap. On small objects, one pixel
#    matters.
# 3. **Ask what a percentage is relative to.** The same gain can be told in points, or as a share of the score
#    or of the error.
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
# The detection results are from He et al. (2015a), Faster R-CNN from Ren et al. (2015), and the
# averaged mAP from the challenge on the COCO data set of Lin et al. (2014). Our head is a small
# relative of that of Tian et al. (2019). Details are in the [references](book/references.md).
