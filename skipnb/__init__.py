"""The code behind an interactive textbook on skip connections."""

from skipnb import datasets, models, probes, training
from skipnb.auditing import audit, prune
from skipnb.comparison import compare
from skipnb.errors import SkipnbError

__all__ = ["SkipnbError", "audit", "compare", "datasets", "models", "probes", "prune", "training"]
