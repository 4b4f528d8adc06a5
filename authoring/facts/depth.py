from authoring.facts.common import Facts, arm_errors, evidence, mean, percent
from skipnb.experiments.depth import TARGETS, final_napl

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


def _targets() -> Facts:
    plain = evidence("linearisation").where(shortcut="none")
    yield "targets-are-met", all(final_napl(run) == run.config.setting("target") for run in plain)
    usual = plain.where(optimiser="sgd")
    for target in (1, 8):
        yield f"layer-{target}-test", percent(mean(usual, "test_error", by="layer", target=target))
    ahead = (
        mean(usual, metric, by="layer", target=target)
        < mean(usual, metric, by="channel", target=target)
        for target in TARGETS
        for metric in ("test_error", "train_loss")
    )
    yield "layers-ahead-at-every-target", all(ahead)
