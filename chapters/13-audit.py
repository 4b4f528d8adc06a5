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
# A skip connection makes a network forgiving, and it forgives your mistakes too. If a branch is broken, the
# signal goes round it. The loss still falls, and the accuracy looks plausible. **You cannot tell from the
# loss whether all of a residual network is working.** You have to look inside.
#
# Three measurements do that: a branch's size, its share of the gradient, and the damage from cutting it. You will
# take them by hand, and then let `skipnb.audit` take them on any model.
#
# Here are four small networks, trained a moment ago on pictures of clothes. One is healthy. Each of the others has one
# planted fault.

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

# %% jupyter={"source_hidden": true} tags=["hide-input"]
import torch
from IPython.display import display
from skipnb import SkipnbError, audit, datasets, experiments, models
from skipnb.exercises import check
from skipnb.files import SAMPLES
from skipnb.training import Recipe, fit
from skipnb.views import Chart, Choice, Explorer, figure, ledger, theme
from torch import nn
from torch.nn.functional import cross_entropy, interpolate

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
    caption="Six blocks each: four additions, then two gates. Blue is the shortcut and grey the branch. Forward is "
    "how large each is, and Backward how much of the gradient each carries. Cuts is the rise in test error, in "
    "points, when one is set to zero.",
)

# %% [markdown]
# > **Diagnose, then read on.** One patient has a branch that has learned nothing, one has a branch that
# > swamps the stream, and one has gates that are stuck shut. Which is which, and where is the fault?
# > Could you have told from the test errors?
#
# The answers come after we have seen what the panels mean.
#
# ## Three measurements
#
# Write a block's output as $y = s + f$, where $s$ comes by the shortcut and $f$ from the branch.
# Take the simplest case first: $s = (3, 4)$, and a branch that puts out $f = (0.4, -0.3)$ whatever it is given.
#
# **1. Size: how much does the branch change the stream?** The *size ratio* is $\|f\| / \|s\|$, here $0.5 / 5 = 0.1$.
# [Chapter 7](07-branch-scale.ipynb) worked to keep it small. The *cosine* between $f$ and $s$ says what kind of change it is:
#
# $$\|y\|^2 = \|s\|^2 + \|f\|^2 + 2\,\|s\|\,\|f\|\cos\theta.$$
#
# Near 1, the branch amplifies what was there. Near −1, it erases it. Ours is exactly 0, so it writes something new.
#
# **2. Gradient: does the branch listen?** A gradient $g$ at $y$ returns by both routes, as $g + J^\top g$, where $J$ is
# the branch's Jacobian ([chapter 3](03-residual-algebra.ipynb)). The branch's *share* is
# $\|J^\top g\| / (\|J^\top g\| + \|g\|)$. Our branch ignores its input, so $J = 0$ and its share is zero.
# Its size looked healthy. Only the gradient gives it away.
#
# **3. Cut: does it matter?** Set $f$ to zero, as the lesions of [chapter 8](08-paths.ipynb) did. Run the model again, and see
# how much worse it gets. Then do the same with $s$.
#
# ### Take them by hand
#
# The first four blocks of each patient compute `x + f(x)`, where `f` is a layer norm and two linear layers with a ReLU between.
# So we can recover the branch as `block(x) - x`. The gradient needs no labels: any random weighted sum of the outputs will do.


# %%
def examine(network, place):
    before = nn.Sequential(network.stem, network.layers[:place])
    after = nn.Sequential(network.layers[place + 1 :], network.norm, network.head)
    s = before(x)  # (images, 32)
    f = network.layers[place](s) - s
    merged = s + f
    logits = after(merged)

    weights = torch.randn(logits.shape, generator=torch.Generator().manual_seed(0))
    (g,) = torch.autograd.grad(logits, merged, weights)
    (back,) = torch.autograd.grad(f, s, g)  # through the branch alone
    return {
        "ratio": f.norm() / s.norm(),
        "cosine": torch.cosine_similarity(f.flatten(), s.flatten(), dim=0),
        "branch_gradient": back.norm() / (back.norm() + g.norm()),
        "branch_cut": error(after(s)) - error(logits),
        "shortcut_cut": error(after(f)) - error(logits),
    }


first = audit(patients["B"], x, metric=error).skips[0]
for name, value in examine(patients["B"], 0).items():
    print(f"{name:16} by hand {value:7.3f}   audit {getattr(first, name):7.3f}")

# %% [markdown]
# The audit gives the same numbers. What it adds is that you need not know where the skips are, or take the model apart.
#
# ## Four cases
#
# ### B is healthy
#
# In a notebook, a report draws itself.

# %%
reports["B"]

# %% [markdown]
# Learn this picture first, because every diagnosis is a departure from it. The branches are about a
# tenth of the size of the stream, and each carries about a tenth of the gradient. The gates are half open: `gate` is the branch's weight, and `carry` the shortcut's.
#
# Cutting any shortcut is ruinous. Cutting any one branch costs a point or so at most. So a small cut is no sign of a
# fault: a healthy branch can be spared as easily as a broken one. (This task is easy, too. The stem and the head do most of it.)
#
# ### D has a branch that learned nothing

# %%
print(reports["D"])

# %% [markdown]
# This is the case that we worked by hand. D's error is hardly different from B's, and its third branch, though
# small, is not zero. But that branch's share of the gradient is 0. We started the bias before its ReLU at −6, so every
# unit is off for every image. The branch puts out a constant. No gradient passes a ReLU that is off, so it will stay that way.
#
# In a plain network this fault would stop all learning, and you would find it in a minute. Here a sixth
# of the network does nothing, and nothing complains. Too high a learning rate can kill ReLUs in the same way.
#
# ### A has a branch that swamps the stream

# %%
print(reports["A"])

# %% [markdown]
# This is the one patient whose error gives it away, though not where to look. We multiplied the second
# branch's last weights by 200, as a forgotten scale factor might. That branch is now tens of times the
# size of its shortcut. Its *shortcut* can be cut for nothing, and its branch cannot. The block has become a plain one.
#
# The four branches after it are flagged as dead, yet nothing is wrong with them. Each begins with a layer norm, so
# its output has an ordinary size. That is added to a stream which has become enormous. **When several skips are flagged,
# mend the earliest, and audit again.**
#
# ### C has gates that are stuck shut

# %%
print(reports["C"])

# %% [markdown]
# C loses a couple of points, which you might put down to the seed. Its two gates started at a bias of
# −12, and have not moved. [Chapter 2](02-highway.ipynb) gave the reason: a gate's gradient has the factor $T(1 - T)$, and
# its branch's has the factor $T$. A gate that starts too tightly shut cannot learn that it should open. The cure is a higher bias.
#
# A *flag* is a threshold on one number, and our thresholds are round figures. Take a flag as a place to look. An untrained Fixup
# or ReZero network has *every* branch dead, on purpose. The question is whether they still are after a few hundred steps.
#
# ## How the audit finds a skip
#
# It cannot go by names. One author calls the shortcut `downsample`, another `residual`, and for most it is just a `+`.
# So the audit runs the model once, watches every call to PyTorch, and notes which tensor came from which. It looks for a sum
# or a concatenation of two tensors with a common ancestor, where
#
# - the **branch** comes from that ancestor through at least one learned layer;
# - the **shortcut** comes by light steps only, such as reshaping, pooling, scaling, a gate, or one linear projection.
#
# It calls the whole arrangement a *skip*.
#
# > **Predict, then run.** This module has three `+` signs, a `+=` and a `cat`. How many skips does it make in two rounds?


# %%
class Slippery(nn.Module):
    def __init__(self):
        super().__init__()
        self.position = nn.Parameter(torch.randn(8))
        self.shared = nn.Sequential(nn.Linear(8, 8), nn.Tanh())

    def forward(self, x, *, rounds):
        x = x + self.position
        for _ in range(rounds):
            y = self.shared(x)
            y = y + 0.1 * y**3
            y += x
            x = y
        return torch.cat([x, self.shared(x) + 1], dim=1)


torch.manual_seed(0)
print(audit(Slippery(), torch.randn(16, 8), rounds=2, cuts=False))

# %% [markdown]
# Three: the `+=` twice, and the `cat`. The position and the 1 share no ancestor with the stream. The cubic shares one, but passes
# no learned layer. Because the audit follows one real pass, it handles loops and shared modules. For the same reason, it knows
# nothing of code that this input did not reach.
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
    display(audit(models.pretrained_resnet(18), photographs))
except SkipnbError as problem:
    print(f"Skipped: {problem}")

# %% [markdown]
# They are not small. The branches are about as large as their shortcuts, or larger: three times as large in the last block.
# That is not how they began. The timm library, which trained these weights, starts each branch at zero by default. So they
# probably grew from nothing. **A branch that starts small need not stay small.**
#
# Still, in every block the shortcut's cut moves the output more than the branch's. A larger vector is not always a more important one.
#
# For the language model we give four passages as four batches, and ask what cutting each branch does to the loss.
# A `metric` with a second argument gets the batch too.

# %%
from skipnb.experiments.stream import language_model


def next_token_loss(output, tokens):
    return cross_entropy(output.logits[0, :-1], tokens[0, 1:])


passages = (SAMPLES / "passages.txt").read_text(encoding="utf-8").split("\n\n")[:4]
try:
    gpt, tokenizer = language_model("distilbert/distilgpt2")
except SkipnbError as problem:
    print(f"Skipped: {problem}")
else:
    batches = [torch.tensor([tokenizer(text).input_ids[:32]]) for text in passages]
    display(audit(gpt, batches=batches, cuts="branch", metric=next_token_loss))

# %% [markdown]
# Each of the six layers has two skips, one round its attention (`attn`) and one round its feed-forward network (`mlp`).
# The first layer is unlike the rest. It turns the raw embeddings into the features that the others work on, and only its
# branches cannot be spared.
#
# Now look at the flag, and the last column. From the second layer until the last, the first token of each passage holds most of the stream's squared norm: `massive` is that share.
# That is a *massive activation*, and it is normal. But it ruins any average over tokens, which would describe that token alone.
# Pooled like that, the middle branches look tiny, and the last attention seems to erase the stream. Neither is true of an ordinary
# token. So for sequences the audit measures each token apart, and reports the median. We call that the *median token*. Padding is left out. [Chapter 14](14-residual-stream.ipynb) looks into that first token.
#
# ## Your model here
#
# Replace `model` and `example`. Use real inputs, since a trained network may treat noise quite differently. The audit runs the model
# in the mode that it is in. Call `eval()` for a trained one. Leave a new one in training mode, since its batch norms have no statistics yet.

# %%
torch.manual_seed(0)
model = nn.TransformerEncoderLayer(16, nhead=2, batch_first=True).eval()
example = torch.randn(4, 10, 16)

report = audit(model, example)  # or audit(model, batches=loader)
print(report)

# %% [markdown]
# The model comes back as it went in, so you can audit every few epochs and watch the branches wake.
#
# ### Act on it
#
# The report cuts one branch at a time. To cut several together, name them in a `with` block. Patient B could spare any one
# of its branches. Do their costs add up?

# %%
healthy, rises = patients["B"], []
for count in range(1, 7):
    with reports["B"].cut(healthy, range(count)):
        rises.append(error(healthy(x)).item() - reports["B"].metric)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
alone = torch.tensor([skip.branch_cut for skip in reports["B"].skips]).cumsum(0)
cuts = Chart("Cutting branches together", x="Branches cut", y="Rise in error (points)")
cuts.line(range(1, 7), rises, "measured together", theme.RESIDUAL, marker="square")
figure(
    cuts.line(range(1, 7), alone, "the sum of their single cuts", marker="circle"),
    caption="The first branch, then the first two, and so on. If cuts simply added up, the lines would coincide.",
)

# %% [markdown]
# Not quite. Here the whole costs less than the sum of its parts, and elsewhere it can cost far more. So measure the set that you mean to remove. `skipnb.prune` does that for whole layers, and gives you the smaller model.
# [Chapter 14](14-residual-stream.ipynb) puts it to the test, and the [manual](book/manual/audit.md) has every option.
#
# ## What an audit does not show
#
# - **That the design is right.** A cut measures what *these* weights rely on. A branch that can be
#   deleted now may have been needed during training, and two that each look idle may be covering for
#   one another.
# - **What happens on other inputs.** A gate that is shut for this batch may open for a rare class.
# - **Anything inside compiled code.** The gates of `nn.LSTM` run in one call, out of sight.
# - **That a small branch is an unimportant one.** Size and gradient say whether a branch is *working*. Only a cut
#   says whether it *matters*.
#
# ## Choosing a skip
#
# The book has met four kinds of skip. Each answers a different need, and for each we have measured what
# it buys and what it costs.
#
# | Kind | Choose it when | What we measured | Its price | In an audit, look for |
# |---|---|---|---|---|
# | **Addition**, $x + F(x)$ | you want depth; it is the default | a test error at 56 layers of <data value="degradation/resnet-56-test">15.6%</data>, against <data value="degradation/plain-56-test">33.9%</data> without ([chapter 1](01-degradation.ipynb)) | the branch must start small ([chapter 7](07-branch-scale.ipynb)) | a stream that keeps growing; dominating branches |
# | **A gate**, $T H + (1 - T)\,x$ | what to keep should depend on the input | <data value="gates/highway-30">13.5%</data> of a photograph unexplained at 30 layers, against <data value="gates/residual-30">14.6%</data> for a scaled addition and <data value="gates/plain-30">19.3%</data> with no skip ([chapter 10](10-gates-revisited.ipynb)) | twice the weights, and a bias to set | closed gates |
# | **Dense concatenation**, $[x, F(x)]$ | parameters are scarce, and time is not | <data value="audit/densenet-test">37.5%</data> against a ResNet's <data value="audit/equal-resnet-test">43.2%</data> at equal parameters; no clear gain over a wider ResNet ([chapter 5](05-densenet.ipynb)) | work that grows as the square of the depth, and memory too unless checkpointed | branches whose cut changes nothing |
# | **A long skip**, across a bottleneck | the output needs detail that the middle has discarded | an IoU on nuclei of <data value="unet/nuclei-all-skips-iou">79.8%</data>, against <data value="unet/nuclei-no-skips-iou">76.1%</data> without; a smaller gain on membranes ([chapter 6](06-unet.ipynb)) | the encoder's maps must be kept | a deep path that can be cut for free |
#
# The first three are alternatives for one job. The fourth does another, and combines with any of them:
# a U-Net of residual blocks is a common design.
# <!-- leans on: shortcuts-help=holds, gates-rescue-30-layers=holds, densenet-saves-parameters=holds, densenet-beats-wide-resnet=inconclusive, skips-find-nuclei=holds, skips-find-membranes=holds -->
#
# Three rules sum up these chapters. *Keep the shortcut clean*: in [chapter 3](03-residual-algebra.ipynb), a
# constant, a projection, dropout or a norm on *every* shortcut made a deep network harder to train.
# *Start the branch quiet*, so that the network begins shallow and can grow into its depth. And *check
# that it did*, because the same shortcut that lets a thousand layers train will also let them do
# nothing. The claims behind the table follow.
# <!-- leans on: identity-beats-halving=holds, identity-beats-projection=holds, identity-beats-dropout=holds, late-normalisation-hurts=holds, scaling-rescues-painting=holds -->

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
# ## What to remember
#
# 1. **A residual network hides its faults.** The signal goes round a broken branch, and the loss looks fine.
# 2. **Size and gradient say whether a branch works.** No gradient means that it ignores its input. A huge size means that it has
#    drowned its shortcut, and every branch after it.
# 3. **Only a cut says whether it matters,** and cuts do not add up.
# 4. **In a transformer, look at the median token.** One token can hold nearly all of the norm.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>A residual network's loss falls as it should. Are all of its branches working?</summary>
# <p>You cannot tell. The signal goes round a dead branch.</p></details>
#
# <details class="skipnb-question"><summary>Each of two branches can be cut at no cost. Can both?</summary>
# <p>Not necessarily. Each may be covering for the other.</p></details>
#
# <details class="skipnb-question"><summary>Why look at the median token, and not at the norm of the whole tensor?</summary>
# <p>One token can hold nearly all of that norm.</p></details>
#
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
# Return that cosine.


# %%
def turning_cosine(ratio):
    return ...


check(turning_cosine)

# %% [markdown]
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
