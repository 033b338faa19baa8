import csv
import io
import shutil

import pytest


class Page:
    """A review page open in the browser, handled as a person would."""

    def __init__(self, driver, folder):
        self.driver = driver
        self.folder = folder

    def open(self, document):
        path = self.folder / "report.html"
        path.write_text(document, encoding="utf-8")
        self.driver.get(path.as_uri())
        return self

    def open_in_notebook(self, shown):
        self.open(f'<meta charset="utf-8">{shown._repr_html_()}')
        for frame in self.all("iframe"):
            self.driver.switch_to.frame(frame)
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.driver.execute_script(script, selector)

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        """The label of the line that has the focus."""
        return self.driver.execute_script("return document.activeElement.querySelector(':scope > .label')?.textContent")

    def marked(self):
        return self.texts(".row[data-decision=same] .label"), self.texts(".row[data-decision=different] .label")

    def view(self, name):
        self.one(f"#views [value={name}]").click()

    def search(self, text):
        from selenium.webdriver import Keys

        self.one("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, text or Keys.BACKSPACE)

    def slide_to(self, threshold):
        from selenium.webdriver import Keys

        steps = round(100 * (threshold - float(self.one("#slider").get_property("value"))))
        self.one("#slider").send_keys((Keys.RIGHT if steps > 0 else Keys.LEFT) * abs(steps))
        return self.one("#what-if").text

    def download(self, button="#download", name="decisions.csv"):
        from selenium.webdriver.support.wait import WebDriverWait

        path = self.folder / name
        path.unlink(missing_ok=True)
        self.one(button).click()
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path

    def downloaded_cells(self):
        header, *rows = csv.reader(io.StringIO(self.download().read_bytes().decode("utf-8-sig"), newline=""))
        assert header == ["left", "right", "decision"]
        return rows


@pytest.fixture(scope="session")
def browser(chromium):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium[0]
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1360,1000"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # the page must work offline
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromium[1])) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    yield Page(browser, tmp_path)
    browser.switch_to.default_content()
    browser.execute_script("if (location.protocol === 'file:') localStorage.clear()")
    assert browser.get_log("browser") == []


@pytest.fixture
def firefox_page(tmp_path):
    """Debian has no geckodriver, so this is skipped unless one has been put on the PATH."""
    from selenium import webdriver

    browser, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not browser or not driver:
        pytest.skip("Firefox or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    for flag in ("--headless", "--width=1360", "--height=1000"):
        options.add_argument(flag)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as opened:
        yield Page(opened, tmp_path)
