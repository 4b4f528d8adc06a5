import ast

import pytest
from helpers import ROOT, python

# A part of skipnb may import only from its own level and those before it.
LEVELS = [
    {"errors", "files", "progress"},
    {"models", "datasets"},
    {"probes", "segmentation"},
    {"detection"},
    {"training"},
    {"experiments", "exercises", "views", "lab"},
    {"auditing"},
    {"cli", "__init__", "__main__"},
]


@pytest.mark.parametrize("command", ["ruff check .", "ruff format --check .", "mypy"])
def test_linters(command):
    done = python("-m", *command.split())
    assert done.returncode == 0, done.stdout


def test_imports_point_one_way():
    level = {part: index for index, parts in enumerate(LEVELS) for part in parts}
    for path in (ROOT / "skipnb").rglob("*.py"):
        part = path.relative_to(ROOT / "skipnb").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("skipnb"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                assert all(level[other] <= level[part] for other in used), path
                assert part != "views" or "training" not in used, path
