"""A student's notebook, running in a process of its own. Only numbers and text come back."""

import base64
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from skipnb.exercises.attempts import Look, outcome

_REPLY = "text/x-skipnb-outcome"
_ASK = "__import__('skipnb.exercises.submissions', fromlist=['reply']).reply(globals(), {!r}, {!r})"
_SETTINGS = {"SKIPNB_DEVICE": "cpu", "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}


class Submission(NotebookClient):
    """A cell that fails or overruns is left behind. `troubles` says what happened."""

    def __init__(self, seconds: float) -> None:
        # With no folders to search, the kernel is this very Python.
        kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        options = {"timeout": max(1, round(seconds)), "interrupt_on_timeout": True}
        super().__init__(
            new_notebook(), kernel, allow_errors=True, shutdown_kernel="immediate", **options
        )
        self.log.disabled = True  # it would report each interruption on the console
        self.troubles: list[str] = []
        self._error, self._reply = "", "{}"

    def run(self, source: str) -> str:
        """Gives the name of the error that ended it, if any."""
        self.nb.cells, self._error = [new_code_cell(source)], ""
        self.execute_cell(self.nb.cells[0], 0, store_history=False)
        return self._error

    def call(self, name: str, arguments: Sequence[Any], look: Look) -> dict[str, Any]:
        """`attempts.outcome` of the notebook's function of this name."""
        sent, self._reply = base64.b64encode(cloudpickle.dumps((arguments, look))), ""
        if error := self.run(_ASK.format(name, sent)):
            return {"error": f"Your function was stopped: {error}."}
        return json.loads(self._reply)

    def output(self, outs: list, msg: dict, display_id: Any, cell_index: int) -> None:
        """Nothing is kept, so a notebook that prints for ever costs no memory here."""
        content = msg["content"]
        if msg["msg_type"] == "error":
            overran = content["ename"] == "KeyboardInterrupt"
            self._error = f"over {self.timeout} s" if overran else str(content["ename"])[:80]
        elif msg["msg_type"] == "display_data" and _REPLY in content["data"]:
            self._reply = content["data"][_REPLY]

    def handle_comm_msg(self, *_: Any) -> None:
        """Nor are widgets."""


def reply(names: dict[str, Any], name: str, sent: bytes) -> None:
    """The notebook's half of `Submission.call`. Pickles go only this way."""
    from IPython.display import display

    found = outcome(names.get(name, lambda *_: None), *cloudpickle.loads(base64.b64decode(sent)))
    display({_REPLY: json.dumps(found)}, raw=True)


@contextmanager
def running(seconds: float, total_seconds: float, memory: float) -> Iterator[Submission]:
    """The process, and all that it starts, is killed past `total_seconds` or `memory` bytes."""
    submission, done = Submission(seconds), threading.Event()
    with tempfile.TemporaryDirectory(prefix="skipnb-grade-", ignore_cleanup_errors=True) as home:
        folders = {"SKIPNB_RESULTS": home, "IPYTHONDIR": home, "PIP_NO_INDEX": "1"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        options = {"cwd": home, "env": os.environ | _SETTINGS | folders, "cleanup_kc": True}
        with submission.setup_kernel(**options, **quiet):
            kernel = psutil.Process(submission.km.provisioner.pid)  # type: ignore[union-attr]
            limits = kernel, time.monotonic() + total_seconds, memory, done, submission.troubles
            (watch := threading.Thread(target=_watch, args=limits)).start()
            try:
                yield submission
            finally:
                done.set()
                watch.join()


def _watch(
    kernel: psutil.Process, deadline: float, memory: float, done: threading.Event, said: list[str]
) -> None:
    family = {kernel}
    while not done.wait(0.1):
        with suppress(psutil.Error):
            family = {kernel, *kernel.children(recursive=True)}
            if sum(process.memory_info().rss for process in family) > memory:
                said.append(f"killed: over {memory / 1e9:g} GB")
                break
        if time.monotonic() > deadline:
            said.append("killed: out of time")
            break
    for process in family:
        with suppress(psutil.Error):
            process.kill()
