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
# the block's input.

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
# Each arm gets five seeds, and one seed gives all three the same first weights and batches.

# %%
data = datasets.Data("mnist-sample", size=10, train=2048)
recipe = training.Recipe(epochs=2, batch_size=64, schedule="one-cycle")
size = {"depth": 32, "width": 8, "in_channels": 1}
records = training.sweep(
    training.Config("cifar_resnet", size | arm, data, recipe, seed=seed, keep_weights=True)
    for arm in [{"merge": TanhMerge}, {"shortcut": "A"}, {"shortcut": "none"}]
    for seed in range(5)
)
records

# %% [markdown]
# Run that cell again and it trains nothing, because the runs are stored. Edit `TanhMerge`, or
# anything that it calls, and its five runs are trained afresh.
#
# ## Get a verdict
#
# `compare` subtracts one arm's error from the other's, seed by seed. If the interval for that
# difference lies wholly below zero, the verdict is *smaller*, and the new block has won.
# [How we decide](book/method.md) explains the four verdicts.

# %%
mine, residual = records.where(merge=TanhMerge), records.where(merge=None, shortcut="A")
compare(mine, residual, "test_error", smallest=0.01)

# %% [markdown]
# Whichever way it went, the verdict is about 64 steps at one learning rate, on small digits. It
# says which block *starts* faster there, and nothing about which ends better. Before you believe
# more, train for longer, and give each arm its own best rate with
# [`training.Search`](book/manual/python.md).
#
# ## Look inside
#
# The book's drawings and probes work on your block as they do on ours. `flow` measures the signal
# that leaves each block of a trained network.

# %%
digits, model = datasets.load(data), mine[0].model()
chart = views.Chart("The signal after training", x="Block (0 is the stem)", y="Root mean square")
for name, arm, colour in [("new", mine, views.theme.SCALED), ("residual", residual, views.theme.RESIDUAL)]:
    flows = [probes.flow(run.model(), digits.train_x[:128], digits.train_y[:128]) for run in arm]
    chart.seeds(range(16), [flow["signal"] for flow in flows], name, colour)
views.figure(views.block_diagram(model.body[0], "The new block"), chart, caption=CAPTION)

# %% [markdown]
# ## Use it
#
# `predict` reads picture files, and prepares them exactly as the training images were prepared.
# Here is a seven that is in no data set: two white strokes on black. Try a digit of your own.

# %%
picture = Image.new("L", (28, 28))
ImageDraw.Draw(picture).line([(7, 8), (20, 8), (12, 24)], fill=255, width=3)
picture.save(path := f"{tempfile.mkdtemp()}/seven.png")
mine[0].predict([path])
