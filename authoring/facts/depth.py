from collections.abc import Callable

from authoring.facts.common import Facts, arm_errors, evidence, mean, percent
from skipnb.experiments.depth import final_napl
from skipnb.experiments.variable_depth import error_at, weighted_depth
from skipnb.training import Record

QUOTED = {"Ding et al. 2021": "75.14% 72.39%"}


def facts() -> Facts:
    runs = evidence("repvgg-22")
    for name, branches in (("unbranched", False), ("repvgg", True)):
        yield f"{name}-test", percent(mean(runs, "test_error", branches=branches))
    fit, test = (
        mean(runs, metric, branches=False) - mean(runs, metric, branches=True)
        for metric in ("train_error", "test_error")
    )
    yield "branches-fit-as-much-better", 0 < test <= fit < test + 0.01
    errors = arm_errors("tailored-rectifiers")
    for arm in ("plain", "tailored"):
        yield f"{arm}-48", percent(errors[arm])
    yield "gap-is-two-points", round(100 * (errors["tailored"] - errors["residual"])) == 2
    fits = arm_errors("tailored-rectifiers", "train_error")
    by_test, by_fit = (sorted(arms, key=arms.__getitem__) for arms in (errors, fits))
    yield "training-keeps-the-order", by_test == by_fit
    yield from _targets()
    yield from _trial()


def _targets() -> Facts:
    plain = evidence("linearisation").where(shortcut="none")
    yield "targets-are-met", all(final_napl(run) == run.config.setting("target") for run in plain)
    usual = plain.where(optimiser="sgd")
    for target in (1, 8):
        yield f"layer-{target}-test", percent(mean(usual, "test_error", by="layer", target=target))


def _trial() -> Facts:
    runs = evidence("linearisation-penalties")
    yield "trial-full", percent(runs[0].measured["start"]["test_error"], 0)
    for name, napl in (("shallow", 1), ("linear", 0)):
        (run,) = (run for run in runs if round(final_napl(run)) == napl)
        yield f"trial-{name}", percent(run.score("test_error"), 0)

    def lead(depth_of: Callable[[Record], float], depth: float, metric: str) -> float:
        """Of channels over layers."""
        layer, channel = (
            error_at(runs.where(by=by), depth_of, depth, metric) for by in ("layer", "channel")
        )
        return layer - channel

    at_8, at_3 = (lead(final_napl, depth, "test_error") for depth in (8, 3))
    yield "lines-cross-by-napl", -0.015 < at_8 < 0 < at_3 < 0.02
    leads = [lead(weighted_depth, depth, "test_error") for depth in range(2, 16)]
    yield "channels-lead-by-weighted-depth", min(leads) > -0.003 and max(leads) > 0.01
    ahead = ((final_napl, 3), (weighted_depth, 2))
    yield "channels-fit-better-too", all(lead(*where, "train_error") > 0 for where in ahead)
