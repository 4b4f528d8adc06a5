"""The code behind an interactive textbook on skip connections."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from skipnb.errors import SkipnbError

if TYPE_CHECKING:
    from skipnb import datasets, models, probes, training
    from skipnb.auditing import audit, prune
    from skipnb.comparison import compare

__version__ = "0.2.0"
__all__ = ["SkipnbError", "audit", "compare", "datasets", "models", "probes", "prune", "training"]
_HOMES = {"audit": "auditing", "prune": "auditing", "compare": "comparison"}


def __getattr__(name: str) -> Any:
    """Parts load when first used, so that the command can answer Ctrl-C while PyTorch loads."""
    if name in _HOMES:
        return getattr(import_module(f"skipnb.{_HOMES[name]}"), name)
    if name.isidentifier() and not name.startswith("_") and find_spec(f"skipnb.{name}"):
        return import_module(f"skipnb.{name}")
    raise AttributeError(f"module 'skipnb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
