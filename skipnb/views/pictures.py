"""Real inputs, with what a classifier makes of them."""

import copy

from torch import nn

from skipnb.datasets import Data, load
from skipnb.datasets.images import as_data
from skipnb.errors import OptionError
from skipnb.tasks.classes import probabilities
from skipnb.views import theme
from skipnb.views.svg import WIDE, Diagram, drawing, png_address, text

_CLASSES = {
    "fashion-mnist": "T-shirt trousers pullover dress coat sandal shirt trainer bag boot",
    "cifar10": "aeroplane car bird cat deer dog frog horse ship lorry",
}
_SHOWN, _SIDE = 10, 60


def predictions(model: nn.Module, data: Data | str, title: str) -> Diagram:
    """The first ten test pictures, each above the class that `model` gives it and its probability.

    A wrong answer has a coloured frame, and the right class below it.

    Args:
        model: A classifier. It is left as it was.
        data: A `Data`, or its name, with a class for each picture.
        title: The drawing's heading.

    Returns:
        A panel for `figure` or an `Explorer`, which takes a whole row.
    """
    data = as_data(data)
    if not data.has_labels:
        raise OptionError(f"predictions needs pictures with a class each, and {data.name} is not.")
    images = load(data)
    x, labels = images.test_x[:_SHOWN], images.test_y[:_SHOWN].tolist()
    chances, answers = probabilities(copy.deepcopy(model).cpu().eval(), x).max(1)
    pictures = x + images.mean
    if data.flat:
        side = round(x.shape[1] ** 0.5)
        pictures = pictures.view(len(x), -1, side, side)
    pictures = (pictures - pictures.min()) / (pictures.max() - pictures.min())
    names = dict(enumerate(_CLASSES.get(data.name.removesuffix("-sample"), "").split()))

    parts = []
    for index, (answer, label) in enumerate(zip(answers.tolist(), labels, strict=True)):
        middle = (index + 0.5) * WIDE / _SHOWN
        place = f'x="{middle - _SIDE / 2}" y="4" width="{_SIDE}" height="{_SIDE}"'
        if answer != label:
            parts.append(f'<rect {place} stroke="{theme.WRONG}" stroke-width="7"/>')
            parts.append(text(middle, _SIDE + 52, f"truly {names.get(label, label)}", small=True))
        parts.append(f'<image {place} href="{png_address(pictures[index])}"/>')
        parts.append(text(middle, _SIDE + 19, str(names.get(answer, answer))))
        parts.append(text(middle, _SIDE + 36, f"{chances[index]:.0%}", small=True))
    return drawing(title, parts, WIDE, _SIDE + 62)
