"""Set the book up in .venv on first use, then open it, check it or build its site.

python run.py lab    [options for JupyterLab]
python run.py test   [options for pytest]
python run.py build  [--no-solutions, or options for jupyter-book build]
python run.py pdf    [--no-solutions] the book as _build/book.pdf
python run.py sync   for authors: bring numbers, ledger and notebooks up to date
"""

import hashlib
import os
import platform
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
    "pdf": ["-m", "skipnb", "pdf", str(ROOT / "_build" / "book.pdf")],
}
STUDENTS_SITE = ["-m", "skipnb", "site", str(ROOT / "_build" / "students")]
EVERYTHING = {"dask", "hub", "site", "test"}
EXTRAS = {"lab": {"hub"}, "build": {"hub", "site"}, "pdf": {"hub", "site"}}
# Of the torch in constraints.txt: its longest path below this folder, and its oldest macOS.
TORCH_PATH, TORCH_MACOS = 191, 14


def fingerprint() -> str:
    """Changes when the dependencies do, or when the folder moves."""
    files = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    return hashlib.sha256(files + os.fsencode(ROOT)).hexdigest()


def obstacle() -> str:
    """Why PyTorch cannot be installed here, which pip would say only obscurely."""
    room = 259 - 1 - TORCH_PATH
    if platform.system() == "Windows" and len(str(ROOT)) > room and not has_long_paths():
        return (
            f"This folder's path has {len(str(ROOT))} characters, and PyTorch adds {TORCH_PATH}, "
            f"past Windows' limit of 260. Move the book to a path of {room} or fewer, such as "
            r"C:\skipnb, or turn on Windows' long paths."
        )
    release, _, processor = platform.mac_ver()
    if release and processor != "arm64":
        return (
            "PyTorch has no build for an Intel Mac, or for an Intel Python on a newer Mac. On "
            "Apple silicon, install an arm64 Python. Otherwise read the book's site, or use Colab."
        )
    if release and 11 <= int(release.split(".")[0]) < TORCH_MACOS:  # some Pythons only say 10.16
        return (
            f"The book's PyTorch needs macOS {TORCH_MACOS} or later, and this is {release}. Update "
            "macOS, or read the book's site, or use Colab."
        )
    return ""


def has_long_paths() -> bool:
    key = r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem"
    query = ["reg", "query", key, "/v", "LongPathsEnabled"]
    return b"0x1" in subprocess.run(query, capture_output=True).stdout


def install(extras: "set[str]") -> None:
    """Each command adds what it needs to what is there."""
    stamp, *had = STAMP.read_text("ascii").split() or [""] if STAMP.exists() else [""]
    if PYTHON.exists() and stamp == fingerprint() and extras <= {*had}:
        return
    if cause := obstacle():
        sys.exit(cause)
    wanted = sorted(extras | {*had})
    print(f"Installing the book into {VENV}. This takes a few minutes, once.", flush=True)
    # Resolved first, since this may be the interpreter of the very folder that is about to go.
    base_python = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
    if STARTED.exists():
        # pip can be stopped halfway through a package and later count it as installed.
        shutil.rmtree(VENV, ignore_errors=True)
    VENV.mkdir(exist_ok=True)
    STARTED.touch()
    STAMP.unlink(missing_ok=True)
    pip = [
        str(PYTHON),
        "-m",
        "pip",
        "install",
        "-c",
        "constraints.txt",
        "-e",
        f".[{','.join(wanted)}]",
    ]
    if subprocess.call([base_python, "-m", "venv", str(VENV)]):
        sys.exit("Python could not create .venv. On Debian or Ubuntu, install python3-venv.")
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("pip failed, for the reason above. Check the network and the disk, and try again.")
    # pip links this folder by its path in UTF-8, which older Pythons read in the locale's encoding.
    for link in (*VENV.glob("lib/*/site-packages/*skipnb.pth"), *VENV.glob("Lib/*/*skipnb.pth")):
        link.write_text(os.path.relpath(ROOT, link.parent) + "\n", encoding="ascii")
    STAMP.write_text(" ".join([fingerprint(), *wanted]), "ascii")
    STARTED.unlink()


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        sys.exit(f"Choose a command: {', '.join(COMMANDS)}.\n\n{__doc__}")
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before anything checks that)
        sys.exit(f"The book needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install(EXTRAS.get(arguments[0], EVERYTHING))
    # Notebook kernels start whichever `python` comes first on the path.
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    if arguments[0] == "test":
        os.chdir(ROOT)
        if any(word.startswith("--nbval") for word in arguments):  # its cells share a kernel
            arguments = [*arguments, "--nbval-current-env"]
        else:
            arguments = ["test", "-n", "2", "--dist", "loadgroup", *arguments[1:]]
    students = arguments[0] == "build" and "--no-solutions" in arguments
    command = [
        str(PYTHON),
        *(STUDENTS_SITE if students else COMMANDS[arguments[0]]),
        *arguments[1:],
    ]
    if os.name == "posix":
        os.execv(PYTHON, command)  # so that Ctrl-C and kill reach the program itself
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run the same command to start again.")
