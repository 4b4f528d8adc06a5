from contextlib import suppress

import pytest
import torch
from helpers import ROOT, python

with suppress(ModuleNotFoundError):  # the GPU tests need only pytest
    from hypothesis import settings

    # Seeded, so that a property fails for everyone or for no one.
    seeded = {"derandomize": True, "database": None, "deadline": None, "max_examples": 60}
    settings.register_profile("seeded", **seeded)
    settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """No test sees or touches the reader's downloads and results."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKIPNB_DATA", str(tmp_path_factory.mktemp("downloads")))
        patch.setenv("SKIPNB_RESULTS", str(tmp_path_factory.mktemp("results")))
        patch.setenv("SKIPNB_DEVICE", "cpu")  # tests of a GPU name it
        patch.setenv("OMP_NUM_THREADS", "1")  # the other core has tests of its own
        torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The environment in which `skipnb` is a wheel built from this checkout, at an awkward path."""
    folder = tmp_path_factory.mktemp("wheel")
    pip = [
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-compile",
    ]
    done = python(*pip, "--target", folder / "mes paquets é", ROOT)
    assert done.returncode == 0, done.stdout
    return {"PYTHONPATH": str(folder / "mes paquets é"), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
