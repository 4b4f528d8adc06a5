"""Record what timm's own models answer: pip install timm, then run this file."""

import json
from pathlib import Path

import torch

from skipnb.datasets import read_image
from skipnb.files import SAMPLES

LOGITS = Path(__file__).with_name("timm-logits.json")


def photographs():
    paths = (SAMPLES / "photographs" / name for name in ("chelsea.png", "coffee.png"))
    return torch.stack([4 * read_image(path)[:, 40:264, 100:324] - 2 for path in paths])


if __name__ == "__main__":
    import timm

    stored = {"timm": timm.__version__}
    for depth in (18, 50):
        model = timm.create_model(f"resnet{depth}.a1_in1k", pretrained=True).eval()
        stored[depth] = model(photographs()).double().round(decimals=6).tolist()
    LOGITS.write_text(json.dumps(stored) + "\n")
