"""`audit` from end to end, against a real nginx."""

import html
import re

import pytest
from audit_sites import CLAUSE, REFUSE_BOT, ROBOTS, files
from nginx import publish, serve_folder
from servers import closed_port

pytestmark = pytest.mark.usefixtures("few_probes")


@pytest.fixture
def audit(cli):
    def run(*arguments):
        result = cli("audit", *arguments, "--format", "json")
        return result.records[0] | {"exit": result.status}

    return run


def serious(report):
    return {each["rule"] for each in report["findings"] if each["severity"] != "note"}


def stances(report, vendor):
    return {each["use"]: each["access"] for each in report["stances"] if each["vendor"] == vendor}


def test_a_sound_site_has_no_warning_and_full_marks(audit, tmp_path):
    with serve_folder(tmp_path, files()) as site:
        report = audit(site.url)
    assert (serious(report), report["gaps"], len(report["pages"])) == (set(), [], 3)
    assert (report["exit"], report["grade"]["letter"], report["grade"]["score"]) == (0, "A", 100)


def test_one_inner_page_does_not_pass_for_the_site(cli, tmp_path):
    pages = files()
    with serve_folder(tmp_path, pages | {"shop/index.html": pages["index.html"]}) as site:
        result = cli("audit", f"{site.url}/shop/", "-o", f"{tmp_path}/reports/")
    (page,) = (tmp_path / "reports").iterdir()
    assert result.err == f"Wrote {page}.\n"
    assert "Only the page /shop/ was read" in page.read_text("utf-8")


def test_blocking_costs_nothing_unless_the_policy_says_otherwise(audit, cli, write, tmp_path):
    robots = write(ROBOTS.partition("Sitemap")[0])
    cli("apply", robots, "--refuse", "training", "--write")
    with serve_folder(tmp_path, files(robots=robots.read_text("utf-8"))) as site:
        assert audit(site.url)["grade"]["score"] == 100
        against = audit(site.url, "--allow", "training")
    assert (against["exit"], against["grade"]["score"]) == (1, 71)


def test_apples_three_controls_each_get_their_own_answer(audit, tmp_path):
    head = '<meta name="applebot" content="nosnippet">'
    with serve_folder(tmp_path, files(head)) as site:
        report = audit(site.url)
    assert stances(report, "Apple") == {
        "training": "open-except",
        "search": "open-except",
        "answers": "closed",
    }
    assert stances(report, "Google")["answers"] == "open-except"


def test_applying_the_fixes_to_a_faulty_site_clears_them(audit, tmp_path):
    robots = ROBOTS + "\nUser-agent: Googlebot\nAllow: /\n"
    with serve_folder(tmp_path / "faulty", files(robots=robots, terms=CLAUSE), REFUSE_BOT) as site:
        faulty = audit(site.url)
    assert serious(faulty) == {
        "named-group-drops-rules",
        "reserved-in-prose-only",
        "server-refuses-allowed-bot",
    }
    assert (
        faulty["grade"]["score"]
        == 100 - sum(each["points"] for each in faulty["grade"]["deductions"])
        == 58
    )
    assert [each["points"] for each in faulty["fixes"]][:2] == [28, 14]
    assert all(each["review"] for each in faulty["fixes"])
    offered = {
        snippet["where"]: snippet["text"].replace(site.url, "{origin}")
        for fix in faulty["fixes"]
        for snippet in fix["snippets"]
        if re.fullmatch(r"/\S+", snippet["where"])
    }
    assert {"/robots.txt", "/.well-known/tdmrep.json"} <= set(offered)
    with serve_folder(tmp_path / "mended", files(terms=CLAUSE)) as mended:
        publish(tmp_path / "mended", mended.url, offered)
        again = audit(mended.url)
    assert (serious(again), again["grade"]["score"]) == (set(), 100)
    assert stances(again, "OpenAI")["training"] == "closed"


def test_a_saved_capture_gives_the_same_report_with_the_server_gone(audit, tmp_path):
    with serve_folder(tmp_path, files(terms=CLAUSE), REFUSE_BOT) as site:
        live = audit(site.url, "--save", tmp_path / "saved.audit")
    assert audit(tmp_path / "saved.audit") == live


def test_an_unseen_robots_txt_is_unknown_and_the_rest_stands(audit, tmp_path):
    with serve_folder(tmp_path, files(), "location = /robots.txt { return 503; }") as site:
        report = audit(site.url)
    assert (report["exit"], report["grade"]["score"], stances(report, "OpenAI")["search"]) == (
        3,
        None,
        "unknown",
    )
    assert report["pages"]


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_a_dead_site_still_gets_a_report(cli, output_format):
    result = cli("audit", f"http://127.0.0.1:{closed_port()}", "--format", output_format)
    assert (result.status, "No grade" in result.out) == (3, True)


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_the_sites_text_stays_text(cli, tmp_path, output_format):
    hostile = html.escape("<img src=x onerror=alert(1)> ``` \x1b[2J")
    site_files = files(
        robots=ROBOTS + "# </pre><img src=x onerror=alert(1)>\x1b[2J\n",
        terms=CLAUSE.replace("</p>", f"{hostile}</p>"),
    )
    site_files["index.html"] = site_files["index.html"].replace("Oak /", hostile)
    with serve_folder(tmp_path, site_files) as site:
        out = cli("audit", site.url, "--all", "--format", output_format).out
    assert out.index("Grade") < out.index("Vendor") < out.index("onerror", out.rindex("lawyers"))
    assert "\x1b" not in out
    outside_code = re.sub(r"^(`{3,})\w*\n.*?^\1$", "", out, flags=re.S | re.M)
    assert output_format == "text" or not re.search(r"(?<!\\)<img", outside_code)
