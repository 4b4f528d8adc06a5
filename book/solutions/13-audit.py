# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: the audit
#
# The exercises are at the end of [chapter 13](../../chapters/13-audit.ipynb).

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
from skipnb import audit, models
from skipnb.exercises import check
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The gradient's share
#
# The shortcut returns the gradient as it is, and the branch returns $J^\top g$, which is one call to
# autograd. The two vectors may partly cancel, so we divide by the sum of their norms, not the norm of
# their sum.


# %%
def gradient_share(branch, x, gradient):
    (back,) = torch.autograd.grad(branch(x), x, gradient)
    return back.norm() / (back.norm() + gradient.norm())


check(gradient_share)

# %% [markdown]
# ## 2. Opening a gate
#
# The bias is the logit of the opening. Patient C's gated branches have never been trained, so it will
# need more training once they are let in.


# %%
def reopened(gate, opening):
    nn.init.constant_(gate.bias, math.log(opening / (1 - opening)))
    return gate


check(reopened)

# %% [markdown]
# ## 3. Erasing, and turning
#
# A ratio of 1 and a cosine of −1 mean $f = -s$, so the output is zero. In general
# $\|y\|^2 = \|s\|^2 (1 + r^2 + 2r\cos\theta)$, so the length is unchanged when $\cos\theta = -r/2$. A
# branch that only *turns* the stream must therefore point a little against it, and a slightly negative
# cosine is no fault.


# %%
def turning_cosine(ratio):
    return -ratio / 2


check(turning_cosine)

# %% [markdown]
# ## 4. One layer, two readings
#
# In the first form the branch is $TH$, and cutting it leaves $(1 - T)\,x$: a stream that shrinks where
# the gate was open. In the second the branch is $T(H - x)$, and cutting it leaves $x$, which is the
# lesion of [chapter 2](../../chapters/02-highway.ipynb). The gate's mean is the same in both, but
# sizes, cosines and cuts are not. Compare two models' reports only if they are written alike.
#
# **Marking.** One mark for each: finds $(1 - T)\,x$ for the first form; finds $x$ for the second; concludes
# that reports compare only between models written alike.

# %% [markdown]
# ## 5. Three beginnings

# %%
torch.manual_seed(0)
x = torch.randn(256, 784)
for remedy in ("none", "batch-norm", "rezero"):
    skips = audit(models.scaled_mlp(34, remedy=remedy), x, cuts=False).skips
    ratios = ", ".join(f"{skips[place].ratio:.2f}" for place in (0, 3, 15))
    growth = skips[-1].shortcut_size / skips[0].shortcut_size
    flags = {flag for skip in skips for flag in skip.flags} or "none"
    print(f"{remedy}: ratios {ratios}; the stream grows {growth:.0f}×; flags: {flags}")

# %% [markdown]
# With no remedy, the ratio stays near 1 in every block. With batch norm it falls roughly as
# $1/\sqrt{l}$. ReZero's is 0, and every branch is flagged as dead, as its authors intend. The network
# with no remedy is the sick one, and it raises no flag: no single block is out of line, while the
# stream grows by $\sqrt{2}$ in each. Only the slope of the forward panel gives it away. Read the
# figure, and not just the flags.
#
# **Marking.** One mark for each: predicts ratios of about 1, $1/\sqrt{l}$ and 0; finds ReZero flagged; names
# the network with no remedy as the sick one that passes.
