"""A JupyterLab on loopback, with settings and workspaces of its own."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager

import psutil
from helpers import wait_until

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},  # draw what is off screen
}
FOLDERS = {
    "JUPYTERLAB_SETTINGS_DIR": "settings",
    "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    "JUPYTER_RUNTIME_DIR": "runtime",
}
OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",  # the usual one asks for a listing of packages
]


@contextmanager
def serving_lab(home, command, environment):
    """Runs `python -m COMMAND` in `home`, and gives the server's url and token."""
    for name, values in SETTINGS.items():
        path = home / "settings" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    own = {name: str(home / folder) for name, folder in FOLDERS.items()}
    environment = os.environ | own | environment | {"JUPYTER_TOKEN": secrets.token_hex()}
    server = subprocess.Popen([sys.executable, "-m", *command, *OPTIONS], env=environment, cwd=home)
    try:
        wait_until(lambda: any(p.stat().st_size for p in home.glob("runtime/jpserver-*.json")))
        yield json.loads(next(home.glob("runtime/jpserver-*.json")).read_bytes())
    finally:
        # On Windows, Jupyter is a child of the command, and does not replace it.
        for child in psutil.Process(server.pid).children(recursive=True) if os.name == "nt" else ():
            child.kill()
        server.terminate()
        server.wait()
