"""A list of clients with their logs and answers, month after month."""

import json
from contextlib import ExitStack

import pytest
from made_clients import REAL, line, log_lines, readers, site_with, write_answers, write_ranges

from botstance import FetchSettings, LogSettings, audit_sites


def test_each_client_gets_its_funnel_and_trend_and_the_loser_leads(tmp_path, vendors):
    names, out = ["steady", "quiet", "rival-foods", "lost"], tmp_path / "out"
    how = LogSettings(ranges=write_ranges(tmp_path), offline=True)
    listing = tmp_path / "clients.csv"

    def run():
        return audit_sites(listing, out, log_settings=how, settings=FetchSettings(), pages=3)

    with ExitStack() as stack:
        urls = {name: stack.enter_context(site_with()).url for name in names}
        listing.write_text("\n".join(urls.values()))
        run()
        rows = [f"{url};{x};{x}/logs;{x}/answers\n" for x, url in urls.items()]
        listing.write_text("".join(["Site;Name;Access Log;Answers\n", *rows]))
        for name in names[:3]:
            (tmp_path / name / "logs").mkdir(parents=True)
            (tmp_path / name / "logs/a.log").write_text("".join(log_lines(visits=200)))
            write_answers(tmp_path / name / "answers", urls[name], days_ago=30)
        assert [bool(each.note) for each in run().sites] == [False, False, False, True]
        (tmp_path / "quiet/logs/a.log").write_text("".join(log_lines(visits=100)))
        write_answers(tmp_path / "rival-foods/answers", urls["rival-foods"], False, 2)
        last = run()

    steady, quiet, dropped, lost = last.sites
    assert not vendors.requests and not steady.losses and "OpenAI" not in steady.fails_at
    assert quiet.losses == "Visits a day from OpenAI fell by 50%: 100 in this log, against 200."
    assert dropped.fails_at["OpenAI"] == "cited" and "down from 100%" in dropped.losses
    assert "log was not joined" in lost.note and "answers were not joined" in lost.note
    index = (out / "index.html").read_text()
    assert index.index(">rival-foods<") < index.index(">quiet<") < index.index(">steady<")
    lines = (out / last.folder / "audits.jsonl").read_text().splitlines()
    trend = json.loads(lines[1])["trend"]
    assert [each["vendors"][1]["visits"] for each in trend] == [None, 200, 100]
    page = (out / quiet.report_file).read_text()
    assert page.index("From allowed to visited") < page.index('id="summary"') < page.index("run by")
    assert str(tmp_path) not in page + (out / lost.report_file).read_text()


def test_a_first_log_is_no_change_in_the_site_and_a_second_may_be(tmp_path):
    how = LogSettings(ranges=write_ranges(tmp_path), offline=True)
    listing, moves = tmp_path / "clients.csv", []
    with site_with() as site:
        for cell, broken in [
            ("", None),
            ("a.log", "served"),
            ("a.log", None),
            *[("a.log", "served")] * 2,
        ]:
            listing.write_text(f"site,logs\n{site.url},{cell}\n")
            text = "".join(log_lines(broken))
            # At last a proxy hides the crawler, which mends nothing.
            (tmp_path / "a.log").write_text(text.replace(REAL, "10.0.0.5") if moves[3:] else text)
            run = audit_sites(listing, tmp_path / "out", log_settings=how, settings=FetchSettings())
            moves.append(run.sites[0].movement)
    assert [[(x.before, x.after) for x in each.reach[:1]] for each in moves[1:]] == [
        [],
        [(0, 1)],
        [(1, 0)],
        [],
    ]
    assert not moves[-1].fixed and "does not verify" in run.sites[0].note


@pytest.mark.parametrize(
    "spoil",
    [
        lambda lines: lines[:300] + lines[-300:],
        lambda lines: [*lines, line(44, "/", bot="")],
        lambda lines: [each.replace("https://chatgpt.com/", "-") for each in lines],
    ],
    ids=["gap", "stray", "no-referers"],
)
def test_a_log_that_saw_less_is_no_loss_of_visits(tmp_path, spoil):
    lines, listing = readers(1500, "https://chatgpt.com/"), tmp_path / "clients.csv"
    with site_with() as site:
        listing.write_text(f"site,logs,answers\n{site.url},a.log,answers\n")
        write_answers(tmp_path / "answers", site.url)
        for each in (lines, spoil(lines)):
            (tmp_path / "a.log").write_text("".join(each))
            [row] = audit_sites(listing, tmp_path / "out", settings=FetchSettings(), pages=2).sites
    assert row.fails_at and not row.losses
