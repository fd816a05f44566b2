"""Next.js's form: `app/robots.ts`, or a route handler for a file that this cannot express."""

import json
from collections.abc import Iterable, Iterator

from botstance.edit.frameworks.common import AgentRun, Form, Served, runs_of
from botstance.edit.layout import stated_effect
from botstance.robots.lines import USER_AGENT_KEY, Line
from botstance.robots.records import seconds_in
from botstance.stance.parsed import ParsedFile

# The keys of `MetadataRoute.Robots`. Its `other` is left alone, since older versions lack it.
_GROUP_KEYS = (USER_AGENT_KEY, "allow", "disallow", "crawl-delay")
_FILE_KEYS = ("host", "sitemap")

_METADATA = """\
import type { MetadataRoute } from "next";

export default function robots(): MetadataRoute.Robots {
  return {
    rules: [
%s    ],
%s  };
}
"""
_ROUTE = """\
const lines: string[] = [
%s];

export function GET(): Response {
  const text = lines.map((line) => line + "\\n").join("");
  return new Response(%s, {
    headers: { "Content-Type": "text/plain; charset=utf-8" },
  });
}
"""
_AS_BYTES = "Uint8Array.from(text, (byte) => byte.charCodeAt(0))"
_ADDED = "      // Added by botstance. These come first, so that no group can take them in.\n"
_REST = "      // As served before.\n"
_ORDER = (
    "Next.js writes a group's Allow lines before its Disallow lines. That is proven to change no "
    "verdict, but a parser that takes the first match may differ."
)
_FIXED = "The code holds the file as it was served, without any logic of your own robots.ts."


def nextjs_form(served: Served) -> Form:
    whole = served.parse(served.whole)
    lacking = next(_inexpressible(whole), None)
    if lacking is None:
        if form := _metadata_form(served, whole):
            return form
        lacking = "an unusual layout of groups"
    served.prove(served.whole, "Next.js")
    is_text = _is_utf8(served.whole)
    lines = (line.decode("utf-8" if is_text else "latin-1") for line in served.whole.splitlines())
    items = "".join(f"  {json.dumps(line)},\n" for line in lines)
    code = _ROUTE % (items, "text" if is_text else _AS_BYTES)
    why = (
        f"This is a route handler, because the file has {lacking}, which robots.ts may not carry. "
        "Delete app/robots.ts and public/robots.txt, which claim the same address."
    )
    return Form("nextjs", "app/robots.txt/route.ts", code, False, [why, _FIXED])


def _inexpressible(robots: ParsedFile) -> Iterator[str]:
    if not _is_utf8(robots.source.body):
        yield "bytes that are not UTF-8"
    for line in robots.lines():
        if line.key and (
            line.key not in (*_GROUP_KEYS, *_FILE_KEYS) or line.written_key().lower() != line.key
        ):
            yield f"a {line.written_key()[:40]} line"
    # A comment may be a legal reservation.
    owners = (line for line in robots.lines() if not stated_effect(line))
    if any(line.comment() or not (line.key or line.is_blank()) for line in owners):
        yield "comments"
    if len(_values(robots.lines(), "host")) > 1:
        yield "two Host lines"
    for run in runs_of(robots):
        delays = [seconds_in(line) for line in run.records if line.key == "crawl-delay"]
        if len(delays) > 1 or not all(delays):
            yield "a Crawl-delay that is not one number above 0"
        if not run.agents and any(line.key in _GROUP_KEYS for line in run.records):
            yield "rules above the first group"


def _metadata_form(served: Served, whole: ParsedFile) -> Form | None:
    added = _groups(served.parse(served.added or b""))
    rest = _groups(served.base if added else whole)
    if not served.is_met_by("".join(map(_output, added + rest)).encode()):
        return None
    rules = "".join(map(_entry, rest))
    notes = [_FIXED]
    if added:
        rules = _ADDED + "".join(map(_entry, added)) + (rules and _REST + rules)
        notes = [f"{_FIXED} To keep that, copy only the added entries to the start of its `rules`."]
    if any(_is_reordered(run) for run in added + rest):
        notes.append(_ORDER)
    fields = "".join(f"    host: {json.dumps(x)},\n" for x in _values(whole.lines(), "host"))
    fields += _field("sitemap", whole.sitemaps, "    ")
    return Form("nextjs", "app/robots.ts", _METADATA % (rules, fields), False, notes)


def _groups(robots: ParsedFile) -> list[AgentRun]:
    return [run for run in runs_of(robots) if run.agents]


def _output(run: AgentRun) -> str:
    """A group as Next.js writes it."""
    lines = [*run.agents, *run.records]
    return "".join(f"{key}: {value}\n" for key in _GROUP_KEYS for value in _values(lines, key))


def _entry(run: AgentRun) -> str:
    indent = " " * 8
    fields = _field("userAgent", _values(run.agents, USER_AGENT_KEY), indent)
    fields += "".join(_field(x, _values(run.records, x), indent) for x in ("allow", "disallow"))
    for delay in _values(run.records, "crawl-delay"):
        fields += f"{indent}crawlDelay: {str(float(delay)).removesuffix('.0')},\n"
    return f"      {{\n{fields}      }},\n"


def _field(name: str, values: list[str], indent: str) -> str:
    """Always an array: Next.js skips an empty string, which here ends a group."""
    if len(values) < 2:
        return f"{indent}{name}: {json.dumps(values)},\n" if values else ""
    items = "".join(f"{indent}  {json.dumps(value)},\n" for value in values)
    return f"{indent}{name}: [\n{items}{indent}],\n"


def _values(lines: Iterable[Line], key: str) -> list[str]:
    return [line.value() for line in lines if line.key == key]


def _is_reordered(run: AgentRun) -> bool:
    keys = [line.key for line in run.records if line.is_rule()]
    return keys != sorted(keys)


def _is_utf8(body: bytes) -> bool:
    return body.decode(errors="replace").encode() == body
