"""What is far too large is refused before it is allocated, and all else is as it was."""

import inspect

import numpy as np
import pytest
import tifffile
import torch
from torch.overrides import TorchFunctionMode

from skipnb import SkipnbError, datasets, limits, probes
from skipnb.models.catalogue import MODELS


class NothingAllocated(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert not isinstance(result, torch.Tensor) or result.is_meta
        return result


def options_of(build):
    names = inspect.signature(build).parameters
    depth = {"cifar_densenet": 10, "preact_resnet": 11}.get(build.__name__, 8)
    return {name: n for name, n in {"depth": depth, "vocabulary": 9}.items() if name in names}


@pytest.mark.parametrize("build", MODELS.values())
def test_every_network_refuses_absurd_sizes(build):
    names, tried = inspect.signature(build).parameters, 0
    for name in {"depth", "blocks", "levels", "width", "growth_rate", "widths"} & {*names}:
        size = (10**7,) * len(names[name].default) if name == "widths" else 10**7
        with NothingAllocated(), pytest.raises(SkipnbError, match="the limit"):
            build(**options_of(build) | {name: size})
        tried += 1
    assert tried


@pytest.mark.parametrize("build", MODELS.values())
def test_the_rehearsal_counts_the_parameters_and_changes_no_weight(build, monkeypatch):
    names = inspect.signature(build).parameters
    large = next(
        name for name in ("num_classes", "vocabulary", "outputs", "width") if name in names
    )
    options = options_of(build) | {large: 66} | ({"levels": 1} if "levels" in names else {})
    twins = []
    for make in (build, build.__wrapped__):
        torch.manual_seed(0)
        twins.append(make(**options))
    torch.testing.assert_close(*(twin.state_dict() for twin in twins), rtol=0, atol=0)
    monkeypatch.setattr(limits, "PARAMETERS", int(0.9 * probes.count_parameters(twins[0])))
    with pytest.raises(SkipnbError, match="would pass the limit"):
        build(**options)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    with pytest.raises(SkipnbError, match="At this size, mnist-sample has .* the limit"):
        datasets.load(datasets.Data("mnist-sample", size=10_000))
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
        tifffile.imwrite(tmp_path / folder / "a.tif", np.zeros((8, 8), np.uint8))
        with tifffile.TiffFile(tmp_path / folder / "a.tif", mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages.first.tags[tag].overwrite(20_000)
    with pytest.raises(SkipnbError, match="a.tif has 400,000,000 pixels, and the limit"):
        datasets.load_segmentation(tmp_path / "images", tmp_path / "masks")
