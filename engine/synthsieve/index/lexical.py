"""The index's part for the `verbatim` check: the seed table, and how many texts hold each passage."""

from pathlib import Path
from typing import Any

from synthsieve.index.reference import Reference
from synthsieve.index.store import load_array, save_arrays
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.table import SeedTable, build_table


def save_seeds(reference: Reference, folder: Path) -> dict[str, Any]:
    table, holders = build_table(reference.normalised, text_sizes(reference.normalised))
    save_arrays(folder, holders=holders, **table._asdict())
    return {"seeds": len(table.postings) - 1}


def load_seeds(folder: Path) -> tuple[SeedTable, Numbers]:
    return SeedTable(*(load_array(folder, name) for name in SeedTable._fields)), load_array(folder, "holders")
