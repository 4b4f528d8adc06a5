# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 13. The audit
#
# **Is my own network using its skips as I intended?**
#
# A skip connection makes a network forgiving, and that has a price: it forgives your mistakes too. If a
# branch is broken, the signal goes round it, the loss still falls, and the accuracy looks plausible.
# This chapter is about a tool that looks inside, `skipnb.audit`, and about reading what it says.
#
# Here are four networks, written as anyone might write them, with none of the book's classes. One is
# healthy. Each of the others has one planted fault. All four were trained a moment ago on the
# Fashion-MNIST sample.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import torch
from skipnb import SkipnbError, audit, datasets, experiments, models
from skipnb.exercises import check
from skipnb.files import SAMPLES
from skipnb.training import Recipe, fit
from skipnb.views import Choice, Explorer, ledger
from torch import nn
from torch.nn.functional import cross_entropy, interpolate
from torch.testing import assert_close

torch.set_num_threads(1)
clothes = datasets.load(datasets.Data("fashion-mnist-sample", flat=True))
x, y = clothes.test_x, clothes.test_y


class Layer(nn.Module):
    def __init__(self, gated):
        super().__init__()
        self.norm, self.up, self.down = (
            nn.LayerNorm(32),
            nn.Linear(32, 64),
            nn.Linear(64, 32),
        )
        self.gate = nn.Linear(32, 32) if gated else None

    def forward(self, x):
        update = self.down(self.up(self.norm(x)).relu())
        if self.gate is None:
            return x + update
        t = self.gate(x).sigmoid()
        return t * update + (1 - t) * x


def patient(plant):
    torch.manual_seed(0)
    layers = nn.Sequential(*(Layer(gated=place >= 4) for place in range(6)))
    network = nn.Sequential()
    parts = nn.Linear(784, 32), layers, nn.LayerNorm(32), nn.Linear(32, 10)
    for name, part in zip(("stem", "layers", "norm", "head"), parts, strict=True):
        network.add_module(name, part)
    with torch.no_grad():
        plant(layers)
    recipe = Recipe(epochs=6, batch_size=64, lr=0.05, schedule="one-cycle")
    fit(network, clothes, recipe, device="cpu", progress=False)
    return network


def error(logits):
    return 100 * (logits.argmax(1) != y).float().mean()


patients = {
    "A": patient(lambda layers: layers[1].down.weight.mul_(200)),
    "B": patient(lambda layers: None),
    "C": patient(lambda layers: [layer.gate.bias.fill_(-12) for layer in layers[4:]]),
    "D": patient(lambda layers: layers[2].up.bias.fill_(-6)),
}
reports = {name: audit(network, x, metric=error) for name, network in patients.items()}
Explorer(
    lambda name: [f"Test error {reports[name].metric:.1f}%.", *reports[name].charts()],
    name=Choice("Patient", patients.keys()),
    caption="Six skips each: four additions, then two gates. Compare the test errors first, and then the "
    "panels. Blue is the shortcut and grey the branch, whatever the merge. The cuts are in points of test error.",
)

# %% [markdown]
# > **Diagnose, then read on.** One patient has a branch that has learned nothing, one has a branch that
# > swamps the stream, and one has gates that are stuck shut. Which is which, and where is the fault?
# > Could you have told from the test errors?
#
# The answers come after we have seen what the panels mean.
#
# ## What counts as a skip?
#
# We cannot go by names. One author calls it `downsample`, another `residual`, and many give it no name
# at all, because it is a `+` in a `forward` method. So the audit runs the model once, watches every
# call to PyTorch, and notes which tensor came from which. Until now, *skip* and *shortcut* have meant
# the same. The audit calls the whole arrangement a *skip*: a call that merges two tensors with a common
# ancestor, the *fork*, where
#
# - one of them, the **shortcut**, comes from the fork by light steps only: reshaping, cropping,
#   pooling, scaling, normalising, dropout, a gate, and at most one linear projection;
# - the other, the **branch**, comes from the fork through at least one learned layer.
#
# The merge is an `add`, a `gate` (an addition with a sigmoid on either side), or a `concat`. The
# definition leaves out much that looks similar. A bias or a position embedding is added, but has no
# ancestor in common with the stream. The sum inside a GELU has a common ancestor, but no learned layer.
# Try it on something slippery.


# %%
class Slippery(nn.Module):
    def __init__(self):
        super().__init__()
        self.position = nn.Parameter(torch.randn(8))
        self.shared = nn.Sequential(nn.Linear(8, 8), nn.Tanh())

    def forward(self, x, *, rounds):
        x = x + self.position  # not a skip
        for _ in range(rounds):
            y = self.shared(x)
            y = y + 0.1 * y**3  # nor is this
            y += x
            x = y
        return {"features": torch.cat([x, self.shared(x)], dim=1)}


torch.manual_seed(0)
print(audit(Slippery(), torch.randn(16, 8), rounds=2))

# %% [markdown]
# Because it follows one real pass, the audit takes loops, shared modules and `+=` in its stride. For
# the same reason it knows nothing of code that this input did not reach.
#
# ## What it measures
#
# Write a merge as $y = s + f$, where $s$ is what the shortcut delivers and $f$ what the branch does.
# There are three questions to ask of it, and we have met each before.
#
# **Forward: how much does the branch change the stream?** The *size ratio* is $\|f\| / \|s\|$, the
# quantity that [chapter 7](07-branch-scale.ipynb) worked to keep small. The *cosine* between $f$ and
# $s$ says what kind of change it is. Since
#
# $$\|y\|^2 = \|s\|^2 + \|f\|^2 + 2\,\|s\|\,\|f\|\cos\theta,$$
#
# a cosine near 0 means that the branch writes something new, near 1 that it amplifies what was there,
# and near −1 that it erases it.
#
# **Backward: which way does the gradient go?** A gradient $g$ at $y$ returns to the fork as
# $g + J^\top g$, by [chapter 3](03-residual-algebra.ipynb); with a gate or a projection, what the
# shortcut returns takes the place of the first $g$. The branch's *share* is
# $\|J^\top g\| / (\|J^\top g\| + \|g\|)$. It is zero when the branch's output does not depend on its
# input, however large that output is. To need no labels, the audit takes the gradient of a fixed random
# weighted sum of the model's outputs.
#
# **In the end: does it matter?** A *cut* sets one term to zero: $f$, as the lesions of [chapter
# 8](08-paths.ipynb) did, or $s$. Run the model again, and see how far the output moves, or a metric of
# your choice. Unlike the cuts of [chapter 5](05-densenet.ipynb), this one takes the term's mean away
# too, so it can overstate the damage.
#
# None of this is mysterious. Here it is by hand, for the first layer of patient B.

# %%
network = patients["B"]
first = network.layers[0]
stream = network.stem(x).detach()
branch = first(stream) - stream


def rest(merged):
    return network[2:](network.layers[1:](merged))


by_hand = {
    "ratio": branch.norm() / stream.norm(),
    "cosine": torch.cosine_similarity(branch.flatten(), stream.flatten(), dim=0),
    "branch_cut": error(rest(stream)) - error(network(x)),
    "shortcut_cut": error(rest(branch)) - error(network(x)),
}
for name, value in by_hand.items():
    assert_close(
        getattr(reports["B"].skips[0], name),
        value.item(),
        atol=0.1 * ("cut" in name) + 1e-4,
        rtol=0,
    )
print("They agree with the audit's. The gradient's share is exercise 1.")

# %% [markdown]
# ## Four cases
#
# ### B is healthy
#
# In a notebook, a report draws itself.

# %%
reports["B"]

# %% [markdown]
# Learn this picture first, because every diagnosis is a departure from it. The branches are about a
# tenth of the size of the stream, and nearly orthogonal to it. Each carries about a tenth of the
# gradient. The gates are half open. Cutting any one branch costs a point or so at most, while cutting
# any shortcut is ruinous. This is a network that *leans* on its shortcuts, as a small one on an easy
# task will, but every branch is alive.
#
# Notice what this does to the cuts as a test. If a healthy branch can be deleted at almost no cost,
# then so can a broken one, and the cut cannot tell them apart.
#
# ### D has a branch that learned nothing

# %%
print(reports["D"])

# %% [markdown]
# D's error is hardly different from B's, if at all. Its third branch is not even especially small: it
# is within a factor of a few of its neighbours. But its share of the gradient is exactly 0. We started
# the bias before its ReLU at −6, so every unit is off for every image, and the branch puts out only the
# bias of its last layer. It is a constant, and since no gradient passes a ReLU that is off, it will
# stay one.
#
# In a plain network this fault would stop all learning, and you would find it in a minute. Here a sixth
# of the layers does nothing, and nothing complains. Dead ReLUs after a burst of too high a learning
# rate do the same thing without anyone planting it.
#
# ### A has a branch that swamps the stream

# %%
print(reports["A"])

# %% [markdown]
# This is the one patient whose error gives it away, though not where to look. We multiplied the second
# branch's last weights by 200, as a forgotten scale factor might. That branch is now tens of times the
# size of its shortcut, so the pattern is turned over: its *shortcut* can be cut for nothing, and its
# branch cannot. The block has become a plain one.
#
# Now look at the four skips after it, which the audit finds dead or nearly so. Nothing is wrong with
# them. Each begins with a layer norm, so its output has an ordinary size whatever comes in, and it is
# added to a stream that has become enormous. They are shouted down. When several skips are flagged,
# mend the earliest, and audit again.
#
# ### C has gates that are stuck shut

# %%
print(reports["C"])

# %% [markdown]
# C loses a couple of points, which you might put down to the seed. Its two gates started at a bias of
# −12, and have not moved, for the reason given in [chapter 2](02-highway.ipynb): the gradient of a
# gate's bias has a factor $T(1 - T)$, and the branch's gradient a factor $T$. A gate that starts far
# enough shut has no way to learn that it should open. The cure is a higher bias: near the ceiling that
# [chapter 10](10-gates-revisited.ipynb) found, not far below it. With only two gates, even half open
# does no harm, as B shows.
#
# A flag is a threshold on one number, and the thresholds are our own round figures: a ratio above 10, a
# ratio or share below 0.001, a mean gate below 0.01. Take a flag as a place to look. An untrained Fixup
# or ReZero network has *every* branch dead, on purpose, and the question is whether they still are
# after a few hundred steps.
#
# ## Two published networks
#
# The next cells download a ResNet-18 trained on ImageNet (47 MB) and the language model DistilGPT-2
# (350 MB), once. Without a connection they say so, and the chapter goes on.
#
# > **Predict, then run.** In a well-trained ResNet-18, are the branches small corrections to the
# > stream? Which cut moves the output more, a branch's or a shortcut's?


# %%
def photograph(path):
    image = interpolate(datasets.read_image(path)[None], (160, 160), mode="area")
    return (image - 0.45) / 0.225


photographs = torch.cat([photograph(p) for p in sorted(SAMPLES.glob("photographs/*"))])
try:
    report = audit(models.pretrained_resnet(18), photographs)
except SkipnbError as problem:
    report = print(f"Skipped: {problem}")
report

# %% [markdown]
# They are not small. In this network the branches are about as large as their shortcuts or larger, up
# to three times in the last block, and they carry half of the gradient or more. "The residual is a
# small correction" describes the late blocks of a deep normalised network, or one whose branches are
# started small, and not this one. The first branch has a clearly negative cosine: it spends part of its
# effort *removing* what the stem wrote. Still, in every block the shortcut's cut moves the output more
# than the branch's. A larger vector is not always a more important one.
#
# For the language model, a better metric than the change in its output is its cross-entropy on a
# sentence.

# %%
SENTENCE = (
    "Whenever I find myself growing grim about the mouth, I account it high time "
    "to get to sea as soon as I can."
)
try:
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        folder = models.from_hub("distilbert/distilgpt2", file).parent
    import transformers
except SkipnbError as problem:
    report = print(f"Skipped: {problem}")
except ImportError:
    report = print("Skipped: this needs the transformers package (skipnb's hub extra).")
else:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(SENTENCE).input_ids
    tokens, gpt = torch.tensor([tokens]), transformers.GPT2LMHeadModel
    report = audit(
        gpt.from_pretrained(folder),
        input_ids=tokens,
        metric=lambda output: cross_entropy(output.logits[0, :-1], tokens[0, 1:]),
    )
report

# %% [markdown]
# There are twelve skips, two in each layer: `#1` is attention and `#2` the feed-forward network. The
# position embedding, which is added to the tokens, and the mask that hides later tokens are rightly
# ignored.
#
# The first layer is unlike the rest. Its branches are larger than their shortcuts, and it is the only
# one whose branches cannot be spared: it turns the raw embeddings into the features that the others
# work on. The middle branches look tiny, yet carry some two fifths of the gradient. One explanation,
# which the audit does not test, is that the stream's size is set by a few huge entries, which the
# branches need not match to be heard. The last attention block has a strongly negative cosine: it
# removes much of what the stream holds.
#
# Several cuts *lower* the loss. Do not conclude that those branches are harmful: this is one sentence,
# and an old-fashioned one. A metric is only as good as the data that you give it.
#
# ## Your model here
#
# Replace `model` and `example`. Use real inputs, since a trained network may treat noise quite
# differently, and a batch of them. The audit runs the model in the mode that it is in: call `eval()`
# for a trained one, but leave a new one with batch norms in training mode, since its running statistics
# mean nothing yet.

# %%
torch.manual_seed(0)
model = nn.TransformerEncoderLayer(16, nhead=2, batch_first=True).eval()
example = torch.randn(4, 10, 16)

report = audit(model, example)  # cuts=False saves two forward passes a skip
print(report)
print([skip.name for skip in report.skips if skip.flags] or "Nothing is flagged.")

# %% [markdown]
# Your model comes back as it went in, even if it raises an exception: the audit runs it on copies of
# its weights and buffers, and restores the random generators. `report.to_dict()` is plain data for a
# log, so you can audit every few epochs and watch the branches wake. The
# [manual](book/manual/audit.md) defines every field.
#
# ## What an audit does not show
#
# - **That the design is right.** A cut measures what *these* weights rely on. A branch that can be
#   deleted now may have been needed during training, and two that each look idle may be covering for
#   one another.
# - **What happens on other inputs.** A gate that is shut for this batch may open for a rare class.
# - **Anything inside a fused operation.** The gates of `nn.LSTM` run in one call, out of sight.
# - **That a small branch is an unimportant one.** A root mean square can be ruled by a few huge
#   entries. A large cut shows that a branch matters, however small it is. A small cut shows little.
#
# ## Choosing a skip
#
# The book has met four kinds of skip. Each answers a different need, and for each we have measured what
# it buys and what it costs.
#
# | Kind | Choose it when | What we measured | Its price | In an audit, look for |
# |---|---|---|---|---|
# | **Addition**, $x + F(x)$ | you want depth; it is the default | a test error at 56 layers of <data value="degradation/resnet-56-test">40.9%</data>, against <data value="degradation/plain-56-test">62.1%</data> without ([chapter 1](01-degradation.ipynb)) | the branch must start small ([chapter 7](07-branch-scale.ipynb)) | a stream that keeps growing; dominating branches |
# | **A gate**, $T H + (1 - T)\,x$ | what to keep should depend on the input | a test error of <data value="gates/learned-40-test">16.5%</data> at 40 layers, against <data value="gates/scaled-addition-40-test">16.4%</data> for a scaled addition and <data value="gates/plain-40-test">56.0%</data> with no skip ([chapter 10](10-gates-revisited.ipynb)) | twice the weights, and a bias to set | closed gates |
# | **Dense concatenation**, $[x, F(x)]$ | parameters are scarce, and time is not | <data value="audit/densenet-test">37.5%</data> against a ResNet's <data value="audit/equal-resnet-test">43.2%</data> at equal parameters; no clear gain over a wider ResNet ([chapter 5](05-densenet.ipynb)) | work that grows as the square of the depth, and memory too unless checkpointed | branches whose cut changes nothing |
# | **A long skip**, across a bottleneck | the output needs detail that the middle has discarded | an IoU on nuclei of <data value="audit/all-skips-iou">79.3%</data>, against <data value="audit/no-skips-iou">74.7%</data> without; no clear gain on membranes ([chapter 6](06-unet.ipynb)) | the encoder's maps must be kept | a deep path that can be cut for free |
#
# The first three are alternatives for one job. The fourth does another, and combines with any of them:
# a U-Net of residual blocks is a common design.
# <!-- leans on: shortcuts-help=holds, gates-beat-scaled-addition=inconclusive, densenet-saves-parameters=holds, densenet-beats-wide-resnet=inconclusive, unet/skips-gain-in-every-seed, unet/membrane-gain-undecided -->
#
# Three rules sum up the book. *Keep the shortcut clean*: in [chapter 3](03-residual-algebra.ipynb), a
# constant, a projection, dropout or a norm on *every* shortcut made a deep network harder to train.
# *Start the branch quiet*, so that the network begins shallow and can grow into its depth. And *check
# that it did*, because the same shortcut that lets a thousand layers train will also let them do
# nothing. These are the claims behind the table:
# <!-- leans on: identity-beats-halving=holds, identity-beats-projection=holds, identity-beats-dropout=holds, late-normalisation-hurts=holds, scaling-rescues-depth=holds -->

# %% jupyter={"source_hidden": true} tags=["hide-input"]
EVIDENCE = (
    "shortcuts-help",
    "gates-beat-scaled-addition",
    "densenet-saves-parameters",
    "densenet-beats-wide-resnet",
    "skips-find-nuclei",
    "skips-find-membranes",
)
ledger(claim.judge() for claim in experiments.CLAIMS if claim.id in EVIDENCE)

# %% [markdown]
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-13-audit.ipynb).
#
# **1. Code.** For the block `x + branch(x)`, return the branch's share of the gradient, given the
# `gradient` at the block's output. `x` requires a gradient.


# %%
def gradient_share(branch, x, gradient):
    return ...


check(gradient_share)

# %% [markdown]
# **2. Code.** `gate` is the linear layer before a sigmoid. Change it so that its opening at $x = 0$ is
# `opening`, keeping its weights, and return it. It is the treatment for patient C.


# %%
def reopened(gate, opening):
    return ...


check(reopened)

# %% [markdown]
# **3. Derive.** A block has a size ratio of 1 and a cosine of −1. What is its output? What must the
# ratio $r$ and the cosine satisfy for a block to leave the stream's length unchanged?
#
# **4. Derive.** A highway layer can be written as $T H + (1 - T)\,x$ or as $x + T\,(H - x)$. The audit
# measures the two terms as they are written. For each form, what does the layer compute when its branch
# is cut?
#
# **5. Experiment.** Audit an untrained `models.scaled_mlp(34, remedy=...)` in training mode, for the
# remedies `"none"`, `"batch-norm"` and `"rezero"`. Predict the size ratio of block $l$ in each, and
# which are flagged. Which unhealthy network passes without a flag?
#
# ## References
#
# The measurements follow He et al. (2015a) for the size of a branch, Veit et al. (2016) for cuts and
# the routes of the gradient, and Srivastava et al. (2015b) for gates. The weights are from Wightman et
# al. (2021) and Hugging Face. Details are in the [references](book/references.md).
