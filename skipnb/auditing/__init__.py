"""Find, measure and cut the skip connections of any PyTorch model."""

from skipnb.auditing.auditor import audit
from skipnb.auditing.pruning import prune
from skipnb.auditing.report import Report
from skipnb.auditing.skips import Skip

__all__ = ["Report", "Skip", "audit", "prune"]
