# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: degradation
#
# The exercises are at the end of [chapter 1](../../chapters/01-degradation.ipynb).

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
from skipnb import experiments, training
from skipnb.exercises import check
from skipnb.views import table
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. Initialising a leaky ReLU
#
# With symmetric weights, $z$ is negative half of the time. So with slope $a$ there,
# $\mathbb{E}[\phi'(z)^2] = (1 + a^2)/2$. Setting $G^2 = d s^2 (1 + a^2)/2$ to 1 gives
# $s = \sqrt{2 / (d (1 + a^2))}$. That is He's rule at $a = 0$, and Xavier's at $a = 1$.


# %%
def leaky_std(fan_in, slope):
    return math.sqrt(2 / (fan_in * (1 + slope**2)))


check(leaky_std)

# %% [markdown]
# ## 2. A silent branch
#
# The branch ends in $\gamma \hat z + \beta$, where $\hat z$ is the normalised output of the second
# convolution. With both zero, $y = \mathrm{ReLU}(0 + x) = x$. Unlike `make_identity`, this needs no
# statistics of the data. And the block is not stuck: the derivative of its output with respect to
# $\gamma$ is $\hat z$, which is not zero, so the branch can grow as soon as it is of use.


# %%
def silence(block):
    nn.init.zeros_(block.branch[4].weight)
    nn.init.zeros_(block.branch[4].bias)
    return block


check(silence)

# %% [markdown]
# ## 3. The scale of the weights
#
# Multiplying $W$ by $c$ multiplies $z$, its mean and its standard deviation all by $c$, so
# $\hat z = (z - \mu)/\sigma$ does not change (apart from the small $\epsilon$ under the root). The
# layer is the same function of $x$, so it has the same derivative with respect to $x$.
#
# The loss therefore obeys $\mathcal{L}(cW) = \mathcal{L}(W)$. Differentiating both sides with respect
# to $W$ gives $\nabla \mathcal{L}(cW) = \nabla \mathcal{L}(W)/c$. Only the *direction* of $W$ matters,
# and a step turns it through an angle of about (rate × gradient) ÷ $\|W\|$, which falls as $1/c^2$. So
# a layer whose weights were made ten times longer by one huge step learns a hundred times more slowly
# afterwards, until weight decay brings them back. An exploding gradient can freeze the early layers
# as surely as a vanishing one.


# %%
def gradient_factor(c):
    return 1 / c


check(gradient_factor)

# %% [markdown]
# ## 4. The colleague's network
#
# Ask for the **training error**, of both networks, measured as the test error was: with dropout and
# augmentation off. If it fell while the test error rose, the deeper network overfits, and more
# regularisation or more data is sensible. If it rose as well, that is degradation. Dropout would then
# make a hard optimisation harder; she needs shortcuts, or a better initialisation.
#
# **Marking.** One mark for each: asks for the training error; advises regularisation if it fell; advises
# shortcuts or a better start, and not dropout, if it rose.

# %% [markdown]
# ## 5. Negative inputs
#
# The convolutions and normalisations still copy, but the ReLUs no longer do. The block computes
# $\mathrm{ReLU}(x)$. Fresh normalisation layers in evaluation mode already copy, so a short version of
# the construction will show it:

# %%
plain32 = experiments.get("degradation").configs("live")[2]


def dirac(block):
    for layer in block.branch:
        if isinstance(layer, nn.Conv2d):
            nn.init.dirac_(layer.weight)
    return block


x = torch.randn(4, 8, 14, 14)
torch.testing.assert_close(
    dirac(plain32.build().body[1]).eval()(x), x.relu(), rtol=1e-4, atol=1e-6
)

# %% [markdown]
# A second ReLU does nothing to the output of a first, but a second tanh squashes it again: there is no
# interval on which $\tanh z = z$. You can come close by using its nearly straight middle. Scale the
# signal down by a small $\varepsilon$ before the tanh, and up by $1/\varepsilon$ in the next layer:
# $\tanh(\varepsilon z)/\varepsilon = z - \varepsilon^2 z^3/3 + \dots$
#
# **Marking.** One mark for each: finds $\mathrm{ReLU}(x)$; says that tanh is nowhere the identity; scales
# down before the tanh, and up after it.

# %% [markdown]
# ## 6. Starting near the identity

# %%
near_identity = plain32.build()
for index, block in enumerate(near_identity.body):
    if index % 5:  # five blocks a stage
        dirac(block)
curves = training.fit(near_identity, plain32.data, plain32.recipe, progress=False)

controls = experiments.get("degradation-controls").evidence().where(epochs=4, lr=0.1)
errors = {
    "32 layers, identity kernels (one seed)": curves["train_error"][-1],
    "32 layers, random (five seeds)": controls.where(depth=32)
    .curves("train_error")[:, -1]
    .mean(),
    "8 layers, random (five seeds)": controls.where(depth=8)
    .curves("train_error")[:, -1]
    .mean(),
}
table(
    [
        {"Plain network": name, "Training error in epoch 4": f"{e:.1%}"}
        for name, e in errors.items()
    ]
)

# %% [markdown]
# Much of the gap closes, though not all of it, with the same architecture, data and recipe. Only the
# starting point has changed, which supports the chapter's account: what hurts is a long chain of
# random layers. One difference from `make_identity` remains. Here γ = 1 and β = 0, so each
# normalisation still recentres its input, and the ReLU after it cuts off what falls below the mean.
# These blocks start nearer to the identity than random ones, but not at it. This is one seed, so run
# others before you lean on it.
#
# **Marking.** One mark for each: leaves each stage's first block alone; compares training errors with a
# random start and with 8 layers; says that one seed is weak evidence.
