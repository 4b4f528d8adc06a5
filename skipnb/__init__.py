"""The code behind an interactive textbook on skip connections."""

from skipnb import datasets, models, probes, training
from skipnb.auditing import audit
from skipnb.errors import SkipnbError

__all__ = ["SkipnbError", "audit", "datasets", "models", "probes", "training"]
