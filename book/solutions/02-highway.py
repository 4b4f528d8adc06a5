# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: highway networks
#
# The exercises are at the end of [chapter 2](../../chapters/02-highway.ipynb).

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

import numpy as np
import torch
from skipnb import datasets, experiments, probes, training
from skipnb.exercises import check
from skipnb.views import Chart, figure, table, theme
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. Independent gates
#
# Each of the two products in $y = T \odot H + C \odot x$ gives two terms:
#
# $$\frac{\partial y}{\partial x} = \operatorname{diag}(C) + \operatorname{diag}(T)\, J_H + \operatorname{diag}(H)\, J_T + \operatorname{diag}(x)\, J_C .$$
#
# With $C = 1 - T$ we have $J_C = -J_T$, and the last two terms join into the chapter's
# $\operatorname{diag}(H - x)\, J_T$.


# %%
def independent_jacobian(x, h, t, c, w_h, w_t, w_c):
    return (
        torch.diag(c)
        + torch.diag(t * (1 - h**2)) @ w_h
        + torch.diag(h * t * (1 - t)) @ w_t
        + torch.diag(x * c * (1 - c)) @ w_c
    )


check(independent_jacobian)

# %% [markdown]
# ## 2. The bias for a given share
#
# Solve $(1 + e^b)^{-L} = s$ for $b = \ln(s^{-1/L} - 1)$. For large $L$ this is close to
# $\ln \ln(1/s) - \ln L$: ten times the depth, or a tenth of the permitted leak, lowers the bias by
# about 2.3.


# %%
def bias_for(layers, share):
    return math.log(share ** (-1 / layers) - 1)


check(bias_for)

# %% [markdown]
# ## 3. Matching sizes
#
# A highway layer of width $w$ has $2(w^2 + w)$ parameters, and a plain one of width $n$ has
# $n^2 + n$. So $n \approx \sqrt2\, w$; a short search settles the rounding.


# %%
def plain_width(highway_width):
    target = 2 * (highway_width**2 + highway_width)
    return min(range(1, 2 * highway_width + 1), key=lambda n: abs(n * n + n - target))


check(plain_width)

# %% [markdown]
# ## 4. A bounded signal
#
# Each entry of $y$ is a weighted mean of an entry of $x$ and an entry of $H$, with weights $1 - T$ and
# $T$, which are positive and sum to 1. Both entries lie in $[-1, 1]$, so their mean does; repeat for
# each layer. Independent gates may both be near 1, and then each layer can add almost 1, so the bound
# after $L$ layers is $L + 1$.
#
# With ReLU the output still lies between $x$ and $H$, but $H$ has no bound: it is proportional to $x$.
# If the weights grow and the gates open, every layer can multiply the signal, and a deep network
# overflows. That is why the trials that diverge in the chapter's search are ReLU trials.
# <!-- leans on: highway/only-relu-diverges -->
#
# **Marking.** One mark for each: argues that a weighted mean stays in the range; shows that independent gates
# break this; notes that a ReLU's output has no bound.

# %% [markdown]
# ## 5. Shutting many layers

# %%
digits = datasets.load(datasets.Data("mnist-sample", flat=True))
network = (
    experiments.get("highway-gates")
    .recorded("laptop")
    .where(gate_bias=-4, seed=0)[0]
    .model()
)
order = np.argsort(
    probes.lesion_losses(network, digits.train_x[:1000], digits.train_y[:1000])["loss"]
)


@torch.no_grad()
def error_with_shut(layers):
    kept = [layer for index, layer in enumerate(network.body) if index not in layers]
    logits = nn.Sequential(network.stem, *kept, network.head)(digits.test_x)
    return 100 * (logits.argmax(1) != digits.test_y).float().mean().item()


errors = np.array([error_with_shut(order[:count]) for count in range(50)])
chart = Chart("Least missed first", x="Layers shut", y="Test error (%)")
figure(
    chart.line(range(50), errors, colour=theme.HIGHWAY).level(
        2 * errors[0], "twice the intact error"
    ),
    caption=f"The error first doubles with {np.argmax(errors > 2 * errors[0])} of the 49 layers shut.",
)

# %% [markdown]
# About half of the layers can go before the error doubles, but the curve has no flat stretch
# followed by a cliff: the cost builds up gradually. The order was fixed from single lesions, which
# ignores that one layer may be covering for another. Ranking the remaining layers again after each
# removal would be a fairer test.
#
# **Marking.** One mark for each: orders the layers on training digits only; plots the test error against the
# number shut; reports where it doubles, and that the cost builds up gradually.

# %% [markdown]
# ## 6. Gates that do not look

# %%
config = training.Config(
    "highway_mlp",
    {"depth": 50, "gate_bias": -4},
    datasets.Data("mnist-sample", flat=True),
    training.Recipe(epochs=8, lr=0.03),
)
learned, constant = config.build(), config.build()
for layer in constant.body:
    nn.init.zeros_(layer.merge.transform.weight)
    layer.merge.transform.requires_grad_(False)

rows = []
shallow = nn.Sequential(config.build().stem, config.build().head)
networks = {"learned": learned, "constant": constant, "no highway layers": shallow}
for name, model in networks.items():
    curves = training.fit(model, config.data, config.recipe, progress=False)
    rows.append(
        {"Gates": name, "Training loss in epoch 8": f"{curves['train_loss'][-1]:.3f}"}
    )
table(rows, caption="One seed; the same initial branches and the same batches.")

# %% [markdown]
# Both deep networks train, so a gate need not be learned to make 50 layers trainable: starting near
# the identity is enough. That is the opening that residual networks took. The learned gates do reach
# a lower loss than the constant ones. But the third row is the one to remember. With no highway
# layers at all, the network fits these digits faster than either. On so easy a task, and in so short
# a run, the question is only how little harm the depth does; to learn whether gates *help*, you
# would need a task that a shallow network cannot fit.
#
# **Marking.** One mark for each: freezes both $W_T$ and $b_T$; includes the network with no highway layers;
# concludes that constant gates train, and that this task cannot show gates helping.
