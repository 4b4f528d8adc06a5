"""Configuration → run → record. Read recipe, config, reference, loop, runs and records, in order.

The folders below can be skipped: they speed training up, or keep its results.
"""

from skipnb.training.config import Config
from skipnb.training.own.fit import fit
from skipnb.training.recipe import Recipe
from skipnb.training.records import Record, Records
from skipnb.training.runs import train
from skipnb.training.storage import tensor_files as tensor_files  # for older scripts
from skipnb.training.sweeps import sweep
from skipnb.training.sweeps.tuning import Search

__all__ = ["Config", "Recipe", "Record", "Records", "Search", "fit", "sweep", "train"]
