"""The system's own Chromium and Firefox, headless, and a tab as its user sees it."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common import StaleElementReferenceException, TimeoutException
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 120
PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}

# Text in an SVG is scaled with its drawing.
_SMALLEST_TEXT = """
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
let least = Infinity;
while (walker.nextNode()) {
  const element = walker.currentNode.parentElement;
  if (!walker.currentNode.data.trim() || !element.getClientRects().length) continue;
  const { a, b } = element.getScreenCTM?.() ?? { a: 1, b: 0 };
  least = Math.min(least, parseFloat(getComputedStyle(element).fontSize) * Math.hypot(a, b));
}
return least;
"""


def is_installed(name: str) -> bool:
    return all(map(shutil.which, PROGRAMS[name]))


def launch(name: str, downloads: Path) -> webdriver.Remote:
    program, driver = map(shutil.which, PROGRAMS[name])
    assert program
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = program
    options.enable_bidi = options.accept_insecure_certs = True
    options.unhandled_prompt_behavior = "ignore"
    options.add_argument("--headless")
    if isinstance(options, webdriver.ChromeOptions):
        options.add_argument("--no-sandbox")  # which needs privileges that containers lack
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


class Tab:
    def __init__(self, driver: webdriver.Remote, width: int, downloads: Path) -> None:
        self.driver, self.width, self.downloads = driver, width, downloads
        self.run = driver.execute_script
        self.resize(width)

    def resize(self, width: int) -> None:
        """Windows have a least width, and so this sets the viewport's."""
        size = {"width": width, "height": 800}
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport=size)

    def until(self, condition: Callable[[], Any]) -> Any:
        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, 0.1, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"{self.driver.current_url} shows:\n{self.text()}") from None

    def text(self, selector: str = "body") -> str:
        return "\n".join(self.texts(selector))

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.run(script, selector)

    def shows(self, text: str, selector: str = "body") -> None:
        self.until(lambda: text in self.text(selector))

    def element(self, selector: str, text: str = "") -> WebElement:
        """The first that is shown and has this text."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .find((e) => e.getClientRects().length && e.textContent.includes(arguments[1]))"""
        return self.until(lambda: self.run(script, selector, text))

    def click(self, text: str, within: str = "body") -> None:
        def attempt() -> bool:
            element = self.element(f"{within} :is(a, button)", text)
            self.run("arguments[0].scrollIntoView({block: 'end', inline: 'end'})", element)
            element.click()
            return True

        self.until(attempt)

    def type(self, label: str, text: str) -> None:
        field = self.element(f'[aria-label="{label}"]')
        if field.get_attribute("type") != "file":
            field.clear()
            text = text.replace("\n", Keys.ENTER)
        field.send_keys(text)

    def in_view(self, element: WebElement) -> bool:
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        return box["top"] >= 0 and box["bottom"] < 801 and -1 <= box["left"] < self.width

    def downloaded(self, name: str) -> bytes:
        file = self.downloads / name
        self.until(lambda: file.exists() and file.stat().st_size)
        content = file.read_bytes()
        file.unlink()
        return content

    def check_layout(self) -> None:
        """All text can be read, and only tables and trees scroll sideways."""
        assert self.run("return innerWidth") == self.width
        assert self.run(_SMALLEST_TEXT) >= 12
        assert self.run("const e = document.documentElement; return e.scrollWidth <= e.clientWidth")
