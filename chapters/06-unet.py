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
# answer one about every pixel: is this part of a cell? The picture of the answers is a *mask*.
# A good mask takes a wide view, to know *what* is there, and a sharp one, to know *where* it ends.
# Pooling buys the first by giving up the second. The U-Net (Ronneberger, Fischer and Brox, 2015) keeps both:
# its shortcuts, here called *skips*, carry the fine detail around the pooled part of the network.
#
# By the end you will have written a U-Net, trained it on a real micrograph, and learned to score
# its masks. First, see what the skips are for. Move the slider, and the objects become fewer pixels across.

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
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageColor
from scipy import ndimage
from skipnb import datasets, experiments, models, probes, segmentation, training
from skipnb.exercises import check
from skipnb.experiments.unet import ARMS
from skipnb.experiments.unet_studies import KEPT
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    figure,
    ledger,
    table,
    theme,
    u_diagram,
)
from torch import nn
from torch.nn.functional import avg_pool2d, grid_sample, interpolate, max_pool2d, pad
from torch.testing import assert_close

torch.set_num_threads(1)
sample = datasets.load_splits("nuclei-sample")
(image,), (truth,) = sample.test.images, sample.test.masks
nuclei = experiments.get("unet-nuclei").evidence()


def trained(arm, w0=0):
    return nuclei.where(**ARMS[arm], border_weight=w0, seed=0)[0].model()


def shown(title, picture):
    """The middle of a picture at full brightness, enlarged so that its pixels stay sharp."""
    width = picture.shape[-1]
    middle = picture[None, :, :, width // 4 : 3 * width // 4].float()
    middle = middle / middle.max().clamp(min=1e-6)
    return Chart.photograph(title, interpolate(middle, (192, 256))[0])


def mistakes(title, mask, true):
    colours = "black", theme.WRONG, theme.MISSED, theme.NEUTRAL
    palette = torch.tensor([ImageColor.getrgb(colour) for colour in colours]) / 255
    return shown(title, palette[mask + 2 * true].permute(2, 0, 1))


def draw_shrunk(factor):
    small = avg_pool2d(image, factor)
    true = (avg_pool2d(truth[None].float(), factor)[0] > 0.5).long()
    panels = [shown("The image", small), shown("The true mask", true[None])]
    for title, arm in (("With skips", "all skips"), ("Without", "no skips")):
        mask = segmentation.predict(trained(arm), small, tile=512).argmax(0)
        iou = segmentation.mask_scores(mask, true)["iou"]
        panels.append(mistakes(f"{title}: overlap {iou:.0%}", mask, true))
    return panels


Explorer(
    draw_shrunk,
    factor=Slider("Shrink the image by", (1, 2, 3, 4), 1),
    caption="Stained cell nuclei, and the masks from two networks of equal size, each trained once on other "
    "images. Grey is nucleus, rightly found; magenta is wrongly claimed; yellow is missed. The panels show the middle half of the picture, "
    "and the overlap with the true mask is measured on all of it. Image and labels: Caicedo et al. (2019).",
)

# %% [markdown]
# At full size, both networks find the nuclei, and their mistakes lie along the edges. Now shrink the
# image. The network with skips still traces most of the outlines. The one without still knows roughly where
# the nuclei are, but paints blobs over them. **The skips supply fine detail.** (Neither network
# was trained on nuclei so small, so take this as a picture of the idea. Later we test whether skips help, though not how that depends on size.)
#
# ## What pooling loses
#
# Take one row of eight pixels, with 1 for a nucleus. Max-pooling keeps the larger of each pair.
#
# | | Row | Pooled |
# |---|---|---|
# | one nucleus | `0 0 1 1 1 1 1 0` | `0 1 1 1` |
# | two nuclei | `0 0 1 1 0 1 1 1` | `0 1 1 1` |
#
# The two rows have become the same. No later layer, however clever, can tell from the pooled row
# whether there was a gap, or just where the right edge lay.
#
# Why pool at all? Because a 3×3 convolution widens a pixel's view by only 2 pixels. After three
# poolings, the same convolution widens it by 16, and runs on a 64th as many pixels. A network needs that
# wide view to tell a dark membrane between cells from a dark speck inside one.
#
# There are two ways to get the detail back. A network can spend channels on it, say one for "the left
# pixel was on" and one for the right, and pass them through every layer below. Or it can *keep the row as it
# was before pooling*, and look at it again on the way out. That is a skip.
#
# ## The U

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    u_diagram(
        models.unet(width=8, levels=3, padding="same"), (1, 64, 64), "A small U-Net"
    ),
    caption="Each box is two 3×3 convolutions, and shows the channels × height × width that it puts out. "
    "Follow the black arrows down and up again. Then see how each blue skip joins two maps of the same size, which the box on its right "
    "concatenates. The last arrow is a 1×1 convolution.",
)

# %% [markdown]
# - The *encoder*, on the left, is an ordinary convolutional network. At each *level* it pools by 2 and doubles
#   the channels.
# - The *bottleneck* is the coarsest level. The word here means few pixels, not the few channels of
#   [chapter 4](04-bottlenecks.ipynb).
# - The *decoder*, on the right, enlarges the map with an *up-convolution*, which turns each pixel into a learned
#   2×2 patch. Then it concatenates the *skip*, the encoder's map of the same level, and convolves the two together.
# - A last 1×1 convolution gives each pixel a logit for each class. The loss is the usual cross-entropy, averaged
#   over the pixels.
#
# ### Build it
#
# The skips are a stack: push on the way down, and pop on the way up.


# %%
def two_convs(inputs, outputs):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class UNet(nn.Module):
    def __init__(self, channels=1, classes=2, width=8, levels=3):
        super().__init__()
        down = [width * 2**level for level in range(levels)]  # 8, 16, 32
        up = down[::-1]
        self.stem = two_convs(channels, width)
        self.encoders = nn.ModuleList(two_convs(c, 2 * c) for c in down)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(2 * c, c, 2, stride=2) for c in up)
        self.decoders = nn.ModuleList(two_convs(2 * c, c) for c in up)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x):
        x, skips = self.stem(x), []
        for encode in self.encoders:
            skips.append(x)
            x = encode(max_pool2d(x, 2))  # (N, c, H, W) -> (N, 2c, H/2, W/2)
        for up, decode in zip(self.ups, self.decoders, strict=True):
            x = torch.cat([skips.pop(), up(x)], dim=1)  # c channels from each
            x = decode(x)  # (N, 2c, H, W) -> (N, c, H, W)
        return self.head(x)  # (N, classes, H, W)


print(f"{probes.count_parameters(UNet()):,} parameters")
print("64×64 in, and out:", tuple(UNet()(torch.randn(1, 1, 64, 64)).shape))

# %% [markdown]
# No layer depends on the image's size. So we can train on small random squares, called *tiles*, and
# then segment a whole image. There is one trap: a side of 33 pools to 16 and comes back as 32, and the
# concatenation fails. With three levels below the top, and so three poolings, the sides must be multiples of 8. `segmentation.predict` sees to that.
#
# ### Train it
#
# We have one labelled image. We train on its top 320 rows, and hold out the bottom 192.
# `training.fit` is the loop of [chapter 1](01-degradation.ipynb), with tiles for examples.
#
# > **Predict, then run.** A classifier needs thousands of labelled images. Can part of one image be
# > enough here? How many labels does it hold?

# %%
recipe = training.Recipe(
    epochs=1,  # of 1,024 random tiles
    batch_size=8,
    tile=48,
    lr=0.3,
    schedule="one-cycle",
    augment=True,  # turn and mirror each tile
)
torch.manual_seed(0)
unet = UNet()
curves = training.fit(unet, sample, recipe)
predicted = segmentation.predict(unet, image).argmax(0)  # (classes, H, W) -> (H, W)

print(f"Held-out pixels wrong: {curves['test_error'][-1]:.1%}")
print(f"By answering 'background' everywhere: {truth.float().mean():.1%}")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    shown("The middle of the held-out image", image),
    mistakes("Your U-Net's mask", predicted, truth),
    caption="After 128 steps. Grey is nucleus, rightly found; magenta is wrongly claimed; yellow is missed.",
)

# %% [markdown]
# It is enough for the rest of this picture, because every pixel is an example. The training part holds 163,840 labels,
# though neighbours are much alike. Another slide might need more.
# Now look inside. These are the maps that your encoder hands to the decoder.

# %%
with torch.no_grad():
    maps = [unet.stem(segmentation.standardised(image)[None])]
    for encoder in unet.encoders:
        maps.append(encoder(max_pool2d(maps[-1], 2)))
print(*(tuple(m.shape[1:]) for m in maps), sep=" → ")


# %%
def draw_maps(level):
    (channels,) = maps[level]
    liveliest = channels.std((1, 2)).argsort(descending=True)[:2].tolist()
    return [
        shown(f"Channel {c + 1} of {len(channels)}", channels[[c]]) for c in liveliest
    ]


PLACES = {"top skip": 0, "middle skip": 1, "lowest skip": 2, "bottleneck": 3}
Explorer(
    draw_maps,
    level=Choice("Map", PLACES),
    caption="The two channels that vary most, for the middle half of the held-out image. Go from the top skip to the bottleneck, and "
    "watch the outlines go. There, a whole nucleus is about three pixels wide.",
)

# %% [markdown]
# ### The same block, nested
#
# Cover the top row of the U with your hand, and what is left is a smaller U. So each level is the book's
# usual block. Its shortcut is the skip, its merge is [DenseNet's](05-densenet.ipynb) concatenation, and its
# branch is *everything below it*:
#
# $$U_l(x) = \mathrm{decode}\Big(\big[\,x,\ \ \mathrm{up}\big(U_{l+1}(\mathrm{encode}(\mathrm{pool}(x)))\big)\big]\Big).$$
#
# A ResNet chains its blocks, and a U-Net nests them. The purpose differs too. A plain block *could* keep
# all of its input, so a ResNet's shortcut only makes that easy. A U-Net's branch throws away three pixels in
# four, and the skip supplies what is gone.
#
# Here is the paper's own network, written that way. It has four levels below the top, dropout at the bottom, and no batch norm. Its
# convolutions have no padding, so each loses a pixel on every side. The skip therefore arrives
# larger than the map that it joins, and is cropped.


# %%
def unpadded(inputs, outputs):
    first, second = nn.Conv2d(inputs, outputs, 3), nn.Conv2d(outputs, outputs, 3)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


class Level(nn.Module):
    def __init__(self, c, below):
        super().__init__()
        self.encode = unpadded(c, 2 * c)
        self.inner = Level(2 * c, below - 1) if below > 1 else nn.Dropout(0.5)
        self.up = nn.ConvTranspose2d(2 * c, c, 2, stride=2)
        self.decode = unpadded(2 * c, c)

    def forward(self, x):
        y = self.up(self.inner(self.encode(max_pool2d(x, 2))))
        lost = (x.shape[-1] - y.shape[-1]) // 2
        return self.decode(torch.cat([x[..., lost:-lost, lost:-lost], y], dim=1))


def papers_unet(width):
    return nn.Sequential(unpadded(1, width), Level(width, 4), nn.Conv2d(width, 2, 1))


ours, theirs = papers_unet(4).eval(), models.unet(width=4).eval()
weights = nn.utils.parameters_to_vector(theirs.parameters())
nn.utils.vector_to_parameters(weights, ours.parameters())
x = torch.randn(1, 1, 204, 204)
assert_close(ours(x), theirs(x))

with torch.device("meta"):
    full = papers_unet(64)
    side = full(torch.empty(1, 1, 572, 572)).shape[-1]
size = probes.count_parameters(full)
print(f"It agrees with skipnb's. At full width: {size:,} parameters, 572 → {side}.")

# %% [markdown]
# > **Predict, then look.** The paper's 572 pixels in give 388 out. How many does an input of 188
# > give? Does the shrinkage depend on the size of the input, or on the number of levels?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_sizes(side, levels):
    with torch.device("meta"):
        network = models.unet(levels=levels)
        out = network(torch.empty(1, 1, side, side)).shape[-1]
    title = f"{side} pixels in and {out} out: {(side - out) // 2} lost on each side"
    return u_diagram(network, (1, side, side), title)


Explorer(
    draw_sizes,
    side=Slider("Input side", (188, 252, 572, 1020), 572),
    levels=Slider("Levels below the top", (1, 2, 3, 4), 4),
    caption="At 572 and four levels, this is the paper's network. Each skip shows the pixels that are cropped "
    "from each of its sides. The box that it enters then loses two more.",
)

# %% [markdown]
# The shrinkage depends only on the levels. Each box loses two pixels on each side, and every pooling above it doubles their worth.
# With four levels, the way down costs $2\,(1 + 2 + 4 + 8) = 30$, the bottom 32, and the way up 30 more: 92 in all. In return, every output is computed from real pixels alone, with no
# padding. Most U-Nets today pad, as yours does.
#
# ## Scoring a mask
#
# Some scores count pixels. Others count *objects*, the connected parts of a mask.
#
# - **Pixel error** is the share of pixels with the wrong class. Where objects are rare, answering "background"
#   everywhere scores well.
# - **IoU**, intersection over union, is the area that both masks give to a class, divided by the area that
#   either does. It is the "overlap" of the first figure.
# - **Rand error** looks at pairs of pixels. A pair that shares an object in one mask should share one in the
#   other. Merging or splitting large objects spoils many pairs. (We use scikit-image's form, which sees only the true
#   objects' pixels, and treats all that were missed as one more object.)
# - **Warping error** (Jain et al., 2010) forgives a misplaced edge altogether. It moves the true mask towards the
#   prediction, one pixel at a time, but never merges, splits, makes or removes an object or a hole. Then it counts the
#   pixels that still differ.
#
# Try warping by hand, on one row. The truth is `1 1 0 1 1`. Against the prediction `1 1 1 0 1`, widen the gap to
# the right, then close it from the left: nothing differs. Against `1 1 1 1 1`, the gap may not be closed, so one pixel
# stays wrong. The first prediction has more wrong pixels, but only the second miscounts the nuclei.
#
# For the Rand error, take that second prediction. It joins the four true pixels in six pairs, of which two are right: its
# *precision* is $P = 2/6$. It keeps both true pairs together: its *recall* is $R = 1$. The error is $1 - 2PR/(P + R) = 1/2$.
#
# The same happens on a real mask, spoiled on purpose.

# %%
true = truth.numpy() > 0
spoiled = {
    "the truth": true,
    "shifted by a pixel": ndimage.shift(true, (0, 1), order=0, mode="nearest"),
    "narrow gaps filled": true | ndimage.binary_closing(true, iterations=2),
}
rows = []
for name, mask in spoiled.items():
    scores = segmentation.mask_scores(mask, true)
    rows.append(
        {
            "Mask": name,
            "Pixel error": f"{scores['pixel_error']:.1%}",
            "IoU": f"{scores['iou']:.1%}",
            "Rand error": f"{scores['rand_error']:.1%}",
            "Warping error": f"{segmentation.warping_error(mask, true):.3%}",
            "Objects": scores["objects"],
        }
    )
table(rows)

# %% [markdown]
# By pixel error and IoU, the shift is the worse mistake. By Rand and warping error, filling the gaps is,
# and a biologist who counts cells would agree. **Choose the score for what the mask will be used for.**
#
# ## What the U-Net achieved
#
# The paper entered two contests. In the first, the *ISBI 2012* challenge, the task is to trace the thin membranes between
# nerve cells in electron micrographs, from 30 training images. Entries were ranked by warping error, and the U-Net came first.
#
# | Entry (the paper's Table 1; the challenge's test set, March 2015) | Warping error | Rand error | Pixel error |
# |---|--:|--:|--:|
# | U-Net, averaged over seven rotations | **0.000353** | 0.0382 | 0.0611 |
# | The runner-up, DIVE-SCI | 0.000355 | **0.0305** | **0.0584** |
# | A sliding window, the winner of 2012 | 0.000420 | 0.0504 | 0.0613 |
#
# That was a narrow win, on one score of three. The second contest, the *cell tracking challenge* of 2015,
# was not close. Its task is to outline living cells under a light microscope.
#
# | Data set (the paper's Table 2) | Training images | U-Net's IoU | Runner-up's IoU |
# |---|--:|--:|--:|
# | PhC-U373: brain tumour cells | 35 | **92.0%** | 83% |
# | DIC-HeLa: cervical cancer cells | 20 | **77.6%** | 46% |
#
# One design, trained from scratch on a few dozen images each time, had won on very different tasks. It became the standard
# for segmenting medical images, and later the usual network inside image diffusion models.
#
# ## What the skips are worth
#
# Those contests compare whole systems. The paper never trains its network without skips, but others have
# tested the idea. The U-Net grew out of the *fully convolutional network* of Long, Shelhamer and Darrell (2015). On
# everyday photographs (PASCAL VOC 2011, validation images), one skip raised its mean IoU from 59.4% to 62.4%, and a second
# added a little more. Drozdzal et al. (2016) found that a very deep network for membranes does best with both kinds
# of shortcut: a U-Net's long ones, and a ResNet's short ones.
#
# We can run the test ourselves, but it needs care. Removing a skip also removes the weights that read it, and a smaller network
# might lose for that reason alone. With a skip, the decoder's convolutions go from $2c$ channels to $c$ to $c$, which takes
# $9(2c^2 + c^2) = 27c^2$ weights. Without one, we go from $c$ to $1.5c$ to $c$, which is $27c^2$ again.
# So every U-Net below has the same multiply-adds, and the size of the one that you built.
#
# There are two data sets. *DSB 2018* has nuclei like those above; we train on 120 images and test on 30. *ISBI 2012* has the
# paper's membranes. Its 30 sections are consecutive slices that look much alike, so we train on the first 23, leave out
# two, and test on the last five.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
STUDIES = {
    "Nuclei": experiments.get("unet-one-skip-nuclei").evidence(),
    "Membranes": experiments.get("unet-one-skip").evidence(),
}
COLOURS = {"all skips": "concat", "no skips": "none"}


def measured(runs, score):
    return np.array([run.measured["masks"]["single"][score] for run in runs])


def draw_scores(score):
    label = (
        "IoU (%), higher is better" if score == "iou" else "Error (%), lower is better"
    )
    charts = [Chart(title, x=label, y="") for title in STUDIES]
    for chart, runs in zip(charts, STUDIES.values(), strict=True):
        # In ISBI 2012 the objects are the cells, so the membranes are the background.
        name = (
            "background_iou" if (chart.title, score) == ("Membranes", "iou") else score
        )
        for arm, cut in KEPT.items():
            values = 100 * measured(runs.where(cut=cut), name)
            chart.row(arm, values, theme.colour(COLOURS.get(arm, "")))
    return charts


SCORES = {"IoU": "iou", "Rand error": "rand_error", "pixel error": "pixel_error"}
Explorer(
    draw_scores,
    score=Choice("Score", SCORES),
    caption="Compare the top row with the bottom one first. Each grey row was trained with just one of the three "
    "skips. A dot is a seed: 1,024 steps of eight 64×64 tiles, turned, mirrored and deformed. Scores are means "
    "over the held-out images.",
)

# %% [markdown]
# On nuclei, the skips raise the IoU from <data value="unet/nuclei-no-skips-iou">76.1%</data> to <data value="unet/nuclei-all-skips-iou">79.8%</data>, and they gain in every seed.
# <!-- leans on: skips-find-nuclei=holds, unet/skips-gain-in-every-seed -->
#
# Switch to the Rand error: the skips lower it from <data value="unet/nuclei-no-skips-rand-error">33.6%</data> to
# <data value="unet/nuclei-all-skips-rand-error">25.0%</data>. Part of that is better edges, and part is that fewer nuclei run together:
# <data value="unet/nuclei-all-skips-merged">17.0%</data> are merged with another, against <data value="unet/nuclei-no-skips-merged">19.4%</data>. The pixel error moves by only a tenth of a point. It is a share of
# the whole image, so it barely notices small nuclei and thin gaps.
# <!-- leans on: unet/skips-lower-nuclei-rand-error, unet/pixel-error-moves-a-tenth -->
#
# **One fine skip is nearly enough.** The top skip alone does about as well as all three, and so does the middle one. The lowest has
# already lost some detail to two poolings, and it recovers only part of the gain.
# <!-- leans on: top-skip-matters-most=holds, unet/one-fine-skip-suffices -->
#
# On membranes the skips help too, but less: from <data value="unet/membranes-no-skips-iou">61.0%</data> to <data value="unet/membranes-all-skips-iou">62.8%</data>. There the IoU scores the membranes, and the Rand error the cells between them. The pixel error is lower with skips in every seed. But the seeds differ
# too much for us to rank the single skips, or to see a gain in the Rand or the warping error.
# <!-- leans on: skips-find-membranes=holds, unet/skips-lower-membrane-pixel-error, top-skip-beats-lowest=inconclusive, skips-lower-rand-error=inconclusive, skips-lower-warping-error=inconclusive -->
#
# Must a skip be concatenated? A U-Net of the same size that *adds* its skips, as a ResNet would, scores <data value="unet/membranes-add-iou">62.7%</data> on membranes, against
# <data value="unet/membranes-concat-iou">63.2%</data>. These are means of ten seeds, four more than above, and they cannot tell the two apart.
# <!-- leans on: concatenating-beats-adding=inconclusive -->
#
# ## The rest of the method
#
# The paper's success was not the network's alone. Three more ideas are worth taking from it.
#
# ### Weight the gaps
#
# Two touching nuclei are told apart by a thin line of background. Missing it costs a handful of pixels, which
# the loss hardly notices, and turns two objects into one. So the paper weights each pixel's cross-entropy by
#
# $$w = w_c + w_0 \exp\Big(-\frac{(d_1 + d_2)^2}{2\sigma^2}\Big).$$
#
# Here $d_1$ and $d_2$ are the distances to the nearest object and the second nearest, so their sum is the width of
# the gap in which the pixel lies. The term $w_c$ evens out the classes. We keep it at 1, to test the second term alone, and
# apply that term only to the background. Our masks have a gap cut wherever two labelled nuclei touch.


# %%
def border_weights(mask, w0, sigma):
    objects, count = ndimage.label(mask)
    distances = [ndimage.distance_transform_edt(objects != n + 1) for n in range(count)]
    d1, d2 = np.sort(distances, axis=0)[:2]
    return 1 + (objects == 0) * w0 * np.exp(-((d1 + d2) ** 2) / (2 * sigma**2))


crowd = truth[75:171, 120:216]
expected = segmentation.weight_map(crowd, w0=10, sigma=5, balance=False)
assert np.allclose(border_weights(crowd, 10, 5), expected, atol=1e-3)
print("It agrees with skipnb's weight map.")


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_weights(w0, sigma):
    weights = border_weights(crowd, w0, sigma).round(1)
    chart = Chart("The weight of each pixel", x="", y="")
    return [
        Chart.photograph("The mask", crowd[None]),
        chart.heatmap(weights, "Weight", span=(0, 21)).without_axes(),
    ]


Explorer(
    draw_weights,
    w0=Slider("w₀", (0, 5, 10, 20), 10),
    sigma=Slider("σ (pixels)", (2, 5, 10), 5),
    caption="The paper's values are 10 and 5. There, an edge that faces open background gets almost nothing extra. "
    "Only the gaps light up, and σ sets how wide a gap still counts.",
)

# %% [markdown]
# > **Predict, then look.** Closing a gap now costs up to eleven times as much as missing a pixel of a nucleus.
# > What will the network do when it is unsure?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
by_weight = {
    w0: segmentation.predict(trained("all skips", w0), image) for w0 in (0, 10)
}
figure(
    *(mistakes(f"w₀ = {w0}", p.argmax(0), truth) for w0, p in by_weight.items()),
    caption="Two U-Nets trained on DSB 2018, without border weights and with them. Magenta is wrongly claimed, and yellow is missed. "
    "The magenta bridges between neighbours shrink or go, and the yellow grows.",
)

# %% [markdown]
# It answers "background". That keeps neighbours apart. Over six seeds, the share of held-out nuclei that are merged with
# another falls from <data value="unet/nuclei-all-skips-merged">17.0%</data> to <data value="unet/nuclei-weighted-merged">7.2%</data>.
#
# It also eats holes in the nuclei, probably because a dark streak inside one looks like a gap. It splits a few, and the IoU falls from <data value="unet/nuclei-all-skips-iou">79.8%</data> to <data value="unet/nuclei-weighted-iou">75.2%</data>. So the weights are a
# trade, at least for a network as small and as briefly trained as ours. Take it if you count cells, and not if you measure their areas.
# <!-- leans on: border-weights-separate=holds, border-weights-cost-iou=holds, border-weights-split=holds -->
#
# ### Deform the images
#
# With 30 images, a large network can learn them by heart. But a gently squashed cell is still a plausible cell, so we
# can make as many as we like. This is *elastic deformation*. Draw a random shift for each
# point of a coarse 3×3 grid, interpolate it smoothly to every pixel, and fetch each pixel from its shifted
# position. The mask must move with the image, and be fetched from the *nearest* pixel: halfway between class
# 0 and class 2 is not class 1.


# %%
def deform(picture, coarse, mode):
    side = picture.shape[-1]
    shifts = interpolate(coarse, (side, side), mode="bicubic", align_corners=True)
    steps = torch.arange(side).float()
    rows, columns = torch.stack(torch.meshgrid(steps, steps, indexing="ij")) + shifts[0]
    grid = torch.stack([columns, rows], dim=-1) * 2 / (side - 1) - 1  # from −1 to 1
    return grid_sample(
        picture[None], grid[None], mode, "reflection", align_corners=True
    )[0]


# %% jupyter={"source_hidden": true} tags=["hide-input"]
patch, patch_mask = image[:, 30:158, 190:318], truth[None, 30:158, 190:318].float()
ruled = patch / patch.max()
ruled[:, 8::16] = ruled[:, :, 8::16] = 0.7


def draw_deformation(spread, seed):
    coarse = torch.randn(1, 2, 3, 3, generator=torch.Generator().manual_seed(seed))
    return [
        Chart.photograph(
            "The image, ruled", deform(ruled, spread * coarse, "bilinear")
        ),
        Chart.photograph("Its mask", deform(patch_mask, spread * coarse, "nearest")),
    ]


Explorer(
    draw_deformation,
    spread=Slider("Standard deviation (pixels)", (0, 6, 10, 20), 10),
    seed=Choice("Draw", {"first": 0, "second": 1, "third": 2}),
    caption="A 128-pixel patch. The rules bend and the mask follows, yet the nuclei still look like nuclei. Beyond its edges the "
    "patch is mirrored. The paper uses 10 "
    "pixels on tiles of 572, which is far gentler than 10 here. Our runs use 3 on tiles of 64, which is like 6 here.",
)

# %% [markdown]
# The authors call this the key to learning from so few images, though they show no run without it.
# Like any cure for overfitting, it can help only a network that overfits. So we made one overfit, by training it on a single section of
# membranes. It got <data value="unet/scarce-train">2.7%</data> of its training pixels wrong, and <data value="unet/scarce-test">9.7%</data> of the held-out ones.
#
# Turning and deforming the tiles closed much of that gap, but only by raising the training error. The membranes' held-out IoU was
# <data value="unet/scarce-none-iou">57.2%</data> without them and <data value="unet/scarce-deformed-iou">53.9%</data> with them, which six seeds cannot tell apart. Perhaps one section already shows membranes at
# every angle and in many shapes. Deformation may earn its keep on whole cells, which we did not try. So this is no case against augmentation, which remains standard where labelled images are few.
# <!-- leans on: augmentation-helps-unet=inconclusive, elastic-deformation-helps=inconclusive, unet/augmenting-only-raises-training-error -->
#
# ### Overlap the tiles
#
# A micrograph may be too large to pass through the network whole. Cutting it into tiles that merely
# *abut* would leave seams, since a pixel at a tile's edge lacks its context. Instead, let the
# *outputs* abut, and let each input reach 92 pixels beyond its output on every side. Beyond the
# image's edge there is no context to be had, so mirror the image there.
#
# One more condition is easy to miss. Pooling has a grid, so shifting the input by one pixel changes the
# answer. With four levels, tiles must start a multiple of 16 pixels apart, even if their outputs then overlap a little. For
# a network without padding, like the paper's, tiling is then exact.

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
# The paper also turns each test image, segments it, turns the answer back, and averages. These are the ten crops of
# [chapter 4](04-bottlenecks.ipynb) again. `predict(..., rotations=True)` does it with the four quarter turns.
#
# ### What it replaced
#
# The *sliding window* that won in 2012 was an ordinary classifier (Ciresan et al., 2012). It looked at a window around
# one pixel, named that pixel's class, and moved on. Neighbouring windows overlap almost entirely, so nearly all of that work
# is repeated. The same answers can be had in one pass (Giusti et al., 2013). Count the work for a small one, which takes a window of 33×33
# through four convolutions, with a pooling after each of the first three:

# %%
window = trained("sliding window")
first, second, third, fourth = (block.branch[0].weight for block in window.body)
# A lone window's four convolutions are applied at 30², 12², 4² and 1 places.
alone = 900 * first.numel() + 144 * second.numel() + 16 * third.numel() + fourth.numel()
work = {
    "window by window": alone + window.head.weight.numel(),
    "all windows in one pass": probes.count_macs(window, (1, 1, 544, 544)) / 512**2,
    "your U-Net": probes.count_macs(unet, (1, 1, 512, 512)) / 512**2,
}
table([{"Method": k, "Multiply-adds a pixel": f"{v:,.0f}"} for k, v in work.items()])

# %% [markdown]
# Most of the saving comes from labelling all the pixels in one pass. The U-Net's own advantage is the view. It does its
# wide looking on coarse maps, where looking is cheap, so it sees about three times as far as the window's 33 pixels,
# for half the work of the one-pass row.
#
# To race them fairly, we narrowed the window until a training step did only a little more work than the U-Net's, and chose each one's learning rate on
# validation sections. On our membranes, the window then gets <data value="unet/window-pixel-error">9.5%</data> of the pixels wrong, and the U-Net <data value="unet/rival-pixel-error">8.4%</data>.
# <!-- leans on: unet-beats-window=holds, unet/one-rate-suits-both -->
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
# and names the file. Then train, holding out the last fifth of the images. For real use, raise the recipe's `epochs` to 20 or more,
# and leave out `augment` if your images have an "up".

# %%
pairs = datasets.load_segmentation(images_dir, masks_dir)
print(pairs)

torch.manual_seed(0)
model = UNet(channels=pairs.channels, classes=pairs.num_classes)
history = training.fit(model, pairs.hold_out(0.2), recipe)
print(f"Pixel error on the held-out images: {history['test_error'][-1]:.1%}")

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
# ## What the evidence shows, and what it does not

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("06-unet"))

# %% [markdown]
# - **Skips are not the only way to keep detail.** Our bottleneck has 64 channels for every 8×8 pixels, exactly as many numbers as the
#   image. A network without skips learns to pack much of the outlines into them, and might pack more with longer training.
# - **Our networks are small.** The paper's has 256 times the parameters, and no batch norm.
#   `skipnb run unet-skips --scale paper` cuts its skips, on a GPU. We have not run it.
# - **Our scores cannot be ranked against the paper's.** We test on other sections than the challenge did, and its scoring
#   differs in detail. Our intervals are over seeds, and five neighbouring sections of one specimen are a small test set.
#
# ## What to remember
#
# 1. **Pooling tells *what*, and loses *where*.** A U-Net's skips hand the decoder each map as it was before pooling.
#    They sharpen edges, so expect them to matter most for small objects.
# 2. **A U-Net is the usual block, nested.** Each branch is a smaller U. Its skips supply lost detail, where a ResNet's
#    shortcuts ease training, so a network can use both.
# 3. **Every pixel is an example.** That is why a few dozen training images can be enough. The paper also deforms them.
# 4. **Pixels and objects are different goals.** One wrong pixel can merge two cells. Choose the score, and the loss's
#    weights, for the one that you need.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>What do a U-Net's skips carry that its lowest level has lost?</summary>
# <p>Position: the fine detail that pooling threw away.</p></details>
#
# <details class="skipnb-question"><summary>Where will a U-Net miss its skips more: on small nuclei, or on large organs?</summary>
# <p>On small nuclei. Skips sharpen edges, and a small object is mostly edge.</p></details>
#
# <details class="skipnb-question"><summary>A mask is right in all but a few pixels. Can its count of cells be badly wrong?</summary>
# <p>Yes. One pixel can join two cells into one.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-06-unet.ipynb).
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
# Return the IoU for any `radius`.


# %%
def grown_iou(radius):
    return ...


check(grown_iou)

# %% [markdown]
# **4. Derive.** With tiles of input side $s$, the paper's network reads $s^2/(s - 184)^2$ pixels for each that it labels.
# Find that ratio at 252, 572 and 1,020. Why did the authors prefer one large tile to a batch of small ones?
# Return the ratio for any `side`.


# %%
def read_ratio(side):
    return ...


check(read_ratio)

# %% [markdown]
# **5. Experiment.** Take the trained U-Net with all its skips, and replace one skip at a time by its channels' means,
# *without retraining*. Compare the IoUs with those of the networks that were trained without that skip. The experiment `unet-nuclei`
# has them all. Which question does each comparison answer?
#
# **6. Code and experiment.** Change your `UNet` so that it *adds* each skip, as a ResNet would. Which layers change shape? Train
# it with the same recipe. Then show that the concatenating network could compute anything that the adding one can.
# For the check, return a new, untrained one.


# %%
def adding_unet(channels, classes, levels):
    return ...


check(adding_unet)

# %% [markdown]
# ## References
#
# The network and its method are from Ronneberger, Fischer and Brox (2015). Other tests of long skips are by Long, Shelhamer and
# Darrell (2015) and Drozdzal et al. (2016). The sliding window is from Ciresan et al.
# (2012) and its fast form from Giusti et al. (2013), and warping error from Jain et al. (2010). The nuclei are from
# Caicedo et al. (2019), and the membranes from Cardona et al. (2010). Details are in the
# [references](book/references.md).
