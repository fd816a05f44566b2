"""`botstance test`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import urlsplit

import click

from botstance._util.wording import listed
from botstance.cli.options import (
    TargetReader,
    complete_path,
    complete_token,
    format_option,
    reader_options,
)
from botstance.cli.output import LINES_AT_ONCE, Status, complain, overall, show
from botstance.errors import InputError
from botstance.inputs.url_lists import as_url, read_urls
from botstance.net.targets import read_targets
from botstance.render.check.trace import trace, unknown_line, verdict_line
from botstance.render.json_lines import json_line
from botstance.robots.paths import path_of, resolved_path
from botstance.robots.readings import STANDARD
from botstance.stance.explain import Explanation, explainer
from botstance.stance.outcome import RobotsTxt
from botstance.stance.token_lookup import header_in, meant_by


@click.command("test")
@click.argument("target", shell_complete=complete_path)
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option(
    "--agent",
    "agents",
    metavar="TOKEN",
    multiple=True,
    required=True,
    shell_complete=complete_token,
    help="A crawler's name or whole User-Agent; * for an unnamed crawler. May be repeated.",
)
@click.option(
    "--urls",
    "url_files",
    metavar="FILE",
    multiple=True,
    shell_complete=complete_path,
    help="A file of URLs; - for standard input. May be repeated.",
)
@click.option("--column", metavar="NAME", help="The column of URLs, by its name or number.")
@click.option("--brief", is_flag=True, help="One line a verdict, without the reasons.")
@format_option()
@reader_options
def command(
    target: str,
    urls: tuple[str, ...],
    agents: tuple[str, ...],
    url_files: tuple[str, ...],
    column: str | None,
    brief: bool,
    output_format: str,
    reader: TargetReader,
) -> Status:
    """Say whether a crawler may fetch URLs, and why.

    TARGET is a robots.txt file, - for standard input, a host or a URL. With no URL and no --urls,
    URLs are read from standard input; failing that, a TARGET that names a page is itself tested.
    Exit status 1 means that a URL is blocked.

    \b
    Example:
      botstance test example.com --agent GPTBot /press/kit.pdf
    """
    tokens = _split(tuple(header_in(each, reader.registry) for each in agents))
    asked = [as_url(url) for url in urls if url != "-"]
    for name in _list_names(target, urls, url_files):
        asked += read_urls(name, column)
    ((_, robots_txt),) = read_targets([target], reader.reading, reader.registry, reader.settings)
    if not asked and not url_files and robots_txt.capture.url and _names_a_page(target):
        asked = [as_url(target)]
    if not asked:
        raise InputError("no URL to test; add a URL or a path, such as /, or use --urls FILE")
    for warning in _warnings(target, robots_txt, tokens):
        complain(warning)
    statuses: set[Status] = set()
    # Lines wait here to be written together, but never past a complaint.
    lines: list[str] = []

    def flush() -> None:
        show(lines)
        lines.clear()

    explainers = {token: explainer(robots_txt.robots, token) for token in tokens}
    hosts = {_host(robots_txt.capture.url or ""), _host(robots_txt.capture.final_url or ""), None}
    for url in asked:
        if isinstance(url, InputError):
            flush()
            complain(url)
            statuses.add(Status.BAD_INPUT)
            continue
        if robots_txt.capture.url and _host(url) not in hosts:
            hosts.add(_host(url))
            flush()
            complain(
                f"{_host(url)} has a robots.txt of its own; its paths are judged by {target}'s"
            )
        if (resolved := resolved_path(url)) != path_of(url, STANDARD):
            flush()
            complain(f"{url} is matched as written; a server resolves it to {resolved}")
        for token in tokens:
            status, answer = _answer(
                robots_txt, url, token, explainers[token], output_format, brief
            )
            statuses.add(status)
            lines.extend(answer)
        if len(lines) >= LINES_AT_ONCE:
            flush()
    flush()
    return overall(statuses)


def _list_names(target: str, urls: tuple[str, ...], url_files: tuple[str, ...]) -> list[str]:
    piped = sys.stdin is not None and not sys.stdin.isatty()
    names = list(url_files)
    if "-" in urls or (piped and not urls and not url_files):
        names.append("-")
    if target == "-" and "-" in names:
        raise InputError("standard input cannot hold both the file and the URLs")
    return list(dict.fromkeys(names))


def _names_a_page(target: str) -> bool:
    _, slash, path = target.split("://", 1)[-1].partition("/")
    return bool(slash) and path != "robots.txt"


def _warnings(target: str, robots_txt: RobotsTxt, tokens: list[str]) -> Iterator[str]:
    """Reasons why a verdict may not be the answer to what the user meant to ask."""
    judgement = robots_txt.judgement
    if not robots_txt.is_known:
        yield f"{target}: {judgement.reason}. {judgement.advice}"
    elif judgement.outcome != "parsed":
        yield f"{target}: {judgement.reason}. With no rules, every URL is allowed."
    elif robots_txt.is_truncated:
        yield f"{target}: the file is over the size limit, and its end was not read."
    for token in tokens:
        if meant := meant_by(robots_txt.robots, token):
            yield f"{token!r} is no known crawler; did you mean {listed(meant, last='or')}?"


def _split(agents: tuple[str, ...]) -> list[str]:
    """The crawlers in a list with commas. The (comment) of a User-Agent may hold some too."""
    tokens = [
        part.strip() for agent in agents for part in ([agent] if "(" in agent else agent.split(","))
    ]
    if not all(tokens):
        raise InputError("--agent is empty; write * for a crawler that no group names")
    return tokens


def _host(url: str) -> str | None:
    try:
        if url[:1] == "/":
            return None
        return urlsplit(url if "://" in url[:8] else f"//{url}").hostname
    except ValueError:
        return None


def _answer(
    robots_txt: RobotsTxt,
    url: str,
    token: str,
    explain: Callable[[str], Explanation],
    output_format: str,
    brief: bool,
) -> tuple[Status, Iterable[str]]:
    outcome = robots_txt.judgement.outcome
    if not robots_txt.is_known:
        fields = {"url": url, "token": token, "allowed": None, "line": None, "bound_by": None}
        unknown = json_line(fields, reason=robots_txt.judgement.reason, outcome=outcome)
        return Status.UNKNOWN, [unknown if output_format == "json" else unknown_line(url, token)]
    explanation = explain(url)
    status = Status.FINE if explanation.allowed else Status.NO
    if output_format == "json":
        return status, [json_line(explanation, outcome=outcome)]
    return status, [verdict_line(explanation)] if brief else trace(explanation)
