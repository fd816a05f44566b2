"""Captures built by hand, for the audit's checks."""

from datetime import UTC, date, datetime
from importlib import import_module

from audit_sites import own_words

from botstance.registry import load_registry
from botstance.site.capture import SiteCapture
from botstance.site.parsed_site import Site
from botstance.stance.capture import Capture

ORIGIN = "https://site.example"
OPEN = "User-agent: *\nDisallow:\n"


def served(path, body="", status=200, headers=()):
    url = path if "://" in path else ORIGIN + path
    return Capture(body.encode(), url, url, status, tuple(map(tuple, headers)))


def page(path="/", head="", body=None, headers=()):
    body = own_words(path) if body is None else body
    return served(path, f"<html><head>{head}</head><body>{body}</body></html>", headers=headers)


def meta(content, name="robots"):
    return f'<meta name="{name}" content="{content}">'


def site_of(*pages, robots=OPEN, day="2027-01-01", policy=None, **rest):
    capture = SiteCapture(
        target=ORIGIN,
        origin=ORIGIN,
        started_at=datetime(2027, 1, 1, tzinfo=UTC),
        robots=served("/robots.txt", robots) if isinstance(robots, str) else robots,
        pages=list(pages),
        **rest,
    )
    return Site(capture, load_registry(), date.fromisoformat(day), policy)


def problems(name, site):
    return list(import_module(f"botstance.audit.checks.{name.replace('-', '_')}").check(site))
