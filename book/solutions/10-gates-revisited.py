# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: gates revisited
#
# The exercises are at the end of [chapter 10](../../chapters/10-gates-revisited.ipynb).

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
from skipnb.training import Recipe, fit

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The same carry, deeper
#
# We need $(1 + e^{b'})^{kL} = (1 + e^{b})^{L}$, so $e^{b'} = (1 + e^b)^{1/k} - 1$. For a small opening
# that is $e^b/k$, which is the chapter's rule.


# %%
def deepened_bias(bias, factor):
    return math.log((1 + math.exp(bias)) ** (1 / factor) - 1)


check(deepened_bias)

# %% [markdown]
# ## 2. Distillation
#
# Softening divides the logits' differences by $\tau$, and the chain rule brings another $1/\tau$. The
# factor $\tau^2$ undoes both, so that changing the temperature does not change the balance with the
# labels.


# %%
def soft_loss(student, teacher, temperature):
    ours, theirs = ((z / temperature).log_softmax(1) for z in (student, teacher))
    return temperature**2 * (theirs.exp() * (theirs - ours)).sum(1).mean()


check(soft_loss)

# %% [markdown]
# ## 3. Why 1/L
#
# First, a coupled gate also shrinks the *shortcut*, by $1 - T$ in every layer. That loss has the same
# sign each time, so it adds up as $LT$. Second, these branches end in a ReLU, so what they add is never
# negative, and it too adds up as $LT$. Chapter 7's branches ended in a linear layer with random signs,
# and their effects added up as $\sqrt{L}$, like a random walk.
#
# **Marking.** One mark for each: says that the gate also shrinks the shortcut; says that a ReLU's output has
# a positive mean; explains why both add up as $L$, not $\sqrt{L}$.

# %% [markdown]
# ## 4. One gate a layer
#
# The gate costs $d$ multiply-adds and the branch $d^2$, so the layer costs $1/d + (1 - s)$ of a plain
# one, which can be far below 1. And the decision is now one for each example: the open examples can be
# gathered into a smaller dense batch, which a processor multiplies at full speed. Mixture-of-experts
# layers work in this way.


# %%
def gated_cost(units, shut):
    return 1 / units + 1 - shut


check(gated_cost)

# %% [markdown]
# ## 5. Hardly there

# %%
digits = datasets.load(datasets.Data("mnist-sample", flat=True))
for bias in (-3, -10):
    torch.manual_seed(0)
    network = models.highway_mlp(50, gate_bias=bias)
    recipe = Recipe(epochs=4, lr=0.03, schedule="one-cycle")
    fit(network, digits, recipe, device="cpu", progress=False)
    whole, bare = network(digits.test_x), network.head(network.stem(digits.test_x))
    errors = ((z.argmax(1) != digits.test_y).float().mean() for z in (whole, bare))
    print(
        "bias {}: whole {:.1%}, without its highway layers {:.1%}".format(bias, *errors)
    )

# %% [markdown]
# At −3, which is far above the rule's −6, the network trains badly. At −10 it trains well, and its 49 highway
# layers can go with next to no effect. On a task this easy, a very low bias "works", because it turns the network
# into a shallow one. When you read that some great depth was trained, ask for this control.
#
# **Marking.** One mark for each: trains both networks alike; reports each with and without its highway
# layers; concludes that a very low bias leaves a shallow network.
