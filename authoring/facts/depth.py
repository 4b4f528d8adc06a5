import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.depth import CLAIMS, CONTROLLED, TARGETS, final_napl

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    for name, branches in (("unbranched", False), ("repvgg", True)):
        for split in ("train", "test"):
            error = mean(evidence("repvgg"), f"{split}_error", branches=branches)
            yield f"{name}-{split}", percent(error)
    yield from _targets()
    yield from _sweep()
    yield from _controls()


def _targets() -> Facts:
    plain = evidence("linearisation").where(shortcut="none")
    yield "targets-are-met", all(final_napl(run) == run.config.setting("target") for run in plain)
    usual = plain.where(optimiser="sgd")
    ahead = (
        mean(usual, metric, by="layer", target=target)
        < mean(usual, metric, by="channel", target=target)
        for target in TARGETS
        for metric in ("test_error", "train_loss")
    )
    yield "layers-ahead-at-every-target", all(ahead)


def _sweep() -> Facts:
    (claim,) = (claim for claim in CLAIMS if claim.id == "variable-depth-wins-by-penalty")
    comparison = claim.comparison(evidence("linearisation-sweep"))
    for by, points in zip(("layer", "channel"), comparison.values, strict=True):
        yield f"swept-{by}-test", percent(points.mean() / 100)
    low, high = comparison.interval
    yield "swept-give-or-take", f"{(high - low) / 2:.1f}"


def _controls() -> Facts:
    runs = evidence("linearisation").where(target=CONTROLLED)
    plain, residual = runs.where(shortcut="none"), runs.where(shortcut="A")
    arms = {by: plain.where(by=by, optimiser="sgd") for by in ("layer", "channel", "released")}
    arms |= {f"pushed-{by}": plain.where(by=by, optimiser="adamw") for by in ("layer", "channel")}
    errors = {name: mean(own, "test_error") for name, own in arms.items()}
    losses = {name: mean(own, "train_loss") for name, own in arms.items()}
    for name, error in errors.items():
        yield f"{name}-test", percent(error)
    for name in ("layer", "pushed-layer"):
        yield f"{name}-loss", f"{losses[name]:.2f}"

    lead = errors["channel"] - errors["layer"]
    gains = np.array([errors[by] - errors[f"pushed-{by}"] for by in ("layer", "channel")])
    yield "layer-lead", f"{100 * lead:.1f}"
    yield "gain-from-pushing", f"{100 * gains.mean():.0f}"
    yield "pushing-is-worth-four-leads", (np.round(gains / lead) == 4).all()
    by_error, by_loss = (np.argsort(list(scores.values())) for scores in (errors, losses))
    yield "error-follows-loss", (by_error == by_loss).all()
    layer, channel = (mean(residual, "test_error", by=by) for by in ("layer", "channel"))
    yield "layers-ahead-from-resnet", layer < channel
