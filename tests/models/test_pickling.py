import copy
import io
import pickle

import pytest
import torch

from skipnb import experiments, models
from skipnb.models.catalogue import MODELS
from skipnb.training.own.options import to_json

TRAINED = {  # the shallowest network of each kind that an experiment trains
    to_json([c.model, {k: v for k, v in c.options.items() if isinstance(v, str | bool)}]): c
    for c in sorted(
        (c for e in experiments.EXPERIMENTS.values() for s in e.cost for c in e.configs(s)),
        key=lambda c: -c.options.get("depth", 0),
    )
}
OTHERS = {
    "imagenet_densenet": lambda: models.imagenet_densenet(121, checkpoint=True),
    "imagenet_resnet": lambda: models.imagenet_resnet(18, shortcut="A"),
    "merged": lambda: models.merge_branches(models.repvgg(layers=(2,), widths=(4,)).eval()),
    "stochastic": lambda: models.preact_resnet(11, survival=0.5),
    "vgg": lambda: models.vgg(16),
}


def assert_survives(model):
    torch.save(model, saved := io.BytesIO())
    saved.seek(0)
    twins = pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    for twin in (*twins, torch.load(saved, weights_only=False)):
        assert repr(twin) == repr(model)
        torch.testing.assert_close(twin.state_dict(), model.state_dict())


@pytest.mark.parametrize("model", MODELS)
def test_every_variant_that_the_book_trains_can_be_pickled(model):
    variants = [config for config in TRAINED.values() if config.model == model]
    assert variants
    for config in variants:
        assert_survives(config.build())


@pytest.mark.parametrize("name", OTHERS)
def test_so_can_the_others(name):
    with torch.device("meta"):
        model = OTHERS[name]()
    assert_survives(model)
