"""The runner, the policy, the report and the log ask a check about itself, and know none by name."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import synthsieve
from synthsieve.checks import CHECKS

ENGINE = Path(synthsieve.__file__).parent
FILES = [
    *(path for package in ("run", "report", "audit", "results") for path in sorted((ENGINE / package).rglob("*.py"))),
    *(ENGINE / "checks" / name for name in ("policy.py", "base.py", "several.py")),
]
NAME = re.compile(rf"\b({'|'.join(CHECKS)})\b")
# Words that are no check there: the key of a figure, and the package of provenance fields.
OTHER_MEANINGS = re.compile(r"\|\.\*licence\||^synthsieve\.provenance\.")


def texts_in(path):
    """Yield the strings and the imported modules of a file. Docstrings may give examples."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value
        elif isinstance(node, ast.ImportFrom | ast.Import):
            yield from (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(ENGINE)))
def test_no_check_is_named(path):
    assert [text for text in texts_in(path) if NAME.search(OTHER_MEANINGS.sub("", text))] == []


def test_asking_every_check_about_itself_imports_nothing_slow():
    program = (
        "import sys; from synthsieve.checks import CHECKS, about_check; list(map(about_check, CHECKS));"
        "print(*{'numba', 'numpy', 'polars', 'synthsieve_kernels'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
