# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: DenseNet
#
# The exercises are at the end of [chapter 5](../../chapters/05-densenet.ipynb).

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
from skipnb import models, probes
from skipnb.exercises import check
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The weights of a dense block
#
# Counting from 0, layer $l$ reads $c_0 + lk$ channels and writes $k$, through a 3×3 kernel.


# %%
def dense_weights(channels, growth, layers):
    return sum(9 * growth * (channels + index * growth) for index in range(layers))


check(dense_weights)

# %% [markdown]
# ## 2. Reading without joining
#
# A convolution's weights have the shape outputs × inputs × height × width. Split them along the inputs,
# convolve each map with its own share, and add.


# %%
def read_separately(features, weight):
    shares = weight.split([feature.shape[1] for feature in features], dim=1)
    pairs = zip(features, shares, strict=True)
    return sum(nn.functional.conv2d(f, share, padding=1) for f, share in pairs)


check(read_separately)

# %% [markdown]
# ## 3. A Jacobian that cannot shrink
#
# The Jacobian maps $v$ to $[v, Jv]$, whose squared length is $\|v\|^2 + \|Jv\|^2 \ge \|v\|^2$. So the block
# loses no information on the way forward.
#
# The gradient is another matter. It comes back through the transpose, which maps $[g_x, g_F]$ to
# $g_x + J^\top g_F$. That goes from more dimensions to fewer, so some gradients are sent to zero, and if no
# reader gives the old channels any weight, $g_x$ is zero itself. The transitions have no shortcut at all.
# What a DenseNet guarantees is a *short* route from each layer to the loss, across at most three
# transitions, and not a large gradient.
#
# **Marking.** One mark for each: shows that $\|[v, Jv]\| \ge \|v\|$; answers no; gives a reason, either the
# transpose or the transitions.

# %% [markdown]
# ## 4. What compression does
#
# For $\theta = 1$, $c_b$ grows by $nk$ with every block, so each block costs more weights than the last. For
# $\theta < 1$ it approaches the fixed point $c = \theta n k / (1 - \theta)$, and the distance to that
# shrinks by $\theta$ with each block. At $\theta = \tfrac12$ the fixed point is $nk$: in the long run, half of
# a block's output is inherited and half is new.


# %%
def settled_channels(theta, layers, growth):
    return theta * layers * growth / (1 - theta)


check(settled_channels)

# %% [markdown]
# ## 5. Checkpointing and batch norm

# %%
x, networks = torch.randn(8, 3, 32, 32), []
for checkpoint in (False, True):
    torch.manual_seed(0)
    network = models.cifar_densenet(16, checkpoint=checkpoint)
    network(x).square().sum().backward()
    networks.append(network)
    print(f"checkpoint={checkpoint}: {probes.peak_memory(network, x) / 1e6:.1f} MB")

torch.testing.assert_close(*([p.grad for p in n.parameters()] for n in networks))
torch.testing.assert_close(*(dict(n.named_buffers()) for n in networks))
print("The gradients and the running statistics are equal.")

# %% [markdown]
# With two layers a block there is little to save, since the largest single layer sets the peak. Try depth
# 100. In the chapter's `thrifty`, `num_batches_tracked` is 2 after one step, so the running statistics move
# at nearly twice their intended rate. `skipnb` hands the second pass spare copies of the buffers.
#
# **Marking.** One mark for each: starts both networks from the same weights; finds equal gradients and
# running means, and reports the memory; explains that `thrifty` counts each batch twice.
