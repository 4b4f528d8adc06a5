"""Set the book up in .venv on first use, then open it, check it or build its site.

python run.py lab    [options for JupyterLab]
python run.py test   [options for pytest]
python run.py build  [options for jupyter-book build]
python run.py sync   for authors: bring numbers, ledger and notebooks up to date
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")
STARTED = VENV / "installing.txt"  # left behind by an install that was cut short
STAMP = VENV / "installed.txt"

COMMANDS = {
    "lab": ["-m", "skipnb", "lab"],
    "test": ["-m", "pytest"],
    "build": ["-c", "from jupyter_book.cli.main import main; main()", "build", str(ROOT), "-W"],
    "sync": ["-m", "authoring"],
}


def fingerprint() -> bytes:
    """Changes when the dependencies do, or when the folder moves."""
    files = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    return hashlib.sha256(files + os.fsencode(ROOT)).hexdigest().encode()


def install() -> None:
    if PYTHON.exists() and STAMP.exists() and STAMP.read_bytes() == fingerprint():
        return
    print(f"Installing the book into {VENV}. This takes a few minutes, once.", flush=True)
    # Resolved first, since this may be the interpreter of the very folder that is about to go.
    base_python = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
    if STARTED.exists():
        # pip can be stopped halfway through a package and later count it as installed.
        shutil.rmtree(VENV, ignore_errors=True)
    VENV.mkdir(exist_ok=True)
    STARTED.touch()
    STAMP.unlink(missing_ok=True)
    everything = ".[dask,hub,site,test]"
    pip = [str(PYTHON), "-m", "pip", "install", "-c", "constraints.txt", "-e", everything]
    if subprocess.call([base_python, "-m", "venv", str(VENV)]):
        sys.exit("Python could not create .venv. On Debian or Ubuntu, install python3-venv.")
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("pip failed, for the reason above. Check the network and the disk, and try again.")
    # pip links this folder by its path in UTF-8, which older Pythons read in the locale's encoding.
    for link in (*VENV.glob("lib/*/site-packages/*skipnb.pth"), *VENV.glob("Lib/*/*skipnb.pth")):
        link.write_text(os.path.relpath(ROOT, link.parent) + "\n", encoding="ascii")
    STAMP.write_bytes(fingerprint())
    STARTED.unlink()


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        sys.exit(f"Choose a command: {', '.join(COMMANDS)}.\n\n{__doc__}")
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before anything checks that)
        sys.exit(f"The book needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install()
    # Notebook kernels start whichever `python` comes first on the path.
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    if arguments[0] == "test":
        os.chdir(ROOT)
        if any(word.startswith("--nbval") for word in arguments):  # its cells share a kernel
            arguments = [*arguments, "--nbval-current-env"]
        else:
            arguments = ["test", "-n", "2", "--dist", "loadgroup", *arguments[1:]]
    command = [str(PYTHON), *COMMANDS[arguments[0]], *arguments[1:]]
    if os.name == "posix":
        os.execv(PYTHON, command)  # so that Ctrl-C and kill reach the program itself
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run the same command to start again.")
