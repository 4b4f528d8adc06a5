"""Each notebook's first code cell, which finds the package that the notebook was written for."""

import re

import yaml

import skipnb
from skipnb.files import BOOK

_OPENING = '# %% jupyter={"source_hidden": true} tags=["remove-cell", "setup"]\n'
_CELL = """# Finds the book's package, for a notebook that is opened alone.
try:
    import skipnb
except ModuleNotFoundError:
{missing}
if (_found := getattr(skipnb, "__version__", "0.1.0")) != "{version}":
    print(f"This notebook was written for skipnb {version}, and you have {{_found}}.")
    print("If yours is older and a cell fails, upgrade it.")
"""
_SAY_HOW = """    raise ModuleNotFoundError(
        "This notebook needs skipnb. Run `%pip install PATH` in a cell, where PATH is "
        "the book's folder or its wheel. In Colab, upload the wheel first."
    ) from None"""
_INSTALL = """    from importlib.metadata import requires

    from IPython import get_ipython

    # All that it needs but JupyterLab, which might upgrade the server that runs this notebook.
    _source = "git+{address}@{branch}"
    get_ipython().run_line_magic("pip", f"install -q --no-deps {{_source}}")
    _needs = [n for n in requires("skipnb") if ";" not in n and "jupyterlab" not in n]
    get_ipython().run_line_magic("pip", 'install -q "' + '" "'.join(_needs) + '"')
    import skipnb"""


def cell(address: str, branch: str) -> str:
    missing = _INSTALL.format(address=address.rstrip("/"), branch=branch) if address else _SAY_HOW
    return _CELL.format(missing=missing, version=skipnb.__version__)


def with_setup(script: str) -> str:
    repository = yaml.safe_load((BOOK / "_config.yml").read_bytes())["repository"]
    old = re.search(rf"^{re.escape(_OPENING)}.*?(?=^# %%)", script, re.M | re.S)
    first = old or re.search(r"^(?=# %%(?! \[markdown\]))", script, re.M)
    assert first
    new = f"{_OPENING}{cell(repository['url'], repository['branch'])}\n"
    return script[: first.start()] + new + script[first.end() :]
