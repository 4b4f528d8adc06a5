"""Everything that decides the outcome of a run."""

from dataclasses import KW_ONLY, asdict, dataclass, replace
from numbers import Integral
from typing import Any

from torch import nn

from skipnb.datasets import Data
from skipnb.datasets.images import as_data
from skipnb.errors import OptionError, require_choice
from skipnb.models.catalogue import MODELS
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.training.fast.devices import seeded
from skipnb.training.own.code import Code, as_argument
from skipnb.training.own.options import defaults, settled
from skipnb.training.recipe import Recipe
from skipnb.training.storage.naming import canonical, name_of

_EARLIER = ("start", "teacher")


@dataclass(frozen=True, eq=False)
class Config:
    """One run. Spelling does not count: an option left at its default, −2 and −2.0 are one run.

    Args:
        model: A function of `skipnb.models` (but not an ImageNet one), or its name; or any
            function or class of yours that gives an `nn.Module`. Editing yours makes a new run.
        options: The model's arguments. They may be functions or classes too.
        data: A `Data`, a data set's name, or what `from_files` gave.
        recipe: How to train.
        seed: Decides the initial weights, the order of batches and every other random choice.
        measure: The names of measurements to store in the record.
        keep_weights: Whether the record can give the trained network back.
        start: A run whose trained weights this one takes, wherever name and shape agree.
        teacher: A run whose trained network this one imitates. `sweep` trains a start or a
            teacher once, and keeps it.
    """

    model: Any  # once made, always a name
    options: dict[str, Any]
    data: Data
    recipe: Recipe
    _: KW_ONLY
    seed: int = 0
    measure: tuple[str, ...] = ()
    keep_weights: bool = False
    start: "Config | None" = None
    teacher: "Config | None" = None

    def __post_init__(self) -> None:
        model, options = settled(self.model, self.options)
        taught = bool(self.teacher)
        if taught != bool(self.recipe.imitate) or (taught and self.recipe.augment):
            raise OptionError("A teacher and a recipe's `imitate` go together, without `augment`.")
        for name in self.measure:
            require_choice("measurement", name, [*MEASUREMENTS, *(["start"] if self.start else [])])
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise OptionError(f"seed must be a whole number from 0 to 2³² − 1, not {self.seed!r}.")
        vars(self).update(model=model, options=options, data=as_data(self.data))
        vars(self).update(seed=int(self.seed), measure=tuple(self.measure))

    def build(self) -> Any:
        """The untrained network: the same weights for the same seed, on every device."""
        make = self.model.value() if isinstance(self.model, Code) else MODELS[self.model]
        with seeded(self.seed):
            model = make(**{name: as_argument(value) for name, value in self.options.items()})
        if not isinstance(model, nn.Module):
            raise OptionError(f"{self.model} must give an nn.Module, not {model!r}.")
        return model

    @property
    def has_own_code(self) -> bool:
        return any(isinstance(part, Code) for part in (self.model, *self.options.values()))

    @property
    def name(self) -> str:
        """A file name that changes with any setting."""
        return name_of(self)

    @property
    def training(self) -> "Config":
        """This run without what it measures and keeps: all that decides its weights."""
        start, teacher = (run and run.training for run in (self.start, self.teacher))
        return replace(self, measure=(), keep_weights=False, start=start, teacher=teacher)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and (vars(self) == vars(other) or self.name == other.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def setting(self, name: str) -> Any:
        """An option, a field of this, its recipe or its data, or "pretrained". Else None."""
        options = defaults(self.model) | self.options
        fields = vars(self.data) | vars(self.recipe) | vars(self)
        value = (fields | {"pretrained": self.start is not None} | options).get(name)
        return canonical(value) if isinstance(value, list) else value

    def to_dict(self) -> dict[str, Any]:
        """Every setting, the model's defaults included."""
        earlier = {name: run.to_dict() for name in _EARLIER if (run := getattr(self, name))}
        return asdict(self) | earlier | {"options": defaults(self.model) | self.options}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Config":
        parts: dict[str, Any] = {n: cls.from_dict(stored[n]) for n in _EARLIER if stored.get(n)}
        parts |= {"data": Data(**stored["data"]), "recipe": Recipe(**stored["recipe"])}
        return cls(**stored | parts)
