# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: residual algebra
#
# The exercises are at the end of [chapter 3](../../chapters/03-residual-algebra.ipynb).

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
from skipnb import experiments, training
from skipnb.exercises import check
from skipnb.views import table
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The Jacobian of the 2015 block
#
# The sum $z = x + Wx$ has the Jacobian $I + W$. The ReLU multiplies *row* $i$ by 1 if $z_i > 0$ and by
# 0 otherwise. So the $I$ is masked along with the branch.


# %%
def original_jacobian(x, w):
    on = (x + w @ x > 0).to(x.dtype)
    return on[:, None] * (torch.eye(len(x)) + w)


check(original_jacobian)

# %% [markdown]
# ## 2. A branch scale for any depth
#
# Solve $(1 + \beta^2)^L = g$ for $\beta = \sqrt{g^{1/L} - 1}$. For large $L$, $g^{1/L} \approx 1 +
# (\ln g)/L$, so $\beta \approx \sqrt{(\ln g)/L}$. A branch scale of $1/\sqrt{L}$ gives a growth of about
# $e$ at any depth.


# %%
def branch_scale(blocks, growth):
    return (growth ** (1 / blocks) - 1) ** 0.5


check(branch_scale)

# %% [markdown]
# ## 3. A shortcut that sees every pixel
#
# `ceil_mode` keeps the incomplete patches at the bottom and right, and averages only the pixels that
# they have.


# %%
def pooled_shortcut(x, channels):
    pooled = nn.functional.avg_pool2d(x, 2, ceil_mode=True)
    return nn.functional.pad(pooled, (0, 0, 0, 0, 0, channels - x.shape[1]))


check(pooled_shortcut)

# %% [markdown]
# ## 4. Dropout on the shortcut
#
# The route is a product of 27 independent factors, each 0 or 2. It is $2^{27}$ with probability
# $2^{-27}$, about one in 130 million, and otherwise zero. So its mean is 1 and its variance is
# $2^{27} - 1$. The mean is owed entirely to an event that hardly ever happens: an identity *on average*
# is no identity. In evaluation mode the route is whole again, so the network that is tested is quite
# unlike any that was trained.


# %%
def route_variance(blocks):
    return 2**blocks - 1


check(route_variance)

# %% [markdown]
# ## 5. Bounds on the product
#
# By the triangle inequality, $(1 - \varepsilon)\|v\| \le \|(I + J)v\| \le (1 + \varepsilon)\|v\|$. So every
# singular value of the product lies between $(1 - \varepsilon)^L$ and $(1 + \varepsilon)^L$. With
# $\varepsilon = c/L$ these tend to $e^{-c}$ and $e^{c}$.
#
# That is the worst case, in which all branches push the same way.
# Independent random branches partly cancel, like the steps of a random walk. Their sum grows as
# $\sqrt{L}$, which is why they may be as large as $1/\sqrt{L}$.


# %%
def singular_bounds(epsilon, blocks):
    return (1 - epsilon) ** blocks, (1 + epsilon) ** blocks


check(singular_bounds)

# %% [markdown]
# ## 6. Projections that start as the identity

# %%
identity, _, projected = experiments.get("shortcut-ablations").configs("live")


def altered(*, identity_start, batch_norm):
    network = projected.build()
    for block in network.body:
        conv, _ = block.shortcut
        if conv.in_channels == conv.out_channels:
            if identity_start:
                nn.init.dirac_(conv.weight)
            if not batch_norm:
                block.shortcut = conv
    return network


networks = {
    "identity": identity.build(),
    "option C": projected.build(),
    "C, identity start": altered(identity_start=True, batch_norm=True),
    "C, no batch norm": altered(identity_start=False, batch_norm=False),
    "C, both changes": altered(identity_start=True, batch_norm=False),
}
rows = []
for name, network in networks.items():
    curves = training.fit(network, identity.data, identity.recipe, progress=False)
    rows.append({"Shortcuts": name, "Test error": f"{curves['test_error'][-1]:.1%}"})
table(rows)

# %% [markdown]
# Either change alone does next to nothing, and the two together close most of the gap (in one seed).
# The shortcut has two independent faults. A random matrix scrambles the stream. The batch norm
# resets the stream to unit variance at every block, so that it never outgrows the branch, and the
# past's share of the stream shrinks with each block. A direct route is a product, and one bad factor
# is enough to spoil it.
#
# **Marking.** One mark for each: tries the identity start alone, and reports that it is not enough; finds the
# batch norm on the shortcut; shows that both changes together close most of the gap.
