# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: paths
#
# The exercises are at the end of [chapter 8](../../chapters/08-paths.ipynb).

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
import copy
import math

import torch
from skipnb import datasets, experiments, probes
from skipnb.exercises import check

torch.set_num_threads(1)

# %% [markdown]
# ## 1. Surviving paths
#
# A path survives if it chooses all its branches from those that are left. Deleting ten of 54 blocks
# spares about a third of the paths of length 5, and under one in ten thousand of length 30. Long paths
# suffer most, but ten deletions also remove 92% of the paths of length 11, near our gradient's peak. A
# single deletion removes only $k/L$ of them, a fifth.
# <!-- leans on: paths/gradient-peaks-near-11 -->


# %%
def surviving_paths(blocks, deleted, length):
    return math.comb(blocks - deleted, length) / math.comb(blocks, length)


check(surviving_paths)

# %% [markdown]
# ## 2. Blocks that run
#
# The mean of a sum is the sum of the means: $\sum_l p_l = L - (1 - p_L)(L + 1)/2$. For $p_L = \tfrac12$
# that is $(3L - 1)/4$, or about 40 of 54.


# %%
def expected_blocks(blocks, survival):
    return blocks - (1 - survival) * (blocks + 1) / 2


check(expected_blocks)

# %% [markdown]
# ## 3. Adding squares
#
# Length $k$ now has the weight $\binom{L}{k} r^{2k}$, so the mean length is $Lr^2/(1 + r^2)$. For
# $r^2 = 1/L$ this is $L/(L + 1)$, which tends to 1. (With our measured $r$ of <data value="paths/branch-factor">0.26</data> and 54 blocks, it is
# <data value="paths/mean-length-by-squares">3.3</data>.) By this measure, however deep the network, its gradient at the start is mostly that of paths
# through no branch, one or two. Real paths are neither uncorrelated nor aligned, so neither this
# weighting nor the chapter's is exact.


# %%
def mean_path_length(blocks, r):
    return blocks * r**2 / (1 + r**2)


check(mean_path_length)

# %% [markdown]
# ## 4. Swapping
#
# $(I + W_2)(I + W_1) = I + W_1 + W_2 + W_2W_1$, and only the last term depends on the order. The change
# is of size $r^2$, while deleting a block changes the product by $r$. Blocks that are far apart do not
# get off so lightly: each then passes every block between them, and the second-order terms add up.
#
# **Marking.** One mark for each: expands both products; finds that a swap is of size $r^2$; contrasts that
# with $r$ for a deletion.

# %% [markdown]
# ## 5. Stale statistics

# %%
clothes = datasets.load(datasets.Data("fashion-mnist-sample", size=12, test=512))
network = experiments.get("paths").evidence().where(depth=110, survival=1)[0].model()
# A lesioned network shares its batch norms with the original, so work on a copy.
damaged = copy.deepcopy(probes.lesioned(network, delete=range(37, 54)))


@torch.no_grad()
def error(model):
    wrong = model.eval()(clothes.test_x).argmax(1) != clothes.test_y
    return f"{wrong.float().mean():.1%}"


print("intact", error(network), "  damaged", error(damaged))
with torch.no_grad():
    torch.optim.swa_utils.update_bn(clothes.train_x[:1024].split(256), damaged)
print("with fresh statistics", error(damaged))

# %% [markdown]
# About a third of the damage goes without changing a weight. A lesion measures both the information
# that was lost and the shift that later layers were not expecting, so it overstates what the deleted
# blocks knew.
#
# **Marking.** One mark for each: works on a copy, and takes no gradient step; reports the error intact,
# damaged and refreshed; concludes that a lesion overstates what was lost.
