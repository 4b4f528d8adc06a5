# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 15. Beyond images
#
# **Do shortcuts help with speech, words, addresses, surfaces and graphs?**
#
# Nothing in $x + F(x)$ says that $x$ is a picture. Within a few years of 2015, highway and residual layers
# had spread to every kind of data. This chapter tries five of those uses, on real data. You will see how to
# fit a shortcut to any layer, and how to tell whether it has paid.
#
# Each task gets the same five networks. The *trivial* one has no depth to speak of. The *shallow* one has a
# layer or two, and is what you should try first. The other three are deep, and differ in their *merge*: how a layer's
# output joins its input. The *plain* network keeps only the output. The *residual* one takes their sum, and the *highway* one
# blends them with a gate.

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
import math
from functools import cache

import torch
from skipnb import experiments
from skipnb.datasets.beyond.speech import spectrogram
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    figure,
    ledger,
    solid,
    table,
    theme,
)
from torch import nn

torch.set_num_threads(1)
TASKS = {
    "speech": "speech",
    "tags": "tagging",
    "addresses": "addresses",
    "surface": "surface-steadied",
    "graph": "citations",
}
recorded = {name: experiments.arms(name) for name in TASKS.values()}


def results(name):
    charts = []
    for title, metric in (("Training", "train_error"), ("Test", "test_error")):
        top = 105 * max(
            runs.final("test_error").max() for runs in recorded[name].values()
        )
        chart = Chart(f"{title} data", x="Error (%)", y="", x_range=(-top / 30, top))
        if name == "surface-steadied":
            chart = Chart(
                chart.title,
                x="Unexplained (%), log scale",
                y="",
                log="x",
                x_ticks=(1, 3, 10, 30),
            )
        for arm, runs in recorded[name].items():
            depth = runs[0].config.options["depth"]
            label = arm if arm == "trivial" else f"{arm}, {depth}"
            chart.row(label, 100 * runs.final(metric).clip(max=1), theme.colour(arm))
        charts.append(chart)
    return charts


Explorer(
    results,
    name=Choice("Task", TASKS, "citations"),
    caption="Ask two questions of each task. Do the shortcuts beat the plain network? Do they beat the shallow "
    "one? A dot is a seed, and the number is the depth. Each network has its own learning rate, chosen from "
    "one list, on validation data.",
)

# %% [markdown]
# Those are two different questions, and they often have different answers. The first asks whether a shortcut
# undoes the *harm* of depth. The second asks whether depth was *wanted*.
#
# ## One wrapper for any layer
#
# All that a shortcut needs is a layer whose output has the shape of its input. So one small class can wrap
# any such layer. It follows the book's two rules for $L$ layers in a row: a gate's starting bias
# falls as $\ln L$ ([chapter 10](10-gates-revisited.ipynb)), and a residual branch is divided by $\sqrt{L}$
# ([chapter 7](07-branch-scale.ipynb)).


# %%
class Skip(nn.Module):
    def __init__(self, layer, merge, width, layers):
        super().__init__()
        self.layer, self.merge, self.layers = layer, merge, layers
        if merge == "highway":
            self.gate = nn.Linear(width, width)
            nn.init.constant_(self.gate.bias, -1 - math.log(layers))

    def forward(self, x):  # (..., width)
        h = self.layer(x)
        if self.merge == "highway":
            t = self.gate(x).sigmoid()
            return t * h + (1 - t) * x
        return x + h / self.layers**0.5 if self.merge == "residual" else h


# %% [markdown]
# ## Speech: a new speaker's digits
#
# Phones need small speech models. Lu and Renals (2016) made theirs thin and deep, and found that it then
# needed highway connections to train well.
#
# A network hears a *spectrogram*: the sound's energy in each band of pitch, at each moment. Our layers are
# convolutions along time, with the bands as channels. They learn the ten digits from five people, and are
# tested on a sixth, whom they have never heard.

# %%
time = torch.arange(4000) / 8000  # half a second
pitch = 120 * torch.arange(1, 30)[:, None]  # a voice is a note and its multiples
vowel = 2400 - 3400 * time  # the mouth picks some out; this glides from "ee" to "oo"
loudness = torch.exp(-(((pitch - vowel) / 250) ** 2)) + 0.05
sound = (loudness * torch.sin(2 * math.pi * pitch * time)).sum(0)
heard = spectrogram(sound)  # (24 bands, 32 moments)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
wave = Chart("The first 30 ms of a made-up sound", x="Time (ms)", y="Pressure")
bands = Chart("All of it, as heard", x="Moment", y="Band of pitch")
figure(
    wave.line(1000 * time[:240], sound[:240], width=1.2),
    bands.heatmap(heard, "Loudness", colours="Cividis"),
    caption="The sloping stripe is the vowel, gliding down. The upright ones are the sound's abrupt start and end. Each band has had its mean over time taken off.",
)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *results("speech"),
    caption="Free Spoken Digit Dataset: 2,500 clips to train on, and 500 to test. Twelve seeds; ten epochs. "
    "Every layer has batch norm. The shallow network is three times as wide.",
)

# %% [markdown]
# Neither depth nor gates make a difference that matters. The shallow network gets <data value="beyond/speech-shallow">19.5%</data> of the new speaker's digits
# wrong, and the highway network <data value="beyond/speech-highway">20.1%</data>. Even the plain one trains, probably because it has batch norm.
# <!-- leans on: speech-shortcuts-help=negligible, speech-depth-pays=negligible -->
#
# Compare the two panels. Every network nearly fits its five speakers, and then fails on the sixth. What it probably lacks is
# more voices, and no shortcut can supply them.
# <!-- leans on: beyond/speech-is-short-of-data -->
#
# ## Words: parts of speech
#
# A *tagger* names the part of speech of each word. Most words have only one, so looking at the word alone
# goes a long way. The rest need their context:
#
# | We | can | can | the | fish | . |
# |---|---|---|---|---|---|
# | pronoun | auxiliary | verb | determiner | noun | punctuation |
#
# An LSTM ([chapter 11](11-sequences.ipynb)) has a gated shortcut through *time*. Stack several, and there
# is still none through *depth*. He, Lee, Lewis and Zettlemoyer (2017) added one, and trained eight layers
# that read in alternate directions. This is the *highway LSTM*.


# %%
class Reading(nn.Module):
    def __init__(self, width, backwards):
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.flipped = [1] if backwards else []

    def forward(self, x):  # (sentences, words, width)
        return self.lstm(x.flip(self.flipped))[0].flip(self.flipped)


def stacked_lstm(depth, merge, width=32):
    layers = (Reading(width, backwards=n % 2) for n in range(depth))
    return nn.Sequential(*(Skip(layer, merge, width, depth) for layer in layers))


for merge in ("plain", "highway", "residual"):
    torch.manual_seed(0)
    words = torch.randn(1, 6, 32, requires_grad=True)
    stacked_lstm(8, merge)(words).backward(torch.randn(1, 6, 32))
    print(
        f"{merge}: the gradient reaches the words with a size of {words.grad.std():.7f}"
    )

# %% [markdown]
# The gradient left the top of the stack with a size of 1. With PyTorch's own starting weights, next to nothing gets through eight
# plain layers. That would be an easy win for the shortcuts, so the recorded networks start with larger input
# weights: rotations, times three. As the figure shows, the plain network then trains.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *results("tagging"),
    caption="English Web Treebank: 205,000 words to train on, 25,000 to test, and 17 tags. Five seeds; three "
    "epochs. The trivial network sees one word's spelling alone. The shallow one is twice as wide.",
)

# %% [markdown]
# Context matters: two layers take the error from <data value="beyond/tagging-trivial">10.5%</data> to <data value="beyond/tagging-shallow">5.9%</data>. Eight plain layers give some of that back, and the
# gates recover it. But the highway LSTM only draws level with the two layers. It seems that a part of speech needs
# context, but little reasoning about it. The paper's task, finding who did what to whom, is harder.
# <!-- leans on: tagging-shortcuts-help=holds, tagging-depth-pays=negligible -->
#
# ## Addresses: spotting a fake
#
# A *phishing* address leads to a page that poses as another, to steal a password. Some clues are whole
# words, such as "login". Others are single characters, such as a 1 in place of an l. The *highway deep pyramid* network,
# HDP-CNN (Zheng et al., 2022), reads both. Each position gets a vector for its character and one for its word, and highway layers mix
# the two:
#
# | Characters | `p` `a` `y` | `1` | `.` | `e` `x` `a` `m` `p` `l` `e` | `/` | `l` `o` `g` `i` `n` |
# |---|---|---|---|---|---|---|
# | **Words** | pay | 1 | . | example | / | login |
#
# Then comes a *deep pyramid*: a residual block, then half the length, again and again. The width stays
# the same, so every shortcut is an identity. Each level sees twice as far as the last, at half the cost.


# %%
class Level(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Conv1d(width, width, 3, padding=1)
        self.second = nn.Conv1d(width, width, 3, padding=1)

    def forward(self, x):  # (addresses, width, length)
        x = x + self.second(self.first(x.relu()).relu())
        return nn.functional.max_pool1d(x, 3, stride=2, padding=1)


address = torch.randn(1, 32, 96)
for level in range(1, 6):
    address = Level(32)(address)
    print(f"after level {level}: {address.shape[2]} positions")

# %% [markdown]
# There is a trap in the testing. One domain often has many addresses. Split them at random, and a network
# can score well by remembering domains. So we keep each domain wholly on one side.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *results("addresses"),
    caption="11,430 addresses, half of them phishing; a fifth of the domains are the test. Eight seeds; three "
    "epochs. “Highway” is our small HDP-CNN, “residual” has sums in place of its gates, and “plain” has no "
    "shortcut anywhere. The trivial network averages the vectors, and so ignores their order.",
)

# %% [markdown]
# HDP-CNN has two kinds of shortcut, and our plain network removes both, so we cannot say which matters more. Without them the pyramid does worse than the trivial network, on the training data too. With them, HDP-CNN gets
# <data value="beyond/addresses-highway">12.0%</data> wrong, against <data value="beyond/addresses-shallow">13.4%</data> for one convolution. So depth pays here, by about a point. Most of what can be read from
# an address is in which words it has, and the trivial network sees those.
# <!-- leans on: addresses-shortcuts-help=holds, addresses-depth-pays=holds, beyond/plain-pyramid-trails-trivial -->
#
# ## Surfaces: a shape as a function
#
# A scanner gives a cloud of points on an object's skin. To get a surface, train a network to give the *signed
# distance* from any position to the cloud: positive outside, and negative inside. The surface is where the
# answer is zero (Park et al., 2019). Noorizadegan et al. (2024) report better surfaces from highway networks
# than from plain ones.
#
# This is [chapter 10's](10-gates-revisited.ipynb) painting, in three dimensions. To see what a network has
# learned of our object, a toy cow, ask it about every point of a grid.


# %%
@cache
@torch.no_grad()
def distances(arm):
    network = recorded["surface-steadied"][arm][0].model()
    grid = torch.cartesian_prod(*[torch.linspace(-1, 1, 56)] * 3)
    return torch.cat([network(part) for part in grid.split(4096)]).view(56, 56, 56)


# %% jupyter={"source_hidden": true} tags=["hide-input"]
Explorer(
    lambda first, degrees: [
        solid(f"The {arm} network", distances(arm), degrees)
        for arm in (first, "residual")
    ],
    degrees=Slider("Turn (°)", range(0, 360, 30), 120),
    first=Choice(
        "Beside the residual network",
        ("trivial", "shallow", "plain", "highway"),
        "shallow",
    ),
    caption="Turn the cow, and compare the heads, where the detail is finest. The body and legs are easy for all but "
    "the trivial network. Each picture is drawn from the first "
    "seed's weights alone.",
)

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *results("surface-steadied"),
    caption="Keenan Crane's Spot: 40,000 positions to train on, and 8,000 to test, mostly near the skin. Eight "
    "seeds; 2,000 steps. The trivial network has one layer of 32 units, and the others 12,000 parameters each.",
)

# %% [markdown]
# Here depth pays. We give the squared error as a share of the variance of the true distances, which are cut off at ±0.1, as by Park et al. Two layers leave <data value="beyond/surface-steadied-shallow">2.5%</data> unexplained, and sixteen highway layers <data value="beyond/surface-steadied-highway">1.4%</data>. The plain network trains too, and
# eight seeds cannot tell it from the highway one. A *sum* beats the gate, at <data value="beyond/surface-steadied-residual">1.1%</data>.
# <!-- leans on: surface-steadied-depth-pays=holds, surface-steadied-shortcuts-help=inconclusive, surface-steadied-gates-beat-sums=reversed -->
#
# This is our second attempt. In the first, we chose each rate on a single seed, which survived a rate that others did not, and <data value="beyond/surface-failures">6</data> of the 16 runs with shortcuts
# blew up. A comparison of runs that failed says little, so the ledger keeps that study as *not testable*. For this one we tuned on three seeds, and clipped the gradient. The best rate often lies just below a
# cliff, so **tune on several seeds.**
# <!-- leans on: surface-shortcuts-help=not testable -->
#
# ## Graphs: depth that blurs
#
# In a *citation graph*, the nodes are papers, and a link joins two if one cites the other. We know every
# paper's words, and the topics of just a few. Linked papers tend to share a topic. So a layer of a *graph
# network* first averages each node with its neighbours, and then applies its weights (Kipf and Welling, 2017).
#
# A little averaging cancels noise. But repeat it, and every node becomes the same. Take two nodes at $+1$ and
# $-1$, each of which keeps three quarters of itself and takes a quarter of the other. They move to
# $\pm\frac12$, then $\pm\frac14$, and after ten layers to $\pm\frac1{1024}$. This is *over-smoothing* (Li, Han
# and Wu, 2018). It needs no weights and no training, so it is not the degradation of chapter 1.
#
# > **Predict, then run.** Here are two groups of nodes, with more links within a group than between. Each
# > node starts with a noisy hint of its group. What does a shortcut change?

# %%
torch.manual_seed(0)
group = torch.arange(60) // 30
chance = torch.where(group[:, None] == group, 0.2, 0.03)
links = (torch.rand(60, 60) < chance).triu(1)
links = (links | links.T | torch.eye(60, dtype=torch.bool)).float()
averaging = links / links.sum(1, keepdim=True)
hints = torch.randn(60, 2) + torch.stack([2.0 * group - 1, 0 * group], 1)


def smoothed(layers, merge):
    x = hints
    for _ in range(layers):
        x = Skip(lambda x: averaging @ x, merge, 2, layers)(x)
    growth = (1 + layers**-0.5) ** layers if merge == "residual" and layers else 1
    return x / growth  # so that both are drawn at one scale


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_graph(layers):
    charts, pairs = [], links.triu(1).nonzero()
    for merge in ("plain", "residual"):
        x = smoothed(layers, merge)
        lines = torch.cat([x[pairs], torch.full((len(pairs), 1, 2), math.nan)], 1)
        chart = Chart(merge.capitalize(), x="First feature", y="Second feature")
        chart.line(*lines.flatten(0, 1).T, width=0.3)
        for own, marker in enumerate(("circle-open", "x")):
            name = f"group {own + 1}"
            chart.points(*x[group == own].T, name, theme.colour(merge), marker=marker)
        reach = 1.1 * max(smoothed(layers, "residual").abs().max().item(), 0.5)
        for axis in ("xaxis", "yaxis"):
            chart.layout[axis]["range"] = [-reach, reach]
        charts.append(chart)
    return charts


Explorer(
    draw_graph,
    layers=Slider("Layers", (0, 1, 2, 4, 8, 16, 32), 0),
    caption="Each node is drawn at its two features, with its links in grey. Go from 0 layers to 2, and the "
    "groups come apart. Go on, and the plain network pulls them to one point. Sums make the features grow, and we divide that growth out. "
    "The axes zoom in as the residual cloud shrinks, so read them.",
)

# %% [markdown]
# With shortcuts, the output is a sum over paths ([chapter 8](08-paths.ipynb)), and most of the weight is on
# paths that average only a few times. The smoothing is slowed, though not stopped (exercise 3). Now the real
# graph.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *results("citations"),
    caption="Cora: 2,708 papers on seven topics; 140 labels to train on, and 1,000 to test, in a split of our "
    "own. Ten seeds; 100 steps. The trivial network sees a paper's words, and no links.",
)

# %% [markdown]
# This is the clearest rescue of the five. Sixteen plain layers get <data value="beyond/citations-plain">50.6%</data> of the topics wrong, about as many as a network
# that sees no links. (We did not measure over-smoothing here, so ordinary degradation may share the blame.) With sums, the error is <data value="beyond/citations-residual">26.2%</data>. Ten seeds cannot tell gates from sums.
# <!-- leans on: citations-shortcuts-help=holds, beyond/plain-graph-is-like-no-links, citations-gates-beat-sums=inconclusive -->
#
# And yet two plain layers are better still, at <data value="beyond/citations-shallow">23.3%</data>. It seems that a paper's neighbours, and theirs, tell
# all that the graph can. Kipf and Welling found the same: two or three layers were best.
# <!-- leans on: citations-depth-pays=reversed -->
#
# ## What the five share
#
# *Holds* means that the gap is surely there, and may be large enough to matter. *Negligible* means surely too small to matter, *reversed* that the opposite holds, and *inconclusive* that the seeds
# cannot tell ([how we decide](book/method.md)). Each task has its own smallest gap that matters: 3 points for speech, 0.5 for tags,
# 1.5 for addresses, 2 for the graph, and a factor of 1.2 for the cow.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
claims = {line["id"]: line for line in experiments.judged("15-beyond-images")}
QUESTIONS = {
    "Its shortcut beats plain": "shortcuts-help",
    "Deep beats shallow": "depth-pays",
    "Gates beat sums": "gates-beat-sums",
}
table(
    [
        {"Task": task}
        | {text: claims[f"{name}-{end}"]["verdict"] for text, end in QUESTIONS.items()}
        for task, name in TASKS.items()
    ],
    caption="The ledger's verdicts. The deep network has the shortcut of each task's literature: a gate, or for the graph a sum.",
)

# %% [markdown]
# **A shortcut pays most when the plain network fails to fit.** The sign is chapter 1's: a higher *training* error than the shallow
# network's. That happened with the tags, the addresses and the graph. On speech and the cow it did not, and gates brought no clear gain. Sums did better
# than plain layers even there, by nearly a third on the cow, but we had fixed no claim about that.
# <!-- leans on: tagging-shortcuts-help=holds, addresses-shortcuts-help=holds, citations-shortcuts-help=holds, speech-shortcuts-help=negligible, beyond/training-error-tells, beyond/sums-cut-a-third -->
#
# **Depth paid in two tasks of five.** In every task but the cow, the shallow network's test error is more than twice its training error, so what it
# chiefly lacks is data. There, depth gained a point on the addresses, nothing on speech or tags, and lost on the graph. On the cow, its two errors are
# equal, so what it lacks is fit. There depth about halved the error, as in chapter 10's painting.
# <!-- leans on: surface-steadied-depth-pays=holds, beyond/depth-helps-every-surface, beyond/only-the-cow-lacks-fit, speech-depth-pays=negligible, tagging-depth-pays=negligible, citations-depth-pays=reversed, addresses-depth-pays=holds -->
#
# **Gates gained little over sums.** In no task were gates more than two points ahead on average, and on the
# cow the sum was clearly better. A sum has fewer weights and no bias to set.
# <!-- leans on: beyond/gates-and-sums-are-close, surface-steadied-gates-beat-sums=reversed -->
#
# So train the shallow network first, and compare its two errors. Expect most from depth if the training error is nearly as high as the test error, and then take
# shortcuts with you.
#
# To repeat a study, fetch its data and run it: `skipnb data cora`, then `skipnb run citations --scale
# reference`. Each of these networks is an ordinary function or class, handed to a `Config` just as
# [yours would be](your-idea.ipynb).
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(claims.values())

# %% [markdown]
# ## What the evidence does not show
#
# - **That the papers are wrong about depth.** They had far more data than we do, and most had harder tasks. Ours are small
#   versions, written from their descriptions.
# - **How another speaker, or another split, would do.** The intervals reflect the seeds alone.
# - **That our networks are at their best.** Only the learning rate was tuned, and in four of the five tasks on a single seed. For two networks the best rate
#   was still at the end of its list: the shallow one for speech, and the residual one for the graph.
#   <!-- leans on: book/only-four-rates-are-at-an-edge -->
#
# ## What to remember
#
# 1. **Any layer that keeps its input's shape can take a shortcut:** a convolution, an LSTM, an average over neighbours.
# 2. **Beating the plain network shows only that shortcuts help.** To show that *depth* helps, beat a tuned shallow one.
# 3. **The training error is your first clue.** A shortcut mends a failure to fit, and not a lack of data. A sum usually does it as well as a gate.
# 4. **On a graph, depth also blurs.** Shortcuts slow that, by keeping the short paths.
# 5. **Test on what will be new:** another speaker, another domain.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>An LSTM already has gates. Why would a stack of them need more?</summary>
# <p>Its own gates carry the state through time. Nothing carries the input past a layer.</p></details>
#
# <details class="skipnb-question"><summary>A shallow network fits its training set, and tests badly. Will a deep residual one help?</summary>
# <p>Probably not. It lacks data, not depth.</p></details>
#
# <details class="skipnb-question"><summary>Why does a deep graph network fail even before it is trained?</summary>
# <p>Each layer averages neighbours, and repeated averaging makes all nodes alike.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-15-beyond-images.ipynb).
#
# **1. Derive.** A pyramid has so many `blocks`, and the length halves after each. Return the cost of them
# all, given that of the `first`. What is the most that it can be?


# %%
def pyramid_cost(blocks, first):
    return ...


check(pyramid_cost)

# %% [markdown]
# **2. Code.** Two balls of one `radius` do not touch. Their `centres` have the shape (2, 3). Return the signed
# distance to the pair, for each of `points`, of shape (N, 3). Draw it with `solid`.


# %%
def two_balls(points, centres, radius):
    return ...


check(two_balls)

# %% [markdown]
# **3. Derive.** Averaging leaves what all nodes share as it is, and multiplies a *contrast*, such as the gap between two groups, by a
# factor below 1, its `eigenvalue`. A residual layer adds `beta` times that average to its input. Return the size of the
# contrast after so many `layers`, relative to the shared part, if they started equal. With $\beta = 1/\sqrt{L}$, how
# many plain layers smooth as much as $L$ of these?


# %%
def surviving_contrast(eigenvalue, beta, layers):
    return ...


check(surviving_contrast)

# %% [markdown]
# **4. Experiment.** Give the graph of two groups another shortcut: at every layer, mix in a tenth of the
# *original* hints. Measure the gap between the groups' means after 2, 16 and 128 layers, with and without it.
#
# **5. Design.** A colleague's 20-layer highway network beats their 20-layer plain one at tagging, on sentences
# split at random from a dozen documents. They conclude that tagging needs deep networks. Name two controls
# that you would ask for.
#
# ## References
#
# The applications follow Lu and Renals (2016), He, Lee, Lewis and Zettlemoyer (2017), Zheng et al. (2022),
# Noorizadegan et al. (2024), and Kipf and Welling (2017). The pyramid is from Johnson and Zhang (2017), signed
# distances as a network from Park et al. (2019), and over-smoothing from Li, Han and Wu (2018). Details, and the
# credits for the data, are in the [references](book/references.md).
