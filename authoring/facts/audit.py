from authoring.facts.common import Facts, evidence, mean, percent

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    rivals = evidence("densenet")
    yield "densenet-test", percent(mean(rivals, "test_error", depth=28))
    yield "equal-resnet-test", percent(mean(rivals, "test_error", depth=14, width=8))
