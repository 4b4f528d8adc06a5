# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: U-Net
#
# The exercises are at the end of [chapter 6](../../chapters/06-unet.ipynb).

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
import torch
from skipnb import datasets, experiments, models, segmentation, training
from skipnb.exercises import check
from skipnb.views import table
from torch import nn
from torch.nn.functional import max_pool2d

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The output's side
#
# Two convolutions take 4 pixels off a side. At level $l$, counted from 0, each is worth $2^l$ pixels of the input. Levels
# $0$ to $L - 1$ are visited twice, and the bottom once:
#
# $$2 \cdot 4\,(2^L - 1) + 4 \cdot 2^L = 12 \cdot 2^L - 8,$$
#
# which is 184 for $L = 4$.


# %%
def output_side(side, levels):
    return side - (12 * 2**levels - 8)


check(output_side)

# %% [markdown]
# ## 2. IoU
#
# To find nothing where there is nothing is a perfect answer. Mind the side effect: on an empty slide, a single wrong pixel
# takes the score from 1 to 0.


# %%
def iou(a, b):
    union = (a | b).sum()
    return (a & b).sum() / union if union else 1.0


check(iou)

# %% [markdown]
# ## 3. One pixel too large
#
# The IoU is $r^2/(r+1)^2 \approx 1 - 2/r$: 69% at $r = 5$, and 96% at $r = 50$. The same skill at edges earns very different
# scores, so IoUs from data sets with objects of different sizes cannot be compared. And since what skips improve is the edge,
# they matter most where objects are small or thin.


# %%
def grown_iou(radius):
    return radius**2 / (radius + 1) ** 2


check(grown_iou)

# %% [markdown]
# ## 4. The cost of overlap
#
# The ratios are 13.7, 2.2 and 1.5. The border is a fixed cost for each tile, so for a given memory one large tile wastes the
# least. The authors therefore used a batch of one, and made up for its noise with a momentum of 0.99, which averages about a
# hundred steps.


# %%
def read_ratio(side):
    return side**2 / (side - 184) ** 2


check(read_ratio)

# %% [markdown]
# ## 5. Cutting after training

# %%
sample = datasets.load_splits("nuclei-sample").test
runs = experiments.get("unet-nuclei").evidence().where(seed=0, border_weight=0)


def score(network):
    mask = segmentation.predict(network, sample.images[0], tile=512).argmax(0)
    return f"{segmentation.mask_scores(mask, sample.masks[0])['iou']:.1%}"


def blank(module, inputs, skip):
    return skip.mean((2, 3), keepdim=True).expand_as(skip)


intact = runs.where(cut=(), merge="concat")[0].model()
levels = [module for module in intact.modules() if isinstance(module, models.Block)]
rows = []
for level, block in enumerate(levels):
    with block.shortcut.register_forward_hook(blank):
        after = score(intact)
    before = score(runs.where(cut=(level,))[0].model())
    rows.append({"Level": level, "Cut after training": after, "Cut before": before})
table(
    rows,
    caption=f"IoU on the shipped image's held-out region. Intact: {score(intact)}.",
)

# %% [markdown]
# Cut the top skip after training, and the network collapses. Train without it, and almost nothing is
# lost. The first experiment asks what this network *uses*, and the second what the architecture
# *needs*. Gradient descent takes the shortest route on offer, so a network can lean entirely on a
# connection that it could have done without. Keep that in mind whenever a lesion is offered as proof
# that a part is necessary, including our own in [chapter 5](../../chapters/05-densenet.ipynb).
# <!-- leans on: unet/one-fine-skip-suffices -->
#
# **Marking.** One mark for each: replaces one skip at a time, without retraining; sets the results beside the
# retrained networks'; tells what a network *uses* from what it *needs*.

# %% [markdown]
# ## 6. Adding the skips
#
# The up-convolution already gives $c$ channels, as many as the skip has, so the two can be added. Only the first
# convolution of each decoder changes: it reads $c$ channels, not $2c$.


# %%
def two_convs(inputs, outputs):
    layers = []
    for channels in (inputs, outputs):
        conv = nn.Conv2d(channels, outputs, 3, padding=1)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class AddingUNet(nn.Module):
    def __init__(self, channels=1, classes=2, width=8, levels=3):
        super().__init__()
        down = [width * 2**level for level in range(levels)]
        up = down[::-1]
        self.stem = two_convs(channels, width)
        self.encoders = nn.ModuleList(two_convs(c, 2 * c) for c in down)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(2 * c, c, 2, stride=2) for c in up)
        self.decoders = nn.ModuleList(two_convs(c, c) for c in up)  # changed
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x):
        x, skips = self.stem(x), []
        for encode in self.encoders:
            skips.append(x)
            x = encode(max_pool2d(x, 2))
        for up, decode in zip(self.ups, self.decoders, strict=True):
            x = decode(skips.pop() + up(x))  # changed
        return self.head(x)


recipe = training.Recipe(
    epochs=1, batch_size=8, tile=48, lr=0.3, schedule="one-cycle", augment=True
)
torch.manual_seed(0)
curves = training.fit(AddingUNet(), datasets.load_splits("nuclei-sample"), recipe)
print(f"Held-out pixels wrong: {curves['test_error'][-1]:.1%}")

# %% [markdown]
# It does about as well as the chapter's network, though one seed cannot rank them.
#
# A convolution of the concatenation $[s, u]$ is a sum of two convolutions, $W_1 s + W_2 u$. Set $W_1 = W_2 = W$, and
# it is $W(s + u)$. So adding is concatenating with the two halves of the weights tied, as in
# [chapter 5](../../chapters/05-densenet.ipynb). Concatenation is free to treat the sharp map and the coarse one differently,
# and pays for that with twice the weights in that layer.


# %%
def adding_unet(channels, classes, levels):
    return AddingUNet(channels, classes, levels=levels)


check(adding_unet)
