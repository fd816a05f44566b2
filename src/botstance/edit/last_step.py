"""The owner's last step: the file, code or switch that publishes an edit on their platform."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache
from posixpath import basename

from msgspec import Struct, convert
from msgspec.structs import replace

from botstance._util.patterns import regex
from botstance._util.wording import listed
from botstance.edit.apply import Applied, LastStep, StepKind
from botstance.edit.frameworks.common import Served
from botstance.edit.frameworks.nextjs import nextjs_form
from botstance.edit.frameworks.shopify import shopify_form
from botstance.edit.frameworks.wordpress import wordpress_form
from botstance.edit.planner import UnprovenError
from botstance.edit.splice import Edit, composed, edited
from botstance.policy.gate import Breach, breaches, out_of_search, search_warning
from botstance.policy.goals import goals_of
from botstance.policy.model import Policy
from botstance.registry.model import USE_NAMES, Evidence
from botstance.registry.toml_files import packaged_table
from botstance.robots.file import WILDCARD
from botstance.robots.lines import USER_AGENT_KEY
from botstance.robots.octets import escaped_text
from botstance.stance.authorship import authors, origin_start
from botstance.stance.changes import changes, crawler_name
from botstance.stance.judge import Judge
from botstance.stance.parsed import ParsedFile, parse_file
from botstance.stance.token_lookup import products_of

_MARKER = regex(rb"(?i)\s*#\s*(begin|end) cloudflare ")
FRAMEWORKS = {"nextjs": nextjs_form, "wordpress": wordpress_form, "shopify": shopify_form}


class Platform(Struct, frozen=True, forbid_unknown_fields=True):
    """How an owner publishes on a platform, as `registry/platforms.toml` has it."""

    name: str
    kind: StepKind
    # With `{path}` for the place of code, and `{position}` for "on" or "off".
    instructions: tuple[str, ...]
    source: str
    evidence: Evidence
    checked: date
    # Of a switch: the crawlers that it blocks, and the lines that it writes above them.
    tokens: tuple[str, ...] = ()
    heading: str = ""


@cache
def platforms() -> dict[str, Platform]:
    return convert(packaged_table("platforms.toml"), dict[str, Platform])


def _platform_of(robots: ParsedFile) -> str:
    """The platform that plainly wrote the site's own part of the file, or else "file"."""
    names = (author.platform.lower() for author in authors(robots))
    return next((name for name in names if name in platforms() and name != "cloudflare"), "file")


def _changes_cloudflares(robots: ParsedFile, applied: Applied, start: int) -> bool:
    """Whether the edit changes the lines that Cloudflare put before `start`."""
    return start > robots.source.start and not applied.body.startswith(robots.source.body[:start])


def without_cloudflare(
    robots: ParsedFile, applied: Applied, edit: Callable[[ParsedFile], Applied]
) -> Applied | None:
    """The edit for an owner who must turn the switch off, since it changes Cloudflare's lines.

    Those lines become the site's own, so that nothing else changes. None if they are left alone.
    """
    body, start = robots.source.body, origin_start(robots)
    if not _changes_cloudflares(robots, applied, start):
        return None
    markers = [
        Edit(line.start, line.end, b"# %b what Cloudflare wrote" % marker[1].upper())
        for line in robots.lines()
        if line.start < start and (marker := _MARKER.match(line.raw()))
    ]
    own = edit(edited(robots, markers))
    return replace(own, original=body, edits=composed(body, markers, own.edits))


def with_last_step(
    robots: ParsedFile,
    applied: Applied,
    policy: Policy,
    as_of: date,
    platform: str | None,
    export: str | None,
) -> Applied:
    """The edit with its `step`, and its `form` for an `export`. The file shows which platform."""
    asked = platform or export
    chosen = asked or _platform_of(robots)
    if platforms()[chosen].kind == "switch":
        return replace(applied, step=switch_step(chosen, robots, policy, as_of))
    start, edits = origin_start(robots), applied.edits
    takes_over = _changes_cloudflares(robots, applied, start) and not export
    if takes_over:
        # The whole file is then the owner's to serve, so code must hold all of it.
        robots = parse_file(b"", registry=robots.fallbacks.registry)
        start, edits = 0, [Edit(0, 0, applied.body)]
    form = None
    if chosen in FRAMEWORKS:
        try:
            form = FRAMEWORKS[chosen](Served(robots, edits, takes_over))
        except UnprovenError:
            if asked:
                raise
            chosen = "file"
    notes = _left_to_cloudflare(robots, applied, policy, as_of)
    if form:
        notes += form.notes
        step, text, name = _step_on(chosen, path=form.path), form.code, basename(form.path)
    else:
        own = applied.body
        if start > robots.source.start:
            own = own[start:].lstrip(b"\r\n")
            notes.append(
                'Your own file starts after the line "END Cloudflare Managed Content". Publish '
                "only that part, since Cloudflare adds its lines again."
            )
        step, text, name = _step_on(chosen), escaped_text(own), "robots.txt"
    first = _step_on("cloudflare", position="off").instructions if takes_over else []
    step = replace(
        step,
        instructions=first + (step.instructions if applied.edits or asked else []),
        text=text,
        file_name=name,
        served=escaped_text(applied.body),
        breaches=applied.breaches,
        notes=notes,
    )
    return replace(applied, step=step, form=replace(form, notes=notes) if form and export else None)


def _left_to_cloudflare(
    robots: ParsedFile, applied: Applied, policy: Policy, as_of: date
) -> list[str]:
    """Notes on the wishes that hold only while Cloudflare's switch is on."""
    start = origin_start(robots)
    if start == robots.source.start:
        return []
    own = parse_file(applied.body[start:], registry=robots.fallbacks.registry)
    judge = Judge(own, as_of)
    place = "Leave that switch on: it is in its dashboard, under Security, Settings, Bot traffic."
    notes = []
    whole = Judge(parse_file(applied.body, registry=judge.registry), as_of)
    goals = goals_of(policy, judge.registry, as_of)
    opened = (x.token for x in changes(whole.robots, own) if x.after and x.token in goals)
    if tokens := [each for each in opened if goals[each].choice == "refuse"]:
        notes.append(f"Only Cloudflare's managed robots.txt blocks {listed(tokens, 9)}. {place}")
    if lost := [*out_of_search(judge, Policy(), []).keys() - out_of_search(whole, Policy(), [])]:
        notes.append(
            f"Your own part blocks {listed(sorted(lost), 4)}, and only the `Allow: /` of "
            f"Cloudflare's managed robots.txt lets them in. {place}"
        )
    return notes


def switch_step(platform: str, robots: ParsedFile, policy: Policy, as_of: date) -> LastStep:
    """The step where there is only a switch: turn it if that comes nearer to the policy."""
    is_on, body = (_cloudflare if platform == "cloudflare" else _squarespace)(robots)
    turned = parse_file(body, registry=robots.fallbacks.registry)
    now, then = (list(breaches(Judge(each, as_of), policy)) for each in (robots, turned))
    is_better = len({each.token for each in then}) < len({each.token for each in now})
    position = "on" if is_on != is_better else "off"
    step = _step_on(platform, position=position)
    served, broken = (turned, then) if is_better else (robots, now)
    lead = f"With the switch {position}{'' if is_better else ', as it is now'}, your policy is"
    effects = [f"{lead} {'not met' if broken else 'met on every path'}.", *_shortfalls(broken)]
    if is_better:
        effects += _costs(robots, turned, policy, position)
    elif broken:
        effects.append(f"Turning it {'off' if is_on else 'on'} would come no nearer.")
    if blocked := out_of_search(Judge(served, as_of), policy, broken):
        effects.append(search_warning(blocked))
    return replace(
        step,
        instructions=step.instructions if is_better else [],
        served=escaped_text(served.source.body),
        effects=effects,
        breaches=broken,
    )


def _cloudflare(robots: ParsedFile) -> tuple[bool, bytes]:
    """Whether the switch is on, and the file once it is turned."""
    start = origin_start(robots)
    own = robots.source.body[start:]
    if start > robots.source.start:
        return True, own
    facts = platforms()["cloudflare"]
    block = "\n".join([facts.heading, *(_blocking([each]) for each in facts.tokens)])
    marked = f"# BEGIN Cloudflare Managed content\n{block}# END Cloudflare Managed Content\n\n"
    return False, marked.encode() + own


def _squarespace(robots: ParsedFile) -> tuple[bool, bytes]:
    """The same for Squarespace, whose switch gives the crawlers at the top a `Disallow: /`."""
    lines = [line for line in robots.lines() if line.key]
    named = []
    for line in lines:
        name = line.value()
        if line.key != USER_AGENT_KEY or name == WILDCARD or name.startswith("AdsBot-"):
            break
        named.append(line)
    body = robots.source.body
    if len(named) < 2 or len(named) == len(lines):
        start = lines[0].start if lines else robots.source.start
        block = _blocking(platforms()["squarespace"].tokens).encode()
        return False, body[:start] + block + b"\n" + body[start:]
    following = lines[len(named)]
    if following.key == "disallow" and following.value() == "/":
        return True, body[: following.start] + body[following.following :]
    return False, body[: following.start] + b"Disallow: /\n\n" + body[following.start :]


def _blocking(tokens: Iterable[str]) -> str:
    return "".join(f"User-agent: {token}\n" for token in tokens) + "Disallow: /\n"


def _shortfalls(broken: list[Breach]) -> Iterator[str]:
    tokens: dict[tuple[bool, str], dict[str, None]] = {}
    for each in broken:
        use = USE_NAMES[each.use] if each.use else "it"
        name = "all crawlers" if each.token == WILDCARD else each.token
        tokens.setdefault((each.allowed, use), {})[name] = None
    for (is_open, use), names in sorted(tokens.items()):
        if is_open:
            yield f"You refuse {use}, but the site stays open to {listed(names, 6)}."
        else:
            yield f"You allow {use}, but the site is closed to {listed(names)}."


def _costs(before: ParsedFile, after: ParsedFile, policy: Policy, position: str) -> Iterator[str]:
    """What turning the switch to this position ends and opens, beyond the policy."""
    registry = before.fallbacks.registry
    lost: dict[str, None] = {}
    opened: dict[str, None] = {}
    for change in changes(before, after):
        token = registry.token(change.token)
        if change.after is not False:
            opened[crawler_name(change.token)] = None
        elif token:
            for product in products_of(token, registry):
                wish = policy.wish(product.vendor.name, product.use)
                if product.use != "training" and not (wish and wish.choice == "refuse"):
                    lost[product.name] = None
    if lost:
        cause = "The switch" if position == "on" else "That"
        yield f"{cause} also ends {listed(lost)}. Turn it {position} only if you accept that."
    if opened:
        yield f"It opens pages that are blocked today to {listed(opened, 6)}."


def _step_on(platform: str, **values: str) -> LastStep:
    """The platform's own instructions, with `values` in their gaps."""
    facts = platforms()[platform]
    instructions = [each.format(**values) for each in facts.instructions]
    return LastStep(platform, facts.name, facts.kind, instructions, facts.source, facts.checked)
