# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: variable depth
#
# The exercises are at the end of [chapter 9](../../chapters/09-variable-depth.ipynb).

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
import timeit

import torch
from skipnb import models
from skipnb.exercises import check

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The identity as a kernel
#
# Output channel $c$ reads the centre pixel of input channel $c$, and nothing else.


# %%
def identity_kernel(channels):
    kernel = torch.zeros(channels, channels, 3, 3)
    kernel[:, :, 1, 1] = torch.eye(channels)
    return kernel


check(identity_kernel)

# %% [markdown]
# ## 2. The spread of depths
#
# A random path picks its channel in each layer independently, so its length is a sum of independent
# coin tosses, and their variances $s(1 - s)$ add. The spread is zero just when every share is 0 or 1,
# which is linearisation by layer.


# %%
def depth_spread(shares):
    return sum(share * (1 - share) for share in shares) ** 0.5


check(depth_spread)

# %% [markdown]
# ## 3. A shortcut made of ReLUs
#
# Let the wide layer compute $u = \mathrm{ReLU}(x + M)$ and $v = \mathrm{ReLU}(Wx + b)$. Since $x + M$
# is never negative, $u = x + M$, and the block's output is $u + v - M$. The next layer can absorb that
# linear map. The channels of $u$ are linear in all but name: half of the layer, so it *ought* to add
# one half to the NAPL, as a residual block with one ReLU does. But NAPL gives it 1, since it looks at
# slopes and not at which units ever switch off.
#
# **Marking.** One mark for each: carries $x$ through a ReLU by adding $M$; takes $M$ away again in the linear
# map; names the carried half as the linear channels.

# %% [markdown]
# ## 4. The depth of a ResNet
#
# The stem adds 1. Each of the $3n$ blocks adds $\tfrac12$ for the ReLU in its branch, and 1 for the
# ReLU that every path crosses, which makes $1 + 4.5n$, against the plain network's $1 + 6n$. A
# pre-activation block adds $\tfrac12 \cdot 2 = 1$, so about $3n$ in all. Only there does a path exist
# that skips nearly every nonlinearity.

# %%
print("ResNet-20:", models.linearised_resnet(20, shortcut="A").napl())


# %%
def resnet_napl(n):
    return 1 + 4.5 * n


check(resnet_napl)

# %% [markdown]
# ## 5. Merging is for evaluation

# %%
torch.manual_seed(0)
network = models.repvgg(layers=(2, 4), widths=(16, 32), num_classes=10)
merged, x = models.merge_branches(network), torch.randn(32, 3, 32, 32)
with torch.no_grad():
    for mode in ("eval", "train"):
        gap = (getattr(network, mode)()(x) - merged(x)).abs().max()
        print(f"{mode}: the largest difference is {gap:.0e}")
    for name, model in (("branches", network.eval()), ("merged", merged)):
        seconds = min(timeit.repeat(lambda m=model: m(x), number=1, repeat=5))
        print(f"{name}: {1000 * seconds:.1f} ms")

# %% [markdown]
# In training mode each batch norm divides by the spread of the present batch, which depends on the
# input. The three branches are then not linear maps, and do not add up to one convolution. That is why
# training with them can differ from training without. The merged network saves little arithmetic, since
# a 1×1 is a ninth of a 3×3, but it makes two passes over memory a layer in place of eight.
#
# **Marking.** One mark for each: shows agreement in evaluation mode, and none in training mode; traces that
# to the batch's statistics; times both more than once.
