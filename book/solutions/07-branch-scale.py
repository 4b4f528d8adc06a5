# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: the scale of the branch
#
# The exercises are at the end of [chapter 7](../../chapters/07-branch-scale.ipynb).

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
import math

import torch
from skipnb import models
from skipnb.exercises import check

torch.set_num_threads(1)

# %% [markdown]
# ## 1. Fixup's factor
#
# ReLU layers without biases are homogeneous: scale each of $m - 1$ of them by $a$, and $h$ is scaled by
# $a^{m-1}$. Setting that to $L^{-1/2}$ gives $a = L^{-1/(2m-2)}$.


# %%
def fixup_factor(blocks, layers):
    return blocks ** (-1 / (2 * layers - 2))


check(fixup_factor)

# %% [markdown]
# ## 2. Filter normalisation
#
# A filter is everything that makes one output channel, so the norm is over all axes but the first.


# %%
def filter_normalised(direction, weight):
    def norms(filters):
        return filters.flatten(1).norm(dim=1).view(-1, 1, 1, 1)

    return direction * norms(weight) / norms(direction)


check(filter_normalised)

# %% [markdown]
# ## 3. Dividing the sum
#
# The sum has a mean square of $2v_l$, and dividing by $\sqrt{2}$ halves that. But the shortcut is now
# scaled by $\lambda = 1/\sqrt{2}$, so the direct route is $2^{-L/2}$: a thousandth after 20 blocks.
# This is the scaled shortcut that failed in [chapter 3](../../chapters/03-residual-algebra.ipynb). The
# variance is steady because the network forgets its input as fast as it adds to it. Scale the branch,
# and leave the shortcut alone.


# %%
def divided_route(blocks):
    return 2 ** (-blocks / 2)


check(divided_route)

# %% [markdown]
# ## 4. Steps that agree
#
# Equal vectors add in length, not in squared length. The stream gains $L\beta = \sqrt{L}$ times that
# vector, so its mean square grows like $L$, and it takes $\beta = 1/L$ to hold it steady. The scale
# $1/\sqrt{L}$ is right for independent branches, and $1/L$ for aligned ones. A fixed
# $\beta = 1/\sqrt{L}$ happens to serve both needs: a step changes the branch's weights in proportion to
# $\beta$, and its output is scaled by $\beta$ again, which makes $1/L$.


# %%
def aligned_mean_square(blocks, beta):
    return (blocks * beta) ** 2


check(aligned_mean_square)

# %% [markdown]
# ## 5. When a constant fails
#
# Solve $1.01^L = 10^6$.

# %%
blocks = round(math.log(1e6) / math.log(1.01))
torch.manual_seed(0)
body = models.scaled_mlp(2 * blocks + 2, remedy="constant", scale=0.1).body
x = torch.randn(64, 64)
with torch.no_grad():
    print(f"{blocks} blocks: the mean square grows {body(x).square().mean():.1e} times")

# %% [markdown]
# Expect to be within a factor of ten or so. The derivation gives the mean over all networks, and a
# product of 1,388 random factors is usually below its mean.


# %%
def blocks_until(beta, growth):
    return math.log(growth) / math.log(1 + beta**2)


check(blocks_until)
