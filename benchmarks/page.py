"""Times the page in Chromium, from a person's action to the frame that shows its result.

python -m benchmarks.page DATASETS [SIZE ...]
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.rig import Texts, Timing, filled_daemon, print_table, summarise
from tests.page.browsing import chromium, sign_in
from tests.support.daemon import Daemon

# Gives the seconds from `start` until a frame has been drawn in which `selector` matches.
_WATCH = """
window.shown = (selector, start) => new Promise((resolve) => {
  const look = () => {
    if (!document.querySelector(selector)) return
    observer.disconnect()
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)))
  }
  const observer = new MutationObserver(look)
  observer.observe(document, { subtree: true, childList: true, attributes: true })
})
window.firstRows = shown('a.content', 0)
"""
_SEARCH = """(text) => {
  const box = document.querySelector('input[type=search]')
  document.querySelector('.scroll').dataset.old = ''
  const seconds = shown('.scroll:not([data-old])', performance.now())
  box.value = text
  box.dispatchEvent(new Event('input'))
  return seconds
}"""
_CLICK = """([target, result]) => {
  const seconds = shown(result, performance.now())
  document.querySelector(target).click()
  return seconds
}"""
_VIEWS = {"Review": ".review-row", "History": ".changes", "Agent": ".injected"}


def figures(browser: Browser, daemon: Daemon, texts: Texts) -> Iterator[tuple[str, Timing]]:
    first, again = [], []
    for _ in range(5):
        for context in browser.contexts:
            context.close()
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.add_init_script(_WATCH)
        first.append(sign_in(page, daemon).evaluate("firstRows"))
        time.sleep(1)
        page.reload()
        again.append(page.evaluate("firstRows"))
        time.sleep(1)
    yield "First rows, empty cache", summarise(first)
    yield "First rows, next visit", summarise(again)

    questions = dict.fromkeys(text.strip() for text in texts.questions(60))
    yield "Search", summarise([page.evaluate(_SEARCH, text) for text in questions])
    page.evaluate(_SEARCH, "")

    def opening(target: str, result: str, leave: str) -> Timing:
        seconds = []
        for _ in range(5):
            page.reload()
            page.wait_for_selector(target)
            time.sleep(1)
            seconds.append(page.evaluate(_CLICK, [target, result]))
            page.click(leave)
        return summarise(seconds)

    yield "Facet menu", opening(".facet", "[role=menu]", ".facet >> nth=0")
    yield "Details", opening("a.content", ".statement", "aside [aria-label=Close]")
    for name, result in _VIEWS.items():
        yield f"{name} view", opening(f".tab[href^='#/{name.lower()}']", result, ".tab >> nth=0")


def main(datasets: str, *sizes: str) -> None:
    counts, columns = [int(size) for size in sizes] or [1000, 100_000], []
    with chromium() as browser:
        for count in counts:
            texts = Texts(Path(datasets))
            with filled_daemon(texts.entries(count)) as daemon:
                columns.append(dict(figures(browser, daemon, texts)))
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(["ms, p50 / p95", *(f"{count:,}" for count in counts)], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
