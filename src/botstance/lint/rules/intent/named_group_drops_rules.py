"""A named crawler escapes the rules for everyone.

A crawler that a group names ignores the `*` group altogether. So `Allow: /` for GPTBot also opens
the carts, search pages and admin paths that are blocked for everyone else.

Copy the `*` rules into the named group. To open one of those paths on purpose, allow it there by
name. A group that repeats most of the `*` rules, or is for a crawler that governs no search or AI
use, gets only a note. A group that escapes a blanket block is an allowlist, and gets nothing.
"""

from collections.abc import Iterator
from functools import cache

from botstance._util.wording import counted, listed, shortened
from botstance.edit.splice import Edit, insert_after, line_end_of, record_of
from botstance.findings.problem import Problem, Repair
from botstance.lint.context import MOST_LABELS, Context, names_of, subject
from botstance.registry import Token
from botstance.robots.compare import FRESH, GENERIC_PATH, Witness, still_open, witnesses
from botstance.robots.index import RuleIndex, RuleTrie
from botstance.robots.rule import Rule
from botstance.robots.ruleset import RuleSet, Signature

SEVERITY = "warning"
WHY = "Areas that you blocked for everyone, such as carts or admin pages, are open to this crawler."
BAD = """\
User-agent: *
Disallow: /admin

User-agent: GPTBot
Allow: /
"""
GOOD = """\
User-agent: *
Disallow: /admin

User-agent: GPTBot
Allow: /
Disallow: /admin
"""


def check(context: Context) -> Iterator[Problem]:
    if not context.named:
        return
    wildcard = context.wildcard
    if not wildcard.groups or context.blocks(wildcard):
        return
    alike: dict[Signature, list[Token]] = {}
    for token in _crawlers(context):
        alike.setdefault(context.rules(token).signature(), []).append(token)
    alike.pop(wildcard.signature(), None)
    owns = {key: context.rules(tokens[0]) for key, tokens in alike.items()}
    owns = {k: own for k, own in owns.items() if own.index(True).rules or not context.blocks(own)}
    if not owns:
        return
    blocked = list(witnesses(wildcard, False, [], context.judge.comparisons.budget.for_question()))
    losses = {key: _lost(context, blocked, own) for key, own in owns.items()}
    by_loss: dict[tuple[Rule, ...], list[Token]] = {}
    for key, lost in losses.items():
        if lost:
            by_loss.setdefault(tuple([each.rule for each in lost]), []).extend(alike[key])
    for rules, tokens in by_loss.items():
        tokens.sort(key=lambda token: token.token not in context.token_classes.controls)
        own = context.rules(tokens[0])
        first = losses[own.signature()][0]
        yield _problem(context, list(rules), tokens, Witness(first.glob, rules[0], wildcard, [own]))


def _crawlers(context: Context) -> Iterator[Token]:
    """The crawlers in use that a group takes away from `*`."""
    for token in context.deliberate:
        if token.successor is not None:
            heir = context.registry[token.successor]
            if context.judge.binding(heir).name == token.token.lower():
                yield heir
        elif token.follows_wildcard and (
            token.status == "current" or token.token in context.token_classes.controls
        ):
            yield token


def _lost(context: Context, blocked: list[Witness], own: RuleSet) -> list[Witness]:
    found = still_open(blocked, own, context.judge.comparisons.budget.for_question())
    allows = own.index(True)
    if all(rule.matches(GENERIC_PATH) for rule in allows.rules):
        return found
    # The group allows each path, so only an Allow rule can win there.
    return [
        witness
        for witness in found
        if (opener := allows.best(witness.probe)) is None or not _chooses(opener, witness.rule)
    ]


def _chooses(opener: Rule, rule: Rule) -> bool:
    """Whether an Allow rule opens a rule's path by name, and not just some folder above it."""
    if opener.matches(GENERIC_PATH):
        return False
    if opener.parts or opener.anchored or opener.rank > rule.rank:
        return True
    return not rule.prefix.startswith(opener.prefix)


def _problem(context: Context, rules: list[Rule], tokens: list[Token], shown: Witness) -> Problem:
    names = names_of(tokens)
    written = [rule.pattern for rule in rules]
    # Of a longer list, the rest are only counted.
    patterns = listed([shortened(each, 40) for each in written[:3]] + written[3:], 2)
    own = context.rules(tokens[0])
    repeated = {rule.pattern for rule in own.index(False).rules}.intersection(
        rule.pattern for rule in context.wildcard.index(False).rules
    )
    may_be_tailored = (
        names[0] not in context.token_classes.controls
        or len(repeated) > len(rules)
        or context.blocks(own)
    )
    escaped = (context.at_rule(r, "so this rule no longer binds it") for r in rules[:MOST_LABELS])
    return Problem(
        f"{subject(names, 'is', 'are')} named, and a named crawler ignores the `*` group, "
        f"so {counted(len(rules), 'Disallow rule')} for everyone else no longer "
        f"{'applies' if len(rules) == 1 else 'apply'}: {patterns}.",
        "Copy those rules into the named group, or allow their paths there by name.",
        [
            context.at_token(tokens[0], f"{names[0]}'s group starts here"),
            *escaped,
            *context.at_tokens(tokens[1:], "this one loses the same rules"),
        ],
        _repair(context, rules, tokens),
        shown.path(),
        names,
        "note" if may_be_tailored else None,
    )


def _repair(context: Context, lost: list[Rule], tokens: list[Token]) -> Repair:
    homes = {context.rules(token).groups[-1]: context.rules(token) for token in tokens}

    def edits() -> list[Edit]:
        last = {line.group: line for line in context.lines if line.is_rule()}
        ruleless = {line.group: line for line in context.lines if line.key not in ("", "sitemap")}
        line_end = line_end_of(context.robots)
        exceptions = _exceptions_to(context, lost)
        written = {rule: record_of(context.robots, rule) for rule in (*lost, *exceptions)}
        found = []
        for group, own in homes.items():
            records = [written[rule] for rule in _copies(lost, exceptions, own)]
            found.append(insert_after(last.get(group) or ruleless[group], records, line_end))
        return found

    agents = context.robots.agent_lines()
    return Repair(edits, frozenset(each.token().lower() for each in agents if each.group in homes))


def _exceptions_to(context: Context, lost: list[Rule]) -> list[Rule]:
    """The Allow rules of `*` that keep a path open against the lost rules."""
    weakest = {rule.prefix: rule for rule in sorted(lost, key=lambda rule: -rule.rank)}
    rivals = cache(RuleIndex([RuleTrie(list(weakest.values()))]).overlapping)
    return [
        rule
        for rule in context.wildcard.index(True).rules
        if any(each.rank < rule.rank for each in rivals(rule.prefix))
        and not rule.matches(GENERIC_PATH)
    ]


def _copies(lost: list[Rule], exceptions: list[Rule], own: RuleSet) -> list[Rule]:
    unblocked = [each for each in exceptions if not own.blocker(each.glob().replace("*", FRESH))]
    held = {rule.key() for rule in own.rules()}
    copies = [rule for rule in (*lost, *unblocked) if rule.key() not in held]
    return sorted(copies, key=lambda rule: rule.offset)
