# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Test your own idea
#
# **You have thought of a new block. Is it any better?**
#
# This page takes one idea from an empty cell to a verdict, in under thirty lines. Put your own
# block in place of ours and run it again: nothing else has to change.
#
# The idea is to let each block learn how much of its branch to use:
#
# $$y = x + \tanh(a)\,F(x).$$
#
# There is one $a$ for each channel, and all start at zero. So the untrained network is nothing but
# its shortcuts, and each branch is let in as training finds a use for it.
#
# ## Write the block
#
# Only the *merge* is new: the step that joins the branch to the shortcut. A merge is a module. It
# is built from a number of channels, and called on the branch's output, the shortcut's output and
# the block's input. The formula's $x$ is `shortcut`, which is the input brought to the branch's
# shape. A ReLU follows the merge, as in any ResNet.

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
from PIL import Image, ImageDraw
from skipnb import compare, datasets, probes, training, views


class TanhMerge(torch.nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.a = torch.nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, branch, shortcut, x):
        return shortcut + self.a.tanh() * branch


# %% [markdown]
# ## Decide the test, then train
#
# Write down what would count as success before you see a result. Ours: *in a short run at 32
# layers, the new block has a lower test error than the residual block, and less than one point
# would not matter.*
#
# That needs two *arms*, the new block and the residual one. The plain network is a third, as a
# check: if it does as well as the others, the task is too easy to say anything about shortcuts.
# The shortcut `"A"` is the usual one, which has no weights, and `"none"` makes the network plain.
# Each arm gets five seeds, and one seed gives all three the same first weights and batches.

# %%
data = datasets.Data("mnist-sample", size=10, train=2048)
recipe = training.Recipe(epochs=2, batch_size=64, schedule="one-cycle")
size = {"depth": 32, "width": 8, "in_channels": 1}
records = training.sweep(
    training.Config("cifar_resnet", size | arm, data, recipe, seed=s, keep_weights=True)
    for arm in [{"merge": TanhMerge}, {"shortcut": "A"}, {"shortcut": "none"}]
    for s in range(5)
)

# %% [markdown]
# Put `records` in a cell to see the fifteen runs as a table. They are stored, so the same sweep a
# second time trains nothing. Edit `TanhMerge`, or anything that it calls, and its five runs are
# trained afresh.
#
# ## Get a verdict
#
# `compare` subtracts one arm's error from the other's, seed by seed. If the interval for that
# difference lies wholly below zero, the verdict is *smaller*, and the new block has won.
# [How we decide](book/method.md) explains the four verdicts.

# %%
mine, usual = records.where(merge=TanhMerge), records.where(merge=None, shortcut="A")
compare(mine, usual, "test_error", smallest=0.01)

# %% [markdown]
# The residual block is the row `merge=None`. Our idea lost to it, and by a long way. So does the
# plain network, as `compare(records.where(shortcut="none"), usual)` will show you: this task does
# tell blocks apart. But read the verdict for what it is: 64 steps, at one learning rate, on small
# digits. It says which block *starts* faster there, and nothing about which ends better.
#
# ## Look inside
#
# Why did it lose? The book's drawings and probes work on your block as they do on ours. `flow`
# measures the size, or root mean square (RMS), of the signal that leaves the first layer and each
# block. A branch that adds something makes the signal grow from one block to the next.

# %%
x, y = datasets.load(data).train_x[:128], datasets.load(data).train_y[:128]
chart = views.Chart("Signal after training", x="Blocks passed", y="RMS")
for arm, hue in (mine, views.theme.SCALED), (usual, views.theme.RESIDUAL):
    sizes = [probes.flow(run.model(), x, y)["signal"] for run in arm]
    chart.seeds(range(len(sizes[0])), sizes, "new" if arm is mine else "residual", hue)
views.figure(views.block_diagram(mine[0].model().body[0], "The new block"), chart)

# %% [markdown]
# The residual network's signal climbs from block to block. Ours lies almost flat: its
# branches are still nearly shut. The gradient that reaches $F$ is multiplied by $\tanh(a)$, so $F$
# learns nothing until $a$ has moved, and 64 steps are too few. (Both lines drop at blocks 6 and 11,
# where the network doubles its channels, and the shortcut fills the new ones with zeros.)
#
# ## Use it
#
# `predict` reads picture files, and prepares them exactly as the training images were prepared.
# Here is a seven that is in no data set: two white strokes on black. The answer is a probability
# for each digit, from 0 to 9. Try a digit of your own, but draw it white on black too: the network
# has seen no other kind.

# %%
picture = Image.new("L", (28, 28))
ImageDraw.Draw(picture).line([(7, 8), (20, 8), (12, 24)], fill=255, width=3)
picture.save("drawn-seven.png")
mine[0].predict(["drawn-seven.png"]).round(decimals=2)

# %% [markdown]
# ## Where to go from here
#
# - **Test the explanation.** If shut branches are the cause, starting $a$ at one should close most
#   of the gap. Change `torch.zeros` to `torch.ones`, and run the page again.
# - **Be fair to the idea.** Train for longer, and give each arm its own best learning rate with
#   [`training.Search`](book/manual/python.md), which tunes on a validation split.
# - **Keep the last word for fresh seeds.** Each try that you judge by test error makes the winner
#   look a little better than it is. Settle on one design, then run it on seeds 5 to 9.
# - **Take it with you.** `records.to_csv("runs.csv")` writes a row for each run.
# - **Go beyond merges.** In place of `"cifar_resnet"`, a `Config` takes any function or class that
#   gives a network. Build it from `Block`s, as below, and the drawings and probes work on it too.
#
# ```python
# from skipnb.models import Block, Network
# from torch import nn
#
#
# def my_network(blocks=3, width=32):
#     def branch():
#         return nn.Sequential(nn.ReLU(), nn.Linear(width, width))
#
#     stem = nn.Sequential(nn.Flatten(), nn.Linear(10 * 10, width))
#     body = [Block(branch(), nn.Identity()) for _ in range(blocks)]
#     return Network(stem, body, nn.Linear(width, 10))
#
#
# training.sweep([training.Config(my_network, {"blocks": 4}, data, recipe)])
# ```
#
# [Chapter 7](07-branch-scale.ipynb) tests this idea's published relatives, which start each branch
# at zero in order to train very deep networks.
