"""Where scripts written against the first release find `Job`."""

from skipnb.training.sweeps.jobs import Job, plan_jobs

__all__ = ["Job", "plan_jobs"]
