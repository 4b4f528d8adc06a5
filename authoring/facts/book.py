from collections import Counter

from authoring.facts.common import Facts, judged
from skipnb.experiments.study import STUDIES

QUOTED = {
    "He et al. 2015a": "8.75% 6.97% 3.57% 4.49% 6.7% 6.43% 6.61%",
    "He et al. 2016": "12.35% 7.61% 4.62% 4.92%",
    "Huang et al. 2016": "21.98% 21.78%",
    "examples": "20% 25% 88%",
}


def facts() -> Facts:
    yield "claims", str(len(judged()))
    counts = Counter(line["verdict"] for line in judged().values())
    for verdict, count in counts.items():
        yield verdict.replace(" ", "-"), str(count)
    yield from _edges()


def _edges() -> Facts:
    """A new search whose edge wins makes this false, until its grid is extended."""
    searched = (study for study in STUDIES if study.tuning.largest_recorded_scale())
    at_an_edge = {
        (study.name, arm): study.runs(arm, study.tuning.evidence())
        for study in searched
        for arm in study.arms
        if study.config(arm, 0).recipe.lr in (min(study.rates), max(study.rates))
    }
    hopeless = {
        arm
        for arm, trials in at_an_edge.items()
        if all(run.diverged or run.final["test_error"] > 0.87 for run in trials)
    }
    yield (
        "only-four-rates-are-at-an-edge",
        hopeless == {("small-branches", "none"), ("copy-task", "LSTM, half open, 50")}
        and at_an_edge.keys() - hopeless == {("speech", "shallow"), ("citations", "residual")},
    )
