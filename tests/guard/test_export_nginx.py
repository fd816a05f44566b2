"""What is nginx's own in exported rules. test_export_servers.py has the rest."""

import itertools
import re

from agreement import (
    BROWSERS,
    CHROME,
    Request,
    answer,
    export,
    guard_for,
    in_nginx,
)
from export_cases import GPTBOT, LISTED, PRIVATE

from botstance.guard.export.agent_regexes import common_browser
from botstance.guard.export.build import model_of
from botstance.registry import load_registry


def test_a_denial_is_short_uncached_and_leaves_the_site_as_it_was(tmp_path):
    site = """
        error_page 403 404 /private/error;
        rewrite ^/moved /private/new last;
        location ~ . { return 404; }
        location = /private/new { return 200; }
        location = /private/error { return 200 "missing"; }
    """
    out = export("nginx", guard_for(PRIVATE, tmp_path), tmp_path / "rules")
    with in_nginx(out, tmp_path, site, "add_header X-Site kept always; expires 1d;") as nginx:
        closed = answer(nginx, Request("/private/new", GPTBOT, LISTED))
        forged = answer(nginx, Request("/", GPTBOT))
        moved = answer(nginx, Request("/moved", GPTBOT, LISTED))
        missing = answer(nginx, Request("/robots.txt", GPTBOT))
        inside = answer(nginx, Request("/botstance-denied/forged", CHROME))
    for denial, word in ((closed, b"blocks this URL"), (forged, b"does not come")):
        assert (denial.status, denial.getheader("Cache-Control")) == (403, "private, no-store")
        assert word in denial.body
    assert (moved.status, moved.getheader("X-Site")) == (200, "kept")
    assert (missing.status, missing.body, inside.status) == (404, b"missing", 404)


def test_a_dry_run_serves_and_logs(tmp_path):
    out = export("nginx", guard_for(PRIVATE, tmp_path), tmp_path / "rules", dry_run=True)
    log = "log_format why [$botstance_denial]; access_log why.log why;"
    requests = [Request("/", GPTBOT), Request("/private/", GPTBOT, LISTED), Request("/", CHROME)]
    with in_nginx(out, tmp_path, http=log) as site:
        assert {answer(site, each).status for each in requests} == {200}
        # nginx logs a request after it answers, so one more shows that the three are written.
        answer(site, requests[-1])
    assert (tmp_path / "why.log").read_text().split()[:3] == ["[forged]", "[disallowed]", "[]"]


def test_several_sites_share_one_nginx_with_no_tuning(tmp_path):
    sites = ""
    for n in range(4):
        guard = guard_for(f"User-agent: *\nDisallow: /{n}\n", tmp_path / str(n))
        out = export("nginx", guard, tmp_path / str(n) / "rules", site=str(n))
        sites += f"include {out}/http.conf;"
    with in_nginx(tmp_path / "0" / "rules", tmp_path, http=sites.partition(";")[2]) as site:
        statuses = [answer(site, Request(f"/{n}", GPTBOT, LISTED)).status for n in range(4)]
    assert statuses == [403, 200, 200, 200]
    assert (tmp_path / "output.log").read_text() == ""


def test_the_quick_test_takes_common_browsers_and_no_bot_among_their_words(tmp_path):
    guard = guard_for(PRIVATE, tmp_path)
    quick = re.compile(common_browser(model_of(guard.rules, guard.verifier)))
    assert all(map(quick.match, BROWSERS[:3]))
    for browser, token in itertools.product(BROWSERS[:3], load_registry().tokens):
        for word in re.finditer(r"[A-Za-z]\w+|$", browser):
            agent = browser[: word.start()] + token.token + browser[word.end() :]
            assert not (quick.match(agent) and guard.names_bot(agent)), agent
