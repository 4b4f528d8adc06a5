# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 11. Sequences
#
# **Does the same idea work through time, and in transformers?**
#
# A recurrent network applies one layer again and again, once for each step of its input. Unrolled, it
# is as deep as the sequence is long, so it met the problems of depth years before image networks did.
# The highway gate of [chapter 2](02-highway.ipynb) was borrowed from its solution. That solution is the
# *long short-term memory* (LSTM), whose *forget gate* decides how much of the past to keep; the *gated
# recurrent unit* (GRU) is a simpler relative. Here is the gradient that the last output of each, and of
# a plain recurrent network (RNN), sends back to the inputs.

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
from itertools import accumulate

import numpy as np
import torch
from skipnb import datasets, experiments, models, probes
from skipnb.exercises import check
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    figure,
    ledger,
    table,
    theme,
)
from torch import nn
from torch.nn.functional import layer_norm, linear
from torch.testing import assert_close

torch.set_num_threads(1)
ALPHABET = datasets.alphabet()
text = datasets.load(datasets.Data("text-sample", size=100, train=8, test=1)).train_x


@cache
def gradient_by_lag(kind, bias, seed):
    torch.manual_seed(seed)
    x = nn.Embedding(len(ALPHABET), 16)(text).detach().double().requires_grad_()
    cell = kind(16, 64, batch_first=True).double()
    if kind is not nn.RNN:  # in both, the second gate is the one that carries
        nn.init.constant_(cell.bias_ih_l0[64:128], bias)
    (cell(x)[0][:, -1] * torch.randn(8, 64)).sum().backward()
    norms = x.grad.norm(dim=(0, 2)).flip(0)
    return (norms / norms[0]).numpy()


def draw_time(bias):
    chart = Chart(
        "Gradient through time",
        x="Steps back",
        y="Relative gradient",
        log="y",
        y_range=(1e-12, 10),
    )
    for kind, colour, dash in (
        (nn.RNN, theme.PLAIN, "solid"),
        (nn.LSTM, theme.HIGHWAY, "solid"),
        (nn.GRU, theme.HIGHWAY, "dash"),
    ):
        runs = [
            gradient_by_lag(kind, 0 if kind is nn.RNN else bias, seed)
            for seed in range(3)
        ]
        chart.seeds(range(100), runs, kind.__name__, colour, dash=dash)
    return chart.line(
        range(100),
        (1 + math.exp(-bias)) ** -np.arange(100.0),
        "the forget gates alone",
        dash="dot",
    )


Explorer(
    draw_time,
    bias=Slider("Forget bias", (-2, 0, 1, 2, 3, 5), 0),
    caption="PyTorch's own cells of 64 units, untrained, reading 100 characters of Moby-Dick; three seeds. "
    "The plain RNN has no gate, so its line stays where it is.",
)

# %% [markdown]
# At the default bias of about zero, the famous cure does rather little: the gated cells forget nearly
# as fast as the plain one. Raise the bias to 3, and a hundred steps are within reach. It is the
# highway's lesson again, with the sign turned round, since a forget gate is a *carry* gate. The gate
# does not preserve the gradient. A gate *that starts open to the past* does.
#
# ## Time is depth
#
# A plain RNN computes $s_t = \tanh(W x_t + R\,s_{t-1})$. A gradient that goes back $k$ steps meets a
# product of $k$ Jacobians, as in [chapter 3](03-residual-algebra.ipynb), with one difference that makes
# it worse: every factor has the *same* $R$, so its effects compound and never average out.
#
# The LSTM keeps a cell state $c$ beside its output, and the GRU blends its state directly:
#
# $$c_t = f_t \odot c_{t-1} + i_t \odot \tilde c_t \quad\text{(LSTM)}, \qquad s_t = z_t \odot s_{t-1} + (1 - z_t) \odot \tilde s_t \quad\text{(GRU)}.$$
#
# Here $f$, $i$ and $z$ are sigmoid gates, and a tilde marks new content, from a tanh layer. In the
# book's terms, the LSTM is a highway layer with independent gates, and the GRU one with coupled gates.
# Each has a direct route whose gain is the product of its carry gates, about $\sigma(b_f)^k$ at the
# start, for a forget bias $b_f$. That is the dotted line above. The cells usually do better than the
# line, the LSTM often by orders of magnitude, because the gradient also comes back through the new
# content and the gates.
#
# ## Depth within a step
#
# All that depth is *across* time. Between one character and the next, the state passes through just one
# layer. Zilly et al. (2016) asked for more thought at each step, and that multiplies the path: with $L$
# layers a step, a gradient that goes back $k$ steps crosses $Lk$ layers. Their *recurrent highway
# network* makes each of them a highway layer:
#
# $$s_l = T_l \odot H_l + (1 - T_l) \odot s_{l-1}, \qquad l = 1, \dots, L,$$
#
# where $H_l$ is a tanh layer and $T_l$ a sigmoid one, both reading $s_{l-1}$. The step starts from the
# last step's $s_L$, and only its first layer also reads the input. $L$ is the *recurrence depth*.


# %%
def recurrent_highway(inputs, entry, layers):
    state, states = torch.zeros(len(inputs), len(entry) // 2), []
    for x in inputs.unbind(1):
        for place, layer in enumerate(layers):
            h, t = (layer(state) + (0 if place else linear(x, entry))).chunk(2, dim=1)
            state = h.tanh() * t.sigmoid() + state * (1 - t.sigmoid())
        states.append(state)
    return torch.stack(states, dim=1)


core = models.recurrent_lm(3, vocabulary=10, width=8).body[1]
x = torch.randn(2, 5, 8)
assert_close(recurrent_highway(x, core.entry.weight, core.layers), core(x))

for tied, depth in ((True, 10), (False, 10)):
    with torch.device("meta"):
        network = models.recurrent_lm(depth, vocabulary=10_000, width=830, tied=tied)
    print(
        f"Penn Treebank, tied={tied}: {probes.count_parameters(network):,} parameters"
    )

# %% [markdown]
# The tied network is the one that reached a test perplexity of 65.4 on the Penn Treebank, a standard
# body of newspaper text. (Perplexity is 2 to the power of the bits a word, so lower is better.) It owes
# that to two devices besides its depth, and `recurrent_lm` has both. An *embedding* is a learned vector
# for each word, and *tied* ones use one matrix to read words in and to score them on the way out, which
# saves 8.3 million parameters. *Variational dropout* (Gal and Ghahramani, 2016) draws one mask for a
# whole sequence, so that the same thinned network reads all of it. The mask falls on what $H$ and $T$
# read, and never on the carried state: that would be the dropout on the shortcut that failed in
# [chapter 3](03-residual-algebra.ipynb).
#
# We model *Moby-Dick* one character at a time, and measure the loss in *bits a character*. Guessing
# among its <data value="sequences/characters">83</data> characters costs <data value="sequences/guessing-bits">6.4</data> bits, and knowing only their frequencies <data value="sequences/frequency-bits">4.5</data>.
#
# > **Predict, then run.** The next cell trains a network with a recurrence depth of 2 for 64 updates.
# > How far below <data value="sequences/frequency-bits">4.5</data> does it get?

# %%
(run,) = experiments.get("recurrence-depth").run("live")
print(f"{run.score('test_loss') / math.log(2):.2f} bits a character, on unseen text")

# %% [markdown]
# The recorded study gives every network 40,000 parameters, so a deeper one is narrower. The ungated
# networks are the same with $s_l = H_l$.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
recurrent = experiments.get("recurrence-depth").evidence()
DEPTHS = (1, 2, 4, 8)


def bits(runs, metric="test_loss"):
    return runs.best().final(metric) / math.log(2)


charts = []
for title, metric in (
    ("On the training text", "train_loss"),
    ("On the last tenth of the book", "test_loss"),
):
    charts.append(
        chart := Chart(
            title, x="Recurrence depth", y="Bits a character", log="x", x_ticks=DEPTHS
        )
    )
    for cell, colour in (("ungated", theme.PLAIN), ("highway", theme.HIGHWAY)):
        scores = [
            bits(recurrent.where(cell=cell, depth=depth), metric) for depth in DEPTHS
        ]
        chart.seeds(DEPTHS, np.transpose(scores), cell, colour, marker="circle")
    lstm = bits(recurrent.where(cell="lstm"), metric)
    chart.seeds((1, 8), np.c_[lstm, lstm], "LSTM, one layer", theme.HIGHWAY, dash="dot")
figure(
    *charts,
    caption="Three seeds, each with the better of two rates. 384 updates of AdamW on windows of 32 characters, "
    "each read from an empty state; no dropout. Gate biases start at −ln L, so that a step carries about as much at every depth.",
)

# %% [markdown]
# The paper says that depth within a step helps, and that it needs gates. We see neither. Depth brings no
# gain that three seeds can show: the highway cell needs <data value="sequences/highway-1-bits">2.79</data> bits at a depth of 1, <data value="sequences/highway-2-bits">2.77</data> at 2, and <data value="sequences/highway-8-bits">3.15</data> at 8, where the paper's
# perplexity falls all the way to a depth of 10 (Penn Treebank, 32 million parameters). Nor do the
# gates: at a depth of 8 the ungated cell needs <data value="sequences/ungated-8-bits">3.12</data>. The LSTM, at <data value="sequences/lstm-1-bits">2.79</data>, is level with the shallow ones.
# <!-- leans on: recurrence-depth-helps=inconclusive, deep-transitions-need-gates=inconclusive, recurrent-highway-beats-lstm=inconclusive -->
#
# Both failures have a likely cause in our set-up. The training and test curves are nearly the same, so
# every network is far from fitted, and one that is narrower and deeper has further to go. The paper's
# networks have 800 times the parameters, and train for many epochs. Nearly all of ours preferred the
# higher rate, so none is well tuned. As for the gates, ours start by carrying only about half of the
# state each step, far less than the paper's bias of −2 would, and the ungated cell spends its spare
# parameters on width. Besides, what there is to learn in 384 updates is spelling, which lies a few
# characters back. A gradient that dies after ten steps loses nothing here. Gates should pay when there
# is something distant to remember.
# <!-- leans on: sequences/training-and-test-agree, sequences/most-prefer-higher-rate -->
#
# A tenth of a bit is hard to picture, so here is what the networks write. Each continues the same
# words, drawing one character at a time.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
@torch.no_grad()
def written(network, prompt, length=72):
    codes = datasets.encode(prompt)
    generator = torch.Generator().manual_seed(0)
    for _ in range(length):
        chances = (network(codes[None, -16:])[0, -1] / 0.7).softmax(0)
        codes = torch.cat([codes, torch.multinomial(chances, 1, generator=generator)])
    return "".join(ALPHABET[code] for code in codes[len(prompt) :]).replace("\n", " ")


table(
    [
        {
            "Network": f"{run.config.options['cell']}, depth {run.config.options['depth']}",
            "Bits": f"{run.score('test_loss') / math.log(2):.2f}",
            "Sample": written(run.model(), "Call me Ishmael. "),
        }
        for run in recurrent.where(keep_weights=True)
    ],
    caption="What follows “Call me Ishmael.” The first seed, at the higher rate. Sampled at a temperature of 0.7, from the last 16 characters.",
)

# %% [markdown]
# After seconds of training they have spelling, of a sort, and short words. You could not rank them by
# eye, which is why we count bits.
#
# ## The transformer's residual stream
#
# A transformer has no recurrence, and its depth is the ordinary kind again. What it calls a *layer* is
# two of our blocks, each with a branch and a shortcut. One branch is *attention*, in which every
# position takes a weighted average of itself and those before it. The other is a small feed-forward
# network, applied to each position alone. *Layer norm* (LN) standardises each position's vector over
# its own channels, with no use of the batch. The running sum is the *residual stream* of [chapter
# 3](03-residual-algebra.ipynb). What differs between designs is where the layer norm goes, and it is
# the story of that chapter and of [chapter 7](07-branch-scale.ipynb) over again.
#
# | Design | Block | Its counterpart |
# |---|---|---|
# | no skip | $\mathrm{LN}(F(x))$ | the plain network |
# | post-LN | $\mathrm{LN}(x + F(x))$ | batch norm after the addition |
# | pre-LN | $x + F(\mathrm{LN}(x))$ | pre-activation |
# | ReZero | $x + \alpha F(x)$, from $\alpha = 0$ | ReZero and SkipInit (chapter 7) |
# | LayerScale | $x + \alpha \odot F(\mathrm{LN}(x))$, from a small $\alpha$ for each channel | a branch scaled by 0.1, but learned |


# %%
def normed(x):
    return layer_norm(x, x.shape[-1:])


DESIGNS = {
    "none": lambda x, f: normed(f(x)),
    "post-ln": lambda x, f: normed(x + f(x)),
    "pre-ln": lambda x, f: x + f(normed(x)),
    "rezero": lambda x, f: x + 0 * f(x),
    "layerscale": lambda x, f: x + 0.1 * f(normed(x)),
}
x = torch.randn(2, 6, 32)
for name, design in DESIGNS.items():
    block = models.transformer_lm(1, vocabulary=10, stream=name).body[0]
    attention = next(part for part in block.modules() if hasattr(part, "heads"))
    assert_close(design(x, attention), block(x))
print("At the start of training, all five agree with skipnb's.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
figure(
    *(
        block_diagram(
            models.transformer_lm(1, vocabulary=10, stream=stream).body[0], title
        )
        for title, stream in (("Post-LN", "post-ln"), ("Pre-LN", "pre-ln"))
    ),
    caption="An attention block in the two orders. Follow each shortcut from x to y, and see what it must cross.",
)

# %% [markdown]
# The original transformer (Vaswani et al., 2017) is post-LN. Its norm sits *on* the shortcut. If a
# branch has $r$ times the size of the stream, and is uncorrelated with it, the norm divides their sum
# by $\sqrt{1 + r^2}$, so after $L$ blocks the direct route is $(1 + r^2)^{-L/2}$. That is a scaled
# shortcut, and it worsens as training makes the branches grow. A *warm-up*, a learning rate that starts
# near zero, may help by keeping the early steps from inflating $r$.
#
# Attention adds a danger of its own. It *averages* over positions, and without a shortcut repeated
# averaging makes every position alike (exercise 5).
#
# > **Predict, then run.** Three 8-layer transformers get 64 steps at a high rate, with no warm-up.
# > Which beat the <data value="sequences/frequency-bits">4.5</data> bits of counting letters?

# %%
for run in experiments.get("residual-stream").run("live"):
    print(
        f"{run.config.options['stream']}: {run.score('test_loss') / math.log(2):.2f} bits"
    )

# %% jupyter={"source_hidden": true} tags=["hide-input"]
streams = experiments.get("residual-stream").evidence()
STYLES = {
    "none": ("no skip", theme.PLAIN, "solid", "x"),
    "post-ln": ("post-LN", theme.SCALED, "solid", "square"),
    "pre-ln": ("pre-LN", theme.RESIDUAL, "solid", "circle"),
    "rezero": ("ReZero", theme.RESIDUAL, "dash", "diamond"),
    "layerscale": ("LayerScale", theme.RESIDUAL, "dot", "triangle-up"),
}


def draw_streams(ramp):
    depths = streams.values("depth")
    chart = Chart(
        "Five residual streams",
        x="Layers",
        y="Test bits a character",
        x_ticks=depths,
        y_range=(3.35, 4.6),
    )
    for stream, (name, colour, dash, marker) in STYLES.items():
        scores = [
            bits(streams.where(stream=stream, depth=d, ramp_steps=ramp)) for d in depths
        ]
        chart.seeds(
            depths, np.transpose(scores), name, colour, dash=dash, marker=marker
        )
    return chart


Explorer(
    draw_streams,
    ramp=Choice("Warm-up", {"none": 0, "64 steps": 64}),
    caption="Width 32, windows of 16 characters, 192 steps of AdamW at a peak rate of 0.01; three seeds. A line "
    "at 4.5 bits has learned the letters' frequencies, and nothing else. Post-LN is orange, since it scales the shortcut.",
)

# %% [markdown]
# Here the skips matter as much as anywhere in the book. Without them, six layers learn nothing beyond
# the letters' frequencies. Post-LN is as good as any at two layers, unreliable at six, and at twelve it
# is no better than having no skips: <data value="sequences/post-ln-12-bits">4.47</data> bits, against pre-LN's <data value="sequences/pre-ln-12-bits">3.57</data>. The three designs with a clean
# shortcut are indifferent to depth. They gain nothing from it either, in so short a run.
# <!-- leans on: transformers-need-skips=holds, pre-ln-needs-no-warm-up=holds, sequences/failures-learn-frequencies, sequences/clean-shortcuts-ignore-depth -->
#
# Now add the warm-up. It takes the six-layer post-LN network from <data value="sequences/post-ln-6-bits">4.12</data> bits to <data value="sequences/warmed-post-ln-6-bits">3.62</data>, though the seeds
# without it vary too much for a firm verdict. At twelve layers it is not enough, at this rate. For the
# other designs it is at best no help, since it spends a third of the run on small steps. In these short
# runs, then, pre-LN is no better than a post-LN network that trains. Its advantage is that it is hard
# to break, which counts for a great deal when a run costs a month.
# <!-- leans on: warm-up-helps-post-ln=inconclusive, sequences/warm-up-fails-at-12, sequences/clean-shortcuts-need-no-warm-up -->
#
# ## A wider stream
#
# Once the branch is kept small, no change to the shortcut in this book has clearly beaten the identity.
# The latest attempt is *hyper-connections* (Zhu et al., 2024). Keep $n$ copies of the stream, as the
# rows of a matrix $X$. The branch reads a learned mixture of them, and writes to each with a learned
# weight, while the shortcut mixes them by a learned $n \times n$ matrix:
#
# $$X' = M_\text{res}\,X + M_\text{post}^\top\,F(M_\text{pre}\,X).$$
#
# With $M_\text{res} = I$, an $M_\text{post}$ of ones, and an $M_\text{pre}$ that picks one stream, this
# starts as an ordinary residual network. But a learned shortcut is a projection, and the direct route
# is now the *product* of all the $M_\text{res}$. Call its largest absolute row sum the *composite
# gain*: the most by which it can multiply a signal. In a network of 27 billion parameters, Xie et al.
# (2025) saw a like measure, taken over rows and columns, peak at about 3,000.
#
# Their repair is to make each $M_\text{res}$ *doubly stochastic*: no negative entries, and every row
# and column summing to 1. Each new stream is then a weighted average of the old ones. A product of such
# matrices is another (exercise 4), so the gain is 1 at any depth. To get near one, exponentiate any
# matrix, and divide by the column sums and the row sums in turn. This is Sinkhorn's iteration. Twenty
# rounds are only approximate. The last division is by rows, so the gain on the way forward is exactly
# one. The error is left in the column sums, which scale the gradient, and there Xie et al. measure up
# to 1.6.


# %%
def doubly_stochastic(logits):
    matrix = logits.exp()
    for _ in range(20):
        matrix = matrix / matrix.sum(0, keepdim=True)
        matrix = matrix / matrix.sum(1, keepdim=True)
    return matrix


torch.manual_seed(0)
logits = torch.randn(4, 4)
assert_close(doubly_stochastic(logits), models.sinkhorn(logits))
assert_close(doubly_stochastic(logits).sum(0), torch.ones(4))
print("Its rows and columns sum to 1, and it agrees with skipnb's.")

# %% jupyter={"source_hidden": true} tags=["hide-input"]
hyper = experiments.get("hyper-connections").evidence()
MIXERS = {
    "hyper": ("free", "solid"),
    "doubly-stochastic": ("doubly stochastic", "dash"),
}


def draw_gain(noise):
    chart = Chart(
        "Random departures from the identity",
        x="Blocks",
        y="Composite gain",
        log="y",
        y_range=(0.5, 1e4),
    )
    generator = torch.Generator().manual_seed(0)
    departures = noise * torch.randn(5, 120, 4, 4, generator=generator).double()
    kinds = torch.eye(4) + departures, models.sinkhorn(4 * torch.eye(4) + departures)
    for (name, dash), kind in zip(MIXERS.values(), kinds, strict=True):
        products = (accumulate(run, lambda so_far, h: h @ so_far) for run in kind)
        gains = [[p.abs().sum(1).max().item() for p in run] for run in products]
        chart.seeds(range(1, 121), gains, name, theme.PROJECTED, dash=dash)
    return chart


Explorer(
    draw_gain,
    noise=Slider("Size of each departure", (0.01, 0.03, 0.1, 0.3), 0.1),
    caption="Four streams; five draws. These matrices are random, not trained.",
)

# %% [markdown]
# Trained matrices need not behave like random ones, so we trained both kinds. Ours are *static*: the
# papers' matrices also depend on the input.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
gains = Chart("After training", x="Blocks", y="Composite gain")
scores = Chart("The result", x="Test bits a character", y="")
scores.row("pre-LN", bits(hyper.where(stream="pre-ln")), theme.RESIDUAL)
for stream, (name, dash) in MIXERS.items():
    runs = hyper.where(stream=stream)
    forward = [run.measured["gain"]["forward"] for run in runs]
    gains.seeds(range(1, 17), forward, name, theme.PROJECTED, dash=dash)
    scores.row(name, bits(runs), theme.PROJECTED)
figure(
    gains,
    scores,
    caption="Eight layers, so sixteen blocks; four streams; 288 steps with a warm-up; four seeds.",
)

# %% [markdown]
# The amplification is there in miniature, though here it does no harm. After only 288 steps and sixteen
# blocks, the free matrices have a peak gain of <data value="sequences/peak-gain">6.5</data> on average, growing with depth. Their benefit is
# negligible: the whole interval of the ratio to pre-LN's bits lies within a factor of 1.02, and
# all three need <data value="sequences/hyper-fewest-bits">3.37</data> to <data value="sequences/hyper-most-bits">3.39</data> bits. The paper's gains are in models of billions of parameters,
# and we would not expect to see them here. But notice the direction in which the field moved in little
# over a year: it let the shortcut be learned, met the product of matrices of [chapter
# 3](03-residual-algebra.ipynb), and constrained the shortcut until it could not amplify.
# <!-- leans on: free-mixing-amplifies=holds, hyper-connections-help=negligible -->
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("11-sequences"))

# %% [markdown]
# ## What the evidence does not show
#
# - **Which design is best when trained to the end.** Our runs last a few hundred steps, so they reward
#   whatever learns fastest at first. Zilly et al. reach 1.27 bits a character on two other texts, with
#   45 million parameters or more; ours are near 3.
# - **That post-LN cannot be trained deep.** We gave every transformer one learning rate, and a high
#   one. The figure shows which designs tolerate it.
# - **Anything about long memory.** Our windows are 32 characters or fewer. The opening figure shows
#   that a gradient *can* cross a hundred steps, and no more than that.
# - **That the recurrent networks cost the same.** They have equal parameters, but a depth of 8 is eight
#   small products in sequence, and takes several times as long.
#
# ## What to remember
#
# 1. **Time is depth.** An LSTM's cell is a gated shortcut from one step to the next, and the forget gate sets
#    how long it remembers.
# 2. **A recurrent highway network adds depth within each step,** behind the same kind of gate.
# 3. **A transformer is a residual network.** Post-LN puts a norm on the direct route, and pre-LN keeps that
#    route clean.
# 4. **Mixing several streams is a product along the route too.** Doubly stochastic matrices keep that product
#    bounded.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>A forget gate stays at 0.9. After how many steps is half of the cell's content gone?</summary>
# <p>About seven.</p></details>
#
# <details class="skipnb-question"><summary>Which keeps the direct route clean: post-LN or pre-LN?</summary>
# <p>Pre-LN. Its norm is inside the branch.</p></details>
#
# <details class="skipnb-question"><summary>Why can a free matrix that mixes the streams be dangerous?</summary>
# <p>It lies on the direct route, so its gain is multiplied over all the layers.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-11-sequences.ipynb).
#
# **1. Code.** A forget gate is fixed at $\sigma(b_f)$. Return the number of steps, not necessarily
# whole, after which half of the cell's content is left.


# %%
def half_life(bias):
    return ...


check(half_life)

# %% [markdown]
# **2. Code.** Return the number of parameters of a recurrent highway network with tied embeddings. The
# classifier has a bias, as has each $H_l$ and $T_l$. It should give 23,482,400 for the Penn Treebank.


# %%
def tied_parameters(vocabulary, width, depth):
    return ...


check(tied_parameters)

# %% [markdown]
# **3. Derive.** It is often said that a GRU has half the parameters of an LSTM of the same width. Count
# the affine maps in each. (A GRU has a *reset* gate besides $z$, and an LSTM an *output* gate besides
# $f$ and $i$.)
# Return the weights of a GRU and of an LSTM, as a pair, leaving out the biases.


# %%
def gru_and_lstm(inputs, width):
    return ...


check(gru_and_lstm)

# %% [markdown]
# **4. Derive.** Show that the product of two doubly stochastic matrices is doubly stochastic. If every
# entry of every factor is at least some fixed $\epsilon > 0$, what does a long product tend to, and
# what does that do to the $n$ streams?
#
# **5. Experiment.** Pass some text through untrained 12-layer transformers with the streams `"none"`
# and `"pre-ln"`. After each block, measure how much the positions differ from their mean, as a share of
# the stream's size.
#
# ## References
#
# The LSTM is from Hochreiter and Schmidhuber (1997), its forget gate from Gers et al. (2000), the GRU
# from Cho et al. (2014), and the recurrent highway network from Zilly et al. (2016), with the dropout
# of Gal and Ghahramani (2016). The transformer is from Vaswani et al. (2017); pre-LN is analysed by
# Xiong et al. (2020), ReZero is from Bachlechner et al. (2020), and LayerScale from Touvron et al.
# (2021). Hyper-connections are from Zhu et al. (2024) and Xie et al. (2025). Details are in the
# [references](book/references.md).
