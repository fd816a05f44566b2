"""Really Simple Licensing: what a licence document permits, prohibits and charges for."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from msgspec import Struct

from botstance._util.wording import shortened, words_in
from botstance.signals.preferences import DECLARED_USES, DeclaredUse

NAMESPACE = "https://rslstandard.org/rsl"

_USES: dict[str, tuple[DeclaredUse, ...]] = {
    "all": DECLARED_USES,
    "ai-all": ("training", "answers"),
    "ai-train": ("training",),
    "ai-input": ("answers",),
    "ai-index": (),
    "search": ("search",),
}
_UNPAID = ("free", "attribution")


class Term(Struct, frozen=True):
    """What a licence says of one use. A payment, or a limit on users, is its `condition`."""

    # A robots.txt pattern or a URL. Empty for the page that holds or links the document.
    url: str
    use: DeclaredUse
    allowed: bool
    condition: str | None
    quote: str


class Licence(Struct, frozen=True):
    terms: list[Term] = []
    problems: list[str] = []


def read_rsl(document: bytes | str) -> Licence:
    try:
        root = fromstring(document.lstrip())
    except DefusedXmlException:
        return Licence(problems=["it declares XML entities, which are refused"])
    except (ParseError, LookupError, ValueError) as error:
        return Licence(problems=[f"it is not well-formed XML ({shortened(str(error))})"])
    if root.tag != f"{{{NAMESPACE}}}rsl":
        return Licence(problems=[f'its root is not <rsl xmlns="{NAMESPACE}">'])
    terms, problems = [], []
    for content in root.findall("{*}content"):
        licences = content.findall("{*}license")
        for use in DECLARED_USES:
            offers = (_term(content.get("url", ""), each, use) for each in licences)
            if term := min(filter(None, offers), key=_precedence, default=None):
                terms.append(term)
        problems += [
            f"'{shortened(word, 40)}' is not a usage that RSL 1.0 defines"
            for licence in licences
            for name in ("permits", "prohibits")
            for word in _listed(licence, name, "usage")
            if word not in _USES and ":" not in word
        ]
    if root.find("{*}content/{*}license") is None:
        problems.append("it has no <license> inside a <content>")
    return Licence(terms, list(dict.fromkeys(problems)))


def _precedence(term: Term) -> int:
    """A licence's rank among alternative offers. A prohibition beats them all."""
    if term.quote.startswith("prohibits"):
        return 0
    return 3 if not term.allowed else 2 if term.condition else 1


def _term(url: str, licence: Element, use: DeclaredUse) -> Term | None:
    for word in _listed(licence, "prohibits", "usage"):
        if use in _USES.get(word, ()):
            return Term(url, use, False, None, f"prohibits {word}")
    # A `permits` list allows only what it holds (RSL 1.0, 3.5), even if that is all unknown to us.
    permitted = _listed(licence, "permits", "usage")
    covering = [word for word in permitted if use in _USES.get(word, ())]
    if permitted and not covering:
        words = shortened(" ".join(dict.fromkeys(permitted)), 200)
        return Term(url, use, False, None, f"permits only {words}")
    condition = shortened(", ".join(_conditions(licence)), 200) or None
    if not covering and condition is None:
        return None
    return Term(url, use, True, condition, f"permits {covering[0] if covering else 'use'}")


def _conditions(licence: Element) -> Iterator[str]:
    for payment in licence.findall("{*}payment"):
        # With no type, the price is in a child: an amount, or the address of the terms.
        kind = payment.get("type", "see the licence" if len(payment) else "free").strip().lower()
        if kind not in _UNPAID:
            yield f"payment ({kind})"
    for kind in ("user", "geo"):
        for name, lead in (("permits", "only"), ("prohibits", "not")):
            if words := _listed(licence, name, kind):
                yield f"{lead} {kind} {' '.join(words)}"


def _listed(licence: Element, name: str, kind: str) -> list[str]:
    elements = licence.findall(f"{{*}}{name}")
    return words_in(each.text or "" for each in elements if each.get("type", "usage") == kind)
