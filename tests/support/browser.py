"""Chromium, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from support.programs import require


@contextlib.contextmanager
def chromium():
    """Hold it for one module at most: while it lives, asyncio cannot run in this thread."""
    program = shutil.which("chromium-browser") or require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            yield browser
        finally:
            browser.close()
