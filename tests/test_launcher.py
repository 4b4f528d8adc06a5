"""run.py's decisions, with pip and venv replaced. CI's own start is the test of the real ones."""

import importlib.util
import shutil

import pytest
from helpers import ROOT, python


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    for name in ("run.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("launcher", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.installs, module.pip, module.started = 0, lambda: 0, []

    def call(command, **_):
        if "venv" in command:
            module.BIN.mkdir(exist_ok=True)
            module.PYTHON.touch()
        elif "pip" in command:
            module.installs += 1
            module.target = command[-1]
            return module.pip()
        else:
            module.started.append(command)
        return 0

    monkeypatch.setattr(module.subprocess, "call", call)
    monkeypatch.setattr(module.os, "execv", lambda *_: None)
    monkeypatch.setenv("PATH", "")
    return module


def test_installs_once_and_again_when_the_dependencies_change(launcher):
    launcher.main(["build"])
    launcher.main(["lab"])
    launcher.main(["build", "--all"])
    assert launcher.installs == 1
    assert launcher.started[-1][-1] == "--all"
    (launcher.ROOT / "constraints.txt").write_text("numpy==2")
    launcher.main(["lab"])
    assert launcher.installs == 2


def test_an_interrupted_install_is_started_afresh(launcher):
    def interrupted():
        (launcher.VENV / "half a package").touch()
        raise KeyboardInterrupt

    launcher.pip = interrupted
    with pytest.raises(KeyboardInterrupt):
        launcher.main(["lab"])
    launcher.pip = lambda: 0
    launcher.main(["lab"])
    assert (launcher.installs, len(launcher.started)) == (2, 1)
    assert not (launcher.VENV / "half a package").exists()


def test_the_link_to_the_book_does_not_depend_on_the_locale(launcher):
    link = launcher.VENV / "lib" / "python3" / "site-packages" / "_editable_impl_skipnb.pth"
    link.parent.mkdir(parents=True)
    link.write_bytes("/home/Zoé/book".encode())
    launcher.main(["lab"])
    assert (link.parent / link.read_bytes().decode("ascii").strip()).resolve() == launcher.ROOT


def test_a_failed_install_starts_nothing(launcher):
    launcher.pip = lambda: 1
    with pytest.raises(SystemExit, match="pip failed"):
        launcher.main(["lab"])
    assert not launcher.started


def test_needs_only_the_standard_library(tmp_path):
    done = python("-I", "-S", ROOT / "run.py", "serve", cwd=tmp_path)
    assert done.returncode == 1 and done.stdout.startswith(
        "Choose a command: lab, test, build, sync, pdf."
    )


def test_each_command_adds_only_what_it_needs(launcher):
    targets = [launcher.main([name]) or launcher.target for name in ("lab", "pdf", "sync", "lab")]
    assert targets[:3] == [".[hub]", ".[hub,site]", ".[dask,hub,site,test]"]
    assert launcher.installs == 3


@pytest.mark.parametrize(
    ("system", "mac", "length", "long_paths", "cause"),
    [
        ("Windows", ("", "", ""), 68, False, "68 characters.*67 or fewer"),
        ("Windows", ("", "", ""), 67, False, None),
        ("Windows", ("", "", ""), 200, True, None),
        ("Darwin", ("15.1", "", "x86_64"), 9, False, "Intel"),
        ("Darwin", ("13.6", "", "arm64"), 9, False, "macOS 14 or later, and this is 13.6"),
        ("Darwin", ("14.0", "", "arm64"), 200, False, None),
    ],
)
def test_a_machine_that_pytorch_cannot_be_installed_on_is_told_why(
    launcher, monkeypatch, system, mac, length, long_paths, cause
):
    monkeypatch.setattr(launcher.platform, "system", lambda: system)
    monkeypatch.setattr(launcher.platform, "mac_ver", lambda: mac)
    launcher.has_long_paths, launcher.ROOT = lambda: long_paths, "C" * length
    if cause:
        with pytest.raises(SystemExit, match=cause):
            launcher.main(["lab"])
    assert bool(launcher.obstacle()) == bool(cause) and not launcher.installs
