"""The dashboard as a process, and the system's Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.mcp_client import JEV

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_NO_NETWORK = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def dashboard(*flags, **popen):
    """The process, and its link."""
    with subprocess.Popen(
        [JEV, "ui", "--no-open", *flags], stdout=subprocess.PIPE, encoding="utf-8", **popen
    ) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@contextmanager
def new_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_NO_NETWORK)
        try:
            yield browser.new_page(**options)
        finally:
            browser.close()
