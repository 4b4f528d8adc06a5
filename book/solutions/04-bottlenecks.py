# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: bottlenecks
#
# The exercises are at the end of [chapter 4](../../chapters/04-bottlenecks.ipynb).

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
from itertools import combinations

import numpy as np
from skipnb import experiments
from skipnb.exercises import check
from skipnb.experiments.bottlenecks import ensemble_error
from skipnb.views import table

# %% [markdown]
# ## 1. The cost of a bottleneck
#
# With inner width $w$ and expansion $e$, each 1×1 layer has $e w^2$ weights and the 3×3 has $9w^2$. Every
# weight is used once a pixel.


# %%
def bottleneck_macs(width, expansion, side):
    return (2 * expansion + 9) * width**2 * side**2


check(bottleneck_macs)

# %% [markdown]
# ## 2. The receptive field
#
# Neighbouring units of a layer's input are `step` pixels apart, so a kernel of $k$ reaches $k - 1$ steps
# further than one unit does. A layer's own stride affects only the layers after it. A basic block
# has two 3×3 layers and a bottleneck one, so ResNet-50 sees about half as far as ResNet-34.


# %%
def field(layers):
    size = step = 1
    for kernel, stride in layers:
        size, step = size + (kernel - 1) * step, step * stride
    return size


check(field)

# %% [markdown]
# ## 3. An ensemble
#
# Each member's probabilities sum to 1, so it can move their mean by at most its share. Logits have no
# bound: one member with huge logits would outvote all the others.


# %%
def ensemble(logits):
    return logits.softmax(2).mean(0)


check(ensemble)

# %% [markdown]
# ## 4. Choosing the ratio
#
# The block has $c^2 (2/r + 9/r^2)$ weights. The two terms are equal at $r = 4.5$, so the usual 4 spends
# about half on changing width and half on spatial work. Past that point, narrowing saves less and less:
# the cost falls as $1/r$, no longer as $1/r^2$. A projection has $c^2$ weights, which is more than the
# branch once $r^2 > 2r + 9$, that is, for $r > 1 + \sqrt{10} \approx 4.2$.


# %%
def narrowed_cost(channels, ratio):
    return channels**2 * (2 / ratio + 9 / ratio**2)


check(narrowed_cost)

# %% [markdown]
# ## 5. The price of v1.5
#
# The versions differ only in the first blocks of stages 2, 3 and 4, which every depth has. In both, the
# 3×3 and the last 1×1 put out the smaller map. But v1.5 runs the first 1×1 before it strides, on four
# times the pixels. That layer maps $2w$ channels to $w$, so the extra is $3 \cdot 2w^2 s^2$, where $s$ is the
# smaller side. Since $ws = 128 \cdot 28$ in all three stages:

# %%
print(f"{3 * 3 * 2 * (128 * 28) ** 2:,}")

# %% [markdown]
# **Marking.** One mark for each: places the change in three first blocks, which every depth has; sees that
# their first 1×1 runs on four times the pixels; reaches the exact number.

# %% [markdown]
# ## 6. How many members?
#
# We average over every choice of members, so that no lucky choice decides.

# %%
members = experiments.get("test-views").evidence().where(depth=20, zoom=())
errors = {
    count: [ensemble_error(some) for some in combinations(members, count)]
    for count in range(1, 6)
}
rows = {f"{count}": np.mean(found) for count, found in errors.items()}
rows["the best one"] = min(errors[1])
table([{"Members": name, "Test error": f"{error:.1%}"} for name, error in rows.items()])

# %% [markdown]
# The second member gives the most, as one expects if averaging $n$ members divides the variance of their
# noise by $n$. All five beat even the best single member, although that was picked with hindsight on the
# test images.
# <!-- leans on: bottlenecks/second-member-gives-most, bottlenecks/ensemble-beats-best-member -->
#
# **Marking.** One mark for each: averages over choices of members; reports that the gains shrink; compares
# with the best member, and notes that it was picked with hindsight.
