"""Everything that decides the outcome of a run."""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, asdict, dataclass, fields, is_dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import Any

import torch

from skipnb import models
from skipnb.datasets import Data
from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.probes.measurements import MEASUREMENTS

MODELS: dict[str, Callable[..., models.Network]] = {
    "cifar_densenet": models.cifar_densenet,
    "cifar_resnet": models.cifar_resnet,
    "detector": models.detector,
    "gated_mlp": models.gated_mlp,
    "highway_convnet": models.highway_convnet,
    "highway_mlp": models.highway_mlp,
    "inception_resnet": models.inception_resnet,
    "linearised_resnet": models.linearised_resnet,
    "plain_mlp": models.plain_mlp,
    "preact_resnet": models.preact_resnet,
    "recurrent_lm": models.recurrent_lm,
    "repvgg": models.repvgg,
    "resnet_variant": models.resnet_variant,
    "scaled_mlp": models.scaled_mlp,
    "shortcut_mlp": models.shortcut_mlp,
    "transfer_classifier": models.transfer_classifier,
    "transformer_lm": models.transformer_lm,
    "unet": models.unet,
    "window_classifier": models.window_classifier,
}
SCHEDULES = ("constant", "one-cycle", "exponential", "steps", "cosine")
_EARLIER = ("start", "teacher")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """SGD with momentum, or AdamW, for so many `epochs` or so many `steps`."""

    epochs: int | None = None
    steps: int | None = None
    batch_size: int = 128
    lr: float = 0.1
    momentum: float = 0.9
    nesterov: bool = False
    weight_decay: float = 0.0
    schedule: str = "constant"  # one of SCHEDULES: see `rate`
    decay: float = 0.1
    milestones: tuple[float, ...] = ()  # fractions of the run
    warmup_steps: int = 0  # taken at a tenth of the rate, as for ResNet-110
    augment: bool = False  # shift by up to an eighth of the side (a tile: turn it), and mirror
    optimiser: str = "sgd"  # or "adamw", whose β₁ is the momentum
    ramp_steps: int = 0  # over which the rate rises from zero in a straight line
    clip: float = 0.0  # the gradient's largest norm; 0 for no limit
    penalty: float = 0.0  # the weight of the network's own penalties: see penalties.py
    restart: int = 0  # another order of batches, from the same initial weights
    imitate: str = ""  # the "hints" or "logits" of the configuration's teacher: see imitation.py
    # For segmentation only:
    tile: int = 64  # the side of the scored square, rounded up to one that the network gives
    elastic: float = 0.0  # the standard deviation, in pixels, of a 3×3 grid of displacements
    border_weight: float = 0.0  # w₀ of the weight map
    balance: bool = False  # whether the weight map evens out the classes

    def __post_init__(self) -> None:
        if (self.epochs is None) == (self.steps is None):
            raise OptionError("Give a recipe either epochs or steps.")
        length = "epochs" if self.steps is None else "steps"
        require_counts(
            batch_size=self.batch_size, tile=self.tile, **{length: getattr(self, length)}
        )
        require_choice("schedule", self.schedule, SCHEDULES)
        require_choice("optimiser", self.optimiser, ("sgd", "adamw"))
        require_choice("imitate", self.imitate, ("", "hints", "logits"))
        for name, value in vars(self).items():
            if isinstance(value, Real) and not 0 <= float(value) < math.inf:
                raise OptionError(f"{name} must be finite and not negative, not {value!r}.")
        if self.nesterov and not (self.momentum and self.optimiser == "sgd"):
            raise OptionError("Nesterov's method needs SGD with a momentum above 0.")
        if bool(self.milestones) != (self.schedule == "steps"):
            raise OptionError('Milestones and schedule="steps" go together.')
        if not all(0 < milestone < 1 for milestone in self.milestones):
            raise OptionError(f"Milestones are fractions of the run, not {self.milestones}.")
        object.__setattr__(self, "milestones", tuple(self.milestones))

    def length(self, examples: int) -> tuple[int, int]:
        """Steps in an epoch, which drops its last short batch, and steps in the whole run."""
        per_epoch = examples // self.batch_size
        if not per_epoch:
            raise OptionError(f"batch_size {self.batch_size} exceeds the {examples} examples.")
        return per_epoch, self.steps or per_epoch * (self.epochs or 0)

    def rate(self, step: int, steps: int) -> float:
        """The learning rate at `step`, counted from 0, of a run of `steps`."""
        factor = 1.0
        if self.schedule == "one-cycle":  # up over the first quarter, then down to zero
            done = (step + 0.5) / steps
            factor = min(done / 0.25, (1 - done) / 0.75)
        elif self.schedule == "exponential":  # reaches lr × decay at the end
            factor = self.decay ** (step / steps)
        elif self.schedule == "steps":
            factor = self.decay ** sum(step >= round(m * steps) for m in self.milestones)
        elif self.schedule == "cosine":
            factor = (1 + math.cos(math.pi * step / steps)) / 2
        if step < self.ramp_steps:
            factor *= (step + 1) / self.ramp_steps
        return self.lr * factor * (0.1 if step < self.warmup_steps else 1.0)


@dataclass(frozen=True, eq=False)
class Config:
    """One run: a function of `skipnb.models` by name, its options, data, a recipe and a seed.

    Spelling does not count: an option left at its default, −2 and −2.0 are the same run.
    """

    model: str
    options: dict[str, Any]
    data: Data
    recipe: Recipe
    _: KW_ONLY
    seed: int = 0
    measure: tuple[str, ...] = ()  # see probes.measurements
    keep_weights: bool = False
    start: "Config | None" = None  # a run whose trained weights this one starts from
    teacher: "Config | None" = None  # a run whose trained network this one imitates

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        for name in self.options:
            require_choice(f"option of {self.model}", name, _defaults(self.model))
        for name, value in (_defaults(self.model) | self.options).items():
            if value is inspect.Parameter.empty:
                raise OptionError(f"{self.model} needs the option {name!r}.")
            if isinstance(value, float) and not math.isfinite(value):
                raise OptionError(f"{name} must be finite, not {value}.")
        if bool(self.teacher) != bool(self.recipe.imitate) or (
            self.teacher and self.recipe.augment
        ):
            raise OptionError("A teacher and a recipe's `imitate` go together, without `augment`.")
        for name in self.measure:
            require_choice("measurement", name, [*MEASUREMENTS, *(["start"] if self.start else [])])
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise OptionError(f"seed must be a whole number from 0 to 2³² − 1, not {self.seed!r}.")
        # As they will read back from a record: sequences as tuples, NumPy's numbers as Python's.
        options = json.loads(to_json(self.options))
        options = {name: tuple(v) if isinstance(v, list) else v for name, v in options.items()}
        data = Data(self.data) if isinstance(self.data, str) else self.data
        vars(self).update(
            options=options, data=data, seed=int(self.seed), measure=tuple(self.measure)
        )

    def build(self) -> models.Network:
        """The untrained network: the same weights for the same seed, on every device."""
        with seeded(self.seed):
            return MODELS[self.model](**self.options)

    @property
    def name(self) -> str:
        """A file name that changes with any setting."""
        return self._named(_settings(self, as_typed=False))

    @property
    def name_as_typed(self) -> str:
        """A name that changes with the spelling too. Older records and checkpoints carry it."""
        return self._named(_settings(self, as_typed=True))

    @property
    def training(self) -> "Config":
        """This run without what it measures and keeps: all that decides its weights."""
        start, teacher = (run and run.training for run in (self.start, self.teacher))
        return replace(self, measure=(), keep_weights=False, start=start, teacher=teacher)

    def _named(self, settings: dict[str, Any]) -> str:
        digest = hashlib.sha256(to_json(settings).encode()).hexdigest()
        depth = f"-{_number(self.options['depth'])}" if "depth" in self.options else ""
        return f"{self.model}{depth}-seed{self.seed}-{digest[:12]}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and (vars(self) == vars(other) or self.name == other.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def setting(self, name: str) -> Any:
        """A model option, or a field of the configuration, its recipe or its data. Else None.

        "pretrained" says whether it has a `start`.
        """
        options = _defaults(self.model) | self.options | {"pretrained": self.start is not None}
        return (vars(self.data) | vars(self.recipe) | vars(self) | options).get(name)

    def to_dict(self) -> dict[str, Any]:
        """Every setting, the model's defaults included."""
        earlier = {name: run.to_dict() for name in _EARLIER if (run := getattr(self, name))}
        return asdict(self) | earlier | {"options": _defaults(self.model) | self.options}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Config":
        parts: dict[str, Any] = {
            "data": Data(**stored["data"]),
            "recipe": Recipe(**stored["recipe"]),
        }
        parts |= {name: cls.from_dict(stored[name]) for name in _EARLIER if stored.get(name)}
        return cls(**stored | parts)


def to_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda number: number.tolist())


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the CPU's generator and the device's for a while, then give the reader's state back."""
    gpu = device.type if device is not None and device.type in ("cuda", "mps") else None
    with torch.random.fork_rng([device] if gpu else [], device_type=gpu or "cuda"):
        torch.default_generator.manual_seed(seed)
        if gpu:
            with torch.cuda.device(device if gpu == "cuda" else -1):
                getattr(torch, gpu).manual_seed(seed)
        yield


@cache
def _defaults(model: str) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(MODELS[model]).parameters.items()}


def _settings(value: Any, *, as_typed: bool) -> Any:
    """Without defaults, so that a field added in a later release leaves old names as they are."""
    if not is_dataclass(value):
        return value if as_typed else _number(value)
    chosen = {f.name: v for f in fields(value) if (v := getattr(value, f.name)) != f.default}
    if isinstance(value, Config) and not as_typed:
        defaults = _defaults(value.model)
        chosen["options"] = {n: _number(v) for n, v in value.options.items() if v != defaults[n]}
    return {name: _settings(part, as_typed=as_typed) for name, part in chosen.items()}


def _number(value: Any) -> Any:
    """One spelling for 2 and 2.0."""
    if isinstance(value, tuple):
        return tuple(map(_number, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
