"""Every HTML report that a command writes, under axe-core."""

from pathlib import Path

import pytest
from audit_sites import ROBOTS, files
from browsing import assert_accessible, chromium
from servers import Site, closed_port, reply
from stores import site, store_of

EXAMPLES = Path(__file__).parents[2] / "examples"
MISTAKES = (EXAMPLES / "mistakes.txt").read_text()
FAULTS = '<meta name="robots" content="noindex"><script type="application/ld+json">{</script>'
BODIES = [ROBOTS, "", "User-agent: *\nDisallow: /\n", "User-agent: CCBot\nDisallow: /\n", "<html>"]
# Colours are the same at any width, and checking them is most of axe's work.
FAULTS_OF_LAYOUT = """() => axe.run({
    preload: false, resultTypes: ["violations"],
    rules: {"target-size": {enabled: true}, "color-contrast": {enabled: false}},
}).then((result) => result.violations)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def check(browser):
    def run(path):
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(path.as_uri())
            page.evaluate(
                "document.querySelectorAll('details').forEach((each) => each.open = true)"
            )
            assert page.locator("h2, table").count()
            assert_accessible(page)
            page.set_viewport_size({"width": 360, "height": 640})
            assert page.evaluate(FAULTS_OF_LAYOUT) == []

    return run


@pytest.fixture
def report(cli, write):
    return lambda *words: write(cli(*words, "--format", "html").out, "report.html")


def publish(server, **options):
    for name, text in files(**options).items():
        path = "/" + name.removesuffix(".html").removesuffix("index")
        kind = {"txt": "text/plain", "xml": "text/xml", "html": "text/html"}[name.split(".")[-1]]
        body = text.replace("{origin}", server.url).encode()
        server.routes[path] = reply(body, 200, [("Content-Type", kind)])


@pytest.mark.parametrize("which", ["index", "client"])
def test_audits_of_a_list_on_their_second_run(cli, write, tmp_path, check, which):
    out = tmp_path / "audits"
    with Site({}) as client, Site({}) as rival:
        rows = f"site,role\n{client.url},client\n{rival.url},rival\n127.0.0.1:{closed_port()},rival"
        for spoilt, sound in ((rival, client), (client, rival)):
            publish(sound)
            publish(spoilt, head=FAULTS)
            sites = write(rows, "sites.csv")
            cli("audit", sites, "--out", out, "--allow-private", "--refuse", "training")
    reports = {"index": "index.html", "client": f"runs/002-*/**/*{client.port}*.html"}
    check(next(out.glob(reports[which])))


def test_two_audits_compared(cli, report, check, tmp_path):
    with Site({}) as server:
        for name, options in (("before", {}), ("after", {"head": FAULTS, "robots": MISTAKES})):
            publish(server, **options)
            cli("audit", server.url, "--save", tmp_path / f"{name}.audit")
    check(report("diff", tmp_path / "before.audit", tmp_path / "after.audit"))
    check(report("audit", tmp_path / "after.audit", "--refuse", "training"))


def test_logs(report, check):
    ranges = f"GPTBot={EXAMPLES / 'gptbot.json'}"
    log, robots = EXAMPLES / "access.log", EXAMPLES / "robots.txt"
    check(report("logs", log, "--robots", robots, "--ranges", ranges, "--offline"))


def test_ask(report, check):
    check(report("ask", EXAMPLES / "answers"))


@pytest.mark.parametrize("command", ["report", "diff", "trend"])
def test_census(report, check, tmp_path, command):
    entries = [
        site(f"site{number}.example", BODIES[number * month % 5], f"2026-0{month}-01")
        for number in range(12)
        for month in (1, 2, 3)
    ]
    check(report("census", command, store_of(tmp_path / "store", entries)))
