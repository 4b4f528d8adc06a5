# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: a tour
#
# The exercises are at the end of [the tour](../../chapters/00-tour.ipynb).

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
from dataclasses import replace

import torch
from skipnb import datasets, probes, training
from skipnb.exercises import check
from skipnb.experiments.tour import playground
from skipnb.views import table

torch.set_num_threads(1)
digits = datasets.load(playground(2, "none").data)


def flow(*state):
    return probes.flow(
        playground(*state).build(), digits.train_x[:128], digits.train_y[:128]
    )


# %% [markdown]
# ## 1. A scaled block
#
# The scale multiplies the shortcut alone. Scaling the *branch* down is a different idea, and a
# useful one, because it leaves the direct route as it was.


# %%
def scaled_block(x, branch, scale):
    return branch(x) + scale * x


check(scaled_block)

# %% [markdown]
# ## 2. The surviving share
#
# Each block carries $1 - \sigma(b) = 1/(1 + e^b)$ of its input, and the blocks multiply.


# %%
def surviving_share(bias, blocks):
    return (1 + math.exp(bias)) ** -blocks


check(surviving_share)

# %% [markdown]
# ## 3. How close to 1?
#
# From $\lambda^L = \tfrac12$ we get $\lambda = 2^{-1/L} = e^{-(\ln 2)/L} \approx 1 - 0.69/L$. That is
# 0.993 for 99 blocks, and 0.9993 for 999. The leak that each block may have shrinks in proportion to
# the depth, and the only constant that suits every depth is exactly 1.


# %%
def halving_scale(blocks):
    return 0.5 ** (1 / blocks)


check(halving_scale)

# %% [markdown]
# ## 4. A growing signal
#
# The mean squares of uncorrelated terms add. If the input layer gives mean square $m$, then after $L$
# blocks it is $m + Lv$, and the root mean square grows like $\sqrt{L}$. Here $|\tanh| < 1$, so
# $v < 1$; and as the signal grows the tanh saturates, so $v$ approaches 1. After 99 blocks we expect
# a little under $\sqrt{100} = 10$.

# %%
signal = flow(100, "identity")["signal"]
table(
    [
        {"Layer": n, "Measured": f"{signal[n - 1]:.2f}", "√layer": f"{n**0.5:.2f}"}
        for n in (4, 25, 100)
    ]
)


# %%
def signal_rms(m, v, blocks):
    return math.sqrt(m + blocks * v)


check(signal_rms)

# %% [markdown]
# ## 5. A smaller learning rate

# %%
rows = []
for depth, lr in ((100, 0.01), (100, 0.003), (100, 0.001), (100, 0.0003), (10, 0.01)):
    config = playground(depth, "none")
    run = training.train(
        replace(config, recipe=replace(config.recipe, lr=lr)), progress=False
    )
    rows.append(
        {
            "Depth": depth,
            "Rate": lr,
            "Training error": f"{run.score('train_error'):.1%}",
        }
    )
table(rows, caption="One seed.")

# %% [markdown]
# A smaller rate helps a great deal, so the tour's single rate does overstate the plain network's
# failure. But the best of them is still far behind the 10-layer network. The deep network can take
# only small steps, and small steps do not get far in eight epochs.
#
# **Marking.** One mark for each: tries at least three rates; judges them by *training* error; concludes that
# a smaller rate helps, and does not close the gap.

# %% [markdown]
# ## 6. The worst gate is half open
#
# With the gate shut, the block is the identity, and keeps the signal's size. With the gate open, it is
# a plain layer, whose initialisation was designed to keep the signal's size. Half open, it averages
# two vectors of about equal size that are nearly uncorrelated. The mean square of the average is
# $T^2 + (1 - T)^2$ times theirs, which is least at $T = \tfrac12$, where it is one half. Nine such
# blocks shrink the signal by a further $\sqrt{2}^{\,9} \approx 23$ times.

# %%
table(
    [
        {
            "Gate bias": b,
            "Signal at layer 10": f"{flow(10, 'gated', b)['signal'][-1]:.3f}",
        }
        for b in (-6, -2, 0, 2)
    ]
)

# %% [markdown]
# **Marking.** One mark for each: confirms the pattern in the figure; finds that the mean square is multiplied
# by $T^2 + (1 - T)^2$; notes that this compounds over the blocks.
