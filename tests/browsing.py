"""Chromium on the web tester. A page fails its test by any error or request off the origin."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from web_servers import program

# Without these, Chromium calls its maker's servers by itself.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# A page lives too briefly for optimised code to pay.
NO_JIT = "--js-flags=--max-optimized-bytecode-size=0 --no-maglev"
AXE = Path(
    os.environ.get("BOTSTANCE_AXE")
    or Path(__file__).parents[1] / ".ci/node_modules/axe-core/axe.min.js"
)
# Its default rules leave out WCAG 2.2's size of targets. Preloading would make requests.
EVERY_RULE = {"rules": {"target-size": {"enabled": True}}}
COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}
RUN_AXE = """(rules) => axe.run({preload: false, resultTypes: ["violations"], ...rules})
    .then((result) => result.violations)"""


@contextmanager
def chromium():
    expect.set_options(timeout=30_000)
    # The same engine with no window to draw, at a third of the cost.
    path = shutil.which("chromium-headless-shell") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, NO_JIT])


def faults_of(page, origin):
    """A list that gains each error of the page, and each request off the origin."""
    faults = []

    def on_console(message):
        # Chromium logs each 4xx, which is how the API refuses bad input.
        refused = "status of 4" in message.text and "/api/" in message.location["url"]
        if message.type in ("error", "warning") and not refused:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(f"{origin}/"):
            faults.append(request.url)

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", faults.append)
    return faults


@contextmanager
def watched_page(browser, origin, **options):
    with browser.new_context(base_url=origin, **options) as context:
        page = context.new_page()
        faults = faults_of(page, origin)
        yield page
    assert faults == []


def assert_accessible(page):
    """The page as it stands breaks no rule of axe-core, in light or in dark."""
    if not AXE.is_file():
        pytest.skip("axe-core is not installed: run .ci/install-axe, which needs npm")
    if not page.evaluate("'axe' in window"):
        # The page's Content-Security-Policy would refuse a script element.
        page.evaluate(AXE.read_text(encoding="utf-8"))
    faults = []
    # The schemes differ only in their colours.
    for scheme, rules in (("dark", COLOUR_RULES), ("light", EVERY_RULE)):
        page.emulate_media(color_scheme=scheme)
        faults += [
            f"{scheme}, {rule['id']}: {node['html'][:200]}\n{node['failureSummary']}"
            for rule in page.evaluate(RUN_AXE, rules)
            for node in rule["nodes"][:3]
        ]
    assert not faults, "\n".join(faults)
