"""A race from the playground of Skip Connections, Measured. It needs the book's package, skipnb.

It starts from the browser's own weights and batches. Rounding differs, so long runs drift apart.
"""

from itertools import islice
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn.functional import batch_norm, cross_entropy, layer_norm, mse_loss

from skipnb.playground import examples, uniform

s = SimpleNamespace()  # the page writes its settings here
x, y = examples(s.task)
activation = {"tanh": torch.tanh, "relu": torch.relu}[s.activation]
loss_of = mse_loss if s.task == "photograph" else cross_entropy


def linear(inputs, outputs, random, gain=1, bias=0.0):
    """Xavier's normal start, times a gain. Two uniform numbers make a normal one."""
    layer = nn.Linear(inputs, outputs, bias=bias is not None)
    u, v = torch.tensor([*islice(random, 2 * inputs * outputs)], dtype=float).view(-1, 2).T
    normal = (-2 * u.log()).sqrt() * (2 * torch.pi * v).cos()
    layer.weight.data = (normal * (2 * gain / (inputs + outputs)) ** 0.5).view(-1, inputs).float()
    if bias is not None:
        nn.init.constant_(layer.bias, bias)
    return layer


class Block(nn.Module):
    def __init__(self, shortcut, layer, random):
        super().__init__()
        self.shortcut, self.layer = shortcut, layer
        if shortcut == "gated":
            self.gate = linear(s.width, s.width, random, bias=s.bias)
        if shortcut == "projected":
            self.projection = linear(s.width, s.width, random, bias=None)

    def forward(self, x):
        z = x
        if s.norm == "layer":
            z = layer_norm(x, [s.width])
        if s.norm == "batch":
            z = batch_norm(x, None, None, training=True)
        f = activation(self.layer(z))
        if self.shortcut == "none":
            return f
        if self.shortcut == "gated":
            t = self.gate(x).sigmoid()
            return t * f + (1 - t) * x
        if self.shortcut == "projected":
            return s.scale * f + self.projection(x)
        return s.scale * f + (0.5 if self.shortcut == "scaled" else 1) * x


class Network(nn.Module):
    def __init__(self, shortcut):
        super().__init__()
        shared, own = uniform(s.seed, 0), uniform(s.seed, 1)  # both racers share the first
        gain = 2 if s.activation == "relu" else 1
        self.stem = linear(x.shape[1], s.width, shared, gain)
        layers = [linear(s.width, s.width, shared, gain) for _ in range(s.depth - 1)]
        self.body = nn.Sequential(*(Block(shortcut, layer, own) for layer in layers))
        self.head = linear(s.width, 3 if s.task == "photograph" else int(y.max()) + 1, shared)

    def forward(self, x):
        return self.head(self.body(activation(self.stem(x))))


def batches():
    random = uniform(s.seed, 2)
    while True:
        order = torch.tensor([*islice(random, len(x))], dtype=float).argsort()
        yield from order.split(s.batch)


def train(network, steps):
    """Gives each batch's loss. The rate rises for a quarter of the race, then falls to zero."""
    optimiser = torch.optim.Adam(network.parameters())
    for step, batch in zip(range(steps), batches(), strict=False):
        done = (step + 0.5) / s.steps
        optimiser.param_groups[0]["lr"] = s.rate * min(done / 0.25, (1 - done) / 0.75)
        optimiser.zero_grad()
        loss = loss_of(network(x[batch]), y[batch])
        loss.backward()
        optimiser.step()
        yield loss.item()


if __name__ == "__main__":
    torch.set_num_threads(1)
    for shortcut in ("none", s.shortcut):
        losses = list(train(Network(shortcut), s.steps))
        print(f"{shortcut}: the loss went from {losses[0]:.4f} to {sum(losses[-10:]) / 10:.4f}")
