"""Remakes the README's animation of a recorded run: python -m scripts.animation URL

URL is a running app. It needs Chromium, and no model.
"""

import io
import shutil
from argparse import ArgumentParser
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PATH = Path(__file__).parents[1] / "docs" / "run.gif"
_SIZE = (1000, 625)
_FRAME_MS, _LAST_FRAME_MS = 700, 4000


def frames_of(url: str) -> list[Image.Image]:
    frames = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.set_default_timeout(120_000)
        page.goto(url)
        page.locator(".sr-map .point").first.wait_for()
        page.locator("#examples button").first.click()
        ended, ending = False, page.locator("#run [data-outcome]")
        ending.wait_for(state="detached")
        while not ended:
            if ended := bool(ending.count()):
                page.wait_for_timeout(1500)
            shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            frames.append(shot.resize(_SIZE, Image.Resampling.LANCZOS))
    return frames


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url")
    first, *others = frames_of(parser.parse_args().url)
    durations = [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(PATH, save_all=True, append_images=others, duration=durations, loop=0)
