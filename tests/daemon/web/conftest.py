from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.daemon.web.rig import Rig
from tests.programs import program


@pytest.fixture
def rig_with(tmp_path):
    with ExitStack() as rigs:
        yield lambda *args, **kwargs: rigs.enter_context(closing(Rig(tmp_path, *args, **kwargs)))


@pytest.fixture
def rig(rig_with):
    return rig_with()


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=40_000)
    # Names under .test stand for other sites. They lead to this machine, and no other name leads anywhere.
    rules = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        arguments = ["--no-proxy-server", f"--host-resolver-rules={rules}"]
        yield driver.chromium.launch(executable_path=chromium, args=arguments)


def is_breach(line):
    # As it loads, Plotly offers a style sheet for maps. The policy refuses it, and no page has a map.
    for_maps = "/plotly.js" in line.location["url"] and line.text.startswith("Applying inline style")
    return "Security Policy" in line.text and not for_maps


@pytest.fixture
def page(browser):
    """Its `complaints` are script errors and breaches of the content security policy."""
    with browser.new_context(viewport={"width": 1920, "height": 1080}) as context:
        context.set_default_timeout(40_000)
        page = context.new_page()
        page.complaints = []
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("console", lambda line: is_breach(line) and page.complaints.append(line.text))
        yield page
