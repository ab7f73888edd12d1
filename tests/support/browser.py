"""The dashboard as a process, and the system's Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urljoin

from playwright.sync_api import expect, sync_playwright

from tests.support.installing import require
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


def go(page, path):
    """Loads an address, as a bookmark or a reload would."""
    page.goto(urljoin(page.url, path))
    page.wait_for_selector("main > *")


@contextmanager
def opened(refusals=0, **options):
    """Fails on any error in the page but the expected refusals, and on any request that leaves the dashboard."""
    require(CHROMIUM, "Chromium")
    problems = []
    with dashboard() as (_, link), new_page(**options) as page:
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(link.split("#")[0]) or problems.append(request.url))
        page.set_default_timeout(20_000)
        expect.set_options(timeout=20_000)
        page.goto(link)
        page.wait_for_selector("main > *")
        yield page
    assert ["status of 400" in problem for problem in problems] == [True] * refusals, problems
