"""The records beside the rules: Sitemap and Crawl-delay."""

import re
from typing import Final

from botstance.robots.agent_lines import AgentLine
from botstance.robots.lines import Line

_SECONDS: Final = re.compile(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+")


def sitemaps_in(lines: list[Line]) -> list[str]:
    """The Sitemap URLs, once each. They belong to no group."""
    urls = [line.value() for line in lines if line.key == "sitemap"]
    return [url for url in dict.fromkeys(urls) if url]


def seconds_in(line: Line) -> float | None:
    value = line.value()
    return float(value) if _SECONDS.fullmatch(value) else None


def records_after(key: str, agents: list[AgentLine], lines: list[Line]) -> list[Line]:
    """The records below a crawler's own line, so that fused groups each keep theirs."""
    records: list[Line] = []
    searched = None
    for agent in agents:
        if agent.group is searched:
            continue
        searched = agent.group
        index = agent.line_number()
        while index < len(lines) and lines[index].group is searched:
            if lines[index].key == key:
                records.append(lines[index])
            index += 1
    return records


def crawl_delay_after(agents: list[AgentLine], lines: list[Line]) -> float | None:
    for line in records_after("crawl-delay", agents, lines):
        seconds = seconds_in(line)
        if seconds is not None:
            return seconds
    return None
