"""Takes docs/images/desk.png from the running demo. Needs Chromium."""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from benchmarks import ROOT

COMMAND = [sys.executable, "-m", "broadsheet.server", "demo", "--serve", "--port", "0", "--web-port", "0"]


def main():
    with (
        subprocess.Popen(COMMAND, stdout=subprocess.PIPE, text=True) as demo,
        sync_playwright() as playwright,
    ):
        try:
            url = next(line.split()[-1] for line in demo.stdout if line.startswith("The dashboard"))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(url)
            page.screenshot(path=ROOT / "docs" / "images" / "desk.png", full_page=True)
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
