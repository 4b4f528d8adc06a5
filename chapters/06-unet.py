# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. U-Net
#
# **What must cross beside the bottleneck?**
#
# So far, every network has answered one question about a whole image. To *segment* an image is to
# answer one about every pixel: is this part of a cell? That takes a wide view, to know what is there,
# and a sharp one, to know just where it ends. Pooling buys the first by giving up the second.
# Ronneberger, Fischer and Brox (2015) kept both, by running skip connections around the pooled part of
# their network. (*Skip* is the usual word here; it is our shortcut.) Here is what happens without them.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import tempfile
import timeit
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageColor
from scipy import ndimage
from skipnb import datasets, experiments, models, probes, segmentation, training
from skipnb.exercises import check
from skipnb.experiments.unet import ARMS
from skipnb.views import Chart, Choice, Explorer, Slider, figure, ledger, table, theme
from torch import nn
from torch.nn.functional import grid_sample, interpolate, max_pool2d, pad
from torch.testing import assert_close

torch.set_num_threads(1)
sample = datasets.load_splits("nuclei-sample")
(image,), (truth,) = sample.test.images, sample.test.masks
nuclei = experiments.get("unet-nuclei").evidence()
VIEW = np.s_[..., 20:180, 150:350]


def trained(arm, border_weight=0):
    return nuclei.where(**ARMS[arm], border_weight=border_weight, seed=0)[0].model()


def mask_of(network):
    return segmentation.predict(network, image, tile=512).argmax(0)


def mistakes(title, mask):
    """Right in black and grey; wrongly claimed in magenta; missed in yellow."""
    colours = "black", theme.WRONG, theme.MISSED, theme.NEUTRAL
    palette = torch.tensor([ImageColor.getrgb(colour) for colour in colours]) / 255
    picture = palette[mask + 2 * truth].permute(2, 0, 1)[VIEW]
    iou = segmentation.mask_scores(mask, truth)["iou"]
    return Chart.photograph(f"{title}: IoU {iou:.1%}", picture)


micrograph = Chart.photograph("The image", image[VIEW] / image[VIEW].max())
figure(
    micrograph,
    Chart.photograph("The true mask", 0.6 * truth[None][VIEW]),
    mistakes("With skips", mask_of(trained("all skips"))),
    mistakes("Without", mask_of(trained("no skips"))),
    caption="Stained cell nuclei, and the masks from two networks of equal size, trained on other images. "
    "Grey is nucleus, rightly found; magenta is wrongly claimed; yellow is missed. Look at where the colour "
    "lies. IoU is the overlap with the true mask, on a larger region than is shown. Image and labels: "
    "Caicedo et al. (2019).",
)

# %% [markdown]
# Less happens than the usual story leads you to expect. Both networks find every nucleus in view,
# and all their mistakes are at the edges and in the narrow gaps. Knowing *what* is there survives
# the pooling. What the skips can add is *exactly where*, and how much that is worth depends on the
# objects and on the score.
#
# The U-Net paper contains no such comparison: it never trains its network without the skips. We will
# build the network and the method around it, run the missing experiment, and end by training on your own
# images.
#
# ## The network
#
# On the way down, the *encoder* applies two 3×3 convolutions, pools by 2, doubles the channels, and repeats.
# On the way up, the *decoder* enlarges the map with an *up-convolution*, which turns each pixel into a
# learned 2×2 patch. It concatenates the encoder's map of the same level, and applies two more convolutions.
# The coarsest level is the *bottleneck*, here in the sense of few pixels, not the few channels of
# [chapter 4](04-bottlenecks.ipynb).
#
# Each level is the book's usual block. Its branch is *everything below it*, its shortcut is the skip, and
# its merge is DenseNet's concatenation. The blocks are nested, where a ResNet's are chained:
#
# $$U_l(x) = \mathrm{decode}\Big(\big[\,x,\ \ \mathrm{up}\big(U_{l+1}(\mathrm{encode}(\mathrm{pool}(x)))\big)\big]\Big).$$
#
# The paper's convolutions have no padding, so each loses a pixel on every side. The skip therefore arrives
# larger than the map that it joins, and is cropped.


# %%
def two_convs(inputs, outputs):
    first, second = nn.Conv2d(inputs, outputs, 3), nn.Conv2d(outputs, outputs, 3)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


class Level(nn.Module):
    def __init__(self, c, below):
        super().__init__()
        self.encode = two_convs(c, 2 * c)
        self.inner = Level(2 * c, below - 1) if below > 1 else nn.Dropout(0.5)
        self.up = nn.ConvTranspose2d(2 * c, c, 2, stride=2)
        self.decode = two_convs(2 * c, c)

    def forward(self, x):
        y = self.up(self.inner(self.encode(max_pool2d(x, 2))))
        lost = (x.shape[-1] - y.shape[-1]) // 2
        return self.decode(torch.cat([x[..., lost:-lost, lost:-lost], y], dim=1))


def u_net(width):
    return nn.Sequential(two_convs(1, width), Level(width, 4), nn.Conv2d(width, 2, 1))


ours, theirs = u_net(4).eval(), models.unet(width=4).eval()
weights = nn.utils.parameters_to_vector(theirs.parameters())
nn.utils.vector_to_parameters(weights, ours.parameters())
x = torch.randn(1, 1, 204, 204)
assert_close(ours(x), theirs(x))

with torch.device("meta"):
    full = u_net(64)
    side = full(torch.empty(1, 1, 572, 572)).shape[-1]
size = probes.count_parameters(full)
print(f"It agrees with skipnb's. At full width: {size:,} parameters, 572 → {side}.")

# %% [markdown]
# > **Predict, then look.** The paper's 572 pixels in give 388 out. How many does an input of 188
# > give? Does the shrinkage depend on the size of the input, or on the number of levels?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_sizes(side, levels):
    down = [side - 4]
    for _ in range(levels):
        down.append(down[-1] // 2 - 4)
    up = [down[-1]]
    for _ in range(levels):
        up.append(2 * up[-1] - 4)
    chart = Chart("Side of each map, after its two convolutions", x="", y="Channels")
    chart.layout["xaxis"] |= {"visible": False, "range": [-1.4 * levels, 1.4 * levels]}
    chart.layout["yaxis"] |= {
        "tickvals": list(range(levels + 1)),
        "ticktext": [64 * 2**level for level in range(levels + 1)],
        "range": [levels + 0.6, -0.6],
        "showgrid": False,
        "zeroline": False,
    }
    places = np.arange(-levels, levels + 1)

    def label(texts, positions):
        chart.data[-1] |= {"mode": chart.data[-1]["mode"] + "+text", "text": texts}
        chart.data[-1] |= {"textposition": positions, "hoverinfo": "skip"}

    for level in range(levels):
        crop = (down[level] - up[levels - level] - 4) // 2
        reach = levels - level
        chart.line([-reach, 0, reach], [level] * 3, colour=theme.CONCATENATED, width=3)
        label(["", f"crop {crop}", ""], "top center")
    chart.line(places, levels - abs(places), marker="circle")
    label(
        down + up[1:],
        ["bottom left"] * levels + ["bottom center"] + ["bottom right"] * levels,
    )
    return [
        f"{side} pixels in, {up[-1]} out: {(side - up[-1]) // 2} lost on each side. The output covers "
        f"{(up[-1] / side) ** 2:.1%} of the input.",
        chart,
    ]


Explorer(
    draw_sizes,
    side=Slider("Input side", (188, 252, 380, 572, 1020), 572),
    levels=Slider("Levels", (1, 2, 3, 4), 4),
    caption="The U. Data flow down the grey line on the left and up on the right. The sky-blue lines are the "
    "skips, with the pixels cropped from each side. At 572 and four levels, this is the paper's network.",
)

# %% [markdown]
# With four levels the border is always 92 pixels, because a pixel lost after four poolings is worth
# sixteen at the top. Not every input will do, either: each pooling needs an even side, which leaves
# only 188, 204, 220 and so on. In return, every output pixel is computed from real pixels alone.
#
# Most U-Nets today pad their convolutions, so that the output matches the input. The trap then is an
# odd side: 33 pools to 16 and comes back as 32, and the concatenation fails. The padded network in
# `skipnb` rounds up when it pools, and drops the extra pixel when it comes back.

# %%
padded = models.unet(width=4, padding="same")
print(tuple(padded(torch.randn(1, 1, 33, 47)).shape))

# %% [markdown]
# ## The method around the network
#
# For its main task, the paper had 30 training images. Its method includes four devices that have
# nothing to do with skips. Any of them might deserve the credit, so a fair test of the skips must give
# both sides the same ones.
#
# ### Elastic deformation
#
# A gently squashed cell is still a plausible cell. To make new ones, draw a random displacement for each
# point of a coarse 3×3 grid, interpolate it smoothly to every pixel, and fetch each pixel from its displaced
# position. The mask must move with the image, and be fetched from the *nearest* pixel: halfway between class
# 0 and class 2 is not class 1.


# %%
def deform(picture, coarse, mode):
    side = picture.shape[-1]
    shifts = interpolate(coarse, (side, side), mode="bicubic", align_corners=True)
    assert_close(shifts, segmentation.displacement(coarse, side))
    steps = torch.arange(side).float()
    rows, columns = torch.stack(torch.meshgrid(steps, steps, indexing="ij")) + shifts[0]
    grid = torch.stack([columns, rows], dim=-1) * 2 / (side - 1) - 1  # from −1 to 1
    return grid_sample(
        picture[None], grid[None], mode, "reflection", align_corners=True
    )[0]


# %% jupyter={"source_hidden": true} tags=["hide-input"]
patch, patch_mask = image[:, 30:158, 190:318], truth[30:158, 190:318]
ruled = patch / patch.max()
ruled[:, 8::16] = ruled[:, :, 8::16] = 0.7


def draw_deformation(spread, seed):
    coarse = spread * torch.randn(
        1, 2, 3, 3, generator=torch.Generator().manual_seed(seed)
    )
    return [
        Chart.photograph(
            "The image, with ruled lines", deform(ruled, coarse, "bilinear")
        ),
        Chart.photograph("Its mask", deform(0.6 * patch_mask[None], coarse, "nearest")),
    ]


Explorer(
    draw_deformation,
    spread=Slider("Standard deviation (pixels)", (0, 3, 10, 20), 10),
    seed=Choice("Draw", {"first": 0, "second": 1, "third": 2}),
    caption="A 128-pixel patch. At which strength do the nuclei stop looking like nuclei? The paper uses 10 "
    "pixels on tiles of 572, which is far gentler than 10 here. Our runs use 3, on tiles of 64.",
)

# %% [markdown]
# ### Weighting the gaps
#
# Two touching nuclei are told apart by a thin line of background. Missing it costs a handful of pixels, which
# the loss hardly notices, and turns two objects into one, which a biologist counting cells notices very much.
# So the paper weights each pixel's cross-entropy by
#
# $$w = w_c + w_0 \exp\Big(-\frac{(d_1 + d_2)^2}{2\sigma^2}\Big),$$
#
# where $w_c$ evens out the classes, and $d_1$ and $d_2$ are the distances to the nearest object and
# the second nearest. Their sum is the width of the gap in which the pixel lies. We apply that term
# to background pixels, and our masks have a gap cut wherever two labelled nuclei touch. Our training
# runs keep $w_c = 1$, so that they test the border term alone.


# %%
def border_weights(mask, w0, sigma):
    objects, count = ndimage.label(mask)
    distances = [ndimage.distance_transform_edt(objects != n + 1) for n in range(count)]
    d1, d2 = np.sort(distances, axis=0)[:2]
    return 1 + (objects == 0) * w0 * np.exp(-((d1 + d2) ** 2) / (2 * sigma**2))


crowd = patch_mask[:96, :96]
expected = segmentation.weight_map(crowd, w0=10, sigma=5, balance=False)
assert np.allclose(border_weights(crowd, 10, 5), expected, atol=1e-3)
print("With a class weight of 1, it agrees with skipnb's weight map.")


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_weights(w0, sigma):
    weights = segmentation.weight_map(crowd, w0=w0, sigma=sigma)
    extra = weights - segmentation.weight_map(crowd, w0=0)
    chart = Chart("The weight of each pixel", x="", y="")
    return [
        f"The border term makes up {extra.sum() / weights.sum():.0%} of all the weight.",
        Chart.photograph("The mask", 0.6 * crowd[None]),
        chart.heatmap(weights.round(decimals=1), "Weight", span=(0, 12)).without_axes(),
    ]


Explorer(
    draw_weights,
    w0=Slider("w₀", (0, 5, 10, 20), 10),
    sigma=Slider("σ (pixels)", (2, 5, 10), 5),
    caption="The paper's values are 10 and 5. An edge that faces open background gets nothing extra: only "
    "gaps light up, and σ sets how wide a gap still counts.",
)

# %% [markdown]
# ### Overlapping tiles
#
# A micrograph may be too large to pass through the network whole. Cutting it into tiles that merely
# *abut* would leave seams, since a pixel at a tile's edge lacks its context. Instead, let the
# *outputs* abut, and let each input reach 92 pixels beyond its output on every side. Beyond the
# image's edge there is no context to be had, so mirror the image there.
#
# One more condition is easy to miss. Pooling has a grid, so shifting the input by one pixel changes the
# answer. With four levels, tiles must start a multiple of 16 pixels apart. Then tiling is exact.

# %%
network = models.unet(width=4).eval()
region = segmentation.standardised(image[:, :132, :196])
mirrored = pad(region, [92] * 4, mode="reflect")[None]

with torch.no_grad():
    whole = network(mirrored).softmax(1)[0]
    tiled = torch.zeros_like(whole)
    for top in (0, 64):
        for left in (0, 64, 128):  # 252 pixels in and 68 out, so the outputs share 4
            tile = mirrored[..., top : top + 252, left : left + 252]
            tiled[:, top : top + 68, left : left + 68] = network(tile).softmax(1)[0]

assert_close(tiled, whole)
assert_close(segmentation.predict(network, region, tile=64), whole)
print("Six tiles give the same answer as the whole image, and so does skipnb.")

# %% [markdown]
# ### Averaging over rotations
#
# A slide has no up or down, but a network's answer changes a little when its input is turned. So turn
# the image, segment it, turn the answer back, and average: the ten crops of [chapter
# 4](04-bottlenecks.ipynb) again. The paper averages seven rotations. `predict(..., rotations=True)`
# uses the four quarter turns, which need no interpolation.
#
# ## Scoring a mask
#
# - **Pixel error** is the share of pixels with the wrong class. Where objects are rare, answering "background"
#   everywhere scores well.
# - **IoU**, intersection over union, is the area that both masks give to a class, divided by the area that
#   either does. It ignores the background that both agree on.
# - **Rand error** is about objects, the connected parts of a mask. Take the pairs of pixels that
#   share an object in the truth, and those that share one in the prediction. The error is 1 minus
#   twice the pairs in common over the two sets' total, so it punishes merging and splitting. We use
#   scikit-image's, which looks only at the true objects' pixels, and treats all that were missed as
#   one more object.
# - **The count** of objects is what many users want in the end, though a merger and a speck can cancel in it.
#
# They disagree about what matters, as three deliberately spoiled masks show.

# %%
SCORES = {"IoU": "iou", "pixel error": "pixel_error", "Rand error": "rand_error"}
true = truth.numpy() > 0
spoiled = {
    "the truth": true,
    "shifted by a pixel": np.roll(true, 1, axis=1),
    "narrow gaps filled": true | ndimage.binary_closing(true, iterations=2),
    "empty": np.zeros_like(true),
}
rows = []
for name, mask in spoiled.items():
    scores = segmentation.mask_scores(torch.tensor(mask), truth)
    shares = {label: f"{scores[key]:.1%}" for label, key in SCORES.items()}
    rows.append({"mask": name, **shares, "objects": scores["objects"]})
table(rows)

# %% [markdown]
# Filling the gaps gets fewer pixels wrong than the shift does, and has the better IoU, yet it is the
# one that ruins the count. The leaderboard that U-Net topped ranked its entries by a fifth measure,
# built for this. *Warping error* (Jain et al., 2010) first lets the true mask deform towards the
# prediction, one boundary pixel at a time, so long as no object is merged, split, made or lost. It
# then counts the pixels that still differ. The shifted mask would score about zero, and each filled
# gap would leave a few pixels. We do not compute it.
#
# ## The missing experiment
#
# Removing a skip also removes the weights that read it, and we do not want to measure that. A decoder with a skip
# has convolutions from $2c$ channels to $c$ to $c$, which is $27c^2$ weights. Without one, we go from $c$ to $1.5c$
# to $c$, which is $27c^2$ again. The same goes for a skip that is *added*. So every U-Net below has the same
# convolution weights and multiply-adds, by count. They are small: three levels, 8 channels at the top, and
# <data value="unet/parameters">121,000</data> parameters. They are padded, and have batch normalisation, so that none fails merely for being hard to
# optimise.
#
# The live runs train on the top 320 rows of the shipped image, and are tested on the bottom 192.
#
# > **Predict, then run.** Without skips, everything must pass through a map with one pixel for every 8×8. Will
# > that network miss whole nuclei, invent them, or misplace their edges?

# %%
live = experiments.get("unet-skips").run("live")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *(
        mistakes(name, mask_of(run.model()))
        for name, run in zip(("With skips", "Without"), live, strict=True)
    ),
    caption="Trained just now for 128 steps, with one seed, and shown on the held-out region. Magenta is wrongly "
    "claimed, and yellow is missed.",
)

# %% [markdown]
# It finds the nuclei, and misplaces their edges. The recorded study has two real data sets. *DSB 2018*
# has nuclei like these; we train on 120 images and test on 30. *ISBI 2012* is the paper's own: electron
# micrographs of a fruit fly's nerve cord, in which the task is to trace the thin membranes between
# cells. Its 30 sections are consecutive slices that look much alike, so we train on the first 23, skip
# two, and test on the last five. **Those are not the challenge's test set**, so none of our scores can
# be ranked against the paper's.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
membranes = experiments.get("unet-skips").evidence()
STUDIES = {
    "Nuclei (DSB 2018)": (nuclei.where(border_weight=0), "iou"),
    "Membranes (ISBI 2012)": (membranes, "background_iou"),
}
COLOURS = {
    "all skips": theme.CONCATENATED,
    "no skips": theme.PLAIN,
    "added": theme.RESIDUAL,
}


def measured(runs, score, view="single"):
    return np.array([run.measured["masks"][view][score] for run in runs])


def draw_scores(name):
    charts = []
    for title, (runs, iou) in STUDIES.items():
        better = "higher" if name == "IoU" else "lower"
        chart = Chart(title, x=f"{name} (%), {better} is better", y="")
        for arm, settings in ARMS.items():
            values = measured(
                runs.where(**settings), iou if name == "IoU" else SCORES[name]
            )
            chart.row(arm, 100 * values, COLOURS.get(arm, theme.NEUTRAL))
        charts.append(chart)
    return charts


Explorer(
    draw_scores,
    name=Choice("Score", SCORES.keys()),
    caption="Compare each row with the top one. The three grey “cut” rows were each trained without one skip; the top skip is the one "
    "at full resolution. A dot is a seed. 512 steps of eight 64×64 tiles, turned, mirrored and deformed. Scores are "
    "means over the held-out images, and the IoU on the right is that of the membranes.",
)

# %% [markdown]
# On nuclei, removing every skip lowers the IoU from <data value="unet/nuclei-all-skips-iou">79.3%</data> to <data value="unet/nuclei-no-skips-iou">74.7%</data>, in all three seeds. The pixel
# error barely moves, from <data value="unet/nuclei-all-skips-pixel-error">2.4%</data> to <data value="unet/nuclei-no-skips-pixel-error">2.5%</data>: the IoU is a mean over images, and the loss is mostly in
# those with small nuclei, where a few pixels are a large share (exercise 3). On membranes the gain
# is smaller, <data value="unet/membranes-all-skips-iou">62.0%</data> against <data value="unet/membranes-no-skips-iou">60.6%</data>, and three seeds cannot quite tell it from zero.
# <!-- leans on: skips-find-nuclei=holds, skips-find-membranes=inconclusive, unet/skips-gain-in-every-seed -->
#
# We expected the full-resolution skip to be the one that counts. Our runs do not show it: on
# either data set, a network that lacks *any one* skip averages within about a point of the whole network.
# The skips seem largely redundant. A map at half resolution has enough channels to say where an edge lies
# within each of its pixels, so the next skip down can take over. Nor do we see concatenating beat adding,
# at <data value="unet/nuclei-all-skips-iou">79.3%</data> against <data value="unet/nuclei-added-iou">79.6%</data> on nuclei and <data value="unet/membranes-all-skips-iou">62.0%</data> against <data value="unet/membranes-added-iou">62.5%</data> on membranes. So with the weights matched,
# the two merges of [chapter 5](05-densenet.ipynb) score alike on nuclei. On membranes our three seeds vary
# too much to tell.
# <!-- leans on: top-skip-matters-most=inconclusive, adding-skips-suffices=inconclusive, unet/one-cut-costs-little, unet/merges-score-alike -->
#
# Scores hide things, so look at the masks as well.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
VARIANTS = {arm: trained(arm) for arm in ARMS}
VARIANTS["border weights"] = trained("all skips", border_weight=10)
masks = {name: mask_of(network) for name, network in VARIANTS.items()}


def draw_mask(name):
    scores = segmentation.mask_scores(masks[name], truth)
    return [
        f"On the whole held-out region: {scores['objects']} objects, specks included, where there are "
        f"{scores['true_objects']} nuclei; {scores['merged']} nuclei are merged with a neighbour.",
        Chart.photograph("The predicted mask", 0.6 * masks[name][None][VIEW]),
        mistakes("Its mistakes", masks[name]),
    ]


Explorer(
    draw_mask,
    name=Choice("Network", VARIANTS.keys(), "top cut"),
    caption="The networks trained on DSB 2018, seed 0, on the shipped image, which is not among their training "
    "images. Magenta is wrongly claimed, and yellow is missed. Switch between all skips and border weights, and watch "
    "the gaps.",
)

# %% [markdown]
# ### What the rest of the method adds

# %% jupyter={"source_hidden": true} tags=["hide-input"]
whole_nets = nuclei.where(**ARMS["all skips"])
merging = Chart("Border weights, on DSB 2018", x="Nuclei merged (%)", y="")
for w0 in (0, 10):
    runs = whole_nets.where(border_weight=w0)
    shares = measured(runs, "merged") / measured(runs, "true_objects")
    merging.row(f"w₀ = {w0}", 100 * shares, theme.CONCATENATED)

scarce = experiments.get("unet-augmentation").evidence()
more = Chart("Augmentation, on ISBI 2012", x="Membrane IoU (%)", y="")
for name, runs, view in (
    ("1 section, as it is", scarce.where(augment=False), "single"),
    ("turned and mirrored", scarce.where(augment=True, elastic=0), "single"),
    ("and deformed", scarce.where(elastic=3), "single"),
    ("and all 23 sections", membranes.where(**ARMS["all skips"]), "single"),
    ("and 4 test rotations", membranes.where(**ARMS["all skips"]), "rotated"),
):
    more.row(name, 100 * measured(runs, "background_iou", view), theme.CONCATENATED)
figure(
    merging,
    more,
    caption="U-Nets with all their skips, and three seeds. On the right, each row adds to the one above it.",
)

# %% [markdown]
# The border weights do their job: they cut the share of merged nuclei from <data value="unet/nuclei-all-skips-merged">17.5%</data> to <data value="unet/nuclei-weighted-merged">8.3%</data>, where the
# skips only take it from <data value="unet/nuclei-no-skips-merged">21.1%</data> to <data value="unet/nuclei-all-skips-merged">17.5%</data>. They are not free. A network that is punished tenfold for
# closing a gap grows shy of claiming pixels, as its mask above shows. The IoU falls from <data value="unet/nuclei-all-skips-iou">79.3%</data> to
# <data value="unet/nuclei-weighted-iou">74.1%</data>, and the Rand error rises from <data value="unet/nuclei-all-skips-rand-error">24%</data> to <data value="unet/nuclei-weighted-rand-error">39%</data>. Choose the loss for the score that you need.
# <!-- leans on: border-weights-separate=holds, unet/border-weights-have-a-price -->
#
# Augmentation, which the paper calls key, did not help here. With one labelled section, turning and
# mirroring gained nothing, and deformation lowered the IoU further, from <data value="unet/turned-iou">55.8%</data> to <data value="unet/deformed-iou">54.5%</data>. One likely
# reason is in the training error, which is still <data value="unet/unaugmented-train">6.2%</data> with no augmentation at all. Augmentation is a
# cure for memorising, and a network this small, trained this briefly, has hardly begun to memorise.
# Another is that our deformation, for the size of its tile, is nearly three times as strong as the
# paper's. Real data did help: 23 sections give <data value="unet/membranes-all-skips-iou">62.0%</data>. Averaging four rotations adds another <data value="unet/rotation-points">0.6</data>
# points, for four times the work. The ledger calls that negligible: its whole interval is under a point.
# <!-- leans on: elastic-deformation-helps=reversed, rotations-help=negligible, unet/turning-gains-nothing, unet/more-sections-help -->
#
# ### The sliding window
#
# The winner of the 2012 challenge on these membranes classified each pixel from a window around it,
# with an ordinary convolutional classifier (Ciresan et al., 2012). Ours has a 33×33 window.
# Neighbouring windows overlap almost entirely, so taking them one by one repeats nearly all the
# work. The same answers can be had in one pass, by spreading the kernels out in place of striding
# (Giusti et al., 2013), and that is how we trained it, on the same tiles as the U-Nets.

# %% tags=["timed"]
window, u = trained("sliding window"), trained("all skips")
tile = segmentation.standardised(image)[None, :, :96, :96]
methods = {
    "window by window": lambda: window.window_by_window(tile),
    "all windows in one pass": lambda: window(tile),
    "U-Net": lambda: u(tile),
}
rows, answers = [], {}
for name, method in methods.items():
    with torch.no_grad():
        answers[name] = method()
        seconds = timeit.timeit(method, number=1) / answers[name][0, 0].numel()
    rows.append(
        {"Method": name, "Seconds for a million pixels": f"{1e6 * seconds:.2f}"}
    )
assert_close(*list(answers.values())[:2], atol=1e-3, rtol=1e-3)
table(rows, caption="Measured just now on one small tile, with one thread.")

# %% [markdown]
# The U-Net is faster than the naive window by about two orders of magnitude, but most of that gain
# comes from labelling all pixels in one pass, which a window classifier can do too. On nuclei the
# window is nearly as accurate, with an IoU of <data value="unet/nuclei-sliding-window-iou">78.6%</data>. On membranes it is clearly worse, with a pixel
# error of <data value="unet/membranes-sliding-window-pixel-error">9.9%</data> against <data value="unet/membranes-all-skips-pixel-error">8.7%</data>. That comparison is not a matched one: the window does about twice the
# U-Net's multiply-adds for each pixel, with a seventh of its parameters and a narrower view.
# <!-- leans on: unet-beats-window=holds, unet/window-competes-on-nuclei -->
#
# ## Paper beside ours
#
# On the challenge's test set, the paper's U-Net had a warping error of 0.000353, against 0.000420 for the sliding
# window and 0.000355 for the runner-up. It led on that measure alone: the runner-up had the better Rand error, 0.0305
# against 0.0382, and the better pixel error. Those are whole systems, with their own augmentation and
# post-processing. They show that the U-Net is a good system, and cannot show why.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("06-unet"))

# %% [markdown]
# ## What the evidence does not show
#
# - **That the detail *cannot* pass through the bottleneck.** Ours has 64 channels for every 8×8 pixels,
#   exactly as many numbers as the image. Our network without skips evidently packs most of the outlines
#   into them, and might pack the rest with longer training. The paper's bottleneck is coarser, but also
#   far wider.
# - **How the paper's network behaves.** It has 256 times our parameters, a fourth level and no batch
#   normalisation. `skipnb run unet-skips --scale paper` defines the same comparison for it, for a GPU;
#   we have not run it.
# - **That the coarse levels matter.** These objects are small and can be recognised from close by,
#   which is why a 33-pixel window competes on nuclei. A task that needs a wide view would test the
#   other half of the design.
#   <!-- leans on: unet/window-competes-on-nuclei -->
# - **How the results vary with the images.** Our intervals are over seeds. Five neighbouring sections
#   of one specimen are a small test set.
#
# ## Your own images
#
# You need a folder of images, and a folder of masks with the same file names, apart from their endings.
# They may be PNG, JPEG or TIFF, grey or colour, of 8 or 16 bits, and of any sizes. A mask may hold 0
# and 1, 0 and 255, class numbers, or colours on black. So that this section runs as it stands, a folded
# cell makes such folders from the shipped image. Replace the three paths below it with yours.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
scratch = tempfile.TemporaryDirectory()
example = Path(scratch.name)
for name in ("images", "masks", "new"):
    (example / name).mkdir()


def save(values, name):
    Image.fromarray((255 * values).round().byte().numpy()).save(example / name)


for index, columns in enumerate(np.s_[:201, 201:400, 400:]):
    save(sample.train.images[0][0, :, columns], f"images/slide{index}.tif")
    save(sample.train.masks[0][:, columns].float(), f"masks/slide{index}.png")
save(image[0], "new/unseen.png")

# %%
images_dir = example / "images"
masks_dir = example / "masks"
new_dir = example / "new"  # images that have no masks yet

# %% [markdown]
# Read what the loader prints: it says which class each mask value became. If a file could mean two things, it stops
# and names the file. Then train, holding out the last fifth of the images. For real use, raise `epochs` to 20 or more.

# %%
pairs = datasets.load_segmentation(images_dir, masks_dir)
print(pairs)

torch.manual_seed(0)
model = models.unet(
    in_channels=pairs.channels,
    num_classes=pairs.num_classes,
    width=8,
    levels=3,
    padding="same",
    batch_norm=True,
    dropout=0,
)
recipe = training.Recipe(
    epochs=1,  # of 1,024 random tiles
    batch_size=8,
    tile=48,
    lr=0.3,
    schedule="one-cycle",
    augment=True,  # turn and mirror; leave out if your images have an "up"
    elastic=3,
)
curves = training.fit(model, pairs.hold_out(0.2), recipe)
print(f"Pixel error on the held-out images: {curves['test_error'][-1]:.1%}")

# %% [markdown]
# `write_masks` works tile by tile, so an image of 5,000×5,000 pixels needs little more memory than its own pixels. The
# [manual](book/manual/segmentation.md) has the details, and shows how to keep the trained network.

# %%
out_dir = Path(new_dir, "predicted")
written = segmentation.write_masks(model, new_dir, out_dir, overwrite=True)
figure(
    Chart.photograph(
        written[0].name, datasets.read_image(written[0])[:, :600, :600].gt(0).float()
    ),
    caption="The first mask that was written, or its top left corner.",
)

# %% [markdown]
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/06-unet.ipynb).
#
# **1. Derive, then code.** Return the output's side for an unpadded U-Net with `levels` poolings, given a `side` that
# it accepts. Find a closed form.


# %%
def output_side(side, levels):
    return ...


check(output_side)

# %% [markdown]
# **2. Code.** Return the IoU of two Boolean masks. Slides without a single nucleus do occur, and one
# NaN spoils a mean, so give two empty masks the score 1.


# %%
def iou(a, b):
    return ...


check(iou)

# %% [markdown]
# **3. Derive.** A round nucleus of radius $r$ is predicted one pixel too large all round. What is its IoU at $r = 5$
# and at $r = 50$? What does that say about comparing IoUs across data sets, and about where skips will matter most?
#
# **4. Derive.** With tiles of input side $s$, the paper's network reads $s^2/(s - 184)^2$ pixels for each that it labels.
# Find that ratio at 252, 572 and 1,020. Why did the authors prefer one large tile to a batch of small ones?
#
# **5. Experiment.** Take the trained U-Net with all its skips, and replace one skip at a time by its channels' means,
# *without retraining*. Compare the IoUs with those of the networks that were trained without that skip. Which question
# does each experiment answer?
#
# ## References
#
# The network and its method are from Ronneberger, Fischer and Brox (2015), the sliding window from Ciresan et al.
# (2012) and its fast form from Giusti et al. (2013), and warping error from Jain et al. (2010). The nuclei are from
# Caicedo et al. (2019), and the membranes from Cardona et al. (2010). Details are in the
# [references](book/references.md).
