# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 14. The residual stream
#
# **What do the shortcuts do in a real language model?**
#
# A language model reads some text and predicts what comes next. Its layers never replace what they are given. Each
# only *adds* to a running sum, the *residual stream*. So we can stop the model halfway and ask what it thinks so far. We can also take a
# layer out, and the rest still fit together.
#
# By the end you will have read GPT-2's guesses layer by layer, rearranged its layers, and made it smaller. Here are those guesses.
# Read the last column from the bottom up.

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
import numpy as np
import torch
from IPython.display import display
from scipy import stats
from skipnb import SkipnbError, experiments, prune
from skipnb.exercises import check
from skipnb.experiments.paths import NETWORKS
from skipnb.experiments.stream import language_model, surveyed
from skipnb.views import Chart, Choice, Explorer, Slider, figure, ledger, table, theme
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

torch.set_num_threads(1)
MODELS = {
    "GPT-2": surveyed("gpt2"),
    "SmolLM2": surveyed("smollm2"),
    "ViT": surveyed("vit"),
}
WRITERS = "GPT-2", "SmolLM2"
SENTENCES = list(MODELS["GPT-2"]["sentences"])


def visible(token):
    return token.strip() or "␣"


def lens_chart(tokens, words, chances):
    """`words` and `chances` are (layers + 1, tokens). There is room for the last four tokens."""
    columns = [f"{place}: {visible(token)}" for place, token in enumerate(tokens, 1)]
    chart = Chart("The best guess at the next token", x="Token read", y="Layers run")
    return chart.heatmap(
        chances[:, -4:],
        "Its probability",
        x=columns[-4:],
        span=(0, 1),
        colours=[(0, "#ffffff"), (1, "#56b4e9")],
        text=[[visible(word) for word in row[-4:]] for row in words],
    )


def draw_lens(model, sentence):
    seen = MODELS[model]["sentences"][sentence]
    best, chances = (np.array(seen[key])[..., 0] for key in ("best", "chances"))
    return lens_chart(seen["tokens"], best, chances)


Explorer(
    draw_lens,
    model=Choice("Model", WRITERS),
    sentence=Choice("Text", SENTENCES),
    caption="Each cell is what the model would say after that token, if it had only that many layers. The top row is "
    "its real answer, and the bottom row is noise, or just the token again. A token is a word or a piece of one, and ␣ is a space.",
)

# %% [markdown]
# After "the city of", GPT-2's early layers offer only "the". Then it finds that a city is wanted: Rome, London, and at last Paris.
# Nobody trained the middle of the network to make guesses. It is the shortcuts that make such a reading possible, though we shall see that they do not guarantee it.
# <!-- leans on: stream/rome-london-paris -->
#
# We look at three published models. All the figures come from the book's stored measurements of them, so they need no download.
#
# | Model | Year | Parameters | Layers | Width of the stream | It predicts |
# |---|--:|--:|--:|--:|---|
# | GPT-2, the smallest | 2019 | 124 million | 12 | 768 | the next token |
# | SmolLM2, the smallest | 2024 | 135 million | 30 | 576 | the next token |
# | ViT-Base, a vision transformer | 2020 | 86 million | 12 | 768 | a photograph's class |
#
# ## One sum, which every layer reads and writes
#
# Each token has a stream of its own: a vector $x$, which starts as that token's *embedding*. We number the layers from 0, as PyTorch does. A layer is two of the pre-LN blocks of
# [chapter 11](11-sequences.ipynb):
#
# $$x \leftarrow x + \mathrm{attention}(\mathrm{norm}(x)), \qquad x \leftarrow x + \mathrm{mlp}(\mathrm{norm}(x)).$$
#
# A branch *reads* the stream through a norm, and *writes* to it by adding. Attention can read the streams of earlier tokens too.
# The `mlp`, a small feed-forward network, reads only its own. Call all that layer $l$ adds its *write*, $w_l$. Nothing else ever touches
# the stream, so it unrolls as in [chapter 3](03-residual-algebra.ipynb):
#
# $$x_L = x_0 + w_0 + w_1 + \dots + w_{L-1}.$$
#
# At the top, a last norm and one matrix, the *head*, turn $x_L$ into a logit for each token that could come next.
#
# Take a stream of width 2, and a head that reads the first entry as the logit of "Rome" and the second as that of "Paris".
#
# | Layers run | The last write | The stream | The head would say |
# |--:|---|---|---|
# | 0 | | (0, 0) | no opinion |
# | 1 | (2, 1), "some capital" | (2, 1) | Rome |
# | 2 | (0, 3), "in France" | (2, 4) | Paris |
#
# The second layer did not have to pass on what the first had found. The shortcut did that. And since the first write reaches the head unchanged,
# the head can read it at any time. Applying the head to an unfinished sum is called the *logit lens* (nostalgebraist, 2020).
# A plain network gives no reason to expect this, because each of its layers may use the entries for quite different things.
#
# ### Build it
#
# Here is the whole of GPT-2's forward pass, in terms of its parts, and the lens.


# %%
@torch.no_grad()
def streams(gpt, tokens, order=range(12)):
    body = gpt.transformer
    positions = torch.arange(tokens.shape[1])
    x = body.wte(tokens) + body.wpe(positions)  # embeddings: which token, and where
    found = [x]
    for layer in (body.h[place] for place in order):
        x = x + layer.attn(layer.ln_1(x))[0]  # [1] would be the attention weights
        x = x + layer.mlp(layer.ln_2(x))
        found.append(x)
    return torch.cat(found)  # for one text: (layers + 1, tokens, 768)


@torch.no_grad()
def lens(gpt, stream):
    normalised = gpt.transformer.ln_f(stream)  # the final norm
    return gpt.lm_head(normalised)  # (..., 768) -> (..., 50257)


# %% [markdown]
# To run it you need GPT-2 itself: the `hub` extra, which `python run.py lab` installs, and a download of 550 MB, once.
# Without them, the cells that use it are skipped.

# %%
try:
    gpt, tokenizer = language_model("openai-community/gpt2")
except SkipnbError as problem:
    gpt = None
    print(f"Skipped: {problem}")

# %% [markdown]
# > **Predict, then run.** How will GPT-2 end this sentence, and after how many layers will it know? Then type your own.

# %%
sentence = "She opened the door and turned on the"

if gpt:
    tokens = tokenizer(sentence, return_tensors="pt").input_ids
    logits = lens(gpt, streams(gpt, tokens))
    assert_close(logits[-1], gpt(tokens).logits[0], atol=1e-3, rtol=1e-4)  # it is GPT-2

    chances, best = logits.softmax(-1).max(-1)
    words = [[tokenizer.decode(token) for token in row] for row in best]
    chart = lens_chart([tokenizer.decode(t) for t in tokens[0]], words, chances)
    display(figure(chart, caption=f"GPT-2 reads: {sentence}"))

# %% [markdown]
# For our sentence, "lights" appears after nine layers, and the last layer only makes it singular. But the best guess hides the runners-up. Step through the layers to see them compete.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
eiffel = MODELS["GPT-2"]["sentences"][SENTENCES[0]]


def draw_five(place, depth):
    read = "".join(eiffel["tokens"][: place + 1])
    chart = Chart(f"{read} …", x="Next token", y="Probability", y_range=(0, 1))
    five = [repr(word) for word in eiffel["best"][depth][place]]
    return chart.bars(five, eiffel["chances"][depth][place], colour=theme.RESIDUAL)


Explorer(
    draw_five,
    place=Slider("Last token read", {t: i for i, t in enumerate(eiffel["tokens"])}, 9),
    depth=Slider("Layers run", range(13), 9),
    caption="GPT-2's five best guesses. Go from 9 layers to 12, and watch Paris come through, though only just. Then go back to the "
    "token “el”, and find the layer that knows what follows “Eiffel”.",
)

# %% [markdown]
# ### How far can the lens be trusted?
#
# One sentence is an anecdote. So we score the lens on 24 passages, by the usual *loss*: $-\ln p$, where $p$ is the probability given to the
# true next token. Its unit is the *nat*. A rise of 0.1 makes the truth about a tenth less likely, and a rise of 0.7 halves its chance. The ledger quotes
# $e^{\text{loss}}$, the *perplexity*.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def with_interval(chart, rows, name="", colour=theme.RESIDUAL, first=0, **style):
    """`rows` has a row for each passage."""
    places = first + np.arange(rows.shape[1])
    low, high = stats.t.interval(0.95, len(rows) - 1, rows.mean(0), stats.sem(rows))
    chart.band(places, low, high, name=name, colour=colour)
    return chart.line(places, rows.mean(0), name, colour, **style)


def lens_loss(model):
    chart = Chart(model, x="Layers run", y="Loss (nats)", y_range=(0, 24))
    chart.level(np.log(50_000), "no idea")
    return with_interval(chart, MODELS[model]["passages"]["lens"][:, 1:], first=1)


figure(
    *map(lens_loss, WRITERS),
    caption="The lens's loss, with its 95% interval over 24 passages of 48 tokens. The passages were model-written for "
    "this book, so neither model was trained on them. The dotted line gives all 50,000 or so tokens an equal chance.",
)

# %% [markdown]
# In GPT-2 every layer brings the guess closer. In SmolLM2 the lens does *worse than no idea* for most of the depth. Choose that model in the first
# figure: it is sure of commas and spaces until the last few layers.
# <!-- leans on: stream/lens-improves-in-gpt2, stream/lens-fails-in-smollm2 -->
#
# Those layers are not idle, as we shall see by deleting them. They write notes for later layers, in directions that the head misreads.
# **The lens shows what the head can read, which may be far less than the model knows.** A *tuned lens* mends this by learning a small translation for
# each layer (Belrose et al., 2023).
#
# The lens works on pictures too. A vision transformer cuts a photograph into patches and treats each as a token. One extra token, whose stream the
# head reads, collects the answer.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_photograph(name):
    seen = MODELS["ViT"]["photographs"][name]
    guesses = " → ".join(dict.fromkeys(seen["best"][1:]))
    title = f"The probability of “{seen['best'][-1]}”"
    chart = Chart(title, x="Layers run", y="Probability", log="y", y_range=(1e-4, 1.5))
    chart.line(range(13), seen["answer"], colour=theme.RESIDUAL, marker="circle")
    return [
        f"Best guesses, as they first appear: {guesses}.",
        chart.level(1e-3, "no idea"),
    ]


PHOTOGRAPHS = {
    "a cat": "chelsea.png",
    "a coffee": "coffee.png",
    "a rocket": "rocket.jpg",
}
Explorer(
    draw_photograph,
    name=Choice("Photograph", PHOTOGRAPHS),
    caption="The lens on ViT-Base, which knows a thousand classes. The cat leads from halfway up, barely, and the last layers "
    "add the confidence. Three photographs illustrate; they prove nothing.",
)

# %% [markdown]
# ## Delete, swap, repeat
#
# Every layer takes a stream and gives back a slightly changed one. So any layer's output is a usable input for any other.
# [Chapter 8](08-paths.ipynb) found that a deep ResNet survives the loss of a block. Lad et al. (2024) tried the same on language models of up to
# seven billion parameters. With one layer deleted, or two neighbours swapped, their eight models kept 72% to 95% of their accuracy, with no retraining.
#
# In our forward pass, each of these edits is just another `order`.
#
# > **Predict, then run.** Rank these five by their loss.

# %%
TEXT = (
    "The train was late again, so she bought a cup of coffee and sat down on a bench "
    "to read the newspaper. By the time it arrived, the rain had stopped."
)
ORDERS = {
    "intact": range(12),
    "layer 0 deleted": range(1, 12),
    "layer 5 deleted": [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11],
    "5 and 6 swapped": [0, 1, 2, 3, 4, 6, 5, 7, 8, 9, 10, 11],
    "layer 5 run twice": [0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10, 11],
}


def loss(gpt, text, order):
    tokens = tokenizer(text, return_tensors="pt").input_ids
    logits = lens(gpt, streams(gpt, tokens, order)[-1])
    return cross_entropy(logits[:-1], tokens[0, 1:])  # each token predicts the next


if gpt:
    for name, order in ORDERS.items():
        print(f"{name:18} {loss(gpt, TEXT, order):.2f}")

# %% [markdown]
# Only the first edit is serious. On this one text, running layer 5 twice even helps a little, which is why we average over passages.
# Here is every deletion, over all the passages, beside the ResNet of chapter 8.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
resnets = experiments.get("paths").evidence().where(**NETWORKS["ResNet-110"])
lesions = 100 * np.array([run.measured["lesions"]["single"] for run in resnets])


def draw_deleted(model):
    rows = MODELS[model]["passages"]
    chart = Chart(model, x="Layer deleted", y="Loss (nats)", y_range=(0, 12))
    chart.level(rows["intact"].mean(), "")
    if model == "ViT":
        chart.seeds(range(12), rows["deleted"], colour=theme.RESIDUAL, marker="circle")
    else:
        with_interval(chart, rows["deleted"], marker="circle")
    beside = Chart(
        "ResNet-110", x="Block deleted", y="Test error (%)", y_range=(0, 100)
    )
    return [
        chart,
        beside.seeds(range(54), lesions, colour=theme.RESIDUAL, marker="circle"),
    ]


Explorer(
    draw_deleted,
    model=Choice("Model", MODELS.keys()),
    caption="One layer is deleted at a time, and on the left the dotted line is the intact model. The band is a 95% interval over "
    "passages. For the ViT it is the range of three photographs, and the loss is against the intact model's answer. "
    "For the ResNet it is the range of four seeds.",
)

# %% [markdown]
# GPT-2's loss is <data value="stream/gpt2-intact">3.48</data>. Delete any one of its ten inner layers, and it is at most <data value="stream/gpt2-worst-middle">3.72</data>.
#
# Delete the first, and it is <data value="stream/gpt2-first-deleted">7.48</data>. The ResNet shows the same pattern: it cannot spare the first block of a stage.
# **A layer that refines the stream can go. A layer that changes what the stream means cannot.** The first layer turns bare embeddings into the features that
# all the others expect, and the last prepares them for the head.
# <!-- leans on: first-layer-matters-most-gpt2=holds, first-layer-matters-most-smollm2=holds, paths/stage-starts-are-vital -->
#
# SmolLM2 has a surprise. It needs the two layers at each end, but also layer 11, which is far from both. We shall come back to that layer.
# <!-- leans on: stream/layer-11-is-vital -->
#
# > **Predict, then look.** A swap disturbs two layers, and a deletion only one. Which does more harm?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
EDITS = {
    "deleted": (theme.RESIDUAL, "solid"),
    "swapped with the next": (theme.NEUTRAL, "solid"),
    "repeated": (theme.NEUTRAL, "dot"),
}


def edits(model):
    rows = MODELS[model]["passages"]
    chart = Chart(
        model, x="Layer", y="Rise in loss (nats)", log="y", y_range=(0.01, 10)
    )
    for name, (colour, dash) in EDITS.items():
        rise = rows[name.split()[0]].mean(0) - rows["intact"].mean()
        chart.line(range(len(rise)), rise, name, colour, dash=dash)
    return chart


figure(
    *map(edits, WRITERS),
    caption="Means over the passages, on a logarithmic axis. In the middle layers the blue line is mostly the highest.",
)

# %% [markdown]
# In the middle half of either model, a swap does less on average. The sum explains why. A deletion loses a write altogether. After a swap both writes are still
# there, and addition does not care about order. All that changes is what the two layers read. Running a layer twice is usually mild as well: it says
# roughly the same thing again. There are exceptions, such as SmolLM2's layer 9.
# <!-- leans on: swapping-beats-deleting-gpt2=holds, swapping-beats-deleting-smollm2=holds, repeating-beats-deleting-gpt2=holds, repeating-beats-deleting-smollm2=holds -->
#
# ## The stream grows
#
# Layers keep adding, and nothing rescales the sum until the very end. Suppose that the embedding and every write have length 1, and are
# perpendicular to one another. By Pythagoras, a sum of $n$ such terms has length $\sqrt{n}$.
#
# The branches read the stream through a norm, so only its *direction* counts. One more write turns it by an angle $\theta$, where
#
# $$\tan\theta = \frac{\text{length of the write}}{\text{length of the stream}} = \frac{1}{\sqrt{n}}.$$
#
# That is 45° for the first write, 18° for the ninth, and 6° for the hundredth. Each layer has less say than the one before. In models of billions of
# parameters, the deep layers do turn the stream least, and are the easiest to remove (Gromov et al., 2024).
#
# > **Predict, then look.** Will the late layers of our smaller models turn the stream less than the early ones?


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_growth(model):
    norm, write, turn = (
        MODELS[model]["passages"][key].mean(0) for key in ("norm", "write", "turn")
    )
    layers = range(len(write))
    sizes = Chart("Lengths", x="Layer", y="Norm", log="y")
    sizes.line(layers, norm[:-1], "the stream that it gets", theme.RESIDUAL)
    sizes.line(layers, write, "its write", marker="circle")
    angles = Chart(
        "How far it turns the stream", x="Layer", y="Degrees", y_range=(0, 90)
    )
    angles.line(layers, turn, "measured", theme.RESIDUAL, marker="circle")
    quiet = np.degrees(np.arctan(write[2] / norm[2:-1]))
    return [
        sizes,
        angles.line(layers[2:], quiet, "with a write like layer 2's", dash="dot"),
    ]


Explorer(
    draw_growth,
    model=Choice("Model", MODELS.keys()),
    caption="Each token but the first is measured, and the median taken. Lines are means over passages or photographs. The dotted line is the turn that a "
    "perpendicular write would give, if it were only as long as that of layer 2.",
)

# %% [markdown]
# They do not, and we had expected that they would. The stream does grow: in SmolLM2, <data value="stream/smollm2-growth">19</data>-fold from after the first layer to before the last.
# But the writes grow with it. The late layers have learned to write more, and they turn the stream *further* than the early ones.
# <!-- leans on: stream-grows-gpt2=holds, stream-grows-smollm2=holds, late-layers-turn-less-gpt2=reversed, late-layers-turn-less-smollm2=reversed -->
#
# This feeds on itself. Each longer write makes the stream longer, so the next must be longer still. A steady turn gives exponential growth, which is a straight line
# in the left panel. SmolLM2 is close to that, as are larger versions of GPT-2 (Heimersheim and Turner, 2023). Our GPT-2 grows faster still near the top. **A late layer must write more to have the same effect.**
# The dotted line shows how little it would do otherwise.
#
# Notice layer 0 as well. In the language models it turns the stream by almost a right angle. It does not refine the embedding, but buries it. That is why it cannot be deleted.
# <!-- leans on: stream/first-layer-buries -->
#
# ## One token is not like the others
#
# That figure left out the *first* token of each passage, and for a reason. Here it is.


# %% jupyter={"source_hidden": true} tags=["hide-input"]
def draw_massive(model):
    rows, example = MODELS[model]["passages"], MODELS[model]["massive"]
    sizes = Chart("The stream's length", x="Layers run", y="Norm", log="y")
    for key, name, colour in (
        ("first norm", "the first token", theme.RESIDUAL),
        ("norm", "the median token", theme.NEUTRAL),
    ):
        sizes.line(range(rows[key].shape[1]), rows[key].mean(0), name, colour)
    title = f"Its entries after {example['layer']} layers"
    entries = Chart(title, x="Entry", y="Value")
    first, second = example["entries"]
    entries.line(range(len(first)), first, "the first token", theme.RESIDUAL, width=1.5)
    return [sizes, entries.line(range(len(first)), second, "the second", width=1.5)]


Explorer(
    draw_massive,
    model=Choice("Model", WRITERS),
    caption="On the left, means over the passages; on the right, one passage. In SmolLM2, find the layer that makes "
    "the greatest jump. Layer 0 is the step from 0 to 1.",
)

# %% [markdown]
# Halfway up GPT-2, this one token of 48 holds <data value="stream/gpt2-first-share">97%</data> of the squared norm. Nearly all of that is in two of its 768 entries.
# Sun et al. (2024) found such *massive activations* in most of the language models that they tried. A layer or two in the lower half write them, the shortcuts carry them
# up almost untouched, and the last layers take them away again.
# <!-- leans on: stream/two-huge-entries -->
#
# Are they a fault? Halfway up, we overwrite them and let the model go on.

# %% jupyter={"source_hidden": true} tags=["hide-input"]
CHANGES = {
    "intact": "nothing",
    "huge zeroed": "the huge entries, with zero",
    "next zeroed": "as many of the next largest, with zero",
    "huge fixed": "the huge entries, with their mean over all passages",
}
table(
    [
        {"We overwrite": words}
        | {model: f"{MODELS[model]['passages'][key].mean():.2f}" for model in WRITERS}
        for key, words in CHANGES.items()
    ],
    caption="The loss. GPT-2 has two huge entries, and SmolLM2 one. Only the first token is touched.",
)

# %% [markdown]
# Zeroing one or two numbers wrecks the model. Yet replacing them by constants costs nothing, so they say nothing about the text. They are a *bias*.
# <!-- leans on: massive-activations-matter-gpt2=holds, massive-activations-matter-smollm2=holds, stream/constants-serve -->
#
# To see how it works, scale (1000, 3, −2) and (1000, −5, 4) to length 1, much as a norm does. Both become almost exactly (1, 0, 0). So to every branch, the first token looks the same
# in every text.
#
# Attention has a use for that. It takes a weighted average of earlier tokens, so its weights must go somewhere, even when nothing is worth reading.
# A token that never changes is a harmless place to put them. Sun et al. show that they do go there. Such a token is called an *attention sink*.
#
# That is the likely secret of SmolLM2's layer 11: it is the one that writes the huge entry. (Layer 2 writes a smaller one, which is gone again by then.)
# <!-- leans on: stream/layer-11-writes-it -->
#
# ## Pruning
#
# If a layer can be spared, leave it out, and the model is smaller and faster. This is *pruning*. But which layers should go?
#
# - **The last ones,** since the stream can be read early.
# - **Those that turn the stream least.** This is the score of *ShortGPT* (Men et al., 2024): one minus the cosine between a layer's input and
#   its output. It takes a single pass, and on models of 7 and 13 billion parameters it finds many layers to spare.
# - **Those that an [audit](13-audit.ipynb) finds quiet:** with a small size ratio, a small share of the gradient, or a cheap cut.
# - **Those whose absence we have tried.** Drop the layer that leaves the lowest loss. Then measure again, since two layers may be covering for one another.
#
# The last of these is a short loop.


# %%
def greedy(gpt, text, drop):
    kept = list(range(12))
    for _ in range(drop):
        trials = [[place for place in kept if place != gone] for gone in kept]
        kept = min(trials, key=lambda order: loss(gpt, text, order))
    return [place for place in range(12) if place not in kept]


# %% [markdown]
# `skipnb.prune` does that for transformers and ResNets. After the first round, it tries only the most promising layers. It returns a real, smaller model, which can write text and be saved.

# %%
if gpt:
    batch = tokenizer(TEXT, return_tensors="pt")
    smaller = prune(gpt, [batch], drop=2)
    print("Our loop drops", greedy(gpt, TEXT, 2))
    print("prune drops", smaller.dropped_layers)

    prompt = tokenizer(sentence, return_tensors="pt")
    for model in (gpt, smaller):
        written = model.generate(**prompt, max_new_tokens=16, do_sample=False)
        print(
            f"{model.num_parameters():,} parameters: {tokenizer.decode(written[0])!r}"
        )

# %% [markdown]
# For a fair contest, every method chooses SmolLM2's layers on twelve passages of *Moby-Dick*, and is scored on our modern ones. Nothing is retrained.
#
# > **Predict, then look.** Which method will do best, and which will ruin the model?

# %% jupyter={"source_hidden": true} tags=["hide-input"]
contest = surveyed("pruning")
METHODS = {
    "prune": "prune",
    "ShortGPT": "ShortGPT",
    "cheapest cuts": "branch_cut",
    "smallest ratios": "ratio",
    "smallest gradients": "branch_gradient",
    "the last": "last layers",
    "the last, sparing one": "last layers but one",
}


def draw_contest(drop, method):
    rows, column = contest["passages"], contest["drops"].index(drop)
    axes = {"x": "Rise in loss (nats)", "y": ""}
    every = Chart(f"Without {drop} of 30 layers", x_range=(-1, 26), **axes)
    close = Chart("The best four, enlarged", x_range=(-0.1, 2), **axes)
    for place, (label, name) in enumerate(METHODS.items()):
        colour = theme.RESIDUAL if name == method else theme.NEUTRAL
        for chart in (every, close) if place < 4 else (every,):
            chart.row(label, rows[name][:, column] - rows["intact"], colour)
    gone = ", ".join(map(str, sorted(contest["orders"][method][:drop])))
    before, after = contest["texts"]["intact"], contest["texts"][f"{method}, {drop}"]
    texts = [f"Intact: “{before[1]}”", f"Without layers {gone}: “{after[1]}”"]
    return [every, close, *texts]


Explorer(
    draw_contest,
    drop=Slider("Layers dropped", contest["drops"], 4),
    method=Choice("Chosen by", METHODS),
    caption="A dot is a held-out passage, and the tick their mean. Below, the model continues “Once upon a time, a small robot”, "
    "always taking its likeliest token.",
)

# %% [markdown]
# With four layers gone, `prune` does best. The loss rises from <data value="stream/smollm2-intact">3.09</data> to <data value="stream/prune-4">3.49</data>, and the model still writes sentences.
#
# ShortGPT is only just behind, at <data value="stream/shortgpt-4">3.56</data>, and it takes one pass where `prune` takes about sixty. Nor does `prune` win everywhere. With two layers dropped it comes
# third, behind the audit's cheapest cuts and ShortGPT, and with eight it comes second. It is best at each step on the text that it sees, which does not make it best on other text.
# <!-- leans on: prune-beats-shortgpt=holds, stream/prune-wins-at-four-only -->
#
# The large differences lie elsewhere. The good methods all leave the first and last few layers alone. Dropping the last ones is ruinous, as the lens foretold. Sparing
# the very last is no help, since it expects the work of those before it. The gradient misleads too: it picks late layers, most of which cannot be spared together.
# <!-- leans on: prune-beats-last-layers=holds, stream/gradient-misleads -->
#
# | To learn | Read, in an audit |
# |---|---|
# | whether a branch listens to its input | `branch_gradient` |
# | how much it changes a typical token | `ratio` and `cosine` |
# | whether the model needs it | `branch_cut`, with your loss as the `metric` |
# | whether several layers can go together | none: take them out, and measure |
#
# No choice is free at this size. In practice a little more training follows, and wins back much of the loss (Gromov et al., 2024).
#
# ## What the evidence shows, and what it does not

# %% jupyter={"source_hidden": true} tags=["hide-input"]
ledger(experiments.judged("14-residual-stream"))

# %% [markdown]
# - **Our intervals are over passages, not seeds.** Each model was trained once, by its makers. Another training might put its vital layers elsewhere.
# - **These models are small, and the passages short.** The papers' models are up to five hundred times larger, and their deep layers have more to spare.
# - **The pruning contest has no blind entrant.** We did not try dropping middle layers at random, so it does not show how much the good scores add to that.
# - **Loss is not skill.** A layer that hardly moves the mean loss may hold a rare fact, or one step of a sum. Test a pruned model on your own task.
#
# `skipnb survey` repeats all the measurements.
#
# ## What to remember
#
# 1. **A transformer is one sum that every layer reads and adds to.** The lens reads it early, but sees only what the head can.
# 2. **Most middle layers refine, so one can be deleted, swapped or repeated.** The first translates, and cannot.
# 3. **The stream grows,** and a late layer must write more to have the same effect.
# 4. **A few massive activations act as a bias.** Leave them in the model, and out of your averages.
# 5. **To learn whether layers can go, take them out and measure.** A small turn is a good hint, and a small gradient a bad one.
#
# ## Quick questions
#
# Answer each in your head, then open it.
#
# <details class="skipnb-question"><summary>Which does a language model miss more: its first layer, or a middle one?</summary>
# <p>The first. It translates the embeddings into what the others read.</p></details>
#
# <details class="skipnb-question"><summary>The stream has grown tenfold. How much does the same write turn it now?</summary>
# <p>About a tenth as much.</p></details>
#
# <details class="skipnb-question"><summary>Why does swapping two neighbouring layers often do little harm?</summary>
# <p>Addition does not depend on order. Only what each layer reads is slightly changed.</p></details>
#
# ## Exercises
#
# Worked answers are in the [solutions](book/solutions/solutions-14-residual-stream.ipynb).
#
# **1. Code.** `before` and `after` are the streams on either side of a layer, each (tokens, width). Find the angle, in degrees, by which
# the layer turns each token, and return the median of those angles.


# %%
def median_turn(before, after):
    return ...


check(median_turn)

# %% [markdown]
# **2. Derive, then code.** The rows of `terms` are a token's embedding and writes, so their sum $x$ is its final stream. Leaving out the norm's gain and bias, one logit is
# $u \cdot x / \mathrm{rms}(x)$, where $u$ is a row of the head and rms is the root mean square. Return each term's contribution to that logit, so that they add up to it.


# %%
def logit_shares(terms, u):
    return ...


check(logit_shares)

# %% [markdown]
# **3. Derive.** Every layer writes at right angles to the stream, and turns it by 15°. By what factor does the stream grow in 28 layers? SmolLM2's grows
# <data value="stream/smollm2-growth">19</data>-fold. What does that say about the direction of its writes?
# Return the factor for any angle and number of layers.


# %%
def stream_growth(degrees, layers):
    return ...


check(stream_growth)

# %% [markdown]
# **4. Derive.** Two linear layers compute $x \leftarrow x + Ax$, and then $x \leftarrow x + Bx$. Find the change in their output when the second is deleted, and when the two are swapped. If each write is about
# $\varepsilon$ times as long as the stream, how large is each change?
#
# **5. Experiment.** `surveyed("smollm2")["passages"]` has each layer's `"turn"`, and the loss with it `"deleted"`. Plot one against the other. How good a guide is the
# angle? Explain the worst exception.
#
# **6. Experiment, with GPT-2.** Run the ten inner layers in reverse. Then replace them all by ten copies of layer 5. Predict both losses first. Are the middle layers interchangeable?
#
# ## References
#
# The stream as a shared channel is the view of Elhage et al. (2021). The lens is from nostalgebraist (2020), and its tuned form from Belrose et al. (2023). The edits follow Lad et al. (2024),
# the growth Heimersheim and Turner (2023), and massive activations Sun et al. (2024). The pruning scores are from Men et al. (2024) and Gromov et al. (2024).
# The models are by Radford et al. (2019), Ben Allal et al. (2025) and Dosovitskiy et al. (2021). Details are in the [references](book/references.md).
