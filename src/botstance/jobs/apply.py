"""The `apply` job: from a policy as its owner states it to a robots.txt that meets it."""

import os
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial

from msgspec.structs import replace

from botstance._util.wording import listed, words_in
from botstance.edit.apply import Applied, apply_policy
from botstance.edit.last_step import FRAMEWORKS, platforms, with_last_step, without_cloudflare
from botstance.edit.planner import UnprovenError, within_budget
from botstance.edit.splice import Edit
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.net.targets import Target, read_targets, registry_of
from botstance.policy.file import checked_urls, parse_policy, unblocked, use_named
from botstance.policy.gate import why_no_robots_file
from botstance.policy.model import ALLOW, REFUSE, Policy
from botstance.registry import USES, Registry, load_registry
from botstance.registry.toml_files import blaming, toml_text
from botstance.stance.authorship import CLOUDFLARE, authors, framework_of
from botstance.stance.parsed import ParsedFile

# What a real file may hold without a group.
_RECORDS = {
    "sitemap",
    "allow",
    "disallow",
    "crawl-delay",
    "host",
    "license",
    "content-signal",
    "content-usage",
}


class UnseenError(UnprovenError):
    """The site did not show its file, so there is nothing to edit."""


def load_policy(
    path: str | os.PathLike[str] | None = None,
    *,
    refuse: str | Iterable[str] = (),
    allow: str | Iterable[str] = (),
    registry: Registry | None = None,
    for_guard: bool = False,
) -> Policy:
    """The policy of a file, of lists of uses, or of both, where a listed use outranks the file.

    A guard's file may hold nothing but exemptions.
    """
    refused = dict.fromkeys(map(use_named, words_in(refuse)), REFUSE)
    allowed = dict.fromkeys(map(use_named, words_in(allow)), ALLOW)
    if both := [use for use in USES if use in refused and use in allowed]:
        raise InputError(f"{listed(both)} cannot be both refused and allowed")
    if path is None:
        if not (refused or allowed):
            raise InputError("the policy states no wish; give a file, or a use to refuse or allow")
        return Policy(refused | allowed)
    with blaming(os.fspath(path) or "--policy"):
        policy = parse_policy(toml_text(path), registry or load_registry(), for_guard)
        return checked_urls(replace(policy, uses=policy.uses | refused | allowed))


def editable(
    target: Target, registry: Registry | None = None, settings: FetchSettings | None = None
) -> ParsedFile:
    """The target's file, provided that it was seen whole and is a robots.txt."""
    ((name, robots_txt),) = read_targets([target], registry=registry, settings=settings)
    if not robots_txt.is_shown:
        raise UnseenError(f"the file was not seen ({robots_txt.judgement.reason})")
    subject = "the text" if name == "-" else repr(name)
    if robots_txt.capture.truncated:
        raise InputError(f"cannot edit {subject}: it is too large to read whole")
    fault = why_no_robots_file(robots_txt)
    if robots_txt.capture.url and not robots_txt.robots.agent_lines():
        keys = {line.key for line in robots_txt.robots.lines() if line.key or line.value()}
        if fault or not keys <= _RECORDS:
            fault = fault or "the site serves some other text at that address"
            fault += "; leave the site out to start a new file"
    if fault:
        raise InputError(f"cannot edit {subject}: {fault}")
    return robots_txt.robots


def apply(
    target: Target,
    policy: Policy,
    *,
    unblock: str | Iterable[str] = (),
    export: str | None = None,
    platform: str | None = None,
    as_of: date | None = None,
    registry: Registry | None = None,
    settings: FetchSettings | None = None,
) -> Applied:
    """The smallest edit that meets the policy, or `UnprovenError`. Nothing is written.

    A block that names a token stays, unless the policy or `unblock` names it: see `kept`.
    `export` names a framework that writes the file, and `form` is then the edit as its code.
    `step` is how to publish it on `platform`, which by default is the one that the file shows.
    """
    if export is not None and export not in FRAMEWORKS:
        raise InputError(f"unknown framework {export!r}; choose from {', '.join(FRAMEWORKS)}")
    if platform is not None and platform not in platforms():
        raise InputError(f"unknown platform {platform!r}; choose from {', '.join(platforms())}")
    if export and platform not in (None, export):
        raise InputError("give --export or --platform, not both")
    with blaming("unblock"):
        tokens = unblocked(unblock, registry or registry_of(target))
    robots = editable(target, registry, settings)
    day = as_of or date.today()
    edit = partial(apply_policy, policy=policy, as_of=day, unblock=tokens)
    applied = edit(robots)
    if not export:
        applied = without_cloudflare(robots, applied, edit) or applied
    with within_budget():
        applied = with_last_step(robots, applied, policy, day, platform, export)
    if export:
        return applied
    notes = [*applied.caveats, *_platform_notes(robots, applied.edits)]
    return replace(applied, caveats=notes, framework=framework_of(robots))


def _platform_notes(robots: ParsedFile, edits: list[Edit]) -> Iterator[str]:
    changed = {robots.source.line_number(each.start) for each in edits if each.start < each.end}
    for author in authors(robots) if edits else []:
        # The last step has Cloudflare's switch turned off before its lines change.
        if author.platform != CLOUDFLARE and (theirs := sorted(changed & author.lines)):
            lines = f"line{'s' * (len(theirs) > 1)} {listed(theirs, 6)}"
            yield (
                f"The edit changes {lines}, which {author.platform} wrote and may write again. "
                f"{author.where}"
            )
