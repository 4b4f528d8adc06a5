# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: transfer
#
# The exercises are at the end of [chapter 12](../../chapters/12-transfer.ipynb).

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
from skipnb import datasets
from skipnb.detection import average_precision, boxes_of
from skipnb.exercises import check

torch.set_num_threads(1)

# %% [markdown]
# ## 1. Intersection over union
#
# Clamp each side of the intersection at zero *before* multiplying. Boxes that miss in both directions
# have two negative sides, whose product looks like an area.


# %%
def box_overlap(a, b):
    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width * height / (areas - width * height)


check(box_overlap)

# %% [markdown]
# ## 2. Suppression
#
# Compare each box with those that were *kept*, not with all that came before. In a row of touching
# nuclei, a box that straddles two is dropped, and must not take the second with it.


# %%
def survivors(overlaps, limit):
    kept = []
    for index, row in enumerate(overlaps):
        if all(row[other] <= limit for other in kept):
            kept.append(index)
    return kept


check(survivors)

# %% [markdown]
# ## 3. Small objects
#
# The intersection is $(s - d)^2$, so the IoU is $(s - d)^2 / \big(2s^2 - (s - d)^2\big)$. For $s = 12$
# and $d = 1$ that is $121/167 = 0.72$, which passes five bars of the ten. For $s = 120$ it is 0.97, and
# passes all. On small objects, the averaged mAP is largely a test of single pixels, and of the
# labellers' consistency.


# %%
def shifted_iou(side, offset):
    shared = (side - offset) ** 2
    return shared / (2 * side**2 - shared)


check(shifted_iou)

# %% [markdown]
# ## 4. Three true numbers
#
# Five points; 5.6% more accurate; 50% fewer errors. The last makes the best abstract. Give the two
# accuracies, with their spread, and the reader can work out all three.


# %%
def three_gains(before, after):
    gain = after - before
    return gain, 100 * gain / before, 100 * gain / (100 - before)


check(three_gains)

# %% [markdown]
# ## 5. Worthless boxes

# %%
torch.manual_seed(0)
truth = boxes_of(datasets.load_splits("nuclei-sample").test.masks[0])
good = truth[::2]
corners = torch.rand(1000, 2) * torch.tensor([490, 170])
junk = torch.cat([corners, corners + 22], dim=1)
alone = average_precision([(good, torch.ones(len(good)))], [truth])
print(f"half of the nuclei, exactly: {alone:.1%}")
for name, score in (("lowest", 0.0), ("highest", 2.0)):
    scores = torch.cat([torch.ones(len(good)), torch.full([1000], score)])
    found = torch.cat([good, junk]), scores
    print(f"with junk scored {name}: {average_precision([found], [truth]):.1%}")

# %% [markdown]
# At the head of the list, junk wrecks the precision at every recall. At the end, it cannot lower AP,
# and a lucky hit raises it. That is why detectors are evaluated with a very low score threshold, and
# why COCO caps the boxes for each image. AP measures a *ranking*. It does not tell you what threshold
# to use, or how many false alarms you will then have.
#
# **Marking.** One mark for each: finds that low-scored junk cannot lower AP, and may raise it; finds that
# high-scored junk wrecks it; concludes that AP measures a ranking.
