"""One skip's measurements and flags; choosing among skips, and averaging them over batches."""

import difflib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from skipnb.auditing.tokens import MASSIVE
from skipnb.errors import OptionError

DEAD, DOMINATING, CLOSED = 1e-3, 10.0, 0.01
FLAGS = {
    "non-finite": "the branch puts out NaN or infinity; start from the first (07-branch-scale)",
    "closed gate": f"the branch's gate is under {CLOSED} on average (02-highway)",
    "dead": "the branch is negligible, or does not respond to its input (08-paths)",
    "dominating": f"the branch is over {DOMINATING:g} times its shortcut's size (07-branch-scale)",
    "massive activation": f"from here, a few tokens are over {MASSIVE:g} times the size of the "
    "rest. That is usual in transformers, and the medians leave them out (14-residual-stream)",
}
_MEASURED = (
    *("shortcut_size", "branch_size", "token_ratio", "cosine", "branch_gradient", "gate", "carry"),
    *("branch_cut", "shortcut_cut", "massive"),
)


@dataclass(frozen=True)
class Skip:
    """The manual's page on the audit defines the fields. None means that one does not apply."""

    name: str
    module: str
    kind: str
    projected: bool
    shortcut_size: float
    branch_size: float
    branch_gradient: float | None = None
    cosine: float | None = None
    gate: float | None = None
    carry: float | None = None
    branch_cut: float | None = None
    shortcut_cut: float | None = None
    token_ratio: float | None = None
    massive: float | None = None
    first_massive: bool = False
    spread: dict[str, tuple[float, float]] = field(default_factory=dict, hash=False)

    @property
    def ratio(self) -> float | None:
        if self.token_ratio is not None:
            return self.token_ratio
        return self.branch_size / self.shortcut_size if self.shortcut_size else None

    @property
    def shortcut_gradient(self) -> float | None:
        return None if self.branch_gradient is None else 1 - self.branch_gradient

    @property
    def flags(self) -> tuple[str, ...]:
        """The keys of `FLAGS` that apply. A closed gate explains a dead branch, so replaces it."""
        if not math.isfinite(self.branch_size):
            return ("non-finite",)
        if self.gate is not None and self.gate < CLOSED:
            return ("closed gate",)
        small = any(v is not None and v < DEAD for v in (self.ratio, self.branch_gradient))
        large = (self.ratio or 0) > DOMINATING
        flags = {"dead": small, "dominating": large, "massive activation": self.first_massive}
        return tuple(flag for flag, applies in flags.items() if applies)


Choice = Skip | str | int | Iterable[Skip | str | int]


def chosen(skips: Sequence[Skip], choice: Choice) -> list[int]:
    """Their indices, in order."""
    found: set[int] = set()
    for one in choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]:
        found.update(_matches(skips, one))
    return sorted(found)


def _matches(skips: Sequence[Skip], one: Any) -> list[int]:
    if isinstance(one, int | np.integer) and -len(skips) <= one < len(skips):
        return [int(one) % len(skips)]
    wanted, names = one.name if isinstance(one, Skip) else str(one), [s.name for s in skips]
    if wanted in names:
        return [names.index(wanted)]
    patterns = wanted, f"{wanted}.*", f"{wanted} #*"
    if found := [i for i, n in enumerate(names) if any(fnmatchcase(n, p) for p in patterns)]:
        return found
    near = difflib.get_close_matches(wanted, names, 2, 0)
    raise OptionError(f"None of the {len(names)} skips is {wanted!r}. The nearest are {near}.")


def averaged(passes: Sequence[Sequence[Skip]]) -> tuple[Skip, ...]:
    """Each skip's mean over the passes that met it, with the least and the most as its spread."""
    by_name: dict[str, list[Skip]] = {}
    for skip in (skip for skips in passes for skip in skips):
        by_name.setdefault(skip.name, []).append(skip)
    result: list[Skip] = []
    for skips in by_name.values():
        values = {
            name: found
            for name in (*_MEASURED, "ratio")
            if (found := [v for skip in skips if (v := getattr(skip, name)) is not None])
        }
        changes: dict[str, Any] = {n: sum(v) / len(v) for n, v in values.items() if n != "ratio"}
        if len(passes) > 1:
            changes["spread"] = {name: (min(found), max(found)) for name, found in values.items()}
        is_new = "massive" in values and not (result and result[-1].massive)
        result.append(replace(skips[0], **changes, first_massive=is_new))
    return tuple(result)
