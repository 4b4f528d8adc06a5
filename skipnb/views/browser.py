"""Figures and pages are drawn for print by the same scripts as on screen, in a hidden browser."""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from skipnb.errors import SkipnbError

_Result = TypeVar("_Result")


def chromium_path() -> str | None:
    names = (os.environ.get("SKIPNB_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def in_browser(work: Callable[[Any], _Result]) -> _Result:
    """`work` gets a Playwright page that can reach no network."""
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError as error:
        raise SkipnbError("Saving figures from Python needs: pip install playwright") from error

    def launch(playwright: Any) -> Any:
        for choice in (
            {"executable_path": chromium_path()},
            {"channel": "chrome"},
            {"channel": "msedge"},
        ):
            try:
                return playwright.chromium.launch(**choice)
            except Error as error:
                cause = str(error).splitlines()[0]
        raise SkipnbError(
            f"No Chrome, Edge or Chromium would start ({cause}). Set SKIPNB_CHROMIUM to the path "
            "of one, or run: playwright install chromium"
        )

    def run() -> _Result:
        with sync_playwright() as playwright:
            return work(launch(playwright).new_page(offline=True, color_scheme="light"))

    # Playwright refuses a thread whose event loop is running, as a notebook's is.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()
