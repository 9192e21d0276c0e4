import pytest

from tests.support.browser import launch_browser


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as report:
        yield report


@pytest.fixture
def report(browser):
    """The module's one page. A test fails if it logs an error, makes a request, or renders a name as markup."""
    yield browser
    errors, browser.errors[:] = list(browser.errors), []
    assert errors == []
    assert browser.page.locator("img[src=x], i, b, tspan[style*=bold]").count() == 0
