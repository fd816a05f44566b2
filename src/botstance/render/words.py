"""The words that reports use for stances, access levels and exceptions."""

from collections.abc import Iterable

from botstance._util.wording import listed, shortened
from botstance.registry import Obedience, Use
from botstance.registry.model import USE_NAMES
from botstance.render.terminal import Tone
from botstance.stance.access import VERDICTS, Level
from botstance.stance.explain import Exceptions
from botstance.stance.uses import Stance

USE_TITLES: dict[Use, str] = {use: name[0].upper() + name[1:] for use, name in USE_NAMES.items()}
LEVELS: dict[Level, str] = {
    **VERDICTS,
    "open-except": "mostly open",
    "closed-except": "mostly blocked",
}
QUALIFIERS = {
    "mostly": "except some paths",
    "on paper": "the crawler may not obey",
    "likely": "parsers differ",
}
NO_CONTROL = ("-", "robots.txt has no say")
TONES: dict[str, Tone] = {"open": "open", "blocked": "closed", "unknown": "doubt"}
OBEDIENCE: dict[Obedience, str] = {
    "yes": "obeys",
    "may-not": "may not obey",
    "no": "does not obey",
    "not-stated": "no promise to obey",
}


def names_listed(names: Iterable[str], most: int | None = None) -> str:
    """As `listed`, with a comma where a name such as `AI Overviews and AI Mode` needs one."""
    words = list(names)
    if len(words) == 2 and any(" and " in each for each in words):
        return ", and ".join(words)
    return listed(words, most)


def except_clause(exceptions: Exceptions, most: int, lines: str = "") -> str:
    """The words that follow a verdict, such as `, except /press/ and 3 more`.

    With `lines`, such as `L`, each place has its line number after that mark.
    """
    if not exceptions.rules:
        return ""
    shown = [
        _place(rule.pattern) + f" ({lines}{rule.line})" * bool(lines)
        for rule in exceptions.rules[:most]
    ]
    text = f", except {', '.join(shown)}"
    if exceptions.count is None:
        return f"{text} and perhaps more"
    more = exceptions.count - len(shown)
    return f"{text} and {more:,} more" if more > 0 else text


def _place(pattern: str) -> str:
    return "the home page" if pattern == "/$" else shortened(pattern, 60)


def stance_label(stance: Stance) -> str:
    """The words of a table's cell: the verdict, with the gravest of its qualifiers."""
    verdict = VERDICTS[stance.access]
    if verdict == "unknown":
        return verdict
    if stance.may_not_obey:
        return f"{verdict} on paper"
    if stance.contested:
        return f"likely {verdict}"
    return f"mostly {verdict}" if stance.access.endswith("-except") else verdict


def label_key(stances: Iterable[Stance]) -> list[tuple[str, str]]:
    """Each qualifier in the stances' labels, and its meaning. The empty cell's comes last."""
    labels = " ".join(map(stance_label, stances))
    return [*(each for each in QUALIFIERS.items() if each[0] in labels), NO_CONTROL]
