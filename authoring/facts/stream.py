import numpy as np

from authoring.facts.common import Facts, percent
from skipnb.experiments.stream import surveyed

QUOTED = {"Lad et al. 2024, abstract": "72% 95%"}


def facts() -> Facts:
    gpt2, smollm2 = (_means(name) for name in ("gpt2", "smollm2"))
    yield from _lens(gpt2, smollm2)

    yield "gpt2-intact", f"{gpt2['intact']:.2f}"
    yield "gpt2-worst-middle", f"{gpt2['deleted'][1:-1].max():.2f}"
    yield "gpt2-first-deleted", f"{gpt2['deleted'][0]:.2f}"
    yield "layer-11-is-vital", smollm2["deleted"][11] > smollm2["intact"] + 3

    yield "smollm2-growth", f"{smollm2['norm'][-2] / smollm2['norm'][1]:.0f}"
    yield "first-layer-buries", all(model["turn"][0] > 75 for model in (gpt2, smollm2))

    yield "gpt2-first-share", percent(gpt2["first share"][6], 0)
    yield (
        "two-huge-entries",
        [surveyed(n)["massive"]["count"] for n in ("gpt2", "smollm2")] == [2, 1],
    )
    yield "constants-serve", all(abs(m["huge fixed"] - m["intact"]) < 0.01 for m in (gpt2, smollm2))
    yield "layer-11-writes-it", np.diff(smollm2["first norm"]).argmax() == 11
    yield from _pruning()


def _lens(gpt2: dict, smollm2: dict) -> Facts:
    eiffel = next(iter(surveyed("gpt2")["sentences"].values()))
    guesses = [layer[-1][0].strip() for layer in eiffel["best"]]
    yield (
        "rome-london-paris",
        guesses[1:7] + guesses[9:] == ["the"] * 6 + ["Rome", "London", "Paris", "Paris"],
    )
    yield "lens-improves-in-gpt2", (np.diff(gpt2["lens"]) < 0).all()
    yield "lens-fails-in-smollm2", (smollm2["lens"] > np.log(50_000)).mean() > 0.75


def _pruning() -> Facts:
    contest, means = surveyed("pruning"), _means("pruning")
    yield "smollm2-intact", f"{means['intact']:.2f}"
    yield "prune-4", f"{means['prune'][1]:.2f}"
    yield "shortgpt-4", f"{means['ShortGPT'][1]:.2f}"
    two, four, eight = (sorted(contest["orders"], key=lambda m: means[m][i]) for i in range(3))
    places = two[:3], four[0], eight[1]
    yield (
        "prune-wins-at-four-only",
        places == (["branch_cut", "ShortGPT", "prune"], "prune", "prune"),
    )
    yield "gradient-misleads", means["branch_gradient"][1] > means["intact"] + 5


def _means(survey: str) -> dict:
    return {name: rows.mean(0) for name, rows in surveyed(survey)["passages"].items()}
