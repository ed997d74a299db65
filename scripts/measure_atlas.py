"""How quickly the atlas answers at 10,000 points: `python -m scripts.measure_atlas`."""

import os
import shutil
import tempfile
import time
from statistics import median

from playwright.sync_api import sync_playwright
from pytest import MonkeyPatch

from skillrag.analysis.maps.study_maps import study_map
from skillrag.settings import Settings
from skillrag.ui.page import build_page
from skillrag.ui.server.access import Access
from skillrag.ui.server.address import Address
from skillrag.ui.server.launch import launch
from skillrag.ui.server.model_service import ModelService
from tests.planted import planted_study, without_umap
from tests.ui.test_atlas import choose_study, pixel

# Timed in the page, from the event to the frame after its effect: the driver shares this process
# with the server, and would add its own delays. A search waits 120 ms for more typing.
WATCH = """type => void (window.latency = new Promise(done => addEventListener(type, event => {
    const painted = () => done((performance.now() - event.timeStamp) / 1000);
    const frames = () => requestAnimationFrame(() => requestAnimationFrame(painted));
    setTimeout(() => setTimeout(frames, type === "input" ? 120 : 0));
}, { capture: true, once: true })))"""
COLOURS = ["confidence", "data_set", "outcome", "cause", "routed_skill"]


def measure(page, points):
    def timed(name, event, act, times=5):
        seconds = []
        for n in range(times):
            page.evaluate(WATCH, event)
            act(n)
            seconds.append(page.evaluate("window.latency"))
        print(f"{name}: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s", flush=True)

    def shown(selector, text):
        page.wait_for_function(
            "([it, text]) => document.querySelector(it)?.textContent.includes(text)",
            arg=[selector, text],
        )

    def click_point(n):
        if n:
            page.keyboard.press("Escape")
        page.mouse.move(*pixel(page, *points[n]))
        page.wait_for_function("!document.querySelector('.at-tip').hidden")
        page.mouse.down()
        page.mouse.up()
        shown(".at-detail:not([hidden])", "What is item")

    def search(n):
        page.get_by_label("Search the failures").fill(f"item {n + 1}")
        shown(".at-chips", f"item {n + 1}")

    def press(selector):
        return lambda _: page.dispatch_event(selector, "click")

    page.get_by_role("tab", name="Atlas").click()
    start = time.perf_counter()
    choose_study(page, "large")
    shown(".at-count", "10,000")
    print(f"first opening: {time.perf_counter() - start:.0f} s")
    # The other tabs are reading the study too.
    page.wait_for_timeout(10_000)
    timed("click", "mouseup", click_point)
    timed("recolour", "change", lambda n: page.get_by_label("Colour by").select_option(COLOURS[n]))
    timed("filter", "click", press(".at-facets [data-filter='routed_skill=focus']"), times=6)
    timed("sort", "click", press("th.at-question button"))
    timed("search", "input", search)


def main():
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["SKILLRAG_HOME"] = home
        without_umap(MonkeyPatch())
        points = study_map(planted_study("large", 12_500, runs=("skill",))).coordinates
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(launch(build_page(ModelService(), Settings()), Access(), Address()))
        measure(page, points)


if __name__ == "__main__":
    main()
