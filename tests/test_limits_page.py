"""The page of limits gives the numbers that the code uses."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from botstance import FetchSettings

PAGE = (Path(__file__).parents[1] / "docs/reference/limits.md").read_text("utf-8")
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
# The start of a row, then a module and its constants in the row's order.
ROWS = {
    "Bytes that hold rules": "robots.readings SIZE_LIMIT",
    "A line, in the `google` reading": "robots.readings GOOGLE_LINE_LIMIT",
    "A local file": "net.targets MAX_FILE_BYTES",
    "[Exact comparison](meanings.md)": "robots.budget FILE_BUDGET",
    "A policy or registry file": "registry.toml_files MAX_TOML_BYTES",
    "A list for `bots update`": "jobs.update_bots MAX_BYTES",
    "Added names": "registry.added_names MOST_NAMES LONGEST_NAME",
    "Response headers": "net.client _MAX_HEADERS _MAX_HEADER_BYTES",
    "Structural": "signals.page MOST_NESTING_TAGS MOST_FORMATTING_TAGS",
    "Attributes of a tag": "signals.page MOST_ATTRIBUTES",
    "Scopes that an audit compares": "site.reservations MOST_OF_A_SOURCE",
    "Legal links of a page, and its clauses": "signals.legal MOST_LINKS MOST_CLAUSES",
    "A sitemap": "signals.sitemap MAX_SITEMAP_BYTES MAX_SITEMAP_URLS _MAX_ELEMENTS",
    "Nesting of a sitemap": "signals.sitemap _MAX_DEPTH",
    "An agency's logo": "render.brand LARGEST_LOGO",
    "A saved capture, unzipped": "site.capture MAX_SAVED_BYTES _MOST_RECORDS",
    "Addresses that `--suspects` follows": "logs.suspects.activity MOST_CLIENTS",
    "A host list, unpacked": "inputs.files MOST_BYTES",
    "A WARC's pages kept as": "census.collecting.warc_records _MOST_PAGE_BYTES",
    "A WARC sent to a Ray worker": "census.collecting.warcs _MOST_SENT_BYTES",
    "Retry-After of a WARC's host": "census.collecting.downloads LONGEST_WAIT",
    "Failures in a row at an archive": "census.collecting.archives.client MOST_FAILURES_IN_A_ROW",
    "A record that an index names": "census.collecting.archives.index_rows MOST_RECORD_BYTES",
    "Rows of `census sql` as text or Markdown": "cli.census.sql _MOST_TEXT_ROWS",
    "A line of `filter`'s input": "inputs.text LONGEST_LINE",
    "A quoted cell": "inputs.datasets.csv_tsv _LONGEST_QUOTE",
    "Rows searched for the header": "inputs.layout _MOST_TITLE_ROWS",
    "A log line": "logs.line_counts LONGEST_LINE",
    "A header searched for another bot's name": "logs.counts.user_agents _LONGEST_HEADER",
    "Vercel's request ids remembered": "logs.formats.cdn_records _MOST_REQUEST_IDS",
    "Lines before the first User-Agent": "logs.line_counts MOST_LINES_WITHOUT_AGENT",
    "Distinct paths and forgers' addresses": "logs.counts.crawlers _MOST_KEYS",
    "A range list": "verification.list_formats MAX_BYTES",
    "DNS for one address": "verification.reverse_dns TIMEOUT",
    "DNS in all": "verification.reverse_dns MOST_ADDRESSES MOST_SECONDS PERIOD",
    "Lookups unanswered in a row": "verification.reverse_dns MOST_UNANSWERED",
    "A regex of exported rules": "guard.export.path_regexes LONGEST_REGEX",
    "Steps in which nginx resolves a path": "guard.export.nginx MOST_STEPS",
    "A regex of rules exported for Caddy": "guard.export.caddy _LONGEST_REGEX",
    "Steps in which Caddy and Apache resolve a path": "guard.export.path_regexes STEPS",
    "Exemptions in such an expression": "guard.export.cloudflare _ROOM_FOR_EXEMPTIONS",
    "An expression for Cloudflare": "guard.export.cloudflare_expressions LONGEST_EXPRESSION",
    "Headers of a call to `guard serve`": "guard.forward_auth MOST_HEADER_BYTES",
    "Log lines of `guard serve`": "cli.guard.serve MOST_WAITING_LINES",
    "Look-ups that wait for the background": "_util.background MOST_WAITING",
    "Each of a signature's headers": "verification.signatures.headers _MOST_CHARACTERS",
    "Signatures of a request": "verification.signatures.headers _MOST_LABELS _MOST_COMPONENTS",
    "A signature's life": "verification.signatures.signers LONGEST_LIFE SKEW",
    "A key directory": "verification.signatures.keys MOST_BYTES MOST_KEYS",
    "Sites": "watch.job MOST_SITES",
    "Captures stored in a day": "watch.robots_alerts _MOST_IDLE_CAPTURES_A_DAY",
    "Alerts in the feed": "watch.journal RECENT_ALERTS",
    "Cited hosts whose robots.txt": "ask.robots_files MOST_HOSTS",
    "Questions, and the characters": "ask.questions MOST_QUESTIONS LONGEST_QUESTION",
    "Times that a question is asked": "ask.run_folder MOST_REPEATS",
    "Wait for a reply": "ask.run_plan TIMEOUT",
    "Retries of a request": "ask.assistants.common RETRIES",
    "Requests for a turn": "ask.run_folder MOST_TURNS",
    "Wait that a vendor asks for": "ask.api_requests LONGEST_WAIT",
    "Failed requests in a row": "ask.api_requests MOST_FAILURES_IN_A_ROW",
    "Searches in a request": "ask.assistants.common MOST_SEARCHES",
    "A request body": "web.limits BODY_BYTES LARGE_BYTES",
    "Time for a body to arrive": "web.limits BODY_SECONDS",
    "Requests in progress, and audits": "web.limits REQUESTS_AT_ONCE AUDITS_AT_ONCE",
    "Audits kept": "web.limits AUDITS_KEPT AUDIT_KEPT_SECONDS",
    "Pages of an audit on the server": "web.limits MOST_AUDIT_PAGES",
}
FETCH_ROWS = {
    "One fetch, with its redirects": "timeout",
    "A body, after decompression": "max_bytes",
    "Redirects": "max_redirects",
    "Fetches at once": "concurrency",
}


def stated(row):
    cell = re.search(rf"^\| {re.escape(row)}[^|]*\|([^|]*)", PAGE, re.M)[1]
    numbers = re.findall(r"(\d[\d,]*) ?([KMG]iB)?", cell)
    return [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in numbers]


@pytest.mark.parametrize("row", ROWS)
def test_a_row_matches_its_constants(row):
    module, *names = ROWS[row].split()
    assert stated(row) == [getattr(import_module(f"botstance.{module}"), each) for each in names]


@pytest.mark.parametrize("row", FETCH_ROWS)
def test_a_row_matches_the_default_setting(row):
    assert stated(row) == [getattr(FetchSettings(), FETCH_ROWS[row])]
