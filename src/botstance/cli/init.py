"""`botstance init`."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from datetime import date

import click
from msgspec.structs import replace

from botstance._util.files import write_atomically
from botstance._util.wording import listed
from botstance.cli.options import (
    TargetReader,
    as_of_option,
    complete_path,
    standard_reader_options,
    use_options,
)
from botstance.cli.output import Status, ask, complain, has_terminal, show
from botstance.errors import InputError
from botstance.jobs.apply import UnseenError, editable, load_policy
from botstance.policy.consent import recorded
from botstance.policy.file import checked_path, policy_text, unblocked
from botstance.policy.gate import Compliance, gate, search_warning
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.registry import Registry, Use
from botstance.render.terminal import paragraph, safe
from botstance.robots.budget import BudgetExceededError
from botstance.stance.authorship import has_only_a_switch
from botstance.stance.capture import Capture
from botstance.stance.judge import Judge
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import ParsedFile
from botstance.stance.token_lookup import products_of

_DEFAULT_FILE = "botstance.toml"
_QUESTIONS: dict[Use, str] = {
    "training": "May AI companies train models on your site?",
    "search": "May search engines list your site, Google and Bing included?",
    "answers": "May AI answers quote and cite your site?",
    "user": "May an assistant fetch a page when a person asks it to?",
}
_PATHS_QUESTION = "Any paths to except, such as /press/ /blog/? (Enter for none)"


@click.command("init")
@click.argument("target", metavar="[FILE]", required=False, shell_complete=complete_path)
@use_options
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    default=_DEFAULT_FILE,
    show_default=True,
    shell_complete=complete_path,
    help="Where to write; - for standard output.",
)
@click.option(
    "--keep",
    metavar="TOKEN,...",
    multiple=True,
    help="Record these crawlers' blocks too, though they go against --allow; all keeps each.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@as_of_option
@standard_reader_options
def command(
    target: str | None,
    refuse: list[Use],
    allow: list[Use],
    out: str,
    keep: tuple[str, ...],
    force: bool,
    as_of: date,
    reader: TargetReader,
) -> Status:
    """Write a policy file: what you want from AI crawlers.

    Given your robots.txt as FILE, a host or a URL, it records the blocks that the file has, so
    that `check --policy` accepts them. A block that goes against --allow is a question, or
    breaks the policy until you lift or keep it. With neither FILE nor --refuse or --allow, it asks.

    \b
    Example:
      botstance init public/robots.txt --refuse training --allow search
    """
    to_stdout = out in ("-", "/dev/stdout")
    if not to_stdout and not force and os.path.isfile(out):
        raise InputError(f"{out} exists; add --force to replace it")
    wishes = load_policy(refuse=refuse, allow=allow) if refuse or allow else None
    kept = unblocked(keep, reader.registry)
    verdict, is_fixed = Compliance("broken"), False
    if target is None:
        policy = wishes or _interview()
    else:
        try:
            robots = editable(target, reader.registry, reader.settings)
            is_fixed = has_only_a_switch(robots)
            policy = recorded(robots, wishes, as_of, kept)
            if has_terminal() and sys.stderr.isatty() and target != "-":
                wishes = _asked(_verdict(robots, policy, as_of), wishes, kept, reader.registry)
                policy = recorded(robots, wishes, as_of, kept)
            verdict = _verdict(robots, policy, as_of)
            unasked = [each for each in verdict.blocked_by_name if each not in policy.tokens]
            verdict = replace(verdict, blocked_by_name=unasked)
        except (UnseenError, BudgetExceededError) as error:
            reason = str(error) or "its patterns hold too many wildcards to compare exactly"
            complain(f"{target}: nothing is written, because {reason}")
            return Status.UNKNOWN
        if not (policy.uses or policy.tokens):
            raise InputError(f"{target!r} shows no wish to record; add --refuse or --allow")
    text = policy_text(policy)
    if to_stdout:
        show(text.splitlines())
        lead, out = f"Save this as {_DEFAULT_FILE}", _DEFAULT_FILE
    else:
        write_atomically(out, text.encode())
        lead = f"Wrote {safe(out)}"
    name = target if target and target != "-" else "robots.txt"
    given = {"refuse": refuse, "allow": allow}
    again = [f"--{choice} {','.join(uses)}" for choice, uses in given.items() if uses]
    lines = [
        *_recorded_lines(policy),
        *_unsettled_lines(verdict, name, out, again, kept, reader.registry, is_fixed),
        *_next_steps(lead, name, out, verdict.status == "met"),
    ]
    show(lines, sys.stderr if to_stdout else None)
    return Status.FINE


def _verdict(robots: ParsedFile, policy: Policy, as_of: date) -> Compliance:
    robots_txt = read_capture(Capture(robots.source.body), registry=robots.fallbacks.registry)
    return gate(robots_txt, Judge(robots, as_of), policy)


def _products(tokens: Iterable[str], registry: Registry) -> str:
    known = (registry[each] for each in tokens if registry.token(each))
    found = (each for token in known for each in products_of(token, registry))
    names = dict.fromkeys(each.name for each in found if each.use == "search")
    return f", which keeps the site out of {listed(names)}" if names else ""


def _asked(
    verdict: Compliance, wishes: Policy | None, kept: list[str], registry: Registry
) -> Policy | None:
    """The wishes, with each crawler that the owner lets back in. The others are added to `kept`."""
    lifted = {}
    for token in verdict.blocked_by_name:
        question = f"The file blocks {token}{_products([token], registry)}. Let it back in?"
        if _ask_yes(safe(question)):
            lifted[token] = ALLOW
        else:
            kept.append(token)
    return wishes and replace(wishes, tokens=wishes.tokens | lifted)


def _unsettled_lines(
    verdict: Compliance,
    target: str,
    path: str,
    flags: list[str],
    kept: list[str],
    registry: Registry,
    is_fixed: bool,
) -> Iterator[str]:
    """The blocks that go against the wishes. `is_fixed`: the owner cannot edit the file."""
    if verdict.out_of_search:
        yield from paragraph(search_warning(verdict.out_of_search), "Warning: ", "error", 4)
    if tokens := verdict.blocked_by_name:
        text = f"the file blocks {listed(tokens)} by name{_products(tokens, registry)}."
        yield from paragraph(text, "Against your wish, ", "error", 4)
        file, policy = safe(shlex.quote(target)), safe(shlex.quote(path))
        yield "To see what the platform's switch can do:" if is_fixed else "To let them in:"
        unblock = "" if is_fixed else f" --unblock {','.join(tokens)}"
        yield f"  botstance apply {file} --policy {policy}{unblock}"
        yield "To keep them out:"
        flags += [f"-o {policy}"] * (path != _DEFAULT_FILE)
        names = ",".join([*kept, *tokens])
        yield f"  botstance init {file} {' '.join(flags)} --force --keep {names}"


def _recorded_lines(policy: Policy) -> Iterator[str]:
    if tokens := [*(x for x, wish in policy.tokens.items() if wish != ALLOW), *policy.ignored]:
        text = f"{listed(tokens, 40)}. Delete a line under [tokens] if its block is a mistake."
        yield from paragraph(text, "Recorded as blocked: ", "strong", 4)


def _next_steps(lead: str, target: str, path: str, is_met: bool) -> list[str]:
    arguments = f"{safe(shlex.quote(target))} --policy {safe(shlex.quote(path))}"
    check = f"  botstance check {arguments}"
    if is_met:
        return [f"{lead}. The file meets it. To keep it so, run this before each deploy:", check]
    return [
        f"{lead}. Next, see the edit that meets it, and check the file against it:",
        f"  botstance apply {arguments}",
        check,
    ]


def _interview() -> Policy:
    return Policy({use: _ask_wish(question) for use, question in _QUESTIONS.items()})


def _ask_yes(question: str) -> bool:
    # There is no default answer: the choice is the owner's.
    while (answer := ask(f"{question} [y/n]").lower()) not in ("y", "yes", "n", "no"):
        _ask_again(f"{answer!r} is not an answer; type y or n")
    return answer.startswith("y")


def _ask_wish(question: str) -> Wish:
    if _ask_yes(question):
        return ALLOW
    while True:
        words = ask(f"  {_PATHS_QUESTION}").replace(",", " ").split()
        if " ".join(words).lower() in ("", "n", "no", "none"):
            return REFUSE
        try:
            return Wish("refuse", tuple(dict.fromkeys(map(checked_path, words))))
        except InputError as error:
            _ask_again(str(error))


def _ask_again(problem: str) -> None:
    # In a script, skipping a bad answer would shift the later ones to the wrong questions.
    if not has_terminal():
        raise InputError(problem)
    complain(problem)
