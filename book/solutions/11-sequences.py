# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: sequences
#
# The exercises are at the end of [chapter 11](../../chapters/11-sequences.ipynb).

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
from skipnb import datasets, models
from skipnb.exercises import check

torch.set_num_threads(1)

# %% [markdown]
# ## 1. A half-life
#
# Solve $\sigma(b_f)^k = \tfrac12$. For a large bias, $k \approx e^{b_f} \ln 2$, so to remember for $k$
# steps, start the bias near $\ln k$. This is the rule of [chapter
# 10](../../chapters/10-gates-revisited.ipynb), with time for depth.


# %%
def half_life(bias):
    return math.log(2) / math.log(1 + math.exp(-bias))


check(half_life)

# %% [markdown]
# ## 2. Counting
#
# One embedding, the classifier's bias, the input's two matrices, and two matrices and two biases for
# each layer.


# %%
def tied_parameters(vocabulary, width, depth):
    return vocabulary * (width + 1) + 2 * width**2 + depth * 2 * (width**2 + width)


print(f"{tied_parameters(10_000, 830, 10):,}")
check(tied_parameters)

# %% [markdown]
# ## 3. Three quarters
#
# An LSTM has four affine maps of the input and the state: $f$, $i$, the output gate and $\tilde c$. A
# GRU has three: $z$, the reset gate and $\tilde s$. So the ratio is three quarters. A recurrent highway
# network of depth 1 has only two, and *that* is half.


# %%
def gru_and_lstm(inputs, width):
    return 3 * width * (inputs + width), 4 * width * (inputs + width)


check(gru_and_lstm)

# %% [markdown]
# ## 4. Averages of averages
#
# Write $\mathbf{1}$ for a column of ones. A matrix is doubly stochastic if it has no negative entry,
# $A\mathbf{1} = \mathbf{1}$ and $\mathbf{1}^\top A = \mathbf{1}^\top$. Then
# $AB\mathbf{1} = A\mathbf{1} = \mathbf{1}$, likewise on the left, and no entry of $AB$ is negative.
#
# Each such matrix multiplies the gap between the largest stream and the smallest by at most
# $1 - n\epsilon$, so a long product tends to the matrix whose entries are all $1/n$. The streams'
# *mean* has a perfect identity shortcut. Their *differences* have a scaled one, and fade. So the design
# keeps one ordinary residual stream for the long haul, and adds $n - 1$ short-term memories.
#
# **Marking.** One mark for each: proves the row sums, the column sums and the signs; finds the limit, whose
# entries are all $1/n$; says that the streams' mean survives, and their differences fade.

# %% [markdown]
# ## 5. Every position alike

# %%
codes = datasets.encode("Call me Ishmael. Some years ago")[None]
for stream in ("none", "pre-ln"):
    torch.manual_seed(0)
    network = models.transformer_lm(12, vocabulary=83, stream=stream)
    x, shares = network.stem(codes), []
    for block in network.body:
        x = block(x)
        shares.append((x - x.mean(1, keepdim=True)).norm() / x.norm())
    print(stream, *(f"{shares[place]:.1e}" for place in (0, 3, 7, 15, 23)))

# %% [markdown]
# Without shortcuts, the differences between positions shrink with every layer, until less than a
# thousandth is left. The classifier then sees almost the same vector wherever it looks, and the best
# that it can do is to predict the letters' frequencies. That is probably why the chapter's six layers without shortcuts stayed at <data value="sequences/frequency-bits">4.5</data>
# bits.
#
# **Marking.** One mark for each: measures the spread across *positions*; finds that it collapses only without
# shortcuts; says what is then left for the classifier to predict.
