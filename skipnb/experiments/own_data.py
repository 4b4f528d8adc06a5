"""A run of the book's, moved to the reader's images."""

from dataclasses import replace
from typing import Any

from skipnb.datasets import Data, OwnImages
from skipnb.datasets.images import SHAPES
from skipnb.datasets.own.levels import SIDE
from skipnb.training import Config


def classifies_images(config: Config) -> bool:
    return config.data.name in SHAPES


def moved(config: Config, own: OwnImages) -> Config:
    """The same network, recipe and number of steps; and resolution, unless more was asked for."""
    book = config.data
    # A backbone that was trained on another set stays as it is, and it reads grey images.
    transfers = config.start is not None and config.start.data != book
    grey = book.flat or transfers
    side, train, test = SHAPES[book.name]
    train, test = book.train or train, book.test or test
    data = Data(
        own.name,
        train=min(train, own.train),
        test=min(test, own.test),
        size=own.side if own.side > SIDE and not grey else book.size or side,
        flat=book.flat,
        normalise=book.normalise,
        grey=grey,
        repeats=max(1, round(train / own.train)),
    )
    options: dict[str, Any] = {} if book.flat else {"in_channels": 1 if grey else own.channels}
    if config.recipe.imitate != "hints":  # whose outputs are a teacher's features
        options["outputs" if config.model == "gated_mlp" else "num_classes"] = len(own.classes)
    return replace(
        config,
        data=data,
        options=config.options | options,
        start=moved(config.start, own) if config.start and not transfers else config.start,
        teacher=moved(config.teacher, own) if config.teacher else None,
    )
