"""The speed of every check and command, beside its peer. Times are CPU time on one thread.

python bench/matrix.py verbatim --corpus A.parquet B.parquet --reference C.parquet
python bench/matrix.py grid --only 'verbatim/*' '*/chinese'
"""

import parts.one_thread  # noqa: F401

# isort: split
from parts.beside_peers import duplicates, fairness, indexing, membership, pii, ratio, rewordings, self_bleu, verbatim
from parts.cases import run_cases
from parts.grid import grid
from parts.headline import default
from parts.overheads import governance, middleware, pii_awkward, report, scanner

CASES = [
    *(default, verbatim, grid, indexing, duplicates, rewordings, pii, membership, fairness, ratio, self_bleu),
    *(pii_awkward, governance, scanner, middleware, report),
]

if __name__ == "__main__":
    run_cases(__doc__, CASES)
