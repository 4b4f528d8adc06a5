"""Small configurations and chores that several test files share."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch

from skipnb.datasets import Data, alphabet, load, load_splits
from skipnb.experiments.experiment import SCALES, Experiment
from skipnb.tasks import task_for
from skipnb.training import Config, Recipe, Record
from skipnb.training.loop import Trainer

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOKS = sorted([*ROOT.glob("chapters/*.ipynb"), *ROOT.glob("book/solutions/*.ipynb")])
CHAPTERS = [path.stem for path in NOTEBOOKS if path.parent.name == "chapters"]

# Playwright cannot see an installed Firefox's downloads or reads of files, nor change its media.
FIREFOX = os.environ.get("SKIPNB_FIREFOX")
chromium_only = pytest.mark.skipif(bool(FIREFOX), reason="Playwright cannot do this in Firefox")

# In a browser: a figure's plots' data; that and its diagrams; and the plots that show no mark.
PLOTS = "figure => JSON.stringify([...figure.querySelectorAll('.js-plotly-plot')].map(p => p.data))"
SHOWN = f"""figure => ({PLOTS})(figure)
    + [...figure.querySelectorAll('.skipnb-svg')].map(diagram => diagram.innerHTML)"""
BLANK = """root => [...root.querySelectorAll('.skipnb-plot')].filter(panel =>
    ![...panel.querySelectorAll('.js-line, .point, .hm image, .im image, .contour path')]
        .some(mark => mark.getBoundingClientRect().width > 0)).map(panel => panel.innerText)"""

CPU = torch.device("cpu")
DIGITS = Data("mnist-sample", flat=True, train=256, test=64)
CLOTHES = Data("fashion-mnist-sample", size=8, train=128, test=64)
QUICK = Recipe(epochs=3, batch_size=32, lr=0.02)


def mlp(model="highway_mlp", seed=0, options=None, **recipe):
    return Config(
        model, {"depth": 4} | (options or {}), DIGITS, replace(QUICK, **recipe), seed=seed
    )


def resnet(seed=0, options=None, **recipe):
    options = {"depth": 8, "width": 4, "in_channels": 1} | (options or {})
    recipe = replace(QUICK, **{"augment": True, "schedule": "one-cycle"} | recipe)
    return Config("cifar_resnet", options, CLOTHES, recipe, seed=seed)


def convnet(**recipe):
    """With dropout, so that its training draws random numbers."""
    options = {"widths": (4, 6), "layers": (1, 1), "features": 8, "in_channels": 1}
    return Config("highway_convnet", options, CLOTHES, replace(QUICK, augment=True, **recipe))


def family(model, depth, **options):
    options = {"depth": depth, "in_channels": 1} | options
    return Config(model, options, CLOTHES, replace(QUICK, augment=True))


def language(model, **options):
    options = {"depth": 2, "vocabulary": len(alphabet())} | options
    return Config(model, options, Data("text-sample", train=64, test=16, size=6), QUICK)


def unet(model="unet"):
    options = {"width": 2} | ({"levels": 1, "padding": "same"} if model == "unet" else {})
    recipe = Recipe(steps=3, batch_size=4, tile=8, augment=True, elastic=2, border_weight=10)
    return Config(model, options, Data("nuclei-sample"), recipe)


def taught(imitate, **options):
    student = mlp("gated_mlp", options=options)
    return replace(student, recipe=replace(student.recipe, imitate=imitate), teacher=mlp())


def toy_study(configs, name="toy"):
    """The same runs at every scale."""
    about = {"chapter": "", "question": "", "cost": dict.fromkeys(SCALES, "a moment")}
    return Experiment(name=name, grid=lambda _: list(configs), arms=("depth",), **about)


def trainer(*configs, device=CPU, dtype=torch.float32):
    models, recipes = [c.build() for c in configs], [c.recipe for c in configs]
    data = (load_splits if configs[0].data.has_masks else load)(configs[0].data)
    task = task_for(data, models[0], recipes[0], device)
    return Trainer(models, recipes, task, seed=configs[0].seed, device=device, dtype=dtype)


def invented(config, **final):
    """A record with made-up metrics, for testing what reads records. None means diverged."""
    return Record(config, not final, {}, final, {}, 0.0, {})


def numbers(records):
    return [(r.config, r.diverged, r.curves, r.final, r.measured) for r in records]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    options = {"cwd": ROOT, "encoding": "utf-8", "errors": "replace", "timeout": 2400} | options
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


@contextmanager
def loopback(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving(status, content):
    """The address of a server on loopback that gives every request the same answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with loopback(Handler) as server:
        yield f"http://127.0.0.1:{server.server_port}"


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Wired(torch.nn.Module):
    """Two branches, a linear layer and a vector, joined by `wiring(self, *inputs)`."""

    def __init__(self, wiring):
        super().__init__()
        nn = torch.nn
        self.f, self.g = (nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 4)) for _ in "fg")
        self.linear, self.vector, self.wiring = nn.Linear(4, 4), nn.Parameter(torch.rand(4)), wiring

    def forward(self, *inputs, **keywords):
        return self.wiring(self, *inputs, **keywords)


def open_chapter(page, site, chapter):
    """Waits until its figures and formulas are drawn."""
    page.goto((site / "chapters" / f"{chapter}.html").as_uri())
    page.wait_for_selector("html[data-figures]")


def tiny_transformer(family, task="AutoModelForCausalLM", layers=4, **options):
    """An untrained Hugging Face model, with weights large enough for every layer to matter."""
    import transformers

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": layers}
    sizes |= {"vocab_size": 40, "initializer_range": 0.3, "bos_token_id": 1, "eos_token_id": 2}
    sizes |= {} if family in ("gpt2", "t5") else {"intermediate_size": 16}
    config = transformers.AutoConfig.for_model(family, **sizes | options)
    return getattr(transformers, task).from_config(config).eval()
