# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions: the residual stream
#
# The exercises are at the end of [chapter 14](../../chapters/14-residual-stream.ipynb).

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
from skipnb import SkipnbError
from skipnb.exercises import check
from skipnb.experiments.stream import language_model, surveyed
from skipnb.views import Chart, figure, theme
from torch import nn

torch.set_num_threads(1)

# %% [markdown]
# ## 1. The median turn
#
# Take an angle for each token, and only then the median. One cosine over the whole tensor would describe the
# longest token alone. The clamp is there because rounding can put a cosine just above 1.


# %%
def median_turn(before, after):
    cosines = torch.cosine_similarity(before, after, dim=-1)
    return cosines.clamp(-1, 1).acos().rad2deg().median()


check(median_turn)

# %% [markdown]
# ## 2. Who wrote the answer?
#
# A norm is not linear, but for one given stream it is just a division by one number. So divide every term by the
# rms of the *whole* sum. This is called *direct logit attribution*. It is exact, but counts only the direct route to the head.
# A layer whose write serves later layers gets no credit.


# %%
def logit_shares(terms, u):
    return terms @ u / terms.sum(0).square().mean().sqrt()


check(logit_shares)

# %% [markdown]
# ## 3. A steady turn
#
# The old stream, the write and the new stream make a right-angled triangle. So each layer lengthens the stream by $1/\cos 15°$.

# %%
norm = surveyed("smollm2")["passages"]["norm"].mean(0)
print(f"At right angles: {math.cos(math.radians(15)) ** -28:.1f}-fold")
print(f"SmolLM2's layers 1 to 28: {norm[-2] / norm[1]:.1f}-fold")

# %% [markdown]
# SmolLM2 turns its stream by about that angle, and grows it far more. So its writes are not perpendicular. They point partly
# *along* the stream, and strengthen what is already there.


# %%
def stream_growth(degrees, layers):
    return math.cos(math.radians(degrees)) ** -layers


check(stream_growth)

# %% [markdown]
# ## 4. Why a swap is mild
#
# The two layers give $(I + B)(I + A)x = (I + A + B + BA)x$. Deleting the second changes that by $-(B + BA)x$, which is of size $\varepsilon$.
# Swapping them changes it by $(AB - BA)x$, which is of size $\varepsilon^2$. A turn of 15° is an $\varepsilon$ of about a quarter. The first layer's
# write is far longer than the stream, and a swap is no longer mild.
#
# **Marking.** One mark for each: finds $-(B + BA)x$ for the deletion; finds $(AB - BA)x$ for the swap; gives
# their sizes as $\varepsilon$ and $\varepsilon^2$.

# %% [markdown]
# ## 5. A small turn, and a vital layer

# %%
rows = surveyed("smollm2")["passages"]
turn, rise = rows["turn"].mean(0), rows["deleted"].mean(0) - rows["intact"].mean()
chart = Chart("SmolLM2", x="Turn (degrees)", y="Rise in loss when deleted", log="xy")
chart.points(turn, rise, "each layer")
figure(
    chart.points(turn[[11]], rise[[11]], "layer 11", theme.RESIDUAL, marker="square"),
    caption="Means over 24 passages. Layers that turn the stream far are vital, but so is one that does not.",
)

# %% [markdown]
# Layer 11 turns the median token no more than its neighbours do. Its great work is on the first token, where it writes the massive activation, and a median
# is chosen precisely to ignore one token. A summary that is right for describing the stream can be wrong for deciding what to remove.
# <!-- leans on: stream/layer-11-is-vital, stream/layer-11-writes-it -->
#
# **Marking.** One mark for each: plots the rise in loss against the turn; picks out layer 11; explains that a
# median ignores the one token on which it acts.

# %% [markdown]
# ## 6. Are the middle layers interchangeable?

# %%
TEXT = (
    "The train was late again, so she bought a cup of coffee and sat down on a bench "
    "to read the newspaper. By the time it arrived, the rain had stopped."
)
INNER = {
    "intact": range(1, 11),
    "reversed": range(10, 0, -1),
    "ten copies of layer 5": [5] * 10,
    "none at all": [],
}
try:
    gpt, tokenizer = language_model("openai-community/gpt2")
except SkipnbError as problem:
    print(f"Skipped: {problem}")
else:
    tokens, layers = tokenizer(TEXT, return_tensors="pt").input_ids, gpt.transformer.h
    for name, inner in INNER.items():
        gpt.transformer.h = nn.ModuleList(layers[place] for place in (0, *inner, 11))
        print(f"{name:22} {gpt(tokens, labels=tokens, use_cache=False).loss:.2f}")

# %% [markdown]
# They are not. Either change is worse than having no inner layers at all. Neighbours can be swapped because they read much the same stream, but layer 10 expects what
# layers 1 to 9 have written. And each layer has its own job: to survive one deletion is not to be redundant.
#
# **Marking.** One mark for each: records predictions first; reports both losses beside the intact one;
# concludes that surviving one deletion does not make layers interchangeable.
