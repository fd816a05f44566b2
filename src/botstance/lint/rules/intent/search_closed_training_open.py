"""A vendor may crawl for AI training, but not for search.

In an allowlist, every token that is forgotten is blocked. Letting GPTBot in under a blocked `*`
gives OpenAI the site for training and keeps it out of ChatGPT's search, which OAI-SearchBot crawls
for.

Add the search crawler to the group that lets the training crawler in. Where the search crawler is
blocked by name, that may be a choice, and this is only a note.
"""

from collections.abc import Iterator

from botstance.findings.problem import Problem, joined_repairs
from botstance.lint.context import Context, some, subject
from botstance.lint.token_classes import Pair
from botstance.robots.compare import Witness

SEVERITY = "warning"
WHY = (
    "The company may train on your content, while its search cannot show your pages or send you "
    "visitors."
)
BAD = """\
User-agent: *
Disallow: /

User-agent: GPTBot
Allow: /
"""
GOOD = """\
User-agent: *
Disallow: /

User-agent: GPTBot
User-agent: OAI-SearchBot
Allow: /
"""


def check(context: Context) -> Iterator[Problem]:
    if not context.named:
        return
    names = context.robots.names()
    by_naming: dict[bool, list[tuple[Pair, Witness]]] = {}
    for pair in context.token_classes.pairs:
        is_named = pair.search.token.lower() in names
        if is_named or pair.training.token.lower() in names:
            witness = _trained_not_searched(context, pair)
            if witness is not None:
                by_naming.setdefault(is_named, []).append((pair, witness))
    for is_named, found in by_naming.items():
        yield _problem(context, [pair for pair, _ in found], found[0][1].path(), is_named)


def _trained_not_searched(context: Context, pair: Pair) -> Witness | None:
    training, search = pair
    judge = context.judge
    if not context.is_blocked(search) or any(map(context.is_misgrouped, pair)):
        return None
    if search.follows_peers and not judge.is_named(search):
        peers = (token for token in context.deliberate if token.purpose == search.purpose)
        if not all(map(context.is_blocked, peers)):
            return None
    # A refusal with a few exceptions is still a refusal, unless those are an allowlist's grant.
    is_forgotten = not judge.is_named(search) and judge.level(search) == "closed"
    if not (context.may_train(training) or is_forgotten):
        return None
    return context.opened(context.rules(training), context.rules(search))


def _problem(context: Context, pairs: list[Pair], path: str, is_named: bool) -> Problem:
    trainers = [pair.training.token for pair in pairs]
    searchers = [pair.search.token for pair in pairs]
    training, search = pairs[0]
    closing = context.at_verdict(context.rules(search), path, f"this blocks {search.token}")
    if is_named:
        labels = [context.at_token(search, "this token is for search, not training"), *closing]
        how, fix = "blocked by name", "If the aim is to refuse training, block that crawler."
    else:
        labels = [context.at_token(training, f"{training.token} is let in here"), *closing]
        how = "never named, and so blocked by `*`"
        fix = f"Add `User-agent: {search.token}` to {training.token}'s group."
    repairs = [context.naming_beside(pair.search, pair.training) for pair in pairs]
    is_trap = not is_named and any(context.may_train(pair.training) for pair in pairs)
    return Problem(
        f"{some(trainers)} may crawl for training, but "
        f"{subject(searchers, 'is', 'are')} {how}, which keeps the site out of search and AI "
        "answers there.",
        fix,
        labels,
        joined_repairs(repairs) if is_trap else None,
        path,
        searchers,
        None if is_trap else "note",
    )
