import pytest
from browsing import chromium, faults_of
from serving import serving

HOSTILE_VENDOR = """
name = "<b>Evil</b>"
source = "https://evil.example/"
evidence = "primary"
checked = 2027-01-01

[[tokens]]
token = "EvilBot"
purpose = "training"
summary = "<img src=x>"
user_agent = "</pre><img src=x>"
"""
LAPTOP = {"width": 1280, "height": 720}
# A page saves its work as it is left, so it must first lose the means.
FORGET = """() => {
    if (location.protocol !== "http:") return;
    Storage.prototype.setItem = () => {};
    sessionStorage.clear();
    localStorage.clear();
}"""


@pytest.fixture(scope="session")
def server():
    with serving("--allow-private", "--fetch-rate", 10_000) as running:
        yield running


@pytest.fixture(scope="session")
def public_server(tmp_path_factory):
    """As for the public: it fetches no private address. It has a name, and a registry file."""
    vendor = tmp_path_factory.mktemp("registry") / "evil.toml"
    vendor.write_text(HOSTILE_VENDOR)
    with serving("--allow-host", "Tester.test", "--registry", vendor, "--max-work", 60) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def tab(browser, server):
    """One tab for a module's tests, since opening one costs more than most of them."""
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        yield page, faults_of(page, server.url)


@pytest.fixture
def page(tab):
    """A tab with nothing stored. It fails its test by any error or request off the origin."""
    page, faults = tab
    yield page
    found = faults.copy()
    for each in page.context.pages:
        each.evaluate(FORGET)
        if each is not page:
            each.close()
    page.unroute_all(behavior="ignoreErrors")
    if page.viewport_size != LAPTOP:
        page.set_viewport_size(LAPTOP)
    faults.clear()
    assert found == []
