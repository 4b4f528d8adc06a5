"""Configuration → run → record."""

from skipnb.training.config import Config, Recipe
from skipnb.training.loop import fit
from skipnb.training.records import Record, Records
from skipnb.training.runs import train
from skipnb.training.sweeps import sweep
from skipnb.training.sweeps.tuning import Search

__all__ = ["Config", "Recipe", "Record", "Records", "Search", "fit", "sweep", "train"]
