"""Find and measure the skip connections of any PyTorch model."""

from skipnb.auditing.passes import audit
from skipnb.auditing.report import Report, Skip

__all__ = ["Report", "Skip", "audit"]
