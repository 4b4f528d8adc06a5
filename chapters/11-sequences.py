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
#
# By the end of the chapter, you will know what makes a recurrent network remember, and why it matters so much where a transformer
# puts its normalisation.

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
from skipnb.experiments.transformers import stalled
from skipnb.probes.ngrams import ngram_bits
from skipnb.views import (
    Chart,
    Choice,
    Explorer,
    Slider,
    block_diagram,
    figure,
    ledger,
    theme,
)
from torch import nn
from torch.nn.functional import cross_entropy, layer_norm, linear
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
    "Each gradient is relative to the one at the last input, and is cut off at the foot of the axis. The plain RNN has no gate, so its line stays where it is.",
)

# %% [markdown]
# At the default bias of about zero, the famous cure does rather little: the gated cells' gradient lasts only about
# a third longer than the plain one's. Raise the bias to 3, and a hundred steps are within reach. It is the
# highway's lesson again, with the sign turned round, since a forget gate is a *carry* gate. The gate
# does not preserve the gradient. A gate *that starts by carrying* does.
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
# start, for a forget bias $b_f$. That is the dotted line above. Where that line falls steeply, both cells do far better than it, because the gradient also comes back
# through the new content and the gates. Where it is nearly level, those other routes matter less, and can even make the LSTM's gradient grow.
#
# ## A test of memory
#
# A gradient that arrives is not yet a thing remembered. To test memory itself, use a task that needs nothing else. In the *copy task*, a
# network reads a short message, waits, and must repeat it when told to go. With a delay of five:
#
# | Reads | C | A | H | A | · | · | · | · | · | go | go | go | go |
# |---|---|---|---|---|---|---|---|---|---|---|---|---|---|
# | **Must write** | | | | | | | | | | C | A | H | A |
#
# There are eight letters, so guessing gets seven in eight wrong. We try a cell without gates, an LSTM, and a *highway* cell, which blends
# its state as in the GRU's equation above. Each gated cell starts in two ways: *half open*, with a forget bias of 0, or *carrying*, with a bias of 4.
#
# > **Predict, then look.** Over 50 steps, a half-open gate keeps $0.5^{50} \approx 10^{-15}$ of the message. A carrying one keeps
# > $0.982^{50} \approx 0.4$. Can training find a message that starts so faint?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
copiers = experiments.arms("copy-task")


def draw_copies(delay):
    chart = Chart(
        f"After a delay of {delay}", x="Letters wrong (%)", y="", x_range=(-3, 103)
    )
    for arm, runs in copiers.items():
        cell, own_delay = arm.rsplit(", ", 1)
        colour = theme.PLAIN if cell == "no gates" else theme.HIGHWAY
        if int(own_delay) == delay:
            chart.row(cell, 100 * runs.final("test_error"), colour)
    return chart.row("guessing", [100 * 7 / 8])


Explorer(
    draw_copies,
    delay=Choice("Delay", (5, 50), 50),
    caption="A dot is a seed, except in the last row. 48 units; 1,000 updates by AdamW, each cell at the rate that suited it on validation messages.",
)

# %% [markdown]
# Every cell can bridge five steps. Over fifty, the cell without gates gets <data value="sequences/copy-no-gates">82%</data> of the letters wrong, and both carrying cells get nearly all of them right.
# <!-- leans on: gates-remember=holds, sequences/short-delays-are-easy, sequences/carrying-cells-remember -->
#
# But gates alone may not be enough. The half-open LSTM, which is about what `nn.LSTM` gives you, never finds the message. Change its forget bias, and its error falls from
# <data value="sequences/copy-lstm-half-open">89%</data> to almost nothing. The half-open highway cell does find it, which we did not expect. So training *can* open a route by itself, but do not count on it.
# <!-- leans on: forget-bias-matters=holds, sequences/half-open-highway-learns -->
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
# last step's $s_L$, and only its first layer also reads the input. $L$ is the *recurrence depth*. Mind the sign: $T$ is the GRU's $1 - z$,
# so here a *negative* bias carries.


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
# We have only counted the parameters. Zilly et al. trained the smaller network, and report a test *perplexity* of 65.4 on the Penn Treebank, a standard body of newspaper
# text. That means it was as unsure of each next word as of a fair choice among 65.
#
# It owes that to two devices besides its depth, and `recurrent_lm` has both. An *embedding* is a learned vector
# for each word, and *tied* ones use one matrix to read words in and to score them on the way out, which
# saves 8.3 million parameters. *Variational dropout* (Gal and Ghahramani, 2016) draws one mask for a
# whole sequence, so that the same thinned network reads all of it. The mask falls on what $H$ and $T$
# read, and never on the carried state: that would be the dropout on the shortcut that failed in
# [chapter 3](03-residual-algebra.ipynb).
#
# In the paper, the perplexity falls all the way from a recurrence depth of 1 to one of 10, at a fixed 32 million parameters. That takes long
# training, and our own runs were too short to test it. We know, because they lose to a method with no network at all.
#
# We model *Moby-Dick* one character at a time, and measure the loss in *bits a character*. Guessing among its <data value="sequences/characters">83</data> characters costs
# <data value="sequences/guessing-bits">6.4</data> bits. But the baseline to beat is a table that merely counts what followed each run of characters. One that counts runs of $n$ is an
# *n-gram table*.

# %%
novel = datasets.load(datasets.Data("text-sample", size=16))
for n in (1, 2, 3, 5):
    bits = ngram_bits(novel.train_y.flatten(), novel.test_y.flatten(), n)
    print(f"{n}-gram table: {bits:.2f} bits a character")

# %% [markdown]
# After 384 training updates, the best of our recurrent networks needs <data value="sequences/best-recurrent-bits">2.72</data> bits. It loses to a table of five-letter runs, so it has hardly begun
# to use its memory, let alone its depth. The ledger lists a longer study, which has not been run.
# <!-- leans on: sequences/recurrent-networks-lose-to-the-table, deep-transitions-help=not run -->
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
    caption="An attention block in the two orders. Follow each shortcut from x to the plus sign, and then on down to y. What must it cross?",
)

# %% [markdown]
# ## Why post-LN needs a warm-up
#
# The original transformer (Vaswani et al., 2017) is post-LN, and it is famously fragile. It usually needs a *warm-up*: a learning rate that
# starts near zero, and rises slowly. Pre-LN does without one (Xiong et al., 2020). The reason is on the direct route.
#
# Post-LN's norm sits *on* the shortcut. Say that the input has a size of 1, and that each branch adds something of size $r$, uncorrelated with the rest. The norm then divides the sum
# by $\sqrt{1 + r^2}$, in every block. Pre-LN lets the same branches pile up, and divides once, at the end. So after $L$ blocks, the input's part in the output is
#
# $$\underbrace{(1 + r^2)^{-L/2}}_{\text{post-LN}} \qquad\text{against}\qquad \underbrace{(1 + L r^2)^{-1/2}}_{\text{pre-LN}}.$$
#
# With 24 blocks and $r = 1$, that is $1/4096$ against $1/5$. Post-LN is the scaled shortcut of [chapter 3](03-residual-algebra.ipynb), and *training sets the
# scale*.
#
# Now consider the first steps. The easiest thing to learn is which letters are common, and that answer is the same at every position. So expect the branches
# to start writing one large vector, whatever the input. That is a large $r$. Under pre-LN the input is then outweighed, but only
# once. Under post-LN it is divided again in every block, and soon crowded out. If it does so completely, no gradient says how the input
# could have helped, and the network is stuck.
#
# > **Predict, then run.** The next cell trains three 12-layer transformers. At each step, it measures the share of the last stream that *differs* from one position to
# > another. What will a warm-up do to that share?


# %%
def first_steps(stream, warm_up=1, rate=0.005):
    torch.manual_seed(0)
    network = models.transformer_lm(12, vocabulary=83, stream=stream, width=48)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    shares, losses = [], []
    for step, batch in enumerate(torch.arange(1600).split(16)):
        optimiser.param_groups[0]["lr"] = rate * min(1, (step + 1) / warm_up)
        last = network.body(network.stem(novel.train_x[batch]))
        loss = cross_entropy(network.head(last).mT, novel.train_y[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        shares.append((last.var((0, 1)).mean() / last.square().mean()).item())
        losses.append(loss.item() / math.log(2))
    return shares, losses


starts = {
    "post-LN": first_steps("post-ln"),
    "post-LN, warm-up": first_steps("post-ln", warm_up=100),
    "pre-LN": first_steps("pre-ln"),
}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
STARTS = {
    "post-LN": (theme.SCALED, "solid"),
    "post-LN, warm-up": (theme.SCALED, "dash"),
    "pre-LN": (theme.RESIDUAL, "solid"),
}
alive = Chart(
    "Do the positions still differ?", x="Step", y="Share that differs", log="y"
)
learned = Chart("Training loss", x="Step", y="Bits a character")
counts = novel.train_y.flatten().bincount().float()
BY_FREQUENCY = torch.distributions.Categorical(counts).entropy().item() / math.log(2)
learned.level(BY_FREQUENCY, "")
for name, (colour, dash) in STARTS.items():
    shares, losses = starts[name]
    alive.line(range(100), shares, name, colour, dash=dash)
    smoothed = np.convolve(losses, np.ones(10) / 10, "valid")
    learned.line(range(9, 100), smoothed, name, colour, dash=dash)
figure(
    alive,
    learned,
    caption="One seed, at a rate that we chose to show the difference. The loss is a mean over ten steps. The dotted line "
    "is what the letters' frequencies alone would give.",
)

# %% [markdown]
# Without a warm-up, post-LN loses its input within a few steps, and its loss settles at that of counting letters. With one, the share still dips. But enough is
# left for the network to notice that the input helps, and it climbs out. Pre-LN dips far less.
#
# One seed proves little, and we chose its rate. So we counted stalls over ten seeds, at three rates.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
attempts = experiments.get("warm-up-failures").evidence()


def draw_stalls(rate):
    axes = {"x": "Bits a character, on the training text", "x_range": (2.9, 4.7)}
    chart = Chart("After 300 steps", y="", **axes)
    arms = ("post-ln", 0), ("post-ln", 200), ("pre-ln", 0)
    for (name, (colour, _)), (stream, ramp) in zip(STARTS.items(), arms, strict=True):
        runs = attempts.where(stream=stream, ramp_steps=ramp, lr=rate)
        label = f"{name}: {sum(map(stalled, runs))} of {len(runs)} stall"
        chart.row(label, runs.final("train_loss") / math.log(2), colour)
    return chart.row("counting letters", [BY_FREQUENCY])


Explorer(
    draw_stalls,
    rate=Slider("Learning rate", attempts.values("lr"), 0.003),
    caption="A dot is a seed. Any near 4.5 bits, which lie on top of one another, have stalled. "
    "Twelve layers; the warm-up lasts 200 steps.",
)

# %% [markdown]
# At the lowest rate nothing stalls, and the warm-up only wastes time. At the middle rate, post-LN stalls in <data value="sequences/middle-rate-stalls">7</data> runs of ten
# without a warm-up, and in none with one. At the highest, even the warm-up sometimes fails. Pre-LN never stalls. **A warm-up raises the
# rate that post-LN can bear, and pre-LN raises it further.**
# <!-- leans on: warm-up-prevents-stalls=holds, pre-ln-stalls-less=holds, sequences/stalls-rise-with-the-rate -->
#
# Xiong et al. come at the same fault from the gradient's side. In post-LN, the last layers' gradients are large at any depth. In pre-LN, the final norm divides by a stream that has grown with the $L$ blocks. So they shrink as $1/\sqrt{L}$, which under SGD acts as
# a lower rate. Adam rescales its gradients, so this explains less of our runs.
#
# With no shortcut at all, things are worse still. Attention *averages* over positions, and repeated averaging makes every position alike even before training
# (exercise 5). In a short study of ours, six such layers learned only the letters' frequencies, warm-up or not. That is only a hint: with
# shortcuts, those brief runs learned more, but still lost to a table of trigrams.
# <!-- leans on: transformers-need-skips=not testable, sequences/no-skips-learn-frequencies -->
#
# ## A wider stream
#
# Once the branch is kept small, the identity is a hard shortcut to beat. Gates managed it on [chapter 10](10-gates-revisited.ipynb)'s
# painting, and narrowly. The latest attempt is *hyper-connections* (Zhu et al., 2024). Keep $n$ copies of the stream, as the
# rows of a matrix $X$. The branch reads a learned mixture of them, and writes to each with a learned
# weight, while the shortcut mixes them by a learned $n \times n$ matrix:
#
# $$X' = M_\text{res}\,X + M_\text{post}^\top\,F(M_\text{pre}\,X).$$
#
# Here $M_\text{pre}$ and $M_\text{post}$ are rows of $n$ numbers. With $M_\text{res} = I$, an $M_\text{post}$ of ones, and an $M_\text{pre}$ that picks one stream, this
# starts as an ordinary residual network. But a learned shortcut is a projection, and the direct route
# is now the *product* of all the $M_\text{res}$. Take two streams, and let each block add a tenth of each to the other. If both hold 1, they
# then hold 1.1, the sum of a row, and after 50 blocks over 100. So call the product's largest absolute row sum the *composite
# gain*: the most by which it can multiply a signal. In a network of 27 billion parameters, Xie et al.
# (2025) saw a like measure, taken over rows and columns, peak at about 3,000.
#
# Their repair is to make each $M_\text{res}$ *doubly stochastic*: no negative entries, and every row
# and column summing to 1. Each new stream is then a weighted average of the old ones. A product of such
# matrices is another (exercise 4), so the gain is 1 at any depth. To get near one, exponentiate any
# matrix, and divide by the column sums and the row sums in turn. This is Sinkhorn's iteration. Twenty
# rounds are only approximate. The last division is by rows, so the gain on the way forward is exactly
# one. The error is left in the column sums, which scale the gradient, and the product's column sums reach 1.6
# in Xie et al.'s network.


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
MIXERS = {"unconstrained": "solid", "doubly stochastic": "dash"}


def draw_gain(noise):
    chart = Chart(
        "Random departures from the identity",
        x="Blocks",
        y="Composite gain",
        log="y",
        y_range=(0.5, 1e4 if noise < 0.3 else 1e8),
    )
    generator = torch.Generator().manual_seed(0)
    departures = noise * torch.randn(5, 120, 4, 4, generator=generator).double()
    kinds = torch.eye(4) + departures, models.sinkhorn(4 * torch.eye(4) + departures)
    for (name, dash), kind in zip(MIXERS.items(), kinds, strict=True):
        products = (accumulate(run, lambda so_far, h: h @ so_far) for run in kind)
        gains = [[p.abs().sum(1).max().item() for p in run] for run in products]
        chart.seeds(range(1, 121), gains, name, theme.PROJECTED, dash=dash)
    return chart


Explorer(
    draw_gain,
    noise=Slider("Size of each departure", (0.01, 0.03, 0.1, 0.3), 0.1),
    caption="A straight line is exponential growth. At 0.3 the vertical axis grows too. Four streams; five draws. These matrices are random, not trained. For the dashed line, the "
    "noise goes in before Sinkhorn's iteration, so its gain is 1 by construction.",
)

# %% [markdown]
# Trained matrices need not behave like random ones, so we trained a small transformer with four streams and no such constraint. After only 288 steps, the gain over its sixteen blocks peaked at <data value="sequences/peak-gain">7.4</data>,
# on average over four seeds. It began near 1, so training does make the shortcut amplify. So short a run cannot say whether a wider stream *helps*, and the papers' gains are in models of billions of parameters.
# <!-- leans on: wider-streams-help=not run -->
#
# But notice the way that the field moved in little over a year. It let the shortcut be learned, met the product of matrices of [chapter
# 3](03-residual-algebra.ipynb), and constrained the shortcut until it could hardly amplify.
#
# ## Paper beside ours

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("11-sequences"))

# %% [markdown]
# ## What the evidence does not show
#
# - **Which design is best when trained to the end.** Our transformers show only whether training *starts*. A post-LN network that gets going can end as well as a
#   pre-LN one, or better.
# - **That the lost input is the whole reason for a warm-up.** Adam's estimates of each gradient's size are also poor in the first steps, and large pre-LN models are
#   usually warmed up too.
# - **That a half-open LSTM never learns to remember.** Ours had 1,000 updates.
#
# ## What to remember
#
# 1. **Time is depth.** An LSTM's cell is a gated shortcut from one step to the next, and it remembers far better if that gate starts by carrying.
# 2. **A recurrent highway network adds depth within each step,** behind the same kind of gate.
# 3. **Post-LN puts a norm on the direct route,** so a few large steps can wipe the input out. A warm-up makes those steps small, and pre-LN keeps the route clean.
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
# from Cho et al. (2014), the copy task from Arjovsky et al. (2016), and the recurrent highway network from Zilly et al. (2016), with the dropout
# of Gal and Ghahramani (2016). The transformer is from Vaswani et al. (2017); pre-LN is analysed by
# Xiong et al. (2020), ReZero is from Bachlechner et al. (2020), and LayerScale from Touvron et al.
# (2021). Hyper-connections are from Zhu et al. (2024) and Xie et al. (2025). Details are in the
# [references](book/references.md).
