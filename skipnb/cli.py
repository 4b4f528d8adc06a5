"""The `skipnb` command's way in. It loads at once, so that it can answer Ctrl-C from the start."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skipnb.errors import SkipnbError


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console may lack "±" or "σ". A file need not, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        with _ending_at_ctrl_c():
            from skipnb.commands import dispatch
        return dispatch(list(sys.argv[1:] if argv is None else argv))
    except (SkipnbError, OSError) as error:
        print(f"skipnb: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nskipnb: stopped. What was finished is saved; repeat to go on.", file=sys.stderr)
        return 130


@contextmanager
def _ending_at_ctrl_c() -> Iterator[None]:
    """While PyTorch loads, a KeyboardInterrupt may be swallowed, renamed, or abort the process."""

    def end(*_: object) -> None:
        print("\nskipnb: stopped.", file=sys.stderr, flush=True)
        os._exit(130)

    ours = threading.current_thread() is threading.main_thread()
    if ours := ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, end)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
