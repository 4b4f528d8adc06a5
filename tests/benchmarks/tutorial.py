"""The baseline: networks and a loop as a good tutorial writes them, using nothing of skipnb's.

Eager, float32, torch's default threads and SGD, a DataLoader, and augmentation image by image.
The tests also use it as an independent implementation.
"""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class HighwayLayer(nn.Module):
    def __init__(self, width, gate_bias):
        super().__init__()
        self.h, self.t = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.kaiming_normal_(self.h.weight)
        nn.init.constant_(self.t.bias, gate_bias)

    def forward(self, x):
        t = torch.sigmoid(self.t(x))
        return F.relu(self.h(x)) * t + x * (1 - t)


def highway(depth, gate_bias, width=50):
    layers = [HighwayLayer(width, gate_bias) for _ in range(depth - 1)]
    return nn.Sequential(nn.Linear(784, width), nn.ReLU(), *layers, nn.Linear(width, 10))


class BasicBlock(nn.Module):
    def __init__(self, inputs, outputs, residual):
        super().__init__()
        self.residual, self.extra = residual, outputs - inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, 2 if self.extra else 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)

    def forward(self, x):
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)), inplace=True)))
        if self.residual:
            y += F.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 0, self.extra)) if self.extra else x
        return F.relu(y, inplace=True)


def resnet(depth, shortcut="A", width=16, in_channels=3):
    widths = [width] + [width * k for k in (1, 2, 4) for _ in range((depth - 2) // 6)]
    return nn.Sequential(
        nn.Conv2d(in_channels, width, 3, 1, 1, bias=False),
        nn.BatchNorm2d(width),
        nn.ReLU(inplace=True),
        *(BasicBlock(a, b, shortcut == "A") for a, b in zip(widths, widths[1:], strict=False)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, 10),
    )


def build(config):
    return {"highway_mlp": highway, "cifar_resnet": resnet}[config.model](**config.options)


class Augmented(TensorDataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        side = image.shape[-1]
        top, left = torch.randint(side // 4 + 1, (2,)).tolist()
        image = F.pad(image, [side // 8] * 4)[:, top : top + side, left : left + side]
        return image.flip(2) if torch.rand(()) < 0.5 else image, label


def train(model, images, recipe, device, final_score=False):
    gpu = device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    # Loader processes pay beside a GPU. On a CPU they would take cores from the training.
    loading = {"num_workers": 4, "pin_memory": True, "persistent_workers": True} if gpu else {}
    examples = (Augmented if recipe.augment else TensorDataset)(images.train_x, images.train_y)
    loader = DataLoader(examples, recipe.batch_size, shuffle=True, drop_last=True, **loading)
    model.to(device)
    settings = {"weight_decay": recipe.weight_decay, "nesterov": recipe.nesterov}
    optimiser = torch.optim.SGD(model.parameters(), recipe.lr, recipe.momentum, **settings)
    for _ in range(recipe.epochs or 1):
        model.train()
        total = 0
        for step, (x, y) in enumerate(loader, 1):
            loss = F.cross_entropy(
                model(x.to(device, non_blocking=True)), y.to(device, non_blocking=True)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
            if step == recipe.steps:
                break
        error(model, images.test_x, images.test_y, device)
    if final_score:
        error(model, images.train_x, images.train_y, device)


@torch.no_grad()
def error(model, x, y, device):
    model.eval()
    batches = DataLoader(TensorDataset(x, y), 256)
    return sum(
        (model(x.to(device)).argmax(1) != y.to(device)).sum() for x, y in batches
    ).item() / len(x)
